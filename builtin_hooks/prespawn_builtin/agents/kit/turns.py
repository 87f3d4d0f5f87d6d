"""Telling the model's turns apart, when the hooks and the stream may both report them, in either order."""

from collections.abc import Iterator
from typing import Literal

from prespawn import Round

Channel = Literal["hooks", "stream"]


class Turns:
    """Each source numbers each actor's turns for itself. A Round is due when either reaches a new number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Channel, str | None], int] = {}
        self._open: dict[tuple[Channel, str | None], str] = {}
        self._reported = 0

    @property
    def has_begun(self) -> bool:
        return bool(self._numbers)

    def join(self, source: Channel, actor: str | None = None, name: str = "") -> str:
        """The batch of a new call. It begins a turn if the last has ended, or if the client names it differently."""
        key = (source, actor)
        if self._open.get(key) != name:
            self._open[key] = name
            self._numbers[key] = self._numbers.get(key, 0) + 1
        return self.current(source, actor)

    def current(self, source: Channel, actor: str | None = None) -> str:
        return f"{actor or 'main'}:{self._numbers.get((source, actor), 0)}"

    def end(self, source: Channel, actor: str | None = None) -> None:
        self._open.pop((source, actor), None)

    def end_unnamed(self, source: Channel, actor: str | None = None) -> None:
        """A result has come. Unless the client names its turns, that is the only sign that one is over."""
        if not self._open.get((source, actor)):
            self.end(source, actor)

    def new_rounds(self) -> Iterator[Round]:
        while self._reported < max(self._numbers.get(("hooks", None), 0), self._numbers.get(("stream", None), 0)):
            self._reported += 1
            yield Round()
