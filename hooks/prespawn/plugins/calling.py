"""Asking plugins, so that a crash in one is caught and blamed on it.

pluggy's own call would let one plugin's exception discard every other plugin's answer, and would not say whose it was.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import pluggy
from msgspec import Struct

from prespawn.core.codec import checked
from prespawn.core.errors import UsageError
from prespawn.core.events import Replacement
from prespawn.core.failures import Failure, Signature
from prespawn.core.files import FileType
from prespawn.core.findings import CODES, Finding, FindingCode
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent
from prespawn.plugins.context import Command
from prespawn.plugins.loading import load_plugins
from prespawn.plugins.neighbours import neighbour_files, use_folders
from prespawn.plugins.versions import digest_of_distributions, source_of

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
        return Finding("check-crashed", str(self), "fix or remove that plugin; what it checks is still unchecked")

    def as_failure(self) -> Failure:
        return Failure("wrapper-internal", str(self), hint="Fix or remove that plugin.")


class Answers(NamedTuple, Generic[T]):
    values: list[T]
    crashes: list[Crash]

    @property
    def faults(self) -> list[Finding]:
        return [crash.as_finding() for crash in self.crashes]


class _Implementation(NamedTuple):
    plugin: str
    function: Callable[..., object]
    parameters: tuple[str, ...]
    options: dict[str, Any]

    @property
    def file(self) -> Path | None:
        name = getattr(self.function, "__globals__", {}).get("__file__")
        return Path(name) if name else None


class Plugins:
    """The plugins of one task.

    A worker that unpickles this loads them again. It runs the task's own from `sources`, as they were first read.
    """

    def __init__(
        self, task: Task | None = None, trusted: bool = True, sources: dict[Path, bytes] | None = None
    ) -> None:
        self._task, self._trusted, self._sources = task, trusted, sources or {}
        self._manager, self._folders = load_plugins(task if trusted else None, self._sources)
        self._implementations_by_hook: dict[str, list[_Implementation]] = {}
        self._named_agents: dict[str, type[Agent] | None] = {}

    def __reduce__(self) -> tuple[type["Plugins"], tuple[object, ...]]:
        return Plugins, (self._task, self._trusted, self._sources)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    def own_files(self) -> list[Path]:
        """The task's own plugins, and the modules that they have imported from beside themselves so far."""
        if not self._folders:
            return []
        use_folders(self._folders)
        return [*self._sources, *neighbour_files()]

    def ask(self, hook: str, expected: type[T] | tuple[type[T], ...], /, **arguments: object) -> Answers[T]:
        """Every plugin's values, in order of precedence. A value of the wrong type counts as a crash."""
        return self._ask_each(self._implementations(hook), hook, expected, arguments)

    def ask_in_turn(self, hook: str, output: object, /, **arguments: object) -> Answers[Replacement]:
        """Pass `output` from one plugin to the next, each of which may replace it. A crash ends that."""
        values: list[Replacement] = []
        for implementation in self._implementations(hook):
            if values:
                output = values[-1].output
            answers = self._ask_each([implementation], hook, Replacement, {**arguments, "output": output})
            values += answers.values
            if answers.crashes:
                return Answers(values, answers.crashes)
        return Answers(values, [])

    def _ask_each(
        self,
        implementations: list[_Implementation],
        hook: str,
        expected: type[T] | tuple[type[T], ...],
        arguments: dict[str, object],
    ) -> Answers[T]:
        values: list[T] = []
        crashes = []
        if self._folders:
            use_folders(self._folders)
        for plugin, function, parameters, options in implementations:
            arguments["options"] = options
            try:
                answer = function(**{name: arguments[name] for name in parameters if name in arguments})
                if answer is not None:
                    values += _values(answer, expected)
            except (Exception, SystemExit) as error:
                crashes.append(Crash(plugin, hook, f"{type(error).__name__}: {error}"[:500]))
        return Answers(values, crashes)

    def declared(self, hook: str, expected: type[T], /, **arguments: object) -> list[T]:
        """The answers to a hook that nothing can go on without."""
        values, crashes = self.ask(hook, expected, **arguments)
        if crashes:
            raise UsageError(str(crashes[0]))
        return values

    @cached_property
    def file_types(self) -> list[FileType]:
        return self.declared("prespawn_file_types", FileType)

    @cached_property
    def extensions(self) -> tuple[str, ...]:
        return tuple(extension for file_type in self.file_types for extension in file_type.extensions)

    @cached_property
    def signatures(self) -> list[Signature]:
        return self.declared("prespawn_error_signatures", Signature)

    @cached_property
    def codes(self) -> dict[str, FindingCode]:
        declared = self.declared("prespawn_finding_codes", FindingCode)
        return {entry.code: entry for entry in (*CODES, *reversed(declared))}

    @cached_property
    def agents(self) -> dict[str, type[Agent]]:
        """Adapters by name, in order of precedence."""
        agents: dict[str, type[Agent]] = {}
        for agent in self._adapters(None):
            agents.setdefault(agent.name, agent)
        return agents

    def agent_named(self, name: str) -> type[Agent] | None:
        """One adapter, without the cost of importing all the others."""
        if name not in self._named_agents:
            named = [agent for agent in self._adapters(name) if agent.name == name]
            self._named_agents[name] = named[0] if named else None
        return self._named_agents[name]

    def _adapters(self, name: str | None) -> list[type[Agent]]:
        return cast(list[type[Agent]], self.declared("prespawn_agents", type, name=name))

    def version(self, hook: str) -> str:
        """Changes whenever the answers to `hook` might: with a plugin's options or source, or any package's version."""
        digest = sha256(digest_of_distributions())
        for implementation in self._implementations(hook):
            digest.update(repr((implementation.plugin, implementation.options)).encode())
            if implementation.file:
                for source in source_of(implementation.file, self._sources):
                    digest.update(source)
        return digest.hexdigest()[:16]

    def _implementations(self, hook: str) -> list[_Implementation]:
        """Worked out once, since some hooks are asked for every file or event."""
        if hook not in self._implementations_by_hook:
            named = self._task.plugins if self._task else {}
            options = {f"{name}.py": values for name, values in named.items()} | named
            caller: pluggy.HookCaller = getattr(self._manager.hook, hook)
            self._implementations_by_hook[hook] = [
                _Implementation(
                    impl.plugin_name, impl.function, impl.argnames + impl.kwargnames, options.get(impl.plugin_name, {})
                )
                for impl in reversed(caller.get_hookimpls())
            ]
        return self._implementations_by_hook[hook]


def _values(answer: Any, expected: type[T] | tuple[type[T], ...]) -> Iterator[T]:
    is_several = not isinstance(answer, str | dict) and hasattr(answer, "__iter__")
    values = answer if is_several else [answer]
    for value in values:
        if not isinstance(value, expected):
            raise TypeError(f"it returned a {type(value).__name__}, not a {_names_of(expected)}")
        # Nothing checks a struct's fields when it is made, and a wrong one would crash us, or be kept in the ledger.
        is_data = isinstance(value, Struct) and not isinstance(value, Command | Replacement)
        yield checked(value) if is_data else value


def _names_of(expected: type | tuple[type, ...]) -> str:
    if isinstance(expected, tuple):
        return " or ".join(kind.__name__ for kind in expected)
    return expected.__name__
