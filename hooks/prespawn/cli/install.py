"""Add `prespawn hook` to this project's settings for an agent, so that the policy holds without the wrapper."""

import os
import sys
from argparse import ArgumentParser, Namespace

from prespawn.cli import parsing
from prespawn.cli.exit_codes import Exit
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import Session
from prespawn.report.terminal import write
from prespawn.task.load import load_task

EXAMPLE = "prespawn install claude"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--task", metavar="TASK.yaml", help="the policy to enforce (default: prespawn.yaml)")
    parser.add_argument(
        "--portable", action="store_true", help="call `prespawn` from PATH, for settings that a team shares"
    )


def execute(arguments: Namespace) -> int:
    load_task(arguments.task, {})  # a broken policy would deny every call
    with Session(load_task(None, {}), "command", parsing.options_of(arguments)) as session:
        root = session.task.root
        # A full path by default, because most agents let a call through when its hook's command is not found.
        program = ["prespawn"] if arguments.portable else [sys.executable, "-P", "-m", "prespawn"]
        task = (
            ["--task", os.path.abspath(arguments.task).removeprefix(os.path.join(root, ""))] if arguments.task else []
        )
        cache = ["--cache-dir", str(session.cache_dir)] if arguments.cache_dir else []
        hook = [*program, "hook", arguments.agent, *task, *cache]
        write(adapter_named(session.plugins, arguments.agent).install(root, hook, session.sidecars.folder).splitlines())
    return Exit.OK
