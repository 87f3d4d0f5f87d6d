"""The whole job: check, spawn, gate, watch, classify, record."""

import dataclasses
import os
import shutil
import signal
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Unpack

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Record
from prespawn.core.task import Task
from prespawn.diagnosis.recording import run_post_hooks
from prespawn.gate.listener import private_folder
from prespawn.plugins.agent import Launch
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import Choice, Router, recorded
from prespawn.preflight.session import open_session
from prespawn.process.interruptions import Interruptions
from prespawn.process.spawning import Spawner
from prespawn.report.terminal import tell
from prespawn.report.text import finding_lines, meant_file_lines, passed_over_lines
from prespawn.runner.admission import Admission
from prespawn.runner.attempt import record_of_run
from prespawn.runner.brakes import account_of
from prespawn.runner.host import tell_host
from prespawn.runner.piped_prompt import with_piped_prompt
from prespawn.runner.retries import Retrier
from prespawn.runner.unchanged import Standing
from prespawn.state.host import Host
from prespawn.state.locks import shown_as_running
from prespawn.state.shims import past_any_shim
from prespawn.state.streams import prune_streams
from prespawn.task.load import Options, TaskSource, as_texts, load_task, named


class Connections(NamedTuple):
    """How the agent is connected to its caller. `run` says what each means."""

    agent: str | None = None
    stdin: bytes | None = None
    interactive: bool | None = None
    env: Mapping[str, str] | None = None
    outputs: tuple[int, int] = (1, 2)
    cancel: threading.Event | None = None
    has_placeholders: bool = True


class RunResult(NamedTuple):
    record: Record
    signal: int | None = None  # that cut the run short
    made: Sequence[Attempt] = ()  # by this run
    account: str = ""  # that they were charged to


def run(
    task: TaskSource = None,
    command: Sequence[str | os.PathLike[str]] = (),
    *,
    agent: str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
    interactive: bool | None = None,
    cancel: threading.Event | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Record:
    """Check a task and, if it is ready, run `command` (by default the task's `agent`) under the gate.

    `agent` names the adapter when the command hides it. `env` is added to the agent's environment, and `stdin` is
    given to each attempt. Its output goes to the open files `stdout` and `stderr`, by default this process's own. The
    other keywords are `timeout` and those of `check`. A blocked or failed task is a Record like any other.

    Setting `cancel` ends the agent, and the record says `interrupted`. So does a signal, for a run on the main thread;
    it is then raised again.
    """
    if interactive is None and (stdout or stderr):
        interactive = False
    outputs = (_descriptor(stdout, 1), _descriptor(stderr, 2))
    if isinstance(command, str):
        raise TypeError("command is a list of arguments, not a line for a shell")
    connections = Connections(agent, stdin, interactive, env, outputs, cancel)
    result = run_task(load_task(task, options), as_texts(command), options, connections, force=force)
    if result.signal:
        signal.raise_signal(result.signal)
    return result.record


def _descriptor(file: IO[Any] | None, default: int) -> int:
    if file is None:
        return default
    file.flush()
    return file.fileno()


def run_task(
    task: Task,
    words: Sequence[str],
    options: Options,
    connections: Connections,
    *,
    force: bool,
    admission: Admission | None = None,
) -> RunResult:
    """A task of a batch has an `admission`, which may raise LeftOut."""
    host = Host.this_process()
    plugins = Plugins(task)
    env = {**host.env, **(connections.env or {})}
    program, *arguments = _words(task, words)
    command = AgentCommand.of([past_any_shim(program, env.get("PATH")), *arguments], plugins, env, connections.agent)
    command = command._replace(stdin=connections.stdin, has_placeholders=connections.has_placeholders)
    task, command = with_piped_prompt(task, command, host, options.get("prompt"))
    is_unnamed = not (task.id or task.description) and _waits_for_a_prompt(task, command)
    if is_unnamed:  # sessions that are started alike must share neither a record nor a folder of sidecars
        task = replace(task, id=f"session-{os.urandom(6).hex()}")
    if command.holds("{prompt}") and not task.description:
        raise UsageError("the command holds {prompt}, but the task has no description")
    task = command.followed(named(command.described(task), command.words))
    with open_session(task, "run", options, host=host, plugins=plugins, command=command) as opened:
        others_outputs = admission.others_outputs if admission else frozenset()
        session = dataclasses.replace(opened, others_outputs=others_outputs, is_unnamed=is_unnamed)
        standing = Standing(session)
        if admission:
            admission.before_check(standing, force=force)
        router = Router(session, force=force)
        choice = router.choose()
        if admission:
            admission.before_start(standing, choice)
        report = recorded(choice).report
        if report.status != "ready":
            record = record_of_run(choice, [], report.status)
            tell_host(command.adapter(), session.launch_for(choice.session.candidate), record, connections.outputs[0])
            return RunResult(record)
        if command.holds("{model}") and not choice.session.candidate.name:
            raise UsageError("the command holds {model}, but the task names no model")
        if connections.cancel and connections.cancel.is_set():
            return RunResult(record_of_run(choice, [], "interrupted"))
        tell([*passed_over_lines(report.passed_over), *meant_file_lines(report), *finding_lines(report.findings)])
        return _spawn(router, choice, standing, command, connections)


def _words(task: Task, given: Sequence[str]) -> Sequence[str]:
    if not given:
        if not task.agent:
            raise UsageError("no agent to run: give its command after --, or set `agent:` in the task")
        return task.agent
    program, *arguments = given
    if os.sep in program and not shutil.which(task.workdir / program) and shutil.which(program):
        program = os.path.abspath(program)  # typed in this folder, while the agent runs in another
    return [program, *arguments]


def _waits_for_a_prompt(task: Task, command: AgentCommand) -> bool:
    agent, launch = command.adapter(), command.launch(task, Candidate())
    return agent.is_session(launch) and agent.session_reader(launch) is not None


def _spawn(
    router: Router, choice: Choice, standing: Standing, command: AgentCommand, connections: Connections
) -> RunResult:
    session, task = choice.session, choice.session.task
    prune_streams(session.ledger.folder)
    before = standing.snapshot_now(choice.report.files, choice.checked.watched)
    launch = session.launch_for(session.candidate)
    interactive = _is_interactive(command, launch) if connections.interactive is None else connections.interactive
    keeps_stdin = task.retry.max_attempts > 1 and not session.is_hosted
    with (
        Interruptions(interactive=interactive, cancel=connections.cancel) as interruptions,
        shown_as_running(session.ledger.folder, task.id),
        private_folder() as folder,
    ):
        spawner = Spawner(task, interruptions, Path(folder), connections.outputs, keeps_stdin=keeps_stdin)
        retrier = Retrier(router, choice, command, spawner, interactive=interactive)
        made = retrier.make()
    is_cut_short = interruptions.received and made[-1].status == "failed" and not made[-1].signal
    record = record_of_run(retrier.choice, made, "interrupted" if is_cut_short else made[-1].status)
    session = retrier.choice.session
    if session.is_unnamed and record.status == "done" and not record.answer:  # its host has asked it nothing
        session.ledger.discard(task.id)
    else:
        run_post_hooks(session, record)
        standing.keep(before, made, retrier.choice.position, retrier.possible_writes)
    number = interruptions.signals[0] if interruptions.signals else None
    return RunResult(record, number, made, account_of(retrier.choice))


def _is_interactive(command: AgentCommand, launch: Launch) -> bool:
    """On a terminal, an agent that nobody knows is taken to be, unless it is handed its prompt."""
    if command.stdin is not None or not (os.isatty(0) and os.isatty(1)):
        return False
    known = command.adapter().interactive(launch)
    return not command.holds("{prompt}") if known is None else known
