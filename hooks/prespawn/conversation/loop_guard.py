"""Noticing an agent that keeps running into the same failure."""

from collections.abc import Hashable, Mapping

from msgspec import Struct

from prespawn.conversation.effects import changes_first, command_of, effects_of
from prespawn.conversation.signatures import signature_of
from prespawn.core.errors import UsageError
from prespawn.core.events import Stop, Warn
from prespawn.core.text import printable

_PATIENCE_WITH_EDITS = 3  # times the threshold: a hard bug can survive several honest fixes
_REMEMBERED = 128  # failures; the one not seen for longest is forgotten first
_LONGEST_SUBJECT = 80


class _Streak(Struct):
    """One failure, as one actor has met it."""

    call: int = 0  # the hash of the last call that ended so
    batch: Hashable = None
    edits: int = -1  # how many the guard had seen by then
    since_edit: int = 0
    total: int = 0


class LoopGuard:
    """Give it every tool result of one conversation, and it says when the agent is stuck.

    A failure counts towards `threshold` when it is like an earlier one and nothing has been changed since. With
    changes in between the limit is three times as high. A threshold of 0 turns the guard off. Not thread-safe.
    """

    def __init__(self, threshold: int = 3) -> None:
        if threshold < 0:
            raise UsageError(f"a loop guard's threshold must be 0 (off) or more, not {threshold}")
        self.threshold = threshold
        self._streaks: dict[tuple[Hashable, int], _Streak] = {}
        self._edits = 0
        self._waited: set[Hashable] = set()  # actors who have waited since their last failure

    def record(
        self,
        tool: str,
        input: object = None,
        output: object = "",
        *,
        failed: bool,
        interrupted: bool = False,
        actor: Hashable = None,
        batch: Hashable = None,
        signature: str | None = None,
    ) -> Warn | Stop | None:
        """Take one tool result. Answer with a Warn for the model one failure short of the limit, and a Stop from then.

        `input` is the call's arguments, and `output` its text, bytes or exception. A call that the user `interrupted`
        is not counted. Each `actor` (a sub-agent, say) is counted apart, and the calls of one `batch` (those made in
        one turn) count once. Give a `signature` when you know better than the output what makes two failures the same.
        """
        if interrupted or not self.threshold:
            return None
        if not failed:
            if self._streaks:
                self._succeeded(tool, input, actor)
            return None
        if signature is None and (actor in self._waited or "wait" in effects_of(tool, input)):
            self._waited.discard(actor)
            return None  # polling: it is the world that is expected to change
        return self._failed(tool, input, _as_text(output), actor, batch, signature)

    def _succeeded(self, tool: str, arguments: object, actor: Hashable) -> None:
        effects = effects_of(tool, arguments)
        self._edits += "change" in effects
        if "wait" in effects and len(self._waited) < _REMEMBERED:
            self._waited.add(actor)
        call = _identify(tool, arguments)
        for key in [key for key, streak in self._streaks.items() if streak.call == call and key[0] == actor]:
            del self._streaks[key]  # cured: if it breaks again, that is a new story

    def _failed(
        self, tool: str, arguments: object, output: str, actor: Hashable, batch: Hashable, signature: str | None
    ) -> Warn | Stop | None:
        found, call, command = signature_of(output), _identify(tool, arguments), command_of(tool, arguments)
        # One traceback is one failure however the command is spelt; one "404" for three addresses is three.
        stands_alone = found.specific and command is not None
        identity = (found.lines, None if stands_alone else call) if signature is None else signature
        streak = self._recall((actor, hash(identity)))
        if batch is not None and batch == streak.batch:
            return None  # the model had not seen the first one yet
        edited_in_passing = signature is None and call != streak.call and changes_first(command or "")
        if streak.edits != self._edits or edited_in_passing:
            streak.since_edit = 0
            if not found.lines:  # a search that finds nothing after each edit is a check that passes
                streak.total = 0
        streak.call, streak.batch, streak.edits = call, batch, self._edits
        streak.since_edit += 1
        streak.total += 1
        return self._verdict(streak, command or tool, found.summary)

    def _recall(self, key: tuple[Hashable, int]) -> _Streak:
        streak = self._streaks[key] = self._streaks.pop(key, _Streak())
        if len(self._streaks) > _REMEMBERED:
            del self._streaks[next(iter(self._streaks))]
        return streak

    def _verdict(self, streak: _Streak, subject: str, summary: str) -> Warn | Stop | None:
        left = min(self.threshold - streak.since_edit, self.threshold * _PATIENCE_WITH_EDITS - streak.total)
        if left > 1:
            return None
        if left == 1 and streak.since_edit == 1 and self.threshold == 2:
            return None  # one short of the limit, but one failure is no repetition
        subject = subject if len(subject) <= _LONGEST_SUBJECT else f"{subject[:_LONGEST_SUBJECT]}..."
        story = printable(f"`{subject}` failed the same way {streak.total} times ({summary or 'no output'})")
        if left == 1:
            return Warn(f"{story}. Repeating it will not help: try another approach, or stop and say what blocks you.")
        return Stop("agent-loop", f"{story}: manual intervention needed")


def _identify(tool: str, arguments: object) -> int:
    """The same for two calls that do the same thing, however the model described them."""
    if (command := command_of(tool, arguments)) is not None:
        return hash(command.strip())
    if isinstance(arguments, Mapping):
        return hash((tool, frozenset((key, str(value)) for key, value in arguments.items())))
    return hash((tool, str(arguments)))


def _as_text(output: object) -> str:
    if isinstance(output, bytes):
        return output.decode(errors="replace")
    if isinstance(output, BaseException):
        return f"{type(output).__name__}: {output}"
    if isinstance(output, Mapping):
        output = list(output.values())
    if isinstance(output, list | tuple):
        return "\n".join(map(_as_text, output))
    return "" if output is None else str(output)
