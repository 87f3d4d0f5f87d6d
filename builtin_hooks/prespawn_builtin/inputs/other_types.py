"""What a file is when it is none of the formats: mostly what a failed download leaves behind."""

import base64
import html
import re
from typing import NamedTuple

from prespawn import Finding, Inspection, printable
from prespawn_builtin.inputs.faults import FETCH_AGAIN
from prespawn_builtin.inputs.formats import FORMATS, WRITTEN_AS_TEXT, Format, signature_of

_QUOTED_CHARS = 80
_UNPACK = "unpack it, and use the file inside"


class _OtherType(NamedTuple):
    called: str
    media_type: str
    fix: str = FETCH_AGAIN
    pattern: bytes = b""  # of its start
    quote: bytes | None = None  # finds the words in it that say most


_KNOWN = (
    _OtherType("an SVG drawing", "image/svg+xml", "give it the extension .svg", rb"(<[?!][^>]*>\s*)*<svg"),
    _OtherType(
        "a saved web page",
        "text/html",
        pattern=rb"(?=<).*<(!doctype html|html|head|body|title|script|meta|table|h1|div|br)\b",
        quote=rb"<(?:title|h1)[^>]*>([^<]+)",
    ),
    _OtherType("XML", "application/xml", pattern=rb"<[?a-z]", quote=rb"<(?:message|code)>([^<]+)"),
    _OtherType(
        "JSON",
        "application/json",
        pattern=rb'\{\s*["}]|\[\s*["{\]]',
        quote=rb'"(?:message|error|detail|msg)"\s*:\s*"([^"]+)',
    ),
    _OtherType("PostScript", "application/postscript", "convert it: ps2pdf {path} converted.pdf", rb"%!PS"),
    _OtherType("gzip data", "application/gzip", "gunzip < {path} > unpacked", rb"\x1f\x8b\x08"),
    _OtherType("a zip archive", "application/zip", _UNPACK, rb"PK(\x03\x04|\x05\x06)"),
    _OtherType("an OLE container", "application/x-ole-storage", pattern=rb"\xd0\xcf\x11\xe0"),
    _OtherType("a macOS resource fork", "application/applefile", "use the file without the ._", rb"\0\x05\x16\x07"),
    _OtherType("a git-annex pointer", "text/plain", "git annex get {path}", rb"/annex/objects/"),
    _OtherType("a run of zero bytes", "application/octet-stream", pattern=rb"\0{16,}\Z"),
)

# Programs have long exported these under the old office extensions, and Word and Excel open them.
_OLD_OFFICE_EXPORTS = {
    "doc": rb"urn:schemas-microsoft-com:office|schemas.microsoft.com/office/word",
    "xls": rb"urn:schemas-microsoft-com:office|\A\s*<table",
}


def lfs_pointer(head: bytes) -> Inspection | None:
    if not re.match(rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:", head):
        return None
    fault = Finding("file-lfs-pointer", "is a Git LFS pointer: its content was never fetched", "git lfs pull")
    return Inspection(media_type="text/plain", faults=(fault,))


def unmask(head: bytes, claimed: Format) -> Inspection | None:
    """Say what a file that begins with `head` is, given that it is not what it claims."""
    text = _as_utf8(head).lstrip()
    other_type = _recognised(text) or _encoded(text) or _plain_text(text) or _ask_libmagic(head)
    is_text = other_type.called == "plain text"
    if is_text and claimed.name == "msg":  # other programs use the extension too
        return None
    export = _OLD_OFFICE_EXPORTS.get(claimed.name)
    is_readable = (is_text and claimed.name in WRITTEN_AS_TEXT) or (export and re.search(export, text))
    fault = Finding(
        "file-type-mismatch",
        f"this is {other_type.called}{_quotation(other_type, text)}, not {claimed.called}",
        other_type.fix,
        severity="warn" if is_readable else None,
    )
    return Inspection(media_type=other_type.media_type, faults=(fault,))


def _as_utf8(head: bytes) -> bytes:
    """PowerShell's `>` writes UTF-16."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return head.decode("utf-16", "replace").encode()
    return head.removeprefix(b"\xef\xbb\xbf")


def _recognised(text: bytes) -> _OtherType | None:
    return next((known for known in _KNOWN if re.match(known.pattern, text, re.IGNORECASE | re.DOTALL)), None)


def _encoded(text: bytes) -> _OtherType | None:
    found = re.match(rb'("?data:[\w/.+-]+;base64,|")?([A-Za-z0-9+/]{32})[A-Za-z0-9+/=\r\n]*"?\s*\Z', text)
    if not found:
        return None
    inside = FORMATS.get(signature_of(base64.b64decode(found[2])) or "")
    decode = "cut -d, -f2 {path} | tr -d '\"' | base64 -d" if found[1] else "base64 -d < {path}"
    if inside is None:
        return _OtherType("base64 text", "text/plain", f"{decode} > decoded")
    return _OtherType(
        f"the base64 text of {inside.called}", "text/plain", f"{decode} > decoded{inside.usual_extension}"
    )


def _plain_text(text: bytes) -> _OtherType | None:
    if re.search(rb"[\0-\x08\x0e-\x1a]", text):
        return None
    return _OtherType("plain text", "text/plain", quote=rb"(.+)")


def _ask_libmagic(head: bytes) -> _OtherType:
    """Only the wording depends on libmagic, which may be absent."""
    unknown = _OtherType("data of an unknown kind", "application/octet-stream")
    try:
        import magic
    except ImportError:
        return unknown
    try:
        media_type = magic.from_buffer(head, mime=True)
    except magic.MagicException:
        return unknown
    # Its word for one of our own formats is wrong here: the signature has been looked for already.
    if media_type == unknown.media_type or any(media_type == row.media_type for row in FORMATS.values()):
        return unknown
    return _OtherType(f"data of type {media_type}", media_type)


def _quotation(other_type: _OtherType, text: bytes) -> str:
    found = re.search(other_type.quote, text, re.IGNORECASE) if other_type.quote else None
    words = " ".join(html.unescape(found[1].decode(errors="replace")).split()) if found else ""
    shown = printable(words[:_QUOTED_CHARS]).replace('"', "'")
    return f' ("{shown}")' if shown else ""
