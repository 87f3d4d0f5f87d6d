"""The tool calls and events of an agent in this process. A fault in checking a call denies it, and is not raised."""

import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from prespawn.conversation.plain import plain_arguments, plain_output
from prespawn.conversation.tools import describe_call
from prespawn.core.events import Decision, Deny, Event, Round, Stop, ToolResult
from prespawn.core.failures import Failure
from prespawn.core.records import Denial
from prespawn.core.secrets import mask_secrets
from prespawn.gate.gate import Gate

_RECENT = 256  # more calls than any agent has open at once
_ENDED = Decision(denials=(Deny("This run has ended, so no further call is allowed."),))


class Calls:
    def __init__(self, gate: Gate) -> None:
        self._gate, self._task = gate, gate.session.task
        self.deadline = time.monotonic() + (self._task.timeout or math.inf)
        self.is_open = True
        self._batches: deque[str] = deque(maxlen=_RECENT)
        self._denied: deque[tuple[str, str]] = deque(maxlen=_RECENT)  # each tool, and the reason that it was given
        self._warnings_given = 0

    def before_tool(self, tool: str, arguments: object, details: Mapping[str, Any]) -> Decision:
        if not self.is_open:
            return _ENDED
        try:
            self._count_round(details)  # first, since a call whose arguments are garbled has cost a round too
            call = describe_call(tool, plain_arguments(tool, arguments), **details)
            self._gate.see(call)
            self._check_the_time()
            decision = self._gate.admit(call)
        except Exception as error:
            decision = self._fault(tool, "check this call", error)
        if not decision.denied:  # any warning waits for a result, which is all that the model will see
            return replace(decision, stop=self.stop())
        with self._gate.watch.lock:
            self._denied.append((tool, decision.reason or ""))
            return self._with_news(decision)

    def after_tool(
        self, tool: str, arguments: object, output: Any, details: Mapping[str, Any], *, failed: bool
    ) -> Decision:
        if not self.is_open:
            return Decision(output=output)
        try:
            decision = self._take_result(tool, arguments, output, details, failed=failed)
        except Exception as error:
            decision = self._fault(tool, "check this result, so it is withheld", error)
            decision = replace(decision, output=decision.reason if decision.denied else output)
        with self._gate.watch.lock:
            return self._with_news(decision)

    def note_event(self, event: Event | Stop) -> None:
        if not self.is_open:
            return
        if isinstance(event, Stop):
            self._gate.watch.halt(Failure(event.failure_class, event.evidence))
        else:
            self._gate.see(event)

    def _take_result(
        self, tool: str, arguments: object, output: Any, details: Mapping[str, Any], *, failed: bool
    ) -> Decision:
        with self._gate.watch.lock:
            if self._is_a_denial(tool, output):
                return Decision(output=output)
        call = describe_call(tool, plain_arguments(tool, arguments), **details)
        self._gate.see(ToolResult(call=call, output=plain_output(output), failed=failed, output_unknown=output is None))
        replacement = self._gate.review(call, output)
        return Decision(output=replacement.output if replacement else output)

    def _fault(self, tool: str, job: str, error: Exception) -> Decision:
        reason = mask_secrets(f"prespawn could not {job}: {type(error).__name__}: {error}")
        enforced = self._task.enforce != "observe"
        self._gate.watch.denials.append(Denial(tool=str(tool), reason=reason, enforced=enforced))
        with suppress(Exception):  # the fault may be the logger's own
            self._gate.session.say(reason)
        return Decision(denials=(Deny(reason, code="check-crashed"),), enforced=enforced)

    def _count_round(self, details: Mapping[str, Any]) -> None:
        """Without a batch, nothing tells which calls came in one turn, so each is a round."""
        batch = details.get("batch")
        with self._gate.watch.lock:
            if details.get("actor") or batch in self._batches:
                return
            if batch:
                self._batches.append(batch)
            self._gate.see(Round())

    def _check_the_time(self) -> None:
        if time.monotonic() > self.deadline:
            evidence = f"still running at the timeout of {self._task.timeout:g} s"
            self._gate.watch.halt(Failure("agent-hard-timeout", evidence))

    def _is_a_denial(self, tool: str, output: object) -> bool:
        """Many loops pass a denial on as the tool's result. It was counted when it was made."""
        for denied in self._denied:
            denied_tool, reason = denied
            if denied_tool == tool and isinstance(output, str) and reason in output:
                self._denied.remove(denied)
                return True
        return False

    def _with_news(self, decision: Decision) -> Decision:
        """Add the warnings that the agent has not had yet, and the reason to stop if there is one."""
        watch = self._gate.watch
        warning = "\n".join(watch.warnings[self._warnings_given :])
        self._warnings_given = len(watch.warnings)
        return replace(decision, warning=warning or None, stop=self.stop())

    def stop(self) -> Stop | None:
        """Why the run must end, if it must."""
        self._check_the_time()
        failure = self._gate.watch.stop
        return Stop(failure.failure_class, mask_secrets(failure.evidence)) if failure else None
