"""A known client that reads its prompt from stdin. Each client here is a script that prints what it was given."""

import json
import os
import subprocess
import sys

import pytest

import prespawn
from tests.project import PRESPAWN

BAD = "Summarise encrypted.pdf"


@pytest.fixture
def client(project):
    """The words of a command, with a stand-in for its program."""
    project.add("encrypted.pdf")

    def client(command, script="cat > received"):
        program, *arguments = command.split()
        return [str(project.write(f"bin/{program}", f"#!/bin/sh\n{script}", executable=True)), *arguments]

    return client


def codes(record):
    return [finding.code for finding in record.findings]


@pytest.mark.parametrize(
    "command",
    [
        "claude -p",
        "claude --print - --output-format stream-json",
        "codex exec",
        "codex exec -",
        "codex exec review -",
        "gemini -o json",
        "opencode run",
        "pi -p",
        "qwen",
    ],
)
def test_the_prompt_is_checked(client, command):
    record = prespawn.run(command=client(command), stdin=BAD.encode())
    assert (record.status, "pdf-encrypted" in codes(record)) == ("blocked_on_input", True)


@pytest.mark.parametrize(
    "command",
    [
        "claude -p Explain",
        "claude --version",
        "codex exec review --uncommitted",
        "codex app-server",
        "gemini --acp",
        "opencode acp",
        "pi --mode rpc",
        "unknown-agent",
    ],
)
def test_stdin_that_is_no_prompt_is_passed_on_unchecked(project, client, command):
    record = prespawn.run(command=client(command), stdin=BAD.encode())
    assert "pdf-encrypted" not in codes(record)
    assert (project.root / "received").read_text() == BAD


def test_a_pipe_is_checked_before_anything_is_spawned(project, client):
    done = project.cli("run", "--", *client("claude -p"), stdin=BAD)
    assert (done.returncode, "pdf-encrypted" in done.stderr) == (3, True)
    assert not (project.root / "received").exists()


def test_a_good_prompt_is_replayed_byte_for_byte_and_names_the_task(project, client):
    project.add("good.pdf")
    prompt = "Summarise good.pdf \udcff\n"
    records = []
    for flags in ([], ["--prompt", "-"]):
        project.cli("run", *flags, "--report", "record.json", "--", *client("claude -p"), stdin=prompt)
        assert (project.root / "received").read_bytes() == b"Summarise good.pdf \xff\n"
        records.append(json.loads((project.root / "record.json").read_text()))
    assert [file["path"] for file in records[0]["files"]] == ["good.pdf"]
    assert records[0]["task"] == records[1]["task"]


def test_the_tasks_own_description_is_checked_too(project, client):
    project.add("truncated.pdf")
    record = prespawn.run({"description": "Read truncated.pdf"}, client("claude -p"), stdin=BAD.encode())
    assert {"pdf-truncated", "pdf-encrypted"} <= set(codes(record))


def test_a_prompt_past_the_limit_is_refused(client):
    with pytest.raises(prespawn.UsageError, match="the prompt on stdin is past the limit"):
        prespawn.run(command=client("claude -p"), stdin=b"x" * 4_000_001)


def run_with_open_pipe(command, first_line):
    """Its stderr. The pipe is closed only after the command has ended."""
    reading, writing = os.pipe()
    with open(reading, "rb") as stdin, open(writing, "wb", buffering=0) as pipe:
        pipe.write(first_line)
        return subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=120).stderr


def test_streaming_input_is_not_waited_for(project, client):
    agent = client("claude -p --input-format stream-json", "head -n 1 > received")
    run_with_open_pipe([*PRESPAWN, "run", "--", *agent], b"{}\n")
    assert (project.root / "received").read_text() == "{}\n"


def test_a_silent_pipe_is_given_up_on_with_a_warning(project, client):
    impatient = (
        "import sys, prespawn; from prespawn.runner import piped_prompt;"
        "piped_prompt._SECONDS_FOR_FIRST_BYTE = 0; prespawn.run(command=sys.argv[1:])"
    )
    stderr = run_with_open_pipe([sys.executable, "-c", impatient, *client("claude -p", "touch received")], b"")
    assert "no prompt came on stdin" in stderr
    assert (project.root / "received").exists()
