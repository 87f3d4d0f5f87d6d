"""Values to JSON and back.

The standard library writes the text, because a file name may hold bytes that are not UTF-8 and msgspec refuses those.
Its output is plain ASCII, which no terminal acts on.
"""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def to_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value, enc_hook=str))


def from_json(text: str | bytes, shape: type[T]) -> T:
    """Raises ValueError when `text` is not JSON of that shape. Unknown fields are ignored."""
    try:
        return msgspec.json.decode(text, type=shape, strict=False, dec_hook=_as_path)
    except ValueError:  # the standard library is slower, but takes a name that is not UTF-8
        return _convert(json.loads(text), shape)


def checked(value: T) -> T:
    """`value` as it would come back from JSON. Raises ValueError when a field is not of its type."""
    return _convert(msgspec.to_builtins(value, enc_hook=str, builtin_types=(bytes,)), type(value))


def _convert(plain: object, shape: type[T]) -> T:
    return msgspec.convert(plain, shape, strict=False, dec_hook=_as_path)


def _as_path(_: type, value: str) -> Path:
    return Path(value)
