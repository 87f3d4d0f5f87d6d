"""Converting files for a model, with no task: the copies are written where the user can keep them."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.files import InputFile
from prespawn.core.findings import Finding, blocks
from prespawn.core.model import Model
from prespawn.core.presentation import Converted, Presentation
from prespawn.core.records import Report, Status
from prespawn.files.hand_over import own_name_of
from prespawn.preflight.inputs import inspect_inputs
from prespawn.preflight.judgement import findings_on_input, present_inputs
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.routing import following
from prespawn.preflight.session import Session, open_session
from prespawn.state.atomic import write_atomically
from prespawn.state.places import Place
from prespawn.task.keys import is_variable_name
from prespawn.task.load import Options, Paths, as_texts, load_task

_USUAL_INPUT = ("text", "image", "pdf")  # of a model that is not named, or not known


def convert(
    files: Paths,
    *,
    model: str | None = None,
    model_input: str | Sequence[str] = (),
    agent: str | None = None,
    to: Place = None,
    password_env: str | None = None,
    pages: Iterable[int] = (),
    policy: Paths = (),
    state_dir: Place = None,
    cache_dir: Place = None,
) -> Report:
    """Write the copies, or the text, that the model can take into the folder `to`, by default the current one.

    Each file's `copies` in the report are what was written; a file that has none and no finding is fine as it is.
    Nothing is overwritten. `agent` names the client, `password_env` the variable that holds the files' password, and
    `pages` asks for pictures of those pages alone. A file that cannot be converted is a finding.
    """
    options = Options(model=model, model_input=model_input, policy=policy, state_dir=state_dir, cache_dir=cache_dir)
    paths = list(dict.fromkeys(map(os.path.abspath, as_texts(files))))
    task = replace(load_task(None, options), id="convert", convert=True)
    if password_env:
        if not is_variable_name(password_env):  # it may be the password itself, so the error does not quote it
            raise UsageError("--password-env takes the name of the environment variable that holds the password")
        task = replace(task, password_env=dict.fromkeys(paths, password_env))
    with open_session(task, "convert", options) as opened:
        client = adapter_named(opened.plugins, agent)() if agent else None
        session = dataclasses.replace(opened, agent=client, find_inputs=lambda: paths)
        session = session.with_model(_model_of(session))
        inputs = inspect_inputs(session, dict.fromkeys(paths, "attachment"))
        numbers = tuple(sorted(set(pages)))
        if numbers:
            presentations = [_pages_of(session, file, numbers) for file in inputs]
        else:
            presentations = present_inputs(session, inputs)
        written = _all_written(session, presentations, Path(to or ".").absolute())
        findings = [
            _as_failure(session, finding, file)
            for shown, file in zip(presentations, written, strict=True)
            for finding in findings_on_input(session, shown)
        ]
    status: Status = "blocked_on_input" if blocks(findings) else "ready"
    return Report(task=task.id, status=status, model=session.model.name, files=written, findings=tuple(findings))


def _model_of(session: Session) -> Model:
    session = following(session)
    if session.model.input is None:
        return session.resolve(replace(session.candidate, input=_USUAL_INPUT))
    return session.model


def _as_failure(session: Session, finding: Finding, written: InputFile) -> Finding:
    """What only warns of a task's input is a failure here, if it leaves nothing to write, or work unfinished."""
    is_lost = session.code_of(finding).about == "reach" and not written.copies
    is_unfinished = finding.code in ("check-timeout", "check-crashed")
    return replace(finding, severity="block") if is_lost or is_unfinished else finding


def _pages_of(session: Session, file: InputFile, pages: tuple[int, ...]) -> Presentation:
    result = _pictures_of(session, file, pages)
    if isinstance(result, Converted):
        file, finding = replace(file, copies=result.paths), result.notice
    else:
        finding = replace(result, severity="block")
    return Presentation(file=file, findings=tuple(session.graded([finding], file.path)))


def _pictures_of(session: Session, file: InputFile, pages: tuple[int, ...]) -> Converted | Finding:
    """A locked or damaged PDF is first opened or rebuilt."""
    shown = session.presenter.outline(file)
    if shown.blocker:
        sound_copy = session.convert(file.path)
        if not isinstance(sound_copy, Converted):
            return sound_copy or shown.blocker
        shown = session.presenter.outline(session.inspect(sound_copy.paths[0]))
    pageless = Finding("file-type-mismatch", "has no pages that can be drawn", "leave out --pages")
    return session.presenter.pictures_of(shown, pages) or pageless


def _all_written(session: Session, presentations: Sequence[Presentation], folder: Path) -> tuple[InputFile, ...]:
    """Members are written before their containers, whose texts say where they are."""
    stems: dict[str | None, str] = {}
    for file in (shown.file for shown in presentations):
        own_name = own_name_of(session.locate(file.path)) if file.container else file.path
        stems[file.path] = "-".join(filter(None, (stems.get(file.container), Path(own_name).stem)))
    moved: dict[str, str] = {}
    written = [_written(session, shown, folder / stems[shown.file.path], moved) for shown in reversed(presentations)]
    return tuple(reversed(written))


def _written(session: Session, shown: Presentation, stem: Path, moved: dict[str, str]) -> InputFile:
    """The file with its copies and its text, named after `stem`. The text comes last, since it may name the others."""
    file, text, own = shown.file, shown.text, session.locate(shown.file.path)
    sources = list(file.copies)
    if text and (text.has_text or text.members) and text.path not in sources:
        sources.append(text.path)
    if file.container and shown.cause and len(sources) > 1 and own in sources:  # the model is to get its text
        sources.remove(own)
    is_secret = session.task.password_env and (file.container or session.presenter.password_variable(file.path))
    for source in sources:
        data = Path(source).read_bytes()
        if text and source == text.path:
            for old in [*sources, *(member.path for member in text.members)]:
                data = data.replace(os.fsencode(old), os.fsencode(moved.get(old, "not written")))
        ending = Path(own).suffix if source == own else _ending_of(source, file)
        moved[source] = str(_write_new(stem.parent, Path(stem.name + ending), data, 0o600 if is_secret else 0o666))
    copies = tuple(moved[source] for source in sources)
    if file.container and copies:
        moved[own] = moved.get(file.sidecar or "", ", ".join(copies))
    return replace(file, copies=copies, sidecar=moved.get(file.sidecar or ""))


def _ending_of(source: str, file: InputFile) -> str:
    """Such as ".jpg", "-page-2.png" or ".txt"."""
    if source == file.sidecar:
        return ".txt"
    own_name = own_name_of(source)
    return own_name.removeprefix("copy") if own_name.startswith("copy.") else f"-{own_name}"


def _write_new(folder: Path, name: Path, data: bytes, mode: int) -> Path:
    """Under the first free name. A file that has just these bytes is taken as it is, so a second run adds nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            path = folder / (name if number == 1 else name.with_stem(f"{name.stem}-{number}"))
            if not os.path.lexists(path):
                write_atomically(path, data, mode=mode)
                break
            if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
                break
    except OSError as error:
        raise UsageError(f"cannot write {name} to {folder}: {error.strerror}; --to chooses another folder") from None
    return path
