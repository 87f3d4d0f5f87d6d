"""The Gate, which answers for each tool call, and the ways in which an agent reaches it."""
