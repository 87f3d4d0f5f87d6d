"""What a release promised still holds. The files here stand for what users have: add new ones, and never edit them."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import prespawn
from prespawn import Task
from prespawn.core.codec import from_json

HERE = Path(__file__).parent
SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}


def test_a_ledger_of_format_1_opens_whole(project):
    state = Path(os.environ["PRESPAWN_STATE_DIR"])
    state.mkdir()
    with closing(sqlite3.connect(state / "ledger.sqlite")) as database:
        database.executescript((HERE / "ledger-1.sql").read_text())
    record = project.cli("show", "q3", "--format", "json").json
    assert (record["failure_class"], record["cost_usd"]) == ("api-error-unsupported-image", 0.25)
    assert record["attempts"][0]["inputs"][0]["path"] == "good.pdf"
    assert "multimodal" in project.cli("models", "show", "mystery").stdout
    assert prespawn.classify(os.devnull, 0, id="q3").failure_class is None
    assert len(project.cli("show", "q3", "--format", "json").json["attempts"]) == 2


def test_a_baseline_of_format_1_still_accepts_its_findings(project):
    project.write("docs/cut short.pdf", b"%PDF-1.4\n1 0 obj\n")
    project.write("docs/page.png", b"<!doctype html><title>Not found</title>")
    project.write("docs/empty.xlsx")
    assert project.scan("docs").returncode == 3
    done = project.scan("docs", "--baseline", HERE / "baseline-1.json")
    assert (done.returncode, done.json["findings"], done.json["baselined"]) == (0, [], 3)


def with_released_settings(project, agent):
    project.task("prespawn.yaml", forbid_tool_on_extension=[".pdf"])
    return shutil.copyfile(HERE / f"settings-{agent}-1.json", project.write(SETTINGS[agent]))


@pytest.mark.parametrize(
    ("agent", "event"), [("claude", "PreToolUse"), ("codex", "PreToolUse"), ("gemini", "BeforeTool")]
)
def test_a_hook_that_a_release_installed_still_denies(project, agent, event):
    (group,) = json.loads(with_released_settings(project, agent).read_text())["hooks"][event]
    call = {"hook_event_name": event, "tool_name": "read_file", "tool_input": {"file_path": "q3.pdf"}}
    done = subprocess.run(
        group["hooks"][0]["command"], shell=True, input=json.dumps(call).encode(), capture_output=True
    )
    assert done.returncode == 0
    assert b'"deny"' in done.stdout and b"forbids reading .pdf" in done.stdout


@pytest.mark.parametrize("agent", SETTINGS)
def test_a_hook_that_a_release_installed_is_replaced_and_removed(project, agent):
    path = with_released_settings(project, agent)
    assert project.cli("install", agent).returncode == 0
    for groups in json.loads(path.read_text())["hooks"].values():
        assert len({group.get("matcher") for group in groups}) == len(groups)
    assert "Removed the hook" in project.cli("uninstall", agent).stdout
    assert "hooks" not in json.loads(path.read_text())


@pytest.mark.parametrize("stored", [True, False])
def test_a_task_whose_convert_is_a_boolean_opens(stored):
    task = from_json(json.dumps({"id": "a", "root": "/", "workdir": "/", "convert": stored}), Task)
    assert task.convert is stored
