"""An OpenDocument presentation, slide by slide."""

import re

from lxml import etree

from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import HIDDEN, NEW_PAGE
from prespawn_builtin.inputs.sidecars.office import odf_text, opendocument
from prespawn_builtin.inputs.sidecars.office.flow import add_shared_text, add_slides, convert
from prespawn_builtin.inputs.sidecars.office.odf_text import OdfStyles, replace_with_text, text_element
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, name_of
from prespawn_builtin.inputs.sidecars.office.placement import SOME_COLOUR, Box, Shape, in_reading_order, sight_of

_LENGTH = re.compile(r"(-?\d*\.?\d+)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}
_FAR = 1e9


def read_odp(package: Package) -> Draft:
    draft = Draft("slide")
    content, common = package.tree("content.xml"), package.tree("styles.xml")
    styles = OdfStyles(common, content)
    masters = {attribute(master, "name"): master for master in below(common, "master-page")}
    footers = {attribute(footer, "name"): footer.text for footer in below(content, "footer-decl", "header-decl")}
    slides, shared = [], []
    for number, page in enumerate(below(content, "page"), 1):
        master = masters.get(attribute(page, "master-page-name"))
        under = [shape for shape in _shapes(master, styles) if not attribute(shape.element, "class")]
        texts = [odf_text.plain_text(shape.element) for shape in under if not below(shape.element, "page-number")]
        shared.append(
            [*texts, *(footers.get(attribute(page, f"use-{kind}-name")) or "" for kind in ("header", "footer"))]
        )
        _mark_text(page, master, under, styles, common)
        opendocument.name_shapes(page, styles, draft, number)
        for parent in [page, *below(page, "g")]:
            parent.extend(in_reading_order(_shapes(parent, styles)))
        for note in below(page, "annotation"):
            replace_with_text(note, odf_text.comment(note))
        opendocument.show_frames(package, page, draft, number)
        if styles.settings(page).get("visibility") == "hidden":
            page.insert(0, text_element("p", "[hidden slide]"))
        slides.append(opendocument.passages(page))
        page.insert(0, text_element("p", f"{NEW_PAGE}{number}"))
        for paragraph in [*page.findall("{*}p"), *page.findall(".//{*}g/{*}p")]:
            _put_in_frame(paragraph, page, is_title=NEW_PAGE in paragraph.text)
    add_slides(draft, convert(package.zipped(), "odp", draft), slides)
    add_shared_text(draft, shared)
    return draft


def _mark_text(page: Element, master: Element | None, under: list[Shape], styles: OdfStyles, common: Element) -> None:
    shapes = _shapes(page, styles)
    settings = styles.settings(master) | styles.settings(page)
    if page.xpath(".//@*[local-name()='targetElement']"):  # its shapes come and go
        sights: list[str | None] = [SOME_COLOUR] * len(shapes)
    else:
        sights = sight_of(shapes, under, _slide_box(master, common), _fill(settings) or "#ffffff")
    for shape, behind in zip(shapes, sights, strict=True):
        styles.mark_text(shape.element, behind)
        if behind is None or attribute(shape.element, "display") == "none":
            for paragraph in below(shape.element, "p"):
                odf_text.surround(paragraph, HIDDEN)
    for notes in below(page, "notes"):
        styles.mark_text(notes)


def _slide_box(master: Element | None, common: Element) -> Box:
    for layout in below(common, "page-layout"):
        if attribute(layout, "name") == attribute(master, "page-layout-name"):
            width, height = (
                _length(first(layout, "page-layout-properties"), f"page-{key}") for key in ("width", "height")
            )
            return Box(0, 0, width or _FAR, height or _FAR)
    return Box(0, 0, _FAR, _FAR)


def _shapes(parent: Element | None, styles: OdfStyles) -> list[Shape]:
    shapes = []
    for element in () if parent is None else parent:
        if ":drawing:" not in element.tag:
            continue
        settings = styles.settings(element)
        is_plain = name_of(element) != "g" and not below(element, "image", "object", "table")
        fill = _fill(settings) if is_plain else SOME_COLOUR
        is_a_rectangle = name_of(element) == "rect" or opendocument.outline_of(element).endswith(("rect", "rectangle"))
        is_solid = is_a_rectangle and settings.get("fill") == "solid" and fill != SOME_COLOUR
        paragraphs = sum(bool("".join(passage).strip()) for passage in odf_text.passages(element))
        shapes.append(Shape(element, _box(element), paragraphs, fill, is_solid, attribute(element, "class") == "title"))
    return shapes


def _fill(settings: dict[str, str]) -> str | None:
    if settings.get("fill", "none") == "none":
        return None
    is_plain = settings["fill"] == "solid" and settings.get("opacity", "100%") == "100%"
    return settings.get("fill-color", SOME_COLOUR).lower() if is_plain else SOME_COLOUR


def _box(shape: Element) -> Box | None:
    """None for a shape that is turned."""
    if name_of(shape) == "g":
        boxes = [box for box in map(_box, shape) if box]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True) if boxes else ((), (), (), ())
        return Box(min(lefts), min(tops), max(rights), max(bottoms)) if boxes else None
    if attribute(shape, "x") is None:
        return None
    left, top, width, height = (_length(shape, name) for name in ("x", "y", "width", "height"))
    return Box(left, top, left + width, top + height)


def _length(element: Element | None, name: str) -> float:
    found = _LENGTH.fullmatch(attribute(element, name) or "")
    return float(found[1]) * _POINTS[found[2]] if found else 0


def _put_in_frame(paragraph: Element, page: Element, is_title: bool) -> None:
    """On a slide, text is read only in a frame, and the converter puts titles first."""
    drawing = etree.QName(page).namespace
    frame = etree.Element(f"{{{drawing}}}frame")
    if is_title:
        frame.set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
    paragraph.addprevious(frame)
    etree.SubElement(frame, f"{{{drawing}}}text-box").append(paragraph)
