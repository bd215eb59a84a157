"""A file's bytes as plain data, and plain data as YAML."""
