import os
import re
from pathlib import Path

import pytest
from PIL import Image, ImageChops

import prespawn
from tests.builtin.convert import inbox


def pictures(task):
    return [Image.open(path) for path in task.file.copies]


def test_with_no_copies_allowed_the_file_blocks_and_the_fix_names_the_switch(checked):
    task = checked({"a.bmp": inbox.fixture("good.bmp")}, convert=False)
    assert (task.report.status, task.codes, task.file.copies) == ("blocked_on_input", ["image-format-unsupported"], ())
    assert "`convert: true`" in task.messages


@pytest.mark.parametrize("name", ["good.bmp", "good.avif", "good.ico"])
def test_another_format_becomes_a_png_with_the_same_pixels(checked, project, name):
    data = inbox.icon() if name.endswith(".ico") else inbox.fixture(name)
    task = checked({name: data})
    (copy,) = pictures(task)
    assert (task.report.status, task.codes, copy.format) == ("ready", ["input-converted"], "PNG")
    assert ImageChops.difference(copy.convert("RGB"), Image.open(name).convert("RGB")).getbbox() is None
    assert "nothing is lost" in task.messages
    assert (project.root / name).read_bytes() == data


def test_a_heic_photo_becomes_an_upright_jpeg(checked):
    task = checked({"a.heic": inbox.HEIC.read_bytes()})
    (copy,) = pictures(task)
    red, _, blue = copy.getpixel((10, 10))
    assert (copy.format, copy.size, dict(copy.getexif())) == ("JPEG", (320, 240), {})
    assert red > 200 > blue


def test_a_shrunk_photo_is_upright(checked):
    exif = Image.Exif()
    exif[274] = 6
    task = checked(
        {"a.jpg": inbox.saved(inbox.noise((400, 200)), "JPEG", exif=exif)}, convert=True, limits={"image_side": 100}
    )
    assert [copy.size for copy in pictures(task)] == [(50, 100)]
    assert "25% of its width" in task.messages


def test_a_copy_is_within_the_limit_on_bytes(checked):
    task = checked({"a.png": inbox.saved(inbox.noise((600, 600)), "PNG")}, convert=True, limits={"image_bytes": "40KB"})
    assert task.report.status == "ready"
    assert os.path.getsize(task.file.copies[0]) <= 40_000


def test_sixteen_bit_greys_are_not_clipped_to_white(checked):
    ramp = Image.linear_gradient("L").convert("I").point(lambda value: value * 100 + 1000).convert("I;16")
    (copy,) = pictures(checked({"a.tif": inbox.saved(ramp, "TIFF")}, convert=True))
    assert 100 < copy.getpixel((0, 128)) < 155


def test_a_fax_is_not_squashed(checked):
    fax = inbox.saved(Image.new("1", (400, 250), 1), "TIFF", dpi=(200, 100), compression="group4")
    assert [copy.size for copy in pictures(checked({"a.tif": fax}, convert=True))] == [(400, 500)]


def test_each_page_gets_a_copy_and_the_addendum_names_them_briefly(checked):
    task = checked({"a.tiff": inbox.tiff(35)})
    assert [Path(path).name.split("-")[-1] for path in task.file.copies] == [f"{n}.png" for n in range(1, 36)]
    start, ends = re.search(r'read "(.*)" followed by each of (.*)', task.report.addendum).groups()
    assert tuple(start + end for end in ends.split(", ")) == task.file.copies


@pytest.mark.parametrize("convert", ["lossless", True])
def test_a_file_blocks_if_its_copies_would_lack_pages(checked, convert):
    task = checked({"a.tiff": inbox.tiff(4)}, convert=convert, limits={"image_count": 3})
    assert task.report.status == "blocked_on_input"
    assert "past the cap of 3 copies" in task.messages


@pytest.mark.parametrize(
    ("name", "make", "keys", "code"),
    [
        ("wide.png", lambda: inbox.saved(Image.new("1", (8100, 4000)), "PNG"), {}, "image-too-large"),
        (
            "a.png",
            lambda: inbox.saved(inbox.noise((600, 600)), "PNG"),
            {"limits": {"image_bytes": "500KB"}},
            "image-too-large",
        ),
        (
            "a.jpg",
            lambda: inbox.saved(inbox.noise((600, 600)), "JPEG", quality=100),
            {"limits": {"image_bytes": "500KB"}},
            "image-too-large",
        ),
        ("a.gif", lambda: inbox.fixture("good.gif"), {"model": "gpt-5"}, "image-format-unsupported"),
        ("a.png", inbox.screenshot, {"model": "glm-5"}, "model-no-images"),
        ("a.pdf", inbox.scan, {"model": "glm-5"}, "model-no-documents"),
        ("a.pdf", inbox.long_pdf, {}, "pdf-too-many-pages"),
        ("a.pdf", lambda: inbox.without_index(inbox.long_pdf(2)), {}, "pdf-truncated"),
    ],
)
def test_what_would_lose_something_is_not_done_by_default(checked, name, make, keys, code):
    task = checked({name: make()}, **keys)
    assert (task.report.status, task.codes, task.file.copies) == ("blocked_on_input", [code], ())
    assert "`convert: true`" in task.messages


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK"])
@pytest.mark.parametrize(("orientation", "turn"), [(6, 90), (8, -90)])
def test_a_tiff_that_is_stored_on_its_side_is_turned_upright(checked, mode, orientation, turn):
    upright = inbox.written((300, 500)).convert(mode)
    stored = inbox.saved(upright.rotate(turn, expand=True), "TIFF", tiffinfo={274: orientation})
    (copy,) = pictures(checked({"a.tif": stored}))
    assert ImageChops.difference(copy.convert("RGB"), upright.convert("RGB")).getbbox() is None


def test_a_thumbnail_is_no_page(checked):
    page, thumbnail = inbox.written(), inbox.written().resize((90, 30))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    task = checked({"a.tif": inbox.saved(page, "TIFF", save_all=True, append_images=[thumbnail])})
    assert [copy.size for copy in pictures(task)] == [page.size]


def test_a_deep_scan_in_which_zero_is_white_is_no_negative(checked):
    scan = Image.new("I;16", (40, 40), 0)
    scan.paste(Image.new("I;16", (5, 5), 60_000))
    data = inbox.saved(scan, "TIFF").replace(b"\6\1\3\0\1\0\0\0\1", b"\6\1\3\0\1\0\0\0\0")
    (copy,) = pictures(checked({"a.tif": data}, convert=True))
    assert (copy.getpixel((0, 0)), copy.getpixel((30, 30))) == (0, 255)


def test_a_broad_screenshot_is_tiled_without_being_shrunk(checked):
    task = checked({"a.png": inbox.saved(Image.new("1", (2400, 9000)), "PNG")}, agent="claude")
    assert ({tile.size for tile in pictures(task)}, task.codes) == ({(2400, 2400)}, ["input-converted"])


def test_an_animation_is_converted_only_for_a_provider_that_refuses_it(checked):
    files = {"a.gif": inbox.fixture("good.gif")}
    assert checked(files, convert=True).file.copies == ()
    assert len(checked(files, convert=True, model="gpt-5").file.copies) == 3


def test_a_long_screenshot_is_cut_into_overlapping_tiles_that_hold_all_of_it(checked):
    files = {"a.png": inbox.long_screenshot(7000)}
    assert checked(files, agent="claude", convert=False).codes == ["agent-cannot-read"]
    tiles, whole = pictures(checked(files, agent="claude")), Image.open("a.png")
    assert {tile.size for tile in tiles} == {(1000, 2000)}
    assert len(tiles) * 2000 > 7000 + 100 * (len(tiles) - 1)
    for tile, top in ((tiles[0], 0), (tiles[-1], 5000)):
        assert ImageChops.difference(tile, whole.crop((0, top, 1000, top + 2000))).getbbox() is None


def test_a_large_photo_is_left_to_a_client_that_resizes_it(checked):
    task = checked({"a.png": inbox.saved(Image.new("1", (8100, 6000)), "PNG")}, agent="claude", convert=True)
    assert (task.report.status, task.file.copies) == ("ready", ())


def test_a_broken_image_is_not_converted(checked):
    task = checked({"a.bmp": inbox.fixture("good.bmp")[:2000]}, convert=True)
    assert (task.codes, task.file.copies) == (["image-malformed"], ())
    assert "ignore_inputs" in task.messages


def test_a_copy_is_in_no_format_that_the_task_forbids(checked):
    task = checked({"a.bmp": inbox.fixture("good.bmp")}, convert=True, forbid_tool_on_extension=[".png"])
    assert [copy.format for copy in pictures(task)] == ["JPEG"]


def test_a_scan_converts_nothing(project):
    project.write("prespawn.yaml", "convert: true")
    project.add("good.bmp")
    report = prespawn.scan(["good.bmp"], model="claude-haiku-4-5")
    assert ([finding.code for finding in report.findings], report.files[0].copies) == (["image-format-unsupported"], ())
