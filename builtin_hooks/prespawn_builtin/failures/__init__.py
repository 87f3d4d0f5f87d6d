"""The failures plugin."""
