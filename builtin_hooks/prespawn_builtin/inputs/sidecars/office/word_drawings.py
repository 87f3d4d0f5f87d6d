"""What stands in a docx's text for its pictures, charts, diagrams, objects and form fields."""

from collections.abc import Iterator

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.office import drawings
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, integer, link_id
from prespawn_builtin.inputs.sidecars.office.word_styles import is_on
from prespawn_builtin.inputs.sidecars.omissions import Omissions

_VML_SHAPES = ("shape", "line", "rect", "roundrect", "oval", "polyline", "curve", "arc")


def own(drawing: Element, *names: str) -> list[Element]:
    """The drawing's elements of these names, without those of the drawings inside its text boxes."""
    kinds = ("{*}drawing", "{*}pict", "{*}object")
    return [each for each in below(drawing, *names) if next(each.iterancestors(*kinds), None) is drawing]


def marks_for(drawing: Element, package: Package, links: dict[str, Link], left_out: Omissions) -> Iterator[str]:
    """All but the text boxes, whose paragraphs are read as the document's are."""
    for path in own(drawing, "textpath"):
        if path.get("string"):
            yield layout.labelled("watermark", path.get("string"))
    objects, controls = own(drawing, "OLEObject", "objectEmbed"), own(drawing, "control")
    for embedded in objects:
        left_out.thing("embedded object")
        yield layout.labelled("embedded object", embedded.get("ProgID", ""))
    for control in controls:
        left_out.thing(drawings.ACTIVEX)
        yield layout.labelled(drawings.ACTIVEX, attribute(control, "name") or "")
    if not objects and not controls:  # or else the picture is their preview
        for picture in own(drawing, "blip", "imagedata"):
            left_out.thing("picture")
            yield layout.labelled("picture", drawings.alt_text(drawing) or picture.getparent().get("alt", ""))
        drawings.name_shapes(own(drawing, "wsp"), left_out)
        left_out.thing(drawings.SHAPE, count=sum(map(_is_only_drawn, own(drawing, *_VML_SHAPES))))
    for chart in own(drawing, "chart"):
        if link_id(chart) in links:
            yield f"\n{drawings.chart(package, links[link_id(chart)].target)}\n"
    for diagram in own(drawing, "relIds"):
        if link := links.get(attribute(diagram, "dm") or ""):
            yield f"\n{drawings.diagram(package.tree(link.target))}\n"
    for body in own(drawing, "txBody"):
        yield layout.labelled("text box", " ".join(drawings.paragraphs(body)))
    addresses = [links[link_id(click)].target for click in own(drawing, "hlinkClick") if link_id(click) in links]
    for address in dict.fromkeys(addresses):
        yield layout.labelled("link", address)


def _is_only_drawn(shape: Element) -> bool:
    is_a_rule = attribute(shape, "hr") is not None
    return not is_a_rule and not below(shape, "t", "textpath", "imagedata")


def form_field_state(field: Element | None) -> str:
    """A check box or a drop-down keeps its state in its settings, and has no text."""
    box, choices = first(field, "checkBox"), first(field, "ddList")
    if box is not None:
        states = [*box.findall("{*}checked"), *box.findall("{*}default")]
        return layout.check_box(bool(states) and is_on(attribute(states[0], "val") or ""))
    if choices is None:
        return ""
    entries = [attribute(entry, "val") or "" for entry in below(choices, "listEntry")]
    chosen = integer(attribute(first(choices, "result"), "val") or attribute(first(choices, "default"), "val"))
    return layout.chosen(entries[chosen] if 0 <= chosen < len(entries) else "")
