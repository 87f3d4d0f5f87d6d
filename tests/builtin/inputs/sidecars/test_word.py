import io
import struct

import anydoc
import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import prespawn
from tests.builtin.inputs.samples import compound, edited, sample, saved

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, formatting=""):
    return f'<w:r><w:rPr>{formatting}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(settings):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>'
    return f'{begin}<w:r><w:instrText>FORM</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


def with_paragraph(xml, document=None):
    document = document or docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'm', 'r')}>{xml}</w:p>"))
    return saved(document.save)


RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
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
    ("name", "expected"), [("chunk.html", "\n\nOne\nTwo & three\n"), ("chunk.xyz", "the attachment chunk.xyz")]
)
def test_an_imported_page_is_read_or_named(extract, name, expected):
    document = docx.Document()
    chunk = Part(PackURI(f"/word/{name}"), "text/html", b"<p>One</p><p>Two &amp; three</p>", document.part.package)
    link = document.part.relate_to(chunk, f"{LINKS}/aFChunk")
    document.element.body.insert(0, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{link}"/>'))
    assert expected in extract("a.docx", saved(document.save)).text


def test_strict_ooxml_is_read(body):
    usual = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
    data = edited(with_paragraph(run("10") + run("6", RAISED)), "word/document.xml", lambda x: x.replace(usual, strict))
    assert body("a.docx", data) == "10^6"


def test_what_the_converter_drops_is_added_under_a_heading(body):
    text = body(
        "a.docx", with_paragraph(run("Kept") + "<w:r><w:novelty><w:p>" + run("Lost") + "</w:p></w:novelty></w:r>")
    )
    assert text == "Kept\n\n--- other text ---\nLost"


def test_a_document_that_the_converter_refuses_still_has_its_words(extract, monkeypatch):
    def refuse(*_):
        raise anydoc.ResourceLimitError("too many nodes")

    monkeypatch.setattr(anydoc, "to_document", refuse)
    found = extract("good.docx", sample("good.docx"))
    assert "two offices opened" in found.text and "too many nodes" in found.left_out[0]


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


def word_97(runs, comment="", data=b""):
    """A document by [MS-DOC], with one piece of text and one page of formatting."""
    text_at, page = 1024, 3
    text = "".join(words for words, _ in runs)
    offsets = [text_at]
    for words, _ in runs:
        offsets.append(offsets[-1] + len(words))
    places = bytes(128 + 8 * number for number in range(len(runs)))
    formats = b"".join(bytes([len(each), *each]).ljust(16, b"\0") for _, each in runs)
    formatting = (struct.pack(f"<{len(offsets)}I", *offsets) + places).ljust(256, b"\0") + formats
    pieces = b"\x02" + struct.pack("<IIIHIH", 16, 0, len(text + comment), 0, 2**30 + 2 * text_at, 0)
    main = bytearray(4096)
    struct.pack_into("<HH", main, 0, 0xA5EC, 0xC1)
    struct.pack_into("<5I", main, 0x4C, len(text), 0, 0, 0, len(comment))
    struct.pack_into("<II", main, 0xFA, len(pieces), 12)
    struct.pack_into("<II", main, 0x1A2, 0, len(pieces))
    main[text_at : text_at + len(text + comment)] = (text + comment).encode("cp1252")
    main[512 * page : 512 * (page + 1)] = formatting.ljust(511, b"\0") + bytes([len(runs)])
    tables = pieces + struct.pack("<3I", offsets[0], offsets[-1], page)
    fonts = bytes(4) + bytes([53]).ljust(40, b"\0") + "Symbol\0".encode("utf-16-le")
    struct.pack_into("<II", main, 0x112, len(tables), len(fonts))
    return compound({"Data": data, "0Table": tables + fonts, "WordDocument": bytes(main)})


def test_an_old_document_has_its_marks_and_comments(body):
    deleted, raised = b"\x00\x08\x01", b"\x48\x2a\x01"
    runs = [("Take ", b""), ("not ", deleted), ("10", b""), ("6", raised), (" units\r", b"")]
    assert (
        body("a.doc", word_97(runs, "\x05Too much?\r"))
        == "Take [deleted: not] 10^6 units\n\n--- comments ---\nToo much?"
    )


def test_an_old_document_has_its_symbols_beside_tabs_and_links(body):
    symbol_font = b"\x4f\x4a\x00\x00"
    link = '\x13 HYPERLINK "https://example.com/" \x14see\x15'
    runs = [("Dose:\t5 ", b""), ("m", symbol_font), (f"g, {link} too\r", b"")]
    assert body("a.doc", word_97(runs)) == "Dose: 5 µg, [see](https://example.com/) too"


def field_record(kind, state, default, entries=()):
    """[MS-DOC] FFData behind its header, with no name, help or macros."""
    record = bytes(68) + struct.pack("<iH4x4xH20x", -1, kind | state << 2, default)
    record += struct.pack("<hHH", -1, len(entries), 0)
    return record + b"".join(struct.pack("<H", len(entry)) + entry.encode("utf-16-le") for entry in entries)


@pytest.mark.parametrize(
    ("code", "record", "expected"),
    [
        ("FORMCHECKBOX", field_record(1, 1, 0), "[x]"),
        ("FORMCHECKBOX", field_record(1, 0, 1), "[ ]"),
        ("FORMCHECKBOX", field_record(1, 25, 1), "[x]"),
        ("FORMDROPDOWN", field_record(2, 1, 0, ["Basic", "Premium"]), "[chosen: Premium]"),
        ("FORMDROPDOWN", field_record(2, 25, 0), "[nothing chosen]"),
        ("FORMCHECKBOX", b"", "[form field]"),
    ],
)
def test_an_old_form_has_its_states(extract, code, record, expected):
    has_record = b"\x06\x08\x01\x03\x6a" + bytes(4)
    runs = [(f"Answer: \x13 {code} ", b""), ("\x01", has_record), ("\x15 here\r", b"")]
    found = extract("a.doc", word_97(runs, data=record))
    assert found.text.endswith(f"\n\nAnswer: {expected} here\n")
    assert found.left_out == (() if record else ("1 check box or drop-down state",))


def test_word_95_is_named_as_the_cause(extract):
    failure = extract("a.doc", compound({"WordDocument": struct.pack("<HH", 0xA5DC, 0x68)}))
    assert (failure.code, failure.message) == ("office-no-text", "it is in the format of Word 95 or earlier")


def test_a_part_that_is_cut_short_is_named(extract):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "DRAFT, not approved"
    found = extract("a.docx", edited(saved(document.save), "word/header1.xml", lambda xml: xml.partition(b", not")[0]))
    assert found.left_out == ('whatever is lost from its damaged part "word/header1.xml"',)
