"""The fields of Kubernetes objects that are read. What is not declared here is never kept.

Stored snapshots hold these structs under these names, so a field may be added, with a default,
but never renamed or given another meaning.
"""
