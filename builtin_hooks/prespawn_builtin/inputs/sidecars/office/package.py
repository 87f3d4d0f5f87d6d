"""A zipped office file as XML trees, which can be edited and zipped again for a converter."""

import io
import zipfile
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, TypeAlias

from lxml import etree

from prespawn_builtin.inputs.archive import Archive

Element: TypeAlias = Any  # lxml has no type annotations

_OPTIONS = {"resolve_entities": False, "remove_comments": True, "remove_pis": True, "recover": True, "huge_tree": True}
_PARSER = etree.XMLParser(**_OPTIONS)
_MARKUP = (".xml", ".rels", "mimetype")


def parse(xml: bytes | str) -> Element:
    root = etree.fromstring(xml or " ", _PARSER)
    return etree.Element("empty") if root is None else root


def name_of(element: Element) -> str:
    """The tag without its namespace, which is different in Strict OOXML."""
    return _without_namespace(element.tag)


@cache
def _without_namespace(tag: object) -> str:
    return str(tag).rpartition("}")[2]


def below(element: Element, *names: str) -> list[Element]:
    """The elements of these names, at any depth."""
    return list(element.iter(*(f"{{*}}{name}" for name in names)))


def first(element: Element | None, *path: str) -> Element | None:
    """The child with the first name, then its child with the second, and so on."""
    for name in path:
        if element is None:
            return None
        element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def attribute(element: Element | None, name: str) -> str | None:
    """The value of the attribute with this name, in any namespace."""
    if element is not None:
        for key, value in element.items():
            if _without_namespace(key) == name:
                return str(value)
    return None


def attributes(element: Element) -> dict[str, str]:
    """All of them by name, each as `attribute` gives it."""
    return {_without_namespace(key): value for key, value in reversed(element.items())}


def link_id(element: Element) -> str:
    """The value of `r:id`, beside which an element may have a plain `id`."""
    for key, value in element.items():
        if key.endswith("relationships}id"):
            return str(value)
    return ""


def is_true(value: str | None) -> bool:
    return value in ("1", "true", "on")


def integer(value: str | None, default: int = 0) -> int:
    try:
        return int(value) if value else default
    except ValueError:
        return default


def is_inside(element: Element, *names: str) -> bool:
    return any(name_of(above) in names for above in element.iterancestors())


def unwrap(element: Element) -> None:
    """Put an element's children in its place."""
    for child in list(element):
        element.addprevious(child)
    element.getparent().remove(element)


class Package(Archive):
    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        super().__init__(zip_file)
        self.damaged: list[str] = []  # the parts that could be read only in part, or not at all
        self._trees: dict[str, Element] = {}

    @cached_property
    def main(self) -> str:
        return self.main_part() or "content.xml"

    def tree(self, name: str) -> Element:
        """The root of a part, which is empty if the part is missing. Edits to it are kept."""
        if name not in self._trees:
            self._trees[name] = parse(self.read(name) if name in self.parts else b"<missing/>")
            if not name.endswith(".vml") and _PARSER.error_log.filter_from_fatals():
                self.damaged.append(name)  # Excel's own VML is often not well-formed
            _choose_alternatives(self._trees[name])
        return self._trees[name]

    def growing(self, name: str, wanted: str) -> Iterator[tuple[Element, bool]]:
        """An element of a part, again and again as more is parsed, and whether it is now whole."""
        parser = etree.XMLPullParser(["start"], tag=f"{{*}}{wanted}", **_OPTIONS)
        found: list[Element] = []
        for piece in self.pieces(name):
            parser.feed(piece)
            found += (element for _, element in parser.read_events())
            if found:
                yield found[0], False
        parser.close()
        if parser.feed_error_log.filter_from_fatals():
            self.damaged.append(name)
        if found:
            yield found[0], True

    def content_type(self, name: str) -> str:
        entries = self.tree("[content_types].xml")
        types = {(each.get("PartName") or each.get("Extension", "")).lower(): each for each in entries}
        return str(types.get(f"/{name}", types.get(name.rpartition(".")[2], {})).get("ContentType", ""))

    def stream(self, name: str, repeated: str, *others: str) -> Iterator[Element]:
        """The elements of these names, as they end. Each `repeated` one is emptied when the next is asked for."""
        with self.open(name) as part:
            wanted = [f"{{*}}{tag}" for tag in (repeated, *others)]
            for _, element in etree.iterparse(part, tag=wanted, resolve_entities=False, huge_tree=True):
                yield element
                if name_of(element) == repeated:
                    element.clear()

    def zipped(self) -> bytes:
        """The archive with its edits. Pictures and other media are emptied, since no text comes of them."""
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as target:
            for name, part in self.parts.items():
                if name in self._trees:
                    data = etree.tostring(self._trees[name], encoding="utf-8", xml_declaration=True)
                else:
                    data = self.read(name) if name.endswith(_MARKUP) else b""
                target.writestr(part.filename.replace("\\", "/"), data)
        return out.getvalue()


def chosen_alternative(alternatives: Element) -> list[Element]:
    """Office saves a text box or an equation twice, once for older readers. This is the first form that has text."""
    telling = [form for form in alternatives if below(form, "t", "chart", "numFmt", "wsp")]
    return list([*telling, *alternatives[-1:], []][0])


def _choose_alternatives(root: Element) -> None:
    for alternatives in reversed(below(root, "AlternateContent")):
        if alternatives.getparent() is not None:
            alternatives[:] = chosen_alternative(alternatives)
            unwrap(alternatives)
