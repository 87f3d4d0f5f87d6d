"""What `install` writes for a resident hook, and how `doctor` tries it."""

import json
import sys

import pytest

from tests.gate.resident.helpers import gates


def installed(project):
    return json.loads((project.root / ".claude" / "settings.json").read_text())["hooks"]


def hook_rows(project):
    checks = project.cli("doctor", "--format", "json").json["checks"]
    return {row["name"]: (row["status"], row["detail"]) for row in checks if row["name"].startswith("hook ")}


def test_only_a_resident_hook_is_shown_every_result(project):
    project.cli("install", "claude")
    (group,) = installed(project)["PostToolUse"]
    assert "matcher" not in group and group["hooks"][0]["command"].endswith(" hook claude --resident")
    project.cli("install", "claude", "--no-resident")
    assert "--resident" not in json.dumps(installed(project))
    assert "PostToolUseFailure" not in installed(project)


def test_doctor_tries_each_installed_hook_and_leaves_no_gate(project):
    project.cli("install", "claude")
    project.cli("install", "opencode", "--portable", "--no-resident")
    assert hook_rows(project) == {
        "hook claude": ("ok", "answers, through a background gate"),
        "hook opencode": ("ok", "answers, in a new process for each call"),
    }
    assert not gates(project)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("/gone/python -P -m prespawn hook claude", "error", "/gone/python cannot be started"),
        (f"{sys.executable} -P -S /gone/prespawn hook claude --resident", "error", "can't open file"),
        ("prespawn hook claude --task gone.yaml", "error", "gone.yaml"),
        ("touch ran; prespawn hook claude", "warn", "not tried"),
        ("prespawn hook claude && touch ran", "warn", "not tried"),
    ],
)
def test_doctor_reports_a_hook_that_does_not_work_and_runs_no_other_command(project, command, status, words):
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"command": command}]}]}}))
    found, detail = hook_rows(project)["hook claude"]
    assert found == status and words in detail
    assert not (project.root / "ran").exists()
