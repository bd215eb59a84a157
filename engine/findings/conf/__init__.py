"""Findings about the scheduler conf: its text in `file`, and its effect in `tiers`."""
