"""An event to send to a background gate, and ways to find the gate and what it has recorded."""

import os
from pathlib import Path

import psutil

from prespawn.state.ledger import Ledger


def read(name="a.pdf", session="one"):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": name}}
    return {**event, "session_id": session}


def gates(project):
    """The processes of this test's own gates."""
    found = []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if "prespawn.cli.background" in words and str(project.root) in words and process.pid == os.getsid(process.pid):
            found.append(process)
    return found


def attempts():
    records = Ledger(Path(os.environ["PRESPAWN_STATE_DIR"])).records("hook-claude")
    return records[0].attempts if records else ()
