"""The text of a mail or a zip archive. The framework adds the list of members, since it chooses where they lie."""

from email.message import EmailMessage
from pathlib import Path

from msgspec.structs import replace

from prespawn import Extract
from prespawn_builtin.inputs.charsets import decoded
from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.mail import HEADERS, content_of, is_body, open_mail, parts_of
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.zips import members_of_zip


def read_zip(path: Path) -> Extract:
    draft, members = Draft(), members_of_zip(path)
    draft.has_text = True
    draft.add("" if members else "It holds no files.")
    return replace(draft.finish(path.name), members=tuple(members))


def read_mail(path: Path, actual: Format) -> Extract:
    draft, mail = Draft(), open_mail(path, actual)
    draft.has_text = True
    lines = [
        f"{name}: {layout.one_line(value)}" for name in HEADERS for value in mail.message.get_all(name, ()) if value
    ]
    draft.add("\n".join(lines))
    body = _body_of(mail.message)
    draft.add(body)
    draft.left_out.thing("picture", count=sum(not each.is_input for each in mail.attachments))
    if not body and actual.name == "msg":
        draft.left_out.remark("any body that Outlook saved only as rich text")
    return replace(draft.finish(path.name), members=tuple(mail.attachments))


def _body_of(part: EmailMessage) -> str:
    texts = [_body_of(child) for child in parts_of(part)]
    if not texts:
        return _text_of(part).strip() if is_body(part) else ""
    if part.get_content_subtype() != "alternative":
        return "\n\n".join(filter(None, texts))
    # The plain version comes first, but may be no more than a line that says to view the other.
    most_words = max(len(text.split()) for text in texts)
    return next(text for text in texts if len(text.split()) >= most_words / 2)


def _text_of(leaf: EmailMessage) -> str:
    data, charset = content_of(leaf), leaf.get_content_charset("")
    if leaf.get_content_subtype() != "html":
        return decoded(data, charset)
    from prespawn_builtin.inputs.sidecars.web_page import text_of_page

    return text_of_page(decoded(data, charset).encode(errors="replace") if charset else data)
