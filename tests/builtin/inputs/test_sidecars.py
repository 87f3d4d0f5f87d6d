import datetime
import re
import sys

import docx
import openpyxl
import pikepdf
import pptx
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from prespawn_builtin import inputs
from tests.builtin.inputs.samples import edited, sample, saved
from tests.project import FIXTURES

REVENUE, COSTS = "Revenue rose by twelve percent this quarter.", "Costs stayed flat, and two offices opened."
SALES = "| Region | Revenue |\n| --- | --- |\n| North | 120 |\n| South | 80.5 |"


@pytest.fixture
def extract(project):
    return lambda name, data=None: inputs.prespawn_make_sidecar(project.write(name, data or sample(name)))


def test_a_pdf_has_page_markers_and_names_its_pages_without_text(extract):
    found = extract("partly-scanned.pdf")
    assert found.text == f"--- page 1 ---\n{REVENUE}\n\n--- page 2 ---\n[no text]\n\n--- page 3 ---\n{COSTS}\n"
    assert (found.has_text, found.pages_without_text) == (True, (2,))


def test_a_scan_has_no_text(extract):
    assert not extract("scanned.pdf").has_text


def test_a_restricted_pdf_and_one_without_an_extension_have_text(extract):
    assert REVENUE in extract("restricted.pdf").text
    assert REVENUE in extract("report", sample("good.pdf")).text


def test_what_was_typed_into_a_form_is_kept(extract):
    with pikepdf.open(FIXTURES / "files/good.pdf") as pdf:
        field = pikepdf.Dictionary(Subtype=pikepdf.Name.Widget, Rect=[0, 0, 9, 9], T="City", V="Malmö")
        pdf.pages[0].Annots = [pdf.make_indirect(field)]
        pdf.Root.AcroForm = pikepdf.Dictionary(Fields=pdf.pages[0].Annots)
        assert "[field City: Malmö]" in extract("form.pdf", saved(pdf.save)).text


def test_pypdf_steps_in_when_pdfium_fails(extract, monkeypatch):
    def refuse(file):
        raise pypdfium2.PdfiumError("Data format error")

    expected = extract("good.pdf")
    monkeypatch.setattr(pypdfium2, "PdfDocument", refuse)
    assert extract("good.pdf") == expected


def test_a_workbook_gives_every_sheet_and_formulas_that_have_no_value(extract):
    text = extract("good.xlsx").text
    assert text.startswith("--- sheet Sales ---\n| row | A | B |\n| --- | --- | --- |\n| 1 | Region | Revenue |\n")
    assert "| 4 | Total | =SUM(B2:B3) |" in text
    assert text.endswith(f"--- sheet Notes ---\n| row | A |\n| --- | --- |\n| 1 | {REVENUE} |\n")


def with_first_sheet(pattern, replacement):
    return edited(sample("good.xlsx"), "xl/worksheets/sheet1.xml", lambda xml: re.sub(pattern, replacement, xml))


def test_a_saved_value_is_preferred_to_its_formula(extract):
    assert "| 4 | Total | 200.5 |" in extract("a.xlsx", with_first_sheet(rb"<v ?/>|<v></v>", b"<v>200.5</v>")).text


@pytest.mark.parametrize("declared", [b"A1", b"A1:XFD1048576"])
def test_a_wrong_sheet_size_changes_nothing(extract, declared):
    assert extract("a.xlsx", with_first_sheet(b"A1:B4", declared)) == extract("good.xlsx")


def test_values_read_as_they_are_shown(extract):
    book = openpyxl.Workbook()
    book.active.append([0, False, 0.1 + 0.2, 0.125, datetime.date(2026, 1, 5), "a|b\nc"])
    book.active["D1"].number_format = "0.0%"
    book.active["ZZ5000"] = "far"
    book.create_sheet("Old").sheet_state = "hidden"
    assert extract("a.xlsx", saved(book.save)).text.splitlines()[3:] == [
        r"| 1 | 0 | FALSE | 0.3 | 12.5% | 2026-01-05 | a\|b<br>c |",
        "| 5000 |  |  |  |  |  |  | far |",
        "",
        "--- sheet Old (hidden) ---",
        "[empty]",
    ]


def test_a_document_keeps_its_order(extract):
    assert extract("good.docx").text == f"# Quarterly report\n\n{REVENUE}\n\n{SALES}\n\n{COSTS}\n"


def test_a_document_gives_controls_insertions_comments_and_headers(extract):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_comment(document.add_paragraph("Point", "List Bullet").runs, "Why?")
    tracked = "<w:ins><w:r><w:t>new</w:t></w:r></w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p>{tracked}</w:p></w:sdtContent></w:sdt>"
    document.element.body.insert(0, parse_xml(control))
    assert extract("a.docx", saved(document.save)).text.strip().split("\n\n") == [
        "new",
        "- Point[comment 0]",
        "--- comments ---",
        "[comment 0]: Why?",
        "--- header ---",
        "Draft",
    ]


def test_a_deck_gives_tables_and_notes(extract):
    first = f"--- slide 1 ---\nQuarterly report\n\n{REVENUE}\n\nNotes: {COSTS}\n"
    assert extract("good.pptx").text == f"{first}\n--- slide 2 ---\n{SALES}\n"


def test_a_deck_gives_grouped_shapes_and_the_data_of_charts(extract):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    data = CategoryChartData()
    data.categories = ["North"]
    data.add_series("Revenue", [80.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    assert "Grouped\n\n| chart | Revenue |\n| --- | --- |\n| North | 80.5 |" in extract("a.pptx", saved(deck.save)).text


@pytest.mark.parametrize("name", ["good.docx", "good.pptx", "good.xls", "good.png"])
def test_there_is_no_text_without_a_reader(extract, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "docx", None)
    monkeypatch.setitem(sys.modules, "pptx", None)
    assert extract(name) is None


@pytest.mark.parametrize(
    ("name", "forbidden", "expected"),
    [
        ("scanned.pdf", [".pdf"], ["pdf-no-text"]),
        ("scanned.pdf", [], []),
        ("good.pdf", [".pdf"], []),
        ("good.xls", [".xls"], ["office-no-text"]),
        ("good.xls", [], []),
        ("good.docx", [".docx"], []),
    ],
)
def test_a_lack_of_text_warns_only_when_the_model_gets_the_text_alone(project, name, forbidden, expected):
    project.add(name)
    result = project.check(attachments=[name], model="claude-sonnet-4-5", forbid_tool_on_extension=forbidden)
    assert (result.returncode, result.codes) == (0, expected)
