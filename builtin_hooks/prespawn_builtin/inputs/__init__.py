"""The inputs plugin."""
