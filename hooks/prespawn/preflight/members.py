"""The files inside a zip, a mail or a document. Each is presented as any file is, with its container's standing."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.files import InputFile, MemberFile, Origin
from prespawn.core.findings import Finding
from prespawn.core.presentation import Presentation
from prespawn.files.globs import Globs
from prespawn.preflight.session import Session

# For one input, with every container inside it. A container's own plugin limits what a single one may hold.
MAX_DEPTH = 4
_MOST = {"members": 5000, "member_bytes": 512 * 1024**2}

_UNPACK = "unpack it and name the files that matter, or list it under ignore_inputs if it is meant for tools"
_TOO_DEEP = Finding("file-too-large", f"lies inside {MAX_DEPTH} other files, and so is not opened", _UNPACK)
_TOO_MUCH = Finding(
    "file-too-large", "holds archives that come to more than 5,000 files or 512 MiB, so they are not opened", _UNPACK
)

Position = tuple[int, ...]  # among the inputs, then among the members of that one, and so on


class _Found(NamedTuple):
    position: Position
    file: InputFile
    is_input: bool


def with_members(
    session: Session, files: Sequence[InputFile], present: Callable[[Sequence[InputFile]], list[Presentation]]
) -> list[Presentation]:
    """Each file, followed by its members. All those at one depth are presented together, so that they share workers."""
    done: dict[Position, Presentation] = {}
    held: Counter[tuple[Position, str]] = Counter()  # by input and fact
    level = [_Found((number,), file, True) for number, file in enumerate(files)]
    for depth in range(MAX_DEPTH + 1):
        for found in level:
            held.update({(found.position[:1], fact): found.file.facts.get(fact, 0) for fact in _MOST})
        overfull = {top for (top, fact), amount in held.items() if amount > _MOST[fact] and depth}
        opened = []
        for position, file, is_input in level:
            if "members" not in file.facts or (depth < MAX_DEPTH and position[:1] not in overfull):
                opened.append(_Found(position, file, is_input))
                continue
            done[position] = session.presenter.outline(file)
            refused, finding = (position, _TOO_DEEP) if depth == MAX_DEPTH else (position[:1], _TOO_MUCH)
            done[refused] = _with_finding(session, done[refused], finding)
        for found, shown in zip(opened, present([each.file for each in opened]), strict=True):
            done[found.position] = shown if found.is_input else _without_noise(shown)
        level = _members_of(session, {each.position: done[each.position] for each in opened if depth < MAX_DEPTH})
    return [_with_its_place(session, done[position]) for position in sorted(done)]


def _members_of(session: Session, containers: dict[Position, Presentation]) -> list[_Found]:
    members = list(_wanted_members(session, containers))
    results = session.inspector.inspect_all([member.path for _, member, _ in members])
    found = []
    for (position, member, container), inspected in zip(members, results, strict=True):
        path = f"{container.path}/{member.name}"
        session.member_paths[os.path.normpath(session.task.workdir / path)] = member.path
        file = session.describe(path, inspected, _origin_of(member, container))
        must_read = container.must_read if member.is_input and container.origin != "folder" else None
        found.append(_Found(position, replace(file, container=container.path, must_read=must_read), member.is_input))
    return found


def _wanted_members(
    session: Session, containers: dict[Position, Presentation]
) -> Iterator[tuple[Position, MemberFile, InputFile]]:
    """Without those under `ignore_inputs`, and without a document's pictures if the model may not see them."""
    task = session.task
    holding = {position: shown for position, shown in containers.items() if shown.text and shown.text.members}
    ignored = Globs(task.ignore_inputs if holding else (), task.glob_folders)
    for position, shown in holding.items():
        for number, member in enumerate(shown.text.members if shown.text else ()):
            file_type = session.file_type(member.path)
            is_unseen = session.model.refuses("image") or task.forbids("read", member.path)
            if not member.is_input and file_type and file_type.kind == "image" and is_unseen:
                continue
            if not ignored.matches(os.path.normpath(task.workdir / shown.file.path / member.name)):
                yield (*position, number), member, shown.file


def _origin_of(member: MemberFile, container: InputFile) -> Origin:
    """An archive is as a folder: its files block only if it is attached."""
    is_only_named = container.kind == "archive" and container.origin != "attachment"
    return container.origin if member.is_input and not is_only_named else "folder"


def _with_finding(session: Session, shown: Presentation, finding: Finding) -> Presentation:
    graded = session.graded([finding], shown.file.path)
    return replace(shown, findings=tuple(dict.fromkeys((*shown.findings, *graded))))


def _without_noise(shown: Presentation) -> Presentation:
    """Nobody asked for a document's pictures one by one, so nothing is said of an intact one."""
    return replace(shown, findings=()) if shown.file.kind == "image" and shown.intact else shown


def _with_its_place(session: Session, shown: Presentation) -> Presentation:
    """A member's path is not on disk, so the file that was written is its copy, unless it has others."""
    if not shown.file.container or shown.file.copies:
        return shown
    return replace(shown, file=replace(shown.file, copies=(session.locate(shown.file.path),)))
