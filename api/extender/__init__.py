"""Volcano's extender protocol."""
