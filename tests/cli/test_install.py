"""What `install` writes must go on working: after a cache is pruned, and in a teammate's checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from prespawn import UsageError
from prespawn.cli.interpreter import lasting_interpreter
from tests.project import Project

SETTINGS = ".claude/settings.json"


def test_an_interpreter_in_a_cache_is_refused(project, monkeypatch):
    environment = project.write("uv/archive-v0/x/CACHEDIR.TAG").parent
    monkeypatch.setattr(sys, "prefix", str(environment))
    assert lasting_interpreter() == sys.executable  # any virtual environment may have the tag
    project.write("uv/CACHEDIR.TAG")
    with pytest.raises(UsageError, match="uv tool install"):
        lasting_interpreter()


@pytest.fixture
def teammate(project):
    """Another checkout of a project whose hook was installed with --portable, and the variables of its user."""
    first = Project(project.root / "first")
    first.task("prespawn.yaml")
    first.task("policy.yaml", forbid_tool_on_extension=[".pdf"])
    first.add("good.pdf")
    assert first.cli("install", "claude", "--portable", "--task", "policy.yaml", "--state-dir", "st").returncode == 0
    second = Project(shutil.move(first.root, project.root / "second"))
    return second, {"HOME": str(project.root / "home"), "XDG_CACHE_HOME": str(project.root / "xdg")}


def test_a_portable_hook_puts_texts_where_the_settings_let_a_teammates_agent_read(teammate, monkeypatch):
    checkout, env = teammate
    source = (checkout.root / SETTINGS).read_text()
    assert "/first" not in source and str(Path.home()) not in source
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    settings = json.loads(source)
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "good.pdf"}}
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    subprocess.run(command, shell=True, cwd=checkout.root, input=json.dumps(event).encode(), check=True)
    (folder,) = settings["permissions"]["additionalDirectories"]
    (text,) = Path(folder).expanduser().rglob("good-pdf-*.txt")
    checkout.cli("prune", "--older-than", "0")
    assert not text.exists()


def test_a_teammate_who_installs_again_changes_nothing_and_can_uninstall(teammate):
    checkout, env = teammate
    again = checkout.cli("install", "claude", "--portable", "--task", "policy.yaml", "--state-dir", "st", env=env)
    assert "already" in again.stdout
    checkout.cli("uninstall", "claude", env=env)
    assert not (checkout.root / SETTINGS).exists()


def test_a_portable_hook_cannot_have_a_task_outside_the_project(project):
    checkout = Project(project.root / "checkout")
    checkout.task("prespawn.yaml")
    done = checkout.cli("install", "claude", "--portable", "--task", project.task())
    assert done.returncode == 2 and "each checkout" in done.stderr
