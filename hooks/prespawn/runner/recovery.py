"""Going on with a conversation that its provider refused, once the media is out of it or its structure is fixed."""

import base64
import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from prespawn.core.errors import UsageError
from prespawn.core.failures import Failure
from prespawn.core.files import InputFile
from prespawn.core.records import Attempt
from prespawn.core.text import plural
from prespawn.diagnosis.failure import complaint_of, refused_modalities
from prespawn.files.contents import head_of
from prespawn.plugins.agent import Json, Launch
from prespawn.preflight.session import Session
from prespawn.runner.repair import Repair, repair_file
from prespawn.runner.spawn import Spawn

_STRUCTURE_PROMPT = (
    "The last request failed because of a fault in this conversation's history, which has now been repaired. Go on"
    " with the task."
)
_MEDIA_PROMPT = (
    "The last request failed because the provider refused {what}. It has been removed from this conversation, and"
    " reading it again will be denied. Go on with the task without it; command-line tools can still work on the file."
)
_LOST_PROMPT = (
    " The task's own {what} had to be removed too, but was not refused: whatever its note says, read it again."
)
_BYTES_COMPARED = 3000  # a multiple of three, so that its base64 begins that of the whole file


class Resumption(NamedTuple):
    """A launch that goes on with the conversation of the attempt before."""

    launch: Launch
    lost: tuple[tuple[str, Failure], ...] = ()  # a modality and a refusal for each input that could not be spared


def recover(tried: Spawn, attempt: Attempt) -> Resumption | None:
    """Repair the transcript and say how to resume it; None lets the failure stand."""
    task = tried.gate.session.task
    if not task.recover or task.enforce == "observe":
        return None
    if complaint_of(attempt.failure_class, attempt.evidence).of_structure:
        return _with_sound_structure(tried.gate.session_for(None), tried, attempt)
    modalities = refused_modalities(attempt.failure_class, attempt.evidence)
    return _without_media(tried, attempt, modalities) if modalities else None


def _with_sound_structure(session: Session, tried: Spawn, attempt: Attempt) -> Resumption | None:
    resumption = tried.agent.resume(tried.launch, _STRUCTURE_PROMPT)
    if resumption is None:
        return None
    repair = _repair(session, tried, (), attempt.evidence)
    if not (repair and repair.fixed):
        return None
    session.say(f"fixed {plural(repair.fixed, 'fault')} in the conversation (backup: {repair.backup}); resuming")
    return Resumption(resumption)


def _without_media(tried: Spawn, attempt: Attempt, modalities: tuple[str, ...]) -> Resumption | None:
    session = tried.gate.session_for(None)
    suspects = tried.gate.watch.summary.suspects.last_read(modalities)
    own = _OwnMedia(tried, attempt, modalities)
    if own.may_be_refused(suspects) or tried.agent.resume(tried.launch, _STRUCTURE_PROMPT) is None:
        return None
    repair = _repair(session, tried, modalities, spares=own.spares)
    if repair and not repair.replaced and own.spared:  # the refused media is in one row with an input
        own.spared.clear()
        repair = _repair(session, tried, modalities)
    if not (repair and repair.replaced):
        return None
    _deny_from_now_on(session, attempt, modalities, suspects)
    session.say(f"removed {plural(repair.replaced, 'file')} from the conversation (backup: {repair.backup}); resuming")
    lost = [file.path for file in own.sent if file.path not in own.spared]
    prompt = _MEDIA_PROMPT.format(what=_listed(suspects) or "a file that was read")
    launch = tried.agent.resume(tried.launch, prompt + _LOST_PROMPT.format(what=_listed(lost)) if lost else prompt)
    refusals = (Failure(attempt.failure_class or "", attempt.evidence or "", path=path) for path in lost)
    return Resumption(launch, tuple((modalities[0], refusal) for refusal in refusals)) if launch else None


def _listed(paths: list[str]) -> str:
    return ", ".join(map(json.dumps, paths[:5]))


def _repair(
    session: Session,
    tried: Spawn,
    modalities: tuple[str, ...],
    error: str | None = None,
    spares: Callable[[Json], bool] | None = None,
) -> Repair | None:
    """Replace media of these modalities and, given the `error` that names one, fix the faults of structure."""
    transcript = tried.agent.transcript(tried.launch)
    if transcript is None:
        return None
    try:
        agents = [type(tried.agent)]
        return repair_file(transcript, agents, modalities=modalities, structure=bool(error), error=error, spares=spares)
    except UsageError as cause:
        session.say(f"the conversation cannot be repaired: {cause}")
        return None


class _OwnMedia:
    """The task's own inputs that go to the model as such media. Without them, a run would only seem to succeed."""

    def __init__(self, tried: Spawn, attempt: Attempt, modalities: tuple[str, ...]) -> None:
        self._session, self._attempt = tried.gate.session_for(None), attempt
        kinds = _kinds(self._session, modalities)
        inputs = [file for file in attempt.inputs if file.origin != "folder"]
        self._forms = {file.path: self._forms_of(file, kinds) for file in inputs}
        self.sent = [file for file in inputs if self._forms[file.path] and file.reached in ("original", "copy")]
        self.spared: set[str] = set()
        suspects = tried.gate.watch.summary.suspects
        self._marks = {
            file.path: [*map(self._as_sent, self._forms[file.path]), *suspects.calls_that_read(self._forms[file.path])]
            for file in self.sent
        }
        self._has_other_source = suspects.has_other_source(modalities)

    def may_be_refused(self, suspects: Collection[str]) -> bool:
        paths = {path for forms in self._forms.values() for path in forms}
        if self._attempt.failure_class == "api-error-unsupported-image" or not (suspects or self._has_other_source):
            return bool(paths)
        hashes = {self._session.inspect(path).sha256 for path in paths}
        return any(path in paths or self._session.inspect(path).sha256 in hashes for path in suspects)

    def spares(self, row: Json) -> bool:
        """Whether a transcript's row holds one: by its bytes or, since a client may resize it, by its call's id."""
        text = json.dumps(row)
        held = {path for path, marks in self._marks.items() if any(mark in text for mark in marks)}
        self.spared |= held
        return bool(held)

    def _forms_of(self, file: InputFile, kinds: Collection[str]) -> list[str]:
        """The paths of the file, or of its copies, that are such media."""
        own = self._session.locate(file.path) if file.container else file.path  # a member is its own copy
        copies = [path for path in file.copies if path != own]
        if copies:
            return [path for path in copies if self._session.inspect(path).kind in kinds]
        return [own] if file.kind in kinds and not self._session.present(own).withheld else []

    def _as_sent(self, path: str) -> str:
        return base64.b64encode(head_of(self._session.locate(path), _BYTES_COMPARED)).decode() or path


def _deny_from_now_on(session: Session, attempt: Attempt, modalities: tuple[str, ...], suspects: list[str]) -> None:
    evidence = attempt.evidence or attempt.failure_class or ""
    # By content, so that the agent may fix the file and read it then.
    hashes = list(filter(None, (session.inspect(path).sha256 for path in suspects)))
    if attempt.failure_class == "api-error-unsupported-image":
        session.refusals.note_images(session.model, evidence)
    else:
        session.refusals.note_files(session.model, hashes or _kinds(session, modalities), evidence)
        session.refusals.modalities.update(modalities)


def _kinds(session: Session, modalities: tuple[str, ...]) -> set[str]:
    return {file_type.kind for file_type in session.file_types if file_type.modality in modalities}
