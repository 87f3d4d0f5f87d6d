import pytest
from pikepdf import Dictionary, Name

from tests.builtin.inputs.samples import saved
from tests.builtin.inputs.sidecars.pdfs import at, column, document, grid, mapped, row

XS = (72, 200, 300, 400)
LEFT = [f"the left column goes on, line {letter}" for letter in "abcdefghijklmnopqrstuv"]
RIGHT = [line.replace("left", "right") for line in LEFT]


def rows(*lines, places=XS, top=700, step=14):
    return "".join(row(top - step * number, places, *cells) for number, cells in enumerate(lines))


def rule(y, left=70, right=460):
    return f"{left} {y} m {right} {y} l S "


@pytest.fixture
def cells(page_text):
    """The page's lines, with each row of a table as its cells between bars."""

    def read(content):
        lines = page_text(document(content) if isinstance(content, str) else content).splitlines()
        return [line[2:-2].replace(" | ", "|") if line[0] == "|" else line for line in lines if "---" not in line]

    return read


TABLES = {
    "values drawn last, in another order": (
        column(72, 700, "Deposit", "Discount", "Total")
        + at(200, 686, "40")
        + at(200, 672, "1,260")
        + at(200, 700, "500"),
        ["Deposit|500", "Discount|40", "Total|1,260"],
    ),
    "drawn a column at a time": (
        column(72, 700, "Name", "Ann", "Bo")
        + column(200, 700, "Paid on", "", "03/09")
        + column(300, 700, "Sum", "1", "2"),
        ["Name|Paid on|Sum", "Ann||1", "Bo|03/09|2"],
    ),
    "two cells in one string": (
        rows(("Item", "Ordered", "Stock"), ("Nuts", "12", "40"), ("Bolts",))
        + "BT /F1 12 Tf 93.3 Tc 200 672 Td (15) Tj ET",
        ["Item|Ordered|Stock", "Nuts|12|40", "Bolts|1|5"],
    ),
    "numbers that nearly touch": (
        rows(("Area", "Q1", "Q2", "Q3"), ("South", "58.0", "46.2", "61.3"), places=(72, 130, 158, 186)),
        ["Area|Q1|Q2|Q3", "South|58.0|46.2|61.3"],
    ),
    "headings left, amounts right": (
        rows(("Date", "Out", "In"))
        + rows(("1 Mar", "45.00", ""), ("2 Mar", "", "70.00"), places=(72, 260, 360), top=686),
        ["Date|Out|In", "1 Mar|45.00|", "2 Mar||70.00"],
    ),
    "entries of four lines": (
        rows(("Date", "Details", "Debit", "Credit"), ("1 Mar", "Card", "5.00"), ("", "Ref"), ("", "Shop"), ("", "Oslo"))
        + rows(("2 Mar", "Wages", "", "70.00"), ("", "March"), top=630),
        ["Date|Details|Debit|Credit", "1 Mar|Card<br>Ref<br>Shop<br>Oslo|5.00|", "2 Mar|Wages<br>March||70.00"],
    ),
    "labels wrapped before and after their values": (
        rows(
            ("Item", "Sum"), ("Cost of goods",), ("sold abroad", "5"), ("Wages and", "7"), ("Pensions",), ("Tax", "9")
        ),
        ["Item|Sum", "Cost of goods sold abroad|5", "Wages and<br>Pensions|7", "Tax|9"],
    ),
    "the title of a group is its own row": (
        rows(("Item", "Sum"), ("Rent", "5"), ("Other costs",), ("Gas", "-"), ("Water", "7")),
        ["Item|Sum", "Rent|5", "Other costs|", "Gas|-", "Water|7"],
    ),
    "a rule over the total ends no heading": (
        rows(("Item", "Sum"), ("Rent", "500"), ("Total", "500")) + rule(683),
        ["Item|Sum", "Rent|500", "Total|500"],
    ),
    "pairs of text are no heading": (
        rows(("Name", "Ann"), ("City", "Oslo"), ("Age", "45"), ("Floor", "3")),
        ["Name|Ann", "City|Oslo", "Age|45", "Floor|3"],
    ),
    "a heading over two columns": (
        at(245, 716, "Sales")
        + rule(712, 198, 330)
        + rows(("Area", "Home", "Away"), ("North", "1", "2"), ("South", "3", "4")),
        ["Area|Sales|←", "|Home|Away", "North|1|2", "South|3|4"],
    ),
    "ruled cells of several lines": (
        grid((70, 190, 290), (712, 696, 668, 640))
        + rows(("Term", "Meaning"), ("Net", "After"), ("Price", "Tax"), ("Gross", "Before"), ("", "Tax")),
        ["Term|Meaning", "Net<br>Price|After<br>Tax", "Gross|Before<br>Tax"],
    ),
    "ruled columns with no rules between rows": (
        grid((70, 190, 290, 390), (712, 696, 650)) + rows(("Item", "Debit", "Credit"), ("Rent", "5"), ("Pay", "", "7")),
        ["Item|Debit|Credit", "Rent|5|", "Pay||7"],
    ),
    "no rule between debit and credit": (
        grid((70, 190, 390), (712, 696, 682, 668)) + rows(("Item", "Debit", "Credit"), ("Rent", "5"), ("Pay", "", "7")),
        ["Item|Debit|Credit", "Rent|5|", "Pay||7"],
    ),
    "one upright rule, and short ones over totals": (
        grid((190, 190), (712, 696, 626))
        + rule(696)
        + rule(641, 190)
        + rows(("Item", "Sum", "Note"), ("Costs",), ("Rent", "5"), ("Gas", "6", "late"), ("Tax", "1"), ("All", "12")),
        ["Item|Sum|Note", "Costs||", "Rent|5|", "Gas|6|late", "Tax|1|", "All|12|"],
    ),
    "a total whose label spans columns": (
        rows(("Item", "Count", "Price", "Sum"), ("Nuts", "2", "5", "10"), ("", "Total with all taxes paid", "", "12")),
        ["Item|Count|Price|Sum", "Nuts|2|5|10", "|Total with all taxes paid|←|12"],
    ),
    "only the headings are ruled": (
        grid((70, 190, 290, 390), (712, 696)) + rows(("Item", "Debit", "Credit"), ("Rent", "5"), ("Pay", "", "7")),
        ["Item|Debit|Credit", "Rent|5|", "Pay||7"],
    ),
    "one fee over two rows": (
        grid((70, 190, 290), (712, 696, 668, 654))
        + rule(682, 70, 190)
        + rows(("Plan", "Fee"), ("Basic",), ("Plus",), ("Trial",))
        + at(200, 679, "90"),
        ["Plan|Fee", "Basic|90", "Plus|↑", "Trial|"],
    ),
    "a space in thousands, and a far currency sign": (
        rows(("Item", "Sum", "Fee"), ("Rent", "1 200 000", "$"))
        + at(340, 686, "5")
        + rows(("Gas", "300", "7"), top=672),
        ["Item|Sum|Fee", "Rent|1 200 000|$ 5", "Gas|300|7"],
    ),
    "cells that only shading divides": (
        "q 0.8 g 70 696 120 16 re 190 668 100 28 re 70 640 120 28 re f Q "
        + rows(("Term", "Meaning"), ("Net", "After"), ("Price", "Tax"), ("Gross", "Before"), ("", "Tax")),
        ["Term|Meaning", "Net<br>Price|After<br>Tax", "Gross|Before<br>Tax"],
    ),
}


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_its_values_where_the_page_has_them(cells, name, is_turned):
    content, expected = TABLES[name]
    pdf = document(("0 1 -1 0 792 0 cm " if is_turned else "") + content)
    pdf.pages[0].MediaBox, pdf.pages[0].Rotate = [0, 0, 792, 792], 90 * is_turned
    assert cells(pdf) == expected


def test_a_table_in_hebrew_is_read_from_the_right(cells):
    pdf = mapped(document(rows(("5", "ab"), ("7", "ba"))), {"a": "\u05d0", "b": "\u05d1"})
    assert cells(pdf) == ["\u05d1\u05d0|5", "\u05d0\u05d1|7"]


@pytest.mark.parametrize(
    "content",
    [
        column(72, 700, *LEFT) + column(320, 700, *RIGHT),
        column(72, 700, *LEFT) + column(320, 700, *RIGHT) + grid((60, 310, 560), (720, 380)),
        rows(*zip(LEFT, RIGHT, strict=True), places=(72, 320)),
    ],
    ids=["plain", "framed", "drawn right across"],
)
def test_columns_of_prose_are_read_one_after_the_other(cells, content):
    assert cells(content) == LEFT + RIGHT


def test_narrow_columns_of_prose_are_no_table(cells):
    columns = [[f"{name} column, line {letter}" for letter in "abcdefgh"] for name in ("one", "two", "six")]
    content = "".join(column(72 + 130 * number, 700, *lines) for number, lines in enumerate(columns))
    assert cells(content) == [line for lines in columns for line in lines]


def test_loosely_justified_lines_are_no_table(cells):
    loose = [at(72, y, "nun") + at(118.7, y, "nun") + at(165.4, y, "nun") for y in (686, 672)]
    assert cells(at(72, 700, "an un an un an un an") + "".join(loose))[1:] == ["nun nun nun"] * 2


def test_short_columns_of_prose_are_no_table(cells):
    assert cells(column(72, 700, *LEFT[:3]) + column(320, 700, *RIGHT[:3])) == LEFT[:3] + RIGHT[:3]


def test_a_table_beside_prose_takes_none_of_it(cells):
    table = rows(("Area", "Sum"), ("North", "5"), ("South", "7"), places=(320, 420), top=672)
    assert cells(column(72, 700, *LEFT) + table) == [*LEFT, "Area|Sum", "North|5", "South|7"]


def test_tall_cells_with_no_rules_are_not_columns_of_prose(cells):
    places = (40, 110, 340)
    tall = at(40, 676, "Delay") + column(110, 676, *LEFT[:6]) + column(340, 676, *RIGHT[:6])
    lines = cells(row(700, places, "Risk", "Effect", "Cure") + tall + row(582, places, "Fire", "Loss", "Insure"))
    assert lines == ["Risk|Effect|Cure", f"Delay|{' '.join(LEFT[:6])}|{' '.join(RIGHT[:6])}", "Fire|Loss|Insure"]


def test_a_list_is_no_table(cells):
    assert cells(rows(("1.", "Sign it"), ("2.", "Send it"), places=(72, 100))) == ["1. Sign it", "2. Send it"]


def test_a_slanting_watermark_stays_out_of_the_cells(cells):
    watermark = "q 0.9 g BT /F1 40 Tf 0.7 0.7 -0.7 0.7 120 640 Tm (DRAFT) Tj ET Q "
    assert cells(watermark + rows(("Item", "Sum"), ("Rent", "5"))) == ["DRAFT", "Item|Sum", "Rent|5"]


def test_what_is_no_sure_table_keeps_its_spacing(cells):
    upper, lower = cells(row(700, (72, 150, 400), "From", "Ann", "Bo") + row(686, (72, 260, 330), "To", "Cy", "Di"))
    assert upper.index("Ann") < lower.index("Cy") < lower.index("Di") < upper.index("Bo")


@pytest.mark.filterwarnings("ignore:.*not reachable from /AcroForm")
def test_a_forms_values_stand_beside_their_labels(cells):
    pdf = document(column(72, 700, "Wages", "Refund") + at(90, 600, "Married") + at(72, 500, "Remarks"))
    pdf.pages[0].Annots = [
        Dictionary(Subtype=Name.Widget, Rect=[72, 440, 300, 495], T="c", V="None"),
        Dictionary(Subtype=Name.Widget, Rect=[200, 683, 300, 696], T="b", V="480"),
        Dictionary(Subtype=Name.Widget, Rect=[72, 598, 84, 610], T="m", FT=Name.Btn, V=Name.Yes),
        Dictionary(Subtype=Name.FreeText, Rect=[200, 697, 300, 710], Contents="52,000"),
    ]
    assert cells(pdf) == [
        "Wages|[note: 52,000]",
        "Refund|[field b: 480]",
        "[field m: [x] Yes] Married",
        "Remarks",
        "[field c: None]",
    ]


@pytest.mark.parametrize(
    "tick",
    [
        "200 699 m 210 709 l 200 709 m 210 699 l S",
        "201 704 m 204 700 l 209 708 l S",
        "202 701 6 6 re f",
        at(201, 700, "X"),
    ],
    ids=["cross", "tick", "blot", "typed"],
)
def test_a_drawn_check_box_says_whether_it_is_ticked(extract, tick):
    content = row(700, (72, 144, 214), "Smoker:", "Yes", "No") + "130 699 10 10 re 200 699 10 10 re S " + tick
    found = extract("a.pdf", saved(document(content).save))
    assert " ".join(found.text.split()).endswith("Smoker: [ ] Yes [x] No") and not found.left_out


@pytest.mark.parametrize(
    ("content", "is_named"),
    [
        ("80 400 40 140 re 150 400 40 48 re 220 400 40 112 re f", True),
        ("80 400 140 20 re 80 430 48 20 re f", True),
        ("80 400 m 150 480 l 220 430 l S", True),
        ("80 400 m 150 400 l S 150 397 m 158 400 l 150 403 l f", True),
        (grid((70, 190, 290), (512, 496, 468, 400)), False),
        ("0.9 g 70 400 300 14 re 70 428 300 14 re 70 456 300 28 re f", False),
    ],
    ids=["bars", "two bars", "line chart", "arrow", "empty grid", "shaded rows"],
)
def test_a_drawing_is_named(extract, content, is_named):
    found = extract("a.pdf", saved(document(at(72, 700, "Sales") + content).save))
    assert found.left_out == (("1 drawing (page 1)",) if is_named else ())
