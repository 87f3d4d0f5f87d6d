"""Plain values, shared by every layer and by plugins."""
