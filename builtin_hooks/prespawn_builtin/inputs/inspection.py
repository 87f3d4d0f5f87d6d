"""Find out what a file is, check it as that, and compare the answer with its name."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from msgspec.structs import replace

from prespawn import Finding, Inspection
from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.formats import (
    FORMATS,
    RECORDINGS,
    UNMISTAKABLE,
    WRITTEN_AS_TEXT,
    Format,
    begins_as,
    claimed_by,
    signature_of,
)
from prespawn_builtin.inputs.notebooks import check_notebook, is_notebook
from prespawn_builtin.inputs.other_types import lfs_pointer, unmask
from prespawn_builtin.inputs.pdf.layout import follows_junk
from prespawn_builtin.inputs.pdf.structure import check_pdf
from prespawn_builtin.unknown_kinds import is_table_in_another_encoding

_HEAD_BYTES = 8192  # enough for a web page's title
# The old extensions are used loosely, and Office opens such a file whatever its generation.
_SUCCESSORS = {"doc": "docx", "xls": "xlsx", "ppt": "pptx"}
_MAIL_HEADER = rb"(?im)^(from|to|subject|date|received|message-id|mime-version|content-type|return-path|delivered-to):"
_ANY_HEADER = rb"(\xef\xbb\xbf)?\s*(From |[\w-]+:)"


def inspect(path: Path, deep: bool) -> Inspection | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    pointer = lfs_pointer(head)
    if pointer:
        return pointer
    claimed, signature = claimed_by(path), signature_of(head)
    if claimed is None:
        actual = _under_any_name(path, signature)
        return _check(path, actual, deep) if actual else None
    try:
        actual = _identify(path, head, signature, claimed)
    except Fault as fault:
        return _failed(claimed, fault)
    if actual is None:
        return unmask(head, claimed)
    found = _check(path, actual, deep)
    return found if actual == claimed else replace(found, faults=(_misnamed(actual, claimed), *found.faults))


def format_of(path: Path) -> Format | None:
    """What a file is, whatever its name says. Raises Fault for one that is locked or too damaged to identify."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    claimed, signature = claimed_by(path), signature_of(head)
    if claimed is None:
        return _under_any_name(path, signature)
    return _identify(path, head, signature, claimed)


def _under_any_name(path: Path, signature: str | None) -> Format | None:
    if signature in UNMISTAKABLE:
        return FORMATS[signature]
    return FORMATS["csv"] if is_table_in_another_encoding(path) else None


def _identify(path: Path, head: bytes, signature: str | None, claimed: Format) -> Format | None:
    if (signature, claimed.name) in (("zip", "zip"), ("ole", "msg")):
        return claimed
    if signature in ("zip", "ole"):
        from prespawn_builtin.inputs import ole, packages

        try:
            return packages.identify(path) if signature == "zip" else ole.identify(path)
        except Fault:
            if claimed.kind == "office":
                raise
            return None
    if claimed.kind in RECORDINGS and signature not in ("avif", "heic") and begins_as(head, claimed.name):
        return claimed
    if signature:
        return FORMATS[signature]
    if claimed.name == "eml":
        return claimed if re.match(_ANY_HEADER, head) and re.search(_MAIL_HEADER, head.lstrip(BOM_UTF8)) else None
    if claimed.name == "zip":  # a marker or a program that unpacks it may come first
        import zipfile

        return claimed if zipfile.is_zipfile(path) else None
    if claimed.kind == "notebook":
        return claimed if is_notebook(path, head) else None
    if claimed.kind == "pdf":
        return claimed if follows_junk(path, head) else None
    return None


def _check(path: Path, actual: Format, deep: bool) -> Inspection:
    try:
        found = _check_as(path, actual, deep)
    except Fault as fault:
        return _failed(actual, fault)
    facts = {"format": actual.name, **found.facts}
    if actual.name in WRITTEN_AS_TEXT:
        facts["needs_sidecar"] = True
    return replace(found, kind=actual.kind, media_type=actual.media_type, facts=facts)


def _check_as(path: Path, actual: Format, deep: bool) -> Inspection:
    if actual.kind == "pdf":
        return check_pdf(path, deep)
    if actual.kind == "image":
        from prespawn_builtin.inputs.images import check_image

        return check_image(path, actual, deep)
    if actual.kind == "notebook":
        return check_notebook(path)
    if actual.kind in (*RECORDINGS, "table"):  # nothing here decodes them
        return Inspection()
    if actual.name == "rtf":
        return _check_rtf(path)
    if actual.kind == "mail":
        from prespawn_builtin.inputs.mail import check_mail

        return check_mail(path, actual)
    if actual.kind == "archive":
        from prespawn_builtin.inputs.zips import check_zip

        return check_zip(path)
    from prespawn_builtin.inputs import ole, packages

    return ole.check(path, actual) if actual.name in _SUCCESSORS else packages.check(path, deep)


def _check_rtf(path: Path) -> Inspection:
    """A whole one closes every group that it opens. Raw binary data may hold any brace."""
    markup = re.sub(rb"\\[\\{}]", b"", path.read_bytes())
    if markup.count(b"{") > markup.count(b"}") and not markup.rstrip(b"\0 \r\n").endswith(b"}"):
        raise Fault("office-malformed", "is cut short: the end of the document is missing")
    return Inspection()


def _failed(actual: Format, fault: Fault) -> Inspection:
    facts = {"format": actual.name}
    return Inspection(kind=actual.kind, media_type=actual.media_type, faults=(fault.finding,), facts=facts)


def _misnamed(actual: Format, claimed: Format) -> Finding:
    message = f"this is {actual.called}, not {claimed.called}"
    fix = f"give it the extension {actual.usual_extension}, or convert it"
    if actual.kind == claimed.kind == "image":
        return Finding("image-wrong-extension", message, fix)
    is_playable = actual.kind in RECORDINGS and claimed.kind in RECORDINGS  # players go by the content
    tolerated = is_playable or _SUCCESSORS.get(claimed.name) == actual.name
    tolerated = tolerated or {actual.name, claimed.name} == {"doc", "rtf"}  # Word goes by it too
    return Finding("file-type-mismatch", message, fix, severity="warn" if tolerated else None)
