"""The rows of a worksheet's XML, as they stream out of the archive.

The libraries that are quick on a million cells give no number formats, hidden rows or formulas, and hold the whole
sheet at once. An XML parser in Python takes five times as long as the patterns here, which match the usual forms of a
cell. A cell in any other form goes to the parser.
"""

import codecs
import html
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from prespawn_builtin.inputs.sidecars.layout import table_cell
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.office.package import Element, attribute, below, first, is_true, name_of, parse
from prespawn_builtin.inputs.sidecars.office.sheets.grid import CellStyle, Row, cell_name, column_number, in_own_font
from prespawn_builtin.inputs.sidecars.symbols import as_shown

_DATA_START = re.compile(r"<(\w+:|)sheetData\b[^>]*?(/?)>")
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*["']([^"']*)""")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")  # how a workbook writes a UTF-16 unit, such as a control character
_ROW_NUMBER = re.compile(r"""\sr=["'](\d+)""")
_PLAIN_CELL = re.compile(r'<c r="([A-Z]{1,3})[0-9]+"([^>]*)><(?:v|is><t)>([^<]+)')
_CELL = re.compile(
    r"""<c\b(?:\ r="([A-Z]{1,3})\d+")?([^>/]*)  # its column, and its other attributes
    (?:/>|>
        (?:(<f\b[^>]*/>|<f\b[^>]*>[^<]*</f>)|)  # its formula
        (?:(?:<v>|<is><t>)([^<]*)(?:</v>|</t></is>)|<v\ ?/>|)  # its value
        </c>
    |>(.*?)</c>)  # or all that is inside it, in any other form""",
    re.VERBOSE | re.DOTALL,
)
_POSITIONS = {"superscript": RAISED, "subscript": LOWERED}


def rich_text(item: Element) -> str:
    """A string that may be made of runs with formatting, without its phonetic reading."""
    pieces = []
    for child in item:
        if name_of(child) == "t":
            pieces.append(child.text or "")
        elif name_of(child) == "r":
            text = _run_text(child)
            pieces.append(text if first(child, "rPr") is None else in_own_font(text))
    return _unescaped(spelled_out("".join(pieces)))


def is_struck(font: Element | None) -> bool:
    strike = first(font, "strike")
    return strike is not None and is_true(strike.get("val", "1"))


def _run_text(run: Element) -> str:
    font = first(run, "rPr")
    text = as_shown(run.findtext("{*}t") or "", attribute(first(font, "rFont"), "val"))
    position = attribute(first(font, "vertAlign"), "val")
    if position in _POSITIONS:
        text = _POSITIONS[position].around(text)
    return STRUCK.around(text) if is_struck(font) else text


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # two may make one character


def _string(text: str) -> str:
    return table_cell(_unescaped(html.unescape(text)))


def _attributes(text: str) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(text))


class RowReader:
    def __init__(
        self, styles: list[CellStyle], shared_string: Callable[[int], str], *, zeros_are_placeholders: bool
    ) -> None:
        self.outside: list[str] = []  # the XML before and after the rows
        self.uncomputed = 0  # formulas with no result
        self.pictures = 0  # in cells
        self._styles = dict(enumerate(styles))
        self._shared_string = shared_string
        self._zeros_are_placeholders = zeros_are_placeholders
        self._shared_formulas: dict[str, str] = {}
        self._reader_for = cache(self._make_reader)

    def rows(self, pieces: Iterable[bytes]) -> Iterator[Row]:
        number = 0
        for stretch in self._stretches(codecs.iterdecode(pieces, "utf-8", "replace")):
            for row in stretch.split("<row")[1:]:
                start, _, cells = row.partition(">")
                stated = _ROW_NUMBER.search(start)
                number = int(stated[1]) if stated else number + 1
                is_hidden = "hidden" in start and is_true(_attributes(start).get("hidden"))
                if "</c" not in cells:  # it has only formatting
                    yield Row(number, {})
                    continue
                yield Row(number, self._plain_cells(cells) or self._cells(number, cells), is_hidden)

    def _stretches(self, texts: Iterator[str]) -> Iterator[str]:
        """Stretches of whole rows, without any namespace prefix."""
        held, start = "", None
        for text in texts:
            held += text
            start = _DATA_START.search(held)
            if start:
                break
        if start is None or start[2]:
            self.outside += [held, *texts]
            return
        prefix = start[1]
        self.outside.append(held[: start.end()])
        held = held[start.end() :]
        end = f"</{prefix}sheetData>"
        while end not in held and (text := next(texts, "")):
            rows, found, last_row = held.rpartition(f"<{prefix}row")
            held = found + last_row + text
            yield _without_prefix(rows, prefix)
        rows, found, rest = held.partition(end)
        self.outside += [found, rest, *texts]
        yield _without_prefix(rows, prefix)

    def _plain_cells(self, xml: str) -> dict[int, str] | None:
        """The quick way, for a row in which every cell has its place and its value, and nothing else."""
        if "<f" in xml or "vm=" in xml:
            return None
        found = _PLAIN_CELL.findall(xml)
        if len(found) != xml.count("<c"):
            return None
        reader_for = self._reader_for
        cells = {column_number(letters): reader_for(attributes)(value) for letters, attributes, value in found}
        return cells if all(cells.values()) else None

    def _cells(self, number: int, xml: str) -> dict[int, str]:
        cells = {}
        column = 0
        for letters, attributes, formula, value, inside in _CELL.findall(xml):
            if letters:
                column = column_number(letters)
            else:
                column = column_number(_attributes(attributes).get("r", "").rstrip("0123456789")) or column + 1
            if inside:
                formula, value = _parts(inside)
            if formula and value in ("", "0") and self._was_never_computed(attributes, value):
                text = self._formula(formula, cell_name(number, column))
            else:
                text = self._reader_for(attributes)(value) if value else ""
            if text:
                cells[column] = text
        return cells

    def _was_never_computed(self, attributes: str, value: str) -> bool:
        if self._zeros_are_placeholders:
            return True
        return not value and _attributes(attributes).get("t") != "str"  # an empty string is a real result

    def _formula(self, xml: str, cell: str) -> str:
        self.uncomputed += 1
        start, _, rest = xml.partition(">")
        source, group = rest.removesuffix("</f>"), _attributes(start).get("si", "")
        if not source:
            return f"=[the formula of {self._shared_formulas.get(group, 'an earlier cell')}, filled to here]"
        self._shared_formulas[group] = cell
        return _string(f"={source}")

    def _make_reader(self, attributes: str) -> Callable[[str], str]:
        """A function from the saved value of a cell with these attributes to its text."""
        settings = _attributes(attributes)
        style = self._styles.get(int(settings.get("s") or 0), CellStyle())
        readers: dict[str, Callable[[str], str]] = {
            "n": style.number_reader(),
            "s": style.text_reader(lambda value: self._shared_string(int(value))),
            "b": lambda value: style.marked("TRUE" if is_true(value) else "FALSE"),
            "e": lambda value: style.marked(_string(value)),
        }
        if "vm" in settings and settings.get("t") == "e":  # a picture in a cell is saved as the error #VALUE!
            return self._picture
        return readers.get(settings.get("t", "n")) or style.text_reader(_string)

    def _picture(self, _: str) -> str:
        self.pictures += 1
        return "[picture]"


def _without_prefix(xml: str, prefix: str) -> str:
    return xml.replace(f"<{prefix}", "<").replace(f"</{prefix}", "</") if prefix else xml


def _parts(inside: str) -> tuple[str, str]:
    """The formula and the value of a cell in an unusual form, as `_CELL` gives them for the usual ones."""
    cell = parse(f"<c>{inside}</c>")
    formulas = [f'<f si="{each.get("si", "")}">{html.escape(each.text or "")}</f>' for each in below(cell, "f")]
    inline = first(cell, "is")
    value = cell.findtext("{*}v") or ""
    if inline is not None:
        value = rich_text(inline).replace("_x", "_x005F_x")  # it will be unescaped again
    return "".join(formulas[:1]), html.escape(value.strip())
