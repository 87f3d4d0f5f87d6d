"""The text of a mail or a zip archive. The framework adds the list of members, since it chooses where they lie."""

from pathlib import Path

from msgspec.structs import replace

from prespawn import Extract
from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.mail import open_mail
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.zips import members_of_zip

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")


def read_zip(path: Path) -> Extract:
    draft, members = Draft(), members_of_zip(path)
    draft.has_text = True
    draft.add("" if members else "It holds no files.")
    return replace(draft.finish(path.name), members=tuple(members))


def read_mail(path: Path, actual: Format) -> Extract:
    draft, mail = Draft(), open_mail(path, actual)
    draft.has_text = True
    lines = [
        f"{name}: {layout.one_line(value)}" for name in _HEADERS for value in mail.headers.get_all(name, ()) if value
    ]
    draft.add("\n".join(lines))
    body = mail.plain
    if mail.html:
        from prespawn_builtin.inputs.sidecars.web_page import text_of_page

        # The plain version may be no more than a line that says to view the other.
        page = text_of_page(mail.html.encode(errors="replace"))
        body = page if len(body.split()) < len(page.split()) / 2 else body
    draft.add(body.strip())
    if not body.strip() and actual.name == "msg":
        draft.left_out.remark("any body that Outlook saved only as rich text")
    return replace(draft.finish(path.name), members=tuple(mail.attachments))
