"""Talking to a cluster's API server."""
