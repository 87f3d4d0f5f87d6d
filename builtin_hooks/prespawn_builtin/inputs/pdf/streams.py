"""Look inside a PDF's streams for damage, in bounded steps."""

import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pikepdf

from ..faults import Fault, InflationBudget, reraise_out_of_memory
from .layout import HOLE

_FLATE = ("/FlateDecode", "/Fl")
_JPEG = ("/DCTDecode", "/DCT")
_ASCII = ("/ASCII85Decode", "/A85", "/ASCIIHexDecode", "/AHx")
_SIMPLE = ("/LZWDecode", "/LZW", "/RunLengthDecode", "/RL")

_STEP_BYTES = 64 * 1024
# qpdf holds a stream twice over to hand it out, so a longer one is read from the file instead.
_IN_MEMORY_BYTES = 32 * 1024**2


class _Damage(Exception):
    """Says what is wrong with one stream."""


class StreamCheck:
    """Inflates every Flate stream and looks for holes; when `deep`, also decodes JPEG, LZW and run-length data."""

    def __init__(self, pdf: pikepdf.Pdf, file: BinaryIO, deep: bool) -> None:
        self._pdf, self._file, self._deep = pdf, file, deep
        self._budget = InflationBudget(os.fstat(file.fileno()).st_size)

    def run(self) -> None:
        for item in self._pdf.objects:
            if isinstance(item, pikepdf.Stream):
                try:
                    self._check(item)
                except (_Damage, pikepdf.PdfError, pikepdf.DataDecodingError, zlib.error) as error:
                    reraise_out_of_memory(error)
                    problem = error if isinstance(error, _Damage) else "cannot be decoded"
                    raise Fault("pdf-malformed", f"is damaged: stream {item.objgen[0]} {problem}") from None
        for number, page in enumerate(self._pdf.pages, 1):
            if any(_is_blanked(part) for part in _listed(page.obj.get("/Contents"))):
                raise Fault("pdf-malformed", f"is damaged: part of page {number} is missing")

    def _check(self, stream: pikepdf.Stream) -> None:
        filters = [str(name) for name in _listed(stream.get("/Filter"))]
        if not filters:
            return
        if _length(stream) > _IN_MEMORY_BYTES:
            if filters[0] in _FLATE and not self._pdf.is_encrypted:
                self._inflate(self._read_in_place(stream))
            return
        data = stream.read_raw_bytes()
        if filters[0] in _ASCII:
            data = _from_ascii(data, filters.pop(0))
        if not filters or not data.strip():
            return
        if filters[0] in _FLATE:
            self._inflate(data[start : start + _STEP_BYTES] for start in range(0, len(data), _STEP_BYTES))
        elif filters[0] in _JPEG:
            _check_jpeg(data, self._deep)
        elif self._deep and len(filters) == 1 and filters[0] in _SIMPLE:
            self._budget.spend(len(stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)))

    def _inflate(self, pieces: Iterable[bytes]) -> None:
        inflater, holed, before = zlib.decompressobj(), False, b""
        for piece in pieces:
            holed = holed or HOLE in before + piece
            before = piece[-len(HOLE) :]
            while piece and not inflater.eof:
                self._budget.spend(len(inflater.decompress(piece, _STEP_BYTES)))
                piece = inflater.unconsumed_tail
            if inflater.eof:
                return
        # Some writers never end their streams, so that alone is no damage.
        if holed:
            raise _Damage("is partly overwritten with zeros")

    def _read_in_place(self, stream: pikepdf.Stream) -> Iterator[bytes]:
        self._file.seek(0)
        header = self._file.read(_STEP_BYTES).find(b"%PDF-")  # offsets count from here
        start = self._file.seek(header + (self._pdf.get_xref_table()[stream.objgen].offset or 0))
        keyword = re.search(rb"\bstream[ \t]*(\r\n|\n|\r)", self._file.read(_STEP_BYTES))
        if keyword:
            self._file.seek(start + keyword.end())
            for left in range(_length(stream), 0, -_STEP_BYTES):
                yield self._file.read(min(left, _STEP_BYTES))


def _listed(value: pikepdf.Object | None) -> list[pikepdf.Object]:
    if value is None:
        return []
    return list(value.as_list()) if isinstance(value, pikepdf.Array) else [value]


def _length(stream: pikepdf.Object) -> int:
    length: object = stream.get("/Length")
    return length if isinstance(length, int) else 0


def _is_blanked(content: pikepdf.Object) -> bool:
    """Drawing commands that are not compressed hold no zeros, unless an inline image (`ID`) comes before them."""
    if not isinstance(content, pikepdf.Stream) or "/Filter" in content or _length(content) > _IN_MEMORY_BYTES:
        return False
    before, hole, _ = content.read_raw_bytes().partition(HOLE)
    return bool(hole) and not re.search(rb"\sID\s", before)


def _from_ascii(data: bytes, encoding: str) -> bytes:
    if HOLE in data:  # the decoder would skip it as white space
        raise _Damage("is partly overwritten with zeros")
    with pikepdf.new() as scratch:
        return scratch.make_stream(data, Filter=pikepdf.Name(encoding)).read_bytes()


def _check_jpeg(data: bytes, deep: bool) -> None:
    if b"\xff\xd8" not in data[:1024]:
        raise _Damage("is no longer a JPEG image")
    if deep:
        from ..images import jpeg_breaks_off

        if jpeg_breaks_off(io.BytesIO(data)):
            raise _Damage("holds a JPEG image that cannot be decoded")
