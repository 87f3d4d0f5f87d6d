"""Judging media that has no file as a file would be, and making what stands in for it when the model cannot take it."""

import mimetypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from prespawn.conversation.blocks import Media
from prespawn.core.files import InputFile, Sidecar
from prespawn.core.findings import Finding, Severity
from prespawn.core.presentation import Converted, Presentation
from prespawn.core.text import printable
from prespawn.media.embedded import Payload, decoded, digest_of
from prespawn.preflight.session import Session

# About 25,000 tokens. The model cannot page through a text that is put in its conversation.
MOST_CHARACTERS = 100_000

REFUSED = "the provider refused it"
_USUAL_EXTENSIONS = {"image": ".png", "pdf": ".pdf"}
_PLURALS = {"image": "images", "pdf": "PDFs"}
_LACKS = {"image": "model-no-images", "pdf": "model-no-documents", "audio": "model-no-audio", "video": "model-no-video"}
_NAME_IT = "save it as a file and name that in the prompt, or leave it out"
_SEND_AGAIN = "fix the file and send it again; `prespawn convert` may do that"


class MediaVerdict(NamedTuple):
    """The judgement of one piece of media for one model. It goes as it is if there is no `cause`."""

    cause: str | None = None  # a whole clause, for the model and for the record
    file: InputFile | None = None  # the bytes as inspected
    text: str | None = None
    copies: tuple[Payload, ...] = ()
    copy_paths: tuple[str, ...] = ()
    sent: tuple[InputFile, ...] = ()  # the media itself, its copies, or nothing
    is_converted: bool = False
    is_same_bytes: bool = False  # the one copy differs only in its label, so the model need not be told
    digests: tuple[str, ...] = ()  # of what the provider gets: the media itself, or its copies


def judge_media(session: Session, media: Media, *, was_refused: bool = False) -> MediaVerdict:
    verdict = _judge(session, media, REFUSED if was_refused else None)
    if verdict.cause:
        return verdict._replace(digests=tuple(sha256(copy.data).hexdigest() for copy in verdict.copies))
    known_digest = verdict.file.sha256 if verdict.file else None
    return verdict._replace(digests=(known_digest or digest_of(media),))


def _judge(session: Session, media: Media, refusal: str | None) -> MediaVerdict:
    known_cause = refusal or _lack(session, media.modality)
    has_file_checks = media.data is not None and media.modality in _USUAL_EXTENSIONS
    has_no_stand_in = media.modality == "image" and (refusal or session.task.convert is not True)
    if not has_file_checks or (known_cause and has_no_stand_in):
        # Of media that is only an address, just the kind is known.
        return MediaVerdict(known_cause, sent=() if known_cause else (InputFile(path="", kind=media.modality),))
    try:
        data = decoded(media.data or b"")
    except ValueError:
        return MediaVerdict("its data is not valid base64")
    with _saved(session, media, data) as path:
        return _judge_file(session, path, media, refusal)


def findings_on_media(session: Session, media: Media) -> list[Finding]:
    """What is wrong with media that must go to the model as it is, or not at all."""
    lack = _lack(session, media.modality)
    if lack:
        return session.graded([Finding(_LACKS[media.modality], lack, _NAME_IT)])
    if media.data is None or media.modality not in _USUAL_EXTENSIONS:
        return []
    try:
        data = decoded(media.data)
    except ValueError:
        return session.graded([Finding("file-unreadable", "is not valid base64", _SEND_AGAIN)])
    with _saved(session, media, data) as path:
        (shown,) = replace(session.presenter, may_hand_over=lambda _: True).judge_all([session.inspect(path)])
    if shown.blocker:
        return [Finding(shown.blocker.code, shown.blocker.message, _SEND_AGAIN, severity="block")]
    cause = _objection(session, shown, media)
    if not cause:
        return []
    if shown.cause != "rule":
        return session.graded([Finding("agent-cannot-read", cause, _NAME_IT)])
    severity: Severity = "warn" if session.task.enforce == "observe" else "block"
    return session.graded([Finding("policy-not-enforced", cause, _NAME_IT, severity=severity)])


@contextmanager
def _saved(session: Session, media: Media, data: bytes) -> Iterator[Path]:
    """Under a fixed name, so that inspections and texts are cached by their content alone."""
    with tempfile.TemporaryDirectory(prefix="prespawn-") as folder:
        path = Path(folder, "media")
        path.write_bytes(data)
        yield path.rename(_named(session, path, media))


def _lack(session: Session, modality: str) -> str | None:
    if not session.model.refuses(modality):
        return None
    return f"{session.model.name or 'this model'} takes no {_PLURALS.get(modality, modality)}"


def _named(session: Session, path: Path, media: Media) -> str:
    """The path with the extension that the media claims, so that a web page passed off as a PDF is found out."""
    media_type = (media.media_type or "").lower()
    subtype = media_type.partition("/")[2]
    claims = (f".{subtype}", mimetypes.guess_extension(media_type), Path(media.name or "").suffix.lower())
    for extension in claims:
        if extension in session.plugins.extensions:
            return f"{path}{extension}"
    by_content = session.true_name(path)
    is_unknown_document = media.modality == "pdf" and media.media_type not in (None, "application/pdf")
    if by_content != str(path) or is_unknown_document:
        return by_content
    return f"{path}{_USUAL_EXTENSIONS[media.modality]}"


def _judge_file(session: Session, path: Path, media: Media, refusal: str | None) -> MediaVerdict:
    # The agent has these bytes already, and a text goes into the conversation at once, however long it takes.
    presenter = replace(session.presenter, may_hand_over=lambda _: True, patience=None)
    file = session.inspect(path)
    (shown,) = presenter.judge_all([file])
    cause = refusal or _objection(session, shown, media)
    if not cause:
        return _relabelled(session, path, file, media) or MediaVerdict(None, file, sent=(file,))
    (converted,) = [shown] if refusal else presenter.convert_all([shown])
    copies = converted.converted
    if converted.not_converted:
        cause = f"{cause}, and it was not converted: {printable(converted.not_converted.message)}"
    elif copies and (media.most_copies is None or len(copies.shown) <= media.most_copies):
        verdict = _converted(session, copies)
        if verdict.copies or verdict.text:
            return verdict._replace(file=file, sent=converted.sent)
    return MediaVerdict(cause, file, text=_text_in(session, presenter.with_texts([shown])[0].text))


def _objection(session: Session, shown: Presentation, media: Media) -> str | None:
    lack = _lack(session, media.modality)
    if lack and media.modality == "image":
        return lack
    if shown.blocker:
        return f"{printable(shown.blocker.said_of('it')).rstrip('.')} ({shown.blocker.code})"
    if not shown.withheld:
        return None
    if shown.cause == "client":
        return f"{session.allowance.client} cannot pass it on"
    return lack or f"this task forbids reading {Path(shown.file.path).suffix} files"


def _relabelled(session: Session, path: Path, file: InputFile, media: Media) -> MediaVerdict | None:
    """An image under another image's media type gets its own. Command-line clients see to that themselves."""
    if file.kind != "image" or file.media_type is None or media.media_type in (None, file.media_type):
        return None
    if session.agent or media.most_copies == 0:
        return None
    cause = f"it was labelled {printable(media.media_type or '')} but is {file.media_type}; only the label changed"
    copy = Payload(file.media_type, path.read_bytes())
    return MediaVerdict(cause, file, copies=(copy,), sent=(file,), is_converted=True, is_same_bytes=True)


def _converted(session: Session, converted: Converted) -> MediaVerdict:
    copies = [Payload(session.inspect(path).media_type or "", Path(path).read_bytes()) for path in converted.shown]
    return MediaVerdict(
        f"it {printable(converted.notice.message)}",
        text=_text_in(session, converted.sidecar),
        copies=tuple(copies),
        copy_paths=converted.shown,
        is_converted=True,
    )


def _text_in(session: Session, sidecar: Sidecar | None) -> str | None:
    if sidecar is None or not sidecar.has_text:
        return None
    text = Path(sidecar.path).read_text(encoding="utf-8")
    most = min(MOST_CHARACTERS, session.model.context_tokens or MOST_CHARACTERS)  # a quarter of a small context
    if len(text) <= most:
        return text
    return f"{text[:most]}\n[Cut here, after {most:,} of {len(text):,} characters. The whole text is in {sidecar.path}]"
