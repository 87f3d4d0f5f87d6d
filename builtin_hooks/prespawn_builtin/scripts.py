"""Script hooks, as git has them: executables in `.prespawn/hooks/` that get a report or record, and the prompt."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from prespawn import Context, Finding, FindingCode, Record, Report, hookimpl, mask_secrets

_FOLDER = ".prespawn/hooks"
_NAMES = ("pre-spawn", "post-run")
_DEFAULT_SECONDS = 300
_NOT_RUN = (126, 127)  # a shell's exit codes for a program that it cannot start
_STDERR_KEPT = 2000  # characters


@hookimpl
def prespawn_finding_codes() -> FindingCode:
    return FindingCode("hook-rejected", "block", "The project's pre-spawn script exited non-zero.")


@hookimpl
def prespawn_pre_spawn(report: Report, context: Context, options: Mapping[str, Any]) -> Iterator[Finding]:
    if not context.can.run_scripts:
        return
    complaint = _run("pre-spawn", report, context, options)
    if complaint:
        yield Finding("hook-rejected", complaint, f"do what {_FOLDER}/pre-spawn asks, or fix that script")


@hookimpl
def prespawn_post_run(record: Record, context: Context, options: Mapping[str, Any]) -> None:
    complaint = _run("post-run", record, context, options)
    if complaint:
        context.say(complaint)


def _frozen(context: Context) -> dict[str, bytes]:
    """The scripts as they were at first sight, which is before the agent can add or edit one."""
    if "scripts" not in context.state:
        context.state["scripts"] = {}
        for path in (context.task.root / _FOLDER / name for name in _NAMES):
            if path.is_file() and os.access(path, os.X_OK):
                context.state["scripts"][path.name] = path.read_bytes()
            elif os.path.lexists(path):
                context.say(f"{_FOLDER}/{path.name} is ignored, because it is not executable")
    scripts: dict[str, bytes] = context.state["scripts"]
    return scripts


def _run(name: str, value: Report | Record, context: Context, options: Mapping[str, Any]) -> str | None:
    """What went wrong, if the script exists and did not exit 0."""
    source = _frozen(context).get(name)
    if source is None:
        return None
    script = context.task.root / _FOLDER / name
    with tempfile.TemporaryDirectory(prefix="prespawn-") as scratch:
        # In place while it is unchanged, so that it can find its neighbours.
        if not (script.is_file() and os.access(script, os.X_OK) and script.read_bytes() == source):
            script = Path(scratch, name)
            script.write_bytes(source)
            script.chmod(0o700)
        Path(scratch, "stdin").write_text(f"{json.dumps(_as_given(value, context))}\n")
        return _execute(script, Path(scratch), context, float(options.get("seconds", _DEFAULT_SECONDS)))


def _as_given(value: Report | Record, context: Context) -> dict[str, Any]:
    """A script that judges a prompt must see any key in it. A record is often sent on, so there it is masked."""
    prompt = context.task.description
    if isinstance(value, Record):
        prompt = mask_secrets(prompt)
    return {**msgspec.to_builtins(value), "prompt": prompt or None}


def _execute(script: Path, scratch: Path, context: Context, seconds: float) -> str | None:
    import subprocess

    # git runs a script that has no #! line with the shell too.
    is_program = script.read_bytes().startswith((b"#!", b"\x7fELF", b"\xcf\xfa"))
    command = [str(script)] if is_program else ["/bin/sh", str(script)]
    # A shell writes the exit code down, since in a program that ignores SIGCHLD every child seems to exit with 0.
    command = ["/bin/sh", "-c", '"$@"; echo $? > "$0"', str(scratch / "code"), *command]
    env = {**context.env, "PRESPAWN_TASK_ID": context.task.id, "PRESPAWN_WORKDIR": str(context.task.workdir)}
    # Files and not pipes, which a child that the script leaves behind would hold open.
    with (scratch / "stdin").open() as stdin, (scratch / "stderr").open("w+", errors="replace") as stderr:
        process = subprocess.Popen(command, stdin=stdin, stdout=2, stderr=stderr, cwd=context.task.root, env=env)
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"{script.name} was still running after {seconds:g} s"
        finally:
            if process.poll() is None:
                _kill_tree(process.pid)
                process.wait()
        stderr.seek(0)
        said = stderr.read()
    if not (scratch / "code").exists():
        return f"{script.name} was killed"
    code = int((scratch / "code").read_text())
    if code in _NOT_RUN and said.startswith(str(scratch / "code")):  # the shell's own complaint begins with its $0
        return f"{script.name} cannot be run; check its #! line and its line endings"
    if code == 0:
        for line in said.splitlines():
            context.say(f"{script.name}: {line}")
        return None
    return f"{script.name} exited with code {code}: {said.strip()[-_STDERR_KEPT:]}".removesuffix(": ")


def _kill_tree(pid: int) -> None:
    import psutil

    script = psutil.Process(pid)
    for process in (script, *script.children(recursive=True)):
        with suppress(psutil.Error):
            process.kill()
