"""One task's plugins, caches and current model: the Context that hooks are given."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from prespawn.core.copies import Converted
from prespawn.core.errors import UsageError
from prespawn.core.events import Replacement, ToolCall
from prespawn.core.failures import Signature
from prespawn.core.files import InputFile, Sidecar
from prespawn.core.findings import Finding, blocks
from prespawn.core.model import Candidate, Model
from prespawn.core.opens import Opens
from prespawn.core.task import Task
from prespawn.files.inspection import Inspector
from prespawn.files.lookup import FileLookup
from prespawn.files.stores import Stores
from prespawn.plugins.agent import Agent
from prespawn.plugins.calling import Plugins
from prespawn.plugins.context import ABILITIES, Mode
from prespawn.preflight import models
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.severity import refuse_unknown_codes, settled
from prespawn.state.host import Host
from prespawn.state.ledger import Ledger
from prespawn.state.places import cache_folder, state_folder
from prespawn.task.load import Options

if TYPE_CHECKING:
    from prespawn.preflight.screening import Screener, Veto

_SIDECAR_PATIENCE = 10  # seconds that a running agent is kept waiting for a sidecar; enough for some 3,000 pages


class Session(FileLookup):
    """The methods that plugins may use are described in `prespawn.Context`.

    A session never changes. For another model or attempt there is another, which shares its plugins and caches.
    """

    def __init__(
        self,
        task: Task,
        mode: Mode,
        options: Options,
        *,
        host: Host | None = None,
        plugins: Plugins | None = None,
        command: AgentCommand | None = None,
        deep: bool = False,
        jobs: int | None = None,
        others_outputs: frozenset[str] = frozenset(),
    ) -> None:
        self.mode, self.can = mode, ABILITIES[mode]
        self.host = host or Host.this_process()
        self.env = self.host.env
        self.command = command
        self.agent = command.adapter() if command else None
        self.others_outputs = others_outputs  # the absolute paths that the other tasks of a batch are to write
        self.state: dict[str, Any] = {}
        self.attempt_state: dict[str, Any] = {}
        self.refused_modalities: frozenset[str] = frozenset()  # withheld from tools' results after a recovery
        self._refusals: Mapping[str, str] = {}  # what the provider said in this run, by content hash or by kind
        self._find_model: Callable[[], Model] = Model
        self._sidecar_patience: float | None = None

        plugins = plugins or Plugins(task, trusted=self.can.run_project_code)
        self.cache_dir = cache_folder(options.get("cache_dir"), self.host)
        self.ledger = Ledger(state_folder(options.get("state_dir"), self.host))
        refuse_unknown_codes(task, plugins.codes)
        is_private = _is_private(task, mode)
        self.stores = Stores(task, plugins, self.cache_dir, private=is_private, lasting=self.can.leave_open_copies)
        self.sidecars = self.stores.sidecars
        super().__init__(task, plugins, Inspector(task, plugins, self.stores.inspections, deep=deep, jobs=jobs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stores.close()

    # Derived sessions

    def with_model(self, model: Model) -> Self:
        return self._with(_find_model=lambda: model)

    def with_model_on_demand(self, find: Callable[[], Model]) -> Self:
        """Most tool calls are decided without knowing the model, and finding it may mean asking a server."""
        return self._with(_find_model=cache(find))

    def with_prompt(self, prompt: str) -> Self:
        """For a prompt that is typed later on. Its files are the only inputs."""
        return self._with(task=replace(self.task, description=prompt, attachments=()))

    def with_agent(self, agent: Agent) -> Self:
        return self._with(agent=agent)

    def with_refusals(self, refusals: Mapping[str, str], modalities: Iterable[str] = ()) -> Self:
        refused_modalities = self.refused_modalities.union(modalities)
        return self._with(_refusals={**self._refusals, **refusals}, refused_modalities=refused_modalities)

    def for_attempt(self, agent: Agent | None) -> Self:
        return self._with(agent=agent, attempt_state={}, _sidecar_patience=_SIDECAR_PATIENCE)

    def with_attempt_state(self, state: dict[str, Any]) -> Self:
        return self._with(attempt_state=state)

    def _with(self, **values: object) -> Self:
        other = copy(self)
        vars(other).update(values)
        return other

    # The user, the client and the plugins

    def say(self, message: str) -> None:
        self.host.say(message)

    @property
    def opens(self) -> Opens:
        if self.agent is None:
            return Opens()
        return self.agent.opens(self.caller_env)

    @property
    def caller_env(self) -> Mapping[str, str]:
        """The environment that the agent's command was given with, which still holds any passwords."""
        return self.command.env if self.command else self.env

    @property
    def signatures(self) -> Sequence[Signature]:
        return self.plugins.signatures

    # What stands in for a file

    def withholds(self, path: str | Path) -> bool:
        if self._is_forbidden_to_read(path):
            return True
        file_type = self.true_type(path)
        if file_type is None or not file_type.has_text or file_type.modality is None:
            return False
        if self.model.refuses(file_type.modality):
            return True
        return self.agent is not None and self.opens.refuses(file_type.modality, self.inspect(path).bytes)

    def _is_forbidden_to_read(self, path: str | Path) -> bool:
        if not self.task.forbidden:
            return False
        return bool(self.task.forbids("read", path) or self.task.forbids("read", self.true_name(path)))

    def wants_sidecar(self, path: str | Path) -> bool:
        """Whether the model needs this file's text, because the client cannot send the file, or only with trouble."""
        if not self.has_text_form(path):
            return False
        if self.withholds(path) or self.is_opaque(path):
            return True
        file = self.inspect(path)
        return file.kind == "pdf" and self.opens.is_too_much_at_once(file.pages, file.bytes)

    def has_text_form(self, path: str | Path) -> bool:
        """Whether it is worth asking the plugins for this file's text."""
        if not self.can.make_sidecars:
            return False
        file_type = self.true_type(path)
        if file_type is None or not file_type.has_text:
            return False
        contents, inspection = self.inspected(path)
        return contents.sha256 is not None and not blocks(self.settle(inspection.faults))

    def sidecar(self, path: str | Path) -> Sidecar | None:
        if not self.has_text_form(path):
            return None
        made = self.sidecars.make(self.locate(path), self.inspected(path).contents, self._sidecar_patience)
        return made if isinstance(made, Sidecar) else None

    def converts(self, path: str | Path) -> bool:
        return self.can.make_sidecars and (self.task.convert or self.password_variable(path) is not None)

    def convert(self, path: str | Path) -> Converted | Finding | None:
        if not self.converts(path):
            return None
        from prespawn.preflight.conversion import convert_all

        return convert_all(self, [str(path)]).get(str(path))

    def password_variable(self, path: str | Path) -> str | None:
        """The variable that holds this file's password. The last glob wins, as a task's come after its project's."""
        if not self.task.password_env:
            return None
        from prespawn.files.globs import Globs

        for glob, variable in reversed(self.task.password_env.items()):
            if Globs([glob], self.task.glob_folders).matches(self.locate(path)):
                return variable
        return None

    def is_sidecar(self, path: str | Path) -> bool:
        located = self.locate(path)
        return located.endswith(".txt") and Path(os.path.realpath(located)).parent == self.sidecars.folder.resolve()

    # Judgement

    def judge(self, path: str | Path) -> Sequence[Finding]:
        inspected = self.inspected(path)
        file = self.describe(path, inspected)
        faults = self.settle(inspected.inspection.faults, file)
        if blocks(faults):
            return faults
        findings = [*faults, *self.judge_sound(file)]
        failure = self.sidecars.failure(self.locate(path), inspected.contents)
        return findings + self.settle([failure], file) if failure else findings

    def judge_sound(self, file: InputFile) -> list[Finding]:
        """The findings that depend on the model and the policy."""
        answers = self.plugins.ask("prespawn_judge_file", Finding, file=file, context=self)
        findings = [*answers.values, *answers.faults]
        refusal = self._refusals.get(file.sha256 or "") or self._refusals.get(file.kind or "")
        if refusal:
            fix = "go on without reading it, or extract what you need with a command-line tool"
            findings.append(Finding("input-rejected-before", f"was refused by the provider: {refusal}", fix))
        return self.settle(findings, file)

    def settle(self, findings: Iterable[Finding], file: InputFile | None = None) -> list[Finding]:
        """Give each finding its path, its fix and its severity for this task, and drop the ignored ones."""
        results = [settled(finding, file, self.task, self.plugins.codes) for finding in findings]
        return [finding for finding in results if finding is not None]

    # Media with no file

    @property
    def screener(self) -> "Screener":
        from prespawn.preflight.screening import Screener

        screener: Screener = self.attempt_state.setdefault("screener", Screener())
        return screener

    def screen(self, call: ToolCall, output: object, veto: "Veto | None" = None) -> Replacement | None:
        return self.screener.screen_result(self, call, output, veto)

    # Models

    @property
    def model(self) -> Model:
        return self._find_model()

    def resolve(self, candidate: Candidate) -> Model:
        model, faults = self.resolve_with_faults(candidate)
        if faults:
            raise UsageError(faults[0].message)
        return model

    def resolve_with_faults(self, candidate: Candidate) -> tuple[Model, list[Finding]]:
        answers = self.plugins.ask("prespawn_resolve_model", Model, candidate=candidate, context=self)
        lessons = self.lessons(candidate.name) if candidate.name else ()
        return models.merged(candidate.name, [*models.first_hand(candidate, lessons), *answers.values]), answers.faults

    def lessons(self, name: str) -> Sequence[tuple[Candidate, str]]:
        try:
            return self.ledger.lessons(name)
        except UsageError as error:  # it may be another user's, and a scan or a hook needs nothing else from it
            self.say(f"going on without what earlier runs have learned: {error}")
            return ()

    def forget(self, name: str) -> int:
        return self.ledger.forget(name)


def _is_private(task: Task, mode: Mode) -> bool:
    """Whether sidecars and copies must stay out of the cache folder, which CI saves.

    A client is allowed to read in one folder only, so a task with passwords keeps all of them with its open copies.
    `convert` hands over all that it makes, and an agent may run it on an open copy.
    """
    if mode == "convert":
        return True
    return bool(task.password_env) and ABILITIES[mode].make_sidecars
