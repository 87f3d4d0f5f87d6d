"""Whatever is not one of the framework's own commands: help, the version, and the commands that plugins add."""

import importlib
from collections.abc import Mapping, Sequence

from prespawn import __version__
from prespawn.cli import parsing
from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.core.errors import UsageError
from prespawn.core.text import suggestion
from prespawn.plugins.calling import Plugins
from prespawn.plugins.context import Command
from prespawn.preflight.session import open_session
from prespawn.report.terminal import tell, write
from prespawn.report.text import table
from prespawn.task.load import load_task


def execute_other(name: str, words: list[str], own: Sequence[str]) -> int:
    if name in ("--version", "-V"):
        write([f"prespawn {__version__}"])
        return Exit.OK
    added = {command.name: command for command in reversed(Plugins().declared("prespawn_commands", Command))}
    if name in added:
        return _execute(added[name], words)
    if name not in ("", "-h", "--help", "help"):
        raise UsageError(f'unknown command "{name}"{suggestion(name, [*own, *added]) or "; see `prespawn --help`"}')
    if not name:
        tell(_help(own, added))
        return Exit.USAGE
    write(_help(own, added))
    return Exit.OK


def _execute(command: Command, words: list[str]) -> int:
    # Taken out first, so that they may also follow the command's own subcommands.
    places, rest = parsing.parser_for(command.name, "", "", add_help=False).parse_known_args(words)
    parser = parsing.parser_for(command.name, command.summary, command.example)
    command.add_arguments(parser)
    arguments, options = parser.parse_args(rest), options_of(places)
    with open_session(load_task(None, {}), "check", options) as session:
        return command.run(arguments, session)


def _help(own: Sequence[str], added: Mapping[str, Command]) -> list[str]:
    summaries = {name: importlib.import_module(f"{__package__}.{name}").__doc__ or "" for name in own}
    summaries |= {name: command.summary for name, command in added.items() if name not in own}
    return [
        "usage: prespawn COMMAND [ARGUMENTS]    (COMMAND --help says more; --version)",
        "",
        "Check a task's inputs before an LLM agent starts, gate its tools, and say why a run failed.",
        "",
        *table([(name, summary.splitlines()[0]) for name, summary in summaries.items()], "  "),
        "",
        "exit codes: 0 ready or done, 1 failed, 2 bad usage, 3 blocked_on_input, 4 skipped, 70 internal, 128+N signal",
        "",
        "example:",
        "  prespawn run task.yaml -- claude -p '{prompt}'",
    ]
