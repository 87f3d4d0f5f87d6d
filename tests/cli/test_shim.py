"""`prespawn shim`, and what makes a shim transparent. Each client here is a script that prints what it was given."""

import json
import os
import subprocess

import pytest

ECHO = '#!/bin/sh\nprintf "%s\\n" "$@"; echo "id=$PRESPAWN_ID"; exit ${EXIT:-0}'


@pytest.fixture
def shim(project, monkeypatch):
    """Make a client and its shim, with the shim first on PATH."""
    folder = project.root / "it's shims"
    monkeypatch.setenv("PATH", f"{folder}:{project.root / 'real bin'}:/usr/bin:/bin")

    def shim(name="claude", script=ECHO):
        project.write(f"real bin/{name}", script, executable=True)
        assert project.cli("shim", name, str(folder)).stdout == f"{folder / name}\n"

    return shim


def start(*command, **env):
    return subprocess.run(command, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_a_bad_input_never_reaches_the_client(project, shim):
    shim()
    project.add("encrypted.pdf")
    done = start("claude", "-p", "Summarise encrypted.pdf")
    assert (done.returncode, done.stdout, "pdf-encrypted" in done.stderr) == (3, "", True)


@pytest.mark.parametrize(
    "command",
    [
        "claude --version",
        "claude mcp list",
        "claude --model opus plugin marketplace add x",
        "codex -c a=b login status",
        "codex exec --help",
        "codex app-server generate-ts",
        "gemini --list-sessions",
        "opencode models",
        "pi list",
        "qwen mcp list",
        "copilot version",
    ],
)
def test_a_utility_is_unchanged_and_unrecorded_whatever_the_project_holds(project, shim, command):
    name, *arguments = command.split()
    shim(name)
    project.write("prespawn.yaml", "no such key: 1")
    done = start(name, *arguments, EXIT="42", PRESPAWN_ID="mine")
    assert (done.returncode, done.stdout.split(), done.stderr) == (42, [*arguments, "id="], "")
    assert not os.path.exists(os.path.join(os.environ["PRESPAWN_STATE_DIR"], "ledger.sqlite"))


@pytest.mark.parametrize("command", ["claude -p update", "claude -- mcp", "codex exec login", "pi --model m list"])
def test_a_prompt_that_looks_like_a_subcommand_is_still_a_task(project, shim, command):
    shim(command.split()[0])
    start(*command.split(), PRESPAWN_ID="mine")
    assert project.cli("show", "mine").returncode == 0


def test_a_hosts_arguments_stay_text_and_the_id_is_not_inherited(shim):
    shim()
    lines = start("claude", "-p", "Explain {prompt} and {model} in $HOME", PRESPAWN_ID="mine").stdout.splitlines()
    assert (lines[1], lines[-1]) == ("Explain {prompt} and {model} in $HOME", "id=")


def test_the_flag_outranks_the_variable(project, monkeypatch):
    monkeypatch.setenv("PRESPAWN_ID", "variable")
    ids = [json.loads(project.cli("check", "--format", "json", *flags).stdout)["task"] for flags in ([], ["--id", "a"])]
    assert ids == ["variable", "a"]


def test_a_client_is_wrapped_once_however_it_is_reached(project, shim):
    shim()
    shim()  # which now finds itself first
    direct = start("claude", "-p", "Go.").stdout
    under_run = project.cli("run", "--", "claude", "-p", "Go.").stdout
    script = project.write("start.sh", '#!/bin/sh\nexec claude "$@"', executable=True)
    behind_a_script = project.cli("run", "--agent", "claude", "--", str(script), "-p", "Go.").stdout
    assert [output.count("--allowedTools") for output in (direct, under_run, behind_a_script)] == [1, 1, 1]


def test_a_launcher_that_looks_for_the_client_on_path_is_stopped(shim):
    shim(script='#!/bin/sh\nexec claude "$@"')
    done = start("claude", "--version")
    assert (done.returncode, "keeps being started by its own client" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("client", "folder", "cause"),
    [("claude", "real bin", "is no shim"), ("codex", "new", "not an executable"), ("claud", "new", '"claude"?')],
)
def test_a_shim_that_cannot_be_written_harms_nothing(project, shim, client, folder, cause):
    shim()
    done = project.cli("shim", client, folder)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert (project.root / "real bin/claude").read_text() == ECHO
