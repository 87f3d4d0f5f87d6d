"""A Word 97-2003 document: its body, then its notes, comments, headers and text boxes."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import olefile

from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import DELETED, HIDDEN, INSERTED, LOWERED, RAISED, STRUCK
from prespawn_builtin.inputs.sidecars.office import blocks, doc_fields
from prespawn_builtin.inputs.sidecars.office.blocks import Cell, TextBlock
from prespawn_builtin.inputs.sidecars.office.doc_file import OUTLINE_LEVEL, ROW_LAYOUT, DocFile, Properties, Run, number
from prespawn_builtin.inputs.sidecars.office.doc_lists import ASCII_FONT, list_styles
from prespawn_builtin.inputs.sidecars.office.numbering import Counters
from prespawn_builtin.inputs.sidecars.office.word_text import Look, NoteLabels, ParagraphText
from prespawn_builtin.inputs.sidecars.symbols import as_shown

# The stories that follow one another in a document's text. The fourth is unused.
_STORIES = ("body", "footnotes", "header and footer", "", "comments", "endnotes", "text boxes", "text boxes of headers")
_WORD_97 = 0xC0  # the least version number with this layout
# Where the file's header has the lengths of the stories, and the places of some tables.
_LENGTHS_AT, _DRAWINGS_AT = 0x4C, (0x1DA, 0x1E2)
_NOTES_AT = {"footnote": 0xAA, "endnote": 0x20A}  # of their references; the places of their texts come next

_PICTURE, _NOTE, _CELL_END, _DRAWING, _FIELD_BEGINS, _FIELD_RESULT, _FIELD_ENDS = "\x01\x02\x07\x08\x13\x14\x15"
_ENDS_A_PARAGRAPH = ("\r", _CELL_END, "\x0c", "\x0e")
_PUNCTUATION = str.maketrans("\t\x0b\x1e", " \n-")

# Properties of characters.
_HIDDEN, _DELETED = 0x083C, 0x0800
_SWITCHES = {0x0837: STRUCK, 0x2A53: STRUCK, _HIDDEN: HIDDEN, 0x0801: INSERTED, _DELETED: DELETED}
_POSITION, _SHIFT, _SYMBOL, _IS_FIELD_DATA, _DATA_OFFSET, _OTHER_FONT = 0x2A48, 0x4845, 0x6A09, 0x0806, 0x6A03, 0x4A51
_POSITIONS = {b"\1": RAISED, b"\2": LOWERED}
_COLOUR, _OLD_COLOUR, _WHITES = 0x6870, 0x2A42, (b"\xff\xff\xff\0", b"\x08")
_BACKGROUNDS = {0x2A0C, 0x4866, 0xCA71, 0x442D, 0xC64D}  # a highlight, and the shading of characters and paragraphs
# Properties of paragraphs.
_LIST, _LIST_LEVEL, _IN_TABLE, _TABLE_DEPTH = 0x460B, 0x260A, 0x2416, 0x6649
_ENDS_ROW, _ENDS_INNER_CELL, _ENDS_INNER_ROW = 0x2417, 0x244B, 0x244C
_CELL_BYTES = 20
_SAME_EDGE = 120  # twentieths of a point; cells that were dragged into line still differ by a little


def read_doc(path: Path) -> Draft:
    draft = Draft()
    with path.open("rb") as source, olefile.OleFileIO(source) as container:
        file = _opened(container)
        objects = {stream[1] for stream in container.listdir() if stream[0] == "ObjectPool" and stream[1:]}
    places = pairwise(accumulate(struct.unpack_from("<8I", file.main, _LENGTHS_AT), initial=0))
    document = _Document(file, draft)
    for name, (start, end) in zip(_STORIES, places, strict=True):
        if name in ("footnotes", "endnotes"):
            draft.add_section(name, "\n".join(document.notes(name.removesuffix("s"), start)))
            continue
        found = list(blocks.gathered(document.blocks(start, end)))
        texts = [block.text for block in found]
        if name in ("body", "text boxes"):
            draft.has_text |= any(map(blocks.has_words, texts))
        if name == "body":
            for block in found:
                draft.add(block.text, block.chapter)
        elif name:
            draft.add_section(name, "\n".join(dict.fromkeys(texts) if "header" in name else texts))
    draft.left_out.thing("embedded object", count=len(objects))
    return draft


def _opened(container: olefile.OleFileIO) -> DocFile:
    main = container.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<H6xH", main, 2)
    table_name = "1Table" if flags & 0x200 else "0Table"
    if version < _WORD_97 or not container.exists(table_name):
        raise Fault("office-no-text", "is in the format of Word 95 or earlier", "open it and save it as docx")
    data = container.openstream("Data").read() if container.exists("Data") else b""
    return DocFile(main, container.openstream(table_name).read(), data)


def _value(properties: Properties, code: int) -> int:
    return number(properties.get(code, b""))


class _Document:
    def __init__(self, file: DocFile, draft: Draft) -> None:
        self._file, self._left_out = file, draft.left_out
        self._lists, self._counters, self._labels = list_styles(file), Counters(), NoteLabels()
        self._references = {kind: self._read_references(at) for kind, at in _NOTES_AT.items()}
        self._page_is_blank = not any(map(file.table, _DRAWINGS_AT))
        self._text = ParagraphText(draft.left_out)
        self._field_state = ""  # of the check box or drop-down that is being read

    def blocks(self, start: int, end: int) -> list[TextBlock]:
        self._text = ParagraphText(self._left_out)
        tables = _Tables()
        for run in self._file.runs(start, end):
            if run.text in _ENDS_A_PARAGRAPH:
                tables.add(self._paragraph(run), run)
            else:
                self._add(run)
        return [*tables.finished(), TextBlock(self._text.take().strip())]

    def notes(self, kind: str, story_start: int) -> Iterator[str]:
        table = self._file.table(_NOTES_AT[kind] + 8)
        for index, position in enumerate(self._references[kind]):
            start, end = (story_start + number(table, 4 * at) for at in (index, index + 1))
            label = self._labels.by_kind[kind].get(position)  # a note with a mark of its own begins with that
            yield (f"{label}: " if label else "") + blocks.as_lines(self.blocks(start, end))

    def _read_references(self, table_at: int) -> dict[int, None]:
        table = self._file.table(table_at)
        return dict.fromkeys(number(table, 4 * index) for index in range((len(table) - 4) // 6))

    def _add(self, run: Run) -> None:
        text, properties = self._text, run.properties
        if run.text == _FIELD_BEGINS:
            text.begin_field()
        elif run.text == _FIELD_RESULT:
            text.begin_result()
        elif run.text == _FIELD_ENDS:
            self._end_field(run)
        elif text.is_in_code and _value(properties, _IS_FIELD_DATA) and _DATA_OFFSET in properties:
            self._field_state = doc_fields.state_of(self._file.data, _value(properties, _DATA_OFFSET))
        elif text.is_in_code:
            text.add_code("" if _value(properties, _DELETED) & 1 else run.text.strip(_PICTURE))
        elif run.text == _PICTURE:
            self._left_out.thing("picture")
            text.add_shown("[picture]")
        elif run.text == _DRAWING:
            self._left_out.thing("drawing")
        elif run.text == _NOTE:
            kinds = [kind for kind, positions in self._references.items() if run.position in positions]
            text.add_shown("".join(self._labels.of(kind, run.position) for kind in kinds))
        elif _SYMBOL in properties and run.text.isprintable():
            character, font = divmod(_value(properties, _SYMBOL), 2**16)
            text.add_shown(as_shown(chr(character), self._file.fonts.get(font)) * len(run.text), self._look(run))
        elif (shown := run.text.translate(_PUNCTUATION))[0] >= " " or shown[0] == "\n":
            text.add(shown, self._look(run))

    def _end_field(self, run: Run) -> None:
        state, self._field_state = self._field_state, ""
        if self._text.end_field(self._look(run)) in ("FORMCHECKBOX", "FORMDROPDOWN"):  # a link has such a record too
            self._text.add_shown(state or "[form field]")
            self._left_out.thing("check box or drop-down state", count=0 if state else 1)

    def _look(self, run: Run) -> Look:
        properties, paragraph = run.properties, run.paragraph.of_paragraph
        marks = [_POSITIONS[properties[_POSITION]]] if properties.get(_POSITION) in _POSITIONS else []
        marks += [mark for code, mark in _SWITCHES.items() if code in properties and _value(properties, code) & 1]
        if properties.get(_COLOUR, properties.get(_OLD_COLOUR)) in _WHITES and self._page_is_blank:
            may_be_shaded = _BACKGROUNDS & {*properties, *paragraph} or _value(paragraph, _IN_TABLE)
            marks += [] if may_be_shaded else [HIDDEN]
        fonts = (self._file.fonts.get(number(properties.get(code, b"\xff\xff"))) for code in (ASCII_FONT, _OTHER_FONT))
        shift = int.from_bytes(properties.get(_SHIFT, b""), "little", signed=True)
        return Look(tuple(marks), next(fonts), next(fonts), shift)

    def _paragraph(self, end: Run) -> TextBlock:
        text, properties = self._text.take(), end.paragraph.of_paragraph
        style, depth = self._lists.get(_value(properties, _LIST)), min(_value(properties, _LIST_LEVEL), 8)
        is_a_break = end.text in "\x0c\x0e" and not text.strip()
        label = ""
        if style and not (is_a_break or _ends_a_row(properties) or _value(end.properties, _DELETED) & 1):
            label = self._counters.label(style, depth)
        if _value(end.properties, _HIDDEN) & 1 and not text:
            label = ""
        outline_level = _value(properties, OUTLINE_LEVEL) if OUTLINE_LEVEL in properties else None
        return blocks.paragraph(text, label, depth, outline_level, end.paragraph.name)


def _ends_a_row(properties: Properties) -> bool:
    return bool(_value(properties, _ENDS_ROW) or _value(properties, _ENDS_INNER_ROW))


class _Tables:
    """Paragraphs say only how deep in tables they lie, and whether they end a cell or a row. Depth 0 is the story."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[TextBlock]] = defaultdict(list)  # of the cell that is open at each depth
        self._cells: dict[int, list[str]] = defaultdict(list)
        self._rows: dict[int, list[list[Cell]]] = defaultdict(list)
        self._depth = 0

    def add(self, block: TextBlock, end: Run) -> None:
        properties = end.paragraph.of_paragraph
        is_in_table = _value(properties, _IN_TABLE) or end.text == _CELL_END
        depth = min(_value(properties, _TABLE_DEPTH) or 1, 20) if is_in_table else 0
        self._close_tables_below(depth)
        if depth and _ends_a_row(properties):
            self._end_row(properties.get(ROW_LAYOUT, b""))
            return
        self._blocks[depth].append(block)
        if end.text == _CELL_END or (depth and _value(properties, _ENDS_INNER_CELL)):
            self._cells[depth].append(blocks.as_lines(self._blocks.pop(depth)))

    def finished(self) -> list[TextBlock]:
        self._close_tables_below(0)
        return self._blocks[0]

    def _close_tables_below(self, depth: int) -> None:
        while self._depth > depth:
            self._end_row(b"")
            table = TextBlock(blocks.table(_lined_up(self._rows.pop(self._depth, []))))
            self._blocks[self._depth - 1] += [table, *self._blocks.pop(self._depth, ())]
            self._depth -= 1
        self._depth = depth

    def _end_row(self, layout: bytes) -> None:
        """`layout` has the number of cells, their edges, and then how each is merged."""
        texts = self._cells.pop(self._depth, [])
        edges = [column * 2 * _SAME_EDGE for column in range(len(texts) + 1)]
        if number(layout, 2, 1) == len(texts) and len(layout) >= 3 + 2 * len(edges):
            edges = list(struct.unpack_from(f"<{len(edges)}h", layout, 3))
        cells: list[Cell] = []
        for column, text in enumerate(texts):
            flags = number(layout, 3 + 2 * len(edges) + _CELL_BYTES * column, 2)
            if flags & 0b11 == 0b10 and cells and not text:
                cells[-1] = cells[-1]._replace(right=edges[column + 1])
            else:
                cells.append(Cell(text, edges[column], edges[column + 1], flags >> 5 & 0b11 == 1))
        if cells:
            self._rows[self._depth].append(cells)


def _lined_up(rows: list[list[Cell]]) -> list[list[Cell]]:
    """With the numbers of columns in place of edges."""
    columns: dict[int, int] = {}
    column, previous = 0, None
    for edge in sorted({edge for row in rows for cell in row for edge in (cell.left, cell.right)}):
        if previous is None or edge - previous > _SAME_EDGE:
            column, previous = column + 1, edge
        columns[edge] = column
    for row in rows:
        end = 0
        for index, cell in enumerate(row):
            left = max(columns[cell.left], end)  # even the narrowest cell has a column
            end = max(columns[cell.right], left + 1)
            row[index] = cell._replace(left=left, right=end)
    return rows
