"""Watching the events of one attempt, and deciding when to stop it."""

import threading
from collections import Counter, defaultdict
from typing import Any

from prespawn.core.events import Deny, Event, Replied, Round, Stop, ToolCall, ToolResult, Warn
from prespawn.core.failures import Failure
from prespawn.core.records import Denial
from prespawn.diagnosis.summary import EventSummary
from prespawn.preflight.screening import Screener
from prespawn.preflight.session import Session
from prespawn.preflight.tally import Tally
from prespawn.state.forks import reset_in_forks

_IDS_KEPT = 4096  # the two reports of one call are never further apart than this
_VERDICTS: tuple[type[Warn | Stop], ...] = (Warn, Stop)


class Watch:
    """All that is remembered of one attempt's events. `lock` protects it, and the adapters.

    With `only_warns`, a plugin's Stop is passed on as a warning. Without `can_stop`, as for an installed hook,
    whatever else would end a run is only put on record, once. The run's earlier attempts have `spent` so much.
    """

    def __init__(
        self,
        session: Session,
        *,
        only_warns: bool = False,
        can_stop: bool = True,
        for_inputs: bool = False,
        spent: float = 0,
    ) -> None:
        self.lock = threading.RLock()
        self.summary = EventSummary(session.task, session.file_types, for_inputs=for_inputs)
        self.screener = Screener(self.summary.media_shown)
        self.tallies: defaultdict[str | None, Tally] = defaultdict(lambda: Tally("conversation"))  # by actor
        self.plugin_state: dict[str, Any] = {}
        self.stop: Failure | None = None
        self.denials: list[Denial] = []
        self.warnings: list[str] = []
        self.refused_prompt: list[Deny] = []  # of files that were to go out with it
        self._only_warns, self._can_stop = only_warns, can_stop
        self._budget, self._spent_before = session.task.max_cost_usd, spent
        self._stops_noted: set[str] = set()
        self._rounds_by_source: Counter[str] = Counter()
        self._results_seen: dict[str, None] = {}  # the ids of calls, oldest first
        reset_in_forks(self)

    def after_fork(self) -> None:
        self.lock = threading.RLock()

    def halt(self, failure: Failure) -> None:
        """The first reason to stop is the one that is recorded."""
        if self._can_stop:
            self.stop = self.stop or failure
        elif failure.evidence not in self._stops_noted:
            self._stops_noted.add(failure.evidence)
            self.warnings.append(failure.evidence)

    def see(self, event: Event, session: Session, *, source: str, in_stream: bool) -> list[str]:
        """Show the event to the plugins, unless another source has reported it. Returns their new warnings."""
        if isinstance(event, ToolResult) and not self._is_new_result(event):
            return []
        if isinstance(event, Round) and not self._is_new_round(source):
            return []
        self.summary.note(event, in_stream=in_stream)
        limit = session.task.max_rounds
        if isinstance(event, Round | Replied) and 0 < limit < self.summary.rounds:
            self.halt(Failure("agent-max-rounds", f"the model began round {limit + 1}, and max_rounds is {limit}"))
        if isinstance(event, Round | ToolCall):
            self.halt_if_over_budget()
        return self._ask_plugins(event, session)

    def over_budget(self) -> str | None:
        """The evidence that the run has no money left, if it has none."""
        spent = round(self._spent_before + (self.summary.cost or 0), 9)
        if self._budget is None or spent < self._budget:
            return None
        return f"the run has cost ${spent:.4g}, and max_cost_usd is {self._budget:g}"

    def halt_if_over_budget(self) -> None:
        """An agent whose last reply has passed the budget is left to exit, since its work is paid for."""
        evidence = self.over_budget()
        if evidence and not self.summary.has_finished:
            self.halt(Failure("agent-over-budget", evidence))

    def _ask_plugins(self, event: Event, session: Session) -> list[str]:
        verdicts, crashes = session.plugins.ask("prespawn_on_event", _VERDICTS, event=event, context=session)
        for crash in crashes:
            self.halt(crash.as_failure())
        warnings: list[str] = []
        if isinstance(event, ToolResult) and event.call.actor in self.tallies and session.can.take_time:
            warnings += self.tallies[event.call.actor].warnings_after(event, session.allowance)
        for verdict in verdicts:
            if isinstance(verdict, Warn):
                warnings.append(verdict.message)
            elif self._only_warns:
                warnings.append(verdict.evidence)
            else:
                self.halt(Failure(verdict.failure_class, verdict.evidence))
        self.warnings += warnings
        return warnings

    def _is_new_round(self, source: str) -> bool:
        """The hooks and the stream may report the same rounds, so only the source that is ahead counts."""
        most = max(self._rounds_by_source.values(), default=0)
        self._rounds_by_source[source] += 1
        return self._rounds_by_source[source] > most

    def _is_new_result(self, result: ToolResult) -> bool:
        if result.call.id is None:
            return True
        if result.call.id in self._results_seen:
            del self._results_seen[result.call.id]  # a call has two reports at most, and ids may be used again
            return False
        self._results_seen[result.call.id] = None
        if len(self._results_seen) > _IDS_KEPT:
            oldest = next(iter(self._results_seen))
            del self._results_seen[oldest]
        return True
