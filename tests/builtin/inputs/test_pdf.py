import base64
import io
import random
import re
import tracemalloc
import zlib

import pikepdf
import pytest

from prespawn_builtin import inputs
from prespawn_builtin.inputs import faults
from prespawn_builtin.inputs.pdf import streams
from prespawn_builtin.inputs.pdf.pages import damaged_pages
from tests.builtin.inputs.samples import overwritten, photo, sample, saved

GOOD = sample("good.pdf")
WORDS = b"\n".join(b"BT 72 %d Td (%d) Tj ET" % (n, random.Random(n).getrandbits(99)) for n in range(900))
DEFLATED = zlib.compress(WORDS)


def with_content(data, *filters):
    """A PDF of one page, whose content stream holds exactly these bytes."""
    pdf = pikepdf.new()
    stream = pdf.add_blank_page().Contents = pdf.make_stream(data)
    if filters:
        stream.Filter = [pikepdf.Name(name) for name in filters]
    return saved(pdf.save, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)


def with_wrong_offsets(data):
    return re.sub(rb"startxref\n\d+", b"startxref\n1", data)


FLATE = with_content(DEFLATED, "/FlateDecode")
PLAIN = with_content(WORDS)
ASCII85 = with_content(base64.a85encode(DEFLATED) + b"~>", "/ASCII85Decode", "/FlateDecode")


@pytest.mark.parametrize(
    ("name", "expected", "pages"),
    [
        ("good.pdf", [], 2),
        ("scanned.pdf", [], 1),
        ("restricted.pdf", ["pdf-restricted"], 2),
        ("encrypted.pdf", ["pdf-encrypted"], None),
        ("malformed.pdf", ["pdf-malformed"], None),
        ("truncated.pdf", ["pdf-truncated"], None),
        ("no-pages.pdf", ["pdf-no-pages"], 0),
    ],
)
@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("saved_as", ["telltale: out of memory.pdf", "telltale\udcff.PDF"], ids=ascii)
def test_each_fixture_gets_its_verdict_whatever_its_name(inspect, name, expected, pages, deep, saved_as):
    found = inspect(saved_as, sample(name), deep)
    assert ([fault.code for fault in found.faults], found.pages) == (expected, pages)
    assert (found.kind, found.media_type) == ("pdf", "application/pdf")
    assert "telltale" not in repr(found)


HARMLESS = {
    "byte order mark": b"\xef\xbb\xbf" + GOOD,
    "form boundary": b"--boundary\r\nContent-Type: application/pdf\r\n\r\n" + GOOD + b"\r\n--boundary--",
    "web page behind": GOOD + b"<p>Thanks for downloading.</p>" * 20_000,
    "padding": GOOD + bytes(300_000),
    "wrong offsets": with_wrong_offsets(FLATE),
    "wrong offsets and ascii85": with_wrong_offsets(ASCII85),
    "wrong length": with_wrong_offsets(re.sub(rb"/Length \d+", b"/Length 10", FLATE)),
    "stream never ended": with_wrong_offsets(with_content(DEFLATED[:-4], "/FlateDecode")),
    "empty stream": with_content(b"", "/FlateDecode"),
    "zeros in a stored stream": with_content(zlib.compress(bytes(5000), 0), "/FlateDecode"),
    "zeros in an inline image": with_content(b"q BI /W 999 /H 1 /BPC 8 /CS /G ID " + bytes(999) + b" EI Q"),
    "binary in a string": with_content(b"BT (\x00\xe9\x01(\xff)\x02) Tj ET"),
    "sloppy number": GOOD.replace(b"/Type /Catalog", b"/Size 0.0-1234"),
    "jpeg without its end marker": with_content(photo()[:-2], "/DCTDecode"),
    "crlf in a plain file": PLAIN.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("case", HARMLESS)
@pytest.mark.parametrize("deep", [False, True])
def test_an_untidy_pdf_passes(codes, case, deep):
    assert codes("a.pdf", HARMLESS[case], deep) == []


JUNK = bytes(range(0xA0, 0xE0))
DAMAGED = {
    "crlf": (FLATE.replace(b"\n", b"\r\n"), "cannot be decoded"),
    "read as utf-8": (FLATE.decode(errors="replace").encode(), "cannot be decoded"),
    "scan read as latin-1": (sample("scanned.pdf").decode("latin-1").encode(), "is damaged"),
    "hole in a flate stream": (overwritten(FLATE, 4096, bytes(1024)), "page 1 of 1 has text or drawing"),
    "hole in a plain stream": (overwritten(PLAIN, 4096, bytes(1024)), "zeros"),
    "hole in an ascii85 stream": (overwritten(ASCII85, 4096, bytes(1000)), "zeros"),
    "hole in a tiny file": (overwritten(with_content(WORDS[:400]), 500, bytes(90)), "zeros"),
    "one byte changed in a flate stream": (overwritten(FLATE, 4096, b"\7"), "page 1 of 1 has text or drawing"),
    "one byte changed in an ascii85 stream": (overwritten(ASCII85, 4096, b"!"), "cannot be decoded"),
    "junk in a plain stream": (overwritten(PLAIN, PLAIN.index(b"BT 72 99 "), JUNK), "partly overwritten"),
    "junk in a font": (GOOD.replace(b"/BaseFont /Helvetica", JUNK[:20]), "an object is partly overwritten"),
    "hole in a jpeg": (with_content(overwritten(photo(), 9000, bytes(512)), "/DCTDecode"), "partly overwritten"),
    "jpeg cut short": (with_content(photo()[:9000], "/DCTDecode"), "partly overwritten or missing"),
    "end of a stream lost": (FLATE.replace(DEFLATED, DEFLATED[:4000]), "lost part"),
    "object lost": (GOOD.replace(b"5 0 obj", b"       "), "objects are missing"),
    "page lost": (GOOD.replace(b"4 0 R ]", b"(4 0) ]"), "pages are missing"),
    "stream without an end": (FLATE.replace(b"endstream\nendobj", b" " * 16), "has no end"),
    "long junk in front": (b"Notice: undefined index\n" * 100 + GOOD, "2,400 bytes"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_pdf_that_opens_but_has_lost_content_blocks(inspect, case):
    data, words = DAMAGED[case]
    [fault] = inspect("a.pdf", data).faults
    assert fault.code == "pdf-malformed"
    assert words in fault.message


@pytest.mark.parametrize(
    "data",
    [GOOD[:5], GOOD[:-8], GOOD[:800].ljust(len(GOOD), b"\0"), GOOD + b"9 0 obj\n<< /Half", b"junk\n" + GOOD[:500]],
    ids=["header only", "last line", "zero tail", "unfinished update", "behind junk"],
)
def test_a_pdf_without_its_end_is_truncated(codes, data):
    assert codes("a.pdf", data) == ["pdf-truncated"]


def test_a_pdf_locked_with_a_certificate_is_encrypted(codes):
    assert codes("a.pdf", sample("encrypted.pdf").replace(b"/Standard", b"/PubSec  ")) == ["pdf-encrypted"]


def test_damage_that_changes_no_page_needs_deep(codes):
    data = album(spoilt=[2]).replace(b"/Im2 Do", b"       ")
    assert codes("a.pdf", data) == []
    assert codes("a.pdf", data, deep=True) == ["pdf-malformed"]


def test_a_sound_pdf_is_cleared_without_parsing_each_object(codes, monkeypatch):
    monkeypatch.setattr(streams, "StreamCheck", None)
    assert [codes("a.pdf", data) for data in (GOOD, FLATE, PLAIN, sample("scanned.pdf"))] == [[]] * 4


def test_a_scan_of_white_pages_is_no_bomb(codes, monkeypatch):
    monkeypatch.setattr(faults, "_INFLATED_BYTES", 1_000_000)
    pdf = pikepdf.new()
    picture = pdf.make_stream(b"\xff" * 5_000_000, Subtype=pikepdf.Name.Image)
    pdf.add_blank_page().Resources = {"/XObject": {"/Scan": picture}}
    assert codes("a.pdf", saved(pdf.save), deep=True) == []


def test_a_bomb_is_refused_at_the_limit(codes, monkeypatch):
    monkeypatch.setattr(faults, "_INFLATED_BYTES", 1_000_000)
    bomb = with_content(zlib.compress(b" " * 5_000_000), "/FlateDecode")
    assert codes("a.pdf", bomb, deep=True) == ["file-too-large"]


@pytest.mark.parametrize("flaw", [b"", b"flaw"])
def test_a_long_stream_is_checked_without_being_held(project, monkeypatch, flaw):
    monkeypatch.setattr(streams, "_IN_MEMORY_BYTES", 1_000_000)
    data = with_content(zlib.compress(random.Random(1).randbytes(8_000_000), 0), "/FlateDecode")
    path = project.write("a.pdf", b"junk\n" + overwritten(data, 7_000_000, flaw))
    tracemalloc.start()
    found = inputs.prespawn_inspect_file(path, deep=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.faults) == bool(flaw)
    if streams.CAN_READ_IN_PLACE:
        assert peak < 4_000_000


def failing(message):
    def fail(*args, **options):
        raise pikepdf.PdfError(message)

    return fail


@pytest.mark.parametrize("junk", [b"", b"junk\n"])
def test_a_second_parser_rescues_a_pdf_that_qpdf_refuses(inspect, monkeypatch, junk):
    monkeypatch.setattr(pikepdf, "open", failing("unable to find /Root dictionary"))
    found = inspect("a.pdf", junk + GOOD)
    assert (found.faults, found.pages) == ((), 2)


def test_running_out_of_memory_is_no_verdict(inspect, monkeypatch):
    monkeypatch.setattr(pikepdf, "open", failing("error reading xref: std::bad_alloc"))
    with pytest.raises(MemoryError):
        inspect("a.pdf", GOOD)


def album(*, spoilt=()):
    """Three pages that share one list of resources, each with a font and a picture of its own."""
    pdf = pikepdf.new()
    resources = pdf.make_indirect(pikepdf.Dictionary(Font={}, XObject={}))
    for number in (1, 2, 3):
        pixels = b"not deflated" if number in spoilt else zlib.compress(b"\xff")
        picture = pdf.make_stream(pixels, Subtype=pikepdf.Name.Image, Filter=pikepdf.Name.FlateDecode)
        resources.XObject[f"/Im{number}"] = picture
        resources.Font[f"/F{number}"] = pdf.make_indirect(pikepdf.Dictionary(BaseFont=pikepdf.Name(f"/Face{number}")))
        page = pdf.add_blank_page()
        page.Resources = resources
        page.Contents = pdf.make_stream(b"BT /F%d 9 Tf ET /Im%d Do" % (number, number))
    return saved(pdf.save, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)


@pytest.mark.parametrize(
    ("spoilt", "words"),
    [
        ([2], "page 2 of 3 has a picture that cannot be decoded"),
        ([2, 3], "page 2 of 3 has a picture that cannot be decoded (2 pages are damaged)"),
    ],
)
def test_damage_is_named_by_the_page_that_shows_it(inspect, spoilt, words):
    [fault] = inspect("a.pdf", album(spoilt=spoilt), deep=True).faults
    assert fault.message == f"is damaged: {words}"


def test_damage_that_no_page_reaches_is_said_to_be_outside_them(inspect):
    [fault] = inspect("a.pdf", album(spoilt=[2]).replace(b"/Im2 Do", b"       "), deep=True).faults
    assert "outside its pages" in fault.message


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        (rb"nothing", []),
        (rb"\d+ 0 obj\n<< /BaseFont /Face3 >>", ["page 3 of 3 has a font that is missing"]),
        (rb"\d+ 0 obj\n[^\n]*\nstream\nBT /F1", ["page 1 of 3 has text or drawing that is missing"]),
    ],
)
def test_a_page_is_not_sound_if_an_object_was_lost_with_the_index(lost, expected):
    file = io.BytesIO(re.sub(lost, b"", album().partition(b"xref")[0]) + b"%%EOF\nxref")
    with pikepdf.open(file) as pdf:
        assert list(map(str, damaged_pages(pdf, streams.StreamCheck(pdf, file)))) == expected
