"""An Excel 97-2003 workbook, read with xlrd."""

import io
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import xlrd

from prespawn_builtin.inputs.faults import reraise_out_of_memory
from prespawn_builtin.inputs.ole import xls_bytes
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.number_formats import BUILT_IN
from prespawn_builtin.inputs.sidecars.office.sheets.grid import UNCOMPUTED, CellStyle, Row, Sheet, add_sheet, cell_name
from prespawn_builtin.inputs.sidecars.office.sheets.xls_records import SkippedRecords
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_POSITIONS = {1: RAISED, 2: LOWERED}
_WHITE = (255, 255, 255)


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
    skipped = SkippedRecords(data)
    book = xlrd.open_workbook(
        file_contents=data,
        logfile=io.StringIO(),
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
    for source in book.sheets():
        uncomputed = skipped.uncomputed(source)
        draft.left_out.thing(UNCOMPUTED, source.name, len(uncomputed))
        sheet = Sheet(source.name, bool(source.visibility), _rows(source, skipped, uncomputed))
        sheet.hidden_columns = {index + 1 for index, column in source.colinfo_map.items() if column.hidden}
        for top, bottom, left, right in source.merged_cells:
            sheet.merged.append(f"{cell_name(top + 1, left + 1)}:{cell_name(bottom, right)}")
        sheet.remarks += _remarks(source)
        sheet.remarks += [thing.text for thing in skipped.drawn[sheet.name]]
        add_sheet(draft, sheet, budget)
    for name, things in skipped.drawn.items():  # a chart may have a sheet to itself
        for thing in things:
            if thing.left_out:
                draft.left_out.thing(thing.left_out, name)
    return draft


def _rows(source: Any, skipped: SkippedRecords, uncomputed: dict[tuple[int, int], str]) -> Iterator[Row]:
    style_of = cache(partial(_style, source.book, source.name in skipped.recoloured))
    doubtful = skipped.doubtful(source)
    for row in range(source.nrows):
        cells = {}
        for column, cell in enumerate(source.row(row)):
            text = _text(source, cell, (row, column), style_of(cell.xf_index)) if cell.value != "" else ""
            if (row, column) in uncomputed:
                text = layout.table_cell(uncomputed[row, column])
            elif text and (row, column) in doubtful:
                text += f" ({layout.table_cell(doubtful[row, column])})"
            if text:
                cells[column + 1] = text
        yield Row(row + 1, cells, row in source.rowinfo_map and bool(source.rowinfo_map[row].hidden))


def _style(book: Any, is_recoloured: bool, index: int) -> CellStyle:
    style = book.xf_list[index]
    declared, font = book.format_map.get(style.format_key), book.font_list[style.font_index]
    code = (declared and declared.format_str) or BUILT_IN.get(style.format_key, "")
    colour = book.colour_map.get(font.colour_index)
    fills = {0: _WHITE, 1: book.colour_map.get(style.background.pattern_colour_index)}  # no pattern, and a solid one
    is_unseen = colour is not None and colour == fills.get(style.background.fill_pattern) and not is_recoloured
    return CellStyle(code, bool(book.datemode), font.name, bool(font.struck_out), is_unseen)


def _text(source: Any, cell: Any, place: tuple[int, int], style: CellStyle) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return style.marked("TRUE" if cell.value else "FALSE")
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return style.marked(xlrd.error_text_from_code.get(cell.value, "#ERROR!"))
    if cell.ctype != xlrd.XL_CELL_TEXT:
        return style.number_reader()(repr(cell.value))
    own_font = source.book.xf_list[cell.xf_index].font_index
    if place not in source.rich_text_runlist_map and not source.book.font_list[own_font].escapement:
        return style.text(layout.table_cell(cell.value))
    runs = [(0, own_font), *source.rich_text_runlist_map.get(place, ())]
    text = layout.table_cell(_rich_text(cell.value, runs, source.book.font_list))
    return CellStyle(style.code).text(text)  # the runs have their own fonts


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
