"""Trying a hook that is installed in a project's settings, for `doctor`."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Literal

from prespawn.gate.hook_events import refusal_of_event
from prespawn.gate.resident import address

_SECONDS = 60
# What may come before `hook`. Settings can hold any command, and one that might start an agent is not run.
_PROGRAM = re.compile(r"(python[\w.]*|pypy[\w.]*)( -[PSIE])*( -m)? prespawn|prespawn")

Verdict = tuple[Literal["ok", "warn", "error"], str]


def try_hook(agent: str, command: str, root: Path) -> Verdict:
    """It is sent an event that no agent would send. To refuse that, it must load its policy, plugins and adapter."""
    words = _words_of(command)
    if not words:
        return "warn", f"not tried, because `install` did not write it this way: {command}"
    fix = f"`prespawn install {agent}` writes it anew"
    try:
        done = subprocess.run(
            [word for word in words if word != "--resident"],  # so that no gate is left running
            input=b"[]",
            capture_output=True,
            cwd=root,
            env={**os.environ, f"{agent.upper()}_PROJECT_DIR": str(root)},
            timeout=_SECONDS,
            check=False,
        )
    except OSError as error:
        return "error", f"{words[0]} cannot be started ({error.strerror}), so calls may pass unchecked; {fix}"
    except subprocess.TimeoutExpired:
        return "error", f"gave no answer in {_SECONDS} s: {command}"
    said = done.stderr.decode(errors="replace").strip()
    if refusal_of_event(agent) not in said:
        last_line = said.splitlines()[-1] if said else "it said nothing"
        return "error", f"exited with {done.returncode} before it read the event ({last_line}); {fix}"
    if "--resident" not in words:
        return "ok", "answers, in a new process for each call"
    if address.socket_folder() is None:
        return "warn", "answers slowly, because a background gate has no private folder; set XDG_RUNTIME_DIR"
    return "ok", "answers, through a background gate"


def _words_of(command: str) -> list[str]:
    """None of them unless the command starts prespawn and nothing else."""
    try:
        words = shlex.split(command)
        program = " ".join(map(os.path.basename, words[: words.index("hook")]))
    except ValueError:
        return []
    return words if _PROGRAM.fullmatch(program) and shlex.join(words) == command else []
