"""The files that a task refers to: those it declares, and those its description names."""
