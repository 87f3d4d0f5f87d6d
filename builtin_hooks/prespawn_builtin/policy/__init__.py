"""The policy plugin."""
