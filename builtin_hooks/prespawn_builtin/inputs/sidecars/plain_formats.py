"""The text of RTF, EPUB, and CSV that is not UTF-8."""

import codecs
import re
from pathlib import Path

import anydoc

from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText
from prespawn_builtin.inputs.sidecars.office.flow import add_flow

_ASSUMED = "letters outside Western European alphabets, since it names no encoding and was read as Windows-1252"
# No Western word has four accented letters in a row. Cyrillic, Greek or Chinese would come out as nonsense.
_ANOTHER_SCRIPT = re.compile(rb"[\xa1-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}")


def read_by_anydoc(path: Path, actual: Format) -> Draft:
    if actual.name == "csv":
        return _read_table(path.read_bytes())
    draft = Draft()
    converted = ConvertedText(path.read_bytes(), "rtf" if actual.name == "rtf" else "epub", mark_pictures=True)
    add_flow(draft, converted, [])
    draft.left_out.thing("picture", count=converted.pictures)
    if actual.name == "rtf":
        draft.left_out.remark("any headers, footers and comments")
    return draft


def _read_table(data: bytes) -> Draft:
    """anydoc's own Markdown takes an eighth of the time of ours, and a table may be long."""
    draft = Draft()
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        if _ANOTHER_SCRIPT.search(data):
            raise Fault("office-no-text", "is neither UTF-8 nor Western European", 'save it as "CSV UTF-8"')
        draft.left_out.remark(_ASSUMED)
    draft.add(anydoc.to_markdown_bytes(data, "csv"))
    draft.has_text = True
    return draft
