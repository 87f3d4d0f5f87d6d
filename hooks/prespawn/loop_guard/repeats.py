"""The loop guard's rule on repeats: calls in a row that bring nothing new, whether or not they fail."""

import re
from collections.abc import Hashable

from prespawn.core.events import Stop, Warn
from prespawn.loop_guard.actions import Action, verdict

_WARN_FROM = 4  # of 1,271 successful public runs, 13 had three repeats in a row, and 5 had four
_REMEMBERED = 1024  # results; the one not seen for longest is forgotten first

# What clients and test runners stamp on either end of each output. Any other difference is news, even a time or an id,
# since that may be just what the call was for.
_STAMPS = re.compile(
    r"^(Chunk ID|Wall time|Process Group PGID|Background PIDs):.*"
    r'|"duration_seconds": ?[\d.]+'
    r"|\b(passed|skipped|warnings?|tests?) in [\d.]+s\b.*",
    re.MULTILINE,
)
_STAMP_HINTS = ("Chunk ID", "Wall time", " PGID:", " PIDs:", "duration_seconds", " in ")  # far quicker to look for
_STAMPED_CHARACTERS = 300


class Repeats:
    """Counts one actor's repeats. A repeat has the same arguments and the same output as an earlier call."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen: dict[int, Hashable] = {}  # the hash of a call with its output -> the batch that last had it
        self._in_a_row = 0
        self._warned_in: Hashable = None  # the batch in which the model was first warned of this row

    def reset(self) -> None:
        self._in_a_row = 0
        self._warned_in = None

    def count(self, action: Action, output: object, batch: Hashable, *, waiting: bool) -> Warn | Stop | None:
        result = hash((action.identity, action.folder, _comparable(output)))
        is_new = result not in self._seen
        earlier_batch = self._seen.pop(result, None)
        self._seen[result] = batch
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]

        if is_new or waiting or action.polls:
            self.reset()
            return None
        if batch is not None and batch == earlier_batch:
            return None  # the model had not seen the first one yet
        self._in_a_row += 1
        return self._verdict(action, batch)

    def _verdict(self, action: Action, batch: Hashable) -> Warn | Stop | None:
        first_warning = min(_WARN_FROM, self._limit - 1)
        if self._in_a_row < first_warning:
            return None
        if self._in_a_row == first_warning:
            self._warned_in = batch
        elif batch is not None and batch == self._warned_in:
            return None  # one turn may read many files again; the model gets to see the warning before it is stopped
        calls = "1 call" if self._in_a_row == 1 else f"{self._in_a_row} calls in a row"
        story = f"{calls} brought nothing new: the last, {action.subject}, gave the same output as before"
        return verdict(story, stop=self._in_a_row >= self._limit)


def _comparable(output: object) -> Hashable:
    if isinstance(output, bytes):
        return output
    text = output if isinstance(output, str) else repr(output)
    ends = text[:_STAMPED_CHARACTERS] + text[-_STAMPED_CHARACTERS:]
    if not any(hint in ends for hint in _STAMP_HINTS):
        return text
    # Stamps vary in length, so the ends are cut off at the ends of lines.
    start = text.find("\n", _STAMPED_CHARACTERS) + 1
    end = max(start, text.rfind("\n", 0, -_STAMPED_CHARACTERS))
    return _STAMPS.sub("", text[:start]) + text[start:end] + _STAMPS.sub("", text[end:])
