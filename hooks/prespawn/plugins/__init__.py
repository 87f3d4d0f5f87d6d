"""The hook specs, what hooks are given, and how they are loaded and called."""
