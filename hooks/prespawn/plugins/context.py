"""What a hook may know and ask for."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from prespawn.core.copies import Converted
from prespawn.core.events import Replacement, ToolCall
from prespawn.core.failures import Signature
from prespawn.core.files import FileType, InputFile, Sidecar
from prespawn.core.findings import Finding
from prespawn.core.model import Candidate, Model
from prespawn.core.opens import Opens
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent

# The command that is running; "static" is `check --static`. To know what it allows, ask `Context.can`.
Mode = Literal["check", "static", "scan", "run", "hook", "classify", "convert", "command"]


class Abilities(NamedTuple):
    """What the running command allows."""

    run_project_code: bool = True  # load the task's own plugins
    run_scripts: bool = True
    ask_servers: bool = True
    make_sidecars: bool = True
    keep_records: bool = True  # write to the ledger, and hold a task's past against it
    take_time: bool = True  # False while an agent waits for a hook that starts anew for each tool call
    leave_open_copies: bool = True  # keep the unlocked copies of locked files until `prune` removes them


ABILITIES: dict[Mode, Abilities] = {
    "check": Abilities(),
    "static": Abilities(run_scripts=False, ask_servers=False, keep_records=False, leave_open_copies=False),
    "scan": Abilities(
        run_project_code=False, run_scripts=False, ask_servers=False, make_sidecars=False, keep_records=False
    ),
    "run": Abilities(leave_open_copies=False),
    "convert": Abilities(keep_records=False, leave_open_copies=False),
    "hook": Abilities(take_time=False),
    "classify": Abilities(),
    "command": Abilities(),
}


class Context(Protocol):
    """One task, as far as it has come. A relative path is taken from the task's workdir."""

    task: Task
    mode: Mode
    can: Abilities
    env: Mapping[str, str]  # the caller's environment, which need not be this process's
    agent: Agent | None  # None when no command is known
    cache_dir: Path
    state: dict[str, Any]  # lasts for one check or run, through its retries; keep yours under your plugin's name
    attempt_state: dict[str, Any]  # the same, but emptied before each attempt

    @property
    def model(self) -> Model:
        """The candidate being judged, then the one chosen. It is empty before that, and in a scan with no model."""

    @property
    def opens(self) -> Opens:
        """What the agent's own tools can open. It claims nothing when no client is known."""

    @property
    def file_types(self) -> Sequence[FileType]:
        """The file types of all plugins."""

    @property
    def signatures(self) -> Sequence[Signature]:
        """The error signatures of all plugins, with those of users' plugins first."""

    def file_type(self, path: str | Path) -> FileType | None:
        """The type that its name, or that of the file it links to, claims."""

    def head_of(self, path: str | Path) -> bytes:
        """The first 8 KiB of a file. Nothing for a pipe or a device, or for a file that cannot be opened."""

    def true_name(self, path: str | Path) -> str:
        """`path`, with the extension added that its first bytes call for when its name claims no type."""

    def files_below(self, folder: Path, max_entries: int | None = None) -> list[Path]:
        """The files of a known type below `folder`, in order, without ignored files and installed dependencies.

        Raises OverflowError on meeting more than `max_entries` names.
        """

    def inspect(self, path: str | Path) -> InputFile:
        """Facts about a file, from the cache or a worker."""

    def judge(self, path: str | Path) -> Sequence[Finding]:
        """All findings on a file for the current model, with the task's `severity` applied."""

    def withholds(self, path: str | Path) -> bool:
        """Whether the model is never to see these bytes: reading is forbidden, or it gets text in their place."""

    def sidecar(self, path: str | Path) -> Sidecar | None:
        """The file's text, made on demand. None when it has no text form, when extraction fails, and in a scan."""

    def converts(self, path: str | Path) -> bool:
        """Whether the task lets copies stand in for this file. Never in a scan."""

    def convert(self, path: str | Path) -> Converted | Finding | None:
        """What the model gets in place of the file, made on demand; or why converting it failed.

        None if it needs no copy, or the task allows none. Do not ask from `prespawn_judge_file`, which this asks.
        """

    def is_sidecar(self, path: str | Path) -> bool:
        """Whether prespawn made this file for the agent to read."""

    def screen(
        self, call: ToolCall, output: object, veto: Callable[[InputFile], Finding | None] | None = None
    ) -> Replacement | None:
        """A tool's result with its unfit media converted or replaced; None if it has none. The record says so.

        `veto` is shown each image or document that is fit by itself, and withholds it by returning a Finding.
        """

    def resolve(self, candidate: Candidate) -> Model:
        """Everything known of a model, from the task, the ledger and every plugin."""

    def say(self, message: str) -> None:
        """Tell the user something, on stderr or in the caller's log. Secrets in it are masked."""

    def lessons(self, name: str) -> Sequence[tuple[Candidate, str]]:
        """Each place where this model has refused images as such, with the evidence."""

    def forget(self, name: str) -> int:
        """Unlearn those refusals, and return how many there were."""
