"""Going on with a conversation that its provider refused, once the media is out of it or its structure is fixed."""

import json

from prespawn.core.errors import UsageError
from prespawn.core.records import Attempt
from prespawn.core.text import plural
from prespawn.diagnosis.failure import complaint_of, refused_modalities
from prespawn.plugins.agent import Launch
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


def recover(tried: Spawn, attempt: Attempt) -> Launch | None:
    """Repair the transcript and return the launch that resumes it; None lets the failure stand."""
    task = tried.gate.session.task
    if not task.recover or task.enforce == "observe":
        return None
    if complaint_of(attempt.failure_class, attempt.evidence).of_structure:
        return _with_sound_structure(tried.gate.session_for(None), tried, attempt)
    modalities = refused_modalities(attempt.failure_class, attempt.evidence)
    return _without_media(tried, attempt, modalities) if modalities else None


def _with_sound_structure(session: Session, tried: Spawn, attempt: Attempt) -> Launch | None:
    resumption = tried.agent.resume(tried.launch, _STRUCTURE_PROMPT)
    if resumption is None:
        return None
    repair = _repair(session, tried, (), attempt.evidence)
    if not (repair and repair.fixed):
        return None
    session.say(f"fixed {plural(repair.fixed, 'fault')} in the conversation (backup: {repair.backup}); resuming")
    return resumption


def _without_media(tried: Spawn, attempt: Attempt, modalities: tuple[str, ...]) -> Launch | None:
    session = tried.gate.session_for(None)
    suspects = tried.gate.watch.summary.last_read(modalities)
    if _is_the_tasks_own(session, attempt, modalities, suspects):
        return None
    what = ", ".join(map(json.dumps, suspects[:5])) or "a file that was read"
    resumption = tried.agent.resume(tried.launch, _MEDIA_PROMPT.format(what=what))
    if resumption is None:
        return None
    repair = _repair(session, tried, modalities)
    if not (repair and repair.replaced):
        return None
    _deny_from_now_on(session, attempt, modalities, suspects)
    session.say(f"removed {plural(repair.replaced, 'file')} from the conversation (backup: {repair.backup}); resuming")
    return resumption


def _repair(session: Session, tried: Spawn, modalities: tuple[str, ...], error: str | None = None) -> Repair | None:
    """Replace media of these modalities and, given the `error` that names one, fix the faults of structure."""
    transcript = tried.agent.transcript(tried.launch)
    if transcript is None:
        return None
    try:
        return repair_file(transcript, [type(tried.agent)], modalities=modalities, structure=bool(error), error=error)
    except UsageError as cause:
        session.say(f"the conversation cannot be repaired: {cause}")
        return None


def _is_the_tasks_own(session: Session, attempt: Attempt, modalities: tuple[str, ...], suspects: list[str]) -> bool:
    """Whether the refused file is, or may be, an input of the task. Without it, the run would only seem to succeed."""
    kinds = _kinds(session, modalities)
    own = {file.path: file for file in attempt.inputs if file.origin != "folder" and file.kind in kinds}
    shown = {path for path in own if not session.present(path).withheld}
    if attempt.failure_class == "api-error-unsupported-image" or not suspects:
        return bool(shown)
    hashes = {own[path].sha256 for path in shown}
    return any(path in shown or session.inspect(path).sha256 in hashes for path in suspects)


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
