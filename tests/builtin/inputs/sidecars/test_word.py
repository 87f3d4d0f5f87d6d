import io

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import prespawn
from tests.builtin.inputs.samples import edited, sample, saved

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, formatting=""):
    return f'<w:r><w:rPr>{formatting}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(settings):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>'
    return f'{begin}<w:r><w:instrText>FORM</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


def coded(code, result=None):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{'' if result is None else separate + run(result)}{end}"


def with_body(xml, document=None):
    document = document or docx.Document()
    document.element.body[:0] = list(parse_xml(f"<w:body {nsdecls('w', 'm', 'r', 'wp')}>{xml}</w:body>"))
    return saved(document.save)


def with_paragraph(xml):
    return with_body(f"<w:p>{xml}</w:p>")


def table(*rows, settings=""):
    return f"<w:tbl><w:tblPr>{settings}</w:tblPr>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def cell(xml, settings=""):
    content = xml if xml.startswith(("<w:p>", "<w:tbl>")) else f"<w:p>{xml}</w:p>"
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{content}</w:tc>"


RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
HYPHEN, WHITE, DARK = "<w:r><w:noBreakHyphen/></w:r>", '<w:color w:val="FFFFFF"/>', '<w:shd w:fill="000080"/>'
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
FRACTION = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
CHOICES = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Basic"/><w:listEntry w:val="Premium"/></w:ddList>'


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (run("5", "<w:strike/>") + run("00", "<w:strike/><w:b/>") + run("450"), "~~500~~450"),
        (run("500", "<w:dstrike/>") + run("450", '<w:strike w:val="0"/>'), "~~500~~450"),
        (run("10") + run("6", RAISED) + run(" units"), "10^6 units"),
        (run("H") + run("2", LOWERED) + run("O"), "H_{2}O"),
        (run("1") + run("st", RAISED), "1st"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 µg"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 µg"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Yes"), "[x] Yes"),
        (run("Share: ") + f"<m:oMath>{FRACTION}</m:oMath>", r"Share: $\frac{1}{2}$"),
        (field("<w:checkBox><w:checked/></w:checkBox>") + field("<w:checkBox/>"), "[x][ ]"),
        (field(CHOICES), "[chosen: Premium]"),
        ("<w:del><w:r><w:delText>not</w:delText></w:r></w:del>" + run(" liable"), "[deleted: not] liable"),
        (f"<w:ins>{run('new')}{run(' words')}</w:ins>", "[inserted: new words]"),
        (f"<w:moveFrom>{run('a')}</w:moveFrom><w:moveTo>{run('a')}</w:moveTo>", "[deleted: a][inserted: a]"),
        (run("Shown.") + run(" Secret.", "<w:vanish/>"), "Shown. [hidden: Secret.]"),
        (
            f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Name')}</w:sdtContent></w:sdt>",
            "[not filled in: Name]",
        ),
        (run("Take 10") + HYPHEN + run("20 mg"), "Take 10-20 mg"),
        (run("10") + run("6", '<w:position w:val="8"/>') + run(" units"), "10^6 units"),
        (run("All", '<w:position w:val="8"/>') + run("ow", '<w:position w:val="8"/>'), "Allow"),
        (run("5 ") + coded(r'SYMBOL 109 \f "Symbol"') + run("g"), "5 µg"),
        (coded("SYMBOL 150") + coded(r"SYMBOL 0x2264 \u"), "\u2013≤"),
        (coded(r"EQ \f(1,2)") + run(" tablet"), r"$\frac{1}{2}$ tablet"),
        (coded(r"EQ \r(2)"), r"[equation: \r(2)]"),
        (coded(r"EQ \* jc2 \o\ad(\s\up 9(うえ),上)"), "上(うえ)"),
        (coded("MACROBUTTON NoMacro Your name"), "Your name"),
        (coded("AUTONUM") + run(" Payment"), "[field: AUTONUM] Payment"),
        (coded("=SUM(ABOVE)", "500") + coded("PAGE") + coded('XE "Rent"'), "500"),
        (coded(r'HYPERLINK "https://example.com/" \l "x" \o "Tip"', "see"), "[see](https://example.com/#x)"),
        (coded(r'HYPERLINK \l "_Toc1"', "see"), "see"),
        (run("Pay ") + run("nothing", WHITE), "Pay [hidden: nothing]"),
        (run("Name", '<w:highlight w:val="black"/>'), "[hidden: Name]"),
        (run("Title", WHITE + DARK), "Title"),
        (run("Title", WHITE) + '<w:r><w:drawing><wp:anchor behindDoc="1"/></w:drawing></w:r>', "Title"),
        (run("file_name [1] *"), "file_name [1] *"),
    ],
)
def test_text_keeps_its_meaning(body, xml, expected):
    assert body("a.docx", with_paragraph(xml)) == expected


def test_a_style_can_hide_text(body):
    document = docx.Document()
    document.styles["Emphasis"].font.hidden = True
    document.add_paragraph().add_run("Secret", "Emphasis")
    assert body("a.docx", saved(document.save)) == "[hidden: Secret]"


def test_a_document_keeps_its_order(body):
    assert body("good.docx", sample("good.docx")).split("\n\n") == [
        "# Quarterly report",
        "Revenue rose by twelve percent this quarter.",
        "| Region | Revenue |\n| --- | --- |\n| North | 120 |\n| South | 80.5 |",
        "Costs stayed flat, and two offices opened.",
    ]


def test_clauses_have_their_numbers(body):
    document = docx.Document()
    for title in ("Payment", "Delivery"):
        document.add_paragraph(title, "List Number")
    assert body("a.docx", saved(document.save)) == "1. Payment\n2. Delivery"


def test_comments_and_headers_follow_the_body_with_their_links(body):
    document = docx.Document()
    document.add_comment(document.add_paragraph("Point").runs, "Why?", author="Legal")
    header = document.sections[0].header
    header.paragraphs[0].text = "See "
    link = header.part.relate_to("https://example.com/x", f"{LINKS}/hyperlink", is_external=True)
    xml = f'<w:hyperlink {nsdecls("w", "r")} r:id="{link}">{run("here")}</w:hyperlink>'
    header.paragraphs[0]._p.append(parse_xml(xml))
    assert body("a.docx", saved(document.save)).split("\n\n") == [
        "Point[comment 0]",
        "--- comments ---\n[comment 0]: Why? (by Legal)",
        "--- header ---\nSee [here](https://example.com/x)",
    ]


def test_a_document_of_pictures_warns_and_marks_each(project, extract):
    document = docx.Document()
    document.add_picture(io.BytesIO(sample("good.png")))._inline.docPr.set("descr", "A receipt")
    document.add_picture(io.BytesIO(sample("good.png")))
    found = extract("a.docx", saved(document.save))
    assert found.text == "Text of a.docx. Left out: 2 pictures.\n\n[picture: A receipt]\n\n[picture]\n"
    report = prespawn.check(attach="a.docx", policy="documents-as-text")
    assert [(finding.code, finding.severity) for finding in report.findings] == [("office-no-text", "warn")]


@pytest.mark.parametrize(
    ("content_type", "data", "expected"),
    [
        ("text/html", "<p>10<sup>6</sup></p><p>€5 &amp; more</p>".encode(), "\n\n10^6\n€5 & more\n"),
        ("text/html", '<meta charset="windows-1252"><p>€500</p>'.encode("cp1252"), "\n\n€500\n"),
        ("text/html", "<p>€500</p>".encode("utf-16"), "\n\n€500\n"),
        ("text/plain", "€500".encode("utf-16"), "\n\n€500\n"),
        (WORD, with_paragraph(run("10") + HYPHEN + run("20")), "\n\n10-20\n"),
        ("application/x-other", b"?", "the attachment chunk.dat"),
    ],
    ids=["html", "declared", "wide", "text", "docx", "other"],
)
def test_an_imported_page_is_read_or_named(extract, content_type, data, expected):
    document = docx.Document()
    chunk = Part(PackURI("/word/chunk.dat"), content_type, data, document.part.package)
    link = document.part.relate_to(chunk, f"{LINKS}/aFChunk")
    document.element.body.insert(0, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{link}"/>'))
    assert expected in extract("a.docx", saved(document.save)).text


def test_strict_ooxml_is_read(body):
    usual = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
    data = edited(with_paragraph(run("10") + run("6", RAISED)), "word/document.xml", lambda x: x.replace(usual, strict))
    assert body("a.docx", data) == "10^6"


def test_text_in_an_unknown_element_is_kept(body):
    novelty = f"<w:r><w:novelty><w:p>{run('Also')}</w:p></w:novelty></w:r>"
    assert body("a.docx", with_paragraph(run("Kept") + novelty)) == "Kept\n\nAlso"


def test_a_long_document_has_an_index_of_its_chapters(extract):
    document = docx.Document()
    for title in ("One", "Two"):
        document.add_heading(title, 1)
        document.add_paragraph("word " * 6000)
    lines = extract("a.docx", saved(document.save)).text.splitlines()
    assert lines[2:4] == ["One: line 6", "Two: line 10"]
    assert (lines[5], lines[9]) == ("# One", "# Two")


def test_a_word_with_its_reading_stays_in_its_sentence(body):
    ruby = f"<w:r><w:ruby><w:rt>{run('とうきょう')}</w:rt><w:rubyBase>{run('東京')}</w:rubyBase></w:ruby></w:r>"
    assert body("a.docx", with_paragraph(ruby + run("に行く"))) == "東京(とうきょう)に行く"


def test_an_activex_control_is_named(extract):
    found = extract("a.docx", with_paragraph('<w:r><w:object><w:control w:name="Agree"/></w:object></w:r>'))
    assert found.left_out == ("1 ActiveX control",) and "[ActiveX control: Agree]" in found.text


@pytest.mark.parametrize("end", [b", not", b"<"])
def test_a_part_that_is_cut_short_is_named(extract, end):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "DRAFT, not approved"
    found = extract("a.docx", edited(saved(document.save), "word/header1.xml", lambda xml: xml.partition(end)[0]))
    assert found.left_out == ('whatever is lost from its damaged part "word/header1.xml"',)


def test_a_field_that_was_never_computed_is_named(extract):
    assert extract("a.docx", with_paragraph(coded("LISTNUM"))).left_out == ("1 uncomputed field result",)


@pytest.mark.parametrize(
    "xml",
    [
        table(cell(run("Title", WHITE), DARK)),
        table(cell(run("Title", WHITE)), settings='<w:tblStyle w:val="LightList"/>'),
    ],
    ids=["shaded", "styled"],
)
def test_white_text_is_seen_in_a_dark_cell(body, xml):
    assert body("a.docx", with_body(xml)) == "Title"


def test_a_merged_cell_does_not_look_empty(body):
    rows = [
        cell(run("Plan")) + cell(run("Fee"), '<w:gridSpan w:val="2"/>'),
        cell(run("Basic")) + cell(run("90"), '<w:vMerge w:val="restart"/>') + cell(run("1")),
        cell(run("Plus")) + cell("", "<w:vMerge/>") + cell(run("2")),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("") + cell(run("3")),
    ]
    assert body("a.docx", with_body(table(*rows))).splitlines() == [
        "| Plan | Fee | [merged with left] |",
        "| --- | --- | --- |",
        "| Basic | 90 | 1 |",
        "| Plus | [merged with above] | 2 |",
        "|  |  | 3 |",
    ]


def long_table():
    inner = table(cell(run("inner")))
    return with_body(table(*(cell(run(number)) + cell(inner) for number in range(3000))) + f"<w:p>{run('End')}</w:p>")


def test_a_table_that_is_parsed_piece_by_piece_stays_whole(body):
    rows = [f"| {number} | inner |" for number in range(3000)]
    assert body("a.docx", long_table()).splitlines() == [rows[0], "| --- | --- |", *rows[1:], "", "End"]


def test_a_document_too_long_for_the_caps_gets_its_beginning_and_says_so(extract):
    found = extract("a.docx", long_table(), seconds=0)
    assert "| 100 | inner |" in found.text and "End" not in found.text
    assert found.left_out == ("the end of the text, which is too long for limits.check_seconds",)


def test_notes_are_numbered_as_the_text_refers_to_them(body):
    document = docx.Document()
    notes = "".join(f'<w:footnote w:id="{key}"><w:p>{run(key * 3)}</w:p></w:footnote>' for key in "123")
    xml = f"<w:footnotes {nsdecls('w')}>{notes}</w:footnotes>".encode()
    document.part.relate_to(
        Part(PackURI("/word/notes.xml"), "text/xml", xml, document.part.package), f"{LINKS}/footnotes"
    )
    own_mark = '<w:footnoteReference w:id="1" w:customMarkFollows="1"/><w:t>*</w:t>'
    references = f'<w:p><w:r>{own_mark}<w:footnoteReference w:id="3"/><w:footnoteReference w:id="2"/></w:r></w:p>'
    assert body("a.docx", with_body(references, document)).splitlines() == [
        "[^footnote-1]*[^1][^2]",
        "",
        "--- footnotes ---",
        "[^footnote-1]: 111",
        "[^1]: 333",
        "[^2]: 222",
    ]


def level(depth, text, form="decimal", more=""):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>'
    return f'<w:lvl w:ilvl="{depth}">{settings}{more}</w:lvl>'


def clause(key, depth=0, text="x", more=""):
    settings = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>{more}'
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text)}</w:p>"


def numbered(xml, levels=None, document=None):
    """Lists 1, 2 and 3 share one definition, and 3 begins again."""
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    lists = f'<w:abstractNum w:abstractNumId="0">{levels or level(0, "%1.") + level(1, "%1.%2")}</w:abstractNum>'
    for key, override in ((1, ""), (2, ""), (3, again)):
        lists += f'<w:num w:numId="{key}"><w:abstractNumId w:val="0"/>{override}</w:num>'
    numbering = f"<w:numbering {nsdecls('w')}>{lists}</w:numbering>"
    return edited(with_body(xml, document), "word/numbering.xml", lambda _: numbering)


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (clause(1) + clause(1) + clause(2) + clause(1), "1. x 2. x 3. x 4. x"),
        (clause(1) + clause(1) + clause(3) + clause(3), "1. x 2. x 1. x 2. x"),
        (clause(1) + clause(1, 1) + clause(2, 1) + clause(1) + clause(1, 1), "1. x 1.1 x 1.2 x 2. x 2.1 x"),
        (clause(1, 1) + clause(1), "1.1 x 2. x"),
        (clause(1) + clause(0) + clause(1), "1. x x 2. x"),
        (
            clause(1) + table(cell(clause(1, text="")) + cell(run("a"))) + clause(1),
            "1. x | 2. | a | | --- | --- | 3. x",
        ),
        (clause(1, more="<w:rPr><w:del/></w:rPr>") + clause(1), "x 1. x"),
        (clause(1, text="", more="<w:rPr><w:vanish/></w:rPr>") + clause(1), "2. x"),
    ],
    ids=["shared", "restarted", "levels", "skipped", "none", "empty", "deleted", "hidden"],
)
def test_clauses_are_counted_as_word_counts_them(body, xml, expected):
    assert body("a.docx", numbered(xml)).split() == expected.split()


@pytest.mark.parametrize(
    ("form", "text", "expected"),
    [
        ("chineseCounting", "第%1条", ["第一条", "第十二条"]),
        ("russianLower", "%1)", ["\u0430)", "м)"]),
        ("ganada", "%1)", ["가)", "타)"]),
        ("aiueoFullWidth", "%1)", ["ア)", "シ)"]),
        ("ideographTraditional", "%1)", ["甲)", "12)"]),
        ("decimalEnclosedCircle", "%1", ["①", "⑫"]),
        ("decimalZero", "%1)", ["01)", "12)"]),
        ("ordinal", "%1)", ["1st)", "12th)"]),
        ("cardinalText", "%1)", ["One)", "Twelve)"]),
        ("ordinalText", "%1)", ["First)", "Twelfth)"]),
        ("upperRoman", "%1)", ["I)", "XII)"]),
        ("none", "Note:", ["Note:", "Note:"]),
        ("bullet", "✗", ["✗", "✗"]),
        ("bullet", "o", ["-", "-"]),
    ],
)
def test_a_clause_has_the_label_that_is_shown(body, form, text, expected):
    lines = body("a.docx", numbered(clause(1) * 12, level(0, text, form))).splitlines()
    assert [lines[0], lines[-1]] == [f"{label} x" for label in expected]


def test_a_heading_has_the_level_that_its_style_names(body):
    document = docx.Document()
    for depth in (0, 1):
        numbering = document.styles[f"Heading {depth + 1}"].element.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = depth, 1
        document.add_heading("x", depth + 1)
    assert body("a.docx", numbered("", document=document)) == "# 1. x\n\n## 1.1 x"
