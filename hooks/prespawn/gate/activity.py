"""Telling an agent that is at work from one that has hung."""

import time
from collections.abc import Callable

from prespawn.core.events import Event, Finished, ToolCall, ToolResult, Waiting
from prespawn.plugins.agent import Agent

# Far more than a model runs at once. It bounds the memory for an agent that never reports its results.
_MOST_OPEN_CALLS = 1000


class Activity:
    """When the agent last showed a sign of life, and which of its calls have no result yet."""

    def __init__(self) -> None:
        self.is_in_a_turn = False  # a prompt has come, and the agent has not finished with it
        self._last_sign = time.monotonic()
        self._open_calls: list[ToolCall] = []
        self.has_jobs = False

    def note_sign_of_life(self) -> None:
        self._last_sign = time.monotonic()

    def note(self, event: Event) -> None:
        if isinstance(event, ToolCall) and not event.attached:
            self._open(event)
        elif isinstance(event, ToolResult):
            self.close(event.call)
        elif isinstance(event, Waiting):
            self.has_jobs = bool(event.jobs)
        elif isinstance(event, Finished):
            self.is_in_a_turn = False
            self._open_calls = [call for call in self._open_calls if call.actor]

    def close(self, ended: ToolCall) -> None:
        for position, call in enumerate(self._open_calls):
            # Where a client gives no ids, any call of the same tool will do, since only their number matters.
            if call.id == ended.id and (call.id or call.tool == ended.tool):
                del self._open_calls[position]
                return

    def seconds_idle(self, agent: Agent) -> float:
        if self.has_jobs or any(map(agent.may_be_running, self._open_calls)):
            return 0
        return time.monotonic() - self._last_sign

    def _open(self, call: ToolCall) -> None:
        if call.id:  # the stream and the gate may both report it
            self.close(call)
        self._open_calls.append(call)
        del self._open_calls[:-_MOST_OPEN_CALLS]


class Effort:
    """Whether an agent that shows no sign of life is computing all the same. `cpu_seconds` gives its whole tree's.

    A client's timers take a little CPU time even when it hangs, so a client must take a share. Of any other program
    nothing may be heard until it ends, so the least work counts.
    """

    _SHARE = 0.03
    _LEAST_SECONDS = 0.02

    def __init__(self, cpu_seconds: Callable[[], float]) -> None:
        self._cpu_seconds = cpu_seconds
        self._halfway: float | None = None

    def is_busy(self, idle: float, limit: float, *, is_client: bool) -> bool:
        """Call it often. It measures the second half of the `limit`, and can be True only once that is over."""
        if idle < limit / 2:
            self._halfway = None
        elif self._halfway is None:
            self._halfway = self._cpu_seconds()
        if idle <= limit or self._halfway is None:
            return False
        return self._cpu_seconds() - self._halfway > max(self._LEAST_SECONDS, self._SHARE * limit / 2 * is_client)
