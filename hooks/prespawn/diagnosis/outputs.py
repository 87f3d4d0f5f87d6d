"""Whether a run that ended well wrote what its task lists under `outputs`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from prespawn.core.failures import Failure
from prespawn.core.findings import Finding, Severity, blocks
from prespawn.core.records import Attempt, OutputFile
from prespawn.diagnosis.failure import with_failure
from prespawn.files.contents import stamp_of
from prespawn.files.inspection import Inspected
from prespawn.preflight.outputs import Output, find_outputs
from prespawn.preflight.session import Session
from prespawn.state.ledger import CheckedTask

_FIX = "read the agent's answer; if the task need not write this, take it out of `outputs`"
_PATHS_IN_EVIDENCE = 5


def with_outputs(session: Session, checked: CheckedTask, attempt: Attempt) -> Attempt:
    """An attempt that ended well gains what it delivered, and fails if that is not enough. Any other is unchanged."""
    if attempt.status != "done" or not session.task.outputs:
        return attempt
    files, findings = _delivered(session, checked)
    attempt = replace(attempt, outputs=tuple(files), findings=(*attempt.findings, *findings))
    if blocks(findings):
        return with_failure(attempt, _failure(findings))
    return attempt


def _delivered(session: Session, checked: CheckedTask) -> tuple[list[OutputFile], list[Finding]]:
    """Compare the task's outputs with how they were when `checked` was made."""
    findings: list[Finding] = []
    named: list[str] = []
    matched: list[str] = []
    for output in find_outputs(session.task):
        present = output.paths or []
        written = [path for path in present if stamp_of(path) != checked.stamps.get(path)]
        if output.kind == "folder" and not output.paths and session.file_type(output.name):
            findings.append(_missing(output.name, "is an empty folder, not a file", "block"))
        elif not written:
            findings.append(_nothing_written(output))
        if output.kind == "file":
            # An old file counts too, since a task that is run again may find nothing left to do.
            named += (written or present)[:1]
        else:
            matched += written

    delivered = _inspect(session, list(dict.fromkeys(named + matched)))
    for path, inspected in delivered.items():
        findings += _faults(session, path, inspected, is_named=path in named)
    return [_described(session, path, inspected) for path, inspected in delivered.items()], session.graded(findings)


def _nothing_written(output: Output) -> Finding:
    if output.paths is None:
        return _missing(output.name, "was not checked, since there are too many files to look through", "warn")
    if output.kind == "file" and not output.paths:
        return _missing(output.name, "was not written", "block")
    if output.kind == "file":
        return _missing(output.name, "was there before, and the run did not touch it", "warn")
    return _missing(output.name, "matches no file that the run wrote", "warn")


def _inspect(session: Session, paths: Sequence[str]) -> dict[str, Inspected]:
    """Documents and images are inspected as inputs are. Any other file is only hashed, which needs no worker."""
    documents = [path for path in paths if session.file_type(path)]
    results = session.inspector.inspect_all([session.locate(path) for path in documents])
    inspected = dict(zip(documents, results, strict=True))
    return {path: inspected.get(path) or session.inspector.identify(path) for path in paths}


def _faults(session: Session, path: str, inspected: Inspected, *, is_named: bool) -> Iterator[Finding]:
    is_document = session.file_type(path) is not None
    for fault in session.graded(inspected.inspection.faults):
        # A password or a size would keep a file from a model, but is no damage: a task may be to lock a document.
        if fault.severity == "warn" or session.code_of(fault).about in ("password", "limit"):
            if is_document:
                yield replace(fault, path=path, fix=None, severity="warn")
        elif is_named and (is_document or fault.code == "file-missing"):
            yield _missing(path, f"{fault.message} ({fault.code})", "block")
        else:
            yield _missing(path, f"{fault.message} ({fault.code})", "warn")


def _missing(path: str, message: str, severity: Severity) -> Finding:
    return Finding("output-missing", message, _FIX, path, severity)


def _described(session: Session, path: str, inspected: Inspected) -> OutputFile:
    return OutputFile(
        path=session.task.display(path),
        bytes=inspected.contents.size,
        sha256=inspected.contents.sha256,
        media_type=inspected.inspection.media_type,
        pages=inspected.inspection.pages,
    )


def _cause(finding: Finding) -> str:
    clause = finding.said_of(finding.path or "")
    return f"{finding.path}: {clause}" if clause == finding.message else clause


def _failure(findings: Sequence[Finding]) -> Failure:
    causes = [_cause(finding) for finding in findings if blocks([finding])]
    evidence = "; ".join(causes[:_PATHS_IN_EVIDENCE])
    if len(causes) > _PATHS_IN_EVIDENCE:
        evidence += f"; and {len(causes) - _PATHS_IN_EVIDENCE:,} more"
    return Failure("deliverable-missing", evidence)
