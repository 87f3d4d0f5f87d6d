"""A Word document as Markdown: its body in order, then its notes, comments, headers and footers."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import docx
from docx.oxml import parse_xml

from prespawn import Extract
from prespawn_builtin.inputs.sidecars.layout import table

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BESIDE_THE_BODY = ("footnotes", "endnotes", "comments", "header", "footer")
_CHARACTERS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_NOTES = {f"{_W}footnote": "^", f"{_W}endnote": "^end", f"{_W}comment": "comment "}
# Formatting, text that was moved away, and the second copy of a text box that is kept for old readers.
_SKIPPED = (f"{_W}pPr", f"{_W}moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")


def document_text(file: BinaryIO) -> Extract:
    """python-docx's own paragraphs leave out content controls, text boxes and tracked insertions, so walk the XML."""
    document = docx.Document(file)
    styles = {style.style_id: style.name or "" for style in document.styles}
    sections = list(_blocks(document.element.body, styles))
    for kind in _BESIDE_THE_BODY:
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}")]
        blocks = dict.fromkeys(block for part in parts for block in _blocks(parse_xml(part.blob), styles))
        if blocks:
            sections += [f"--- {kind} ---", *blocks]
    return Extract("\n\n".join(sections) + "\n", has_text=bool(sections))


def _blocks(parent: Any, styles: dict[str, str]) -> Iterator[str]:
    for child in parent:
        if child.tag == f"{_W}p":
            if text := _inline(child).strip():
                yield _prefix(child, styles) + text
        elif child.tag == f"{_W}tbl":
            if text := table([_cells(row, styles) for row in _own(child, "tr")]):
                yield text
        elif child.tag in _NOTES:
            if text := " ".join(_blocks(child, styles)):
                yield f"{_label(child, child.tag)}: {text}"
        else:
            yield from _blocks(child, styles)


def _own(parent: Any, tag: str) -> Iterator[Any]:
    """Rows or cells, also those inside content controls, but not those of a nested table."""
    for child in parent:
        yield from [child] if child.tag == _W + tag else _own(child, tag)


def _cells(row: Any, styles: dict[str, str]) -> list[str]:
    cells = []
    for cell in _own(row, "tc"):
        span = min(int(_setting(cell, "tcPr", "gridSpan") or 1), 63)  # Word's most columns
        cells += ["\n".join(_blocks(cell, styles)), *[""] * (span - 1)]
    return cells


def _inline(element: Any) -> str:
    tag = str(element.tag)
    if tag in _SKIPPED:
        return ""
    if tag.endswith("}t"):  # of a run, or of an equation
        return element.text or ""
    if (note := tag.removesuffix("Reference")) in _NOTES:
        return _label(element, note)
    text = _CHARACTERS.get(tag) or "".join(map(_inline, element))
    return f"\n{text}\n" if tag == f"{_W}p" else text


def _label(element: Any, note: str) -> str:
    return f"[{_NOTES[note]}{element.get(f'{_W}id')}]"


def _prefix(paragraph: Any, styles: dict[str, str]) -> str:
    style = styles.get(_setting(paragraph, "pPr", "pStyle"), "")
    if heading := re.fullmatch(r"Title|Heading (\d)", style):
        return "#" * int(heading[1] or 1) + " "
    numbered = _setting(paragraph, "pPr", "numPr", "numId") not in ("", "0")
    return "- " if numbered or style.startswith("List") else ""


def _setting(element: Any, *path: str) -> str:
    found = element.find("/".join(_W + step for step in path))
    return "" if found is None else str(found.get(f"{_W}val", ""))
