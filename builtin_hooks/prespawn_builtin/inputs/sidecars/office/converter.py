"""anydoc's model of a document as Markdown.

Its own Markdown escapes every bracket and underscore, and has no way to mark a page. Only `to_document` is called,
which works on bytes in this process and has no option to upload them.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import anydoc

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import STRUCK, spelled_out

_CHECK_BOXES = {ord("☒"): layout.TICKED, ord("☑"): layout.TICKED, ord("☐"): layout.UNTICKED}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_DEEPEST_CHAPTER = 2  # the level of the smallest heading that is listed in an index


class TextBlock(NamedTuple):
    text: str
    chapter: str | None = None  # its title, if it is a main heading


class ConvertedText:
    def __init__(self, data: bytes, format_name: anydoc.Format, *, mark_pictures: bool = False) -> None:
        """Raises anydoc.ConvertError. Pictures are marked only on request, since most readers have done so already."""
        document = anydoc.to_document(data, format_name)
        self.pictures = 0
        self._mark_pictures = mark_pictures
        self._is_deck = format_name in ("pptx", "ppt", "odp")
        self._labels = {note.id: f"[^{number}]" for number, note in enumerate(document.notes, 1)}
        self.blocks = list(self._blocks(document.blocks))
        self.notes: dict[str, list[str]] = {}
        for note in document.notes:
            self.notes.setdefault(f"{note.kind}s", []).append(f"{self._labels[note.id]}: {self._text(note.blocks)}")

    def _text(self, blocks: Iterable[anydoc.Block] | None) -> str:
        return "\n".join(block.text for block in self._blocks(blocks or ()))

    def _blocks(self, blocks: Iterable[anydoc.Block]) -> Iterator[TextBlock]:
        for block in blocks:
            text = self._block(block)
            if not text.strip():
                continue
            if block.kind == "heading":
                level = block.level or 1
                yield TextBlock(f"{'#' * level} {text}", layout.one_line(text) if level <= _DEEPEST_CHAPTER else None)
            else:
                yield TextBlock(text)

    def _block(self, block: anydoc.Block) -> str:
        if block.list:
            return "\n".join(self._items(block.list))
        if block.table:
            return self._table(block.table)
        if block.kind == "block_quote":
            text = self._text(block.blocks)
            return f"Notes: {text}" if self._is_deck and text else re.sub("(?m)^(?=.)", "> ", text)
        if block.kind == "math":
            return f"$${block.text}$$"
        if block.kind == "code_block":
            return f"```\n{spelled_out(block.text or '')}\n```"
        return spelled_out(self._inlines(block.content)).translate(_CHECK_BOXES).strip()

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = item.marker_label or _label(items.marker, number)
            text = self._text(item.blocks)
            if text:
                yield f"{label} " + text.replace("\n", "\n  ")

    def _table(self, table: anydoc.Table) -> str:
        rows = [[self._text(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]
        if len(rows) == 1 and len(rows[0]) == 1:  # a frame round some text
            return rows[0][0]
        return layout.table(rows)

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                text = inline.text or ""
                return STRUCK.around(text) if inline.style and inline.style.strike else text
            case "link":
                text = self._inlines(inline.content)
                leads_out = inline.target and inline.target.kind != "anchor"
                return layout.link(text, inline.target.value) if inline.target and leads_out else text
            case "image" if self._mark_pictures:
                self.pictures += 1
                return layout.labelled("picture", inline.alt or "")
            case "note_ref":
                return self._labels.get(inline.note_id or "", "")
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return layout.check_box(bool(inline.checked))
        return ""


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "-"
    label = str(number)
    if marker.endswith("alpha") and 0 < number < 1000:
        repeats, letter = divmod(number - 1, 26)
        label = chr(ord("a") + letter) * (repeats + 1)  # after z, Word goes on with aa and bb
    elif marker.endswith("roman") and 0 < number < 4000:
        label = _roman(number)
    return f"{label.upper() if marker.startswith('upper') else label}."


def _roman(number: int) -> str:
    numeral = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral
