"""A quick pass over a PDF's bytes that clears nearly every sound file, so that only the rest have each object parsed.

It inflates each stream where it lies, and sees that there is text between the streams. A false alarm costs only time.
"""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from isal import igzip_lib

from prespawn_builtin.inputs.jpeg import HoleFinder

_MOST_BYTES = 32 * 1024**2  # a larger file is not held in memory
_MOST_INFLATED = 256 * 1024**2  # one that inflates to more is left to the check that knows a bomb
_STEP_BYTES = 64 * 1024
_SMALLEST_HOLE, _LOST_SECTOR = bytes(32), bytes(512)

_STREAM = re.compile(rb"stream[ \t]*(?:\r\n|\n|\r)")
_FILTER = re.compile(rb"/Filter\s*(\[[^]]*|/\w+|)")
_WITHOUT_A_CHECKSUM = (b"/CCITTFaxDecode", b"/JBIG2Decode", b"/JPXDecode", b"/LZWDecode")
# The keys of a picture, a font, a colour profile, a function, an index, metadata and an attachment.
_BINARY_STREAM = re.compile(rb"/(?:Width|Length1|N|FunctionType|ShadingType|XRef|Metadata|EmbeddedFile|Type1C)\b")
_INLINE_PICTURE = re.compile(rb"\sID\s.*", re.DOTALL)  # only a parser can tell where it ends
_TEXT = b"\t\n\f\r" + bytes(range(0x20, 0x7F))
# Any byte may stand in a string or a comment.
_SYNTAX = re.compile(rb"(?:[\t\n\f\r -$&')-~]++|\((?:[^\\)]++|\\.)*+\)|%[^\r\n]*+)*+", re.DOTALL)


def is_clean(file: BinaryIO) -> bool:
    if file.seek(0, os.SEEK_END) > _MOST_BYTES:
        return False
    room, jpegs = _MOST_INFLATED, HoleFinder()
    for objects, filters, stream in _parts(file):
        if _has_junk(objects, filters, stream):
            return False
        if filters in (b"/FlateDecode", b"/FlateDecode/DCTDecode"):  # the checksum covers such a JPEG too
            room = _room_after_inflating(stream, room)
            if room < 0:
                return False
        elif not _is_clean_without_inflating(filters, stream, jpegs):
            return False
    return True


def has_junk(file: BinaryIO) -> bool:
    """Whether it has binary data where objects or drawing commands should be."""
    return any(_has_junk(*part) for part in _parts(file))


def is_syntax(data: bytes) -> bool:
    """Whether these bytes could be objects or drawing commands."""
    if not data.translate(None, _TEXT):
        return True
    return _SMALLEST_HOLE not in data and _SYNTAX.fullmatch(data) is not None


def _parts(file: BinaryIO) -> Iterator[tuple[bytes, bytes | None, bytes]]:
    """For each stream: the objects since the last one, its filters and its data. The file's end comes last."""
    file.seek(0)
    data, at = file.read(), 0
    while keyword := _STREAM.search(data, at):
        end = data.find(b"endstream", keyword.end())
        if end < 0:
            break
        objects = data[at : keyword.start()]
        named = _FILTER.search(objects, objects.rfind(b"obj") + 1)
        yield objects, named[1].translate(None, b"[ \r\n") if named else None, data[keyword.end() : end]
        at = end + len(b"endstream")
    yield data[at:], None, b""


def _has_junk(objects: bytes, filters: bytes | None, stream: bytes) -> bool:
    if not is_syntax(objects):
        return True
    if filters is not None or _BINARY_STREAM.search(objects, objects.rfind(b"obj") + 1):
        return False
    return not is_syntax(stream) and not is_syntax(_INLINE_PICTURE.sub(b"", stream))


def _is_clean_without_inflating(filters: bytes | None, stream: bytes, jpegs: HoleFinder) -> bool:
    if filters == b"/DCTDecode":
        return not jpegs.has_hole(stream)
    if filters == b"/ASCII85Decode":
        return not stream.translate(None, _TEXT)
    return filters is None or (filters in _WITHOUT_A_CHECKSUM and _LOST_SECTOR not in stream)


def _room_after_inflating(stream: bytes, room: int) -> int:
    """Negative unless it inflates within `room` to its very end, where its checksum is compared."""
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
    try:
        room -= len(inflater.decompress(stream, _STEP_BYTES))
        while room >= 0 and not (inflater.eof or inflater.needs_input):
            room -= len(inflater.decompress(b"", _STEP_BYTES))
    except igzip_lib.IsalError:  # type: ignore[misc]  # its stub calls the class an instance
        return -1
    return room if inflater.eof and not inflater.unused_data.strip() else -1
