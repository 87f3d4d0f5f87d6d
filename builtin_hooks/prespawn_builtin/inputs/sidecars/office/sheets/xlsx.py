"""An Excel workbook in XML: every sheet, with its cells as the workbook shows them."""

from collections.abc import Iterator
from itertools import islice

from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.layout import table_cell
from prespawn_builtin.inputs.sidecars.number_formats import BUILT_IN
from prespawn_builtin.inputs.sidecars.office.package import (
    Element,
    Package,
    attribute,
    below,
    first,
    is_true,
    link_id,
    parse,
)
from prespawn_builtin.inputs.sidecars.office.sheets import xlsx_notes
from prespawn_builtin.inputs.sidecars.office.sheets.grid import (
    LAST_COLUMN,
    UNCOMPUTED,
    CellStyle,
    Row,
    Sheet,
    add_sheet,
)
from prespawn_builtin.inputs.sidecars.office.sheets.xlsx_rows import RowReader, is_struck, rich_text
from prespawn_builtin.inputs.sidecars.omissions import name_in_text

# The ways in which a workbook may name white and black.
_COLOURS = dict.fromkeys(["theme 0", "indexed 1", "indexed 9"], "FFFFFF")
_COLOURS |= dict.fromkeys(["theme 1", "indexed 0", "indexed 8"], "000000")


def read_xlsx(package: Package, budget: Budget) -> Draft:
    draft = Draft("sheet")
    book, links = package.tree(package.main), package.links(package.main)
    styles = _styles(package, is_true(attribute(first(book, "workbookPr"), "date1904")))
    strings = _SharedStrings(package)
    # A program that cannot compute formulas saves 0 for each, and asks Excel to compute them all on opening.
    asks_to_compute = is_true(attribute(first(book, "calcPr"), "fullCalcOnLoad")) and not was_computed(package)
    for entry in book.findall("{*}sheets/{*}sheet"):
        sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
        part = links[link_id(entry)].target if link_id(entry) in links else ""
        reader = RowReader(_on_sheet(styles, package, part), strings.get, zeros_are_placeholders=asks_to_compute)
        if part in package.parts:
            sheet.rows = _rows(package, part, sheet, reader)
            sheet.remarks += xlsx_notes.comments(package, part)
            sheet.remarks += xlsx_notes.drawn(package, part, sheet.name, draft.left_out)
        add_sheet(draft, sheet, budget)
        if reader.outside and "\0" in reader.outside[0]:
            draft.left_out.remark(f"the cells of the sheet {name_in_text(sheet.name)}, which is not saved in UTF-8")
        draft.left_out.thing(UNCOMPUTED, sheet.name, reader.uncomputed)
        draft.left_out.thing("picture", sheet.name, reader.pictures)
    if package.linked(package.main, "vbaProject"):
        draft.left_out.remark("its macros")
    return draft


def was_computed(package: Package) -> bool:
    """Only a program that computes formulas saves the order in which it did."""
    return bool(package.linked(package.main, "calcChain"))


def _rows(package: Package, part: str, sheet: Sheet, reader: RowReader) -> Iterator[Row]:
    try:
        yield from reader.rows(package.pieces(part))
    finally:  # also when the rest is not wanted, since hidden columns are declared before the rows
        root = parse("".join(reader.outside).encode())
        for columns in below(root, "col"):
            if is_true(columns.get("hidden")):
                last = min(int(columns.get("max", 0)), LAST_COLUMN)
                sheet.hidden_columns.update(range(max(int(columns.get("min", 1)), 1), last + 1))
        sheet.merged += [area.get("ref", "") for area in below(root, "mergeCell")]
        sheet.remarks += xlsx_notes.links_and_margins(root, package.links(part))


def _styles(package: Package, from_1904: bool) -> list[CellStyle]:
    root = package.tree("".join(package.linked(package.main, "styles")[:1]))
    declared = root.findall("{*}numFmts/{*}numFmt")
    codes = BUILT_IN | {int(entry.get("numFmtId", 0)): entry.get("formatCode", "") for entry in declared}
    fonts = {str(number): font for number, font in enumerate(root.findall("{*}fonts/{*}font"))}
    fills = {str(number): _fill_colour(fill) for number, fill in enumerate(root.findall("{*}fills/{*}fill"))}
    fills["0"] = "FFFFFF"  # Excel reserves the first for no fill, whatever it says
    styles = []
    for style in root.findall("{*}cellXfs/{*}xf"):
        code, font = codes.get(int(style.get("numFmtId", 0)), ""), fonts.get(style.get("fontId"))
        colour = _colour(first(font, "color"))
        is_unseen = colour is not None and colour == fills.get(style.get("fillId", "0"))
        styles.append(CellStyle(code, from_1904, attribute(first(font, "name"), "val"), is_struck(font), is_unseen))
    return styles


def _fill_colour(fill: Element) -> str | None:
    """None for a pattern or a gradient."""
    pattern = first(fill, "patternFill")
    if pattern is not None and pattern.get("patternType", "none") == "none":
        return "FFFFFF"
    return _colour(first(pattern, "fgColor")) if attribute(pattern, "patternType") == "solid" else None


def _colour(colour: Element | None) -> str | None:
    """A name that is the same for the same colour."""
    for way in ("theme", "rgb", "indexed"):
        value = attribute(colour, way)
        if value:
            name = value[-6:].upper() if way == "rgb" else f"{way} {value}"
            tint = float(attribute(colour, "tint") or 0)
            return _COLOURS.get(name, name) + (f" {tint}" if tint else "")
    return None


def _on_sheet(styles: list[CellStyle], package: Package, part: str) -> list[CellStyle]:
    """Tables, backgrounds and conditional formats give cells other colours, so with those no text counts as unseen."""
    if part not in package.parts or not any(style.is_unseen for style in styles):
        return styles
    is_recoloured = bool(package.linked(part, "table", "pivotTable", "image"))
    if is_recoloured or any(b"conditionalFormatting" in piece for piece in package.pieces(part)):
        return [style._replace(is_unseen=False) for style in styles]
    return styles


class _SharedStrings:
    """They are read only as far as they are asked for, so that the first rows of a huge workbook come cheaply."""

    def __init__(self, package: Package) -> None:
        parts = [part for part in package.linked(package.main, "sharedStrings") if part in package.parts]
        self._unread = (table_cell(rich_text(item)) for part in parts for item in package.stream(part, "si"))
        self._texts: list[str] = []

    def get(self, index: int) -> str:
        if index >= len(self._texts):
            self._texts += islice(self._unread, index + 1 - len(self._texts))
        return self._texts[index] if 0 <= index < len(self._texts) else "[text missing from the file]"
