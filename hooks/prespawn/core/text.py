"""Text on its way out to terminals, shells and prompts."""

import re
import shlex
from collections.abc import Iterable

# Control characters, line separators, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal or a parser would act on written as an escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shell_word(path: str) -> str:
    """`path` as one word of a command that may be pasted into bash or zsh. It is never taken for a flag."""
    if path.startswith("-"):
        path = f"./{path}"
    if not _UNPRINTABLE.search(path):
        return shlex.quote(path)
    data = path.encode(errors="surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in data) + "'"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: int) -> str:
    """In the units of a task file, where a megabyte is a million bytes."""
    for unit, scale in (("GB", 1000**3), ("MB", 1000**2), ("KB", 1000)):
        if count >= scale:
            return f"{count / scale:.2f}".rstrip("0").removesuffix(".") + f" {unit}"
    return f"{count} bytes"


def suggestion(word: str, known: Iterable[str], *, likeness: float = 0.6) -> str:
    """The end of an error message that names the closest of `known`; empty when none is close."""
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(known), n=1, cutoff=likeness)
    return f'; did you mean "{close[0]}"?' if close else ""


class WholeLines:
    """Cuts a stream at the ends of lines, so that a key which came in two reads is masked as one."""

    LONGEST = 256 * 1024  # a longer line is passed on unfinished

    def __init__(self) -> None:
        self.unfinished = b""

    def add(self, chunk: bytes) -> bytes:
        data = self.unfinished + chunk
        end = data.rfind(b"\n") + 1
        if len(data) - end > self.LONGEST:
            end = len(data)
        self.unfinished = data[end:]
        return data[:end]
