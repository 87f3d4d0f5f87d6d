"""anydoc's model of a document as Markdown.

Its own Markdown escapes every bracket and underscore, and has no way to mark a page. Only `to_document` is called,
which works on bytes in this process and has no option to upload them.
"""

import textwrap
from collections.abc import Iterable, Iterator

import anydoc

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.office import blocks as markdown
from prespawn_builtin.inputs.sidecars.office.blocks import Cell, TextBlock
from prespawn_builtin.inputs.sidecars.office.numbering import BULLET
from prespawn_builtin.inputs.sidecars.office.numerals import numeral
from prespawn_builtin.inputs.sidecars.office.word_text import plainer

OWN_LABEL = "\ufded"  # begins an item whose text has its number already

_FORMS = {"lower_alpha": "lowerLetter", "upper_alpha": "upperLetter"}
_FORMS |= {"lower_roman": "lowerRoman", "upper_roman": "upperRoman"}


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
            if text.strip():
                yield markdown.heading(text, block.level or 1) if block.kind == "heading" else TextBlock(text)

    def _block(self, block: anydoc.Block) -> str:
        if block.list:
            return "\n".join(self._items(block.list))
        if block.table:
            return self._table(block.table)
        if block.kind == "block_quote":
            text = self._text(block.blocks)
            return f"Notes: {text}" if self._is_deck and text else markdown.quoted(text)
        if block.kind == "math":
            return f"$${block.text}$$"
        if block.kind == "code_block":
            return f"```\n{spelled_out(block.text or '')}\n```"
        return plainer(spelled_out(self._inlines(block.content))).strip()

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = BULLET
            if items.marker != "bullet":
                label = item.marker_label or f"{numeral(number, _FORMS.get(items.marker, 'decimal'))}."
            text = self._text(item.blocks)
            if text.lstrip("#>`\n ").startswith(OWN_LABEL):
                label, text = "", text.replace(OWN_LABEL, "", 1)
            if text and item.blocks[0].list:  # it only holds a deeper list
                yield textwrap.indent(text, "  ")
            elif text:
                yield markdown.item(label, text).text

    def _table(self, table: anydoc.Table) -> str:
        rows: list[list[Cell]] = []
        for row in table.grid:
            cells: list[Cell] = []
            for column, slot in enumerate(row):
                if slot.cell is None and slot.origin_col != column and cells:
                    cells[-1] = cells[-1]._replace(right=column + 1)
                else:
                    cells.append(
                        Cell(self._text(slot.cell.blocks) if slot.cell else "", column, column + 1, not slot.cell)
                    )
            rows.append(cells)
        return markdown.table(rows)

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
