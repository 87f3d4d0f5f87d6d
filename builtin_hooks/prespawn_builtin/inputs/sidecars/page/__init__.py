"""A page's text, laid out by where its words stand. The words come from a PDF or from OCR.

Prose stays in the order in which it was drawn, which is nearly always the order of reading. A table is gathered by
position, whatever that order was:

1. `phrases` joins words into phrases, and those into lines.
2. `regions` finds the lines that may be a table: in a grid of `rules`, or else within one of the page's `panes`.
3. `columns` and `rows` cut a region into cells, and `text` writes them. What is no table keeps its spacing.
"""
