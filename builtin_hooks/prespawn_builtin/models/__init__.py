"""The models plugin."""
