"""Look inside a PDF's streams for damage, in bounded steps."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import BinaryIO, cast

import pikepdf
from isal import isal_zlib

from prespawn_builtin.inputs.faults import InflationBudget, reraise_out_of_memory
from prespawn_builtin.inputs.jpeg import HoleFinder
from prespawn_builtin.inputs.pdf.layout import header_offset, hole_for
from prespawn_builtin.inputs.pdf.sweep import is_syntax

_FLATE = ("/FlateDecode", "/Fl")
_JPEG = ("/DCTDecode", "/DCT")
_ASCII = ("/ASCII85Decode", "/A85", "/ASCIIHexDecode", "/AHx")
_SIMPLE = ("/LZWDecode", "/LZW", "/RunLengthDecode", "/RL")

_INFLATING_ERROR = cast(type[Exception], isal_zlib.error)  # its stub calls the class an instance
_ZEROED = "is partly overwritten with zeros"

_EMPTY_BYTES = 32  # what an empty stream may take once it is encrypted
_STEP_BYTES = 64 * 1024
_INFLATED_STEP_BYTES = 1024**2
# A few seconds' worth. A sound scan of white pages inflates to far more, so its later pictures go unchecked.
_PICTURE_BYTES = 2 * 1024**3
# qpdf holds a stream twice over to hand it out, so a longer one is read from the file instead.
_IN_MEMORY_BYTES = 32 * 1024**2
# The releases of pikepdf that Intel Macs have wheels for do not say where in the file a stream is.
CAN_READ_IN_PLACE = hasattr(pikepdf.Pdf, "get_xref_table")


class _Damage(Exception):
    """Says what is wrong with one stream."""


def page_contents(pdf: pikepdf.Pdf) -> list[pikepdf.Stream]:
    """qpdf parses an object when it is first asked for, and only then warns that it is gone. No data is read."""
    parts = [part for page in pdf.pages for part in listed(page.obj.get("/Contents"))]
    return [part for part in parts if isinstance(part, pikepdf.Stream)]


class StreamCheck:
    """Decodes Flate, LZW and run-length streams, and looks for holes in those, in JPEG data and in plain text."""

    def __init__(self, pdf: pikepdf.Pdf, file: BinaryIO) -> None:
        self._pdf, self._file = pdf, file
        size = file.seek(0, os.SEEK_END)
        self._budget, self._hole = InflationBudget(size), hole_for(size)
        self._picture_bytes, self._jpegs = 0, HoleFinder()
        self._problems: dict[tuple[int, int], str | None] = {}

    def first_problem(self) -> str | None:
        for item in self._pdf.objects:
            if isinstance(item, pikepdf.Stream) and self.problem_of(item):
                return self.problem_of(item)
        return None

    def has_damaged_objects(self) -> bool:
        """qpdf reads a stream of objects without comparing its checksum, so what it finds there may be wrong."""
        streams = (item for item in self._pdf.objects if isinstance(item, pikepdf.Stream))
        return any(self.problem_of(stream) for stream in streams if stream.get("/Type") == "/ObjStm")

    def problem_of(self, stream: pikepdf.Stream) -> str | None:
        """What is wrong with it, in words that can follow "a picture that"."""
        if stream.objgen not in self._problems:
            self._problems[stream.objgen] = self._find_problem(stream)
        return self._problems[stream.objgen]

    def _find_problem(self, stream: pikepdf.Stream) -> str | None:
        try:
            self._check(stream)
        except _Damage as damage:
            return str(damage)
        except (pikepdf.PdfError, pikepdf.DataDecodingError, _INFLATING_ERROR) as error:
            reraise_out_of_memory(str(error).replace(self._pdf.filename, ""))
            return "cannot be decoded"
        return None

    def _check(self, stream: pikepdf.Stream) -> None:
        filters = [str(name) for name in listed(stream.get("/Filter"))]
        if _length(stream) > _IN_MEMORY_BYTES and CAN_READ_IN_PLACE:
            if filters and filters[0] in _FLATE and not self._pdf.is_encrypted:
                self._inflate(stream, self._read_in_place(stream))
            return
        data = stream.read_raw_bytes()
        if not data and _length(stream) > _EMPTY_BYTES:  # qpdf found no end to it
            raise _Damage("has lost its data")
        if filters:
            self._check_encoded(stream, data, filters)
        elif _may_be_text(stream) and _is_holed_text(data, self._hole):
            raise _Damage(_ZEROED)
        elif _may_be_text(stream) and not is_syntax(data) and self._is_garbled_drawing(stream):
            raise _Damage("is partly overwritten")

    def _is_garbled_drawing(self, stream: pikepdf.Stream) -> bool:
        """Whether it has a command that is no word. The parser steps over strings and inline pictures."""
        if stream.objgen not in self._page_contents and stream.get("/Subtype") != "/Form":
            return False
        with warnings.catch_warnings(action="ignore"):
            try:
                commands = pikepdf.parse_content_stream(stream)
            except (pikepdf.PdfError, TypeError, ValueError):
                return True
        return not all(is_syntax(command.operator.unparse()) for command in commands)

    @cached_property
    def _page_contents(self) -> set[tuple[int, int]]:
        return {stream.objgen for stream in page_contents(self._pdf)}

    def _check_encoded(self, stream: pikepdf.Stream, data: bytes, filters: list[str]) -> None:
        # qpdf has then searched for the stream's end. Writers often miscount by a line ending.
        is_resized = not self._pdf.is_encrypted and abs(len(data) - _length(stream)) > 2
        if filters[0] in _ASCII:
            if self._hole in data:  # the decoder would skip it as white space
                raise _Damage(_ZEROED)
            with pikepdf.new() as scratch:
                data = scratch.make_stream(data, Filter=pikepdf.Name(filters.pop(0))).read_bytes()
        if not filters or not data.strip():
            return
        if filters[0] in _FLATE:
            pieces = (data[start : start + _STEP_BYTES] for start in range(0, len(data), _STEP_BYTES))
            ends = self._inflate(stream, pieces)
            if is_resized and not ends:
                raise _Damage("has lost part of its data")
        elif filters[0] in _JPEG:
            self._check_jpeg(data)
        elif len(filters) == 1 and filters[0] in _SIMPLE and self._may_go_on(stream, 0):
            self._may_go_on(stream, len(stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)))

    def _check_jpeg(self, data: bytes) -> None:
        if b"\xff\xd8" not in data[:1024]:
            raise _Damage("is no longer a JPEG image")
        if self._jpegs.has_hole(data):
            raise _Damage("is partly overwritten or missing")

    def _may_go_on(self, stream: pikepdf.Stream, decoded: int) -> bool:
        """Count what has been decoded. Too much of anything but pictures is a decompression bomb."""
        if stream.get("/Subtype") != "/Image":
            self._budget.spend(decoded)
            return True
        self._picture_bytes += decoded
        return self._picture_bytes < _PICTURE_BYTES

    def _inflate(self, stream: pikepdf.Stream, pieces: Iterable[bytes]) -> bool:
        """Whether the stream is properly ended. Some writers never end theirs, so that alone is no damage."""
        inflater, holed, before = isal_zlib.decompressobj(), False, b""
        for piece in pieces:
            holed = holed or self._hole in before + piece
            before = piece[-len(self._hole) :]
            while piece and not inflater.eof:
                if not self._may_go_on(stream, len(inflater.decompress(piece, _INFLATED_STEP_BYTES))):
                    return True
                piece = inflater.unconsumed_tail
            if inflater.eof:
                return True
        if holed:
            raise _Damage(_ZEROED)
        return False

    def _read_in_place(self, stream: pikepdf.Stream) -> Iterator[bytes]:
        start = self._file.seek(header_offset(self._file) + (self._pdf.get_xref_table()[stream.objgen].offset or 0))
        keyword = re.search(rb"\bstream[ \t]*(\r\n|\n|\r)", self._file.read(_STEP_BYTES))
        if keyword:
            self._file.seek(start + keyword.end())
            for left in range(_length(stream), 0, -_STEP_BYTES):
                yield self._file.read(min(left, _STEP_BYTES))


def listed(value: pikepdf.Object | None) -> list[pikepdf.Object]:
    if value is None:
        return []
    return list(value.as_list()) if isinstance(value, pikepdf.Array) else [value]


def _length(stream: pikepdf.Object) -> int:
    length: object = stream.get("/Length")
    return length if isinstance(length, int) else 0


def _may_be_text(stream: pikepdf.Stream) -> bool:
    """Fonts, colour profiles, images and attachments all say more of themselves than their length."""
    return set(stream.keys()) <= {"/Length"} or stream.get("/Subtype") == "/Form"


def _is_holed_text(data: bytes, hole: bytes) -> bool:
    """Drawing commands and character maps are words, and hold no zeros unless after an inline image's `ID`."""
    before, found, after = data.partition(hole)
    after = after.lstrip(b"\0")
    if not found or (not after.strip() and before.rstrip().endswith((b"Q", b"ET"))):  # mere padding
        return False
    around = before[-64:] + after[:64]
    is_text = len(around.split()) > 2 and re.fullmatch(rb"[\s!-~]+", around) is not None
    return is_text and not re.search(rb"\sID\s", before)
