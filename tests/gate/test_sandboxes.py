"""A sandbox that forbids Unix sockets, or hides the run's folder. The agents here are scripts."""

import socket
import sys

import pytest

import prespawn

SETTING = "network.allowAllUnixSockets: true"

# It runs its hook with connections forbidden, and then ends as if all were well.
CONFINED = """\
import _socket, os, runpy, shlex, sys

class Forbidden(_socket.socket):
    def connect(self, address):
        raise PermissionError(1, "Operation not permitted")

_socket.socket = Forbidden
sys.argv = shlex.split(open(os.environ["PRESPAWN_GATE"]).read())[-3:-1]
try:
    runpy.run_path(sys.argv[0])
except SystemExit as denial:
    print("denied with", denial.code)
"""


def test_a_socket_that_cannot_be_made_is_named_with_the_setting(project, monkeypatch):
    def forbid(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(socket.socket, "bind", forbid)
    record = prespawn.run(command=["touch", "started"], prompt="Go")
    assert (record.status, record.next_action) == ("failed", "fix-setup")
    assert "Unix socket cannot be made" in record.evidence and SETTING in record.evidence
    assert not (project.root / "started").exists()


@pytest.mark.parametrize("agent", [None, "pi"])
def test_a_run_whose_calls_cannot_reach_the_gate_is_not_done(project, capfd, agent):
    program = project.write("confined", f"#!{sys.executable}\n{CONFINED}", executable=True)
    record = prespawn.run(command=[program], prompt="Go", agent=agent, stdin=b"")
    said = capfd.readouterr()
    assert "denied with 2" in said.out and SETTING in said.err
    assert (record.failure_class, record.findings) == ("agent-setup", ())
    assert "cannot be reached" in record.evidence and SETTING in record.evidence


def test_a_client_that_misses_the_runs_files_is_told_to_have_prespawn_beside_it(project):
    script = '#!/bin/sh\necho "Error: Append system prompt file not found: $PRESPAWN_ADDENDUM_FILE" >&2; exit 1'
    record = prespawn.run(command=[project.write("claude", script, executable=True), "-p", "Go"], stdin=b"")
    assert record.failure_class == "agent-setup" and "run prespawn inside" in record.hint
