"""Saved mails, in the internet's format or in Outlook's: their bodies and their attachments."""

import base64
import codecs
import email
import mimetypes
import re
from email.errors import CloseBoundaryNotFoundDefect
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from email.policy import EmailPolicy
from pathlib import Path
from typing import Any, NamedTuple

from prespawn import Inspection, Member, printable
from prespawn_builtin.inputs.charsets import codec_for, decoded
from prespawn_builtin.inputs.faults import Fault, cause, check_members
from prespawn_builtin.inputs.formats import FORMATS, Format

HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_CHARSET_OF_A_WORD = re.compile(r"(?<==\?)[\w-]+(?=\?[BbQq]\?)")
_EXTENSION = re.compile(r"\.\d*[A-Za-z]\w*\Z")  # "Report 1.2.2026" has none
_EXTENSIONS = {row.media_type: row.usual_extension for row in FORMATS.values() if row.extensions}
# Under its usual name, winmail.dat, Outlook's wrapper of attachments would pass for data that tools read.
_ALWAYS_ADDED = {"message/rfc822": ".eml", "application/ms-tnef": ".tnef", "application/vnd.ms-tnef": ".tnef"}


class Mail(NamedTuple):
    message: EmailMessage
    attachments: list[Member]


class _Lenient(EmailPolicy):
    """Reads headers in the charsets that they are really in."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        if not hasattr(value, "name"):  # which one that is parsed already has
            value = decoded(value.encode(errors="surrogateescape"))
            value = _CHARSET_OF_A_WORD.sub(lambda charset: codec_for(charset[0]) or "utf-8", value)
        return super().header_fetch_parse(name, value)


def _policy() -> "EmailPolicy[Any]":
    """Python's parser of addresses drops or crashes on odd ones, so the headers that are only shown stay text."""
    registry = HeaderRegistry()
    for name in HEADERS:
        registry.map_to_type(name, UnstructuredHeader)  # type: ignore[arg-type]
    return _Lenient(header_factory=registry, refold_source="none")


def check_mail(path: Path, actual: Format) -> Inspection:
    attachments = open_mail(path, actual).attachments
    return Inspection(facts={"members": len(attachments), "member_bytes": sum(len(each.data) for each in attachments)})


def open_mail(path: Path, actual: Format) -> Mail:
    try:
        if actual.name == "msg":
            from prespawn_builtin.inputs.outlook import read_outlook

            return _with_attachments(read_outlook(path, _policy()))
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
        return _with_attachments(email.message_from_bytes(data, policy=_policy()))
    except Fault:
        raise
    except Exception as error:  # both parsers raise errors of every kind
        raise Fault("mail-malformed", f"is damaged: {printable(cause(error))}") from None


def _with_attachments(message: EmailMessage) -> Mail:
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in message.defects):
        raise Fault("mail-malformed", "is cut short: the end of its last part is missing")
    leaves = _leaves(message)
    check_members(len(leaves), 0)
    html = b"".join(content_of(part) for part in leaves if is_body(part) and part.get_content_subtype() == "html")
    files = [part for part in leaves if not is_body(part)]
    attachments = [_attachment(part, number, html) for number, part in enumerate(files, 1)]
    check_members(len(attachments), sum(len(each.data) for each in attachments))
    return Mail(message, attachments)


def parts_of(part: EmailMessage) -> list[EmailMessage]:
    """Unlike `walk`, this does not enter a mail that is attached."""
    if part.get_content_maintype() != "multipart":
        return []
    return [child for child in part.iter_parts() if isinstance(child, EmailMessage)]


def _leaves(part: EmailMessage) -> list[EmailMessage]:
    """Apple Mail puts files inside the HTML alternative."""
    return [leaf for child in parts_of(part) for leaf in _leaves(child)] or [part]


def is_body(leaf: EmailMessage) -> bool:
    """A leaf that claims to have parts is text whose boundaries were lost."""
    is_text = leaf.get_content_type().startswith(("text/plain", "text/html", "multipart/"))
    return is_text and not (leaf.is_attachment() or leaf.get_filename())


def content_of(leaf: EmailMessage) -> bytes:
    if not leaf.is_multipart():
        data = leaf.get_payload(decode=True)
        return data if isinstance(data, bytes) else b""
    data = b"".join(inner.as_bytes() for inner in leaf.iter_parts())  # an attached mail, or a report on delivery
    # The standard forbids encoding an attached mail, so the parser does not decode one. Some programs do it anyway.
    is_encoded = leaf.get("Content-Transfer-Encoding", "").lower() == "base64" and b":" not in data
    return base64.b64decode(data) if is_encoded else data


def _attachment(part: EmailMessage, number: int, html: bytes) -> Member:
    """A picture that the body shows, such as a logo, is no input."""
    content_id = str(part.get("Content-ID", "")).strip("<> ")
    is_shown = content_id != "" and re.search(rb"(?i)(src|background)=.?cid:" + re.escape(content_id.encode()), html)
    name = _with_extension(part.get_filename() or f"attachment-{number}", part.get_content_type())
    return Member(name.replace("/", "-"), content_of(part), is_input=not is_shown)


def _with_extension(name: str, media_type: str) -> str:
    if media_type in _ALWAYS_ADDED:
        return name.removesuffix(_ALWAYS_ADDED[media_type]) + _ALWAYS_ADDED[media_type]
    if _EXTENSION.search(name) or media_type == "application/octet-stream":
        return name
    return name + (_EXTENSIONS.get(media_type) or mimetypes.guess_extension(media_type) or "")
