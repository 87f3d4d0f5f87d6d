"""Reading JSON that a client wrote. Shapes change between versions, so a value of the wrong type counts as absent."""

from typing import Any

Json = dict[str, Any]


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def object_at(value: object, *keys: str) -> Json:
    """The object at `keys` below `value`."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Json]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(value: object) -> list[str]:
    """A string, or the strings in a list, without the empty ones."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]


def amount(value: object) -> float | None:
    """A cost or a delay: a number or its digits, not negative and not absurd."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number < 1e12 else None


def http_status(value: object) -> int | None:
    number = amount(value)
    return int(number) if number and 100 <= number < 600 else None


def prose(content: object) -> str:
    """The text of a message or a result, which is a string, a block or a list of either. Media is left out."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, (text(block) or text(object_at(block).get("text")) for block in blocks)))


def total(holder: object, *keys: str) -> int:
    """The sum of the counts under these keys."""
    return int(sum(amount(object_at(holder).get(key)) or 0 for key in keys))
