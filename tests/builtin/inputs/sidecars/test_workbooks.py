import datetime
import io
import re
import struct
import zipfile

import openpyxl
import pytest
import xlrd
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill

from prespawn_builtin import inputs
from tests.builtin.inputs.samples import compound, edited, sample, saved, zipped

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def with_first_sheet(*replacements, book=None):
    def edit(xml):
        for pattern, replacement in replacements:
            xml, count = re.subn(pattern, replacement, xml)
            assert count
        return xml

    return edited(book or sample("good.xlsx"), "xl/worksheets/sheet1.xml", edit)


def test_values_read_as_they_are_shown(body):
    book = openpyxl.Workbook()
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    book.active.append([0, False, 0.125, datetime.date(2026, 1, 5), "a|b\n<c>", 500, power])
    book.active["C1"].number_format = "0.0%"
    book.active["F1"].font = Font(strike=True)
    book.active["ZZ5000"] = "far"
    assert body("a.xlsx", saved(book.save)).splitlines()[3:] == [
        r"| 1 | 0 | FALSE | 12.5% | 2026-01-05 | a\|b<br><c> | ~~500~~ | 10^6 |",
        "| 5000 |  |  |  |  |  |  |  | far |",
    ]


def test_what_is_hidden_or_lies_beside_the_cells_is_given(extract):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Total", 5])
    sheet["A1"].comment = Comment("Wrong", "Audit")
    sheet["B1"].hyperlink = "https://example.com/x"
    sheet.row_dimensions[1].hidden = sheet.column_dimensions["B"].hidden = True
    sheet.merge_cells("A3:B3")
    sheet.oddHeader.center.text = "Draft && secret"
    sheet.add_image(Image(io.BytesIO(sample("good.png"))), "D2")
    book.create_sheet("Old").sheet_state = "hidden"
    assert extract("a.xlsx", saved(book.save)).text.splitlines() == [
        "Text of a.xlsx, 2 sheets. Left out: 1 picture (sheet Sheet).",
        "",
        "--- sheet Sheet ---",
        "| row | A | B (hidden) |",
        "| --- | --- | --- |",
        "| 1 (hidden) | Total | 5 |",
        "[merged cells: A3:B3]",
        "[comment A1]: Wrong (by Audit)",
        "[picture: Picture] at D2",
        "[link B1: https://example.com/x]",
        "[header: Draft & secret]",
        "",
        "--- sheet Old (hidden) ---",
        "[empty]",
    ]


@pytest.mark.parametrize(
    ("value", "asks_to_compute", "expected"),
    [(b"", True, "=SUM(B2:B3)"), (b"0", True, "=SUM(B2:B3)"), (b"0", False, "0"), (b"200.5", True, "200.5")],
)
def test_a_formula_gives_its_result_only_if_that_was_computed(extract, value, asks_to_compute, expected):
    book = with_first_sheet((rb"<v ?/>|<v></v>", b"<v>%b</v>" % value))
    if not asks_to_compute:
        book = edited(book, "xl/workbook.xml", lambda xml: xml.replace(b'fullCalcOnLoad="1"', b""))
    found = extract("a.xlsx", book)
    assert f"| 4 | Total | {expected} |" in found.text
    assert bool(found.left_out) == expected.startswith("=")


@pytest.mark.parametrize(
    "replacements",
    [
        [(b"A1:B4", b"A1:XFD1048576")],
        [(rb' r="\w+"', b"")],
        [(rb'<c (r="\w+") ([^>]*)>', rb"<c \2 \1>")],
        [(b"><", b">\n  <")],
        [(b'"', b"'")],
        [(b"<(/?)(?=\\w)", rb"<\1x:"), (b"xmlns=", b"xmlns:x=")],
        [(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml")],
        [(b">North<", b"><![CDATA[North]]><")],
    ],
    ids=["wrong size", "no places", "reordered", "indented", "single quotes", "prefixed", "strict", "cdata"],
)
def test_every_way_to_write_a_sheet_reads_the_same(body, replacements):
    assert body("a.xlsx", with_first_sheet(*replacements)) == body("good.xlsx", sample("good.xlsx"))


def test_a_sheet_in_another_encoding_is_not_passed_off_as_empty(extract):
    book = edited(sample("good.xlsx"), "xl/worksheets/sheet1.xml", lambda xml: xml.decode().encode("utf-16"))
    assert extract("a.xlsx", book).left_out == ("the cells of the sheet Sales, which is not saved in UTF-8",)


def test_a_workbook_whose_parts_are_at_the_root_is_sound(project, body):
    with zipfile.ZipFile(io.BytesIO(sample("good.xlsx"))) as archive:
        parts = {name: archive.read(name).replace(b"xl/", b"") for name in archive.namelist()}
    parts["_rels/workbook.xml.rels"] = parts.pop("xl/_rels/workbook.xml.rels")
    data = zipped({name.removeprefix("xl/"): xml for name, xml in parts.items()})
    assert inputs.prespawn_inspect_file(project.write("a.xlsx", data), True).faults == ()
    assert body("a.xlsx", data) == body("good.xlsx", sample("good.xlsx"))


@pytest.mark.parametrize(("caps", "key"), [({"seconds": 0}, "check_seconds"), ({"memory": 1000}, "check_memory")])
def test_a_workbook_too_big_for_the_caps_gets_its_first_rows_and_says_so(extract, caps, key):
    book = openpyxl.Workbook()
    for number in range(200):
        book.active.append([number])
    book.create_sheet("Notes").append(["Still here"])
    found = extract("a.xlsx", saved(book.save), **caps)
    assert found.left_out == (f"the rows after 50 of the sheet Sheet, which is too big for limits.{key}",)
    assert "| 50 | 49 |\n[left out: the rows after 50" in found.text and "Still here" in found.text


def test_an_old_workbook_has_its_formats_and_hidden_rows(body):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    sheet.write(0, 0, 501, xlwt.easyxf(num_format_str="00000"))
    sheet.write(0, 1, 0.05, xlwt.easyxf("font: struck_out on", num_format_str="0%"))
    sheet.write(1, 0, "Secret")
    sheet.row(1).hidden = True
    assert body("a.xls", saved(book.save)).splitlines()[3:] == ["| 1 | 00501 | ~~5%~~ |", "| 2 (hidden) | Secret |"]


def test_an_old_workbook_names_its_pictures(extract):
    book = xlwt.Workbook()
    book.add_sheet("Old").insert_bitmap_data(sample("good.bmp"), 0, 0)
    assert extract("a.xls", saved(book.save)).left_out == ("1 picture (sheet Old)",)


@pytest.mark.parametrize(("state", "expected"), [(1, "[x] Agreed"), (0, "[ ] Agreed")])
def test_an_old_workbook_has_its_check_boxes(body, state, expected):
    def record(kind, data):
        return struct.pack("<HH", kind, len(data)) + data

    box = record(0x15, struct.pack("<HH14x", 11, 1)) + record(0x12, struct.pack("<H6x", state)) + record(0, b"")
    label = record(0x1B6, struct.pack("<10xHH4x", 6, 8)) + record(0x3C, b"\0Agreed") + record(0x3C, bytes(8))
    book = xlwt.Workbook()
    book.add_sheet("Old").write(0, 0, "Terms")
    stream, end_of_sheet = book.get_biff_data()[:-4], record(0x0A, b"")
    data = compound({"Workbook": stream + record(0x5D, box) + label + end_of_sheet})
    assert body("a.xls", data).splitlines()[-1] == expected


def test_an_old_workbook_that_xlrd_refuses_still_gives_its_cells(extract, monkeypatch):
    def refuse(**_):
        raise xlrd.XLRDError("Token 0x2d (AreaN) found in NAME formula")

    monkeypatch.setattr(xlrd, "open_workbook", refuse)
    book = xlwt.Workbook()
    book.add_sheet("Old").write(0, 0, "Terms")
    found = extract("a.xls", saved(book.save))
    assert "Terms" in found.text and found.left_out[0].startswith("row numbers, and any hidden cells")


def binary_workbook(asks_to_compute=False):
    """By [MS-XLSB]."""

    def records(*entries):
        kinds = [bytes([kind]) if kind < 128 else bytes([kind % 128 + 128, kind // 128]) for kind, _ in entries]
        return b"".join(kind + bytes([len(data)]) + data for kind, (_, data) in zip(kinds, entries, strict=True))

    def string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def links(**targets):
        each = (f'<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    cells = [
        (7, struct.pack("<3I", 0, 0, 0)),
        (5, struct.pack("<2Id", 2, 1, 0.05)),
        (13, struct.pack("<2I", 0, 7 * 4 + 2)),
        (9, struct.pack("<2Id", 4, 0, 0)),
    ]
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": links(officeDocument="xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": links(worksheet="1.bin", sharedStrings="strings.bin", styles="styles.bin"),
            "xl/workbook.bin": records(
                (156, bytes(8) + string("worksheet") + string("Sales")), (157, bytes(24) + bytes([asks_to_compute, 0]))
            ),
            "xl/strings.bin": records((19, b"\0" + string("North"))),
            "xl/styles.bin": records((617, b""), (47, bytes(16)), (47, struct.pack("<2H12x", 0, 9))),
            "xl/1.bin": records((0, struct.pack("<I7xB5x", 1, 0x10)), *cells),
        }
    )


def test_a_binary_workbook_is_inspected_and_read(project, body):
    assert inputs.prespawn_inspect_file(project.write("a.xlsb", binary_workbook()), True).faults == ()
    assert body("a.xlsb", binary_workbook()).splitlines() == [
        "--- sheet Sales ---",
        "| row | A | C | D | E |",
        "| --- | --- | --- | --- | --- |",
        "| 2 (hidden) | North | 5% | 7 | 0 |",
    ]
    assert body("a.xlsb", binary_workbook(asks_to_compute=True)).endswith("| 7 | =[formula] |")


def test_templates_shows_and_files_with_macros_are_scanned_like_their_kin(project):
    kin = {"docx": ("docm", "dotx"), "xlsx": ("xltx", "xltm", "xlsb"), "pptx": ("pptm", "ppsx")}
    for usual, extensions in kin.items():
        for extension in extensions:
            project.write(f"good.{extension}", sample(f"good.{usual}"))
            project.write(f"cut.{extension}", sample(f"good.{usual}")[:900])
    findings = project.scan(".").json["findings"]
    expected = {(f"cut.{extension}", "office-malformed") for extensions in kin.values() for extension in extensions}
    assert {(finding["path"], finding["code"]) for finding in findings} == expected


def test_a_zero_that_excel_computed_stays_though_the_workbook_asks_to_compute(body):
    chain = f'<Relationship Id="c" Type="{LINKS}/calcChain" Target="calcChain.xml"/></Relationships>'.encode()
    book = with_first_sheet((rb"<v ?/>|<v></v>", b"<v>0</v>"))
    book = edited(book, "xl/_rels/workbook.xml.rels", lambda xml: xml.replace(b"</Relationships>", chain))
    assert "| 4 | Total | 0 |" in body("a.xlsx", book)


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        (b"<t>ok _xD83D__xDE00_ end</t>", "ok 😀 end"),
        (b'<t xml:space="preserve">a _x005F_x000D_ b</t>', "a _x000D_ b"),
    ],
)
def test_escaped_text_is_unescaped_once_and_whole(body, string, expected):
    assert f"| {expected} |" in body("a.xlsx", with_first_sheet((b"<t>North</t>", string)))


WHITE, BLACK_FILL = Font(color="FFFFFF"), PatternFill("solid", fgColor="FF000000")


@pytest.mark.parametrize(
    ("value", "style", "expected"),
    [
        ("17", {"number_format": '"INV-"@'}, "INV-17"),
        ("Secret", {"number_format": ";;;"}, "[hidden: Secret]"),
        ("Rent", {"number_format": '_(0_);(0);"-";_(@_)'}, "Rent"),
        ("ü", {"font": Font(name="Wingdings")}, "✓"),
        (CellRichText("ü", TextBlock(InlineFont(rFont="Arial"), " Paid")), {"font": Font(name="Wingdings")}, "✓ Paid"),
        (500, {"font": WHITE}, "[hidden: 500]"),
        ("Secret", {"font": Font(color="000000"), "fill": BLACK_FILL}, "[hidden: Secret]"),
        ("Heading", {"font": WHITE, "fill": BLACK_FILL}, "Heading"),
        (500, {"font": WHITE, "number_format": "[Blue]0"}, "500"),
    ],
)
def test_a_cells_style_can_change_what_it_says(body, value, style, expected):
    book = openpyxl.Workbook()
    book.active["A1"] = value
    for name, setting in style.items():
        setattr(book.active["A1"], name, setting)
    assert body("a.xlsx", saved(book.save)).endswith(f"| 1 | {expected} |")


def test_white_text_may_be_seen_under_a_conditional_format(body):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 500).font = WHITE
    book.active.conditional_formatting.add("A1", CellIsRule("greaterThan", ["0"], fill=BLACK_FILL))
    assert body("a.xlsx", saved(book.save)).endswith("| 1 | 500 |")


def with_blank_rows(row):
    rows = b"".join(row % number for number in range(5, 30_000))
    last = b'<row r="30000"><c r="A30000"><v>7</v></c></row></sheetData><mergeCell ref="A1:B1"/><rowBreaks/>'
    return with_first_sheet((b"</sheetData>", rows + last))


def test_rows_that_close_themselves_are_read_past(body):
    assert "| 30000 | 7 |\n[merged cells: A1:B1]" in body("a.xlsx", with_blank_rows(b'<row r="%d" ht="12"/>'))


def test_blank_rows_count_against_the_caps(extract):
    found = extract("a.xlsx", with_blank_rows(b'<row r="%d"><c s="0"/></row>'), seconds=0)
    assert "| North |" in found.text and found.left_out[0].startswith("the rows after 50 ")


def old_workbook_with(formula):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    sheet.write(0, 0, 5, xlwt.easyxf("font: colour white"))
    sheet.write(0, 1, xlwt.Formula(formula))
    return book.get_biff_data()


NO_RESULT = b"\3\0\0\0\0\0\xff\xff"


@pytest.mark.parametrize("result", [NO_RESULT, bytes(8)])
def test_an_old_workbook_gives_a_formula_that_was_never_computed(extract, result):
    found = extract("a.xls", compound({"Workbook": old_workbook_with("SUM(A1:A2)").replace(NO_RESULT, result)}))
    assert "| 1 | [hidden: 5] | =SUM(A1:A2) |" in found.text
    assert found.left_out == ("1 uncomputed formula result (sheet Old)",)


@pytest.mark.parametrize(("formula", "expected"), [("A1-A1", "0"), ('A1&"x"', '0 (=A1&"x")')])
def test_an_old_workbook_keeps_a_computed_zero_but_libreoffices_may_stand_for_text(extract, formula, expected):
    stream = old_workbook_with(formula).replace(NO_RESULT, bytes(8)).replace(b"None   ", b"\4\0\0Calc")
    found = extract("a.xls", compound({"Workbook": stream + struct.pack("<HH8x", 0x1C1, 8)}))
    assert f"| {expected} |\n" in found.text and found.left_out == ()
