"""Importing these modules registers their pages."""

from policies.admin import clusters, flags, mappings, people, queues, revisions

__all__ = ["clusters", "flags", "mappings", "people", "queues", "revisions"]
