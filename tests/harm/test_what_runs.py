"""The task's model, folder and rules are those of the run, and no healthy run is ended or repeated."""

import json
import os
import subprocess
import sys

import pytest

import prespawn
from tests.scripting import refused, result, run, uses

CLIENTS = ("claude", "codex", "gemini", "opencode", "pi", "copilot", "qwen")


@pytest.fixture
def stand_in(project, monkeypatch):
    """Puts a script first on PATH under a client's name. It writes its arguments to the file `started`."""
    monkeypatch.setenv("PATH", f"{project.root / 'bin'}:{os.environ['PATH']}")

    def make(name, *lines, then="echo Done."):
        said = "".join(f"echo '{json.dumps(line)}'\n" for line in lines)
        project.write(f"bin/{name}", f'#!/bin/sh\necho "$@" >> started\n{said}{then}\n', executable=True)
        return project.root / "started"

    return make


@pytest.mark.parametrize("client", CLIENTS)
def test_a_known_client_is_given_the_tasks_model(stand_in, client):
    started = stand_in(client)
    prespawn.run({"extends": [client], "description": "Go.", "model": "acme/m-1"}, stdin=b"")
    assert "--model acme/m-1" in started.read_text()


def test_a_model_in_the_command_is_the_one_that_is_judged(project, stand_in):
    started = stand_in("claude")
    project.add("good.png")
    record = prespawn.run({"description": "Describe good.png", "model": "sonnet"}, ["claude", "--model", "glm-4.6"])
    assert (record.status, record.model) == ("blocked_on_input", "glm-4.6") and not started.exists()
    assert {finding.code for finding in record.findings} == {"model-no-images", "model-overridden"}


def test_the_model_that_answered_is_recorded(stand_in):
    stand_in("claude", {"type": "system", "subtype": "init", "model": "claude-sonnet-5"}, result())
    record = prespawn.run({"extends": ["claude"], "description": "Go.", "model": "sonnet"}, stdin=b"")
    assert (record.model, record.attempts[0].judged_model) == ("claude-sonnet-5", "sonnet")


@pytest.mark.parametrize("reads", [[], [uses("Read", "1", file_path="good.png")]])
def test_only_a_model_that_was_sent_an_image_is_learned_to_take_none(project, reads):
    project.add("good.png")
    run(project, [*reads, *refused(400, "it is not a multimodal model")], model="claude-sonnet-4-5")
    assert (prespawn.check(attach="good.png", model="claude-sonnet-4-5").status == "ready") == (not reads)


@pytest.mark.parametrize(
    ("keys", "starts"),
    [({}, True), ({"forbid_tool_on_extension": [".pdf"]}, False), ({"enforce": "require"}, False)],
)
@pytest.mark.parametrize("command", [["claude", "--bare", "-p", "Go."], ["gemini", "--acp"]])
def test_a_rule_holds_or_nothing_starts(stand_in, command, keys, starts):
    started = stand_in(command[0])
    prespawn.run({"id": "t", **keys}, command, stdin=b"")
    assert started.exists() == starts
    prespawn.run({"id": "t", **keys, "enforce": "best-effort"}, command, stdin=b"")
    assert started.exists()


@pytest.mark.parametrize("demand", ["allow_managed_hooks_only = true", "features.hooks = false"])
def test_codexs_requirements_are_known_before_the_spawn(project, monkeypatch, demand):
    monkeypatch.setattr("prespawn_builtin.agents.codex.config._SYSTEM_FOLDER", project.root)
    project.write("requirements.toml", demand)
    report = prespawn.check({"extends": ["codex", "protect-lockfiles"], "description": "Go."})
    assert report.status == "blocked_on_input" and "requirements.toml" in report.findings[0].message


SESSION = ["claude", "-p", "--input-format", "stream-json"]


def test_a_hosts_session_is_never_started_again(stand_in):
    started = stand_in("claude", result("API Error: 529 Overloaded", 529), then="exit 1")
    record = prespawn.run({"id": "t", "retry": {"max_attempts": 2, "backoff": 0}}, SESSION, stdin=b"")
    assert record.next_action == "retry" and len(started.read_text().splitlines()) == 1


def test_a_session_may_wait_for_its_next_prompt(stand_in):
    stand_in("claude", result(), then="sleep 2; touch waited")
    assert prespawn.run({"id": "t", "idle_timeout": "0.5s"}, SESSION, stdin=b"").status == "done"
    assert os.path.exists("waited")


@pytest.mark.parametrize(("wait", "status"), [("while time.time() < end: pass", "done"), ("time.sleep(60)", "failed")])
def test_an_agent_that_is_busy_is_not_stalled(project, wait, status):
    program = f"import time; end = time.time() + 5\n{wait}"
    assert prespawn.run({"id": "t", "idle_timeout": "2s"}, [sys.executable, "-c", program]).status == status


def test_with_no_task_file_the_agent_starts_here_under_the_projects_globs(project, monkeypatch):
    project.task("prespawn.yaml", ignore_inputs=["sub/broken.pdf"])
    project.add("truncated.pdf", "sub/broken.pdf")
    monkeypatch.chdir("sub")
    assert prespawn.run(prompt="Summarise broken.pdf", command=["touch", "here"]).status == "done"
    assert os.path.exists("here")


def test_an_empty_git_folder_is_no_repository(project, monkeypatch):
    (project.root / ".git").mkdir()
    monkeypatch.delenv("PRESPAWN_STATE_DIR")
    monkeypatch.chdir(project.task("job/t.yaml", description="Go.").parent)
    prespawn.run("t.yaml", ["touch", "here"])
    assert os.path.exists("here") and not os.listdir(project.root / ".git")


def test_the_state_stays_out_of_git_and_is_found_after_git_init(project, monkeypatch):
    monkeypatch.delenv("PRESPAWN_STATE_DIR")
    prespawn.run(id="t", command=["echo", "words"])
    subprocess.run("git init -q && git add -A", shell=True, check=True)
    assert subprocess.check_output(["git", "ls-files"]) == b""
    assert project.cli("show", "t").returncode == 0


@pytest.mark.parametrize("name", ["package-lock.json", "web/pnpm-lock.yaml", "go.sum", "uv.lock"])
def test_lock_files_are_protected_by_their_whole_names(project, name):
    with prespawn.Guard({"id": "t", "extends": ["protect-lockfiles"]}) as guard:
        assert guard.before_tool("Write", {"file_path": name}).denied
        assert not guard.before_tool("Write", {"file_path": "package.json"}).denied
