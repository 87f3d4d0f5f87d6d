"""What a hook may know and ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from prespawn.core.failures import Signature
from prespawn.core.files import FileType, InputFile, Sidecar
from prespawn.core.findings import Finding
from prespawn.core.model import Candidate, Model
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent

# "static" is `check --static`: ask no server and run no script. "scan" is as strict.
Mode = Literal["check", "static", "scan", "run", "hook", "classify", "command"]


class Context(Protocol):
    """One task, as far as it has come. A relative path is taken from the task's workdir."""

    task: Task
    mode: Mode
    agent: Agent | None  # None when no command is known
    cache_dir: Path
    state: dict[str, Any]  # lasts for one check or run, through its retries; keep yours under your plugin's name
    attempt_state: dict[str, Any]  # the same, but emptied before each attempt

    @property
    def model(self) -> Model:
        """The candidate being judged, then the one chosen. It is empty before that, and in a scan with no model."""

    @property
    def file_types(self) -> Sequence[FileType]:
        """Every plugin's."""

    @property
    def signatures(self) -> Sequence[Signature]:
        """Every plugin's, users' plugins first."""

    def file_type(self, path: str | Path) -> FileType | None:
        """The type that its name, or that of the file it links to, claims."""

    def files_below(self, folder: Path, max_entries: int | None = None) -> list[Path]:
        """The files of a known type below `folder`, in order, less what git ignores and installed dependencies.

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

    def is_sidecar(self, path: str | Path) -> bool:
        """Whether prespawn made this file for the agent to read."""

    def resolve(self, candidate: Candidate) -> Model:
        """Everything known of a model, from the task, the ledger and every plugin."""

    def lessons(self, name: str) -> Sequence[tuple[Candidate, str]]:
        """Each place where this model has refused images as such, with the evidence."""

    def forget(self, name: str) -> int:
        """Unlearn those refusals, and return how many there were."""
