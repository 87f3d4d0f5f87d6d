"""An OpenDocument spreadsheet, which saves each cell's text as it is shown, beside its value."""

import re
from collections.abc import Iterator
from functools import cache

from prespawn_builtin.inputs.sidecars import dates, layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.number_formats import NEGATIVE, general, in_full
from prespawn_builtin.inputs.sidecars.office import odf_text, opendocument
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, attributes, below, name_of
from prespawn_builtin.inputs.sidecars.office.sheets.grid import (
    LAST_COLUMN,
    UNCOMPUTED,
    CellStyle,
    Row,
    Sheet,
    add_sheet,
    cell_name,
    in_own_font,
)

_LAST_ROW = 1_048_576
# Any other program cannot compute formulas, so the 0 that it saves for one is a placeholder.
_CALCULATORS = re.compile(r"Office|Gnumeric|Calligra|Symphony|KSpread", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?<!\w)[.,])?\d(?:[-\d.,\s'\u2019]*\d)?")
_ENGLISH_NUMBER = re.compile(r"([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")


def read_ods(package: Package, budget: Budget) -> Draft:
    return _Spreadsheet(package).read(budget)


def _count(settings: dict[str, str], name: str) -> int:
    return max(int(settings.get(f"number-{name}") or 1), 1)


def _is_hidden(element: Element) -> bool:
    return attribute(element, "visibility") in ("collapse", "filter")


class _Spreadsheet:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._draft = Draft("sheet")
        self._elements = package.stream("content.xml", "table-row", "table", "automatic-styles")
        self._styles = odf_text.OdfStyles()
        self._style_of = cache(self._style)
        self._column_styles: dict[int, str | None] = {}  # of the sheet that is being read
        self._was_computed = bool(_CALCULATORS.search(package.tree("meta.xml").findtext(".//{*}generator") or ""))

    def read(self, budget: Budget) -> Draft:
        common = self._package.tree("styles.xml")
        for element in self._elements:
            if name_of(element) == "automatic-styles":
                self._styles = odf_text.OdfStyles(common, element)
                continue
            table = element if name_of(element) == "table" else next(element.iterancestors("{*}table"))
            sheet = self._sheet(table)
            rows = self._rows_of(table, element)
            sheet.rows = self._filled(rows, sheet)
            add_sheet(self._draft, sheet, budget)
            if next(rows, None) is not None:
                self._draft.left_out.remark("any later sheets")
                break
        for paragraph in below(common, "p"):
            if below(paragraph, "sheet-name", "page-number", "date", "title"):
                paragraph.clear()  # every spreadsheet has such a header and footer, whether or not it is printed
        for title, texts in opendocument.page_margins(common).items():
            self._draft.add_section(title, "\n".join(texts))
        return self._draft

    def _sheet(self, table: Element) -> Sheet:
        """A sheet with what is declared before its rows: its name, hidden columns and shapes."""
        sheet = Sheet(attribute(table, "name") or "", self._styles.settings(table).get("display") == "false")
        column, self._column_styles = 1, {}
        for columns in below(table, "table-column"):
            if next(columns.iterancestors("{*}table")) is not table:
                continue
            end = min(column + _count(attributes(columns), "columns-repeated"), LAST_COLUMN + 1)
            if _is_hidden(columns):
                sheet.hidden_columns.update(range(column, end))
            self._column_styles |= dict.fromkeys(range(column, end), attribute(columns, "default-cell-style-name"))
            column = end
        for shapes in table.findall("{*}shapes"):
            for shape in shapes:
                sheet.remarks += self._drawn(shape, sheet)
        return sheet

    def _rows_of(self, table: Element, element: Element) -> Iterator[Element]:
        """`element`, which has been read already, and those after it until the table ends."""
        while element is not table:
            if name_of(element) == "table-row":
                yield element
            element = next(self._elements, table)

    def _filled(self, rows: Iterator[Element], sheet: Sheet) -> Iterator[Row]:
        number = 1
        for row in rows:
            cells = self._cells(row, number, sheet)
            end = number + _count(attributes(row), "rows-repeated")
            if cells:
                yield from (Row(each, cells, _is_hidden(row)) for each in range(number, min(end, _LAST_ROW + 1)))
            else:
                yield Row(end - 1, {})
            number = end

    def _cells(self, row: Element, number: int, sheet: Sheet) -> dict[int, str]:
        cells: dict[int, str] = {}
        column, row_style = 1, attribute(row, "default-cell-style-name")
        for cell in row:
            settings = attributes(cell)
            end = min(column + _count(settings, "columns-repeated"), LAST_COLUMN + 1)
            text = self._text(settings, self._lines(cell, cell_name(number, column), sheet), sheet)
            for each in range(column, end) if text else ():
                style = settings.get("style-name") or row_style or self._column_styles.get(each)
                cells[each] = self._style_of(style).text(text)
            last = (number + _count(settings, "rows-spanned") - 1, column + _count(settings, "columns-spanned") - 1)
            if last != (number, column):
                sheet.merged.append(f"{cell_name(number, column)}:{cell_name(*last)}")
            column = end
        return cells

    def _lines(self, cell: Element, name: str, sheet: Sheet) -> list[str]:
        """The cell's own text. Whatever else it holds becomes a remark on the sheet."""
        if all(name_of(child) == "p" and not len(child) and not child.attrib for child in cell):  # as in most cells
            return [(child.text or "").strip() for child in cell]
        self._styles.mark_text(cell)
        for span in cell.iterfind("{*}p/{*}span"):
            span.text = in_own_font(span.text or "")
        lines = []
        for child in cell:
            if name_of(child) in ("p", "h", "list"):
                lines.append(odf_text.plain_text(child))
            elif name_of(child) == "annotation":
                sheet.remarks.append(odf_text.comment(child, name))
            else:
                sheet.remarks += [f"{mark} at {name}" for mark in self._drawn(child, sheet)]
        sheet.remarks += [layout.labelled(f"link {name}", address) for address in odf_text.addresses(cell)]
        return lines

    def _text(self, settings: dict[str, str], lines: list[str], sheet: Sheet) -> str:
        text, formula = _with_full_value(lines, settings), settings.get("formula")
        if formula and (not (lines or text) or (not self._was_computed and float(settings.get("value") or 1) == 0)):
            self._draft.left_out.thing(UNCOMPUTED, sheet.name)
            text = formula[formula.find("=") :]
        return layout.table_cell(text)

    def _style(self, name: str | None) -> CellStyle:
        settings = self._styles.named(name)
        is_unseen = odf_text.is_unseen(settings, "#ffffff") and "condition" not in settings
        return CellStyle(font=settings.get("font-name"), is_struck=odf_text.is_struck(settings), is_unseen=is_unseen)

    def _drawn(self, shape: Element, sheet: Sheet) -> Iterator[str]:
        opendocument.name_shapes(shape, self._styles, self._draft, sheet.name)
        for frame in below(shape, "frame"):
            mark = opendocument.frame_text(self._package, frame, self._draft, sheet.name)
            if mark:
                yield mark
        if odf_text.plain_text(shape):
            yield layout.labelled("text box", odf_text.plain_text(shape))


def _with_full_value(lines: list[str], settings: dict[str, str]) -> str:
    """The text as it is shown, followed by the value wherever it could be read as another."""
    shown, kind = "\n".join(lines), settings.get("value-type")
    if kind == "date":
        full = (settings.get("date-value") or shown).removesuffix("T00:00:00").replace("T", " ")
        if full.startswith(shown):
            return full
    elif kind == "time":
        full = _duration(settings.get("time-value") or "") or shown
        if shown.lstrip("0") in (full.lstrip("0"), f"{full}:00".lstrip("0")):
            return shown
    elif kind in ("float", "percentage", "currency") and (value := settings.get("value")):
        number = general(float(value) * 100) if kind == "percentage" else in_full(value)
        full = f"{number}%" if kind == "percentage" else number
        if shown == full or _reads_as(shown, float(number)) or re.match("#[A-Z]|Err:", shown):
            return shown
    else:
        return shown or settings.get("string-value") or settings.get("boolean-value") or ""
    if lines and not shown:
        return f"[hidden: {full}]"
    return f"{shown} ({full})" if shown.strip("#") else full


def _duration(saved: str) -> str:
    """36:00 for PT36H00M00S."""
    found = _DURATION.fullmatch(saved)
    if found is None:
        return ""
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    return found[1] + dates.shown(days + (hours + (minutes + seconds / 60) / 60) / 24, "[h]", from_1904=False)


def _reads_as(shown: str, value: float) -> bool:
    """A number is read in the English way if it can be, and else with a decimal comma."""
    numbers = _NUMBER.findall(shown)
    if len(numbers) != 1 or (value < 0) != bool(NEGATIVE.search(shown)):
        return False
    digits = re.sub(r"[^\d.,]", "", numbers[0])
    if not _ENGLISH_NUMBER.fullmatch(digits):
        digits = digits.translate(str.maketrans(".,", ",."))
    return digits.count(".") < 2 and float(digits.replace(",", "")) == abs(value)
