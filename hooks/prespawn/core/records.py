"""What commands answer and the ledger keeps. As JSON these are a contract: fields may be added, never changed."""

from typing import Literal

from msgspec import Struct

from prespawn.core.failures import NextAction
from prespawn.core.files import InputFile
from prespawn.core.findings import Finding

SCHEMA = 1

Status = Literal["ready", "blocked_on_input", "skipped", "running", "interrupted", "done", "failed"]


class PassedOver(Struct, frozen=True):
    """A candidate model that was not chosen."""

    model: str | None
    reason: str


class Report(Struct, frozen=True, kw_only=True):
    """The verdict of `check`."""

    schema: int = SCHEMA
    task: str
    status: Status
    model: str | None = None
    addendum: str = ""
    files: tuple[InputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    passed_over: tuple[PassedOver, ...] = ()


class ScanReport(Struct, frozen=True, kw_only=True):
    """The verdict of `scan`."""

    schema: int = SCHEMA
    status: Status
    files: tuple[InputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    baselined: int = 0  # findings left out because the baseline has them


class Classification(Struct, frozen=True, kw_only=True):
    """The answer of `classify`. For a success every field but `schema` is None."""

    schema: int = SCHEMA
    failure_class: str | None = None
    next_action: NextAction | None = None
    retry_after: float | None = None
    evidence: str | None = None
    hint: str | None = None
    refused_file: str | None = None


class Denial(Struct, frozen=True, kw_only=True):
    """A tool call that the gate refused or, under `enforce: observe`, would have."""

    tool: str
    reason: str
    path: str | None = None
    enforced: bool = True


class Verification(Struct, frozen=True, kw_only=True):
    """How `verify` went. A step that was not asked for is None."""

    tests: Literal["passed", "failed", "skipped"] | None = None
    detail: str | None = None
    score: float | None = None
    pass_score: float | None = None
    min_retry_score: float | None = None


class Attempt(Classification, frozen=True, kw_only=True):
    """One spawn of the agent. Times are ISO 8601, in UTC."""

    number: int = 0
    status: Status
    started_at: str | None = None
    ended_at: str | None = None
    agent: str | None = None
    model: str | None = None
    inputs: tuple[InputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    denials: tuple[Denial, ...] = ()
    warnings: tuple[str, ...] = ()
    exit_code: int | None = None
    signal: int | None = None  # that interrupted the wrapper
    cost_usd: float | None = None
    raw_stream: str | None = None
    raw_stderr: str | None = None
    resumed: bool = False  # a recovery: it went on with the repaired conversation of the attempt before
    verification: Verification | None = None


class Record(Classification, frozen=True, kw_only=True):
    """A task as the ledger has it: its last check, and its attempts from the oldest on.

    The failure's fields, `exit_code`, `denials` and `verification` repeat those of the last attempt.
    """

    task: str
    status: Status
    model: str | None = None
    files: tuple[InputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    passed_over: tuple[PassedOver, ...] = ()
    exit_code: int | None = None
    denials: tuple[Denial, ...] = ()
    verification: Verification | None = None
    attempts: tuple[Attempt, ...] = ()
