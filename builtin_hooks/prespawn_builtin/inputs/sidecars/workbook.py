"""A workbook's values: one table a sheet, with the row numbers and column letters that formulas use."""

import datetime
from collections.abc import Iterator
from typing import Any, BinaryIO

import openpyxl
from openpyxl.utils import get_column_letter

from prespawn import Extract
from prespawn_builtin.inputs.sidecars.layout import table


def workbook_text(file: BinaryIO) -> Extract:
    # openpyxl gives either the values that were saved or the formulas. A workbook written by a script has no values.
    values, formulas = (
        openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
        for data_only in (True, False)
    )
    sections, has_text = [], False
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        grid = _grid(dict(_rows(sheet, written)))
        has_text = has_text or bool(grid)
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        sections.append(f"--- sheet {sheet.title}{hidden} ---\n{grid or '[empty]'}\n")
    return Extract("\n".join(sections), has_text=has_text)


def _rows(sheet: Any, written: Any) -> Iterator[tuple[int, dict[int, str]]]:
    """The number and the filled cells of each row that has any."""
    # Many writers declare a wrong size, A1 or the whole grid, and openpyxl believes it.
    sheet.reset_dimensions()
    written.reset_dimensions()
    formulas = enumerate(written.iter_rows(values_only=True), 1)
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = {column: _shown(cell) for column, cell in enumerate(row, 1) if cell.value is not None}
        # The second reading doubles the time, so it goes only as far as the last cell that may hide a formula.
        if any(cell.value is None and cell.data_type == "n" and hasattr(cell, "row") for cell in row):
            sources = next(sources for at, sources in formulas if at == number)
            cells = {column: _formula(source) for column, source in enumerate(sources, 1) if source} | cells
        if filled := {column: text for column, text in cells.items() if text.strip()}:
            yield number, filled


def _formula(source: object) -> str:
    return str(getattr(source, "text", source))  # an array formula is an object


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and cell.number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's own precision: 0.3, not 0.30000000000000004
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _grid(rows: dict[int, dict[int, str]]) -> str:
    """Empty rows and columns are left out, so that one stray cell far away costs nothing."""
    columns = sorted({column for cells in rows.values() for column in cells})
    if not columns:
        return ""
    lines = [["row", *map(get_column_letter, columns)]]
    for number, cells in rows.items():
        used = columns[: columns.index(max(cells)) + 1]
        lines.append([str(number), *(cells.get(column, "") for column in used)])
    return table(lines)
