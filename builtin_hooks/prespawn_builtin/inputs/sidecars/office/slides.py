"""A PowerPoint deck, slide by slide, with its tables, charts, diagrams, comments and the speaker's notes."""

import sys
from copy import deepcopy
from functools import cache, partial
from pathlib import Path

from lxml import etree

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import HIDDEN, NEW_PAGE, in_one_run
from prespawn_builtin.inputs.sidecars.office import drawings
from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText
from prespawn_builtin.inputs.sidecars.office.flow import add_flow, add_shared_text, add_slides, convert
from prespawn_builtin.inputs.sidecars.office.package import (
    Element,
    Package,
    attribute,
    below,
    first,
    integer,
    is_true,
    link_id,
    name_of,
)
from prespawn_builtin.inputs.sidecars.office.placement import SOME_COLOUR, Box, Shape, in_reading_order, sight_of
from prespawn_builtin.inputs.sidecars.office.remainder import Passage, ooxml_addresses, ooxml_passages
from prespawn_builtin.inputs.sidecars.office.slide_design import SlideDesign, placeholder_of

_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"


def read_ppt(path: Path) -> Draft:
    """A PowerPoint 97-2003 deck cannot be edited for the converter, so it has only what that gives."""
    draft = Draft()
    add_flow(draft, ConvertedText(path.read_bytes(), "ppt", mark_pictures=True), [])
    draft.left_out.remark(
        "slide numbers, and any pictures, shapes, charts, comments, masters, symbols and superscripts"
    )
    return draft


def read_pptx(package: Package) -> Draft:
    draft = Draft("slide")
    deck, links = package.tree(package.main), package.links(package.main)
    authors = {
        author.get("id"): author.get("name")
        for part in package.linked(package.main, "commentAuthors", "authors")
        for author in package.tree(part)
    }
    design_of = cache(partial(SlideDesign, package))
    parts = [links[link_id(slide)].target for slide in deck.findall("{*}sldIdLst/{*}sldId") if link_id(slide) in links]
    slides = [
        _Slide(package, part, number, draft, design_of("".join(package.linked(part, "slideLayout")[:1])))
        for number, part in enumerate(parts, 1)
    ]
    passages = [slide.prepare(authors) for slide in slides]
    add_slides(draft, convert(package.zipped(), "pptx", draft) if slides else None, passages)
    add_shared_text(draft, [slide.shared_text() for slide in slides])
    return draft


class _Slide:
    def __init__(self, package: Package, part: str, number: int, draft: Draft, design: SlideDesign) -> None:
        self._package, self._part, self._number, self._design = package, part, number, design
        self._left_out = draft.left_out
        self._root = package.tree(part)
        self._links: dict[str, Link] = package.links(part)
        self._under = design.shapes_under(self._root)

    def prepare(self, authors: dict[str, str]) -> list[Passage]:
        """Spell out what the converter would drop, and give all that the slide's text should hold."""
        shapes = first(self._root, "cSld", "spTree")
        if shapes is None:
            return []
        drawings.name_shapes(below(shapes, "sp", "cxnSp"), self._left_out, self._number)
        self._mark_text(shapes)
        for shape in below(shapes, "graphicFrame"):
            self._show_frame(shape)
        for shape in below(shapes, "pic", "sp"):
            self._show_picture(shape)
        for parent in [shapes, *below(shapes, "grpSp")]:
            parent.extend(in_reading_order(self._design.shapes(parent)))
        self._show_background(shapes)
        self._left_out.thing(drawings.ACTIVEX, self._number, len(self._package.linked(self._part, "control")))
        shapes.extend(self._text_shape(text) for text in self._comments(authors))
        passages: list[Passage] = []
        for part in [*self._parts_with_text(), *self._package.linked(self._part, "diagramData")]:
            passages += ooxml_passages(self._package.tree(part))
            passages += ooxml_addresses(self._package.tree(part), self._package.links(part))
        if self._root.get("show") in ("0", "false"):
            shapes.insert(0, self._text_shape("[hidden slide]"))
        shapes.insert(0, self._text_shape(f"{NEW_PAGE}{self._number}"))
        return passages

    def shared_text(self) -> list[str]:
        shown = [shape.element for shape in self._under if not below(shape.element, "fld")]  # no slide numbers
        return [" ".join(drawings.paragraphs(element)) for element in shown]

    def _parts_with_text(self) -> list[str]:
        return [self._part, *self._package.linked(self._part, "notesSlide")]

    def _mark_text(self, shapes: Element) -> None:
        for part in self._parts_with_text():
            drawings.mark_runs(self._package.tree(part))
        if self._design.tells_what_is_seen(self._root):
            self._mark_unseen(self._design.shapes(shapes))
        for part in self._parts_with_text():
            for shape in below(self._package.tree(part), "sp", "grpSp", "graphicFrame"):
                _prepare_shape(shape)

    def _mark_unseen(self, shapes: list[Shape]) -> None:
        size = first(self._package.tree(self._package.main), "sldSz")
        slide = Box(0, 0, *(integer(attribute(size, name), sys.maxsize) for name in ("cx", "cy")))
        sights = sight_of(shapes, self._under, slide, self._design.background(self._root))
        for shape, behind in zip(shapes, sights, strict=True):
            for run in below(shape.element, "r") if behind != SOME_COLOUR else ():
                is_outlined = any(first(run, "rPr", name) is not None for name in ("ln", "highlight", "effectLst"))
                blends_in = self._design.colour(first(run, "rPr", "solidFill")) == behind and not is_outlined
                if behind is None or blends_in:
                    _hide(run)

    def _show_frame(self, frame: Element) -> None:
        charts = [self._links[link_id(chart)] for chart in below(frame, "chart") if link_id(chart) in self._links]
        diagrams = [self._links.get(attribute(diagram, "dm") or "") for diagram in below(frame, "relIds")]
        objects = below(frame, "oleObj")
        if charts:
            text = drawings.chart(self._package, charts[0].target)
        elif diagrams and diagrams[0]:
            text = drawings.diagram(self._package.tree(diagrams[0].target))
        elif objects:
            self._left_out.thing("embedded object", self._number)
            text = layout.labelled("embedded object", objects[0].get("progId", ""))
        else:
            return
        frame.getparent().replace(frame, self._text_shape(text, frame))

    def _show_picture(self, shape: Element) -> None:
        """A picture, or a shape that is filled with one."""
        if name_of(shape) == "sp" and first(shape, "spPr", "blipFill") is None:
            return
        noun = "media clip" if below(shape, "videoFile", "audioFile") else "picture"
        self._left_out.thing(noun, self._number)
        shape.addprevious(self._text_shape(layout.labelled(noun, drawings.alt_text(shape)), shape))

    def _show_background(self, shapes: Element) -> None:
        if first(self._root, "cSld", "bg", "bgPr", "blipFill") is not None:
            self._left_out.thing("picture", self._number)
            shapes.append(self._text_shape("[picture]"))

    def _comments(self, authors: dict[str, str]) -> list[str]:
        comments = []
        for part in self._package.linked(self._part, "comments"):
            for note in below(self._package.tree(part), "cm", "reply"):
                body = first(note, "txBody")
                text = (note.findtext("{*}text") or "") if body is None else " ".join(drawings.paragraphs(body))
                comments.append(layout.comment("", text, authors.get(note.get("authorId"))))
        return comments

    def _text_shape(self, text: str, in_place_of: Element | None = None) -> Element:
        own = etree.QName(self._root).namespace
        element = shape = etree.Element(f"{{{own}}}sp")
        for tag in (f"{{{own}}}txBody", f"{{{_DRAWING}}}p", f"{{{_DRAWING}}}r", f"{{{_DRAWING}}}t"):
            element = etree.SubElement(element, tag)
        element.text = in_one_run(text)
        if in_place_of is not None:
            shape.extend(map(deepcopy, below(in_place_of, "xfrm")[:1]))
        return shape


def _hide(element: Element) -> None:
    for piece in below(element, "t"):
        piece.text = HIDDEN.around(piece.text or "")


def _prepare_shape(shape: Element) -> None:
    properties = shape.find("*/{*}cNvPr")
    if properties is not None and is_true(properties.attrib.pop("hidden", None)):
        _hide(shape)
    placeholder = placeholder_of(shape)
    if placeholder is None:
        return
    if placeholder.get("type") in ("ftr", "dt", "hdr"):  # the converter skips these as furniture
        placeholder.getparent().remove(placeholder)
    elif placeholder.get("type") == "sldNum":  # the marker says as much
        for field in below(shape, "fld"):
            field.getparent().remove(field)
