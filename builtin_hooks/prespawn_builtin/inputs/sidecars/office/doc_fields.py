"""The check boxes and drop-downs of a Word 97-2003 form. They have no text, only a record of their state."""

import struct

from prespawn_builtin.inputs.sidecars import layout

# [MS-DOC] 2.9.78, FFData. It follows a header of fixed length.
_HEADER_BYTES = 68
_CHECK_BOX, _DROP_DOWN = 1, 2
_UNCHANGED = 25  # the state of a field that still has its default
_UNUSED_STRINGS = 5  # a text format, two help texts and two macros


def state_of(data: bytes, offset: int) -> str:
    """The field whose record is at this offset in the Data stream. Empty for a text field or a damaged record."""
    try:
        return _state(data, offset + _HEADER_BYTES)
    except (struct.error, IndexError):
        return ""


def _state(data: bytes, at: int) -> str:
    (flags,) = struct.unpack_from("<4xH", data, at)
    kind, state = flags & 0b11, flags >> 2 & 0b11111
    if kind not in (_CHECK_BOX, _DROP_DOWN):
        return ""
    _name, at = _string(data, at + 10)
    if state == _UNCHANGED:
        (state,) = struct.unpack_from("<H", data, at + 2)
    if kind == _CHECK_BOX:
        return layout.check_box(bool(state))
    entries = _entries(data, at + 4)
    return layout.chosen(entries[state] if entries else "")


def _entries(data: bytes, at: int) -> list[str]:
    for _ in range(_UNUSED_STRINGS):
        _unused, at = _string(data, at)
        at += 2  # these end with a NUL
    (count,) = struct.unpack_from("<2xH", data, at)
    at += 6
    entries = []
    for _ in range(count):
        entry, at = _string(data, at)
        entries.append(entry)
    return entries


def _string(data: bytes, at: int) -> tuple[str, int]:
    """The string whose length is at this offset, and the offset after it."""
    (length,) = struct.unpack_from("<H", data, at)
    end = at + 2 + 2 * length
    return data[at + 2 : end].decode("utf-16-le", "replace"), end
