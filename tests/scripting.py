"""Steps for the scripted agent, and ways to run it and see what it saw."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.project import PRESPAWN


def agent(*attempts):
    return [sys.executable, str(Path(__file__).with_name("scripted_agent.py")), *map(json.dumps, attempts or [[]])]


def calls(tool, id=None, **tool_input):
    return "ask", {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input, "tool_use_id": id}


def uses(tool, id, **tool_input):
    """A tool call as Claude Code's stream shows it."""
    block = {"type": "tool_use", "id": id, "name": tool, "input": tool_input}
    return "print", {"type": "assistant", "session_id": "s", "message": {"id": f"m-{id}", "content": [block]}}


def gets(id, output, failed=False):
    block = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return "print", {"type": "user", "session_id": "s", "message": {"content": [block]}}


def result(text="Done.", status=None, cost=0.25):
    fields = {"is_error": bool(status), "api_error_status": status, "result": text, "total_cost_usd": cost}
    return {"type": "result", "subtype": "success", **fields}


def refused(status, message):
    return [("print", result(f"API Error: {status} {message}", status)), ("exit", 1)]


def run(project, *attempts, flags=(), stdin="", **keys):
    """Run a task with these keys. The result's `record` is the JSON record."""
    project.task(**{"description": "Do it.", **keys})
    report = project.root / "record.json"
    report.unlink(missing_ok=True)
    done = project.cli("run", "task.yaml", "--report", report, *flags, "--", *agent(*attempts), stdin=stdin)
    assert "Traceback" not in done.stderr
    done.record = json.loads(report.read_text()) if report.exists() else None
    return done


def start(project, *args, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([*PRESPAWN, *args], cwd=project.root, text=True, **options)


def seen(project, key):
    path = project.root / "seen.jsonl"
    entries = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
    return [entry for entry in entries if key in entry]


def eventually(condition):
    """Wait for something that must happen; the bound only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def pids_in(path):
    return list(map(int, path.read_text().split())) if path.exists() else []


def is_gone(pid):
    """A process is a zombie as soon as its main thread has ended, but its other threads still hold its files."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def in_any_folder(text):
    """Each task has its own folder of sidecars, and an installed hook has the project's."""
    return text and re.sub(r"/sidecars/[0-9a-f]{12}/", "/sidecars/", text)
