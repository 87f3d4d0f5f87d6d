"""One attempt by an agent that runs in this process: what stands behind the exported `Guard`."""

import os
import threading
import traceback
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.events import Answered, Dropped, Event
from prespawn.core.failures import Failure
from prespawn.core.findings import blocks
from prespawn.core.records import Attempt
from prespawn.core.secrets import mask_secrets
from prespawn.diagnosis.exceptions import diagnose_exception
from prespawn.diagnosis.failure import diagnose
from prespawn.diagnosis.recording import run_post_hooks
from prespawn.plugins.agent import Agent, Json
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.routing import Choice
from prespawn.report.text import finding_lines, passed_over_lines
from prespawn.runner.attempt import LiveAttempt, record_of_run
from prespawn.runner.guard.calls import Calls
from prespawn.runner.guard.errors import NotReady
from prespawn.runner.guard.requests import Requests
from prespawn.runner.verification import Verifier, quiet_spawner
from prespawn.state.locks import shown_as_running
from prespawn.state.streams import prune_streams


class GuardedAttempt:
    """For a task that is ready. It takes over `resources`, which hold the session, and frees them at its end."""

    def __init__(self, choice: Choice, resources: ExitStack) -> None:
        session, report = choice.session, choice.report
        for line in (*passed_over_lines(report.passed_over), *finding_lines(report.findings)):
            session.say(line)
        session.inspector.warm_up()
        prune_streams(session.ledger.folder)
        resources.enter_context(shown_as_running(session.ledger.folder, session.task.id))
        self._live = LiveAttempt(choice, None, Verifier(session.task), Attempt(status="running"))
        resources.callback(self._live.close)
        self.session = self._live.session
        self.calls, self.requests = Calls(self._live.gate), Requests(self._live.gate, report)
        self.record = record_of_run(choice, [self._live.attempt], "running")
        self.cancel = threading.Event()  # ends any `verify` command
        self._choice, self._watch, self._pid = choice, self._live.gate.watch, os.getpid()
        self._adapters: dict[str, Agent] = {}
        self._resources = resources.pop_all()

    def end(self, error: BaseException | None) -> None:
        """A stop outranks the exception, which is often only the way to obey it."""
        if os.getpid() != self._pid:  # a forked child is leaving, and the attempt is its parent's
            return
        live, failure = self._live, self._watch.stop
        with self._watch.lock:
            for adapter in self._adapters.values():
                self._note_from_adapter(adapter.poll())
        self.calls.is_open = False
        is_interrupted = failure is None and error is not None and not isinstance(error, Exception | SystemExit)
        with self._resources:
            if error:
                live.stdout.add(mask_secrets("".join(traceback.format_exception(error))).encode(errors="replace"))
            self._watch.warnings += self.requests.warnings
            try:
                with quiet_spawner(self.session.task, live.stdout, self.cancel) as spawner:
                    spawner.deadline = self.calls.deadline
                    if is_interrupted:  # by Ctrl-C, or as a cancelled task
                        live.end(None, spawner, interrupted_by=type(error).__name__)
                    else:
                        live.end(failure or self._diagnose(error), spawner, sight=self.requests.sight)
            finally:
                self.record = record_of_run(self._choice, [live.attempt], live.attempt.status)
                run_post_hooks(self.session, self.record)

    def _diagnose(self, error: BaseException | None) -> Failure | None:
        session, summary = self.session, self._watch.summary
        if error is None or (isinstance(error, SystemExit) and not error.code):
            return diagnose(session, summary, summary.outcome(0, None, ()))
        if isinstance(error, Exception) and blocks(self._watch.screener.findings):
            return None  # it is the NotReady from `screen`, perhaps wrapped by an SDK, and the findings explain it
        return diagnose_exception(session, summary, error)

    def note_hook_event(self, client: str, event: Json) -> None:
        with self._watch.lock:
            if client not in self._adapters:
                self._adapters[client] = adapter_named(self.session.plugins, client)()
            self._note_from_adapter(self._adapters[client].read_hook(event))

    def _note_from_adapter(self, events: Iterable[Event]) -> None:
        """Calls and results have their own methods, so only what the adapter alone can tell is taken."""
        for event in events:
            if isinstance(event, Dropped | Answered):
                self.calls.note_event(event)

    def screen(self, request: Any, model: str | None, base_url: str | None) -> Any:
        if not self.calls.is_open:
            raise UsageError("this run has ended, so no further request can be screened: send it inside the `with`")
        screened = self.requests.screen(request, model, base_url)
        findings = self._watch.screener.findings
        if screened is not request and blocks(findings):
            raise NotReady(replace(self._choice.report, status="blocked_on_input", findings=tuple(findings)))
        return screened
