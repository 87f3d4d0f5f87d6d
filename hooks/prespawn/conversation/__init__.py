"""Pure functions over what an agent and its tools said."""
