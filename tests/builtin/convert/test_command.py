"""`prespawn convert`, and the fixes that name it."""

import os
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

import prespawn
from prespawn.cli import main
from tests.builtin.convert import inbox

TEXT_ONLY = {"model": {"name": "local", "input": ["text"]}}


@pytest.fixture
def run(project, capsys, monkeypatch):
    """The command line, in this process. It gives the exit code, the printed paths and stderr."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words):
        code = main(list(words))
        out, err = capsys.readouterr()
        return code, out.splitlines(), err

    return run


def test_it_writes_copies_and_text_and_prints_all_that_the_model_should_get(project, run):
    for name in ("good.tiff", "good.docx", "good.png"):
        project.add(name)
    code, paths, err = run("convert", "good.tiff", "good.docx", "good.png", "--to", "out")
    assert (code, paths) == (0, ["out/good-page-1.png", "out/good-page-2.png", "out/good.txt", "good.png"])
    assert "Revenue rose" in Path("out/good.txt").read_text()
    assert "input-converted" in err


def test_it_never_overwrites_and_a_second_run_adds_nothing(project, run):
    project.add("good.bmp")
    project.write("good.png", "mine")
    assert run("convert", "good.bmp")[1] == run("convert", "good.bmp")[1] == ["good-2.png"]
    assert Path("good.png").read_text() == "mine"


def test_a_file_that_cannot_be_converted_is_a_finding_and_the_others_are_written(project, run):
    project.add("truncated.png")
    project.add("good.bmp")
    code, paths, err = run("convert", "truncated.png", "absent.pdf", "good.bmp")
    assert (code, paths) == (3, ["good.png"])
    assert re.findall(r"block  \S+  (\S+)", err) == ["image-malformed", "file-missing"]


def test_the_written_text_names_the_written_pictures(project):
    project.write("scan.pdf", inbox.scan())
    (file,) = prespawn.convert("scan.pdf", model="gpt-5", agent="codex", to="out").files
    assert [Path(path).name for path in file.copies] == ["scan-page-1.jpg", "scan.txt"]
    assert file.copies[0] in Path(file.sidecar).read_text()


def test_any_page_can_be_had_as_a_picture(project, run, monkeypatch):
    project.write("a.pdf", inbox.long_pdf())
    assert run("convert", "a.pdf", "--pages", "7,119-120")[:2] == (0, [f"a-page-{n}.jpg" for n in (7, 119, 120)])
    assert Image.open("a-page-7.jpg").convert("L").getextrema()[0] < 100
    code, _, err = run("convert", "a.pdf", "--pages", "121")
    assert (code, "no page 121" in err) == (3, True)
    assert run("convert", "a.pdf", "--pages", "9-1")[0] == 2
    monkeypatch.setenv("BANK", inbox.PASSWORD)
    project.add("encrypted.pdf")
    assert run("convert", "encrypted.pdf", "--pages", "2", "--password-env", "BANK")[1] == ["encrypted-page-2.jpg"]


def test_an_open_copy_is_private_and_no_other_is_left(project, run, monkeypatch, own_temporary_folder):
    monkeypatch.setenv("BANK", inbox.PASSWORD)
    project.add("encrypted.xlsx", "a[1].xlsx")
    paths = run("convert", "a[1].xlsx", "--password-env", "BANK")[1]
    assert [(path, os.stat(path).st_mode & 0o777) for path in paths] == [("a[1]-open.xlsx", 0o600), ("a[1].txt", 0o600)]
    assert [path for path in own_temporary_folder.rglob("*") if path.is_file()] == []


def case(name, make, *marks, **keys):
    return pytest.param(name, make, keys, id=name, marks=marks)


@pytest.mark.parametrize(
    ("name", "make", "keys"),
    [
        case("my photo.heic", inbox.HEIC.read_bytes),
        case("-pages.tiff", lambda: inbox.tiff(2)),
        case("moving.gif", lambda: inbox.fixture("good.gif"), model="gpt-5"),
        case("wide.png", lambda: inbox.saved(Image.new("1", (8100, 4000)), "PNG")),
        case("heavy.png", lambda: inbox.fixture("good.png") + bytes(11 * 1024**2)),
        case("long.png", inbox.long_screenshot, agent="claude"),
        case("sideways.jpg", inbox.sideways_photo, agent="opencode run"),
        case("long.pdf", inbox.long_pdf),
        case("no-index.pdf", lambda: inbox.without_index(inbox.long_pdf(2))),
        case("restricted.pdf", lambda: inbox.fixture("restricted.pdf")),
        case("locked.pdf", lambda: inbox.fixture("encrypted.pdf")),
        case("locked.xlsx", lambda: inbox.fixture("encrypted.xlsx")),
        case("unseen.pdf", inbox.scan, agent="codex exec", model="gpt-5"),
        case("scan.pdf", inbox.scan, inbox.needs_tesseract, **TEXT_ONLY),
        case("screenshot.png", inbox.screenshot, inbox.needs_tesseract, **TEXT_ONLY),
    ],
)
def test_each_fix_works_as_it_is_written(checked, run, monkeypatch, name, make, keys):
    monkeypatch.setenv("VARIABLE", inbox.PASSWORD)
    files = {name: make()}
    for finding in checked(files, convert=False, **keys).report.findings:
        switch = {"convert": True} if "`convert: true`" in finding.fix else {"password_env": {name: "VARIABLE"}}
        assert checked(files, **keys, **switch).codes == ["input-converted"]
        code, paths, _ = run(*shlex.split(re.search("`prespawn (convert .*?)`", finding.fix)[1]))
        assert (code, name in paths) == (0, False)
        assert checked({path: Path(path).read_bytes() for path in paths}, **keys).codes == []
    assert checked(files, **keys).codes


@pytest.mark.parametrize(
    ("name", "make", "keys"),
    [
        case("heavy.png", lambda: inbox.fixture("good.png") + bytes(21 * 1024**2), agent="codex exec", model="gpt-5"),
        case("heavy.png", lambda: inbox.fixture("good.png") + bytes(6 * 1024**2), agent="claude"),
        case("heavy.pdf", lambda: inbox.long_pdf(2) + b" " * 25 * 1024**2, agent="claude"),
    ],
)
def test_no_fix_says_to_convert_a_file_that_is_left_to_the_client(checked, programs, name, make, keys):
    programs("pdftoppm")
    task = checked({name: make()}, convert=True, **keys)
    assert (task.report.status, task.file.copies) == ("ready", ())
    assert "leave it to" in task.messages
    assert "convert" not in task.messages
