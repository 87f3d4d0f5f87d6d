"""Test this installation: libraries, plugins, folders, agents on PATH, hooks, and the gate. No agent is started."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Literal

from msgspec import Struct

from prespawn import __version__
from prespawn.cli import output, parsing
from prespawn.cli.doctor_hooks import try_hook
from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.core.errors import UsageError
from prespawn.core.records import SCHEMA
from prespawn.core.task import Task
from prespawn.core.text import plural
from prespawn.gate.gate import Gate
from prespawn.gate.listener import listening, private_folder, write_gate_script
from prespawn.gate.translator import Translator
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import open_session
from prespawn.report.text import table
from prespawn.task.load import Options, load_task

EXAMPLE = "prespawn doctor"

# A name for people, the module that must import, and what is lost without it.
_OPTIONAL = (("libmagic", "magic", "a misnamed file is described more vaguely, with the same verdict"),)
# A program, what is lost without it, and its package for apt and for Homebrew.
_PROGRAMS = (
    ("tesseract", "there is no OCR for text-only models", "tesseract-ocr", "tesseract"),
    ("pdftoppm", "Claude Code cannot read a long PDF page by page", "poppler-utils", "poppler"),
)


class Result(Struct):
    status: Literal["ok", "warn", "error"]
    name: str
    detail: str


def add_arguments(parser: ArgumentParser) -> None:
    parsing.add_format(parser)


def execute(arguments: Namespace) -> int:
    results = [
        Result("ok", "prespawn", f"{__version__} on Python {sys.version.split()[0]}"),
        *_libraries(),
        *_programs(),
    ]
    try:
        with output.plugins_to_stderr():
            results += _project(options_of(arguments))
    except UsageError as error:
        results.append(Result("error", "setup", str(error)))
    rows = [(result.status, result.name, result.detail) for result in results]
    output.emit(arguments.format, {"schema": SCHEMA, "checks": results}, table(rows))
    return Exit.USAGE if any(result.status == "error" for result in results) else Exit.OK


def _libraries() -> Iterator[Result]:
    for name, module, loss in _OPTIONAL:
        try:
            importlib.import_module(module)
            yield Result("ok", name, "found")
        except ImportError:
            yield Result("warn", name, f"missing: {loss}")


def _programs() -> Iterator[Result]:
    for name, loss, for_apt, for_brew in _PROGRAMS:
        path = shutil.which(name)
        install = f"brew install {for_brew}" if sys.platform == "darwin" else f"apt-get install {for_apt}"
        yield Result("ok", name, path) if path else Result("warn", name, f"missing: {loss}; {install}")


def _project(options: Options) -> Iterator[Result]:
    with open_session(load_task(None, {}), "check", options) as session:
        yield Result("ok", "project", ", ".join(map(str, session.task.sources)) or "no prespawn.yaml")
        yield Result("ok", "plugins", ", ".join(session.plugins.names))
        tasks = plural(len(session.ledger.task_ids()), "task")
        yield _folder("state folder", session.ledger.folder, "error", f" ({tasks})")
        yield _folder("cache folder", session.cache_dir, "warn")
        for name, agent in session.plugins.agents.items():
            if not agent.fallback:
                yield Result("ok", f"agent {name}", shutil.which(name) or "not on PATH")
        for name, agent in session.plugins.agents.items():
            command = agent.installed_hook(session.task.root)
            if command:
                status, detail = try_hook(name, command, session.task.root)
                yield Result(status, f"hook {name}", detail)
    yield _gate()


def _folder(name: str, path: Path, otherwise: Literal["warn", "error"], more: str = "") -> Result:
    existing = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    if existing.is_dir() and os.access(existing, os.W_OK):
        return Result("ok", name, f"{path}{more}")
    return Result(otherwise, name, f"{path} cannot be written")


def _gate() -> Result:
    """The relay, the socket, a worker and the policy together: a broken PDF must be denied, and a text file passed."""
    with private_folder() as name, redirect_stderr(StringIO()):
        folder = Path(name)
        (folder / "broken.pdf").write_bytes(b"%PDF-1.4\nGARBAGE\n%%EOF")
        places = Options(state_dir=folder, cache_dir=folder)
        with open_session(Task(id="doctor", root=folder, workdir=folder), "run", places) as session:
            agent = adapter_named(session.plugins, None)()
            with listening(folder, Translator(Gate(session), agent).answer_hook):
                denied, passed = (_ask(write_gate_script(folder), file) for file in ("broken.pdf", "notes.txt"))
    if '"deny"' in denied and "could not" not in denied and not passed:
        return Result("ok", "gate", "denied a broken PDF and passed a text file")
    return Result("error", "gate", f"answered {denied!r} for a broken PDF and {passed!r} for a text file")


def _ask(gate: Path, file: str) -> str:
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": file}}
    done = subprocess.run([gate], input=json.dumps(event), capture_output=True, text=True, check=False)
    return done.stdout + done.stderr
