"""`check` for a caller that starts the agent itself."""

import json
import subprocess
from pathlib import Path

import pytest

import prespawn
from tests.builtin.convert import inbox

MODEL = "claude-sonnet-5"


def test_files_are_judged_for_what_the_named_client_can_open(project):
    project.add("good.pdf")
    keys = {"attachments": ["good.pdf"], "model": "gpt-5.5", "extends": ["claude"]}
    assert project.check("--agent", "claude", **keys).json["files"][0]["sidecar"] is None
    assert project.check("--agent", "codex", **keys).json["files"][0]["sidecar"]


def test_an_unknown_client_is_refused(project):
    done = project.check("--agent", "cluade", description="Go")
    assert done.returncode == 2 and 'did you mean "claude"' in done.stderr


def test_texts_copies_and_members_go_to_the_folder_and_stay_out_of_git(project):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("fax.tiff", inbox.tiff(2))
    project.add("good.docx")
    subprocess.run(["python", "-m", "zipfile", "-c", "in.zip", "good.docx"], check=True)
    report = prespawn.check(attach=["fax.tiff", "in.zip"], model=MODEL, agent="claude", sidecar_dir="texts")
    made = [Path(path) for file in report.files for path in (file.sidecar, *file.copies) if path]
    assert len(made) == 5 and all(path.parent == project.root / "texts" and path.is_file() for path in made)
    assert all(str(path) in report.addendum for path in made)
    assert "texts" not in subprocess.run(["git", "status", "--short"], capture_output=True, text=True).stdout


@pytest.mark.parametrize("folder", ["inbox", "inbox/texts"])
def test_what_is_made_among_the_inputs_is_no_input_the_next_time(project, folder):
    project.write("inbox/fax.tiff", inbox.tiff(2))
    for _ in range(2):
        report = prespawn.check(attach="inbox", model=MODEL, sidecar_dir=folder)
        assert [file.path for file in report.files] == ["inbox/fax.tiff"]


def test_a_folder_that_cannot_be_made_is_named(project):
    project.write("texts")
    done = project.check("--sidecar-dir", "texts", description="Go")
    assert done.returncode == 2 and "texts, cannot be made" in done.stderr


def test_the_addendum_speaks_of_denials_only_where_a_hook_is_installed(project):
    for number in range(25):
        project.add("good.docx", f"inbox/{number}.docx")
    task = {"attachments": ["inbox/*.docx"], "forbid_tool_on_extension": [".docx"]}
    alone = prespawn.check(task, agent="claude", sidecar_dir="texts").addendum
    assert "deni" not in alone and f'5 more: their texts and copies are in "{project.root}/texts"' in alone
    project.cli("install", "claude")
    assert "will be denied" in prespawn.check(task, agent="claude", sidecar_dir="texts").addendum


def test_a_search_may_have_read_the_texts_in_the_folder(project):
    project.add("good.docx")
    prespawn.check(id="q3", attach="good.docx", agent="claude", sidecar_dir="texts")
    search = {"type": "tool_use", "id": "1", "name": "Grep", "input": {"pattern": "Revenue", "path": "texts"}}
    found = {"type": "tool_result", "tool_use_id": "1", "content": "Revenue rose."}
    lines = [
        {"type": "system", "subtype": "init", "session_id": "s", "model": MODEL, "claude_code_version": "2"},
        {"type": "assistant", "session_id": "s", "message": {"id": "m", "content": [search]}},
        {"type": "user", "session_id": "s", "message": {"content": [found]}},
        {"type": "result", "subtype": "success", "session_id": "s", "is_error": False, "num_turns": 2, "result": "Up."},
    ]
    project.write("out", "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines))
    assert prespawn.classify("out", 0, id="q3").failure_class is None
