"""What xlrd skips in an Excel 97-2003 workbook: formulas, and what lies over the cells. See [MS-XLS] 2.4."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import olefile
import xlrd

from prespawn_builtin.inputs.sidecars import layout

_BEGINNING, _SHEET, _OBJECT, _TEXT, _CONTINUED = 0x809, 0x85, 0x5D, 0x1B6, 0x3C
_FORMULA, _CALCULATOR, _AUTHOR = 0x06, 0x1C1, 0x5C
_RECOLOURING = (0x1B0, 0x879, 0xE9, 0x872)  # two kinds of conditional format, a background picture, and a table
_CHART_STREAM = b"\x20\0"
_COMMENT = 25
_PICTURE = 8
_BOXES = (11, 12)  # a check box and an option button
_BOX_STATE = 0x12  # the part of an object's record that says whether it is ticked
_ZERO, _EMPTY_TEXT = bytes(8), b"\3\0\0\0\0\0\xff\xff"  # as a formula's result


class Drawn(NamedTuple):
    text: str
    left_out: str | None = None  # what it is, if its text only names it


class SkippedRecords:
    """By the name of their sheet. There are none in a workbook from before Excel 97."""

    def __init__(self, data: bytes) -> None:
        self.drawn: dict[str, list[Drawn]] = defaultdict(list)
        self.recoloured: set[str] = set()  # the sheets whose cells may have other colours than their styles say
        self._blank_formulas: dict[str, list[bytes]] = defaultdict(list)  # whose result is 0 or empty
        self._was_computed = self._is_by_libreoffice = False
        with olefile.OleFileIO(data) as container:
            self._read(container.openstream("Workbook").read() if container.exists("Workbook") else b"")

    def uncomputed(self, sheet: Any) -> dict[tuple[int, int], str]:
        """The formulas by row and column, if the workbook was saved by a program that cannot compute them."""
        return {} if self._was_computed else dict(self._formulas(sheet))

    def doubtful(self, sheet: Any) -> dict[tuple[int, int], str]:
        """The formulas that handle text, if LibreOffice saved them. It may save 0 for a result that is text."""
        formulas = self._formulas(sheet) if self._is_by_libreoffice else ()
        return {place: formula for place, formula in formulas if '"' in formula or "&" in formula}

    def _formulas(self, sheet: Any) -> Iterator[tuple[tuple[int, int], str]]:
        for record in self._blank_formulas[sheet.name]:
            row, column, size = struct.unpack_from("<HH16xH", record)
            try:
                source = xlrd.formula.decompile_formula(
                    sheet.book, record[22:], size, xlrd.formula.FMLA_TYPE_CELL, row, column
                )
            except Exception:  # xlrd knows only some of a formula's tokens, and fails in many ways on the rest
                source = None
            yield (row, column), f"={source if source and 'SHARED FMLA' not in source else '[formula]'}"

    def _read(self, stream: bytes) -> None:
        names: dict[int, str] = {}  # of the sheets, by where they begin
        sheet, object_type, previous = "", 0, 0
        for at, kind, record in _records(stream):
            if kind == _SHEET:
                names[int.from_bytes(record[:4], "little")] = _string(record[7:])
            elif kind == _BEGINNING:
                sheet = names.get(at, sheet)
                if record[2:4] == _CHART_STREAM:
                    self.drawn[sheet].append(Drawn("[chart]", "chart"))
            elif kind == _FORMULA and record[6:14] in (_ZERO, _EMPTY_TEXT):
                self._blank_formulas[sheet].append(record)
            elif kind in (_FORMULA, _CALCULATOR):
                self._was_computed = True
            elif kind == _AUTHOR:
                self._is_by_libreoffice = record.startswith(b"\4\0\0Calc")
            elif kind in _RECOLOURING:
                self.recoloured.add(sheet)
            elif kind == _OBJECT:
                object_type = int.from_bytes(record[4:6], "little")
                self.drawn[sheet] += _object(object_type, record)
            elif kind == _CONTINUED and previous == _TEXT:
                _add_text(self.drawn[sheet], object_type, _string(record))
            previous = kind


def _object(object_type: int, record: bytes) -> Iterator[Drawn]:
    if object_type == _PICTURE:
        yield Drawn("[picture]", "picture")
    elif object_type in _BOXES:
        yield Drawn(layout.check_box(_is_ticked(record)))


def _add_text(drawn: list[Drawn], object_type: int, text: str) -> None:
    if object_type in _BOXES and drawn:  # this is its label
        drawn[-1] = Drawn(f"{drawn[-1].text} {layout.one_line(text)}")
    elif object_type != _COMMENT:
        drawn.append(Drawn(layout.labelled("text box", text)))


def _is_ticked(record: bytes) -> bool:
    """An object's record is itself a series of records."""
    return any(kind == _BOX_STATE and data.startswith(b"\1\0") for _, kind, data in _records(record))


def _records(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        yield at, kind, stream[at + 4 : at + 4 + size]
        at += 4 + size


def _string(data: bytes) -> str:
    """Its first byte says whether the characters are wide."""
    return data[1:].decode("utf-16-le" if data[:1] == b"\1" else "latin-1", "replace")
