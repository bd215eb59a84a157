"""The demo's cluster, its policy and its made-up history."""
