"""What a hook may know and ask for."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from prespawn.core.allowance import Allowance
from prespawn.core.failures import Signature
from prespawn.core.files import FileType, InputFile, Sidecar
from prespawn.core.findings import Finding
from prespawn.core.model import Candidate, Model
from prespawn.core.opens import Opens
from prespawn.core.presentation import Converted, Presentation
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent


class Abilities(NamedTuple):
    """What the running command allows."""

    run_project_code: bool = True  # load the task's own plugins
    run_scripts: bool = True
    ask_servers: bool = True
    make_sidecars: bool = True
    keep_records: bool = True  # write to the ledger, and hold a task's past against it
    take_time: bool = True  # False while an agent waits for a hook that starts anew for each tool call
    leave_open_copies: bool = True  # keep the unlocked copies of locked files until `prune` removes them
    deny_calls: bool = True  # False for an agent that the caller starts itself, with no hook installed


ABILITIES = {
    "check": Abilities(),
    "verdict": Abilities(leave_open_copies=False),  # a check that tells nobody where its texts and copies are
    "static": Abilities(run_scripts=False, ask_servers=False, keep_records=False, leave_open_copies=False),
    "scan": Abilities(
        run_project_code=False, run_scripts=False, ask_servers=False, make_sidecars=False, keep_records=False
    ),
    # A scan, once it has zips or mails to open.
    "unpack": Abilities(
        run_project_code=False, run_scripts=False, ask_servers=False, keep_records=False, leave_open_copies=False
    ),
    "run": Abilities(leave_open_copies=False),
    "convert": Abilities(keep_records=False, leave_open_copies=False),
    "hook": Abilities(take_time=False),
    "explain": Abilities(run_scripts=False, keep_records=False),
}


class Context(Protocol):
    """One task, as far as it has come. A relative path is taken from the task's workdir."""

    @property
    def task(self) -> Task: ...

    @property
    def can(self) -> Abilities: ...

    @property
    def env(self) -> Mapping[str, str]:
        """The caller's environment, which need not be this process's."""

    @property
    def agent(self) -> Agent | None:
        """None when no command is known."""

    @property
    def cache_dir(self) -> Path: ...

    @property
    def state(self) -> dict[str, Any]:
        """It lasts for one check or run, through its retries. Keep yours under your plugin's name."""

    @property
    def attempt_state(self) -> dict[str, Any]:
        """The same, but emptied before each attempt."""

    @property
    def allowance(self) -> Allowance:
        """The limits on what this model may be sent through this client."""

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

    def files_below(self, folder: Path, max_entries: int | None = None, *, everything: bool = False) -> list[Path]:
        """The files of a known type below `folder`, in order, without ignored files and installed dependencies.

        With `everything`, also those of other types and those that git ignores.
        Raises OverflowError on meeting more than `max_entries` names.
        """

    def inspect(self, path: str | Path) -> InputFile:
        """Facts about a file, from the cache or a worker."""

    def present(self, path: str | Path, *, with_text: bool = False) -> Presentation:
        """What the model gets for this file. `with_text` adds its text, also where the model would not need that.

        This asks `prespawn_judge_file`, so do not call it or `convert` from that hook.
        """

    def convert(self, path: str | Path) -> Converted | Finding | None:
        """Its Presentation's copies, or why converting failed. None if it needs no copy, or the task allows none."""

    def sidecar(self, path: str | Path) -> Sidecar | None:
        """The file's text, made on demand. None when it has none or may not be handed over, and in a scan."""

    def may_hand_over(self, path: str | Path) -> bool:
        """Whether the agent may be told what a file holds: it is an input, or the client would let it be read."""

    def is_sidecar(self, path: str | Path) -> bool:
        """Whether prespawn made this file for the agent to read."""

    def resolve(self, candidate: Candidate) -> Model:
        """Everything known of a model, from the task, the ledger and every plugin."""

    def say(self, message: str) -> None:
        """Tell the user something, on stderr or in the caller's log. Secrets in it are masked."""

    def image_refusals(self, name: str) -> Sequence[tuple[Candidate, str]]:
        """Each place where this model has refused images as such, with the evidence."""

    def forget_image_refusals(self, name: str) -> int:
        """Unlearn those refusals, and return how many there were."""


class Command(Struct, frozen=True, kw_only=True):
    """`run` gets the parsed flags and a context for the current folder's project, and returns the exit code.

    `--state-dir` and `--cache-dir` are accepted anywhere on the line and reach it through the context.
    """

    name: str
    summary: str
    example: str
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace, Context], int]
