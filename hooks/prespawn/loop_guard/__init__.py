"""Noticing an agent that is stuck."""
