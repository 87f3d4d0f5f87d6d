import pytest

from tests.builtin.inputs.samples import zipped

PREFIXES = {"office": "office", "text": "text", "table": "table", "style": "style", "draw": "drawing"}
PREFIXES |= {"presentation": "presentation", "svg": "svg-compatible", "fo": "xsl-fo-compatible"}
NAMESPACES = " ".join(
    f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in PREFIXES.items()
)
NAMESPACES += ' xmlns:field="urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0"'
NAMESPACES += ' xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:dc="http://purl.org/dc/elements/1.1/"'
STYLES = {
    "up": '<style:text-properties style:text-position="super 58%"/>',
    "out": '<style:text-properties style:text-line-through-style="solid"/>',
    "secret": '<style:text-properties text:display="none"/>',
    "white": '<style:text-properties fo:color="#ffffff"/>',
    "greek": '<style:text-properties style:font-name="Symbol"/>',
    "unseen": '<style:table-properties table:display="false" presentation:visibility="hidden"/>',
}
NOTE = "<office:annotation><dc:creator>Legal</dc:creator><text:p>Why?</text:p></office:annotation>"
PICTURE = '<draw:frame><draw:image xlink:href="a.png"/><svg:desc>A receipt</svg:desc></draw:frame>'


def fieldmark(kind, *settings):
    each = "".join(f'<field:param field:name="{name}" field:value="{value}"/>' for name, value in settings)
    return f'<field:fieldmark field:type="vnd.oasis.opendocument.field.{kind}">{each}</field:fieldmark>'


ENTRIES = [("Dropdown_ListEntry", "Basic"), ("Dropdown_ListEntry", "Premium")]


def package(kind, xml, **parts):
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text">{each}</style:style>' for name, each in STYLES.items()
    )
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{xml}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {NAMESPACES}>{content}</office:document-content>",
            **parts,
        }
    )


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ('10<text:span text:style-name="up">6</text:span>', "10^6"),
        ('<text:span text:style-name="out">500</text:span>450', "~~500~~450"),
        ('A <text:span text:style-name="secret">secret</text:span>', "A [hidden: secret]"),
        ('<text:a xlink:href="https://example.com/x">here</text:a>', "[here](https://example.com/x)"),
        (fieldmark("FORMCHECKBOX", ("Checkbox_Checked", "true")) + fieldmark("FORMCHECKBOX"), "[x][ ]"),
        (fieldmark("FORMDROPDOWN", *ENTRIES, ("Dropdown_Selected", "1")), "[chosen: Premium]"),
        ("<text:ruby><text:ruby-base>上</text:ruby-base><text:ruby-text>うえ</text:ruby-text></text:ruby>", "上(うえ)"),
        ('Pay <text:span text:style-name="white">nothing</text:span>', "Pay [hidden: nothing]"),
        ('5 <text:span text:style-name="greek">m</text:span>g', "5 µg"),
        ("Fee<draw:rect><text:p>1</text:p><text:p>5</text:p></draw:rect>due", "Fee [text box: 1 5] due"),
        (f"See {PICTURE}", "See [picture: A receipt]"),
        (f"Point{NOTE}", "Point[comment 1]\n\n--- comments ---\n[comment 1]: Why? (by Legal)"),
    ],
)
def test_a_text_keeps_its_meaning(body, xml, expected):
    assert body("a.odt", package("text", f"<text:p>{xml}</text:p>")) == expected


def test_tracked_changes_are_marked_where_they_stand(body):
    changes = """<text:tracked-changes>
        <text:changed-region text:id="a"><text:deletion><text:p>not</text:p></text:deletion></text:changed-region>
        <text:changed-region text:id="b"><text:insertion/></text:changed-region></text:tracked-changes>"""
    added = '<text:change-start text:change-id="b"/>fully<text:change-end text:change-id="b"/>'
    xml = f'{changes}<text:p>Is <text:change text:change-id="a"/> {added} liable</text:p>'
    assert body("a.odt", package("text", xml)) == "Is [deleted: not] [inserted: fully] liable"


def test_a_presentation_is_cut_into_slides(body):
    def page(text, more="", style=""):
        box = f"<draw:text-box><text:p>{text}</text:p></draw:text-box>"
        title = f'<draw:frame presentation:class="title">{box}</draw:frame>'
        return f'<draw:page draw:style-name="{style}">{title}{more}</draw:page>'

    assert body("a.odp", package("presentation", page("One", PICTURE) + page("Two", style="unseen"))).split("\n\n") == [
        "--- slide 1 ---\n## One",
        "[picture: A receipt]",
        "--- slide 2 ---\n## Two",
        "[hidden slide]",
    ]


def test_a_spreadsheet_gives_cells_as_shown_with_their_full_values(body):
    def cell(text, settings=""):
        return f"<table:table-cell {settings}>{text}</table:table-cell>"

    rounded = cell("<text:p>13%</text:p>", 'office:value-type="percentage" office:value="0.125"')
    exact = cell("<text:p>1.200,00 €</text:p>", 'office:value-type="currency" office:value="1200"')
    gap = cell("", 'table:number-columns-repeated="1000"')
    rows = f"""<table:table-row>{rounded}{exact}{gap}</table:table-row>
        <table:table-row table:number-rows-repeated="1000000">{gap}</table:table-row>
        <table:table-row table:visibility="collapse">{cell(f"{NOTE}<text:p>Old</text:p>")}</table:table-row>"""
    xml = f'<table:table table:name="A">{rows}</table:table><table:table table:name="B" table:style-name="unseen"/>'
    assert body("a.ods", package("spreadsheet", xml)).splitlines() == [
        "--- sheet A ---",
        "| row | A | B |",
        "| --- | --- | --- |",
        "| 1 | 13% (12.5%) | 1.200,00 € |",
        "| 1000002 (hidden) | Old |",
        "[comment A1000002]: Why? (by Legal)",
        "",
        "--- sheet B (hidden) ---",
        "[empty]",
    ]


def test_a_section_that_a_condition_hides_is_marked(body):
    section = '<text:section text:display="condition" text:is-hidden="true"><text:p>Terms</text:p></text:section>'
    assert body("a.odt", package("text", section)) == "[hidden: Terms]"


def test_an_embedded_sheet_is_given_as_a_table(body):
    empty = '<table:table-cell table:number-columns-repeated="2"/>'
    row = f"<table:table-row>{empty}<table:table-cell><text:p>500</text:p></table:table-cell>{empty}</table:table-row>"
    sheet = f"<office:spreadsheet {NAMESPACES}><table:table>{row}</table:table></office:spreadsheet>"
    frame = '<text:p><draw:frame><draw:object xlink:href="./Object 1"/></draw:frame></text:p>'
    text = body("a.odt", package("text", frame, **{"Object 1/content.xml": sheet}))
    assert text.splitlines()[:2] == ["[embedded document]", "| | | 500 |"]


def one_cell(shown, settings, column="", **parts):
    row = f"<table:table-row><table:table-cell {settings}><text:p>{shown}</text:p></table:table-cell></table:table-row>"
    return package("spreadsheet", f"<table:table><table:table-column {column}/>{row}</table:table>", **parts)


@pytest.mark.parametrize(
    ("shown", "value", "expected"),
    [
        ("500.00", "-500", "500.00 (-500)"),
        ("(500.00)", "-500", "(500.00)"),
        ("-$1,500.50", "-1500.5", "-$1,500.50"),
        ("1,200", "1200000", "1,200 (1200000)"),
        ("1,200", "1200", "1,200"),
        ("1.200", "1200", "1.200 (1200)"),
        ("1,200", "1.2", "1,200 (1.2)"),
        ("1 200,5", "1200.5", "1 200,5"),
        ("00501", "501", "00501"),
        ("4.11111E+15", "4111111111111111", "4.11111E+15 (4111111111111111)"),
        ("###", "12345", "12345"),
        ("#DIV/0!", "0", "#DIV/0!"),
        ("", "7", "[hidden: 7]"),
    ],
)
def test_a_number_that_could_be_misread_has_its_value(body, shown, value, expected):
    sheet = one_cell(shown, f'office:value-type="float" office:value="{value}"')
    assert body("a.ods", sheet).endswith(f"| 1 | {expected} |")


@pytest.mark.parametrize(("shown", "expected"), [("12:00", "12:00 (36:00)"), ("36:00:00", "36:00:00")])
def test_a_duration_has_all_its_hours(body, shown, expected):
    sheet = one_cell(shown, 'office:value-type="time" office:time-value="PT36H00M00S"')
    assert body("a.ods", sheet).endswith(f"| 1 | {expected} |")


@pytest.mark.parametrize(("style", "expected"), [("out", "~~500~~"), ("white", "[hidden: 500]")])
def test_a_cell_has_its_columns_style(body, style, expected):
    assert body("a.ods", one_cell("500", "", f'table:default-cell-style-name="{style}"')).endswith(f"| {expected} |")


@pytest.mark.parametrize(("program", "expected"), [("ODFPY/1.4.1", "=SUM([.A2:.A3])"), ("LibreOffice/7.4", "0")])
def test_a_zero_is_a_result_only_from_a_program_that_computes(extract, program, expected):
    settings = 'table:formula="of:=SUM([.A2:.A3])" office:value-type="float" office:value="0"'
    found = extract("a.ods", one_cell("0", settings, **{"meta.xml": f"<meta><generator>{program}</generator></meta>"}))
    assert f"| 1 | {expected} |" in found.text and bool(found.left_out) == (expected != "0")


def test_a_cell_may_have_runs_of_its_own(body):
    assert body("a.ods", one_cell('10<text:span text:style-name="up">6</text:span>', "")).endswith("| 1 | 10^6 |")


def numbered(*items, settings=""):
    return f"<text:list {settings}>{''.join(f'<text:list-item>{each}</text:list-item>' for each in items)}</text:list>"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("1", "1) x 1.1) x | 2) | x | | --- | --- | 2.1) x 3) x"),
        ("一, 二, 三, ...", "一) x 一.1) x | 二) | x | | --- | --- | 二.1) x 三) x"),
    ],
)
def test_a_list_goes_on_through_a_table_and_its_empty_items(body, form, expected):
    levels = "".join(
        f'<text:list-level-style-number text:level="{level}" style:num-format="{each}" style:num-suffix=")"'
        f' text:display-levels="{level}"/>'
        for level, each in ((1, form), (2, "1"))
    )
    styles = f'<office:styles {NAMESPACES}><text:list-style style:name="L">{levels}</text:list-style></office:styles>'
    text, goes_on = "<text:p>x</text:p>", 'text:style-name="L" text:continue-numbering="true"'
    cells = "".join(
        f"<table:table-cell>{each}</table:table-cell>" for each in (numbered("<text:p/>", settings=goes_on), text)
    )
    xml = numbered(text + numbered(text), settings='text:style-name="L"')
    xml += f"<table:table><table:table-row>{cells}</table:table-row></table:table>"
    xml += numbered(numbered(text), text, settings=goes_on)
    assert body("a.odt", package("text", xml, **{"styles.xml": styles})).split() == expected.split()


def test_a_slide_is_read_by_places_and_names_its_arrows(extract):
    def box(text, top, style=""):
        place = f'svg:x="1cm" svg:y="{top}cm" svg:width="5cm" svg:height="1cm"'
        paragraph = f'<text:p text:style-name="{style}">{text}</text:p>'
        return f"<draw:frame {place}><draw:text-box>{paragraph}</draw:text-box></draw:frame>"

    shapes = box("9m", 3) + box("Secret", 5, "white") + box("Revenue", 1) + "<draw:connector/>"
    master = f'<style:master-page {NAMESPACES} style:name="M">{box("Draft", 9)}</style:master-page>'
    page = f'<draw:page draw:master-page-name="M">{shapes}</draw:page>'
    found = extract("a.odp", package("presentation", page, **{"styles.xml": master}))
    assert found.left_out == ("1 arrow (slide 1)",)
    assert found.text.endswith(
        "Revenue\n\n9m\n\n[hidden: Secret]\n\n--- in the background of slides ---\nDraft (slide 1)\n"
    )
