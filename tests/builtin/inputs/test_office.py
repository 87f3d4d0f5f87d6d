import hashlib
import io
import struct
from pathlib import Path

import pytest
import xlwt
from msoffcrypto.format.ooxml import OOXMLFile
from msoffcrypto.method.rc4 import DocumentRC4

import prespawn
from tests.builtin.inputs.samples import compound, edited, overwritten, sample, saved, zipped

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


def encrypted_xlsx(password):
    return saved(lambda out: OOXMLFile(io.BytesIO(XLSX)).encrypt(password, out))


def encrypted_xls(password):
    """With RC4, by [MS-XLS] 2.2.10 and [MS-OFFCRYPTO] 2.3.6. The cipher is its own inverse."""
    salt, verifier = bytes(range(16)), bytes(16)
    proof = DocumentRC4.decrypt(password, salt, io.BytesIO(verifier + hashlib.md5(verifier).digest())).read()
    file_pass = struct.pack("<5H", 0x2F, 54, 1, 1, 1) + salt + proof
    book = xlwt.Workbook()
    book.add_sheet("Sales").write(0, 0, "North")
    plain = book.get_biff_data()
    plain = plain[:20] + file_pass + plain[20:]
    stream = bytearray(DocumentRC4.decrypt(password, salt, io.BytesIO(plain), blocksize=1024).read())
    at = 0
    while at < len(plain):
        kind, size = struct.unpack_from("<HH", plain, at)
        in_the_clear = 4 + size if kind in (0x809, 0x2F, 0xE1) else 4
        stream[at : at + in_the_clear] = plain[at : at + in_the_clear]
        if kind == 0x85:  # where a sheet begins
            struct.pack_into("<I", stream, at + 4, struct.unpack_from("<I", plain, at + 4)[0] + len(file_pass))
        at += 4 + size
    return compound({"Workbook": bytes(stream)})


@pytest.mark.parametrize(("name", "encrypted"), [("a.xlsx", encrypted_xlsx), ("a.xls", encrypted_xls)])
def test_a_workbook_with_excels_own_password_needs_none(project, codes, name, encrypted):
    assert codes(name, encrypted("another")) == ["office-encrypted"]
    project.write(name, encrypted("VelvetSweatshop"))
    assert project.scan(name).json["findings"] == []
    report = prespawn.check(attach=name, policy="documents-as-text")
    assert not report.findings and "| North |" in Path(report.files[0].sidecar).read_text()
