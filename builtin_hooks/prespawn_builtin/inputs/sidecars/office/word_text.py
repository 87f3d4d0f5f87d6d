"""The text of a Word paragraph as it is shown, with its marks and its fields. It is the same in docx and doc."""

import re
import sys
from dataclasses import dataclass
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, Mark, spelled_out
from prespawn_builtin.inputs.sidecars.office.numerals import numeral
from prespawn_builtin.inputs.sidecars.omissions import Omissions
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_PLAINER = {"☒": layout.TICKED, "☑": layout.TICKED, "☐": layout.UNTICKED, "\xa0": " "}
_PLAINER |= dict.fromkeys("\xad\u200b\ufeff", "")
_NOT_PLAIN = re.compile(f"[{''.join(_PLAINER)}]")
_LEAST_SHIFT = 4  # half-points; text that is moved by less is only being aligned
_WORD_OF_CODE = re.compile(r'"((?:[^"\\]|\\.)*)"|(\\.|[^\s"\\]+)')
_CHARACTER_CODE = re.compile(r"0x[\da-f]{1,6}|\d{1,7}", re.IGNORECASE)
_FRACTION = re.compile(r"\\f\s*\(([^(),;]*)[,;]([^(),;]*)\)", re.IGNORECASE)
_WITH_READING = re.compile(r"\\o.*\\up\s*\d+\((.*)\)[,;](.*)\)", re.IGNORECASE)
# Fields that show a value which Word works out on opening. The others without a result show nothing that matters.
_COMPUTED = re.compile(r"=|(AUTONUM\w*|LISTNUM|SEQ(?!.*\\h)|\w*REF|DATE|DOC\w+|MERGEFIELD|IF|QUOTE)\b", re.IGNORECASE)


class Look(NamedTuple):
    """The formatting of a run that has a meaning."""

    marks: tuple[Mark, ...] = ()  # from the innermost
    font: str | None = None
    other_font: str | None = None  # for characters beyond ASCII
    shift: int = 0  # from the baseline, in half-points


PLAIN = Look()


@dataclass
class _Field:
    start: int  # its first piece in the paragraph
    code: str = ""
    has_result: bool = False


def plainer(text: str) -> str:
    return _NOT_PLAIN.sub(lambda found: _PLAINER[found[0]], text)


class ParagraphText:
    """It is used for one paragraph after another, since a field may run through several."""

    def __init__(self, left_out: Omissions) -> None:
        self._left_out = left_out
        self._pieces: list[str] = []
        self._fields: list[_Field] = []  # those that are open
        self._baseline = 0

    def __len__(self) -> int:
        return len(self._pieces)

    def add(self, text: str, look: Look = PLAIN) -> None:
        """Text as it is saved."""
        if look.font or look.other_font:
            text = as_shown(as_shown(text, look.font), look.other_font, private_only=True)
        is_shifted = look.shift and abs(look.shift - self._baseline) >= _LEAST_SHIFT
        if is_shifted and self._pieces and self._pieces[-1][-1:].strip():
            text = (RAISED if look.shift > self._baseline else LOWERED).around(text)
        else:
            self._baseline = look.shift
        self.add_shown(text, look)

    def add_shown(self, text: str, look: Look = PLAIN) -> None:
        """Text to which the run's font does not apply, such as `[picture]`."""
        for mark in look.marks:
            text = mark.around(text)
        self._pieces.append(text)

    def link(self, start: int, address: str) -> None:
        """Make a link of the pieces from `start` on."""
        text = "".join(self._pieces[start:])
        if text.strip():
            self._pieces[start:] = [layout.link(text, address)]

    def take(self) -> str:
        """End the paragraph."""
        text = plainer(spelled_out("".join(self._pieces)))
        self._pieces.clear()
        for field in self._fields:
            field.start = 0
        return text

    @property
    def is_in_code(self) -> bool:
        return not all(field.has_result for field in self._fields)

    def begin_field(self) -> None:
        self._fields.append(_Field(len(self._pieces)))

    def add_code(self, code: str) -> None:
        if self._fields:
            self._fields[-1].code += code

    def begin_result(self) -> None:
        if self._fields:
            self._fields[-1].has_result = True

    def end_field(self, look: Look = PLAIN) -> str:
        """Gives the field's kind."""
        if not self._fields:
            return ""
        field = self._fields.pop()
        kind, _, rest = field.code.strip().partition(" ")
        if kind.upper() == "HYPERLINK":
            if address := _address(_words(rest)):
                self.link(field.start, address)
        elif len(self._pieces) == field.start and not self.is_in_code:
            text = _drawn_from_code(kind.upper(), rest.strip(), look.font)
            if not text and not field.has_result and _COMPUTED.match(field.code.strip()):
                self._left_out.thing("uncomputed field result")
                text = layout.labelled("field", field.code)
            self.add_shown(text, look)
        return kind.upper()


class NoteLabels:
    """Footnotes are 1, 2, 3 and endnotes i, ii, iii, in the order in which the text refers to them."""

    def __init__(self) -> None:
        self.by_kind: dict[str, dict[object, str]] = {"footnote": {}, "endnote": {}}
        self._counts = dict.fromkeys(self.by_kind, 0)

    def of(self, kind: str, note: object, *, has_own_mark: bool = False) -> str:
        labels = self.by_kind[kind]
        if note not in labels and has_own_mark:  # such as an asterisk, which uses up no number
            labels[note] = f"[^{kind}-{note}]"
        elif note not in labels:
            self._counts[kind] += 1
            labels[note] = f"[^{numeral(self._counts[kind], 'decimal' if kind == 'footnote' else 'lowerRoman')}]"
        return labels[note]


def _words(code: str) -> list[str]:
    return [bare or re.sub(r'\\(["\\])', r"\1", quoted) for quoted, bare in _WORD_OF_CODE.findall(code)]


def _after(switch: str, words: list[str]) -> str:
    return "".join(words[words.index(switch) + 1 :][:1]) if switch in words else ""


def _address(words: list[str]) -> str:
    """Empty for a link within the document."""
    arguments = {_after(switch, words) for switch in (r"\l", r"\o", r"\t")}
    address = next((word for word in words if word not in arguments and not re.fullmatch(r"\\.", word)), "")
    place = _after(r"\l", words)
    return f"{address}#{place}" if address and place else address


def _drawn_from_code(kind: str, code: str, font: str | None) -> str:
    """The text of a field that never has a saved result."""
    if kind in ("MACROBUTTON", "GOTOBUTTON"):
        return code.partition(" ")[2].strip()
    if kind == "SYMBOL" and (number := _CHARACTER_CODE.match(code)):
        character = chr(min(int(number[0], 16 if "x" in number[0].lower() else 10), sys.maxunicode))
        shown = as_shown(character, _after(r"\f", _words(code)) or font)
        is_ansi = shown == character and "\x80" <= character <= "\x9f"
        return character.encode("latin-1").decode("cp1252", "replace") if is_ansi else shown
    if kind != "EQ":
        return ""
    if reading := _WITH_READING.search(code):
        return f"{reading[2]}({reading[1]})"
    if fraction := _FRACTION.fullmatch(code):
        return rf"$\frac{{{fraction[1]}}}{{{fraction[2]}}}$"
    return layout.labelled("equation", code)
