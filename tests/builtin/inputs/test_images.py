import io
import struct
import zlib

import pytest
from PIL import Image, PngImagePlugin

from tests.builtin.inputs.samples import overwritten, photo, sample, saved

FRAMES = {"png": 1, "jpg": 1, "gif": 3, "webp": 1, "tiff": 2, "bmp": 1, "avif": 1}


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


HEIC = box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(b"meta", bytes(40)) + box(b"mdat", b"pixels" * 50)


@pytest.mark.parametrize("extension", FRAMES)
@pytest.mark.parametrize("padding", [b"", b"\r\n--boundary--\r\n"])
def test_a_sound_image_gives_its_facts(inspect, extension, padding):
    found = inspect(f"a.{extension}", sample(f"good.{extension}") + padding, deep=True)
    name = extension.replace("jpg", "jpeg")
    assert (found.faults, found.kind, found.media_type) == ((), "image", f"image/{name}")
    assert (found.width, found.height, found.facts) == (64, 48, {"format": name, "frames": FRAMES[extension]})


@pytest.mark.parametrize("extension", FRAMES)
@pytest.mark.parametrize("share", [0.1, 0.6, 0.9])
def test_an_image_that_is_cut_short_blocks(codes, extension, share):
    data = sample(f"good.{extension}")
    assert codes(f"a.{extension}", data[: int(len(data) * share)]) == ["image-malformed"]


@pytest.mark.parametrize(
    "data", [overwritten(sample("good.png"), 3000, b"flaw"), sample("good.png").replace(b"\r\n", b"\n")], ids=len
)
def test_a_png_with_changed_bytes_blocks(codes, data):
    assert codes("a.png", data) == ["image-malformed"]


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"optimize": True}, {"restart_marker_rows": 1}], ids=str
)
@pytest.mark.parametrize("length", [512, 4096])
def test_a_jpeg_with_a_hole_blocks(codes, options, length):
    assert codes("a.jpg", overwritten(photo(**options), 12_288, bytes(length))) == ["image-malformed"]


def test_a_hole_in_a_scan_whose_blank_areas_are_zeros_blocks(codes):
    page = Image.new("L", (900, 1200), "white")
    page.paste(Image.open(io.BytesIO(photo())), (0, 300))
    data = saved(page.save, "JPEG", optimize=True)
    assert bytes(256) in data and codes("a.jpg", data) == []
    assert codes("a.jpg", overwritten(data, 10_000, bytes(512))) == ["image-malformed"]


def test_a_jpeg_that_only_looks_holed_passes(codes):
    white = saved(Image.new("RGB", (900, 900), "white").save, "JPEG", optimize=True)
    assert bytes(512) in white
    # Cameras leave stray or padding bytes before the end marker, of which a decoder warns.
    for data in (white, photo()[:-2] + b"stray bytes" * 3 + b"\xff\xd9", photo()[:-2] + bytes(900) + b"\xff\xd9"):
        assert codes("a.jpg", data, deep=True) == []


def test_heic_is_recognised_and_checked_for_length(inspect, codes):
    found = inspect("a.heic", HEIC + b"a phone's own trailer")
    assert (found.faults, found.media_type) == ((), "image/heic")
    assert codes("a.heic", HEIC[:-10]) == ["image-malformed"]


def test_an_image_under_another_extension_is_checked_as_what_it_is(inspect, codes):
    found = inspect("a.png", sample("good.jpg"))
    assert (found.media_type, found.facts["format"]) == ("image/jpeg", "jpeg")
    assert codes("a.png", sample("good.jpg")) == ["image-wrong-extension"]
    assert codes("a.jpg", sample("truncated.png")) == ["image-wrong-extension", "image-malformed"]


def test_a_camera_jpeg_that_lost_its_preview_passes(codes):
    picture = Image.effect_noise((64, 48), 50)
    data = saved(picture.save, "MPO", save_all=True, append_images=[picture])
    assert codes("a.jpg", data[:-500], deep=True) == []


def test_a_png_with_a_large_embedded_text_passes(codes):
    info = PngImagePlugin.PngInfo()
    info.add_text("diagram", "x" * 3_000_000, zip=True)
    assert codes("a.png", saved(Image.new("L", (8, 8)).save, "PNG", pnginfo=info)) == []


def test_a_tiff_of_a_layout_that_pillow_does_not_know_passes_if_it_is_whole(codes):
    bits = struct.pack("<HHIH", 258, 3, 1, 32)
    doubles = saved(Image.new("F", (16, 16)).save, "TIFF").replace(bits, bits[:-2] + struct.pack("<H", 64))
    assert codes("a.tif", doubles) == []
    assert codes("a.tif", doubles[:-100]) == ["image-malformed"]


def test_deep_decodes_the_frames_that_are_otherwise_too_many(codes):
    frames = [Image.new("1", (4000, 3000)), Image.new("1", (4000, 3000)), Image.new("1", (400, 300))]
    data = saved(frames[0].save, "TIFF", save_all=True, append_images=frames[1:])[:-1000]
    assert codes("a.tiff", data) == []
    assert codes("a.tiff", data, deep=True) == ["image-malformed"]


def png_claiming(side):
    header = b"IHDR" + struct.pack(">II", side, side) + sample("good.png")[24:29]
    return overwritten(sample("good.png"), 12, header + struct.pack(">I", zlib.crc32(header)))


BOMBS = {
    "a.png": png_claiming(15_000),
    "b.png": png_claiming(100_000),
    "a.gif": overwritten(sample("good.gif"), 6, b"\xff" * 4),
    "a.webp": overwritten(sample("good.webp"), 26, b"\xff\x3f" * 2),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_pixel_bomb_is_refused_undecoded(codes, name):
    assert codes(name, BOMBS[name]) == ["image-too-large"]
