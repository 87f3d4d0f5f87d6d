"""A task's inputs: which files they are, and what is wrong with them whatever the model."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace

from prespawn.core.files import InputFile, Origin, Reference
from prespawn.core.findings import Finding
from prespawn.core.task import Task
from prespawn.core.text import shell_word
from prespawn.files.contents import MAX_FILE_BYTES
from prespawn.files.globs import Globs, as_written
from prespawn.preflight.created import created_by_attempts, watch
from prespawn.preflight.session import Session
from prespawn.state.ledger import Watched

MAX_INPUTS = 100_000
_UNRESOLVED_LISTED = 1000  # a pasted file listing can name a hundred times as many
_CANDIDATES_LISTED = 5

_UNRESOLVED = Finding(
    "reference-unresolved",
    "is named in the description but is not on disk",
    "correct the name, or list it under outputs if the task creates it",
)


class Inputs(NamedTuple):
    files: list[InputFile]
    findings: list[Finding]  # on the references, and not on what the files hold
    watched: Watched = Watched()

    def own_paths(self, task: Task) -> frozenset[str]:
        """The absolute paths of the files that the task names. A folder that it only mentions may hold anything."""
        return frozenset(os.path.normpath(task.workdir / file.path) for file in self.files if file.origin != "folder")


def gather_inputs(session: Session, promised: Sequence[Task] = ()) -> Inputs:
    """Find and inspect the inputs. A missing file that one of the `promised` tasks lists as an output is left out."""
    answers = session.plugins.ask("prespawn_find_references", (Reference, Finding), context=session)
    task = session.task
    references = [each for each in answers.values if isinstance(each, Reference)]
    if session.command:
        references += [Reference(Path(path), "attachment") for path in session.command.attachments(task)]
    objections = [each for each in answers.values if isinstance(each, Finding)]
    findings = session.graded([*objections, *answers.faults, *_ignored_project_files(task)])
    is_excluded = _exclusions(session)
    promises = _Promises(task, promised)
    present: dict[str, Origin] = {}
    named_as: dict[str, str] = {}
    unresolved: list[Reference] = []
    for path, reference in _strongest(each for each in references if not each.only_watched).items():
        is_missing = not os.path.lexists(path)
        if is_excluded(path) or (is_missing and promises.cover(path)):
            continue
        if not is_missing or reference.origin == "attachment":
            present[path] = _stronger(reference.origin, present.get(path))
            continue
        candidates = [each for each in reference.candidates if not is_excluded(str(each))]
        if len(candidates) == 1:
            meant = str(candidates[0])
            present[meant] = _stronger(reference.origin, present.get(meant))
            named_as[task.display(meant)] = task.display(path)
        elif candidates or not reference.candidates:
            unresolved.append(Reference(Path(path), reference.origin, tuple(candidates)))
    findings += _unresolved_findings(session, unresolved)
    if len(present) > MAX_INPUTS:
        message = f"the task refers to {len(present):,} files, past the limit of {MAX_INPUTS:,}"
        too_many = Finding("request-too-large", message, "split the task, or narrow it with ignore_inputs")
        return Inputs([], findings + session.graded([too_many]))
    checked = {path: origin for path, origin in present.items() if not _is_footage(session, path, origin)}
    plain = {os.path.normpath(each.path) for each in references if each.plain}
    session.inspector.plain.update(session.locate(path) for path in plain if checked.get(path) == "description")
    files = [replace(file, named_as=named_as.get(file.path)) for file in inspect_inputs(session, checked)]
    told = sorted((each for each in references if each.must_read is not None), key=lambda each: bool(each.must_read))
    must_read = {task.display(path): each.must_read for each in told for path in (each.path, *each.candidates)}
    files = [replace(file, must_read=must_read[file.path]) if file.path in must_read else file for file in files]
    return Inputs(files, findings, _watched(session, references))


def for_origin(findings: Iterable[Finding], origin: Origin, task: Task) -> list[Finding]:
    """The findings on a file that the task does not surely need only warn."""
    if origin == "folder" or (origin == "description" and task.references == "warn"):
        return [replace(finding, severity="warn") for finding in findings]
    return list(findings)


def for_input(session: Session, findings: Sequence[Finding], file: InputFile) -> list[Finding]:
    """An archive blocks only if it is attached. So does a file of no known kind, and never as a member."""
    if not findings:
        return []
    file_type = session.true_type(file.path)
    if file_type is None:
        may_block = file.origin == "attachment" and not file.container
    else:
        may_block = file.origin == "attachment" or file_type.kind != "archive"
    return for_origin(findings, file.origin if may_block else "folder", session.task)


def _is_footage(session: Session, path: str, origin: Origin) -> bool:
    """A recording that is too large to check, and is only named, can only be meant for tools."""
    file_type = session.file_type(path)
    if origin == "attachment" or file_type is None or file_type.modality not in ("audio", "video"):
        return False
    return os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES


def no_inputs_of(task: Task) -> Callable[[str], bool]:
    """A test of whether the task lists a path under `outputs` or `ignore_inputs`."""
    outputs, ignored = Globs(task.outputs, task.search_folders), Globs(task.ignore_inputs, task.glob_folders)
    return lambda path: outputs.matches(path) or ignored.matches(path)


def _exclusions(session: Session) -> Callable[[str], bool]:
    """Whether a path is no input. A file that an attempt created is one again if it is attached by name."""
    task = session.task
    listed = no_inputs_of(task)
    created = created_by_attempts(session) if session.can.keep_records else set()
    attached = map(as_written, task.attachments)
    created -= {os.path.normpath(folder / name) for name in attached for folder in task.search_folders}
    folders = session.derived.folders  # one that the user has chosen may lie among the inputs
    return lambda path: path in created or listed(path) or (folders.chosen is not None and folders.holds(path))


def _watched(session: Session, references: Iterable[Reference]) -> Watched:
    if not session.can.keep_records:
        return Watched()
    places = (os.path.normpath(each.path) for each in references if each.only_watched or not os.path.lexists(each.path))
    return watch(session, islice(places, MAX_INPUTS))


def _ignored_project_files(task: Task) -> Iterator[Finding]:
    for path, keys in task.skipped_keys.items():
        message = f"belongs to another project or user, so only its forbid rules hold, and not {', '.join(keys)}"
        fix = f"if you trust it, add it as a policy: --policy {shell_word(path)}"
        yield Finding("project-file-ignored", message, fix, path=path)


class _Promises:
    """The outputs of other tasks, which need not exist yet."""

    def __init__(self, task: Task, others: Sequence[Task]) -> None:
        self._task = task
        self._globs = [Globs(other.outputs, other.search_folders) for other in others if other.outputs]
        self._paths = [os.path.normpath(other.workdir / name) for other in others for name in other.outputs]

    def cover(self, path: str) -> bool:
        """Whether another task will write this. Both its output and this path may be a glob or a folder."""
        if not self._paths:
            return False
        if any(globs.matches(path) for globs in self._globs):
            return True
        return any(map(Globs([self._task.display(path)], self._task.search_folders).matches, self._paths))


def _unresolved_findings(session: Session, references: Sequence[Reference]) -> Iterator[Finding]:
    unlisted = len(references) - _UNRESOLVED_LISTED - 1
    for number, reference in enumerate(references[: _UNRESOLVED_LISTED + 1]):
        finding = _ambiguous(session.task, reference.candidates) if reference.candidates else _UNRESOLVED
        if number == _UNRESOLVED_LISTED:
            finding = replace(_UNRESOLVED, message=f"{_UNRESOLVED.message}, and so are {unlisted:,} more")
        graded = session.graded([finding], session.task.display(reference.path))
        yield from for_origin(graded, reference.origin, session.task)


def _ambiguous(task: Task, candidates: Sequence[Path]) -> Finding:
    listed = ", ".join(task.display(path) for path in candidates[:_CANDIDATES_LISTED])
    if len(candidates) > _CANDIDATES_LISTED:
        listed += ", ..."
    message = f"could be any of {len(candidates):,} files, so none was checked: {listed}"
    return Finding(_UNRESOLVED.code, message, "give its path in the description, or list the files under attachments")


def inspect_inputs(
    session: Session, paths: dict[str, Origin], advance: Callable[[], object] = lambda: None
) -> list[InputFile]:
    results = session.inspector.inspect_all([session.locate(path) for path in paths], advance)
    return [session.describe(path, inspected, paths[path]) for path, inspected in zip(paths, results, strict=True)]


def _strongest(references: Iterable[Reference]) -> dict[str, Reference]:
    """Each path once, in order, with the reference that is taken most seriously."""
    found: dict[str, Reference] = {}
    for reference in references:
        path = os.path.normpath(reference.path)
        earlier = found.setdefault(path, reference)
        if _stronger(reference.origin, earlier.origin) != earlier.origin:
            found[path] = reference
    return found


def _stronger(origin: Origin, other: Origin | None) -> Origin:
    return min(origin, other or origin, key=get_args(Origin).index)
