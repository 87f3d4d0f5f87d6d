"""The text of RTF, EPUB, and CSV that is not UTF-8."""

import codecs
from pathlib import Path

import anydoc

from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText
from prespawn_builtin.inputs.sidecars.office.flow import add_flow

_ASSUMED = "letters outside Western European alphabets, since it names no encoding and was read as Windows-1252"


def read_by_anydoc(path: Path, actual: Format) -> Draft:
    draft, data = Draft(), path.read_bytes()
    converted = ConvertedText(data, anydoc.format_from_extension(actual.name) or "csv", mark_pictures=True)
    add_flow(draft, converted, [])
    draft.left_out.thing("picture", count=converted.pictures)
    if actual.name == "rtf":
        draft.left_out.remark("any headers, footers and comments")
    if actual.name == "csv" and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        draft.left_out.remark(_ASSUMED)
    return draft
