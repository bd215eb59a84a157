"""What pages and API share about a user: tokens, single sign-on, kept forms and the throttle."""
