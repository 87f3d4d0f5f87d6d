"""The whole job: check, spawn, gate, watch, classify, record."""

import math
import os
import shutil
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Record, record_of
from prespawn.preflight.check import named
from prespawn.preflight.inputs import gather_inputs
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import Choice, Router
from prespawn.preflight.session import Session
from prespawn.report.terminal import say, tell
from prespawn.report.text import finding_lines, passed_over_lines
from prespawn.runner.attempts import Attempts
from prespawn.runner.conclusion import run_post_hooks
from prespawn.runner.gate_socket import private_folder
from prespawn.runner.interruptions import Interruptions
from prespawn.runner.spawning import Spawner
from prespawn.state.places import Place
from prespawn.state.streams import prune_streams
from prespawn.task.load import Options, as_texts, load_task

_SIDECAR_PATIENCE = 10  # seconds that a denial waits for a sidecar; enough for some 3,000 pages


def run(
    task: Place = None,
    command: Sequence[str | os.PathLike[str]] = (),
    *,
    agent: str | None = None,
    stdin: bytes | None = None,
    interactive: bool | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Record:
    """Check a task and, if it is ready, run `command` (by default the task's `agent`) under the gate.

    The agent's output passes through to this process's stdout and stderr; `stdin` is given to each attempt. `agent`
    names the adapter when the command hides it. The other keywords are those of `check`. A blocked or failed task is
    a Record like any other. On the main thread, a signal first ends the agent and is recorded, then is raised again.
    """
    record, number = run_task(task, command, options, agent=agent, stdin=stdin, interactive=interactive, force=force)
    if number:
        signal.raise_signal(number)
    return record


def run_task(
    file: Place,
    words: Sequence[str | os.PathLike[str]],
    options: Options,
    *,
    agent: str | None,
    stdin: bytes | None,
    interactive: bool | None,
    force: bool,
) -> tuple[Record, int | None]:
    """The record, and the signal that cut the run short if one did."""
    if isinstance(words, str):
        raise TypeError("command is a list of arguments, not a line for a shell")
    with Session(load_task(file, options), "run", options) as session:
        command = _command(session, as_texts(words), agent, stdin)
        session.agent = command.adapter()
        router = Router(session, gather_inputs(session), command, force=force)
        choice = router.choose()
        if choice.report.status == "ready" and command.holds("{model}") and not choice.candidate.name:
            raise UsageError("the command holds {model}, but the task names no model")
        session.ledger.note_check(choice.report, choice.setup)
        if choice.report.status != "ready":
            return _record(session, choice, []), None
        tell([*passed_over_lines(choice.report.passed_over), *finding_lines(choice.report.findings)])
        if interactive is None:
            interactive = _is_interactive(session, command, choice)
        return _spawn(session, command, router, choice, interactive=interactive)


def _spawn(
    session: Session, command: AgentCommand, router: Router, choice: Choice, *, interactive: bool
) -> tuple[Record, int | None]:
    task = session.task
    prune_streams(session.ledger.folder)
    session.sidecar_patience = _SIDECAR_PATIENCE
    with Interruptions(interactive=interactive) as interruptions, private_folder() as folder:
        deadline = time.monotonic() + (task.timeout or math.inf)
        spawner = Spawner(deadline, interruptions, Path(folder), may_retry=task.retry.max_attempts > 1)
        choice, made = Attempts(session, command, router, spawner, interactive=interactive).make(choice)
    record = _record(session, choice, made)
    run_post_hooks(session, record)
    return record, next(iter(interruptions.received), None)


def _command(session: Session, words: list[str], agent: str | None, stdin: bytes | None) -> AgentCommand:
    """Also gives the task its description and its id, when only the command has them."""
    task = session.task
    if words and os.sep in words[0] and not shutil.which(task.workdir / words[0]) and shutil.which(words[0]):
        words[0] = os.path.abspath(words[0])  # typed in this folder, while the agent runs in another
    if not (words or task.agent):
        raise UsageError("no agent to run: give its command after --, or set `agent:` in the task")
    command = AgentCommand.of(words or task.agent, session.plugins, agent, stdin)
    if not task.description:
        if command.holds("{prompt}"):
            raise UsageError("the command holds {prompt}, but the task has no description")
        task = replace(task, description=command.adapter().prompt(command.launch(task, Candidate())))
    session.task = named(task, command.words)
    return command


def _is_interactive(session: Session, command: AgentCommand, choice: Choice) -> bool:
    """On a terminal, an agent that nobody knows is taken to be, unless it is handed its prompt."""
    if command.stdin is not None or not (os.isatty(0) and os.isatty(1)):
        return False
    known = command.adapter().interactive(command.launch(session.task, choice.candidate))
    return not command.holds("{prompt}") if known is None else known


def _record(session: Session, choice: Choice, made: Sequence[Attempt]) -> Record:
    """This run's own attempts come last, whatever other runs of the same task have recorded meanwhile."""
    own = {attempt.number for attempt in made}
    try:
        earlier = [each for _, each in reversed(session.ledger.history(session.task.id)) if each.number not in own]
    except UsageError as error:
        say(str(error))
        earlier = []
    return record_of(choice.report, [*earlier, *made], made[-1].status if made else choice.report.status)
