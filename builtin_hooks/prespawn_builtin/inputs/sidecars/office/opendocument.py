"""An OpenDocument text, and the frames and shapes that decks and sheets have too."""

import posixpath
from collections import defaultdict

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import DELETED, HIDDEN, INSERTED, NEW_PAGE
from prespawn_builtin.inputs.sidecars.office import odf_text
from prespawn_builtin.inputs.sidecars.office.drawings import ARROW, SHAPE
from prespawn_builtin.inputs.sidecars.office.flow import add_flow, convert
from prespawn_builtin.inputs.sidecars.office.odf_lists import write_numbers
from prespawn_builtin.inputs.sidecars.office.odf_text import OdfStyles, replace_with_text, text_element
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, name_of
from prespawn_builtin.inputs.sidecars.office.remainder import Passage
from prespawn_builtin.inputs.sidecars.omissions import Location

_MOST_REPEATS = 256  # of one cell in an embedded sheet; a row often ends with thousands of empty ones
_SHAPES = ("custom-shape", "rect", "ellipse", "circle", "polygon", "polyline", "path", "line", "connector")


def read_odt(package: Package) -> Draft:
    draft = Draft()
    content, common = package.tree("content.xml"), package.tree("styles.xml")
    body = first(content, "body", "text")
    if body is None:
        return draft
    styles = OdfStyles(common, content)
    styles.mark_text(body, _page_colour(common, content))
    styles.mark_text(first(common, "master-styles"))
    name_shapes(body, styles, draft)
    for reading in below(body, "ruby-text"):  # as above a name in Japanese
        reading.text = f"({reading.text or ''})"
    _show_changes(body)
    _show_controls(body)
    _show_hidden(body)
    _show_shapes(body)
    comments = []
    for number, note in enumerate(below(body, "annotation"), 1):
        comments.append(odf_text.comment(note, str(number)))
        replace_with_text(note, f"[comment {number}]")
    show_frames(package, body, draft)
    show_frames(package, common, draft)
    write_numbers(body, styles, common, content)
    for title, texts in {"comments": comments, **page_margins(common)}.items():
        body.extend(text_element("p", text) for text in [f"{NEW_PAGE}{title}", *texts])
    expected = [passage for passage in passages(body) if NEW_PAGE not in passage[0]]
    add_flow(draft, convert(package.zipped(), "odt", draft), expected)
    return draft


def _page_colour(*roots: Element) -> str | None:
    """None if the page has a background, or something lies behind its text."""
    for root in roots:
        is_behind = "//*[@*[local-name()='run-through']='background']/../@*[local-name()='name']"
        behind = set(root.xpath(is_behind))
        if any(attribute(shape, "style-name") in behind for shape in below(root, "frame", *_SHAPES)):
            return None
        for page in below(root, "page-layout-properties", "drawing-page-properties"):
            colour = attribute(page, "fill-color") or attribute(page, "background-color")
            if colour not in (None, "transparent", "#ffffff") or attribute(page, "fill") in ("bitmap", "gradient"):
                return None
    return "#ffffff"


def page_margins(common: Element) -> dict[str, list[str]]:
    """The distinct texts of the headers and of the footers."""
    margins = {}
    for kind in ("header", "footer"):
        texts = map(odf_text.plain_text, below(common, kind, f"{kind}-left", f"{kind}-first"))
        margins[kind] = list(dict.fromkeys(text for text in texts if text))
    return margins


def passages(root: Element) -> list[Passage]:
    return [*odf_text.passages(root), *([address] for address in odf_text.addresses(root))]


def outline_of(shape: Element) -> str:
    return (attribute(first(shape, "enhanced-geometry"), "type") or "").lower()


def name_shapes(root: Element, styles: OdfStyles, draft: Draft, place: Location | None = None) -> None:
    """Count the arrows, and the other shapes that say what they have to say without words."""
    for shape in below(root, *_SHAPES):
        settings = styles.settings(shape)
        has_a_head = name_of(shape) in ("line", "path") and (settings.get("marker-end") or settings.get("marker-start"))
        if has_a_head or name_of(shape) == "connector" or "arrow" in outline_of(shape):
            draft.left_out.thing(ARROW, place)
        elif not odf_text.plain_text(shape):
            draft.left_out.thing(SHAPE, place)


def show_frames(package: Package, root: Element, draft: Draft, slide: int | None = None) -> None:
    for frame in below(root, "frame"):
        text = frame_text(package, frame, draft, slide)
        if text:
            replace_with_text(frame, f"{text} {odf_text.plain_text(frame)}".strip())


def frame_text(package: Package, frame: Element, draft: Draft, place: Location | None) -> str | None:
    """What stands for the picture, chart or object in a frame. None for a frame that the converter reads."""
    if first(frame, "object") is not None or first(frame, "object-ole") is not None:
        folder = attribute(first(frame, "object"), "href")
        inner = package.tree(posixpath.normpath(f"{folder}/content.xml").lower()) if folder else frame
        if below(inner, "math"):
            return None
        if below(inner, "chart"):
            return _chart(inner)
        if folder and odf_text.plain_text(inner):
            draft.left_out.thing("picture", place, len(below(inner, "image")))
            return f"[embedded document]\n{_embedded_text(inner)}"
        noun = "embedded object"
    elif first(frame, "image") is not None and first(frame, "table") is None:  # a table has a picture as its preview
        noun = "picture"
    else:
        return None
    draft.left_out.thing(noun, place)
    return layout.labelled(noun, frame.findtext("{*}desc") or frame.findtext("{*}title") or "")


def _chart(root: Element) -> str:
    titles = [odf_text.plain_text(title) for title in below(root, "title", "subtitle")]
    return f"{layout.labelled('chart', '; '.join(titles))}\n{_table(root)}"


def _embedded_text(root: Element) -> str:
    OdfStyles(root).mark_text(root)
    if below(root, "spreadsheet"):
        return "\n\n".join(filter(None, map(_table, below(root, "table"))))
    return odf_text.plain_text(root)


def _table(root: Element) -> str:
    rows = [cells for cells in map(_cells, below(root, "table-row")) if cells]
    width = max(map(len, rows), default=0)
    return layout.table([cells + [""] * (width - len(cells)) for cells in rows])


def _cells(row: Element) -> list[str]:
    """The texts of a row, as far as its last filled cell."""
    cells: list[str] = []
    for cell in row:
        repeats = min(int(attribute(cell, "number-columns-repeated") or 1), _MOST_REPEATS)
        cells += [odf_text.plain_text(cell)] * repeats
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _show_changes(body: Element) -> None:
    """Deleted text is kept in a list of changes, and the body has only a point where it stood."""
    regions = {attribute(region, "id"): region for region in below(body, "changed-region")}
    for point in below(body, "change", "change-start", "change-end"):
        region = regions.get(attribute(point, "change-id"))
        deletion = first(region, "deletion")
        if deletion is not None and name_of(point) == "change":
            for details in below(deletion, "change-info"):
                details.clear()
            replace_with_text(point, DELETED.around(odf_text.plain_text(deletion)))
        elif deletion is not None or first(region, "insertion") is not None:
            mark = INSERTED if deletion is None else DELETED
            replace_with_text(point, mark.start if name_of(point) == "change-start" else mark.end)
    for changes in below(body, "tracked-changes"):
        changes.getparent().remove(changes)


def _show_controls(body: Element) -> None:
    controls = {attribute(control, "id"): control for form in below(body, "form") for control in form}
    for place in below(body, "control"):
        control = controls.get(attribute(place, "control"))
        if control is not None:
            replace_with_text(place, _state_of(control))
    for field in below(body, "fieldmark"):
        replace_with_text(field, _state_of_field(field))


def _show_hidden(body: Element) -> None:
    for field in below(body, "hidden-text"):
        replace_with_text(field, HIDDEN.around(attribute(field, "string-value") or field.text or ""))
    for section in below(body, "section"):
        if attribute(section, "display") == "none" or attribute(section, "is-hidden") == "true":
            for paragraph in below(section, "p", "h"):
                odf_text.surround(paragraph, HIDDEN)


def _show_shapes(body: Element) -> None:
    """The converter would run a shape's paragraphs together, and into the sentence in which it is anchored."""
    for shape in reversed(below(body, *_SHAPES)):
        text = odf_text.plain_text(shape)
        if text and not below(shape, "frame", "table"):
            replace_with_text(shape, f" {layout.labelled('text box', text)} ")


def _state_of_field(field: Element) -> str:
    """LibreOffice keeps Word's kind of check box and drop-down in this form."""
    settings = defaultdict(list)
    for setting in field:
        settings[attribute(setting, "name")].append(attribute(setting, "value") or "")
    kind = attribute(field, "type") or ""
    if kind.endswith("FORMCHECKBOX"):
        return layout.check_box("true" in settings["Checkbox_Checked"])
    if kind.endswith("FORMDROPDOWN"):
        entries = enumerate(settings["Dropdown_ListEntry"])
        chosen = [entry for number, entry in entries if str(number) in settings["Dropdown_Selected"]]
        return layout.chosen("".join(chosen))
    return ""


def _state_of(control: Element) -> str:
    if name_of(control) in ("checkbox", "radio"):
        is_ticked = attribute(control, "current-state") == "checked" or attribute(control, "current-selected") == "true"
        return layout.check_box(is_ticked, attribute(control, "label") or "")
    chosen = [attribute(option, "label") or "" for option in control if attribute(option, "current-selected") == "true"]
    value = ", ".join(chosen) or attribute(control, "current-value") or ""
    return layout.labelled(f"field {attribute(control, 'name')}", value)
