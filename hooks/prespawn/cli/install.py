"""Add `prespawn hook` to this project's settings for an agent, so that the rules hold without `prespawn run`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import open_session
from prespawn.report.terminal import write
from prespawn.task.load import load_task

EXAMPLE = "prespawn install claude"

_QUICK_START = Path(__file__).parents[1] / "bin" / "prespawn"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--task", metavar="TASK.yaml", help="the policy to enforce (default: prespawn.yaml)")
    parser.add_argument(
        "--portable", action="store_true", help="call `prespawn` from PATH, for settings that a team shares"
    )
    parser.add_argument("--no-resident", action="store_true", help="decide in a new process each time, and keep none")


def execute(arguments: Namespace) -> int:
    load_task(arguments.task, {})  # a broken policy would deny every call
    with open_session(load_task(None, {}), "hook", options_of(arguments)) as session:
        root = session.task.root
        hook = [*_program(arguments), "hook", arguments.agent]
        if not arguments.no_resident:
            hook.append("--resident")
        if arguments.task:
            hook += ["--task", os.path.abspath(arguments.task).removeprefix(os.path.join(root, ""))]
        if arguments.cache_dir:
            hook += ["--cache-dir", str(session.cache_dir)]
        if arguments.state_dir:
            hook += ["--state-dir", str(session.ledger.folder)]
        write(
            adapter_named(session.plugins, arguments.agent)
            .install(root, hook, session.derived.folders.readable)
            .splitlines()
        )
    return Exit.OK


def _program(arguments: Namespace) -> list[str]:
    """A full path by default, because most agents let a call through when its hook's command is not found."""
    if arguments.portable:
        return ["prespawn"]
    if arguments.no_resident:
        return [sys.executable, "-P", "-m", "prespawn"]
    return [sys.executable, "-P", "-S", str(_QUICK_START)]
