"""Show one task: how it stands, why, and each attempt."""

from argparse import ArgumentParser, Namespace

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.errors import UsageError
from prespawn.core.text import printable, suggestion
from prespawn.report.text import record_lines
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder

EXAMPLE = "prespawn show q3-summary --format json"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parsing.add_format(parser)


def execute(arguments: Namespace) -> int:
    ledger, id = Ledger(state_folder(arguments.state_dir)), printable(arguments.id)
    records = ledger.records(id)
    if not records:
        raise UsageError(f'no task "{id}" is in {ledger.path}{suggestion(id, ledger.task_ids())}')
    output.emit(arguments.format, records[0], record_lines(records[0]))
    return Exit.OK
