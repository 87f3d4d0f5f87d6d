"""Worker processes in which a hang or a crash costs one file its verdict, and no other.

The standard pools fail every pending job when one worker dies, and cannot end a job that hangs.
"""

import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from prespawn.core.findings import Finding
from prespawn.plugins.calling import Answers
from prespawn.preflight.worker import Brief, send, serve

Job = TypeVar("Job")

_STARTUP_SECONDS = 120  # generous: fifty wrappers may be starting on two cores


def ask_workers(
    brief: Brief, jobs: Iterable[tuple[Job, dict[str, Any]]], size: int
) -> Iterator[tuple[Job, Answers[Any] | Finding]]:
    """Yield each job with the plugins' answers to its arguments, or with why there are none, as they come."""
    waiting = iter(jobs)
    workers: list[_Worker[Job]] = []
    try:
        upcoming = next(waiting, None)
        while upcoming or any(worker.busy for worker in workers):
            workers = [worker for worker in workers if worker.alive]
            idle = next((worker for worker in workers if not worker.busy), None)
            if upcoming and (idle or len(workers) < size):
                if idle is None:
                    workers.append(idle := _Worker(brief))
                idle.give(*upcoming)
                upcoming = next(waiting, None)  # prepared while the workers are busy
            else:
                yield from _collect([worker for worker in workers if worker.busy])
    finally:
        for worker in workers:
            worker.end()


def _collect(busy: list["_Worker[Job]"]) -> Iterator[tuple[Job, Answers[Any] | Finding]]:
    poll = select.poll()
    for worker in busy:
        poll.register(worker.answers, select.POLLIN)
    wait = min(worker.deadline for worker in busy) - time.monotonic()
    readable = dict(poll.poll(min(max(wait, 0), 60) * 1000))
    for worker in busy:
        if worker.answers.fileno() in readable:
            if (answer := worker.receive()) is not None:
                yield worker.job, answer
        elif time.monotonic() > worker.deadline:
            worker.end()
            message = f"checking it took more than {worker.brief.seconds:g} s"
            yield worker.job, Finding("check-timeout", message, "raise limits.check_seconds, or replace the file")


class _Worker(Generic[Job]):
    job: Job

    def __init__(self, brief: Brief) -> None:
        jobs_in, jobs_out = os.pipe()
        answers_in, answers_out = os.pipe()
        self.brief = brief
        self.alive, self.busy, self._ready = True, False, False
        self.deadline = time.monotonic() + _STARTUP_SECONDS
        # Forking saves a second start of Python, but is safe only where no other thread can be holding a lock.
        forked = sys.platform == "linux" and threading.active_count() == 1
        self._pid = _fork(jobs_in, answers_out, brief) if forked else _spawn(jobs_in, answers_out)
        os.close(jobs_in)
        os.close(answers_out)
        self._jobs, self.answers = os.fdopen(jobs_out, "wb"), os.fdopen(answers_in, "rb")
        if not forked:
            self._send(brief)

    def give(self, job: Job, arguments: dict[str, Any]) -> None:
        self.job, self._arguments, self.busy = job, arguments, True
        if self._ready:
            self._begin()

    def receive(self) -> Answers[Any] | Finding | None:
        """None when all that the worker had to say is that it is ready."""
        try:
            answers: Answers[Any] | None = pickle.load(self.answers)
        except (EOFError, pickle.UnpicklingError):
            status = self.end()
            cause = f"was killed by {signal.Signals(-status).name}" if -32 < status < 0 else f"exited with {status}"
            fix = "replace the file; if it is only large, raise limits.check_memory"
            return Finding("check-crashed", f"the process that was checking it {cause}", fix)
        if self._ready:
            self.busy = False
        else:
            self._ready = True
            self._begin()
        return answers

    def end(self) -> int:
        """Returns the exit code, negative for a signal."""
        if not self.alive:
            return 0
        self.alive = self.busy = False
        for pipe in (self._jobs, self.answers):
            with suppress(OSError):
                pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):  # a parent that ignores SIGCHLD has nothing to wait for
            os.kill(self._pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return 0

    def _begin(self) -> None:
        self.deadline = time.monotonic() + self.brief.seconds
        self._send(self._arguments)

    def _send(self, value: object) -> None:
        with suppress(BrokenPipeError):  # `receive` will find it dead
            send(self._jobs, value)


def _fork(jobs: int, answers: int, brief: Brief) -> int:
    parent = os.getpid()
    if pid := os.fork():
        return pid
    try:
        serve(jobs, answers, parent, brief)
    finally:
        os._exit(1)


def _spawn(jobs: int, answers: int) -> int:
    first = max(jobs, answers) + 1  # copies above both, so that making one cannot close the other
    call = f"serve({first}, {first + 1}, {os.getpid()})"
    code = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; from {serve.__module__} import serve; {call}"
    copies = [(os.POSIX_SPAWN_DUP2, jobs, first), (os.POSIX_SPAWN_DUP2, answers, first + 1)]
    return os.posix_spawn(sys.executable, [sys.executable, "-c", code], os.environ, file_actions=copies)


def usable_cpus() -> int:
    """Those that this process may run on, less what its container's quota rules out."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as limit:
        quota, period = map(int, limit.read().split())
        return min(cpus, -(-quota // period))
    return cpus
