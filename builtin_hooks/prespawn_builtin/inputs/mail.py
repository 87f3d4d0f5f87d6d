"""Saved mails, in the internet's format or in Outlook's: their bodies and their attachments."""

import codecs
import email
import email.policy
import mimetypes
from email.errors import CloseBoundaryNotFoundDefect
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from prespawn import Inspection, Member, printable
from prespawn_builtin.inputs.faults import Fault, cause, check_members
from prespawn_builtin.inputs.formats import Format

_BODY_TYPES = ("text/plain", "text/html")


class Mail(NamedTuple):
    headers: EmailMessage
    plain: str
    html: str
    attachments: list[Member]


def check_mail(path: Path, actual: Format) -> Inspection:
    attachments = open_mail(path, actual).attachments
    return Inspection(facts={"members": len(attachments), "member_bytes": sum(len(each.data) for each in attachments)})


def open_mail(path: Path, actual: Format) -> Mail:
    try:
        if actual.name == "msg":
            from prespawn_builtin.inputs.outlook import read_outlook

            return _parts_of(read_outlook(path))
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
        return _parts_of(email.message_from_bytes(data, policy=email.policy.default))
    except Fault:
        raise
    except Exception as error:  # both parsers raise errors of every kind
        raise Fault("mail-malformed", f"is damaged: {printable(cause(error))}") from None


def _parts_of(message: EmailMessage) -> Mail:
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in message.defects):
        raise Fault("mail-malformed", "is cut short: the end of its last part is missing")
    leaves = _leaves(message)
    check_members(len(leaves), 0)
    plain, html = ("\n\n".join(_text(part) for part in leaves if _body_type(part) == kind) for kind in _BODY_TYPES)
    files = [part for part in leaves if _body_type(part) is None]
    attachments = [_attachment(part, number, html) for number, part in enumerate(files, 1)]
    check_members(len(attachments), sum(len(each.data) for each in attachments))
    return Mail(message, plain, html, attachments)


def _leaves(part: EmailMessage) -> list[EmailMessage]:
    """Unlike `walk`, this does not enter a mail that is attached. Apple Mail puts files inside the HTML alternative."""
    if part.get_content_maintype() != "multipart":
        return [part]
    return [leaf for child in part.iter_parts() if isinstance(child, EmailMessage) for leaf in _leaves(child)]


def _body_type(part: EmailMessage) -> str | None:
    is_body = part.get_content_type() in _BODY_TYPES and not (part.is_attachment() or part.get_filename())
    return part.get_content_type() if is_body else None


def _text(part: EmailMessage) -> str:
    charset = part.get_content_charset("utf-8")
    try:
        return _data(part).decode("utf-8" if charset == "us-ascii" else charset, "replace")
    except LookupError:
        return _data(part).decode(errors="replace")


def _data(part: EmailMessage) -> bytes:
    if part.is_multipart():  # an attached mail, or a report on delivery
        return b"".join(inner.as_bytes() for inner in part.iter_parts())
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _attachment(part: EmailMessage, number: int, html: str) -> Member:
    """A picture that the body shows, such as a logo, is no input."""
    name, extension = part.get_filename() or f"attachment-{number}", mimetypes.guess_extension(part.get_content_type())
    if part.get_content_type() == "message/rfc822":
        name = f"{name.removesuffix('.eml')}.eml"
    elif "." not in name and extension not in (None, ".bin"):
        name += extension or ""
    content_id = str(part.get("Content-ID", "")).strip("<> ")
    is_shown = part.get_content_maintype() == "image" and content_id != "" and f"cid:{content_id}" in html
    return Member(name.replace("/", "-"), _data(part), is_input=not is_shown)
