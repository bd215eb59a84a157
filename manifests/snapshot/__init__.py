"""A cluster's objects as the engine's snapshot."""
