"""Outlook's msg files, as the mails that they stand for."""

import dataclasses
from email.message import EmailMessage
from email.policy import EmailPolicy
from email.utils import format_datetime
from pathlib import Path

from olefile import DEFECT_INCORRECT, OleFileIO
from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.domain import constants
from oxmsg.storage import Storage, Stream

from prespawn_builtin.inputs.charsets import decoded

_PROPERTIES = "__properties_version1.0"
_ATTACHED_MAIL = "__substg1.0_3701000D"
_RECIPIENTS = {1: "To", 2: "Cc", 3: "Bcc"}  # [MS-OXOMSG] PidTagRecipientType


def read_outlook(path: Path, policy: EmailPolicy) -> EmailMessage:
    with path.open("rb") as file, OleFileIO(file, raise_defects=DEFECT_INCORRECT) as container:
        return _as_mail(Storage.from_ole(container), policy)


def _as_mail(storage: Storage, policy: EmailPolicy) -> EmailMessage:
    message, mail = Message(storage), EmailMessage(policy)
    headers = {"From": [message.sender or ""], "Subject": [message.subject]}
    if message.sent_date:
        headers["Date"] = [format_datetime(message.sent_date)]
    for recipient in message.recipients:
        kind = _RECIPIENTS.get(recipient.properties.int_prop_value(constants.PID_RECIPIENT_TYPE) or 1, "To")
        headers.setdefault(kind, []).append(f'"{recipient.name}" <{recipient.email_address}>')
    for name, values in headers.items():
        mail[name] = " ".join(", ".join(values).replace("\0", "").split())
    mail.set_content(_plain_body(message, storage))
    # oxmsg decodes strictly, and so fails on the many mails whose code page is narrower than their text.
    html = message.properties.binary_prop_value(constants.PID_HTML)
    page = decoded(html, message.properties.body_encoding) if html else message.html_body
    if page:
        mail.add_alternative(page, subtype="html")
    for each in storage.iter_attachment_storages():
        _attach(mail, each, policy)
    return mail


def _plain_body(message: Message, storage: Storage) -> str:
    try:
        return message.body or ""
    except (UnicodeError, LookupError):  # oxmsg takes it to be in the code page of the HTML, and not of the file
        code_page = message.properties.int_prop_value(constants.PID_MESSAGE_CODEPAGE)
        return decoded(storage.property_stream_bytes(constants.PID_BODY, constants.PTYP_STRING8), f"cp{code_page}")


def _attach(mail: EmailMessage, storage: Storage, policy: EmailPolicy) -> None:
    attachment = Attachment(storage)
    text_of = attachment.properties.str_prop_value
    name = attachment.file_name or text_of(constants.PID_ATTACH_FILENAME) or text_of(constants.PID_DISPLAY_NAME)
    name = " ".join((name or "attachment").replace("\0", "").split())
    for inner in storage.storages:
        if inner.name == _ATTACHED_MAIL and any(stream.name == _PROPERTIES for stream in inner.streams):
            mail.add_attachment(_as_mail(_as_if_saved_alone(inner), policy), filename=name)
    if attachment.file_bytes is not None:
        content_id = (text_of(constants.PID_ATTACH_CONTENT_ID) or "").strip("\0")
        if (attachment.mime_type or "").startswith("multipart/signed"):  # it holds the body and the attachments
            name = "signed.eml"
        mail.add_attachment(
            attachment.file_bytes,
            maintype="application",
            subtype="octet-stream",
            filename=name,
            cid=f"<{content_id}>" if content_id else None,
        )


def _as_if_saved_alone(storage: Storage) -> Storage:
    """[MS-OXMSG] The header of an attached mail's properties is 8 bytes shorter than oxmsg expects."""
    streams = [
        Stream(stream.path, stream.bytes_[:24] + bytes(8) + stream.bytes_[24:])
        if stream.name == _PROPERTIES
        else stream
        for stream in storage.streams
    ]
    return dataclasses.replace(storage, streams=tuple(streams))
