"""What a worksheet has beside its cells: comments, links, headers, pictures, charts, text boxes and check boxes."""

import re
from collections.abc import Iterator

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.office import drawings
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, below, first, link_id, name_of
from prespawn_builtin.inputs.sidecars.office.sheets.grid import cell_name
from prespawn_builtin.inputs.sidecars.office.sheets.xlsx_rows import rich_text
from prespawn_builtin.inputs.sidecars.omissions import Omissions

_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|\d+|K\w{6}|[A-Z])')  # fonts, colours, positions and page numbers
_MARGINS = ("oddHeader", "evenHeader", "firstHeader", "oddFooter", "evenFooter", "firstFooter")


def links_and_margins(root: Element, links: dict[str, Link]) -> Iterator[str]:
    for hyperlink in below(root, "hyperlink"):
        link = links.get(link_id(hyperlink))
        if link:
            anchor = f"#{hyperlink.get('location')}" if hyperlink.get("location") else ""
            yield layout.labelled(f"link {hyperlink.get('ref')}", link.target + anchor)
    for margin in below(root, *_MARGINS):
        text = "&".join(_MARGIN_CODE.sub(" ", piece) for piece in (margin.text or "").split("&&"))
        if text.strip():
            yield layout.labelled("header" if name_of(margin).endswith("Header") else "footer", text)


def comments(package: Package, sheet: str) -> Iterator[str]:
    people = {
        person.get("id"): person.get("displayName")
        for part in package.linked(package.main, "person")
        for person in package.tree(part)
    }
    threaded = set()
    for part in package.linked(sheet, "threadedComment"):
        for note in below(package.tree(part), "threadedComment"):
            threaded.add(note.get("ref"))
            yield layout.comment(note.get("ref"), note.findtext("{*}text") or "", people.get(note.get("personId")))
    for part in package.linked(sheet, "comments"):
        if part.endswith(".bin"):
            continue
        authors = {str(number): author.text for number, author in enumerate(below(package.tree(part), "author"))}
        for note in below(package.tree(part), "comment"):
            text = first(note, "text")
            if text is not None and note.get("ref") not in threaded:  # else it is a copy for older versions of Excel
                yield layout.comment(note.get("ref"), rich_text(text), authors.get(note.get("authorId")))


def drawn(package: Package, sheet: str, name: str, left_out: Omissions) -> Iterator[str]:
    """All that lies over the cells of the sheet in part `sheet`."""
    left_out.thing("embedded object", name, len(package.linked(sheet, "oleObject", "package")))
    left_out.thing(drawings.ACTIVEX, name, len(package.linked(sheet, "control")))
    for part in package.linked(sheet, "drawing"):
        root, links = package.tree(part), package.links(part)
        drawings.mark_runs(root)
        drawings.name_shapes(below(root, "sp", "cxnSp"), left_out, name)
        for anchor in root:
            for picture in below(anchor, "pic"):
                left_out.thing("picture", name)
                yield layout.labelled("picture", drawings.alt_text(picture)) + _place(anchor)
            for shape in below(anchor, "sp"):
                if drawings.paragraphs(shape):
                    yield layout.labelled("text box", " ".join(drawings.paragraphs(shape))) + _place(anchor)
            for click in below(anchor, "hlinkClick"):
                if link_id(click) in links:
                    yield layout.labelled("link", links[link_id(click)].target) + _place(anchor)
        for chart in package.linked(part, "chart", "chartEx"):
            yield drawings.chart(package, chart)
        for diagram in package.linked(part, "diagramData"):
            yield f"[diagram]\n{drawings.diagram(package.tree(diagram))}"
    for part in package.linked(sheet, "vmlDrawing"):
        yield from _check_boxes(package.tree(part))


def _place(anchor: Element) -> str:
    row, column = (anchor.findtext(f"{{*}}from/{{*}}{name}") for name in ("row", "col"))
    return f" at {cell_name(int(row) + 1, int(column) + 1)}" if row and column else ""


def _check_boxes(root: Element) -> Iterator[str]:
    for control in below(root, "ClientData"):
        if control.get("ObjectType") in ("Checkbox", "Radio"):
            label = "".join(text for box in below(control.getparent(), "textbox") for text in box.itertext())
            is_ticked = (control.findtext("{*}Checked") or "").strip() == "1"
            yield layout.check_box(is_ticked, label)
