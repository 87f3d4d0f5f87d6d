"""The agents plugin."""
