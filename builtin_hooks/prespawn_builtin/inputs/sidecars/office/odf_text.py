"""OpenDocument's text, in which documents, decks and sheets all keep their formatting, comments and pictures."""

from collections.abc import Iterator

from lxml import etree

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import HIDDEN, LOWERED, RAISED, STRUCK, Mark, in_one_run, spelled_out
from prespawn_builtin.inputs.sidecars.office.package import Element, attribute, below, name_of
from prespawn_builtin.inputs.sidecars.office.remainder import Passage
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_TEXT = "urn:oasis:names:tc:opendocument:xmlns:text:1.0"
_UNKNOWN = "not known"  # as a colour
_SPACES = {"s": " ", "tab": "\t", "line-break": "\n"}
_NOT_INLINE = ("p", "h", "annotation", "title", "desc", "binary-data", "note-citation", "ruby-text", "object")


def text_element(name: str, text: str) -> Element:
    """A new "p" or "span"."""
    element = etree.Element(f"{{{_TEXT}}}{name}")
    element.text = in_one_run(text)
    return element


def replace_with_text(element: Element, text: str) -> None:
    parent = element.getparent()
    in_paragraph = name_of(parent) in ("p", "h", "span", "a")
    replacement = text_element("span" if in_paragraph else "p", text)
    replacement.tail = element.tail
    parent.replace(element, replacement)


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if name_of(child) in _SPACES:
            yield _SPACES[name_of(child)]
        elif name_of(child) not in _NOT_INLINE:
            yield from _pieces(child)
        yield child.tail or ""


def passages(root: Element) -> list[Passage]:
    return [list(_pieces(paragraph)) for paragraph in below(root, "p", "h")]


def plain_text(root: Element) -> str:
    return spelled_out("\n".join(map("".join, passages(root)))).strip()


def addresses(root: Element) -> list[str]:
    targets = [attribute(link, "href") or "#" for link in below(root, "a")]
    return [target for target in targets if not target.startswith("#")]


def comment(note: Element, subject: str = "") -> str:
    return layout.comment(subject, plain_text(note), note.findtext("{*}creator"))


class OdfStyles:
    def __init__(self, *roots: Element) -> None:
        self._styles = {attribute(style, "name"): style for root in roots for style in below(root, "style")}
        self._settings: dict[str | None, dict[str, str]] = {None: {}}
        faces = [face for root in roots for face in below(root, "font-face")]
        self._fonts = {attribute(face, "name"): (attribute(face, "font-family") or "").strip("'") for face in faces}

    def settings(self, element: Element | None) -> dict[str, str]:
        """The settings of the element's style by name, with those that it inherits."""
        return self.named(attribute(element, "style-name"))

    def list_style_of(self, paragraph: Element) -> str | None:
        return self.settings(paragraph).get("list-style-name")

    def mark_text(self, root: Element | None, behind: str | None = None) -> None:
        """Write into the text what its formatting means. `behind` is the colour of the page, if that is known."""
        for paragraph in () if root is None else below(root, "p", "h"):
            self._mark(paragraph, {"background-color": self._behind(paragraph, root, behind) or _UNKNOWN})

    def _behind(self, paragraph: Element, root: Element, behind: str | None) -> str | None:
        for above in paragraph.iterancestors() if behind else ():
            if above is root:
                break
            colour = self.settings(above).get("background-color", "transparent")
            if colour != "transparent":
                return colour
            if ":drawing:" in above.tag and name_of(above) != "text-box":
                return None
        return behind

    def _mark(self, element: Element, inherited: dict[str, str]) -> None:
        """Each piece is marked by itself, since a span may undo what its paragraph does."""
        own = self.settings(element)
        settings = inherited | own
        if own.get("background-color") == "transparent":
            settings["background-color"] = inherited["background-color"]
        marks, font = list(_marks(settings)), settings.get("font-name")

        element.text = _shown(element.text, font, marks)
        for child in element:
            if ":text:" in child.tag and name_of(child) not in (*_NOT_INLINE, *_SPACES, "note"):
                self._mark(child, settings)
            child.tail = _shown(child.tail, font, marks)

    def named(self, name: str | None) -> dict[str, str]:
        if name not in self._settings:
            self._settings[name] = {}  # in case it inherits from itself
            style = self._styles.get(name)
            if style is not None:
                own = {key.rpartition("}")[2]: value for group in style for key, value in group.items()}
                if (list_style := attribute(style, "list-style-name")) is not None:
                    own["list-style-name"] = list_style
                if own.get("fill") in ("solid", "gradient", "bitmap"):
                    is_plain = own["fill"] == "solid" and own.get("opacity", "100%") == "100%"
                    own["background-color"] = own.get("fill-color", _UNKNOWN) if is_plain else _UNKNOWN
                if "font-name" in own:
                    own["font-name"] = self._fonts.get(own["font-name"]) or own["font-name"]
                self._settings[name] = self.named(attribute(style, "parent-style-name")) | own
        return self._settings[name]


def is_struck(settings: dict[str, str]) -> bool:
    return settings.get("text-line-through-style", "none") != "none"


def is_unseen(settings: dict[str, str], behind: str | None) -> bool:
    """Whether text has the colour of its own background, or else the colour `behind` it."""
    background = settings.get("background-color", "transparent").lower()
    colour = "" if settings.get("use-window-font-color") == "true" else settings.get("color", "").lower()
    return colour == (behind if background == "transparent" else background)


def _shown(text: str | None, font: str | None, marks: list[Mark]) -> str | None:
    if not text:
        return text
    text = as_shown(text, font)
    for mark in marks:
        text = mark.around(text)
    return text


def _marks(settings: dict[str, str]) -> Iterator[Mark]:
    position = settings.get("text-position", "0").partition(" ")[0]  # "super", "sub" or a percentage
    if position.strip("0%"):
        yield LOWERED if position.startswith(("sub", "-")) else RAISED
    if is_struck(settings):
        yield STRUCK
    if settings.get("display") == "none" or is_unseen(settings, None):
        yield HIDDEN


def surround(element: Element, mark: Mark) -> None:
    element.text = mark.start + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + mark.end
    else:
        element.text += mark.end
