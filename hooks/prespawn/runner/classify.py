"""Classifying a run that somebody else spawned."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.events import Event
from prespawn.core.failures import Failure
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Classification, Report, failure_fields
from prespawn.core.text import printable
from prespawn.diagnosis.failure import adapter_crash, diagnose, dropped_inputs, presentable
from prespawn.diagnosis.reach import Sight
from prespawn.diagnosis.recording import run_post_hooks
from prespawn.diagnosis.stream import StreamReader
from prespawn.diagnosis.summary import EventSummary
from prespawn.plugins.agent import Agent
from prespawn.preflight.outputs import stamps_of_outputs
from prespawn.preflight.routing import Choice, recorded
from prespawn.preflight.session import Session, open_session
from prespawn.runner.attempt import LiveAttempt, record_of_run
from prespawn.runner.verification import Verifier, quiet_spawner
from prespawn.state.host import Host
from prespawn.state.ledger import CheckedTask, Ledger
from prespawn.state.places import Place, state_folder
from prespawn.state.saved_text import open_without_waiting
from prespawn.state.streams import prune_streams
from prespawn.task.load import Options, load_task, with_secrets_restored

_CHUNK = 1024**2


def classify(
    raw_stream: str | os.PathLike[str],
    exit_code: int,
    *,
    raw_stderr: Place = None,
    id: str | None = None,
    state_dir: Place = None,
    cache_dir: Place = None,
) -> Classification:
    """Say why a finished run failed, from its output and exit code. For a success, `failure_class` is None.

    With `id`, the task's `outputs` are checked and its `verify` commands run. The attempt is then recorded against
    its last `check`, and the post-run hooks are called.
    """
    options = Options(id=id, state_dir=state_dir, cache_dir=cache_dir)
    report, checked = _last_check(options)
    with open_session(checked.task, "check", options) as session, ExitStack() as resources:
        out = _as_file(Path(raw_stream), resources) if raw_stream else None
        err = _as_file(Path(raw_stderr), resources) if raw_stderr else None
        if exit_code < 0:  # as `subprocess` reports a signal
            exit_code = 128 - exit_code
        if id is None:
            summary = EventSummary(session.task, session.file_types)
            _, failure = _diagnose(session, summary, (out, err), exit_code, raw_stream)
            dropped = tuple(dropped_inputs(session, summary))
            return Classification(
                **failure_fields(presentable(failure)), findings=dropped, warnings=tuple(summary.warnings)
            )

        choice = recorded(Choice(report, session, checked))
        live = LiveAttempt(choice, None, Verifier(session.task), Attempt(status="running"))
        resources.callback(live.close)
        for path, kept in ((out, live.stdout), (err, live.stderr)):
            for chunk in _chunks(path) if path else ():
                kept.add(chunk)
            kept.complete()
        agent, failure = _diagnose(session, live.gate.watch.summary, (out, err), exit_code, raw_stream)
        live.attempt = replace(live.attempt, agent=agent.name if agent else None, started_at=None)
        with quiet_spawner(session.task, live.stderr) as spawner:
            model, sight = agent.reported_model if agent else None, Sight.of_stream(agent)
            attempt = live.end(failure, spawner, exit_code=exit_code, model=model, sight=sight, printed=agent is None)
        if attempt.failure_class and session.task.outputs:  # what it has left is not the next attempt's work
            session.ledger.note_stamps(report.task, stamps_of_outputs(session.task))
        prune_streams(session.ledger.folder)
        run_post_hooks(session, record_of_run(choice, [attempt], attempt.status))
        fields = {name: getattr(attempt, name) for name in Classification.__struct_fields__}
        # The check has given its own findings already.
        return replace(Classification(**fields), findings=attempt.findings[len(report.findings) :])


def _diagnose(
    session: Session, summary: EventSummary, paths: Iterable[Path | None], exit_code: int, name: object
) -> tuple[Agent | None, Failure | None]:
    streams = tuple(filter(None, paths))
    agent, failure = _read(session, summary, streams[:1])
    failure = failure or diagnose(session, summary, summary.outcome(exit_code, agent, streams))
    if failure and failure.failure_class == "agent-exit-nonzero" and all(map(_is_blank, streams)):
        failure = Failure("wrapper-internal", f"exit code {exit_code}, and {name} is missing or empty")
    return agent, failure


def _last_check(options: Options) -> tuple[Report, CheckedTask]:
    """The task as it was when it was checked, since the agent may have edited its file; else the project's defaults."""
    task_id = options.get("id")
    if task_id == "":
        raise UsageError("--id is empty")
    if task_id:
        last_check = Ledger(state_folder(options.get("state_dir"))).last_check(printable(task_id))
        if last_check:
            report, checked = last_check
            return report, replace(checked, task=with_secrets_restored(checked.task, Host.this_process()))
    task = load_task(None, options)
    return Report(task=task.id, status="ready"), CheckedTask(task, Candidate(), "")


def _read(session: Session, summary: EventSummary, streams: Iterable[Path]) -> tuple[Agent | None, Failure | None]:
    """Feed the summary. Returns whose stream it was, and a failure if its adapter crashed."""

    def note(events: Iterable[Event]) -> None:
        for event in events:
            summary.note(event, in_stream=True)

    reader = StreamReader(session.plugins.agents.values(), lambda adapter: adapter(), note)
    try:
        for chunk in chain(*map(_chunks, streams), [b"\n"]):
            reader.feed(chunk)
    except Exception as error:
        return None, adapter_crash(reader.agent, error)
    return reader.agent, None


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def _is_blank(path: Path) -> bool:
    return not any(chunk.strip() for chunk in _chunks(path))


def _as_file(path: Path, resources: ExitStack) -> Path | None:
    """`path`, or a copy when it is a pipe, which can be read only once. None if it is missing."""
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or path.samefile(os.devnull)):
            raise UsageError(f"{path}: not a file or a pipe")
        with open_without_waiting(path) as file:
            if stat.S_ISREG(mode):
                return Path(os.path.realpath(path))
            copy = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="prespawn-")), "stream")
            with copy.open("wb") as spool:
                shutil.copyfileobj(file, spool)
            return copy
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
