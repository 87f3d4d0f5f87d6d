"""What holds for the copies of any file: routing, totals, the cache, the gate and other plugins' converters."""

import os
from pathlib import Path

import pytest
from PIL import Image

from tests.builtin.convert import inbox

PLUGIN = """\
from pathlib import Path
from prespawn import Conversion, Copy, hookimpl

@hookimpl
def prespawn_convert_file(path):
    {body}
"""


def test_a_candidate_that_takes_the_original_is_preferred_to_a_lossy_copy(checked):
    models = ["claude-haiku-4-5", "gemini-2.5-pro"]
    task = checked({"a.png": inbox.saved(Image.new("1", (8100, 4000)), "PNG")}, convert=True, model=models)
    assert (task.report.model, task.file.copies) == ("gemini-2.5-pro", ())
    assert "lossy" in task.report.passed_over[0].reason
    assert checked({"a.bmp": inbox.fixture("good.bmp")}, convert=True, model=models).report.model == models[0]


def test_when_all_need_a_lossy_copy_the_first_is_taken(checked):
    task = checked({"a.gif": inbox.fixture("good.gif")}, convert=True, model=["gpt-5", "gpt-5.5"])
    assert (task.report.model, task.report.passed_over) == ("gpt-5", ())


def test_copies_count_towards_the_totals(checked):
    task = checked({"a.tif": inbox.tiff(3), "b.tif": inbox.tiff(2)}, convert=True, limits={"image_count": 4})
    assert task.report.status == "blocked_on_input"
    assert "come to 5 images" in task.messages


def test_a_copy_is_made_once_and_again_if_it_was_changed(checked):
    files = {"a.bmp": inbox.fixture("good.bmp")}
    copy = Path(checked(files, convert=True).file.copies[0])
    inode, data = copy.stat().st_ino, copy.read_bytes()
    assert os.stat(checked(files, convert=True).file.copies[0]).st_ino == inode
    copy.write_bytes(b"changed by an agent")
    assert Path(checked(files, convert=True).file.copies[0]).read_bytes() == data


def test_the_addendum_and_the_denial_name_every_copy(checked):
    task = checked({"a.tif": inbox.tiff(3)}, convert=True)
    for copy in task.file.copies:
        assert copy in task.report.addendum
        assert copy in task.read("a.tif")
        assert task.read(copy) is None
    assert task.shell("identify a.tif") is None


def test_a_file_that_turns_up_in_mid_run_is_converted_then(checked, project):
    task = checked({}, description="Look around", convert=True)
    project.add("good.bmp")
    assert "was converted from BMP to PNG" in task.read("good.bmp")


def test_files_in_a_named_folder_are_converted(checked, project):
    project.add("good.bmp", "inbox/a.bmp")
    task = checked({}, description="Go through inbox/", convert=True)
    assert (task.codes, len(task.file.copies)) == (["input-converted"], 1)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("raise ValueError('no')", 'plugin "own" crashed'),
        ("return Conversion(summary='x', copies=(Copy('a.png', b'\\x89PNG broken'),))", "(image-malformed)"),
        ("return Conversion(summary='x', copies=(Copy('../a.png', b'x'),))", "names"),
        ("return Conversion(summary='x')", "neither a copy nor a text"),
    ],
)
def test_a_faulty_converter_leaves_the_file_blocked(checked, project, body, said):
    project.write("own.py", PLUGIN.format(body=body))
    task = checked({"a.bmp": b"BM" + inbox.fixture("good.bmp")[2:]}, convert=True, plugins=["own"], model=["gpt-5"])
    assert (task.report.status, task.codes) == ("blocked_on_input", ["image-format-unsupported"])
    assert said in task.messages
