import struct
from itertools import accumulate

import pytest

from tests.builtin.inputs.samples import compound


def word_97(runs, comment="", data=b"", tables=None):
    """A document by [MS-DOC], with one piece of text. A run is its text, its properties and maybe its paragraph's."""
    text_at, main = 1024, bytearray(4096)
    text = "".join(words for words, *_ in runs)
    offsets = list(accumulate((len(words) for words, *_ in runs), initial=text_at))
    struct.pack_into("<HH", main, 0, 0xA5EC, 0xC1)
    struct.pack_into("<5I", main, 0x4C, len(text), 0, 0, 0, len(comment))
    main[text_at : text_at + len(text + comment)] = (text + comment).encode("cp1252")
    of_characters = [bytes([len(each), *each]) for _, each, *_ in runs]
    of_paragraphs = [bytes([0, (len(b"".join(each)) + 3) // 2, 0, 0]) + b"".join(each) for _, _, *each in runs]
    main[1536:2560] = formatting_page(offsets, of_characters, 1) + formatting_page(offsets, of_paragraphs, 13)
    by_place = {
        0x1A2: b"\x02" + struct.pack("<IIIHIH", 16, 0, len(text + comment), 0, 2**30 + 2 * text_at, 0),
        0xFA: struct.pack("<3I", offsets[0], offsets[-1], 3),
        0x102: struct.pack("<3I", offsets[0], offsets[-1], 4),
        0x112: bytes(4) + bytes([53]).ljust(40, b"\0") + "Symbol\0".encode("utf-16-le"),
    }
    stream = b""
    for place, table in (by_place | (tables or {})).items():
        struct.pack_into("<II", main, place, len(stream), len(table))
        stream += table
    return compound({"Data": data, "0Table": stream, "WordDocument": bytes(main)})


def formatting_page(offsets, formats, entry_bytes):
    page, places = bytearray(struct.pack(f"<{len(offsets)}I", *offsets)), []
    page += bytes(entry_bytes * len(formats))
    for each in formats:
        page += bytes(len(page) % 2)
        places.append(bytes([len(page) // 2]).ljust(entry_bytes, b"\0"))
        page += each
    page[4 * len(offsets) : 4 * len(offsets) + entry_bytes * len(formats)] = b"".join(places)
    return page.ljust(511, b"\0") + bytes([len(formats)])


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


IN_LIST, IN_TABLE, ENDS_ROW = b"\x0b\x46\x01\x00", b"\x16\x24\x01", b"\x17\x24\x01"


def one_list(form):
    level = struct.pack("<IB23xH", 1, form, 2) + "\0)".encode("utf-16-le")
    return {0x2E2: struct.pack("<HI22xBx", 1, 7, 1) + level, 0x2EA: struct.pack("<II16x", 1, 7)}


def end_of_row(*merges):
    cells = b"".join(struct.pack("<H18x", flags) for flags in merges)
    layout = bytes([len(merges)]) + struct.pack(f"<{len(merges) + 1}h", *range(0, 1000 * len(merges) + 1, 1000)) + cells
    return ("\x07", b"", IN_TABLE + ENDS_ROW + struct.pack("<HH", 0xD608, len(layout) + 1) + layout)


def test_an_old_document_numbers_its_cells_and_marks_their_merges(body):
    number = ("\x07", b"", IN_TABLE + IN_LIST)
    rows = [
        number,
        ("90\x07", b"", IN_TABLE),
        end_of_row(0, 0x60),
        number,
        ("\x07", b"", IN_TABLE),
        end_of_row(0, 0x20),
    ]
    runs = [("First\r", b"", IN_LIST), *rows, ("Last\r", b"", IN_LIST)]
    assert body("a.doc", word_97(runs, tables=one_list(22))).split("\n\n") == [
        "01) First",
        "| 02) | 90 |\n| --- | --- |\n| 03) | [merged with above] |",
        "04) Last",
    ]


def test_an_old_document_has_its_hyphens_fields_and_white_text(body):
    runs = [('10\x1e20 \x13SYMBOL 109 \\f "Symbol"\x15g ', b""), ("daily", b"\x42\x2a\x08"), ("\r", b"")]
    assert body("a.doc", word_97(runs)) == "10-20 µg [hidden: daily]"


def test_an_old_document_has_its_footnotes(body):
    references, texts = struct.pack("<2IH", 3, 5, 1), struct.pack("<3I", 0, 6, 7)
    data = word_97([("Fee\x02\r", b"")], "\x02 Net\r\r", tables={0xAA: references, 0xB2: texts})
    as_footnotes = data.replace(struct.pack("<5I", 5, 0, 0, 0, 7), struct.pack("<5I", 5, 7, 0, 0, 0))
    assert body("a.doc", as_footnotes) == "Fee[^1]\n\n--- footnotes ---\n[^1]: Net"
