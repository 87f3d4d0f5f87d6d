"""What the styles and lists of a docx say about each paragraph and run."""

from functools import cache
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars.marks import HIDDEN, LOWERED, RAISED, STRUCK
from prespawn_builtin.inputs.sidecars.office.numbering import Level, ListStyle
from prespawn_builtin.inputs.sidecars.office.numerals import form_like
from prespawn_builtin.inputs.sidecars.office.package import Element, attribute, below, first, integer, name_of
from prespawn_builtin.inputs.sidecars.office.word_text import Look
from prespawn_builtin.inputs.sidecars.symbols import as_shown, is_symbolic

WHITE = "FFFFFF"

Settings = dict[str, str]  # of a paragraph or a run, by name

_POSITIONS = {"superscript": RAISED, "subscript": LOWERED}
_HIGHLIGHTS = {"black": "000000", "white": WHITE, "none": ""}
_OF_RUNS = ("rStyle", "vertAlign", "strike", "dstrike", "vanish", "position", "color", "highlight", "rFonts", "shd")
_WANTED = frozenset([*_OF_RUNS, "pStyle", "outlineLvl", "numPr", "sectPr", "del", "moveFrom"])


class ParagraphStyle(NamedTuple):
    name: str
    of_paragraph: Settings
    of_runs: Settings


def is_on(value: str | None) -> bool:
    """A switch that is there without a value is on."""
    return value not in (None, "0", "false", "off")


def settings_of(properties: Element | None) -> Settings:
    settings: Settings = {}
    for setting in () if properties is None else properties:
        name = name_of(setting)
        if name not in _WANTED:
            continue
        if name == "numPr":
            settings |= {name_of(part): attribute(part, "val") or "" for part in setting}
        elif name == "rFonts":
            settings |= {key: font for key in ("ascii", "hAnsi") if (font := attribute(setting, key))}
        else:
            settings[name] = shading(setting) if name == "shd" else attribute(setting, "val") or ""
    return settings


def shading(setting: Element | None) -> str:
    """Its colour, which is empty if there is no shading."""
    if attribute(setting, "val") not in (None, "clear", "nil"):
        return "a pattern"
    return (attribute(setting, "fill") or "").upper().replace("AUTO", "")


def look_of(settings: Settings) -> Look:
    marks = [_POSITIONS[settings["vertAlign"]]] if settings.get("vertAlign") in _POSITIONS else []
    if is_on(settings.get("strike")) or is_on(settings.get("dstrike")):
        marks.append(STRUCK)
    if is_on(settings.get("vanish")):
        marks.append(HIDDEN)
    font, other_font = (settings.get(key) if is_symbolic(settings.get(key)) else None for key in ("ascii", "hAnsi"))
    return Look(tuple(marks), font, other_font, integer(settings.get("position")))


def colours_of(settings: Settings) -> tuple[str, str]:
    """Of a run's text, and of its own background if it has one."""
    highlight = _HIGHLIGHTS.get(settings.get("highlight", "none"), "another colour")
    colour = settings.get("color", "auto").upper()
    if colour == "AUTO" and highlight:  # Word turns such text white on dark shading, but not on a black highlight
        colour = "000000"
    return colour, highlight or settings.get("shd", "")


class Styles:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = _by_key(styles, "style", "styleId")
        defaults = [key for key, style in self._styles.items() if is_on(attribute(style, "default"))]
        self._default = next((key for key in defaults if attribute(self._styles[key], "type") == "paragraph"), None)
        self._definitions = _by_key(numbering, "abstractNum", "abstractNumId")
        self._lists = _by_key(numbering, "num", "numId")
        self._known: dict[str | None, ParagraphStyle] = {None: ParagraphStyle("", {}, {})}
        self.list_style = cache(self._list_style)

    def of_paragraph(self, key: str | None) -> ParagraphStyle:
        return self.named(key if key in self._styles else self._default)

    def named(self, key: str | None) -> ParagraphStyle:
        """With what it inherits."""
        if key not in self._known:
            self._known[key] = self._known[None]  # in case it is based on itself
            style = self._styles.get(key)
            base = self.named(_value(style, "basedOn"))
            name = (_value(style, "name") or "").lower()
            own = self._implied(key, name, settings_of(first(style, "pPr")))
            of_runs = base.of_runs | settings_of(first(style, "rPr"))
            self._known[key] = ParagraphStyle(name, base.of_paragraph | own, of_runs)
        return self._known[key]

    def _implied(self, key: str | None, name: str, own: Settings) -> Settings:
        """A heading has its outline level by its name, and a list may say which of its levels a style takes."""
        if name == "title" or name.startswith("heading "):
            own["outlineLvl"] = str(integer(name.removeprefix("heading "), 1) - 1)
        definition = self._definition(own.get("numId"))
        for level in () if definition is None else definition.findall("{*}lvl"):
            if _value(level, "pStyle") == key:
                own["ilvl"] = attribute(level, "ilvl") or "0"
        return own

    def may_shade(self, key: str | None) -> bool:
        """Whether a table's style gives a background to any of its cells."""
        seen = set()
        while key in self._styles and key not in seen:
            seen.add(key)
            if any(map(shading, below(self._styles[key], "shd"))):
                return True
            key = _value(self._styles[key], "basedOn")
        return False

    def _definition(self, key: str | None) -> Element | None:
        """It may stand for that of a list style."""
        definition = self._definitions.get(_value(self._lists.get(key), "abstractNumId"))
        linked = _value(first(self._styles.get(_value(definition, "numStyleLink")), "pPr", "numPr"), "numId")
        return self._definitions.get(_value(self._lists.get(linked), "abstractNumId"), definition)

    def _list_style(self, key: str) -> ListStyle | None:
        definition = self._definition(key)
        if definition is None:
            return None
        levels = {integer(attribute(level, "ilvl")): _level(level) for level in definition.findall("{*}lvl")}
        restarted = set()
        for override in self._lists[key].findall("{*}lvlOverride"):
            depth, start = integer(attribute(override, "ilvl")), _value(override, "startOverride")
            if first(override, "lvl") is not None:
                levels[depth] = _level(first(override, "lvl"))
            if start is not None and depth in levels:
                levels[depth] = levels[depth]._replace(start=integer(start))
                restarted.add(depth)
        return ListStyle(attribute(definition, "abstractNumId"), levels, frozenset(restarted))


def _by_key(root: Element, name: str, key: str) -> dict[str | None, Element]:
    return {attribute(each, key): each for each in root.findall(f"{{*}}{name}") if attribute(each, key) is not None}


def _value(element: Element | None, name: str) -> str | None:
    return attribute(first(element, name), "val")


def _level(level: Element) -> Level:
    sample, restart = attribute(first(level, "numFmt"), "format"), _value(level, "lvlRestart")
    form = form_like(sample) if sample else _value(level, "numFmt") or "decimal"
    text = _value(level, "lvlText") or ""
    if form == "bullet":
        text = as_shown(text, attribute(first(level, "rPr", "rFonts"), "ascii"))
    is_legal = first(level, "isLgl") is not None and is_on(_value(level, "isLgl") or "")
    return Level(form, text, integer(_value(level, "start")), None if restart is None else integer(restart), is_legal)
