"""Changing a JSON text as little as possible, so that a diff shows the edit and nothing else."""

import json
import re
from collections.abc import Iterator
from typing import Any

_DECODER = json.JSONDecoder()
_START_OF_VALUE = re.compile(r"[^\s,:]")
_INDENT = re.compile(r"\r?\n[ \t]*")


def edit_json(text: str, old: Any, new: Any) -> str:
    """JSON for `new`, given the `text` of `old`. What the two have in common keeps its layout and its spelling."""
    if new == old:
        return text
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    source = text[start:end]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        source = _edit_values(source, zip(_values(source), new, strict=True))
    elif isinstance(old, list) and isinstance(new, list) and old and new:
        source = _resize_array(source, new)
    elif isinstance(old, dict) and isinstance(new, dict) and old and old.keys() <= new.keys():
        source = _edit_object(source, new, added=[key for key in new if key not in old])
    else:
        source = _dump_like(source, new)
    return text[:start] + source + text[end:]


def _values(source: str) -> Iterator[tuple[Any, slice]]:
    """Each item of an array, or each key and value of an object in turn, with its place."""
    end = 1
    while True:
        start = _START_OF_VALUE.search(source, end, len(source) - 1)
        if start is None:
            return
        value, end = _DECODER.raw_decode(source, start.start())
        yield value, slice(start.start(), end)


def _edit_values(source: str, edits: Iterator[tuple[tuple[Any, slice], Any]]) -> str:
    pieces, position = [], 0
    for (old, place), new in edits:
        pieces += [source[position : place.start], edit_json(source[place], old, new)]
        position = place.stop
    return "".join([*pieces, source[position:]])


def _resize_array(source: str, new: list[Any]) -> str:
    """An item that was there before is written as it was, and any other like the first."""
    found = list(_values(source))
    spellings = {json.dumps(value): source[place] for value, place in found}
    first, last = found[0][1], found[-1][1]
    separator = source[first.stop : found[1][1].start] if len(found) > 1 else f",{source[1 : first.start]}"
    items = [spellings.get(json.dumps(item)) or _dump_like(source[first], item) for item in new]
    return source[: first.start] + separator.join(items) + source[last.stop :]


def _edit_object(source: str, new: dict[str, Any], added: list[str]) -> str:
    found = list(_values(source))
    (_, first_key), (_, first_value), (_, last_value) = found[0], found[1], found[-1]
    lead, colon = source[1 : first_key.start], source[first_key.stop : first_value.start]
    additions = "".join(f",{lead}{json.dumps(key)}{colon}{json.dumps(new[key])}" for key in added)
    edits = zip(found[1::2], (new[key] for key, _ in found[::2]), strict=True)
    return _edit_values(source[: last_value.stop], edits) + additions + source[last_value.stop :]


def _dump_like(source: str, value: Any) -> str:
    indents = _INDENT.findall(source)
    if not indents:
        return json.dumps(value, separators=(",", ":"))
    margin: str = indents[-1]  # that of the closing bracket
    return json.dumps(value, indent=indents[0][len(margin) :]).replace("\n", margin)
