"""Spawning, gating, watching and classifying an agent."""
