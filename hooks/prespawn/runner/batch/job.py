"""One task of a batch, in a process of its own.

There its plugins meet no other task's modules or state, and its crash or its death costs no other task anything.
A process whose task was left out has done nothing but look, so it can take another, which is far cheaper than a fork.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from prespawn.core.codec import checked
from prespawn.core.failures import Outcome
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt
from prespawn.core.secrets import mask_stream
from prespawn.core.task import Task
from prespawn.diagnosis.failure import ask_classifiers
from prespawn.plugins.installed import entry_points
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.routing import Router
from prespawn.preflight.session import open_session
from prespawn.process.interruptions import SIGNALS
from prespawn.runner.admission import LeftOut
from prespawn.runner.run import RunResult
from prespawn.state.forks import keep_from_forks
from prespawn.state.host import Host
from prespawn.state.ledger import Snapshot
from prespawn.task.load import Options

# A fork starts with everything imported. On macOS the system's libraries do not survive one.
_CAN_FORK = sys.platform == "linux"

# Runs the task until the event is set. An exception says why the task has no record.
Work = Callable[[Task, threading.Event], RunResult | Exception]


class Died(Exception):
    """The process ended with no result."""


def rehearse(options: Options, candidates: tuple[Candidate, ...] = ()) -> None:
    """Check and classify a made-up task. Imports and patterns are then ready in every fork, and are most of its work.

    Other people's plugins may start a thread or open a connection on import, which would not survive a fork.
    """
    if not _CAN_FORK or entry_points("prespawn"):
        return
    here = Path(__file__).parent  # which holds no document, so no worker is started
    description = "Read job.py and report.pdf, then write summary.md."
    task = Task(id="", root=here, workdir=here, description=description, candidates=candidates)
    with open_session(task, "static", options, host=Host.this_process()._replace(tell=lambda _: None)) as session:
        adapter_named(session.plugins, None)
        choice = Router(session).choose()
        ask_classifiers(session, Outcome(exit_code=0, answer="Done."))
    for kept in (choice.report, choice.checked, Attempt(status="done"), Snapshot({})):
        checked(kept)
    mask_stream(b"", ())
    gc.freeze()  # a collection in a fork would copy every page that it looks at


class Job:
    """It forks, so create it only while this process has a single thread."""

    def __init__(self, task: Task, work: Work) -> None:
        self.task, self.is_reusable = task, True
        context = multiprocessing.get_context("fork") if _CAN_FORK else multiprocessing.get_context("spawn")
        self.results, results_inlet = context.Pipe()  # a further task goes the other way
        self.messages, messages_inlet = context.Pipe(duplex=False)
        keep_from_forks(self.results.fileno(), self.messages.fileno())
        os.set_blocking(self.messages.fileno(), False)
        self._unfinished_line = b""
        self._process = context.Process(target=_serve, args=(task, work, results_inlet, messages_inlet, os.getpid()))
        # Signals wait until the new process has its own handlers.
        previous = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            with results_inlet, messages_inlet:
                self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous)

    def send_signal(self, number: int) -> None:
        assert self._process.pid
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def new_lines(self) -> list[str]:
        """What prespawn and the task's plugins have said since the last call."""
        with suppress(BlockingIOError):
            self._unfinished_line += os.read(self.messages.fileno(), 1024**2)
        *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def finish(self) -> RunResult | Exception:
        """Call it once `results` is ready."""
        try:
            result: RunResult | Exception = self.results.recv()
        except (EOFError, OSError):
            self.is_reusable = False
            self._process.join()
            return Died(_cause_of_death(self._process.exitcode or 0))
        self.is_reusable &= isinstance(result, LeftOut) and not self.task.plugins
        return result

    def take(self, task: Task) -> None:
        """Give the next task to a process that is reusable."""
        self.task = task
        with suppress(OSError):  # `finish` will find it dead
            self.results.send(task)

    def close(self) -> None:
        self.results.close()  # which tells the process that no task follows
        self._process.join()
        self.messages.close()


class _Orphaned(threading.Event):
    """Counts as set once the batch's process has gone, so that killing it ends the agents too."""

    def __init__(self, parent: int) -> None:
        super().__init__()
        self._parent = parent

    def is_set(self) -> bool:
        return os.getppid() != self._parent


def _serve(task: Task, work: Work, results: Connection, messages: Connection, parent: int) -> None:
    os.setsid()  # else Ctrl-C would come twice, from the terminal and from the batch, and a second one kills at once
    keep_from_forks(results.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(messages.fileno(), 1)
    os.dup2(messages.fileno(), 2)
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    for number in SIGNALS:
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt, ConnectionError, EOFError):
        while True:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            result = work(task, _Orphaned(parent))
            signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
            results.send(result)
            task = results.recv()


def _cause_of_death(exit_code: int) -> str:
    if exit_code < 0:
        return f"its process was killed by signal {-exit_code}"
    return "it was stopped before its run had ended"
