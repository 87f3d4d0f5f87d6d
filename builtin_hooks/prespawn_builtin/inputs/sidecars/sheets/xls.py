"""An Excel 97-2003 workbook, read with xlrd."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xlrd

from prespawn_builtin.inputs.faults import reraise_out_of_memory
from prespawn_builtin.inputs.ole import xls_bytes
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.number_formats import BUILT_IN, formatter
from prespawn_builtin.inputs.sidecars.sheets.grid import Row, Sheet, add_sheet, cell_name, struck
from prespawn_builtin.inputs.sidecars.sheets.xls_drawings import drawn_by_sheet
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_POSITIONS = {1: RAISED, 2: LOWERED}


def read_xls(path: Path, budget: Budget) -> Draft:
    data = xls_bytes(path)
    try:
        return _by_xlrd(data, budget)
    except Exception as error:  # xlrd raises errors of every kind, even for a name that no cell uses
        reraise_out_of_memory(error)
        draft = _by_converter(data)
        if not draft.has_text:
            raise
        return draft


def _by_converter(data: bytes) -> Draft:
    """anydoc opens some workbooks that xlrd refuses, but gives less of them."""
    from prespawn_builtin.inputs.sidecars.office.flow import add_flow, convert

    draft = Draft()
    add_flow(draft, convert(data, "xlsx", draft), [])
    draft.left_out.remark(
        "row numbers, and any hidden cells, comments and pictures, since only the cells could be read"
    )
    return draft


def _by_xlrd(data: bytes, budget: Budget) -> Draft:
    draft = Draft("sheet")
    drawn = drawn_by_sheet(data)
    book = xlrd.open_workbook(
        file_contents=data,
        logfile=io.StringIO(),
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
    for source in book.sheets():
        sheet = Sheet(source.name, bool(source.visibility), _rows(source))
        sheet.hidden_columns = {index + 1 for index, column in source.colinfo_map.items() if column.hidden}
        for top, bottom, left, right in source.merged_cells:
            sheet.merged.append(f"{cell_name(top + 1, left + 1)}:{cell_name(bottom, right)}")
        sheet.remarks += _remarks(source)
        sheet.remarks += [thing.text for thing in drawn.get(sheet.name, ())]
        add_sheet(draft, sheet, budget)
    for name, things in drawn.items():  # a chart may have a sheet to itself
        for thing in things:
            if thing.left_out:
                draft.left_out.thing(thing.left_out, name)
    return draft


def _rows(source: Any) -> Iterator[Row]:
    for index in range(source.nrows):
        texts = (layout.table_cell(_text(source, index, column)) for column in range(source.row_len(index)))
        is_hidden = index in source.rowinfo_map and bool(source.rowinfo_map[index].hidden)
        yield Row(index + 1, {column: text for column, text in enumerate(texts, 1) if text}, is_hidden)


def _text(source: Any, row: int, column: int) -> str:
    cell, book = source.cell(row, column), source.book
    if cell.value == "":
        return ""
    style = book.xf_list[cell.xf_index]
    if cell.ctype == xlrd.XL_CELL_TEXT:
        runs = source.rich_text_runlist_map.get((row, column), [])
        return _rich_text(cell.value, [(0, style.font_index), *runs], book.font_list)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = "TRUE" if cell.value else "FALSE"
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value, "#ERROR!")
    else:
        declared = book.format_map.get(style.format_key)
        code = (declared and declared.format_str) or BUILT_IN.get(style.format_key, "")
        text = formatter(code, bool(book.datemode))(repr(cell.value))
    return struck(text) if book.font_list[style.font_index].struck_out else text


def _rich_text(text: str, runs: list[tuple[int, int]], fonts: list[Any]) -> str:
    """`runs` holds the offset at which each font begins."""
    pieces = []
    ends = [*(start for start, _ in runs[1:]), len(text)]
    for (start, number), end in zip(runs, ends, strict=True):
        font = fonts[number if number < len(fonts) else 0]
        piece = as_shown(text[start:end], font.name)
        if font.escapement in _POSITIONS:
            piece = _POSITIONS[font.escapement].around(piece)
        pieces.append(STRUCK.around(piece) if font.struck_out else piece)
    return spelled_out("".join(pieces))


def _remarks(source: Any) -> Iterator[str]:
    for (row, column), note in sorted(source.cell_note_map.items()):
        yield layout.comment(cell_name(row + 1, column + 1), note.text, note.author)
    for link in source.hyperlink_list:
        if isinstance(link.url_or_path, str):
            yield layout.labelled(f"link {cell_name(link.frowx + 1, link.fcolx + 1)}", link.url_or_path)
