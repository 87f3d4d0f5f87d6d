"""Asking plugins, each under guard.

pluggy's own call would let one plugin's exception discard every other plugin's answer, and would not say whose it was.
"""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import pluggy

from prespawn.core.errors import UsageError
from prespawn.core.failures import Failure
from prespawn.core.findings import Finding
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent
from prespawn.plugins.installed import distributions
from prespawn.plugins.loading import load_plugins

T = TypeVar("T")


class Crash(NamedTuple):
    plugin: str
    hook: str
    cause: str

    def __str__(self) -> str:
        return f'plugin "{self.plugin}" crashed in {self.hook}: {self.cause}'

    def as_finding(self) -> Finding:
        if self.cause.startswith("MemoryError"):
            fix = "raise limits.check_memory in the task, or make the file smaller"
            return Finding("check-crashed", f'plugin "{self.plugin}" ran out of memory', fix)
        return Finding("check-crashed", str(self), "mend or remove that plugin; what it checks is still unchecked")

    def as_failure(self) -> Failure:
        return Failure("wrapper-internal", str(self), hint="Mend or remove that plugin.")


class Answers(NamedTuple, Generic[T]):
    values: list[T]
    crashes: list[Crash]

    @property
    def faults(self) -> list[Finding]:
        return [crash.as_finding() for crash in self.crashes]


class Plugins:
    """The plugins of one task. Pickled, it loads them again on the other side."""

    def __init__(self, task: Task | None = None, trusted: bool = True) -> None:
        self._task, self._trusted = task, trusted
        self._manager = load_plugins(task, trusted=trusted)

    def __reduce__(self) -> tuple[type["Plugins"], tuple[Task | None, bool]]:
        return Plugins, (self._task, self._trusted)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    def ask(self, hook: str, expected: type[T] | tuple[type[T], ...], /, **arguments: object) -> Answers[T]:
        """Every plugin's values, in order of precedence. A value of the wrong type counts as a crash."""
        answers: Answers[T] = Answers([], [])
        for impl in self._implementations(hook):
            arguments["options"] = self._options(impl)
            wanted = (name for name in (*impl.argnames, *impl.kwargnames) if name in arguments)
            try:
                answers.values.extend(_values(impl.function(**{name: arguments[name] for name in wanted}), expected))
            except (Exception, SystemExit) as error:
                answers.crashes.append(Crash(impl.plugin_name, hook, f"{type(error).__name__}: {error}"[:500]))
        return answers

    def declared(self, hook: str, expected: type[T]) -> list[T]:
        """The answers to a hook that nothing can go on without."""
        values, crashes = self.ask(hook, expected)
        if crashes:
            raise UsageError(str(crashes[0]))
        return values

    @cached_property
    def agents(self) -> dict[str, type[Agent]]:
        """Adapters by name, in order of precedence."""
        agents: dict[str, type[Agent]] = {}
        for agent in cast(list[type[Agent]], self.declared("prespawn_agents", type)):
            agents.setdefault(agent.name, agent)
        return agents

    def version(self, hook: str) -> str:
        """Changes whenever the answers to `hook` might: with a plugin's options or source, or any package's version."""
        from hashlib import sha256

        digest = sha256(repr([os.path.basename(folder) for folder in distributions()]).encode())
        for impl in self._implementations(hook):
            digest.update(repr((impl.plugin_name, self._options(impl))).encode())
            for source in _sources(impl):
                digest.update(source.read_bytes())
        return digest.hexdigest()[:16]

    def _implementations(self, hook: str) -> list[pluggy.HookImpl]:
        caller: pluggy.HookCaller = getattr(self._manager.hook, hook)
        return caller.get_hookimpls()[::-1]

    def _options(self, impl: pluggy.HookImpl) -> dict[str, Any]:
        return self._task.plugins.get(impl.plugin_name, {}) if self._task else {}


def _values(answer: Any, expected: type[T] | tuple[type[T], ...]) -> Iterator[T]:
    if answer is None:
        return
    several = not isinstance(answer, str | dict) and hasattr(answer, "__iter__")
    for value in answer if several else [answer]:
        if not isinstance(value, expected):
            names = " or ".join(kind.__name__ for kind in (expected if isinstance(expected, tuple) else [expected]))
            raise TypeError(f"it returned a {type(value).__name__}, not a {names}")
        yield value


def _sources(impl: pluggy.HookImpl) -> list[Path]:
    """The plugin's file, or its whole package: one under development changes with no new version."""
    path = Path(getattr(impl.function, "__globals__", {}).get("__file__", ""))
    if not path.is_file():
        return []
    return sorted(path.parent.rglob("*.py")) if (path.parent / "__init__.py").exists() else [path]
