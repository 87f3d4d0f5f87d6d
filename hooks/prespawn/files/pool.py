"""Worker processes in which a hang or a crash costs one file its verdict, and no other.

The standard pools fail every pending job when one worker dies, and cannot end a job that hangs.
"""

import math
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prespawn.core.findings import Finding
from prespawn.files.worker import HEADER_BYTES, Assignment, send, serve
from prespawn.plugins.calling import Answers
from prespawn.state.forks import keep_from_forks

WorkerAnswer = tuple[str, Answers[Any] | Finding]

_STARTUP_SECONDS = 120  # generous: fifty wrappers may be starting on two cores
# Most files take a millisecond, so a worker that waited for each would idle for a third of its time. After a slow file
# it is given one at a time, so that slow files are shared out. Eight of the longest paths still fit in a pipe.
_FILES_AHEAD = 8
_SLOW_SECONDS = 0.05
_EXTENSION_SECONDS = 0.5
_MOST_IDLE = 4  # each holds some 50 MB


def ask_workers(assignment: Assignment, paths: Iterable[str], size: int) -> Iterator[WorkerAnswer]:
    """Yield each path with the plugins' answers, or with why there are none, as they come."""
    waiting = iter(paths)
    orphans: list[str] = []  # files that were in line behind a file that ended its worker
    workers: list[Worker] = []
    turns = WARM_WORKERS.turns
    turns.acquire()
    try:
        path = next(waiting, None)
        while path or any(worker.line for worker in workers):
            with_room = [worker for worker in workers if worker.has_room]
            if path and len(workers) < size and all(worker.line for worker in workers):
                workers.append(_warm_or_new(assignment))
            elif path and with_room:
                min(with_room, key=lambda worker: len(worker.line)).give(path)
                path = None
            else:
                yield from _collect([worker for worker in workers if worker.line])
                orphans += (orphan for worker in workers if not worker.alive for orphan in worker.line)
                workers = [worker for worker in workers if worker.alive]
            if path is None:  # the next file is hashed while the workers are busy
                path = orphans.pop() if orphans else next(waiting, None)
    finally:
        for worker in workers:
            if worker.can_be_kept:
                WARM_WORKERS.put(worker)
            else:
                worker.end()
        turns.release()


def start_ahead(assignment: Assignment) -> None:
    """See that a worker is waiting for the next file."""
    WARM_WORKERS.put(_warm_or_new(assignment))


def _warm_or_new(assignment: Assignment) -> "Worker":
    worker = WARM_WORKERS.take(assignment.purpose)
    if worker and worker.has_died:  # while it was idle, so no file is to blame
        worker.end()
        return _warm_or_new(assignment)
    return worker or Worker(assignment)


def _collect(busy: list["Worker"]) -> Iterator[WorkerAnswer]:
    poll = select.poll()
    for worker in busy:
        poll.register(worker.answers, select.POLLIN)
    wait = min(worker.deadline for worker in busy) - time.monotonic()
    readable = dict(poll.poll(min(max(wait, 0), 60) * 1000))
    now = time.monotonic()
    for worker in busy:
        if worker.answers in readable:
            yield from worker.receive()
        elif now > worker.deadline and not worker.extend_deadline():
            worker.end()
            yield worker.line.popleft(), _timeout(worker.assignment)


class Worker:
    """A worker answers in order, so the file at the head of its `line` is the one to blame for a hang or a crash."""

    def __init__(self, assignment: Assignment) -> None:
        paths_in, paths_out = os.pipe()
        self.answers, answers_out = os.pipe()
        self.assignment = assignment
        self.line: deque[str] = deque()
        self.alive, self._ready, self._quick = True, False, False
        self._began = time.monotonic()
        self._extended_until = 0.0
        self._unread = bytearray()
        self._has_crashed = False
        forked = not WARM_WORKERS.is_on and _is_the_only_thread()
        self._pid = _fork(paths_in, answers_out, assignment) if forked else _spawn(paths_in, answers_out)
        os.close(paths_in)
        os.close(answers_out)
        keep_from_forks(paths_out, self.answers)
        self._paths = os.fdopen(paths_out, "wb")
        if not forked:
            self._send(assignment)

    @property
    def has_room(self) -> bool:
        return len(self.line) < (_FILES_AHEAD if self._quick else 1)

    @property
    def can_be_kept(self) -> bool:
        """A plugin that crashed may have left anything behind, such as all the memory that it was allowed."""
        return self.assignment.purpose is not None and self.alive and not self.line and not self._has_crashed

    @property
    def has_died(self) -> bool:
        return bool(_events_on(self.answers) & select.POLLHUP)

    @property
    def deadline(self) -> float:
        allowed = self.assignment.seconds if self._ready else _STARTUP_SECONDS
        return max(self._began + allowed, self._extended_until)

    def extend_deadline(self) -> bool:
        """A worker that is late but not asleep has had to share the CPU. Its own timer ends it when its work is up."""
        now = time.monotonic()
        if now > self._began + self.assignment.longest_wait or not (_is_awake(self._pid) or _events_on(self.answers)):
            return False
        self._extended_until = now + _EXTENSION_SECONDS
        return True

    def give(self, path: str) -> None:
        if not self.line:
            self._began = time.monotonic()
        self.line.append(path)
        self._send(path)

    def receive(self) -> Iterator[WorkerAnswer]:
        """Call it only when `answers` can be read."""
        data = os.read(self.answers, 64 * 1024)
        if not data:
            status = self.end()
            yield self.line.popleft(), _timeout(self.assignment) if status == -signal.SIGPROF else _crash(status)
        self._unread += data
        for answers in self._whole_messages():
            self._quick = self._ready and time.monotonic() - self._began < _SLOW_SECONDS
            self._ready, self._began = True, time.monotonic()
            if answers is not None:  # None only says that the worker is ready
                self._has_crashed |= bool(answers.crashes)
                yield self.line.popleft(), answers

    def end(self) -> int:
        """Returns the exit code, negative for a signal."""
        if not self.alive:
            return 0
        self.alive = False
        os.close(self.answers)
        with suppress(OSError):
            self._paths.close()
        with suppress(OSError):  # it has no group of its own until it has started
            os.killpg(self._pid, signal.SIGKILL)
        with suppress(ProcessLookupError, ChildProcessError):  # a parent that ignores SIGCHLD has nothing to wait for
            os.kill(self._pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return 0

    def _whole_messages(self) -> Iterator[Any]:
        while True:
            end = HEADER_BYTES + int.from_bytes(self._unread[:HEADER_BYTES])
            if len(self._unread) < end:
                return
            message = pickle.loads(self._unread[HEADER_BYTES:end])
            del self._unread[:end]
            yield message

    def _send(self, value: object) -> None:
        with suppress(BrokenPipeError):  # `receive` will find it dead
            send(self._paths, value)


def _is_awake(pid: int) -> bool:
    """Whether the worker, or a program that it waits for, is running or ready to run."""
    import psutil

    def is_running(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return False

    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        # They take turns at a pipe, so each is looked at twice.
        return is_running(worker) or any(map(is_running, [*worker.children(), worker] * 2))
    return False


def _events_on(descriptor: int) -> int:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return dict(poll.poll(0)).get(descriptor, 0)


def _timeout(assignment: Assignment) -> Finding:
    message = f"checking it took more than {assignment.seconds:g} s"
    return Finding("check-timeout", message, "raise limits.check_seconds, or replace the file")


def _crash(status: int) -> Finding:
    cause = f"was killed by {signal.Signals(-status).name}" if -32 < status < 0 else f"exited with {status}"
    fix = "replace the file; if it is only large, raise limits.check_memory"
    return Finding("check-crashed", f"the process that was checking it {cause}", fix)


def _is_the_only_thread() -> bool:
    """Forking saves a second start of Python, but is safe only where no other thread can be holding a lock."""
    try:
        return len(os.listdir("/proc/self/task")) == 1  # `threading` knows nothing of libraries' own threads
    except OSError:
        return False


def _fork(paths: int, answers: int, assignment: Assignment) -> int:
    parent = os.getpid()
    pid = os.fork()
    if pid:
        return pid
    try:
        serve(paths, answers, parent, assignment)
    finally:
        os._exit(1)


def _spawn(paths: int, answers: int) -> int:
    first = max(paths, answers) + 1  # copies above both, so that making one cannot close the other
    call = f"serve({first}, {first + 1}, {os.getpid()})"
    code = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; from {serve.__module__} import serve; {call}"
    copies = [(os.POSIX_SPAWN_DUP2, paths, first), (os.POSIX_SPAWN_DUP2, answers, first + 1)]
    return os.posix_spawn(sys.executable, [sys.executable, "-c", code], os.environ, file_actions=copies)


def usable_cpus() -> int:
    """The number of CPUs that this process may run on, capped by its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as limit:
        quota, period = map(int, limit.read().split())
        return min(cpus, math.ceil(quota / period))
    return cpus


class WarmWorkers:
    """Starting a worker takes several times as long as checking a file, so the process keeps some for its sessions."""

    def __init__(self) -> None:
        self._holders = 0
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        """A forked child leaves its parent's workers alone."""
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self.turns = threading.Semaphore(usable_cpus() + _MOST_IDLE)  # so that many threads share few workers

    @property
    def is_on(self) -> bool:
        return self._holders > 0

    @contextmanager
    def kept(self) -> Iterator[None]:
        """While any such block lasts, idle workers are kept, and none is forked from this process."""
        with self._lock:
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
            self._end_spare_ones()

    def take(self, purpose: str | None) -> Worker | None:
        """An idle worker whose assignment has this purpose."""
        with self._lock:
            for worker in reversed(self._idle):
                if worker.assignment.purpose == purpose:
                    self._idle.remove(worker)
                    return worker
        return None

    def put(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append(worker)
        self._end_spare_ones()

    def _end_spare_ones(self) -> None:
        with self._lock:
            while len(self._idle) > (_MOST_IDLE if self.is_on else 0):
                self._idle.pop(0).end()


WARM_WORKERS = WarmWorkers()
