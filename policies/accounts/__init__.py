"""What pages and API share about a user: tokens, and the budget for long work."""
