"""Paragraphs and tables as Markdown, for every reader of documents and decks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.office.numbering import BULLET

MERGED_LEFT, MERGED_ABOVE = "[merged with left]", "[merged with above]"

_DEEPEST_HEADING = 6  # as in Markdown
_DEEPEST_CHAPTER = 2  # the level of the smallest heading that is listed in an index
# Word, Pandoc and LibreOffice mark these only by the name of a style.
_KINDS = dict.fromkeys(["quote", "intense quote", "block text", "quotations"], "quote")
_KINDS |= dict.fromkeys(["html preformatted", "source code", "preformatted text"], "code")
_MARKS_WITHOUT_TEXT = re.compile(r"\[(picture|embedded object|media clip|hidden slide|link)(: [^\]]*)?\]")


class TextBlock(NamedTuple):
    text: str
    chapter: str | None = None  # its title, if it is a main heading
    kind: str | None = None  # "item", "quote" or "code", if it goes together with its neighbours of that kind


class Cell(NamedTuple):
    text: str
    left: int  # where it begins and ends, in any unit
    right: int
    continues: bool = False  # the cell above it


def has_words(text: str) -> bool:
    return bool(re.search(r"\w", _MARKS_WITHOUT_TEXT.sub("", text)))


def heading(text: str, level: int) -> TextBlock:
    return TextBlock(f"{'#' * level} {text}", layout.one_line(text) if level <= _DEEPEST_CHAPTER else None)


def item(label: str, text: str, depth: int = 0) -> TextBlock:
    """An empty item still shows its number, as in the first column of many tables."""
    if not text and label in ("", BULLET):
        return TextBlock("", kind="item")
    indent = "  " * depth
    return TextBlock(indent + f"{label} {text}".strip().replace("\n", f"\n{indent}  "), kind="item")


def paragraph(text: str, label: str, depth: int, outline_level: int | None, style_name: str) -> TextBlock:
    """A paragraph of Word's. Its outline level counts from 0."""
    if outline_level is not None and outline_level < _DEEPEST_HEADING and text.strip():
        return heading(f"{'' if label == BULLET else label} {text.strip()}".strip(), outline_level + 1)
    if label:
        return item(label, text.strip(), depth)
    kind = _KINDS.get(style_name)
    return TextBlock(text.rstrip() if kind == "code" else text.strip(), kind=kind)


def gathered(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    """Make one block of each list, quotation and listing, and drop the empty ones."""
    for kind, group in groupby(blocks, lambda block: block.kind):
        if kind is None:
            yield from (block for block in group if block.text)
            continue
        text = "\n".join(block.text for block in group if block.text or kind == "code").strip("\n")
        if text:
            yield TextBlock({"code": f"```\n{text}\n```", "quote": quoted(text)}.get(kind, text))


def as_lines(blocks: list[TextBlock]) -> str:
    """For a cell or a note."""
    if len(blocks) == 1 and blocks[0].kind is None:  # as most cells are
        return blocks[0].text
    return "\n".join(block.text for block in gathered(blocks))


def quoted(text: str) -> str:
    return re.sub("(?m)^(?=.)", "> ", text)


def table(rows: Sequence[Sequence[Cell]]) -> str:
    """Each place that a cell with text also covers says so, since it would otherwise look empty."""
    edges = sorted({cell.left for row in rows for cell in row})
    if len(rows) == 1 and len(edges) == 1:  # a frame round some text
        return rows[0][0].text
    lines: list[list[str]] = []
    for row in rows:
        texts = dict.fromkeys(edges, "")
        above = dict(zip(edges, lines[-1], strict=True)) if lines else {}
        for cell in row:
            text = cell.text
            if cell.continues and above.get(cell.left):
                text = f"{MERGED_ABOVE} {text}".strip()
            texts[cell.left] = text
            if text and len(row) > 1 and cell.right > cell.left + 1:
                texts |= {edge: MERGED_LEFT for edge in edges if cell.left < edge < cell.right}
        lines.append(list(texts.values()))
    return layout.table(lines)
