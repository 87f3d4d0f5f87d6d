"""The text of a Word 97-2003 file, with the properties of its characters and paragraphs. See [MS-DOC] 2.4."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

Properties = dict[int, bytes]  # each one's operand, by its code

# Where the file's header has the places of its tables.
_STYLES_AT, _CHARACTERS_AT, _PARAGRAPHS_AT, _FONTS_AT, _PIECES_AT = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
_PAGE_BYTES = 512
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a property's top three bits; 0 means that a length comes first
_CHARACTER_STYLE, ROW_LAYOUT, OUTLINE_LEVEL = 0x4A30, 0xD608, 0x2640
_KEPT_IN_DATA = (0x6646, 0x646B)  # these give the place of further properties, which did not fit their page
_AS_IN_THE_STYLE = b"\x80"
_HEADINGS = {number: number - 1 for number in range(1, 10)} | {62: 0}  # outline levels of built-in styles
# A piece of a document that was saved quickly may change one property, which it names by a short code.
_SHORT_CODES = {0x0C: 0x260A, 0x18: 0x2416, 0x19: 0x2417, 0x41: 0x0800, 0x42: 0x0801, 0x57: 0x0837, 0x5C: 0x083C}
_CONTROL = re.compile("([\0-\x08\x0c-\x1d\x1f])")


class Style(NamedTuple):
    name: str
    of_paragraph: Properties
    of_characters: Properties


class Run(NamedTuple):
    text: str  # either one control character, or none
    position: int
    properties: Properties
    paragraph: Style  # its name is that of the style, and its properties include the paragraph's own


def number(data: bytes, at: int = 0, size: int = 4) -> int:
    """0 beyond the end, so that a damaged table of styles or lists costs no text."""
    return int.from_bytes(data[at : at + size], "little")


def properties_in(data: bytes) -> Properties:
    found, at = {}, 0
    while at + 2 < len(data):
        code = number(data, at, 2)
        size = _OPERAND_BYTES[code >> 13] or 1 + number(data, at + 2, 2 if code == ROW_LAYOUT else 1)
        found[code] = data[at + 2 : at + 2 + size]
        at += 2 + size
    return found


class DocFile:
    def __init__(self, main: bytes, tables: bytes, data: bytes) -> None:
        self.main, self.tables, self.data = main, tables, data
        self.fonts = dict(enumerate(self._font_names()))
        self._style_records = dict(enumerate(self._read_style_records()))
        self._styles: dict[int, Style] = {}
        self._pieces = list(self._read_pieces())
        self._characters = sorted(self._formatting(_CHARACTERS_AT))
        self._paragraphs = sorted(self._formatting(_PARAGRAPHS_AT))
        self._formats = cache(self._read_formats)

    def table(self, at: int) -> bytes:
        """The table whose place and size the file's header has at this offset."""
        start = number(self.main, at)
        return self.tables[start : start + number(self.main, at + 4)]

    def runs(self, start: int, end: int) -> Iterator[Run]:
        """Between two positions in the text."""
        for first, last, offset, width, changes in self._pieces:
            at = offset + width * (max(start, first) - first)
            stop = min(offset + width * (min(end, last) - first), len(self.main))
            while at < stop:
                of_characters, until = _in_force(self._characters, at, stop)
                of_paragraph, until = _in_force(self._paragraphs, at, until)
                formats, position = self._formats(of_characters, of_paragraph, changes), first + (at - offset) // width
                text = self.main[at:until].decode("cp1252" if width == 1 else "utf-16-le", "replace")
                for part in filter(None, _CONTROL.split(text)):
                    yield Run(part, position, *formats)
                    position += len(part.encode("utf-16-le")) // 2
                at = until

    def _read_formats(self, of_characters: bytes, of_paragraph: bytes, changes: bytes) -> tuple[Properties, Style]:
        style, changed = self._style(number(of_paragraph, 0, 2)), properties_in(changes)
        paragraph = properties_in(of_paragraph[2:])
        for code in _KEPT_IN_DATA:
            if code in paragraph:
                at = number(paragraph[code])
                paragraph |= properties_in(self.data[at + 2 : at + 2 + number(self.data, at, 2)])
        own = properties_in(of_characters) | changed
        inherited = style.of_characters
        if _CHARACTER_STYLE in own:
            inherited = inherited | self._style(number(own[_CHARACTER_STYLE])).of_characters
        own = {code: operand for code, operand in own.items() if operand != _AS_IN_THE_STYLE}
        return inherited | own, style._replace(of_paragraph=style.of_paragraph | paragraph | changed)

    def _read_pieces(self) -> Iterator[tuple[int, int, int, int, bytes]]:
        """Each piece's first and last position, offset, bytes per character, and changes to its properties."""
        table, at, changes = self.table(_PIECES_AT), 0, []
        while table[at] == 1:
            size = number(table, at + 1, 2)
            changes.append(table[at + 3 : at + 3 + size])
            at += 3 + size
        count = (number(table, at + 1) - 4) // 12
        starts = struct.unpack_from(f"<{count + 1}I", table, at + 5)
        for index in range(count):
            place, change = struct.unpack_from("<2xIH", table, at + 5 + 4 * len(starts) + 8 * index)
            is_compressed, offset = divmod(place, 2**30)
            if change & 1:
                own = b"".join(changes[change >> 1 :][:1])
            else:
                own = struct.pack("<HB", _SHORT_CODES.get(change >> 1 & 0x7F, 0), change >> 8)
            yield starts[index], starts[index + 1], *((offset // 2, 1) if is_compressed else (offset, 2)), own

    def _formatting(self, table_at: int) -> Iterator[tuple[int, bytes]]:
        """Each offset at which the formatting of characters or paragraphs changes, and what it is from there on."""
        table = self.table(table_at)
        count = max(len(table) - 4, 0) // 8
        for page_number in struct.unpack(f"<{count}I", table[len(table) - 4 * count :]):
            start = (page_number & 0x3FFFFF) * _PAGE_BYTES
            page = self.main[start : start + _PAGE_BYTES]
            runs = number(page, _PAGE_BYTES - 1, 1)
            for index in range(runs):
                at = 2 * number(page, 4 * (runs + 1) + index * (1 if table_at == _CHARACTERS_AT else 13), 1)
                size = number(page, at, 1) if at else 0
                if at and table_at == _PARAGRAPHS_AT:  # its size is in words, and may be in the next byte
                    at, size = (at, 2 * size - 1) if size else (at + 1, 2 * number(page, at + 1, 1))
                yield number(page, 4 * index), page[at + 1 : at + 1 + size]

    def _font_names(self) -> Iterator[str]:
        table, at = self.table(_FONTS_AT), 4
        while at < len(table):
            end = at + 1 + table[at]
            yield table[at + 40 : end].decode("utf-16-le", "replace").partition("\0")[0]
            at = end

    def _read_style_records(self) -> Iterator[bytes]:
        table = self.table(_STYLES_AT)
        yield from _counted_records(table, 2 + number(table, 0, 2))

    def _style(self, index: int) -> Style:
        """With what it inherits."""
        if index not in self._styles:
            self._styles[index] = Style("", {}, {})  # in case it is based on itself
            if self._style_records.get(index):
                self._styles[index] = self._read_style(self._style_records[index])
        return self._styles[index]

    def _read_style(self, record: bytes) -> Style:
        built_in = number(record, 0, 2) & 0xFFF
        base_index, kind = divmod(number(record, 2, 2), 16)
        name_at = number(self.table(_STYLES_AT), 4, 2) + 2
        name_end = name_at + 2 * number(record, name_at - 2, 2)
        first, second, *_ = *_counted_records(record, name_end + 2), b"", b""
        of_paragraph, of_characters = (first[2:], second) if kind == 1 else (b"", first)
        own, base = properties_in(of_paragraph), self._style(base_index)
        if built_in in _HEADINGS:
            own[OUTLINE_LEVEL] = bytes([_HEADINGS[built_in]])
        name = record[name_at:name_end].decode("utf-16-le", "replace").lower()
        return Style(name, base.of_paragraph | own, base.of_characters | properties_in(of_characters))


def _counted_records(data: bytes, at: int) -> Iterator[bytes]:
    """Each follows its size, and is padded to an even length."""
    while at + 2 <= len(data):
        size = number(data, at, 2)
        yield data[at + 2 : at + 2 + size]
        at += 2 + size + size % 2


def _in_force(formatting: list[tuple[int, bytes]], at: int, stop: int) -> tuple[bytes, int]:
    """The formatting at an offset, and the offset at which it ends, or `stop` if that comes first."""
    index = bisect_right(formatting, at, key=lambda change: change[0])
    until = min(stop, formatting[index][0]) if index < len(formatting) else stop
    return formatting[index - 1][1] if index else b"", until
