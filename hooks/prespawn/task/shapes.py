"""The forms that a key's value may take. Each shape reads a node and describes itself as JSON Schema."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from prespawn.core.text import suggestion
from prespawn.task.nodes import Entry, Node


class Shape(NamedTuple):
    read: Callable[[Node, str], Any]  # given the node and, for messages, its key
    schema: dict[str, Any]

    def described(self, description: str) -> "Shape":
        return Shape(self.read, {"description": description, **self.schema})


def scalar(convert: Callable[[str], Any], expected: str, schema: dict[str, Any]) -> Shape:
    """A single value. `convert` raises ValueError or KeyError when the text is not `expected`."""

    def read(node: Node, key: str) -> Any:
        if not isinstance(node.value, str):
            found = "a list" if isinstance(node.value, list) else 'a mapping (put quotes round text with {} or ": ")'
            raise node.error(f"{key} must be {expected}, not {found}")
        try:
            return convert(node.value)
        except (ValueError, KeyError):
            hint = suggestion(node.value[:80], map(str, schema.get("enum", ())))
            raise node.error(f'{key} must be {expected}, not "{node.value[:80]}"{hint}') from None

    return Shape(read, schema)


def choice(*options: str, **synonyms: str) -> Shape:
    words = {option: option for option in options} | synonyms
    return scalar(lambda text: words[text.strip().lower()], " or ".join(options), {"enum": list(options)})


def number(kind: type[int] | type[float], lowest: int, highest: int | None = None) -> Shape:
    def convert(text: str) -> float:
        value = float(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
        if not lowest <= value <= (highest or 2**63) or value != kind(value):
            raise ValueError
        return kind(value)

    noun = "a whole number" if kind is int else "a number"
    schema = {"type": "integer" if kind is int else "number", "minimum": lowest}
    if highest:
        return scalar(convert, f"{noun} from {lowest} to {highest}", schema | {"maximum": highest})
    return scalar(convert, f"{noun} of {lowest} or more", schema)


def read_dollars(text: str) -> float:
    """Zero is refused, since it could mean no money as well as no limit."""
    amount = float(text.strip().removeprefix("$"))
    if not 0 < amount < 2**63:
        raise ValueError
    return amount


DOLLARS = scalar(read_dollars, "an amount above 0, such as 2.50", {"type": ["number", "string"], "exclusiveMinimum": 0})

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_BYTES = {
    **dict.fromkeys(("", "b", "byte", "bytes"), 1),
    **dict.fromkeys(("k", "kb"), 1000),
    **dict.fromkeys(("m", "mb"), 1000**2),
    **dict.fromkeys(("g", "gb"), 1000**3),
    "kib": 1024,
    "mib": 1024**2,
    "gib": 1024**3,
}


def _quantity(text: str, units: Mapping[str, float]) -> float:
    """The sum of terms such as "1h 30m". Only a lone number may go without a unit."""
    parts = re.split(r"(\d[\d_]{0,15}(?:\.\d+)?)", text.lower())
    terms = [(float(amount), unit.strip()) for amount, unit in zip(parts[1::2], parts[2::2], strict=True)]
    if parts[0].strip() or not terms or (len(terms) > 1 and not all(unit for _, unit in terms)):
        raise ValueError
    return sum(amount * units[unit] for amount, unit in terms)


def seconds(text: str) -> float:
    return _quantity(text, _SECONDS)


def _positive(amount: float) -> float:
    if amount <= 0:
        raise ValueError
    return amount


def _time_limit(text: str) -> float | None:
    """`none` and 0 both mean that there is no limit."""
    if text.lower() == "none":
        return None
    return seconds(text) or None


_AMOUNT = {"type": ["number", "string"]}
_TIME = "a time such as 90s, 30m or 2h"
YES_NO = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)

TEXT = scalar(str, "text", {"type": ["string", "number"]})
BOOLEAN = scalar(lambda text: YES_NO[text.lower()], "true or false", {"type": "boolean"})
SIZE = scalar(lambda text: int(_positive(_quantity(text, _BYTES))), "a size such as 500KB or 20MB", _AMOUNT)
PAUSE = scalar(seconds, _TIME, _AMOUNT)
DURATION = scalar(lambda text: _positive(seconds(text)), _TIME, _AMOUNT)
TIME_LIMIT = scalar(_time_limit, _TIME, _AMOUNT)


def list_of(item: Shape, *, split: Callable[[str], list[str]] = lambda text: [text]) -> Shape:
    """A list, or one value in place of it. Lists within it are flattened, so that anchors can be combined."""

    def read(node: Node, key: str) -> list[Any]:
        if isinstance(node.value, list):
            values = []
            for child in node.value:
                if isinstance(child.value, list):
                    values += read(child, key)
                elif child.value is not None:
                    values.append(item.read(child, key))
            return values
        if not isinstance(node.value, str):
            return [item.read(node, key)]
        try:
            return [item.read(Node(word, node.origin), key) for word in split(node.value)]
        except ValueError as error:
            raise node.error(f"{key} cannot be split into words: {error}") from None

    return Shape(read, {"anyOf": [item.schema, {"type": "array", "items": item.schema}]})


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _read_shell_line(node: Node, key: str) -> Any:
    if isinstance(node.value, list):
        return shlex.join(COMMAND.read(node, key))
    return TEXT.read(node, key)


COMMAND = list_of(TEXT, split=shlex.split)
SHELL_LINE = Shape(_read_shell_line, COMMAND.schema)


def entries(node: Node, key: str) -> dict[str, Entry]:
    if not isinstance(node.value, dict):
        raise node.error(f'{key} must be a mapping, with lines like "key: value"')
    return node.value


def mapping_of(item: Shape) -> Shape:
    def read(node: Node, key: str) -> dict[str, Any]:
        found = entries(node, key).items()
        return {name: item.read(entry.node, f"{key}.{name}") for name, entry in found if entry.node.value is not None}

    return Shape(read, {"type": "object", "additionalProperties": item.schema})


def read_fields(fields: Mapping[str, Shape], node: Node, key: str, ignored: Collection[str] = ()) -> dict[str, Any]:
    """The values of a mapping with known keys. A key with no value counts as absent."""
    values = {}
    for name, entry in entries(node, key or "a task file").items():
        if name.startswith("x-") or name in ignored:
            continue
        if name not in fields:
            raise entry.key.error(f'unknown key "{name}"{_hint_for(name, fields, key)}')
        if entry.node.value is not None:
            values[name] = fields[name].read(entry.node, f"{key}.{name}" if key else name)
    return values


def _hint_for(name: str, fields: Collection[str], key: str) -> str:
    outer, _, inner = name.partition(".")
    if outer in fields:
        return f"; nest it, as in `{outer}: {{{inner}: ...}}`"
    otherwise = f"; {key} takes {', '.join(fields)}" if key else "; list keys of your own in ignore_keys"
    return suggestion(name, fields) or otherwise


def record(fields: Mapping[str, Shape]) -> Shape:
    properties = {name: {"anyOf": [shape.schema, {"type": "null"}]} for name, shape in fields.items()}
    schema = {"type": "object", "properties": properties, "patternProperties": {"^x-": {}}}
    return Shape(lambda node, key: read_fields(fields, node, key), schema | {"additionalProperties": False})


def mapping_or(mapping: Shape, short: Shape, expand: Callable[[Any], Any]) -> Shape:
    """A mapping, or a short form that `expand` turns into one."""

    def read(node: Node, key: str) -> Any:
        return mapping.read(node, key) if isinstance(node.value, dict) else expand(short.read(node, key))

    return Shape(read, {"anyOf": [mapping.schema, short.schema]})


def anything(node: Node) -> Any:
    """Plain values as JSON would have them, for options whose shape only a plugin knows."""
    if isinstance(node.value, dict):
        return {name: anything(entry.node) for name, entry in node.value.items()}
    if isinstance(node.value, list):
        return [anything(child) for child in node.value]
    if node.value is None or node.quoted:
        return node.value
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?", node.value):
        return float(node.value) if "." in node.value else int(node.value)
    return {"true": True, "false": False}.get(node.value.lower(), node.value)
