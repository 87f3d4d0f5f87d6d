"""Large documents, for timing the extraction of their text."""

import zipfile
from pathlib import Path

import pikepdf

WORKBOOK = Path(__file__).parents[2] / "fixtures" / "files" / "good.xlsx"
SHEET = "xl/worksheets/sheet1.xml"


def write_workbook(path, rows):
    """Of ten columns of numbers."""
    cells = "".join(f'<c r="{letter}{{0}}"><v>{{1}}.{number}</v></c>' for number, letter in enumerate("ABCDEFGHIJ", 1))
    data = "".join(f'<row r="{row}">{cells.format(row, row * 7919 % 100003)}</row>' for row in range(1, rows + 1))
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><dimension ref="A1:J{rows}"/><sheetData>{data}</sheetData></worksheet>'
    with zipfile.ZipFile(WORKBOOK) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, sheet if name == SHEET else source.read(name))


def write_pdf(path, pages, title=""):
    """With forty lines of prose on each page."""
    pdf = pikepdf.new()
    pdf.docinfo.Title = title
    font = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    resources = pdf.make_indirect(pikepdf.Dictionary(Font={"/F1": font}))
    for number in range(pages):
        lines = (f"(Page {number}, line {line}: revenue rose by twelve percent this quarter.) ' " for line in range(40))
        page = pdf.add_blank_page()
        page.Resources = resources
        page.Contents = pdf.make_stream(f"BT /F1 10 Tf 12 TL 40 760 Td {''.join(lines)} ET".encode())
    pdf.save(path)
