"""What moves through a command: words, streams, and the files whose bytes they hold."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal

from msgspec import Struct

# How much of a file is on its way:
#   bytes    any amount of it            peek     a few bytes, enough to see what it is
#   hex      a dump in short lines       matches  what grep prints, which for a binary file is nothing
#   text     what diff prints, likewise  copy     a copy of it, or a member of an archive
View = Literal["bytes", "hex", "peek", "matches", "text", "copy"]


class ReadFile(Struct, frozen=True):
    path: str  # absolute; a part that only the running shell knows stays as it was typed, "$DIR"
    view: View = "bytes"
    sifted: bool = False  # a program has picked text or a few lines out of it, or has unpacked it

    def copied(self) -> "ReadFile":
        return ReadFile(self.path, "copy") if self.view in ("bytes", "hex") else self


class Value(Struct, frozen=True):
    """An expanded word. It `carries` a file when it came from, say, `$(cat FILE)`."""

    text: str
    carries: frozenset[ReadFile] = frozenset()


class Stream:
    """What is known to have been written to a descriptor."""

    def __init__(self, text: str = "", sources: Iterable[ReadFile] = ()) -> None:
        self.sources = set(sources)
        # Text is worked out only if it is used: `find` must not walk the disk for `find . | head`.
        self._writers: list[Callable[[], str]] = [lambda: text]

    def write(self, text: str, sources: Iterable[ReadFile] = ()) -> None:
        self._writers.append(lambda: text)
        self.sources.update(sources)

    def write_lines(self, lines: Iterable[str]) -> None:
        """`lines` is not gone through until the text is used."""
        self._writers.append(cache(lambda: "".join(f"{line}\n" for line in lines)))

    def relay(self, stream: "Stream", edit: Callable[[str], str]) -> None:
        """Add the text that `stream` has so far, edited."""
        writers = tuple(stream._writers)
        self._writers.append(lambda: edit("".join(writer() for writer in writers)))

    def text(self) -> str:
        return "".join(writer() for writer in self._writers)


class Effects(Struct):
    """What a command would do to files."""

    reads: set[ReadFile] = set()  # their bytes reach the conversation
    writes: set[str] = set()
    names: set[str] = set()
    guessed: set[str] = set()  # mentioned in text that did not parse, so any of the three may apply
    doubt: str | None = None  # why all this may be incomplete; it reads on from "it"


def carried(values: Iterable[Value]) -> frozenset[ReadFile]:
    return frozenset(source for value in values for source in value.carries)


def joined(values: Iterable[Value]) -> Value:
    values = list(values)
    return Value(" ".join(value.text for value in values), carried(values))
