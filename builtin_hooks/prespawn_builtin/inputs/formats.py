"""The formats that this plugin knows: their names, extensions and first bytes."""

import re
from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    kind: str
    called: str  # in a message: "this is ..."
    media_type: str
    extensions: tuple[str, ...]

    @property
    def usual_extension(self) -> str:
        return self.extensions[0]


_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."
# Templates, slide shows and files with macros are laid out like their kin.
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xltx", ".xltm")
_DOCUMENTS = (".docx", ".docm", ".dotx", ".dotm")
_DECKS = (".pptx", ".pptm", ".ppsx", ".ppsm", ".potx", ".potm")

FORMATS = {
    row.name: row
    for row in (
        Format("pdf", "pdf", "a PDF", "application/pdf", (".pdf",)),
        Format("png", "image", "a PNG image", "image/png", (".png", ".apng")),
        Format("jpeg", "image", "a JPEG image", "image/jpeg", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
        Format("gif", "image", "a GIF image", "image/gif", (".gif",)),
        Format("webp", "image", "a WebP image", "image/webp", (".webp",)),
        Format("tiff", "image", "a TIFF image", "image/tiff", (".tiff", ".tif")),
        Format("bmp", "image", "a BMP image", "image/bmp", (".bmp",)),
        Format("avif", "image", "an AVIF image", "image/avif", (".avif", ".avifs")),
        Format("heic", "image", "a HEIC image", "image/heic", (".heic", ".heif")),
        Format("ico", "image", "an icon", "image/vnd.microsoft.icon", (".ico",)),
        Format("xlsx", "office", "an Excel workbook", f"{_OOXML}spreadsheetml.sheet", _WORKBOOKS),
        Format("docx", "office", "a Word document", f"{_OOXML}wordprocessingml.document", _DOCUMENTS),
        Format("pptx", "office", "a PowerPoint deck", f"{_OOXML}presentationml.presentation", _DECKS),
        Format("xls", "office", "an Excel 97-2003 workbook", "application/vnd.ms-excel", (".xls",)),
        Format("doc", "office", "a Word 97-2003 document", "application/msword", (".doc",)),
        Format("ppt", "office", "a PowerPoint 97-2003 deck", "application/vnd.ms-powerpoint", (".ppt",)),
        Format("ods", "office", "an OpenDocument spreadsheet", f"{_ODF}spreadsheet", (".ods",)),
        Format("odt", "office", "an OpenDocument text", f"{_ODF}text", (".odt",)),
        Format("odp", "office", "an OpenDocument presentation", f"{_ODF}presentation", (".odp",)),
        Format("rtf", "office", "an RTF document", "application/rtf", (".rtf",)),
        Format("epub", "office", "an EPUB book", "application/epub+zip", (".epub",)),
        Format("zip", "archive", "a zip archive", "application/zip", (".zip",)),
        Format("eml", "mail", "a mail", "message/rfc822", (".eml",)),
        Format("msg", "mail", "an Outlook mail", "application/vnd.ms-outlook", (".msg",)),
        # One in UTF-8 is plain text, so no extension stands for this.
        Format("csv", "table", "a CSV file that is not UTF-8", "text/csv", ()),
        Format("ipynb", "notebook", "a Jupyter notebook", "application/x-ipynb+json", (".ipynb",)),
        Format("mp3", "audio", "MP3 audio", "audio/mpeg", (".mp3",)),
        Format("wav", "audio", "WAV audio", "audio/wav", (".wav",)),
        Format("m4a", "audio", "MP4 audio", "audio/mp4", (".m4a",)),
        Format("aac", "audio", "AAC audio", "audio/aac", (".aac",)),
        Format("flac", "audio", "FLAC audio", "audio/flac", (".flac",)),
        Format("ogg", "audio", "Ogg audio", "audio/ogg", (".ogg", ".oga", ".opus")),
        Format("aiff", "audio", "AIFF audio", "audio/aiff", (".aiff", ".aif")),
        Format("mp4", "video", "an MP4 video", "video/mp4", (".mp4", ".m4v", ".3gp")),
        Format("mov", "video", "a QuickTime video", "video/quicktime", (".mov",)),
        Format("webm", "video", "a WebM video", "video/webm", (".webm",)),
        Format("mkv", "video", "a Matroska video", "video/x-matroska", (".mkv",)),
        Format("avi", "video", "an AVI video", "video/x-msvideo", (".avi",)),
        Format("mpeg", "video", "an MPEG video", "video/mpeg", (".mpeg", ".mpg")),
        Format("wmv", "video", "a Windows Media video", "video/x-ms-wmv", (".wmv",)),
        Format("flv", "video", "a Flash video", "video/x-flv", (".flv",)),
    )
}
WITH_TEXT = ("pdf", "office", "notebook", "archive", "mail", "table")
RECORDINGS = ("audio", "video")
WRITTEN_AS_TEXT = ("rtf", "eml", "csv")  # an agent can read and edit these, but learns more from their sidecars

_ID3 = rb"ID3[\x02-\x04]"  # a tag that may come before any sound
_BOXES = rb"....ftyp|\0...(moov|mdat|wide|free|skip|styp)"
_EBML = rb"\x1a\x45\xdf\xa3"

# "zip" and "ole" are containers: only their contents say whether they hold an office file.
SIGNATURES = {
    "pdf": rb"(\xef\xbb\xbf)?\s*%PDF-",
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "bmp": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "avif": rb"....ftyp(....){0,8}avi[fs]",  # before HEIC, whose generic brands it shares
    "heic": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "ico": rb"\0\0\x01\0[^\0]\0",
    # Several of these share a container, so a file's own extension is tried first.
    "mp3": _ID3 + rb"|\0*\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd]",
    "wav": rb"(RIFF|RIFX|RF64|BW64)....WAVE",
    "aac": _ID3 + rb"|ADIF|\xff[\xf0\xf1\xf8\xf9]",
    "flac": _ID3 + rb"|fLaC",
    "ogg": rb"OggS\0",
    "aiff": rb"FORM....AIF[FC]",
    "mp4": _BOXES,
    "m4a": _BOXES,
    "mov": _BOXES,
    "webm": _EBML,
    "mkv": _EBML,
    "avi": rb"RIFF....AVI ",
    "mpeg": rb"\0\0\x01[\xb3\xba]|G.{187}G.{187}G.{187}G",
    "wmv": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "rtf": rb"(\xef\xbb\xbf)?\s*\{\\rtf",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "ole": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
}
# Under a name that promises nothing, other signatures prove too little: a camera's raw file begins as a TIFF does.
UNMISTAKABLE = ("pdf", "png", "jpeg", "gif", "webp")


def claimed_by(path: Path) -> Format | None:
    """The format that a file's extension promises."""
    name = path.name.lower()
    return next((row for row in FORMATS.values() if name.endswith(row.extensions)), None)


def begins_as(head: bytes, name: str) -> bool:
    return re.match(SIGNATURES[name], head, re.DOTALL) is not None


def signature_of(head: bytes) -> str | None:
    """The name of the format or container that begins with these bytes."""
    return next((name for name in SIGNATURES if begins_as(head, name)), None)
