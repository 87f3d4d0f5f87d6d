"""A Word document: its body in order, then its notes, comments, headers and footers.

The reader goes into every element that it does not know, so that no text is lost. The body is read while it is being
parsed, since its tree would take several hundred times the memory of its text.
"""

import io
import posixpath
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import DELETED, HIDDEN, INSERTED, PLACEHOLDER, Mark
from prespawn_builtin.inputs.sidecars.office import blocks, word_drawings, word_imports
from prespawn_builtin.inputs.sidecars.office.blocks import Cell, TextBlock
from prespawn_builtin.inputs.sidecars.office.numbering import Counters
from prespawn_builtin.inputs.sidecars.office.package import (
    Element,
    Package,
    attribute,
    below,
    chosen_alternative,
    first,
    integer,
    link_id,
    name_of,
)
from prespawn_builtin.inputs.sidecars.office.word_styles import (
    WHITE,
    Settings,
    Styles,
    colours_of,
    is_on,
    look_of,
    settings_of,
    shading,
)
from prespawn_builtin.inputs.sidecars.office.word_text import PLAIN, Look, NoteLabels, ParagraphText
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_READING_SHARE = 0.8  # of the caps; the rest is for laying the text out and handing it over
_CHANGES = {"ins": INSERTED, "moveTo": INSERTED, "del": DELETED, "moveFrom": DELETED}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_BLOCKS = frozenset(["p", "tbl", "altChunk", "r", "oMath", "oMathPara"])
_INLINES = _BLOCKS | {"hyperlink", "fldSimple"}
_BEHIND_TEXT = re.compile(rb'behindDoc="(1|true)"|z-index:-|<v:background|:background \w+:color="(?!FFFFFF|auto)')
_RUBY = ("{*}rubyBase//{*}t", "{*}rt//{*}t")
_PAGE, _UNKNOWN = "the page", "not known"


class _Place(NamedTuple):
    """What the elements round some text say about it."""

    links: dict[str, Link]
    marks: tuple[Mark, ...] = ()
    background: str = _PAGE  # or a colour


def read_docx(package: Package, budget: Budget) -> Draft:
    draft = Draft()
    document = _Document(package, draft, budget)
    body = list(blocks.gathered(document.body()))
    for block in body:
        draft.add(block.text, block.chapter)
    draft.has_text = any(blocks.has_words(block.text) for block in body)
    for title, texts in document.beside_the_body():
        draft.add_section(title, texts)
    return draft


def _within(elements: Iterable[Element], names: Iterable[str], place: _Place) -> Iterator[tuple[str, Element, _Place]]:
    """The elements of these names, also from inside tracked changes, content controls and other wrappers."""
    for element in elements:
        name = name_of(element)
        if name in names:
            yield name, element, place
        elif name == "AlternateContent":
            yield from _within(chosen_alternative(element), names, place)
        elif not name.endswith("Pr") and len(element):
            mark = _CHANGES.get(name)
            flag = first(element, "sdtPr", "showingPlcHdr")
            if flag is not None and is_on(attribute(flag, "val") or ""):
                mark = PLACEHOLDER
            yield from _within(element, names, place._replace(marks=(mark, *place.marks)) if mark else place)


class _Document:
    def __init__(self, package: Package, draft: Draft, budget: Budget) -> None:
        self._package, self._draft, self._budget = package, draft, budget
        self._styles = Styles(*(package.tree("".join(self._parts(kind)[:1])) for kind in ("styles", "numbering")))
        self._counters = Counters()
        self._notes = NoteLabels()
        self._text = ParagraphText(draft.left_out)
        self._attached: list[tuple[Element, _Place]] = []  # the text boxes of the paragraph that is being read
        self._rows_so_far: dict[Element, list[list[Cell]]] = {}  # of the table that is being parsed

    def body(self) -> Iterator[TextBlock]:
        place = _Place(self._package.links(self._package.main))
        for body, is_whole in self._package.growing(self._package.main, "body"):
            yield from self._blocks(_taken(body, body[:] if is_whole else body[:-1]), place)
            if len(body) and name_of(body[0]) == "tbl":
                rows = [row for row in body[0][:-1] if name_of(row) != "tblPr"]
                self._rows_so_far.setdefault(body[0], []).extend(self._rows(body[0], _taken(body[0], rows), place))
            if not is_whole and (cap := self._budget.exceeded(_READING_SHARE)):
                self._draft.left_out.remark(f"the end of the text, which is too long for {cap}")
                yield from (TextBlock(blocks.table(rows)) for rows in self._rows_so_far.values())
                return

    def beside_the_body(self) -> Iterator[tuple[str, str]]:
        """The title and the text of each section."""
        for kind, labels in self._notes.by_kind.items():
            texts = {attribute(note, "id"): text for note, text in self._texts(f"{kind}s", kind) if text}
            lines = (f"{self._notes.of(kind, key)}: {texts[key]}" for key in labels | texts if key in texts)
            yield f"{kind}s", "\n".join(lines)
        comments = self._texts("comments", "comment")
        lines = (
            layout.comment(attribute(note, "id") or "", text, attribute(note, "author")) for note, text in comments
        )
        yield "comments", "\n".join(lines)
        for kind, name in (("header", "hdr"), ("footer", "ftr")):
            yield kind, "\n\n".join(dict.fromkeys(text for _, text in self._texts(kind, name) if text))

    def _parts(self, *kinds: str) -> list[str]:
        return self._package.linked(self._package.main, *kinds)

    def _texts(self, kind: str, name: str) -> Iterator[tuple[Element, str]]:
        """Each element of this name in the parts of this kind, with its text."""
        for part in self._parts(kind):
            place = _Place(self._package.links(part))
            for element in below(self._package.tree(part), name):
                yield element, blocks.as_lines(list(self._blocks(element, place)))

    def _blocks(self, elements: Iterable[Element], around: _Place) -> Iterator[TextBlock]:
        for name, element, place in _within(elements, _BLOCKS, around):
            if name == "tbl":
                rows = self._rows_so_far.pop(element, []) + self._rows(element, element, place)
                yield TextBlock(blocks.table(rows))
            elif name == "altChunk":
                yield from self._imported(place.links.get(link_id(element)))
            else:
                yield self._paragraph(element if name == "p" else [element], place)
                attached, self._attached = self._attached, []
                for box, inside in attached:
                    yield from self._blocks([box], inside)

    def _rows(self, table: Element, elements: Iterable[Element], around: _Place) -> list[list[Cell]]:
        if self._styles.may_shade(attribute(first(table, "tblPr", "tblStyle"), "val")):
            around = around._replace(background=_UNKNOWN)
        around = _shaded(around, shading(first(table, "tblPr", "shd")))
        return [self._cells(row, place) for _, row, place in _within(elements, ("tr",), around)]

    def _cells(self, row: Element, around: _Place) -> list[Cell]:
        cells: list[Cell] = []
        left = integer(attribute(first(row, "trPr", "gridBefore"), "val"))
        for _, cell, place in _within(row, ("tc",), around):
            properties = first(cell, "tcPr")
            settings = {} if properties is None else {name_of(setting): setting for setting in properties}
            right = left + max(integer(attribute(settings.get("gridSpan"), "val")), 1)
            merges = [key for key in ("vMerge", "hMerge") if key in settings]
            continued = [key for key in merges if attribute(settings[key], "val") != "restart"]
            if "shd" in settings:
                place = _shaded(place, shading(settings["shd"]))
            is_passed_over = continued and not below(cell, "t")  # Word neither shows nor numbers it
            text = "" if is_passed_over else blocks.as_lines(list(self._blocks(cell, place)))
            if "hMerge" in continued and cells:
                cells[-1] = cells[-1]._replace(text=f"{cells[-1].text}\n{text}".strip(), right=right)
            else:
                cells.append(Cell(text, left, right, "vMerge" in continued))
            left = right
        return cells

    def _paragraph(self, content: Element, place: _Place) -> TextBlock:
        properties = content[0] if len(content) and name_of(content[0]) == "pPr" else None
        own = settings_of(properties)
        style = self._styles.of_paragraph(own.get("pStyle"))
        settings = style.of_paragraph | own
        self._add_inlines(content, style.of_runs, _shaded(place, settings.get("shd", "")))
        text, depth = self._text.take(), integer(settings.get("ilvl"))
        label = self._label(settings, settings_of(first(properties, "rPr")), text) if "numId" in settings else ""
        outline_level = integer(settings["outlineLvl"]) if "outlineLvl" in settings else None
        return blocks.paragraph(text, label, min(depth, 8), outline_level, style.name)

    def _label(self, settings: Settings, of_its_end: Settings, text: str) -> str:
        style = self._styles.list_style(settings["numId"])
        only_ends_a_section = "sectPr" in settings and not text
        if style is None or only_ends_a_section or "del" in of_its_end or "moveFrom" in of_its_end:
            return ""
        label = self._counters.label(style, integer(settings.get("ilvl")))
        return "" if is_on(of_its_end.get("vanish")) and not text else label  # Word skips numbers in this way

    def _add_inlines(self, elements: Iterable[Element], inherited: Settings, around: _Place) -> None:
        for name, element, place in _within(elements, _INLINES, around):
            if name == "r":
                self._add_run(element, self._look(element, inherited, place), place)
            elif name == "hyperlink":
                start, link = len(self._text), place.links.get(link_id(element))
                self._add_inlines(element, inherited, place)
                if link and link.is_external:
                    self._text.link(start, "#".join(filter(None, [link.target, attribute(element, "anchor")])))
            elif name == "fldSimple":
                self._text.begin_field()
                self._text.add_code(attribute(element, "instr") or "")
                if below(element, "t"):
                    self._text.begin_result()
                self._add_inlines(element, inherited, place)
                self._text.end_field(Look(place.marks))
            elif name in ("oMath", "oMathPara"):
                self._text.add_shown(word_imports.equation(element), Look(place.marks))
            else:
                self._attached.append((element, place))

    def _look(self, run: Element, inherited: Settings, place: _Place) -> Look:
        own = settings_of(run[0]) if len(run) and name_of(run[0]) == "rPr" else {}
        if not own and not inherited and not place.marks:
            return PLAIN
        settings = inherited | self._styles.named(own.get("rStyle")).of_runs | own
        look, (colour, background) = look_of(settings), colours_of(settings)
        background = background or place.background
        is_unseen = colour == background or (colour == WHITE and background == _PAGE and self._page_is_blank)
        marks = (*look.marks, HIDDEN) if is_unseen else look.marks
        return look._replace(marks=marks + place.marks) if is_unseen or place.marks else look

    @cached_property
    def _page_is_blank(self) -> bool:
        """Whether nothing lies behind the text, against which white could be seen."""
        parts = [part for part in (self._package.main, *self._parts("header", "footer")) if part in self._package.parts]
        return not any(_BEHIND_TEXT.search(piece) for part in parts for piece in self._package.pieces(part))

    def _add_run(self, run: Iterable[Element], look: Look, place: _Place) -> None:
        text = self._text
        for piece in run:
            match name := name_of(piece):
                case "t" | "delText":
                    text.add((piece.text or "").replace("\n", " "), look)
                case "rPr":
                    pass
                case _ if name in _CHARACTERS:
                    text.add_shown(_CHARACTERS[name], look)
                case "sym":
                    code = min(int(attribute(piece, "char") or "20", 16), sys.maxunicode)
                    text.add_shown(as_shown(chr(code), attribute(piece, "font")), look)
                case "fldChar":
                    self._add_field_character(piece, look)
                case "instrText":
                    text.add_code(piece.text or "")
                case "footnoteReference" | "endnoteReference":
                    has_own_mark = is_on(attribute(piece, "customMarkFollows"))
                    kind = name.removesuffix("Reference")
                    text.add_shown(self._notes.of(kind, attribute(piece, "id"), has_own_mark=has_own_mark))
                case "commentReference":
                    text.add_shown(f"[comment {attribute(piece, 'id')}]")
                case "ruby":  # a word with its reading above it, as names in Japanese often have
                    word, reading = ("".join(each.text or "" for each in piece.iterfind(path)) for path in _RUBY)
                    text.add_shown(f"{word}({reading})" if reading else word, look)
                case "drawing" | "pict" | "object":
                    self._add_drawing(piece, place)
                case "contentPart":
                    self._draft.left_out.thing("ink drawing")
                case "AlternateContent":
                    self._add_run(chosen_alternative(piece), look, place)
                case _:
                    self._add_inlines([piece], {}, place)

    def _add_field_character(self, character: Element, look: Look) -> None:
        match attribute(character, "fldCharType"):
            case "begin":
                self._text.begin_field()
                if state := word_drawings.form_field_state(first(character, "ffData")):
                    self._text.add_shown(state)
            case "separate":
                self._text.begin_result()
            case "end":
                self._text.end_field(look)

    def _add_drawing(self, drawing: Element, place: _Place) -> None:
        marks = word_drawings.marks_for(drawing, self._package, place.links, self._draft.left_out)
        self._text.add_shown(" ".join(marks), Look(place.marks))
        inside = place._replace(background=_UNKNOWN)
        self._attached += [(box, inside) for box in word_drawings.own(drawing, "txbxContent")]

    def _imported(self, link: Link | None) -> Iterator[TextBlock]:
        if link is None or link.target not in self._package.parts:
            return
        data, content_type = self._package.read(link.target), self._package.content_type(link.target)
        if "word" in content_type and zipfile.is_zipfile(io.BytesIO(data)):
            inner = _Document(Package(zipfile.ZipFile(io.BytesIO(data))), self._draft, self._budget)
            yield from inner.body()
            yield from (TextBlock(text) for _, text in inner.beside_the_body())
            return
        text = word_imports.imported_text(data, content_type)
        if text is None:
            self._draft.left_out.attachment(posixpath.basename(link.target))
        yield TextBlock(text or "")


def _shaded(place: _Place, colour: str) -> _Place:
    return place._replace(background=colour) if colour else place


def _taken(parent: Element, children: list[Element]) -> Iterator[Element]:
    """Each child, which is removed once it has been read."""
    for child in children:
        yield child
        child.clear()
        parent.remove(child)
