"""The loop guard's rule on failures: one failure, met again and again."""

from collections import Counter
from collections.abc import Hashable

from msgspec import Struct, field

from prespawn.core.events import Stop, Warn
from prespawn.loop_guard.actions import Action, excerpt, verdict
from prespawn.loop_guard.effects import changes_first
from prespawn.loop_guard.signatures import FailureSignature, signature_of

_PATIENCE_WITH_EDITS = 3  # times the threshold: a hard bug can survive several honest fixes
_PATIENCE_WITH_OTHER_CALLS = 2  # more than the threshold: looking at one failure in several ways is debugging
_REMEMBERED = 128  # failures; the one not seen for longest is forgotten first
_LONGEST_SUMMARY = 200


class _Streak(Struct, eq=False):
    """One failure, as one actor has met it."""

    actor: Hashable
    cause: int  # the hash of its error lines
    circumstance: int  # the hash of what else another call must share with it to be the same failure
    call: int = 0  # the identity of the last call that ended so
    batch: Hashable = None
    edits: int = -1  # how many the guard had seen by then
    since_edit: Counter[int] = field(default_factory=Counter)  # by the identity of the call
    total: int = 0


class Streaks:
    """Counts each failure. It warns from one short of the threshold, and stops at the first limit that is reached."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._streaks: list[_Streak] = []
        self._edits = 0

    def succeeded(self, action: Action, actor: Hashable) -> None:
        if not self._streaks:
            return
        if "change" in action.effects:
            self._edits += 1
        # The call is cured. If it breaks again, that is a new failure.
        self._streaks = [each for each in self._streaks if each.call != action.identity or each.actor != actor]

    def failed(
        self, action: Action, output: str, actor: Hashable, batch: Hashable, signature: str | None
    ) -> Warn | Stop | None:
        found = signature_of(output)
        streak = self._recall(action, actor, found, signature)
        if batch is not None and batch == streak.batch:
            return None  # the model had not seen the first one yet
        is_another_call = signature is None and action.identity != streak.call
        if streak.edits != self._edits or (is_another_call and changes_first(action.script or "")):
            streak.since_edit.clear()
            if not found.lines and action.is_search:  # finding nothing after each edit is a check that passes
                streak.total = 0
        streak.call, streak.batch, streak.edits = action.identity, batch, self._edits
        streak.since_edit[action.identity] += 1
        streak.total += 1

        since_edit = streak.since_edit.total()
        left = min(
            self._threshold - streak.since_edit[action.identity],
            self._threshold + _PATIENCE_WITH_OTHER_CALLS - since_edit,
            self._threshold * _PATIENCE_WITH_EDITS - streak.total,
        )
        if left > 1 and since_edit < self._threshold - 1:
            return None
        if left > 0 and since_edit == 1 and self._threshold == 2:
            return None  # one short of the limit, but one failure is no repetition
        summary = excerpt(found.summary, _LONGEST_SUMMARY) or "no output"
        return verdict(f"{action.subject} failed the same way {streak.total} times ({summary})", stop=left < 1)

    def _recall(self, action: Action, actor: Hashable, found: FailureSignature, signature: str | None) -> _Streak:
        """The streak that this failure belongs to, which may be a new one."""
        if signature is not None:
            streak = _Streak(actor, hash(signature), 0)
        elif found.specific and action.script is not None:
            # One traceback is one failure however the command is spelt, unless each goes on to a result of its own.
            streak = _Streak(actor, hash(found.lines), hash(found.aftermath))
        else:
            # One "404" for three addresses is three failures.
            streak = _Streak(actor, hash(found.lines), action.identity)
        for known in self._streaks:
            if known.cause != streak.cause or known.actor != actor:
                continue
            if known.circumstance == streak.circumstance or known.call == action.identity:
                self._streaks.remove(known)
                streak = known
                break
        self._streaks.append(streak)
        del self._streaks[:-_REMEMBERED]
        return streak
