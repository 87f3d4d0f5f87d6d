"""The numbers of an OpenDocument text's lists and headings, written into the text. The converter miscounts them."""

import re

from prespawn_builtin.inputs.sidecars.office.converter import OWN_LABEL
from prespawn_builtin.inputs.sidecars.office.numbering import BULLET, Counters, Level, ListStyle
from prespawn_builtin.inputs.sidecars.office.numerals import form_like
from prespawn_builtin.inputs.sidecars.office.odf_text import OdfStyles
from prespawn_builtin.inputs.sidecars.office.package import Element, attribute, below, first, integer, is_true, name_of
from prespawn_builtin.inputs.sidecars.symbols import as_shown


def write_numbers(body: Element, styles: OdfStyles, *roots: Element) -> None:
    numbering = _Numbering(styles, roots)
    for element in below(body, "list", "list-item", "h"):
        match name_of(element):
            case "list":
                numbering.begin_list(element)
            case "list-item":
                numbering.number_item(element)
            case "h" if name_of(element.getparent()) not in ("list-item", "list-header"):
                numbering.number_heading(element)
    for root in roots:
        for outline in below(root, "outline-style"):
            outline.getparent().remove(outline)


class _Numbering:
    def __init__(self, styles: OdfStyles, roots: tuple[Element, ...]) -> None:
        self._styles, self._counters = styles, Counters()
        definitions = [each for root in roots for each in below(root, "list-style", "outline-style")]
        self._levels = {attribute(each, "name"): _levels(each) for each in definitions}
        outlines = [_levels(each) for each in definitions if name_of(each) == "outline-style"]
        self._outline = ListStyle("outline", outlines[0] if outlines else {})
        self._lists: dict[Element, tuple[ListStyle, int]] = {}  # each one's style and depth
        self._by_id: dict[str | None, ListStyle] = {}
        self._latest: dict[str | None, ListStyle] = {}  # by the name of its style

    def begin_list(self, element: Element) -> None:
        name, above = attribute(element, "style-name"), self._lists.get(element.getparent().getparent())
        if above:
            style, depth = above
            self._lists[element] = (style._replace(levels=self._levels.get(name, style.levels)), depth + 1)
            return
        if name is None and below(element, "p", "h"):
            name = self._styles.list_style_of(below(element, "p", "h")[0])
        earlier = self._by_id.get(attribute(element, "continue-list") or "")
        if earlier is None and is_true(attribute(element, "continue-numbering")):
            earlier = self._latest.get(name)
        style = ListStyle(earlier.identity if earlier else element, self._levels.get(name, {}))
        self._lists[element] = (style, 0)
        self._by_id[attribute(element, "id")] = self._latest[name] = style

    def number_item(self, item: Element) -> None:
        paragraph = next((child for child in item if name_of(child) != "soft-page-break"), None)
        if item.getparent() not in self._lists or paragraph is None or name_of(paragraph) == "list":
            return  # an item that only holds a deeper list has no number
        style, depth = self._lists[item.getparent()]
        style = style._replace(levels=self._levels.get(attribute(item, "style-override") or "", style.levels))
        label = self._label(item, style, depth)
        if label != BULLET:
            _write(paragraph, OWN_LABEL + (f"{label} " if label else ""))

    def number_heading(self, heading: Element) -> None:
        depth = integer(attribute(heading, "outline-level"), 1) - 1
        is_unnumbered = is_true(attribute(heading, "is-list-header")) or self._styles.list_style_of(heading) == ""
        if (
            depth in self._outline.levels
            and not is_unnumbered
            and (label := self._label(heading, self._outline, depth))
        ):
            _write(heading, f"{label} ")

    def _label(self, element: Element, style: ListStyle, depth: int) -> str:
        start = attribute(element, "start-value")
        if start is not None or is_true(attribute(element, "restart-numbering")):
            self._counters.restart(style, depth, integer(start, style.levels.get(depth, Level()).start))
        return self._counters.label(style, depth)


def _write(paragraph: Element, label: str) -> None:
    paragraph.text = label + (paragraph.text or "")


def _levels(definition: Element) -> dict[int, Level]:
    return {integer(attribute(level, "level"), 1) - 1: _level(level) for level in definition}


def _level(level: Element) -> Level:
    if name_of(level).endswith(("bullet", "image")):
        font = attribute(first(level, "text-properties"), "font-name")
        return Level(text=as_shown(attribute(level, "bullet-char") or "", font))
    sample, own = attribute(level, "num-format"), integer(attribute(level, "level"), 1)
    form = sample if sample in ("a", "A") and not is_true(attribute(level, "num-letter-sync")) else None
    shown = range(max(own - integer(attribute(level, "display-levels"), 1), 0) + 1, own + 1)
    places = ".".join(f"%{number}" for number in shown) if sample else ""
    text = (attribute(level, "num-prefix") or "") + places + (attribute(level, "num-suffix") or "")
    text = re.sub(r"%(\d+)%", r"%\1", attribute(level, "num-list-format") or "") or text  # LibreOffice's fuller form
    return Level(form or (form_like(sample) if sample else "none"), text, integer(attribute(level, "start-value"), 1))
