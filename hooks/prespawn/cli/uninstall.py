"""Take `prespawn hook` out of this project's settings for an agent, and end the project's background gate."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.core.task import Task
from prespawn.gate.resident import address, client
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import open_session
from prespawn.report.terminal import write
from prespawn.state.places import project_root

EXAMPLE = "prespawn uninstall claude"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")


def execute(arguments: Namespace) -> int:
    root = project_root(Path.cwd())
    # prespawn.yaml is not read: when it is broken, this is the way out.
    with open_session(Task(id="", root=root, workdir=root), "hook", options_of(arguments)) as session:
        write(
            adapter_named(session.plugins, arguments.agent)
            .uninstall(root, session.derived.folders.readable)
            .splitlines()
        )
    # If another agent's hook is still installed, its next call starts a new gate.
    for path in address.sockets_of(address.project_around(str(root))):
        client.stop(path)
    return Exit.OK
