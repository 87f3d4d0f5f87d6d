"""A deck's text, slide by slide, with its tables, the data of its charts and the speaker's notes."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, BinaryIO

import pptx
from pptx.shapes.group import GroupShape

from prespawn import Extract
from prespawn_builtin.inputs.sidecars.layout import paged, table


def slides_text(file: BinaryIO) -> Extract:
    return paged(map(_slide, pptx.Presentation(file).slides), "slide")


def _slide(slide: Any) -> str:
    blocks = list(_shapes(slide.shapes))
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        blocks.append(f"Notes: {notes.text}")
    # python-pptx writes a line break inside a paragraph as a vertical tab.
    return "\n\n".join(block for block in blocks if block.strip()).replace("\v", "\n")


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield table([[cell.text for cell in row.cells] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield chart.chart_title.text_frame.text
    try:
        for plot in chart.plots:
            columns = [["chart", *plot.categories], *([series.name, *series.values] for series in plot.series)]
            yield table([["" if cell is None else str(cell) for cell in row] for row in zip_longest(*columns)])
    except (ValueError, NotImplementedError):  # python-pptx does not know every kind of plot
        yield "[a chart whose data cannot be read]"
