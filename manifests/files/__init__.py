"""What users give as files: dumps, manifests, changes, confs and timed jobs."""
