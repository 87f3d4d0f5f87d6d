"""Facts about files: from the cache when their content is known, else from workers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from prespawn.core.codec import from_json, to_json
from prespawn.core.files import Inspection
from prespawn.core.findings import Finding
from prespawn.core.task import Task
from prespawn.files.contents import Contents, identify, stamp_of
from prespawn.files.pool import WARM_WORKERS, ask_workers, start_ahead, usable_cpus
from prespawn.files.worker import Assignment
from prespawn.plugins.calling import Answers, Plugins
from prespawn.state.cache import Cache

_HOOK = "prespawn_inspect_file"
_SLOWEST_PACE = 30  # fifty processes on two cores each get a twenty-fifth of one
_PLAIN_BYTES_HASHED = 64 * 1024**2  # a larger log or database would hold up the check
_CHANGED = Finding("file-unreadable", "changed while it was being checked", "check again once it has been written")


class Inspected(NamedTuple):
    contents: Contents
    inspection: Inspection


class WorkerHook:
    """Asks one of the hooks that run in workers, under the task's caps, and names the cache's entry for its answer."""

    def __init__(
        self, task: Task, plugins: Plugins, hook: str, expected: type[Any] | tuple[type[Any], ...], jobs: int | None
    ) -> None:
        self._task, self._plugins, self._hook, self._expected, self._jobs = task, plugins, hook, expected, jobs

    @cached_property
    def _version(self) -> str:
        return self._plugins.version(self._hook)

    @property
    def longest_wait(self) -> float:
        """The most seconds that one answer takes by the clock, however busy the machine is."""
        return self._task.check_seconds * _SLOWEST_PACE

    def key(self, path: str, contents: Contents) -> str:
        return f"{self._hook}:{self._version}:{contents.sha256}:{os.path.splitext(path)[1].lower()!a}"

    def ask(self, paths: Iterable[str], **arguments: object) -> Iterator[tuple[str, Answers[Any] | Finding]]:
        """`paths` is consumed as workers come free. When it is empty, none is started."""
        waiting = iter(paths)
        for first in waiting:
            yield from ask_workers(self._assignment(arguments), chain([first], waiting), self._jobs or usable_cpus())

    def start_ahead(self, **arguments: object) -> None:
        """Have a warm worker waiting, with the parsers imported."""
        parsers = tuple(module for file_type in self._plugins.file_types for module in file_type.parsers)
        start_ahead(self._assignment(arguments)._replace(preload=parsers))

    def _assignment(self, arguments: dict[str, object]) -> Assignment:
        caps = (self._task.check_seconds, self.longest_wait, self._task.check_memory)
        can_be_kept = WARM_WORKERS.is_on and "password" not in arguments  # a secret lasts no longer than its job
        purpose = f"{self._hook}:{self._version}:{arguments}:{caps}" if can_be_kept else None
        return Assignment(self._plugins, self._hook, self._expected, arguments, *caps, purpose)


class Inspector:
    def __init__(self, task: Task, plugins: Plugins, cache: Cache, *, deep: bool, jobs: int | None) -> None:
        self._hook = WorkerHook(task, plugins, _HOOK, Inspection, jobs)
        self._cache, self._deep = cache, deep
        self._seen: dict[str, Inspected] = {}
        self.plain: set[str] = set()  # the paths of files in which there is nothing to find, so that need no worker

    def warm_up(self) -> None:
        """Start a worker ahead of the first file. If that fails, the first file to need one will say why."""
        with suppress(OSError):
            self._hook.start_ahead(deep=self._deep)
        self._cache.get("")  # creating the database takes longer than inspecting a file

    def inspect(self, path: str) -> Inspected:
        """The file as it is now. Within one process a hang or a crash is remembered too, and is paid for once."""
        seen = self._seen.get(path)
        if seen is None or not seen.contents.stamp or seen.contents.stamp != stamp_of(path):
            (seen,) = self.inspect_all([path])
        return seen

    def identify(self, path: str) -> Inspected:
        """Only its size, its hash and whether it can be read, which needs no worker."""
        contents = identify(path, self._cache)
        return Inspected(contents, Inspection(faults=(contents.fault,) if contents.fault else ()))

    def has_seen(self, path: str) -> bool:
        return path in self._seen

    def inspect_all(self, paths: Sequence[str], advance: Callable[[], object] = lambda: None) -> list[Inspected]:
        asked: dict[str, Contents] = {}

        def keep(path: str, contents: Contents, inspection: Inspection) -> None:
            self._seen[path] = Inspected(contents, inspection)
            advance()

        def unknown() -> Iterator[str]:
            for path in paths:
                if path in self.plain:
                    keep(path, identify(path, self._cache, _PLAIN_BYTES_HASHED), Inspection())
                    continue
                contents = identify(path, self._cache)
                if contents.fault:
                    keep(path, contents, Inspection(faults=(contents.fault,)))
                    continue
                cached = self._cache.get(self._key(path, contents))
                if cached:
                    keep(path, contents, from_json(cached, Inspection))
                else:
                    asked[path] = contents
                    yield path

        for path, answers in self._hook.ask(unknown(), deep=self._deep):
            keep(path, asked[path], self._conclude(path, asked[path], answers))
        self._cache.flush()
        return [self._seen[path] for path in paths]

    def _key(self, path: str, contents: Contents) -> str:
        return self._hook.key(path, contents) + (":deep" if self._deep else "")

    def _conclude(self, path: str, contents: Contents, answers: Answers[Inspection] | Finding) -> Inspection:
        if stamp_of(path) != contents.stamp:
            return Inspection(faults=(_CHANGED,))
        if isinstance(answers, Finding):
            return Inspection(faults=(answers,))
        inspection = _combined(answers.values, answers.faults)
        if not any(fault.code in ("check-crashed", "check-timeout") for fault in inspection.faults):
            self._cache.put(self._key(path, contents), to_json(inspection).encode())
        return inspection


def _combined(inspections: Sequence[Inspection], crashes: Sequence[Finding]) -> Inspection:
    def first(field: str) -> Any:
        values = [getattr(each, field) for each in inspections]
        return next((value for value in values if value is not None), None)

    return Inspection(
        **{field: first(field) for field in ("kind", "media_type", "pages", "width", "height")},
        faults=(*(fault for each in inspections for fault in each.faults), *crashes),
        facts={name: value for each in reversed(inspections) for name, value in each.facts.items()},
    )
