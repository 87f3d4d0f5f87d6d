"""Repairing the structure of a message history. Each step returns the very messages that it did not have to edit."""
