"""Checking one prompt of a host's session as a task is checked, for the model that is already at work."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from prespawn.conversation.blocks import Media, media_in
from prespawn.core.errors import UsageError
from prespawn.core.files import InputFile
from prespawn.core.findings import Finding
from prespawn.core.secrets import masked
from prespawn.core.task import Task
from prespawn.plugins.agent import Prompt
from prespawn.preflight.addendum import stand_ins_in
from prespawn.preflight.routing import Choice, Router
from prespawn.preflight.session import Session
from prespawn.preflight.stand_ins import findings_on_media
from prespawn.state.ledger import Watched
from prespawn.task.load import MAX_DESCRIPTION


def check_prompt(session: Session, prompt: Prompt, *, force: bool) -> Choice:
    """Its files are named from the session's workdir, though the prompt may be meant in another folder.

    The report's addendum holds only what the model must be told of this prompt's files.
    """
    if len(prompt.text) > MAX_DESCRIPTION:
        raise UsageError(f"the prompt is past the limit of {MAX_DESCRIPTION:,} characters")
    assert session.command
    task, media = session.task, media_of(prompt)
    folder = task.workdir / (prompt.cwd or "")
    own = dataclasses.replace(
        session,
        task=replace(task, description=prompt.text, attachments=(), workdir=folder),
        command=session.command._replace(attached=tuple(str(folder / path) for path in prompt.attachments)),
    )
    # The fingerprint of a request that was refused before leaves out what was inline.
    choice = Router(own, force=force or bool(media), from_host=True).judge(session.candidate, session.model)
    findings = (*choice.report.findings, *_findings_on_inline(choice.session, media))
    files = tuple(_named_from(task, folder, file) for file in choice.report.files)
    note = stand_ins_in(choice.session, choice.report) or ""
    return choice._replace(report=masked(replace(choice.report, files=files, findings=findings, addendum=note)))


def with_prompt(whole: Choice, task: Task, prompt: Choice, warnings: Sequence[Finding]) -> Choice:
    """The check of a session so far, with that of one more prompt. `task` is the session's, perhaps by a new id."""
    files = {file.path: file for file in (*whole.report.files, *prompt.report.files)}
    report = replace(whole.report, task=task.id, files=tuple(files.values()))
    report = replace(report, findings=(*report.findings, *warnings))
    checked = replace(
        whole.checked,
        task=task,
        fingerprint=prompt.checked.fingerprint,
        watched=_both(whole.checked.watched, prompt.checked.watched),
    )
    session = dataclasses.replace(whole.session, task=task, is_unnamed=False)
    return whole._replace(report=report, checked=checked, session=session)


def _both(earlier: Watched, later: Watched) -> Watched:
    """What has appeared at a place since it was first watched is still new."""
    folders = tuple(os.path.join(place, "") for place in earlier.places)
    present = [path for path in later.present if not os.path.join(path, "").startswith(folders)]
    return Watched(tuple(dict.fromkeys((*earlier.places, *later.places))), (*earlier.present, *present))


def media_of(prompt: Prompt) -> list[Media]:
    return [media for block in prompt.blocks if (media := media_in(block))]


def _findings_on_inline(session: Session, media: list[Media]) -> Iterator[Finding]:
    for number, each in enumerate(media, start=1):
        name = each.name or f"inline {each.modality} {number}"
        yield from (replace(finding, path=name) for finding in findings_on_media(session, each))


def _named_from(task: Task, folder: Path, file: InputFile) -> InputFile:
    container = file.container and task.display(folder / file.container)
    return replace(file, path=task.display(folder / file.path), container=container)
