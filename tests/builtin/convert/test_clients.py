"""With no switch, a file is judged against the client as well as the model."""

import json

import pytest
from PIL import Image

from tests.builtin.convert import inbox

TEXT_ONLY = {"name": "local", "input": ["text"]}
CODEX = {"agent": "codex exec", "model": "gpt-5"}
GEMINI = {"agent": "gemini", "model": "gemini-2.5-pro"}
WEB_PAGE = inbox.fixture("web-page.pdf")


def heavy_pdf():
    return inbox.long_pdf(2) + b" " * 21 * 1024**2


@pytest.mark.parametrize("name", ["good.docx", "good.xlsx", "good.pptx", "good.xls"])
def test_a_named_office_file_always_gets_its_sidecar(checked, name):
    task = checked({name: inbox.fixture(name)})
    assert (task.codes, "Revenue rose" in task.text) == ([], True)
    assert task.file.sidecar in task.report.addendum
    assert task.file.sidecar in task.read(name)
    assert task.call("mcp__office__read_document", path=name) is None


@pytest.mark.parametrize("agent", ["codex exec", "pi", "copilot"])
def test_a_client_with_no_pdf_reader_gets_the_text_and_no_providers_limit(checked, agent):
    task = checked({"a.pdf": inbox.long_pdf()}, agent=agent)
    assert (task.report.status, task.codes) == ("ready", [])
    assert task.file.sidecar in task.report.addendum
    assert task.file.sidecar in task.read("a.pdf")


def test_a_scan_is_drawn_for_codex_and_blocks_if_it_may_not_be(checked):
    files = {"a.pdf": inbox.scan()}
    task = checked(files, convert=False, **CODEX)
    assert (task.report.status, task.codes) == ("blocked_on_input", ["agent-cannot-read"])
    task = checked(files, **CODEX)
    assert (task.codes, task.file.copies[0][-10:]) == (["input-converted"], "page-1.jpg")


def test_claude_code_spares_the_limit_on_pages_only_with_pdftoppm(checked, programs):
    files = {"a.pdf": inbox.long_pdf()}
    programs("pdftoppm")
    task = checked(files, agent="claude")
    assert (task.report.status, task.file.sidecar) == ("ready", None)
    programs()
    task = checked(files, agent="claude")
    assert (task.report.status, task.codes) == ("blocked_on_input", ["pdf-too-many-pages"])
    assert "poppler-utils" in task.messages


def test_without_pdftoppm_only_a_long_pdf_gets_a_sidecar(checked, programs):
    programs()
    assert checked({"a.pdf": inbox.long_pdf(2)}, agent="claude").file.sidecar is None
    assert "clause 30 " in checked({"a.pdf": inbox.long_pdf(30)}, agent="claude").text


def test_gemini_cli_opens_nothing_over_twenty_megabytes(checked):
    assert "clause 2 " in checked({"a.pdf": heavy_pdf()}, **GEMINI).text
    files = {"a.png": inbox.fixture("good.png") + bytes(21 * 1024**2)}
    assert checked(files, convert=False, **GEMINI).codes == ["agent-cannot-read"]
    assert checked(files, convert=True, **GEMINI).codes == ["input-converted"]


def test_a_format_that_the_model_takes_and_the_client_cannot_open(checked):
    files, keys = {"a.heic": inbox.HEIC.read_bytes()}, {"agent": "opencode run", "model": "gemini-2.5-pro"}
    assert checked(files, convert=False, **keys).codes == ["agent-cannot-read"]
    assert checked(files, convert=True, **keys).file.copies[0].endswith(".jpg")


@pytest.mark.parametrize(
    ("agent", "name", "make"),
    [
        ("gemini", "memo.m4a", inbox.video),
        ("gemini", "film.mkv", lambda: b"\x1a\x45\xdf\xa3" + bytes(600)),
        ("qwen", "long.mp4", lambda: inbox.video() + bytes(8 * 1024**2)),
        ("copilot", "heavy.png", lambda: inbox.fixture("good.png") + bytes(11 * 1024**2)),
    ],
)
def test_a_file_that_only_the_client_refuses_has_a_finding_and_a_denial(checked, agent, name, make):
    task = checked({name: make()}, agent=agent, model="gemini-2.5-pro", convert=False)
    assert task.codes == ["agent-cannot-read"]
    assert "cannot be opened by this tool" in task.read(name)


def test_a_file_that_the_client_never_sends_counts_towards_no_total(checked):
    heavy = inbox.fixture("good.png") + bytes(11 * 1024**2)
    task = checked({f"{number}.png": heavy for number in range(3)}, agent="copilot", convert=False)
    assert set(task.codes) == {"agent-cannot-read"}


def test_a_photo_that_opencode_would_send_on_its_side_is_turned_upright(checked):
    files = {"a.jpg": inbox.sideways_photo()}
    assert checked(files, agent="claude").codes == []
    assert checked(files, agent="opencode run", convert=False).codes == ["agent-cannot-read"]
    task = checked(files, agent="opencode run")
    assert (task.codes, Image.open(task.file.copies[0]).size) == (["input-converted"], (1500, 2400))


def test_a_pdf_that_claude_code_opens_only_by_pages_gets_a_sidecar(checked, programs):
    programs("pdftoppm")
    task = checked({"a.pdf": heavy_pdf()}, agent="claude")
    assert "clause 2 " in task.text
    assert "only by naming its pages" in task.report.addendum


def test_claude_code_is_told_how_to_get_the_copy_of_a_file_that_turns_up(checked, project):
    """Its Read tool refuses such a file before any hook runs."""
    task = checked({}, description="Look around", agent="claude", convert=True)
    project.add("good.bmp")
    assert "run `cat` on that file" in task.report.addendum
    assert "was converted from BMP to PNG" in task.shell("cat good.bmp")
    for keys in ({"agent": "claude"}, {"agent": "claude", "convert": True, "enforce": "observe"}):
        assert not checked({}, description="Look around", **keys).report.addendum


def test_a_file_with_many_copies_leaves_room_in_the_addendum_for_the_others(checked):
    files = {f"{letter}.tif": inbox.tiff(20) for letter in "abc"} | {"z.bmp": inbox.fixture("good.bmp")}
    task = checked(files, convert=True, agent="claude")
    assert task.report.files[-1].copies[0] in task.report.addendum


@pytest.mark.parametrize("command", ["cat a.pdf", "base64 a.pdf", "head -c 9000 a.pdf", "cat a.docx"])
def test_printing_a_document_is_denied_with_its_sidecar(checked, command):
    task = checked({"a.pdf": inbox.fixture("good.pdf"), "a.docx": inbox.fixture("good.docx")}, **CODEX)
    assert any(file.sidecar in task.shell(command) for file in task.report.files)


def test_printing_any_binary_file_whole_is_denied_and_a_peek_passes(checked, project):
    project.write("tool", b"\x7fELF" + bytes(5000))
    project.write("log.gz", b"\x1f\x8b\x08" + bytes(5000))
    project.write("wide.txt", ("word " * 500).encode("utf-16"))
    project.write("a.ipynb", inbox.notebook())
    task = checked({}, description="Look around")
    for command in ("cat ./tool", "xxd tool", "cat log.gz", "head -n 5000 tool", "tail -n +1 tool"):
        assert "is a binary file" in task.shell(command), command
    passing = (
        "head -c 64 tool",
        "xxd tool | head",
        "cat tool | head",
        "head -3 tool",
        "strings tool",
        "grep -a main tool",
        "file tool",
        "cat tool > copy",
    )
    for command in (*passing, "zcat log.gz", "cat log.gz | gunzip", "cat tool | wc -c", "cat wide.txt", "cat a.ipynb"):
        assert task.shell(command) is None, command


@pytest.mark.parametrize("name", ["a.mp3", "a.wav", "a.mp4", "a.mov", "a.ico", "a.ipynb"])
def test_a_file_that_is_not_what_its_name_says_blocks(checked, name):
    task = checked({name: WEB_PAGE})
    assert (task.report.status, task.codes) == ("blocked_on_input", ["file-type-mismatch"])


@pytest.mark.parametrize(("name", "make", "kind"), [("a.wav", inbox.sound, "audio"), ("a.mp4", inbox.video, "video")])
def test_recordings_warn_and_are_kept_from_a_model_that_takes_none(checked, name, make, kind):
    task = checked({name: make()})
    assert (task.report.status, task.file.kind, task.codes) == ("ready", kind, [f"model-no-{kind}"])
    assert "takes none" in task.read(name)
    assert task.shell(f"ffprobe {name}") is None
    task = checked({name: make()}, **GEMINI)
    assert (task.codes, task.read(name)) == ([], None)
    assert checked({name: make()}, agent="claude", model="gemini-2.5-pro").codes == ["agent-cannot-read"]


def test_a_notebooks_pictures_are_kept_from_a_text_only_model(checked):
    task = checked({"a.ipynb": inbox.notebook()}, agent="claude", model=TEXT_ONLY)
    sidecar = json.loads(task.read("a.ipynb").split("instead: ")[1].split(" (")[0])
    with open(sidecar) as text:
        assert "plot(sales)\n[output]\nmean 4.2\n\n[picture]" in text.read()
    assert (
        checked({"a.ipynb": inbox.notebook(with_plot=False)}, agent="claude", model=TEXT_ONLY).read("a.ipynb") is None
    )
    assert checked({"a.ipynb": inbox.notebook()}, agent="claude").read("a.ipynb") is None


def test_a_notebook_with_a_merge_conflict_can_still_be_read(checked):
    task = checked({"a.ipynb": b'{\n<<<<<<< HEAD\n "cells": []\n'})
    assert (task.report.status, task.codes, task.read("a.ipynb")) == ("ready", ["notebook-malformed"], None)


def test_a_text_that_cannot_fit_warns(checked):
    task = checked({"a.csv": b"1,2,3\n" * 500_000})
    assert (task.report.status, task.codes) == ("ready", ["text-too-large"])
    assert checked({"a.csv": b"1,2,3\n" * 50_000}).codes == []


def test_a_prompt_that_codex_would_refuse_blocks(checked):
    keys = {"description": "word " * 220_000, "references": "off"}
    assert [(f.code, f.severity) for f in checked({}, **keys, **CODEX).report.findings] == [("text-too-large", "block")]
    assert [(f.code, f.severity) for f in checked({}, **keys).report.findings] == [("text-too-large", "warn")]


def test_binary_data_cannot_be_read_by_a_known_client(checked):
    files = {"a.sketch": inbox.fixture("good.docx")}
    assert (checked(files).codes, checked(files, agent="claude").codes) == ([], ["agent-cannot-read"])


@pytest.mark.parametrize(("agent", "event"), [("claude", "UserPromptSubmit"), ("gemini", "BeforeAgent")])
def test_the_installed_hook_names_the_sidecars_of_a_typed_prompt(project, agent, event):
    project.add("good.docx")

    def reply(prompt):
        payload = {"hook_event_name": event, "prompt": prompt, "cwd": str(project.root)}
        return project.cli("hook", agent, stdin=json.dumps(payload))

    context = reply("Summarise good.docx").json["hookSpecificOutput"]["additionalContext"]
    with open(context.split('read its text in "')[1].split('"')[0]) as text:
        assert "Revenue rose" in text.read()
    assert reply("Say hello").stdout.strip() == ""
