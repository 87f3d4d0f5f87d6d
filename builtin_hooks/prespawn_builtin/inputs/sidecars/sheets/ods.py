"""An OpenDocument spreadsheet, which saves each cell's text as it is shown, beside its value."""

import re
from collections.abc import Iterator

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.number_formats import general
from prespawn_builtin.inputs.sidecars.office import odf_text, opendocument
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, name_of
from prespawn_builtin.inputs.sidecars.sheets.grid import LAST_COLUMN, Row, Sheet, add_sheet, cell_name, struck

_LAST_ROW = 1_048_576


def read_ods(package: Package, budget: Budget) -> Draft:
    return _Spreadsheet(package).read(budget)


def _count(element: Element, name: str) -> int:
    return max(int(attribute(element, f"number-{name}") or 1), 1)


def _is_hidden(element: Element) -> bool:
    return attribute(element, "visibility") in ("collapse", "filter")


class _Spreadsheet:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._draft = Draft("sheet")
        self._elements = package.stream("content.xml", "table-row", "table", "automatic-styles")
        self._styles = odf_text.OdfStyles()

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
        column = 1
        for columns in below(table, "table-column"):
            if next(columns.iterancestors("{*}table")) is not table:
                continue
            end = min(column + _count(columns, "columns-repeated"), LAST_COLUMN + 1)
            if _is_hidden(columns):
                sheet.hidden_columns.update(range(column, end))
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
            end = number + _count(row, "rows-repeated")
            if cells:
                yield from (Row(each, cells, _is_hidden(row)) for each in range(number, min(end, _LAST_ROW + 1)))
            number = end

    def _cells(self, row: Element, number: int, sheet: Sheet) -> dict[int, str]:
        cells: dict[int, str] = {}
        column = 1
        for cell in row:
            end = min(column + _count(cell, "columns-repeated"), LAST_COLUMN + 1)
            text = self._text(cell, cell_name(number, column), sheet)
            if text:
                cells.update(dict.fromkeys(range(column, end), text))
            last = (number + _count(cell, "rows-spanned") - 1, column + _count(cell, "columns-spanned") - 1)
            if last != (number, column):
                sheet.merged.append(f"{cell_name(number, column)}:{cell_name(*last)}")
            column = end
        return cells

    def _text(self, cell: Element, name: str, sheet: Sheet) -> str:
        self._styles.mark_text(cell)
        lines = []
        for child in cell:
            if name_of(child) in ("p", "h", "list"):
                lines.append(odf_text.plain_text(child))
            elif name_of(child) == "annotation":
                sheet.remarks.append(odf_text.comment(child, name))
            else:
                sheet.remarks += [f"{mark} at {name}" for mark in self._drawn(child, sheet)]
        sheet.remarks += [layout.labelled(f"link {name}", address) for address in odf_text.addresses(cell)]
        text = _with_full_value("\n".join(lines), cell)
        formula = attribute(cell, "formula")
        if formula and not lines and not text:
            self._draft.left_out.thing("uncomputed formula result", sheet.name)
            text = formula[formula.find("=") :]
        is_struck = self._styles.settings(cell).get("text-line-through-style", "none") != "none"
        return struck(layout.table_cell(text)) if is_struck else layout.table_cell(text)

    def _drawn(self, shape: Element, sheet: Sheet) -> Iterator[str]:
        for frame in below(shape, "frame"):
            mark = opendocument.frame_text(self._package, frame, self._draft, sheet.name)
            if mark:
                yield mark
        if odf_text.plain_text(shape):
            yield layout.labelled("text box", odf_text.plain_text(shape))


def _with_full_value(shown: str, cell: Element) -> str:
    """A date is followed by its year-first form, and a number that is rounded by all its digits."""
    kind = attribute(cell, "value-type")
    if kind == "date":
        date = (attribute(cell, "date-value") or shown).removesuffix("T00:00:00").replace("T", " ")
        return date if date.startswith(shown) else f"{shown} ({date})"
    value = attribute(cell, "value")
    if kind not in ("float", "percentage", "currency") or value is None:
        return shown or attribute(cell, "string-value") or attribute(cell, "boolean-value") or ""
    full = f"{general(float(value) * 100)}%" if kind == "percentage" else general(float(value))
    if not shown:
        return full
    return shown if _digits(shown) == _digits(full) or shown.startswith("#") else f"{shown} ({full})"


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")
