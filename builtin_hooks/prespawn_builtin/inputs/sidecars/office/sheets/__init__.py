"""Workbooks. Each format has a reader that gives rows, and `grid.py` lays them out."""
