"""All the text that a Word 97-2003 file holds, with marks for the formatting that has a meaning. See [MS-DOC] 2.4."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import olefile

from prespawn_builtin.inputs.sidecars.marks import DELETED, HIDDEN, INSERTED, LOWERED, RAISED, STRUCK, Mark
from prespawn_builtin.inputs.sidecars.office import doc_fields
from prespawn_builtin.inputs.sidecars.symbols import as_shown

# The stories that follow one another in a document's text. The fourth is unused.
_STORIES = ("body", "footnotes", "header and footer", "", "comments", "endnotes", "text boxes", "text boxes of headers")
_WORD_97 = 0xC0  # the least version number with this layout
# Where the file's header has the lengths of the stories, and the places of three tables.
_LENGTHS_AT, _FORMATTING_AT, _FONTS_AT, _PIECES_AT = 0x4C, 0xFA, 0x112, 0x1A2
_PAGE_BYTES = 512

_SWITCHES = {0x0837: STRUCK, 0x2A53: STRUCK, 0x083C: HIDDEN, 0x0801: INSERTED, 0x0800: DELETED}
_POSITION, _SYMBOL, _IS_FIELD_DATA, _DATA_OFFSET = 0x2A48, 0x6A09, 0x0806, 0x6A03
_ASCII_FONT, _OTHER_FONT = 0x4A4F, 0x4A51
_POSITIONS = {1: RAISED, 2: LOWERED}
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a property's top three bits; 0 means that a length comes first


class Run(NamedTuple):
    text: str  # as it is saved
    marks: tuple[Mark, ...] = ()
    symbol: str = ""  # what each of its characters shows, if it is an inserted symbol
    ascii_font: str = ""
    other_font: str = ""
    field_state: str = ""  # of the check box or drop-down that it stands for

    def shown(self, text: str) -> str:
        """A piece of this run in real characters, with its marks."""
        if self.symbol:
            text = self.symbol * len(text)
        else:
            text = as_shown(as_shown(text, self.ascii_font), self.other_font, private_only=True)
        for mark in self.marks:
            text = mark.around(text)
        return text


def read_stories(container: olefile.OleFileIO) -> dict[str, list[Run]]:
    """Empty for a file from before Word 97."""
    main = container.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<H6xH", main, 2)
    table_name = "1Table" if flags & 0x200 else "0Table"
    if version < _WORD_97 or not container.exists(table_name):
        return {}
    data = container.openstream("Data").read() if container.exists("Data") else b""
    document = _LegacyDocument(main, container.openstream(table_name).read(), data)
    stories, start = {}, 0
    for name, length in zip(_STORIES, struct.unpack_from("<8I", main, _LENGTHS_AT), strict=True):
        stories[name] = list(document.runs(start, start + length))
        start += length
    return stories


class _LegacyDocument:
    def __init__(self, main: bytes, tables: bytes, data: bytes) -> None:
        self._main, self._tables, self._data = main, tables, data
        self._fonts = dict(enumerate(self._font_names()))
        self._formats = dict(self._formatting())
        self._changes = sorted(self._formats)

    def runs(self, start: int, end: int) -> Iterator[Run]:
        """The runs between two positions in the text."""
        for first, last, offset, width in self._pieces():
            at = offset + width * (max(start, first) - first)
            stop = offset + width * (min(end, last) - first)
            while at < stop:
                index = bisect_right(self._changes, at)
                until = min([stop, *self._changes[index : index + 1]])
                text = self._main[at:until].decode("cp1252" if width == 1 else "utf-16-le", "replace")
                yield self._run(text, self._formats[self._changes[index - 1]] if index else b"")
                at = until

    def _table(self, at: int) -> bytes:
        start, size = struct.unpack_from("<II", self._main, at)
        return self._tables[start : start + size]

    def _pieces(self) -> Iterator[tuple[int, int, int, int]]:
        """The text is saved in pieces. Yields each one's first and last position, offset and bytes per character."""
        table, at = self._table(_PIECES_AT), 0
        while table[at] == 1:  # other formatting comes first
            at += 3 + struct.unpack_from("<H", table, at + 1)[0]
        count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
        starts = struct.unpack_from(f"<{count + 1}I", table, at + 5)
        for index in range(count):
            (place,) = struct.unpack_from("<2xI", table, at + 5 + 4 * len(starts) + 8 * index)
            is_compressed, offset = divmod(place, 2**30)
            if is_compressed:
                yield starts[index], starts[index + 1], offset // 2, 1
            else:
                yield starts[index], starts[index + 1], offset, 2

    def _formatting(self) -> Iterator[tuple[int, bytes]]:
        """Each offset at which the formatting of characters changes, and their properties from there on."""
        table = self._table(_FORMATTING_AT)
        count = max(len(table) - 4, 0) // 8
        for number in struct.unpack(f"<{count}I", table[len(table) - 4 * count :]):
            page = self._main[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
            runs = page[-1] if page else 0
            for index, offset in enumerate(struct.unpack_from(f"<{runs}I", page)):
                at = 2 * page[4 * (runs + 1) + index]
                yield offset, page[at + 1 : at + 1 + page[at]] if at else b""

    def _font_names(self) -> Iterator[str]:
        table, at = self._table(_FONTS_AT), 4
        while at < len(table):
            end = at + 1 + table[at]
            yield table[at + 40 : end].decode("utf-16-le", "replace").partition("\0")[0]
            at = end

    def _run(self, text: str, properties: bytes) -> Run:
        values = {code: int.from_bytes(operand, "little") for code, operand in _properties(properties)}
        marks = [mark for code, mark in _SWITCHES.items() if values.get(code, 0) & 1]
        if values.get(_POSITION) in _POSITIONS:
            marks.append(_POSITIONS[values[_POSITION]])
        symbol = field_state = ""
        if _SYMBOL in values:
            character, font = divmod(values[_SYMBOL], 2**16)
            symbol = as_shown(chr(character), self._fonts.get(font))
        if values.get(_IS_FIELD_DATA) and _DATA_OFFSET in values:
            field_state = doc_fields.state_of(self._data, values[_DATA_OFFSET])
        ascii_font = self._fonts.get(values.get(_ASCII_FONT, -1), "")
        other_font = self._fonts.get(values.get(_OTHER_FONT, -1), "")
        return Run(text, tuple(marks), symbol, ascii_font, other_font, field_state)


def _properties(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 2 < len(data):
        code = int.from_bytes(data[at : at + 2], "little")
        size = _OPERAND_BYTES[code >> 13] or 1 + data[at + 2]
        if at + 2 + size <= len(data):
            yield code, data[at + 2 : at + 2 + size]
        at += 2 + size
