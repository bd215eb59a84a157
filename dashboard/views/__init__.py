"""The pages. Views read stored results, and leave long work to a worker."""
