import struct

import pytest

from tests.builtin.inputs.samples import compound, edited, overwritten, sample, zipped

XLSX, XLS = sample("good.xlsx"), sample("good.xls")
ODT = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": "<document/>"}


def old_document(flags):
    """[MS-DOC] FibBase, as far as its flags."""
    return compound({"WordDocument": struct.pack("<HH6xH", 0xA5EC, 0xC1, flags)})


def old_deck(token):
    """[MS-PPT] CurrentUserAtom, as far as its header token."""
    return compound({"Current User": struct.pack("<HHIII", 0, 0x0FF6, 20, 20, token), "PowerPoint Document": b""})


@pytest.mark.parametrize(
    ("name", "media_type"),
    [("good.xlsx", "sheet"), ("good.docx", "document"), ("good.pptx", "presentation"), ("good.xls", "ms-excel")],
)
def test_a_sound_office_file_passes(inspect, name, media_type):
    found = inspect(name, sample(name), deep=True)
    assert (found.faults, found.kind) == ((), "office")
    assert found.media_type.endswith(media_type)


def test_opendocument_is_recognised(inspect):
    found = inspect("a.odt", zipped(ODT))
    assert (found.faults, found.media_type) == ((), ODT["mimetype"])


OLD = {"a.doc": (old_document(flags=0x12F0), "msword"), "a.ppt": (old_deck(token=0xE391C05F), "ms-powerpoint")}


@pytest.mark.parametrize("name", OLD)
def test_an_old_format_without_a_password_passes(inspect, name):
    data, media_type = OLD[name]
    found = inspect(name, data)
    assert found.faults == ()
    assert found.media_type.endswith(media_type)


LOCKED = {
    "a.doc": old_document(flags=0x13F0),
    "a.ppt": old_deck(token=0xF3D1C4DF),
    "a.xlsx": sample("encrypted.xlsx"),
    "a.docx": sample("encrypted.xlsx"),
    "a.xls": overwritten(XLS, 512 + 20, b"\x2f\0"),
    "a.odt": zipped({**ODT, "META-INF/manifest.xml": "<m:manifest><m:encryption-data/></m:manifest>"}),
}


@pytest.mark.parametrize("name", LOCKED)
def test_a_password_blocks(codes, name):
    assert codes(name, LOCKED[name]) == ["office-encrypted"]


DAMAGED = {
    "cut.xlsx": (XLSX[:3000], "cut short"),
    "cut.xls": (XLS[:3000], "damaged container"),
    "cut.doc": (old_document(flags=0)[:-1024], "cut short"),
    "overwritten.xlsx": (overwritten(XLSX, 1000, bytes(50)), "damaged zip container"),
    "no sheet.xlsx": (edited(XLSX, "xl/worksheets/sheet2.xml", lambda _: None), "sheet2.xml is missing"),
    "half a sheet.xlsx": (edited(XLSX, "xl/worksheets/sheet1.xml", lambda xml: xml[:300]), "sheet1.xml"),
    "no types.xlsx": (edited(XLSX, "[Content_Types].xml", lambda _: None), "is missing"),
    "no links.xlsx": (edited(XLSX, "_rels/.rels", lambda _: None), "which of its parts"),
    "no body.docx": (edited(sample("good.docx"), "word/document.xml", lambda _: None), "document.xml is missing"),
    "no content.odt": (zipped({"mimetype": ODT["mimetype"]}), "content.xml is missing"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_named(inspect, name):
    data, words = DAMAGED[name]
    [fault] = inspect(name, data).faults
    assert fault.code == "office-malformed"
    assert words in fault.message


def test_a_missing_part_that_holds_no_content_is_tolerated(codes):
    assert codes("a.xlsx", edited(XLSX, "xl/theme/theme1.xml", lambda _: None)) == []


def test_a_zip_bomb_is_refused_unread(codes):
    size_field = XLSX.rindex(b"PK\x01\x02") + 24
    assert codes("a.xlsx", overwritten(XLSX, size_field, struct.pack("<I", 3 * 1024**3))) == ["file-too-large"]


def test_an_entity_bomb_is_refused(codes):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    bomb = f'<!DOCTYPE d [<!ENTITY e0 "lol">{entities}]><d>&e12;</d>'
    assert codes("a.odt", zipped({**ODT, "content.xml": bomb})) == ["office-malformed"]
