import base64
import gzip
import sys

import pytest

from tests.builtin.inputs.samples import sample, zipped

BASE64 = base64.encodebytes(sample("good.pdf"))

IMPOSTORS = [
    ("a.pdf", sample("web-page.pdf"), 'a saved web page ("403 Forbidden"), not a PDF', "text/html"),
    ("a.png", "\n<html><title>Sign &amp;\n in</title>".encode("utf-16"), '("Sign & in"), not a PNG', "text/html"),
    ("a.pdf", b"<html><body>Files must begin with %PDF-1.4</body></html>", "a saved web page", "text/html"),
    ("a.xlsx", b'{"error": {"message": "Key not found"}}', 'JSON ("Key not found")', "application/json"),
    ("a.pdf", b'<?xml version="1.0"?><Error><Code>AccessDenied</Code>', 'XML ("AccessDenied")', "application/xml"),
    ("a.png", b'<?xml version="1.0"?>\n<svg><title>A</title></svg>', "an SVG drawing", "image/svg+xml"),
    ("a.pdf", BASE64, "the base64 text of a PDF", "text/plain"),
    ("a.pdf", b"data:application/pdf;base64," + BASE64, "the base64 text of a PDF", "text/plain"),
    ("a.pdf", b"404: Not Found\x1b[2J\n", r'plain text ("404: Not Found\x1b[2J")', "text/plain"),
    ("a.pdf", gzip.compress(sample("good.pdf")), "gzip data", "application/gzip"),
    ("a.pdf", zipped({"a.pdf": sample("good.pdf")}), "a zip archive", "application/zip"),
    ("a.docx", zipped({"a.txt": "text"}), "a zip archive, not a Word document", "application/zip"),
    ("a.jpg", bytes(5000), "zero bytes", "application/octet-stream"),
    ("a.pdf", sample("good.png"), "a PNG image, not a PDF", "image/png"),
    ("a.png", sample("good.pdf"), "a PDF, not a PNG image", "application/pdf"),
    ("a.xlsx", sample("good.xls"), "an Excel 97-2003 workbook", "application/vnd.ms-excel"),
    ("a.xls", sample("web-page.pdf"), "a saved web page", "text/html"),
]


@pytest.mark.parametrize(("name", "data", "words", "media_type"), IMPOSTORS, ids=[case[2] for case in IMPOSTORS])
def test_a_file_is_called_what_it_is(inspect, name, data, words, media_type):
    found = inspect(name, data)
    [fault] = found.faults
    assert (fault.code, fault.severity, found.media_type) == ("file-type-mismatch", None, media_type)
    assert words in fault.message


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.doc", rb"{\rtf1 Hello}"), ("a.xls", b"<table><tr><td>1</td></tr></table>"), ("a.xls", sample("good.xlsx"))],
    ids=["rtf", "table", "newer"],
)
def test_what_office_opens_under_an_old_extension_only_warns(inspect, name, data):
    assert [(fault.code, fault.severity) for fault in inspect(name, data).faults] == [("file-type-mismatch", "warn")]


def test_without_libmagic_only_the_wording_is_vaguer(inspect, monkeypatch):
    monkeypatch.setitem(sys.modules, "magic", None)
    [fault] = inspect("a.pdf", b"\x7fELF\x02\x01\x01" + bytes(60)).faults
    assert (fault.code, fault.message) == ("file-type-mismatch", "this is data of an unknown kind, not a PDF")


@pytest.mark.parametrize("name", ["a.pdf", "a.xlsx", "a.csv", "a"])
def test_an_lfs_pointer_is_a_fault_under_any_name(codes, name):
    assert codes(name, sample("lfs-pointer.pdf")) == ["file-lfs-pointer"]


def test_a_name_that_promises_nothing_is_checked_by_its_first_bytes(inspect, codes):
    assert inspect("report", sample("good.pdf")).pages == 2
    assert codes("picture.tmp", sample("truncated.png")) == ["image-malformed"]
    assert inspect("notes.txt", "A PDF begins with %PDF-1.4") is None
    assert inspect("photo.raw", sample("good.tiff")) is None
