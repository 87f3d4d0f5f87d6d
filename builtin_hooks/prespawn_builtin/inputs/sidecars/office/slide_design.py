"""What a slide takes from its layout and its master: places, colours, and shapes that it shows as its own."""

from lxml import etree

from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, integer, name_of
from prespawn_builtin.inputs.sidecars.office.placement import SOME_COLOUR, Box, Shape

_SHAPES = ("sp", "pic", "grpSp", "graphicFrame", "cxnSp")
_TITLES = ("title", "ctrTitle")
_QUARTER_TURN = 5_400_000
_MAY_SHOW_THROUGH = etree.XPath(".//*[local-name()='alpha' or local-name()='blipFill' or @hidden=1 or @rot!=0]")


def placeholder_of(shape: Element) -> Element | None:
    return first(shape[0], "nvPr", "ph") if len(shape) else None


def _linked(package: Package, part: str, kind: str) -> str:
    return "".join(package.linked(part, kind)[:1])


class SlideDesign:
    def __init__(self, package: Package, layout_part: str) -> None:
        master_part = _linked(package, layout_part, "slideMaster")
        self._layout, self._master = package.tree(layout_part), package.tree(master_part)
        scheme = first(package.tree(_linked(package, master_part, "theme")), "themeElements", "clrScheme")
        slots = [slot for slot in (() if scheme is None else scheme) if len(slot)]
        self._theme = {name_of(slot): slot[0].get("lastClr") or slot[0].get("val") for slot in slots}
        self._placeholders = [below(root, "ph") for root in (self._layout, self._master)]

    def shapes(self, parent: Element | None) -> list[Shape]:
        return [self._shape(child) for child in (() if parent is None else parent) if name_of(child) in _SHAPES]

    def shapes_under(self, slide: Element) -> list[Shape]:
        """A placeholder is left out, since its text is only a prompt."""
        shapes: list[Shape] = []
        for above, root in ((slide, self._layout), (self._layout, self._master)):
            if above.get("showMasterSp") in ("0", "false"):
                break
            shapes += self.shapes(first(root, "cSld", "spTree"))
        return [shape for shape in shapes if placeholder_of(shape.element) is None]

    def tells_what_is_seen(self, slide: Element) -> bool:
        """It does not if the slide's shapes come and go, or if it swaps the master's colours."""
        return not any(below(root, "spTgt", "overrideClrMapping") for root in (slide, self._layout))

    def background(self, slide: Element) -> str:
        for root in (slide, self._layout, self._master):
            background = first(root, "cSld", "bg")
            if attribute(first(background, "bgRef"), "idx") == "1001":  # the theme's plain fill
                return self.colour(first(background, "bgRef"))
            if background is not None:
                return self.colour(first(background, "bgPr", "solidFill"))
        return "FFFFFF"

    def colour(self, fill: Element | None) -> str:
        """In hexadecimal, unless it is shaded or partly transparent."""
        if fill is None or len(fill) != 1 or len(fill[0]):
            return SOME_COLOUR
        name = fill[0].get("val", "")
        if name_of(fill[0]) == "schemeClr":
            return str(self._theme.get(attribute(first(self._master, "clrMap"), name) or name, SOME_COLOUR))
        return str(name).upper() if name_of(fill[0]) == "srgbClr" else SOME_COLOUR

    def _shape(self, element: Element) -> Shape:
        placeholder = placeholder_of(element)
        forms = [element, *self._inherited(placeholder)]
        places = [place for form in forms for place in below(form, "xfrm")[:1]]
        fills = [child for form in forms for child in form.findall("{*}spPr/*") if name_of(child).endswith("Fill")]
        fill: str | None = SOME_COLOUR
        if name_of(element) == "sp" and fills:
            fill = None if name_of(fills[0]) == "noFill" else self.colour(fills[0])
        elif name_of(element) == "sp" and not integer(attribute(first(element, "style", "fillRef"), "idx")):
            fill = None
        is_a_rectangle = name_of(element) == "sp" and attribute(first(element, "spPr", "prstGeom"), "prst") == "rect"
        return Shape(
            element,
            _box(places[0]) if places else None,
            paragraphs=sum(bool(below(paragraph, "t")) for paragraph in below(element, "p")),
            fill=fill,
            is_solid=bool(fill) and is_a_rectangle and not _MAY_SHOW_THROUGH(element),
            is_title=attribute(placeholder, "type") in _TITLES,
        )

    def _inherited(self, placeholder: Element | None) -> list[Element]:
        """The layout's shape with the same index, and the master's of the same type."""
        if placeholder is None:
            return []
        of_layout, of_master = self._placeholders
        same_index = [each for each in of_layout if each.get("idx", "0") == placeholder.get("idx", "0")]
        kind = "title" if placeholder.get("type") in _TITLES else placeholder.get("type", "body")
        same_type = [each for each in of_master if each.get("type") == kind]
        return [each.getparent().getparent().getparent() for each in (*same_index[:1], *same_type[:1])]


def _box(place: Element) -> Box:
    left, top = (integer(attribute(first(place, "off"), name)) for name in ("x", "y"))
    width, height = (integer(attribute(first(place, "ext"), name)) for name in ("cx", "cy"))
    if round(integer(place.get("rot")) / _QUARTER_TURN) % 2:  # it lies on its side, about the same middle
        left, top, width, height = left + (width - height) // 2, top + (height - width) // 2, height, width
    return Box(left, top, left + width, top + height)
