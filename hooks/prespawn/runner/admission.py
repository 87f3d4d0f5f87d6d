"""Whether a task of a batch is started and, if not, why."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from prespawn.core.errors import UsageError
from prespawn.core.findings import blocks
from prespawn.core.records import Record, record_of
from prespawn.core.task import Task
from prespawn.preflight.judgement import COST_FIX
from prespawn.preflight.routing import Choice, recorded
from prespawn.preflight.session import Session
from prespawn.runner.brakes import Brakes, account_of
from prespawn.runner.unchanged import Standing
from prespawn.state.locks import claimed, running_tasks
from prespawn.state.places import make_state_folder

_FAILURES_BEFORE_WAITING = 3  # twice can be chance

Label = Literal["done before", "waiting for --force", "running elsewhere", "not started", "would run", "would not run"]


class LeftOut(Exception):
    """The task is not started. `record` is given where the task's last attempt still stands."""

    def __init__(self, label: Label, reason: str, record: Record | None = None) -> None:
        super().__init__(label, reason, record)
        self.label, self.reason, self.record = label, reason, record


class Admission(NamedTuple):
    """A batch's flags, and the absolute paths that its other tasks are to write. Its methods raise LeftOut."""

    brakes: Brakes
    others_outputs: frozenset[str]
    skip_done: bool
    only_failed: bool
    dry_run: bool

    @contextmanager
    def turn(self, task: Task, state: Path) -> Iterator[None]:
        """It spans the look at the ledger too, or two batches could both find the task not done."""
        with ExitStack() as held:
            if not self.dry_run:
                make_state_folder(state)
            is_free = self.dry_run or held.enter_context(claimed(state, task.id))
            if not is_free or running_tasks(state)(task.id):
                raise LeftOut("running elsewhere", "another run has it")
            yield

    def before_check(self, standing: Standing, *, force: bool) -> None:
        """No model is asked for, so a task stays done while its server is down."""
        last = standing.last
        if last is None:
            return
        if last.status == "done" and (self.only_failed or (self.skip_done and not standing.change)):
            reason = "its record is done" if self.only_failed else "nothing has changed"
            raise LeftOut("done before", reason, self._kept(standing))
        if self.skip_done and not force and standing.failures >= _FAILURES_BEFORE_WAITING:
            reason = f"{last.failure_class} {standing.failures} times in a row, and nothing has changed"
            raise LeftOut("waiting for --force", reason, self._kept(standing))

    def before_start(self, standing: Standing, choice: Choice) -> None:
        report = choice.report
        if report.status == "ready" and self.brakes.max_cost:
            _refuse_unknown_cost(choice.session)
        if self.dry_run and report.status == "ready":
            raise LeftOut("would run", _reason_to_run(standing))
        if self.dry_run:
            cause = next(each for each in report.findings if blocks([each]) or each.code == "model-unavailable")
            raise LeftOut("would not run", f"{cause.code} {cause.path or cause.message}")
        reason = self.brakes.reason_against(account_of(choice)) if report.status == "ready" else None
        if reason:
            if standing.last is None:  # so that `status` has it; any other record would lose its verdict
                recorded(choice)
            raise LeftOut("not started", reason)

    def _kept(self, standing: Standing) -> Record:
        assert standing.report and standing.last
        if not self.dry_run:
            standing.confirm()
        return record_of(standing.report, standing.attempts, standing.last.status)


def _refuse_unknown_cost(session: Session) -> None:
    """An unknown agent may print a known client's stream, so only its first run tells."""
    command = session.command
    if command and command.known and not command.adapter().reports_cost(session.launch_for(session.candidate)):
        raise UsageError(f"--max-cost cannot hold, since this command reports no cost: {COST_FIX}")


def _reason_to_run(standing: Standing) -> str:
    last = standing.last
    if last is None:
        return "it has not run before"
    if last.status == "done":
        return standing.change or "nothing has changed, but --skip-done is not given"
    if last.status == "failed":
        return f"it failed with {last.failure_class}"
    return "its last attempt did not finish"
