"""Holes in JPEG data, which has no checksum. A decoder paints over them, and Pillow does not pass on its warning.

Some intact pictures hold long runs of zeros, and many cameras make a decoder warn, so neither is proof by itself.
"""

import re

from prespawn_builtin.inputs.faults import reraise_out_of_memory

_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE, _PROGRESSIVE, _HUFFMAN_TABLES, _START_OF_SCAN = 0xC0, 0xC2, 0xC4, 0xDA
_MOST_PIXELS = 1_000_000_000  # up to seven seconds; a long scan of white pages must not run out of time
_ZEROS = bytes(32)
_ZEROS_AMID_DATA = re.compile(rb"\0{32}[^\0\xff]")  # before a marker they may be padding
# Between the scans of a picture there are only restarts, tables and comments.
_STRAY_MARKER = re.compile(rb"\xff[^\0\xc4\xcc\xd0-\xd7\xda-\xdd\xfe\xff]")


class HoleFinder:
    """For the JPEGs of one file. Only one whose pixels hold zeros or junk, or have no end, is decoded. That is slow."""

    def __init__(self) -> None:
        self._pixels_left = _MOST_PIXELS

    def has_hole(self, data: bytes) -> bool:
        segments, start = _header(data)
        end = data.find(_END, start)
        if start > 0 and end > 0:
            pixels = data[start:end].rstrip(b"\0")
            if _ZEROS not in pixels and not _STRAY_MARKER.search(pixels):
                return False
            if not _may_code_as_zeros(segments) and _ZEROS_AMID_DATA.search(pixels):
                return True
        return self._may_decode(segments) and not _decodes_cleanly(data)

    def _may_decode(self, segments: dict[int, bytes]) -> bool:
        frame = segments.get(_BASELINE) or segments.get(_PROGRESSIVE, b"")
        has_time = self._pixels_left > 0
        self._pixels_left -= int.from_bytes(frame[1:3]) * int.from_bytes(frame[3:5])
        return has_time


def _header(data: bytes) -> tuple[dict[int, bytes], int]:
    """The segments by their markers, and where the first scan is. One of them may hold a thumbnail with its own."""
    segments: dict[int, bytes] = {}
    at = data.find(_START, 0, 1024) + len(_START)
    while data[at : at + 1] == b"\xff" and at + 4 <= len(data) and data[at + 1] not in (_START_OF_SCAN, 0xFF):
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        segments[data[at + 1]] = segments.get(data[at + 1], b"") + data[at + 4 : end]
        at = end
    return segments, data.find(bytes([0xFF, _START_OF_SCAN]), at)


def _may_code_as_zeros(segments: dict[int, bytes]) -> bool:
    """A blank area is a run of zeros only if the shortest code of an AC table means "end of block"."""
    tables = segments.get(_HUFFMAN_TABLES, b"")
    if _BASELINE not in segments or not tables:
        return True
    while tables:
        kind, counts, symbols = tables[0] >> 4, tables[1:17], tables[17:]
        if kind == 1:  # the first is the one for brightness
            return symbols.startswith(b"\0")
        tables = symbols[sum(counts) :]
    return True


def _decodes_cleanly(data: bytes) -> bool:
    """qpdf takes each of libjpeg's warnings for an error. A missing end marker alone costs no pixel."""
    import pikepdf

    with pikepdf.new() as scratch:
        stream = scratch.make_stream(data[max(0, data.find(_START)) :] + _END, Filter=pikepdf.Name.DCTDecode)
        try:
            stream.get_stream_buffer(pikepdf.StreamDecodeLevel.all)
        except (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError) as error:
            reraise_out_of_memory(error)
            return False
    return True
