"""Validating many independent files."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from prespawn.ci.baseline import Baseline
from prespawn.ci.selection import Selector, check_shard, in_shard
from prespawn.core.errors import UsageError
from prespawn.core.files import InputFile
from prespawn.core.findings import Finding, blocks
from prespawn.core.presentation import Presentation
from prespawn.core.records import ScanReport
from prespawn.core.task import Task
from prespawn.files.globs import Globs
from prespawn.preflight.inputs import for_input, inspect_inputs
from prespawn.preflight.judgement import model_doubts
from prespawn.preflight.members import with_members
from prespawn.preflight.routing import candidates_of, model_of
from prespawn.preflight.session import Session, open_session
from prespawn.state.places import Place
from prespawn.task.load import Options, Paths, as_texts, load_task


def scan(
    paths: Paths,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    model: str | None = None,
    model_input: str | Sequence[str] = (),
    policy: Paths = (),
    deep: bool = False,
    strict: bool = False,
    jobs: int | None = None,
    baseline: Place = None,
    write_baseline: Place | bool = None,
    shard: tuple[int, int] = (1, 1),
    allow_empty: bool = False,
    progress: Callable[[int, int], object] | None = None,
    state_dir: Place = None,
    cache_dir: Place = None,
) -> ScanReport:
    """Validate files, folders and globs. It records nothing, asks no server, and runs no code of the project's.

    The keywords are the command's flags. `progress` is called with how many files are done, and of how many.
    `write_baseline=True` writes to the baseline in force. Paths in the report are relative to the current folder.
    """
    check_shard(shard)
    options = Options(model=model, model_input=model_input, policy=policy, state_dir=state_dir, cache_dir=cache_dir)
    task = load_task(None, options | {"workdir": "."})
    known = _open_baseline(task, baseline, write_baseline)
    with open_session(task, "scan", options, deep=deep, jobs=jobs) as session:
        selector = Selector(
            task.workdir,
            session.file_types,
            include=_filter(include, task.workdir) if include else None,
            excludes=[_filter(task.scan.exclude, task.root), _filter(exclude, task.workdir)],
        )
        selected = selector.select(as_texts(paths), allow_empty=allow_empty)
        files, skipped, unknown = ([path for path in part if in_shard(task.display(path), shard)] for part in selected)
        report = _scan(session, options, files, progress, with_model=bool(model or model_input))
        unrecognised = [file for file in report.files if file.kind is None and not session.file_type(file.path)]
    report = replace(report, skipped=len(skipped), unknown=len(unknown) + len(unrecognised))
    if known:
        if write_baseline:
            known.rewrite(report)
        report = known.applied_to(report)
    if strict:
        report = replace(report, findings=tuple(replace(finding, severity="block") for finding in report.findings))
    return replace(report, status="blocked_on_input" if blocks(report.findings) else "ready")


def _filter(globs: Sequence[str], folder: Path) -> Globs:
    return Globs(as_texts(globs), [folder], names_at_any_depth=True)


def _open_baseline(task: Task, given: Place, to_write: Place | bool) -> Baseline | None:
    """A flag's file comes before the project's."""
    if to_write and not isinstance(to_write, bool):
        given = to_write
    if given:
        return Baseline(task.workdir / given, os.fspath(given), task.workdir, for_rewriting=bool(to_write))
    if task.scan.baseline:
        name = f"{task.origins['scan.baseline']}: {task.scan.baseline}"
        return Baseline(task.root / task.scan.baseline, name, task.workdir, for_rewriting=bool(to_write))
    if to_write:
        raise UsageError("--write-baseline needs a file, or --baseline or scan.baseline in prespawn.yaml to name it")
    return None


def _scan(
    session: Session,
    options: Options,
    paths: list[str],
    progress: Callable[[int, int], object] | None,
    *,
    with_model: bool,
) -> ScanReport:
    faults: list[Finding] = []
    if with_model:
        model, faults = model_of(session, candidates_of(session)[0])
        session = session.with_model(model)
    done = count(1)

    def tick() -> None:
        if progress:
            progress(next(done), len(paths))

    inputs = inspect_inputs(session, dict.fromkeys(paths, "attachment"), tick)
    presentations = _present(session, options, inputs)
    if with_model:
        faults += model_doubts(session, presentations)
    found = [finding for shown in presentations for finding in _findings_on(session, shown)]
    # A list from `git diff` holds every kind of file, and an empty `__init__.py` is nothing to fail on.
    found = [each for each in found if each.code != "file-empty" or session.file_type(each.path or "")]
    findings = sorted([*found, *session.graded(faults)], key=lambda finding: finding.path or "")
    files = (replace(shown.file, sidecar=None, copies=()) for shown in presentations)  # those are gone by now
    return ScanReport(status="ready", files=tuple(files), findings=tuple(findings))


def _present(session: Session, options: Options, files: Sequence[InputFile]) -> list[Presentation]:
    """Nothing is made, unless a container is to be opened or the model would get only a PDF's text."""
    if not any(_needs_its_text(session, file) for file in files):
        return session.presenter.judge_all(files)
    with open_session(session.task, "unpack", options, plugins=session.plugins) as opened:
        unpacking = dataclasses.replace(session, can=opened.can, derived=opened.derived)
        presenter = dataclasses.replace(unpacking.presenter, may_hand_over=lambda _: True)

        def judge(level: Sequence[InputFile]) -> list[Presentation]:
            wanting = [file for file in level if _needs_its_text(session, file)]
            judged = {shown.file.path: shown for shown in presenter.judge_all(wanting, ahead=True)}
            others = [file for file in level if file.path not in judged]
            judged |= {shown.file.path: shown for shown in session.presenter.judge_all(others)}
            return [judged[file.path] for file in level]

        return with_members(session, files, judge)


def _needs_its_text(session: Session, file: InputFile) -> bool:
    return "members" in file.facts or (file.kind == "pdf" and session.model.refuses("pdf"))


def _findings_on(session: Session, shown: Presentation) -> Sequence[Finding]:
    """A scan is strict where a task is lenient: no agent will mend a file's syntax, or unpack a damaged archive."""
    if not shown.findings:
        return ()
    failure = shown.not_extracted.code if shown.not_extracted and "members" in shown.file.facts else None
    findings = [
        replace(each, severity=None) if each.code == failure or session.code_of(each).about == "syntax" else each
        for each in shown.findings
    ]
    return for_input(session, session.graded(findings), shown.file)
