"""Script hooks."""
