"""The characters of a page as pdfium gives them, by their indexes in its text."""

import ctypes
import math
import re
import struct
from itertools import repeat

import pypdfium2
from pypdfium2 import raw

from prespawn_builtin.inputs.sidecars.page.geometry import Box
from prespawn_builtin.inputs.sidecars.page.phrases import BREAK_HYPHEN
from prespawn_builtin.inputs.sidecars.pdf.ligatures import SPELLED_OUT, with_ligatures
from prespawn_builtin.inputs.sidecars.symbols import as_shown

Sides = tuple[float, float, float, float]  # left, top, right and bottom
Span = tuple[int, int]

_LINE = re.compile(rf"[^\s{BREAK_HYPHEN}](?:[^\r\n{BREAK_HYPHEN}]*\S)?{BREAK_HYPHEN}?|{BREAK_HYPHEN}")
_LEADER = re.compile(r"[.·…](?: ?[.·…]){4,}(?!\d)")  # dots that lead the eye to a value
_UNKNOWN = re.compile("[\x01\x03-\x08\x0b\x0c\x0e-\x1f]")  # codes in a font that does not say what they show
_PRIVATE = re.compile("[\uf020-\uf0ff]")
_SYMBOL_FONT = re.compile(r"(?i)(symbol|webdings|wingdings)[ -]?([23]?)")
_SIDES = struct.Struct("4f")

# This is called for every character, and checking the types of its arguments would take most of the time.
_loose_box = ctypes.PYFUNCTYPE(ctypes.c_int)(ctypes.cast(raw.FPDFText_GetLooseCharBox, ctypes.c_void_p).value or 0)


class Characters:
    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page = text_page.raw
        self._numbers = [ctypes.c_double() for _ in Box._fields]  # for pdfium to write into
        count = text_page.count_chars()
        text: str = text_page.get_text_range(0, count)
        if len(text) != count:  # some were dropped or joined, and positions must match
            text = "".join(chr(min(raw.FPDFText_GetUnicode(self._page, at), 0x10FFFF)) for at in range(count))
        text = _PRIVATE.sub(self._symbol, with_ligatures(text.replace("\ufffe", BREAK_HYPHEN)))
        self.text = _LEADER.sub(lambda dots: " " * len(dots[0]), _UNKNOWN.sub("\ufffd", text))
        self.lines: list[Span] = [line.span() for line in _LINE.finditer(self.text)]

    def _symbol(self, found: re.Match[str]) -> str:
        """What a symbol font shows for a code in the private use area."""
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._page, found.start(), name, len(name), None)
        font = _SYMBOL_FONT.search(name.value.decode("latin-1"))
        shown = as_shown(found[0], " ".join(font.groups()).strip() if font else None)
        return shown if len(shown) == 1 else found[0]

    def sides(self, indexes: list[int], turns: int) -> list[Sides]:
        """The room that each takes in its line, which is more than its ink, after so many turns anticlockwise."""
        found = ctypes.create_string_buffer(_SIDES.size * len(indexes))
        places = map(ctypes.byref, repeat(found), range(0, len(found), _SIDES.size))
        list(map(_loose_box, repeat(self._page), indexes, places))
        sides: list[Sides] = list(_SIDES.iter_unpack(found))
        for _ in range(turns):
            sides = [(-top, right, -bottom, left) for left, top, right, bottom in sides]
        return sides

    def boxes(self, indexes: list[int], turns: int) -> dict[int, Box]:
        found = zip(indexes, self.sides(indexes, turns), strict=True)
        return {at: Box(left, bottom, right, top) for at, (left, top, right, bottom) in found}

    def outline(self, start: int, end: int) -> Box | None:
        """The box round their ink, if they are drawn in one piece."""
        if raw.FPDFText_CountRects(self._page, start, end - start) != 1:
            return None
        left, top, right, bottom = self._numbers
        raw.FPDFText_GetRect(self._page, 0, left, top, right, bottom)
        return Box(left.value, bottom.value, right.value, top.value)

    def quarter_turns(self, at: int) -> float:
        """How far clockwise it has been turned."""
        return max(float(raw.FPDFText_GetCharAngle(self._page, at)), 0) / (math.pi / 2)

    def baseline(self, at: int, turns: int) -> float:
        x, y = self._numbers[:2]
        raw.FPDFText_GetCharOrigin(self._page, at, x, y)
        return (y.value, x.value, -y.value, -x.value)[turns]

    def type_size(self, at: int) -> float:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, at, matrix)
        return float(abs(raw.FPDFText_GetFontSize(self._page, at)) * math.hypot(matrix.c, matrix.d))

    def unmapped_share(self, start: int, end: int) -> float:
        """The share of these characters whose font does not say which they are."""
        is_unmapped = raw.FPDFText_HasUnicodeMapError
        if is_unmapped(self._page, start) != 1 and is_unmapped(self._page, end - 1) != 1:
            return 0
        letters = [at for at in range(start, end) if self.text[at] != " "]
        return sum(bool(is_unmapped(self._page, at) == 1) for at in letters) / len(letters)


def cleaned(text: str) -> str:
    """Join surrogate pairs, and spell out ligatures."""
    if text.isascii():
        return text
    return text.translate(SPELLED_OUT).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
