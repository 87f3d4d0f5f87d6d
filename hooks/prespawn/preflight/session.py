"""One task with its plugins, caches, model and client: the Context that hooks are given."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from prespawn.core.allowance import Allowance
from prespawn.core.errors import UsageError
from prespawn.core.events import Decision, Deny, ToolCall
from prespawn.core.failures import Signature
from prespawn.core.files import Sidecar
from prespawn.core.findings import Finding
from prespawn.core.model import Candidate, Model
from prespawn.core.opens import Opens
from prespawn.core.presentation import Converted, Presentation
from prespawn.core.task import Task
from prespawn.core.text import suggestion
from prespawn.files.contents import stamp_of
from prespawn.files.derived import Derived
from prespawn.files.derived_folders import DerivedFolders
from prespawn.files.hand_over import is_named_as_a_text
from prespawn.files.inspection import Inspector
from prespawn.files.lookup import FileLookup
from prespawn.plugins.agent import Agent, Launch
from prespawn.plugins.calling import Plugins
from prespawn.plugins.context import ABILITIES, Abilities
from prespawn.preflight.launch import AgentCommand, launch_of_client
from prespawn.preflight.models import Refusals, first_hand, merged
from prespawn.preflight.presenter import Presenter
from prespawn.state.cache import Cache
from prespawn.state.host import Host
from prespawn.state.ledger import Ledger
from prespawn.state.places import cache_folder, state_folder
from prespawn.task.load import Options

_PRESENTATIONS_KEPT = 10_000  # a Guard may live for days, and each screenshot is a new file


@dataclass(frozen=True, kw_only=True)
class Session(FileLookup):
    """The members that plugins may use are described in `prespawn.Context`.

    For another model or attempt there is another session, made with `replace`, which shares the caches.
    """

    can: Abilities
    host: Host
    cache_dir: Path
    ledger: Ledger
    derived: Derived
    command: AgentCommand | None = None
    agent: Agent | None = None
    candidate: Candidate = field(default_factory=Candidate)  # as the task names it
    find_model: Callable[[], Model] = Model  # most tool calls need no model, and finding it may mean asking a server
    find_inputs: Callable[[], Collection[str]] = tuple  # the absolute paths of the task's own inputs
    named_by_host: set[str] = field(default_factory=set)  # the absolute paths of the inputs of a session's prompts
    is_unnamed: bool = False  # the task's id is provisional, until a host's first prompt gives it one
    read_checks: list[Callable[[Path], bool]] = field(default_factory=list)  # what a Guard's owner adds to `may_read`
    refusals: Refusals = field(default_factory=Refusals)
    patience: float | None = None  # seconds that the agent is kept waiting for a sidecar
    others_outputs: frozenset[str] = frozenset()  # the absolute paths that the other tasks of a batch are to write
    state: dict[str, Any] = field(default_factory=dict)
    attempt_state: dict[str, Any] = field(default_factory=dict)
    presentations: dict[object, tuple[str, Presentation]] = field(default_factory=dict)  # each with its file's stamp

    def with_model(self, model: Model) -> Self:
        return replace(self, find_model=lambda: model)

    def with_model_on_demand(self, find: Callable[[], Model]) -> Self:
        return replace(self, find_model=cache(find))

    # The user, the client and the plugins

    @property
    def env(self) -> Mapping[str, str]:
        return self.host.env

    @property
    def caller_env(self) -> Mapping[str, str]:
        """The environment that the agent's command was given with, which still holds any passwords."""
        return self.command.env if self.command else self.env

    def say(self, message: str) -> None:
        self.host.say(message)

    @cached_property
    def opens(self) -> Opens:
        return self.agent.opens(self.caller_env) if self.agent else Opens()

    def launch_for(self, candidate: Candidate) -> Launch:
        """How the agent is started, as far as that is known."""
        if self.command:
            return self.command.launch(self.task, candidate)
        return Launch(command=(self.agent.name if self.agent else "",), env=dict(self.env), cwd=self.task.workdir)

    @property
    def is_hosted(self) -> bool:
        """Whether a host will send the agent its prompts."""
        return bool(self.command and self.command.adapter().is_session(self.launch_for(self.candidate)))

    @property
    def signatures(self) -> Sequence[Signature]:
        return self.plugins.signatures

    def decide(self, call: ToolCall) -> Decision:
        """A plugin that crashed might have had a reason to refuse the call, so that is a reason too."""
        denials, crashes = self.plugins.ask("prespawn_pre_tool_use", Deny, call=call, context=self)
        denials += [Deny(f"prespawn could not check this call: {crash}", code="check-crashed") for crash in crashes]
        return Decision(denials=tuple(denials), enforced=self.task.enforce != "observe")

    # What the model gets for a file

    @property
    def allowance(self) -> Allowance:
        return self._allowance_for(self.model) if self.refusals.count else self._first_allowance

    @cached_property
    def _first_allowance(self) -> Allowance:
        return self._allowance_for(self.find_model())

    def _allowance_for(self, model: Model) -> Allowance:
        return Allowance(self.task.limits, model, self.opens, self.agent.name if self.agent else None)

    @property
    def presenter(self) -> Presenter:
        return Presenter(
            files=self,
            allowance=self.allowance,
            derived=self.derived if self.can.make_sidecars else None,
            ask_judges=self._ask_judges,
            may_hand_over=self.may_hand_over,
            passwords=self.caller_env,
            patience=self.patience,
        )

    def present(self, path: str | Path, *, with_text: bool = False) -> Presentation:
        shown = self._recall(path) or self.keep(self.presenter.present_all([self.inspect(path)])[0])
        return self.presenter.with_texts([shown])[0] if with_text and shown.text is None else shown

    def keep(self, shown: Presentation) -> Presentation:
        """Remember it for as long as its file, the model and the client stay the same."""
        if len(self.presentations) >= _PRESENTATIONS_KEPT:
            self.presentations.clear()
        if not (shown.text and shown.text.pending):
            path = shown.file.path
            self.presentations[self._key(path)] = (self.inspected(path).contents.stamp, shown)
        return shown

    def _recall(self, path: str | Path) -> Presentation | None:
        stamp, shown = self.presentations.get(self._key(path), ("", None))
        if shown is None or not stamp or stamp != stamp_of(self.locate(path)):
            return None
        members = [member.path for member in shown.text.members] if shown.text else []
        paths = filter(None, (shown.file.sidecar, *shown.file.copies, *members))
        return shown if all(map(os.path.exists, paths)) else None

    def _key(self, path: str | Path) -> object:
        client = self.agent.name if self.agent else None
        return os.path.normpath(self.task.workdir / path), self.model, client, self.refusals.count

    def _ask_judges(self, shown: Presentation) -> list[Finding]:
        answers = self.plugins.ask("prespawn_judge_file", Finding, file=shown.file, presentation=shown, context=self)
        return [*answers.values, *answers.faults, *self.refusals.findings_on(shown.file, self.model)]

    def convert(self, path: str | Path) -> Converted | Finding | None:
        shown = self.present(path)
        return shown.converted or shown.not_converted

    def sidecar(self, path: str | Path) -> Sidecar | None:
        presenter = self.presenter
        return presenter.with_texts([presenter.outline(self.inspect(path))])[0].text

    def may_hand_over(self, path: str | Path) -> bool:
        located = self.task.workdir / path
        if os.path.normpath(located) in self.find_inputs() or self.derived.folders.holds(self.locate(path)):
            return True
        launch = self.launch_for(self.candidate)
        if self.agent and not self.command:
            launch = launch_of_client(type(self.agent), self.host, launch)
        agent = self.agent or Agent()
        # A host may have rules that nobody else can see, so its agent gets only what a prompt has named.
        if agent.is_session(launch) and os.path.normpath(located) not in self.named_by_host:
            return False
        return agent.may_read(launch, located) and all(check(located) for check in self.read_checks)

    def is_sidecar(self, path: str | Path) -> bool:
        located = self.locate(path)
        return is_named_as_a_text(located) and self.derived.folders.holds(located)

    # Models

    @property
    def model(self) -> Model:
        return self.refusals.applied_to(self.find_model())

    def resolve(self, candidate: Candidate) -> Model:
        model, faults = self.resolve_with_faults(candidate)
        if faults:
            raise UsageError(faults[0].message)
        return model

    def resolve_with_faults(self, candidate: Candidate) -> tuple[Model, list[Finding]]:
        answers = self.plugins.ask("prespawn_resolve_model", Model, candidate=candidate, context=self)
        refusals = self.image_refusals(candidate.name) if candidate.name else ()
        return merged(candidate.name, [*first_hand(candidate, refusals), *answers.values]), answers.faults

    def image_refusals(self, name: str) -> Sequence[tuple[Candidate, str]]:
        try:
            return self.ledger.image_refusals(name)
        except UsageError as error:  # it may be another user's, and a scan or a hook needs nothing else from it
            self.say(f"going on without what earlier runs have learned: {error}")
            return ()

    def forget_image_refusals(self, name: str) -> int:
        return self.ledger.forget_image_refusals(name)


@contextmanager
def open_session(
    task: Task,
    mode: str,
    options: Options,
    *,
    host: Host | None = None,
    plugins: Plugins | None = None,
    command: AgentCommand | None = None,
    sidecar_dir: Path | None = None,
    deep: bool = True,
    jobs: int | None = None,
) -> Iterator[Session]:
    """`mode` is a key of ABILITIES."""
    can, host = ABILITIES[mode], host or Host.this_process()
    plugins = plugins or Plugins(task, trusted=can.run_project_code)
    _refuse_unknown_codes(task, plugins)
    cache_dir = cache_folder(options.get("cache_dir"), host)
    # An installed hook's folder is in the client's settings, so it is the project's. Any other task has its own.
    owner = str(task.root) if mode == "hook" else f"{task.root}\0{task.id}"
    # A client may read in one folder only, so a task with passwords keeps all its texts with its open copies.
    is_private = mode in ("convert", "unpack") or (bool(task.password_env) and can.make_sidecars)
    folders = DerivedFolders(cache_dir, owner, private=is_private, lasting=can.leave_open_copies, chosen=sidecar_dir)
    if mode == "hook" and sidecar_dir:
        folders.let_prune_find(sidecar_dir)
    with closing(folders), closing(Cache(cache_dir)) as inspections:
        yield Session(
            task=task,
            plugins=plugins,
            inspector=Inspector(task, plugins, inspections, deep=deep, jobs=jobs),
            can=can,
            host=host,
            cache_dir=cache_dir,
            ledger=Ledger(state_folder(options.get("state_dir"), host)),
            derived=Derived(task, plugins, folders),
            command=command,
            agent=command.adapter() if command else None,
        )


def _refuse_unknown_codes(task: Task, plugins: Plugins) -> None:
    """A misspelt code in `severity` would change nothing.

    A task's own plugins may use codes that they do not declare, so such a task is refused only for a near miss.
    """
    for code in task.severity:
        if code in plugins.codes:
            continue
        hint = suggestion(code, plugins.codes, likeness=0.9 if task.plugins else 0.6)
        if hint or not task.plugins:
            origin = task.origins.get(f"severity.{code}", task.id)
            raise UsageError(f'{origin}: unknown finding code "{code}"{hint}')
