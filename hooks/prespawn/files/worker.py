"""The inside of a worker process: it asks the plugins about one file after another."""

import faulthandler
import os
import pickle
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from prespawn.plugins.calling import Plugins

HEADER_BYTES = 8  # before each message, with its length
_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 0.5
_LONGEST_TIMER = 10**8  # seconds; macOS takes no more


class Assignment(NamedTuple):
    """What a worker is to ask about each file, and under which caps."""

    plugins: Plugins
    hook: str
    expected: type[Any] | tuple[type[Any], ...]
    arguments: dict[str, object]  # besides the path
    seconds: float  # of work on one file; waiting for a CPU is not work
    longest_wait: float  # for one file, in seconds by the clock
    memory: int
    purpose: str | None = None  # for a worker that is kept warm: the same for every assignment that it can serve
    preload: tuple[str, ...] = ()  # modules


def send(pipe: BinaryIO, value: object) -> None:
    data = pickle.dumps(value)
    pipe.write(len(data).to_bytes(HEADER_BYTES) + data)
    pipe.flush()


def _receive(pipe: BinaryIO) -> Any:
    return pickle.loads(pipe.read(int.from_bytes(pipe.read(HEADER_BYTES))))


def serve(paths: int, answers: int, parent: int, assignment: Assignment | None = None) -> None:
    """Answer until the parent closes `paths`. A worker that was not forked reads its assignment first."""
    _detach()
    with open(paths, "rb") as inbox, open(answers, "wb") as outbox, suppress(EOFError):
        assignment = assignment or _receive(inbox)
        _end_with(parent, outlives_thread=assignment.purpose is not None)
        for module in assignment.preload:
            with suppress(Exception):  # the first file that needs it will say what is wrong
                import_module(module)
        _cap_memory(assignment.memory)
        send(outbox, None)  # ready: starting up does not count against the first file's time
        while True:
            path = Path(_receive(inbox))
            signal.setitimer(signal.ITIMER_PROF, min(assignment.seconds, _LONGEST_TIMER))  # counts CPU time, then kills
            # The parent watches the clock. This alarm ends a worker that has outlived its parent.
            signal.alarm(int(min(assignment.longest_wait + 10, _LONGEST_TIMER)))
            found = assignment.plugins.ask(assignment.hook, assignment.expected, path=path, **assignment.arguments)
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.alarm(0)
            send(outbox, found)


def _detach() -> None:
    os.setpgid(0, 0)  # so that a program that a plugin starts is ended with the worker
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Parsers chatter, and the parent's output is a report or an agent's stream.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def _end_with(parent: int, *, outlives_thread: bool) -> None:
    """Linux can signal a parent's death, but does so as soon as the thread that started the worker ends."""
    if outlives_thread:
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    elif sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(0)


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _cap_memory(allowance: int) -> None:
    """The allowance is added to what is mapped already, since a forked worker starts with all of its parent's."""
    with suppress(OSError, ValueError):  # macOS has no such cap, and a lower one may be in force
        with open("/proc/self/statm") as sizes:
            mapped = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + allowance, resource.getrlimit(resource.RLIMIT_AS)[1]))
