"""What commands answer and the ledger keeps. As JSON these are a contract: fields may be added, never changed."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from prespawn.core.events import Tokens
from prespawn.core.failures import Failure, NextAction
from prespawn.core.files import InputFile
from prespawn.core.findings import Finding

SCHEMA = 1
MAX_ANSWER = 4000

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


class StaleEntry(Struct, frozen=True):
    """An entry of a baseline that accepts nothing any more. `path` is from the repository's root."""

    path: str
    code: str
    reason: Literal["gone", "changed", "no longer found"]


class ScanReport(Struct, frozen=True, kw_only=True):
    """The verdict of `scan`."""

    schema: int = SCHEMA
    status: Status
    files: tuple[InputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    baselined: int = 0  # findings left out because the baseline has them
    stale: tuple[StaleEntry, ...] = ()
    skipped: int = 0  # files that were excluded, or are only companions such as ._a.pdf
    unknown: int = 0  # files of no known kind, of which nothing was checked


class OutputFile(Struct, frozen=True, kw_only=True):
    """A file that a run delivered. `path` is relative to the task's workdir when it lies inside, else absolute."""

    path: str
    bytes: int | None = None
    sha256: str | None = None
    media_type: str | None = None  # of a document or an image
    pages: int | None = None


class Classification(Struct, frozen=True, kw_only=True):
    """The answer of `classify`. For a success `failure_class` and the fields about it are None."""

    schema: int = SCHEMA
    failure_class: str | None = None
    next_action: NextAction | None = None
    retry_after: float | None = None
    evidence: str | None = None
    hint: str | None = None
    refused_file: str | None = None
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()
    outputs: tuple[OutputFile, ...] = ()  # looked for only after a run that ended well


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
    model: str | None = None  # that answered, where the client says so; else the one that it was given
    judged_model: str | None = None  # that the inputs were judged for, if the model that answered has another name
    inputs: tuple[InputFile, ...] = ()
    created: tuple[str, ...] = ()  # absolute paths of new files, which later checks do not take for inputs
    denials: tuple[Denial, ...] = ()
    exit_code: int | None = None
    signal: int | None = None  # that interrupted the wrapper
    cost_usd: float | None = None
    tokens: Tokens | None = None
    answer: str | None = None  # the agent's last message, masked, and cut to MAX_ANSWER characters
    session_id: str | None = None  # the client's own, by which its conversation can be resumed
    raw_stream: str | None = None
    raw_stderr: str | None = None
    resumed: bool = False  # it went on with the conversation of the attempt before, as a retry or a recovery
    changes: tuple[str, ...] | None = None  # unless done: its last calls that may have changed something, if known
    verification: Verification | None = None


class Record(Classification, frozen=True, kw_only=True):
    """A task as the ledger has it: its last check, and its attempts from the oldest on.

    The failure's fields, `exit_code`, `answer`, `denials` and `verification` repeat those of the last attempt.
    """

    task: str
    status: Status
    model: str | None = None
    files: tuple[InputFile, ...] = ()
    passed_over: tuple[PassedOver, ...] = ()
    exit_code: int | None = None
    cost_usd: float | None = None  # of all attempts
    tokens: Tokens | None = None  # of all attempts
    answer: str | None = None
    denials: tuple[Denial, ...] = ()
    verification: Verification | None = None
    attempts: tuple[Attempt, ...] = ()


def failure_fields(failure: Failure | None) -> dict[str, Any]:
    """A Failure as the fields of a Classification."""
    if failure is None:
        return {}
    shared = ("failure_class", "next_action", "retry_after", "evidence", "hint")
    return {name: getattr(failure, name) for name in shared} | {"refused_file": failure.path}


def record_of(report: Report, attempts: Sequence[Attempt], status: Status) -> Record:
    repeated = (*Classification.__struct_fields__, "exit_code", "answer", "denials", "verification")
    fields = {name: getattr(attempts[-1], name) for name in repeated} if attempts else {}
    model, files = report.model, report.files
    refused_at_the_gate = status == "blocked_on_input" and report.status == "ready"
    if status in ("ready", "blocked_on_input", "skipped") and not refused_at_the_gate:  # checked again since
        fields["findings"] = report.findings
    elif attempts:
        model, files = attempts[-1].model or model, attempts[-1].inputs or files
    tokens = [attempt.tokens for attempt in attempts if attempt.tokens]
    costs = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    return Record(
        task=report.task,
        status=status,
        model=model,
        files=files,
        cost_usd=round(sum(costs), 6) if costs else None,
        tokens=sum(tokens, Tokens(0, 0)) if tokens else None,
        passed_over=report.passed_over,
        attempts=tuple(attempts),
        **fields,
    )
