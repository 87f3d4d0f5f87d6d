"""Whether a run that ended well wrote what its task lists under `outputs`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.findings import Finding, Severity
from prespawn.core.records import OutputFile
from prespawn.diagnosis.reach import Evidence
from prespawn.files.contents import stamp_of
from prespawn.files.inspection import Inspected
from prespawn.preflight.outputs import Output, find_outputs
from prespawn.preflight.session import Session
from prespawn.state.ledger import CheckedTask

_FIX = "read the agent's answer; if the task need not write this, take it out of `outputs`"


class Delivery(NamedTuple):
    files: tuple[OutputFile, ...] = ()
    findings: tuple[Finding, ...] = ()
    is_fresh: bool = False  # this attempt has written a file for each entry of `outputs`


def delivery_of(session: Session, checked: CheckedTask, evidence: Evidence) -> Delivery:
    """An old file counts only if an earlier attempt delivered it, since a rerun may find nothing left to do."""
    worktree = _worktree(session, evidence)
    task = replace(session.task, workdir=worktree, folder=session.task.workdir) if worktree else session.task
    # An attempt that has failed only in `verify` had delivered too, and the next may need to change just one file.
    earlier = [each for each in evidence.earlier if each.status == "done" or each.failure_class == "verify-failed"]
    known = {(file.path, file.sha256) for attempt in earlier for file in attempt.outputs}
    known_paths = {path for path, _ in known}

    def is_written(path: str) -> bool:
        if worktree and Path(path).is_relative_to(worktree):  # which began as a copy of the workdir
            return _digest(session, path) != _digest(session, session.task.workdir / os.path.relpath(path, worktree))
        return stamp_of(path) != checked.stamps.get(path)

    def was_delivered(path: str) -> bool:
        name = session.task.display(path)
        return name in known_paths and (name, _digest(session, path)) in known

    findings: list[Finding] = []
    paths: list[str] = []
    written_for_each = []
    for output in find_outputs(task):
        written = list(filter(is_written, output.paths or ()))
        counted = written or list(filter(was_delivered, output.paths or ()))
        if not counted:
            findings.append(_nothing_written(session, output))
        paths += counted[:1] if output.kind == "file" else counted
        written_for_each.append(bool(written))

    delivered = _inspect(session, list(dict.fromkeys(paths)))
    for path, inspected in delivered.items():
        findings += _faults(session, path, inspected)
    files = tuple(_described(session, path, inspected) for path, inspected in delivered.items())
    return Delivery(files, tuple(session.graded(findings)), bool(files) and all(written_for_each))


def _worktree(session: Session, evidence: Evidence) -> Path | None:
    """The folder that the client says it works in, if that is another one on this disk."""
    started = evidence.summary.started
    if started is None or not started.cwd or not os.path.isdir(started.cwd):
        return None
    return None if session.task.workdir.resolve() == Path(started.cwd).resolve() else Path(started.cwd)


def _digest(session: Session, path: str | Path) -> str | None:
    return session.inspector.identify(str(path)).contents.sha256


def _nothing_written(session: Session, output: Output) -> Finding:
    if output.paths is None:
        return _missing(output.name, "was not checked, since there are too many files to look through", "warn")
    if output.kind == "folder" and not output.paths and session.file_type(output.name):
        return _missing(output.name, "is an empty folder, not a file", "block")
    if output.kind != "file":
        return _missing(output.name, "matches no file that this attempt wrote", "block")
    if output.paths:
        return _missing(output.name, "was there before, and this attempt did not write it", "block")
    return _missing(output.name, "was not written", "block")


def _inspect(session: Session, paths: Sequence[str]) -> dict[str, Inspected]:
    """Documents and images are inspected as inputs are. Any other file is only hashed, which needs no worker."""
    documents = [path for path in paths if session.file_type(path)]
    results = session.inspector.inspect_all([session.locate(path) for path in documents])
    inspected = dict(zip(documents, results, strict=True))
    return {path: inspected.get(path) or session.inspector.identify(path) for path in paths}


def _faults(session: Session, path: str, inspected: Inspected) -> Iterator[Finding]:
    is_document = session.file_type(path) is not None
    for fault in session.graded(inspected.inspection.faults):
        # A password or a size would keep a file from a model, but is no damage: a task may be to lock a document.
        if fault.severity == "warn" or session.code_of(fault).about in ("password", "limit"):
            if is_document:
                yield replace(fault, path=path, fix=None, severity="warn")
        else:
            is_broken = is_document or fault.code == "file-missing"
            yield _missing(path, f"{fault.message} ({fault.code})", "block" if is_broken else "warn")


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
