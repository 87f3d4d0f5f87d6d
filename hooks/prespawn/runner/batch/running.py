"""Keeping some jobs going until the tasks run out, or a signal comes."""

import resource
import sys
from collections.abc import Mapping
from itertools import islice
from multiprocessing.connection import wait
from typing import Protocol

from prespawn.core.task import Task
from prespawn.process.interruptions import Interruptions
from prespawn.runner.batch.job import Job, Work
from prespawn.runner.batch.turns import Claim
from prespawn.runner.run import RunResult

_TICK = 0.1  # seconds between looks at the signals
_FILES_FOR_A_JOB = 4  # its two pipes, and two of multiprocessing's
_OWN_FILES = 48  # what one job needs for its ledger, its workers, its gate and its agent
_LOOKAHEAD = 200  # waiting tasks that are tried for a free place; if all must take turns, more would only cost time


def room_for_jobs() -> int:
    """How many can run at once within the limit on open files. A job inherits some of the others'."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if limit == resource.RLIM_INFINITY else max(1, (limit - _OWN_FILES) // _FILES_FOR_A_JOB)


class Observer(Protocol):
    def said(self, task: Task, lines: list[str]) -> None: ...

    def ended(self, file: str, result: RunResult | Exception) -> None: ...

    def running(self, tasks: list[Task]) -> None:
        """Called several times a second."""


class Batch:
    """`tasks` are by the names of their files, and start in that order unless one must wait for its turn."""

    def __init__(self, tasks: Mapping[str, Task], work: Work, observer: Observer, *, jobs: int) -> None:
        self._tasks, self._work, self._observer, self._places = tasks, work, observer, jobs
        self._turns = {file: Claim(task) for file, task in tasks.items()}
        self._waiting = dict.fromkeys(tasks)
        self._jobs: dict[str, Job] = {}
        self._spares: list[Job] = []
        self._signals_passed_on = 0
        self._has_told_of_turns = False

    def run(self) -> int | None:
        """Returns the signal that cut it short, if one did."""
        with Interruptions(interactive=False) as interruptions:
            try:
                while self._jobs or (self._waiting and not interruptions.signals):
                    self._start_jobs(interruptions)
                    while self._listen(interruptions):
                        self._observer.running([job.task for job in self._jobs.values()])
            finally:  # each would wait for another task, and Python for it
                for job in (*self._spares, *self._jobs.values()):
                    job.close()
        return interruptions.signals[0] if interruptions.signals else None

    def _start_jobs(self, interruptions: Interruptions) -> None:
        held_back: list[str] = []
        for file in list(islice(self._waiting, self._places + _LOOKAHEAD)):
            if len(self._jobs) == self._places or interruptions.signals:
                return
            if self._must_wait(file, [*self._jobs, *held_back]):
                held_back.append(file)
            elif not self._start(file):
                return

    def _must_wait(self, file: str, ahead: list[str]) -> bool:
        for other in ahead:
            if self._turns[file].clashes_with(self._turns[other]):
                if not self._has_told_of_turns:
                    message = f"waits for {other}: tasks take turns when their ids are equal or their outputs may be"
                    self._observer.said(self._tasks[file], [message])
                    self._has_told_of_turns = True
                return True
        return False

    def _start(self, file: str) -> bool:
        """False when the system has no room for another process until one of ours has ended."""
        try:
            self._jobs[file] = self._job_for(self._tasks[file])
        except OSError as error:
            if self._jobs:
                return False
            self._observer.ended(file, error)
        del self._waiting[file]
        return True

    def _job_for(self, task: Task) -> Job:
        if not self._spares:
            return Job(task, self._work)
        self._spares[-1].take(task)
        return self._spares.pop()

    def _listen(self, interruptions: Interruptions) -> bool:
        """Pass on signals and messages for one tick. False once a job has ended, or there is none."""
        if not self._jobs:
            return False
        for number in interruptions.signals[self._signals_passed_on :]:
            self._signals_passed_on += 1
            for job in self._jobs.values():
                job.send_signal(number)
        ready = wait([pipe for job in self._jobs.values() for pipe in (job.results, job.messages)], _TICK)
        ended = [file for file, job in self._jobs.items() if job.results in ready]
        for job in self._jobs.values():
            self._observer.said(job.task, job.new_lines())
        for file in ended:
            self._end(file, self._jobs.pop(file))
        return not ended

    def _end(self, file: str, job: Job) -> None:
        """A process knows the batch's spending as it was at its fork, so none is reused once a task has run."""
        result = job.finish()
        if isinstance(result, RunResult):
            while self._spares:
                self._spares.pop().close()
            for other in self._jobs.values():
                other.is_reusable = False
        if job.is_reusable:
            self._spares.append(job)
        else:
            job.close()
        self._observer.ended(file, result)
