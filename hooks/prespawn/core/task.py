"""A task, after every file and flag has been merged."""

import os
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from prespawn.core.model import Candidate, Limits


class LoopGuardSettings(Struct, frozen=True):
    threshold: int = 3  # twice can be a deliberate second try; 0 turns the guard off
    action: Literal["stop", "warn"] = "stop"
    repeats: int = 10  # calls in a row that bring nothing new; none of 1,271 successful public runs had so many


class ToolSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What one of the user's tools does. `reads`, `writes` and `command` name its arguments."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    command: str | None = None
    waits: bool = False


class RetrySettings(Struct, frozen=True):
    max_attempts: int = 1
    backoff: float = 2.0  # seconds before the second attempt; it doubles each time


class VerifySettings(Struct, frozen=True):
    test_command: str | None = None
    test_globs: tuple[str, ...] = ()
    when_no_tests: Literal["skip", "fail"] = "skip"
    score_command: str | None = None
    pass_score: float = 80
    min_retry_score: float = 55


class ScanSettings(Struct, frozen=True):
    """Both are relative to the project's root."""

    exclude: tuple[str, ...] = ()
    baseline: str | None = None


class Task(Struct, frozen=True, kw_only=True):
    """The keys of a task file, in normal form: durations are seconds, sizes bytes, extensions like ".pdf"."""

    id: str
    root: Path  # the project's
    workdir: Path
    folder: Path | None = None  # the task file's, else the one that prespawn was called from
    started_in: Path | None = None  # the task's own workdir, when its agent is told to work in another, as by `--cd`
    sources: tuple[Path, ...] = ()  # every file that was merged, in order
    origins: dict[str, str] = {}  # "limits.pdf_pages" -> "task.yaml:7"

    skipped_keys: dict[str, tuple[str, ...]] = {}  # by path: those of a project file that may only forbid
    each: dict[str, str] = {}  # under `--each`, what {file} and {stem} stand for
    description: str = ""
    attachments: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    ignore_inputs: tuple[str, ...] = ()
    references: Literal["block", "warn", "off"] = "block"
    convert: bool | Literal["lossless"] = "lossless"  # True also allows copies that lose something
    password_env: dict[str, str] = {}  # glob -> the variable that holds the password of its files
    plugins: dict[str, dict[str, Any]] = {}
    agent: tuple[str, ...] = ()

    candidates: tuple[Candidate, ...] = ()
    complexity: str | None = None
    when_no_model: Literal["block", "skip"] = "block"

    forbidden: dict[str, tuple[str, ...]] = {}  # tool kind or tool-name glob -> extensions, and names as "/go.sum"
    tools: dict[str, ToolSettings] = {}  # by a tool's name, or a glob on names
    system_prompt_addendum: str = ""
    enforce: Literal["auto", "best-effort", "require", "observe"] = "auto"

    limits: Limits = Limits()
    check_seconds: float = 30
    check_memory: int = 2 * 1024**3  # of address space; a 24-megapixel WebP alone takes 400 MB
    severity: dict[str, Literal["block", "warn", "ignore"]] = {}

    timeout: float | None = None
    idle_timeout: float | None = None
    max_rounds: int = 0
    max_cost_usd: float | None = None
    loop_guard: LoopGuardSettings = LoopGuardSettings()
    retry: RetrySettings = RetrySettings()
    recover: bool = True
    verify: VerifySettings = VerifySettings()

    scan: ScanSettings = ScanSettings()

    @property
    def search_folders(self) -> tuple[Path, ...]:
        """Where the task's relative paths are looked for, in order."""
        return tuple(dict.fromkeys(filter(None, (self.workdir, self.started_in, self.folder))))

    @property
    def glob_folders(self) -> tuple[Path, ...]:
        """Where the globs of `ignore_inputs` and `password_env` start. The project's file writes them from its root."""
        return tuple(dict.fromkeys((*self.search_folders, self.root)))

    def forbids(self, key: str, path: str | Path) -> str | None:
        """The extension for which rule `key` ("read", say) covers `path` or the file that it links to."""
        extensions = self.forbidden.get(key, ())
        if not extensions:
            return None
        names = [str(path)] if "\0" in str(path) else [str(path), os.path.realpath(self.workdir / path)]
        return next((ending for name in names for ending in extensions if name.lower().endswith(ending)), None)

    def leaves_to_tools(self, path: str) -> bool:
        """Whether the task itself forbids reading such a file. A preset that does so means it to be read as text."""
        ending = self.forbids("read", path)
        return ending is not None and not self.origins.get(f"forbidden.read.{ending}", "").startswith("preset ")

    def display(self, path: str | Path) -> str:
        """`path` as reports give it: from the workdir when it lies inside, else absolute."""
        return str(path).removeprefix(f"{self.workdir}{os.sep}")
