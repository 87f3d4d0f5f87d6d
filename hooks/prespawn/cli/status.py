"""Count tasks by status and class, list what waits for a person, and sum what failures cost."""

from argparse import ArgumentParser, Namespace

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.report.overview import overview_lines, overview_of
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder

EXAMPLE = """
prespawn status
prespawn status --format json | jq -r 'select(.status == "failed" and .next_action == "retry") | .task'
"""


def add_arguments(parser: ArgumentParser) -> None:
    parsing.add_format(parser)
    parser.add_argument("--totals", action="store_true", help="as JSON, one object of totals and not one for each task")


def execute(arguments: Namespace) -> int:
    records = Ledger(state_folder(arguments.state_dir)).records()
    if arguments.format == "json" and not arguments.totals:
        for record in records:
            output.emit("json", record, ())
    else:
        overview = overview_of(records)
        output.emit(arguments.format, overview, overview_lines(overview))
    return Exit.OK
