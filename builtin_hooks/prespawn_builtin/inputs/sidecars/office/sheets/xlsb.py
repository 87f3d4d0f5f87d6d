"""An Excel workbook in binary records, by [MS-XLSB]."""

import struct
from collections.abc import Iterator
from enum import IntEnum

import xlrd

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.number_formats import BUILT_IN
from prespawn_builtin.inputs.sidecars.office.package import Package
from prespawn_builtin.inputs.sidecars.office.sheets import xlsx_notes
from prespawn_builtin.inputs.sidecars.office.sheets.grid import (
    LAST_COLUMN,
    UNCOMPUTED,
    CellStyle,
    Row,
    Sheet,
    add_sheet,
    cell_name,
    in_own_font,
)
from prespawn_builtin.inputs.sidecars.office.sheets.xlsx import was_computed


class _BinaryRecord(IntEnum):
    ROW = 0
    BLANK = 1
    PACKED_NUMBER = 2
    ERROR = 3
    BOOLEAN = 4
    NUMBER = 5
    STRING = 6
    SHARED_STRING = 7
    FORMULA_STRING = 8
    FORMULA_NUMBER = 9
    FORMULA_BOOLEAN = 10
    FORMULA_ERROR = 11
    NEXT_BLANK = 12  # this and the six after it are the first seven cells again, for the next column
    STRING_ITEM = 19
    FONT = 43
    FORMAT = 44
    STYLE = 47
    COLUMNS = 60
    RICH_STRING = 62
    PROPERTIES = 153
    SHEET = 156
    CALCULATION = 157
    MERGED = 176
    LINK = 494
    CELL_STYLES_BEGIN = 617
    COMMENT = 635
    COMMENT_TEXT = 637


def read_xlsb(package: Package, budget: Budget) -> Draft:
    draft = Draft("sheet")
    records = list(_records(package, package.main))
    from_1904 = any(kind == _BinaryRecord.PROPERTIES and data[0] & 1 for kind, data in records)
    asks_to_compute = any(kind == _BinaryRecord.CALCULATION and _integer(data, 24, 1) & 1 for kind, data in records)
    cells = _Cells(package, from_1904, zeros_are_placeholders=asks_to_compute and not was_computed(package))
    links = package.links(package.main)
    for kind, data in records:
        if kind != _BinaryRecord.SHEET:
            continue
        link_id = _string(data, 8)
        sheet = Sheet(_string(data, 12 + 2 * len(link_id)), is_hidden=data[0] != 0)
        if link_id in links:
            part = links[link_id].target
            sheet.rows = _rows(_records(package, part), sheet, cells, package.links(part))
            sheet.remarks += _comments(package, part)
            sheet.remarks += xlsx_notes.drawn(package, part, sheet.name, draft.left_out)
        add_sheet(draft, sheet, budget)
        draft.left_out.thing(UNCOMPUTED, sheet.name, cells.uncomputed)
        cells.uncomputed = 0
    draft.left_out.remark("any page headers, formatting within a cell such as superscripts, and that text is white")
    return draft


def _records(package: Package, *parts: str) -> Iterator[tuple[int, bytes]]:
    for part in parts:
        data, at = package.read(part), 0
        while at < len(data):
            kind, at = _varint(data, at)
            size, at = _varint(data, at)
            yield kind, data[at : at + size]
            at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits to the byte, and where it ends."""
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _integer(data: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size], "little")


def _string(data: bytes, at: int) -> str:
    length = _integer(data, at)
    return "" if length == 0xFFFFFFFF else data[at + 4 : at + 4 + 2 * length].decode("utf-16-le", "replace")


def _rich_string(data: bytes, at: int) -> str:
    text = _string(data, at + 1)
    return in_own_font(text) if data[at] & 1 else text


def _corner(data: bytes, at: int = 0) -> str:
    """The first cell of an area, which is saved as its first and last row, and then its first and last column."""
    return cell_name(_integer(data, at) + 1, _integer(data, at + 8) + 1)


def _rows(records: Iterator[tuple[int, bytes]], sheet: Sheet, cells: "_Cells", links: dict[str, Link]) -> Iterator[Row]:
    row, column = Row(0, {}), 0
    for kind, data in records:
        if _BinaryRecord.NEXT_BLANK <= kind < _BinaryRecord.STRING_ITEM:
            kind, data = kind - _BinaryRecord.NEXT_BLANK + _BinaryRecord.BLANK, column.to_bytes(4, "little") + data
        if kind == _BinaryRecord.ROW:
            yield row
            column = 0
            row = Row(_integer(data, 0) + 1, {}, is_hidden=bool(data[11] & 0x10))
        elif _BinaryRecord.BLANK <= kind <= _BinaryRecord.FORMULA_ERROR or kind == _BinaryRecord.RICH_STRING:
            text, column = cells.text(kind, data), _integer(data, 0) + 1
            if text:
                row.cells[column] = text
        elif kind == _BinaryRecord.COLUMNS and data[16] & 1:
            sheet.hidden_columns.update(range(_integer(data, 0) + 1, min(_integer(data, 4) + 1, LAST_COLUMN) + 1))
        elif kind == _BinaryRecord.MERGED:
            sheet.merged.append(f"{_corner(data)}:{_corner(data, 4)}")
        elif kind == _BinaryRecord.LINK and _string(data, 16) in links:
            sheet.remarks.append(layout.labelled(f"link {_corner(data)}", links[_string(data, 16)].target))
    yield row


def _comments(package: Package, sheet: str) -> Iterator[str]:
    cell = ""
    for kind, data in _records(package, *package.linked(sheet, "comments")):
        if kind == _BinaryRecord.COMMENT:
            cell = _corner(data, 4)
        elif kind == _BinaryRecord.COMMENT_TEXT:
            yield layout.comment(cell, _string(data, 1), None)


class _Cells:
    """The workbook's strings and styles, to which its cells refer."""

    def __init__(self, package: Package, from_1904: bool, *, zeros_are_placeholders: bool) -> None:
        self.uncomputed = 0  # formulas with no result
        self._zeros_are_placeholders = zeros_are_placeholders
        items = _records(package, *package.linked(package.main, "sharedStrings"))
        self._strings = [_rich_string(data, 0) for kind, data in items if kind == _BinaryRecord.STRING_ITEM]
        self._styles: dict[int, CellStyle] = {}
        codes = dict(BUILT_IN)
        fonts: dict[int, tuple[str, bool]] = {}  # each one's name, and whether it is struck out
        for kind, data in _records(package, *package.linked(package.main, "styles")):
            if kind == _BinaryRecord.FORMAT:
                codes[_integer(data, 0, 2)] = _string(data, 2)
            elif kind == _BinaryRecord.FONT:
                fonts[len(fonts)] = (_string(data, 21), bool(data[2] & 8))
            elif kind == _BinaryRecord.CELL_STYLES_BEGIN:
                self._styles.clear()  # those so far were named styles, to which no cell refers
            elif kind == _BinaryRecord.STYLE:
                code, font = codes.get(_integer(data, 2, 2), ""), fonts.get(_integer(data, 4, 2), ("", False))
                self._styles[len(self._styles)] = CellStyle(code, from_1904, *font)

    def text(self, kind: int, data: bytes) -> str:
        style = self._styles.get(_integer(data, 4, 3), CellStyle())
        match kind:
            case _BinaryRecord.BLANK:
                return ""
            case _BinaryRecord.FORMULA_NUMBER if self._zeros_are_placeholders and not any(data[8:16]):
                self.uncomputed += 1
                return "=[formula]"
            case _BinaryRecord.PACKED_NUMBER:
                return style.number_reader()(repr(xlrd.sheet.unpack_RK(data[8:12])))
            case _BinaryRecord.NUMBER | _BinaryRecord.FORMULA_NUMBER:
                return style.number_reader()(repr(struct.unpack_from("<d", data, 8)[0]))
            case _BinaryRecord.BOOLEAN | _BinaryRecord.FORMULA_BOOLEAN:
                return style.marked("TRUE" if data[8] else "FALSE")
            case _BinaryRecord.ERROR | _BinaryRecord.FORMULA_ERROR:
                return style.marked(xlrd.error_text_from_code.get(data[8], "#ERROR!"))
            case _BinaryRecord.SHARED_STRING:
                return style.text(layout.table_cell(self._strings[_integer(data, 8)]))
            case _BinaryRecord.RICH_STRING:
                return style.text(layout.table_cell(_rich_string(data, 8)))
        return style.text(layout.table_cell(_string(data, 8)))
