"""Count the tasks, sum their cost, and list what needs doing, grouped by its fix."""

from argparse import ArgumentParser, Namespace

from prespawn.cli import parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.codec import to_json
from prespawn.report.overview import Totals, overview_lines, waiting_entry
from prespawn.report.page import write_page
from prespawn.report.terminal import write
from prespawn.report.todo import Todo, needs_of, not_started
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder

EXAMPLE = """
prespawn status
prespawn status --format html > status.html
prespawn status --format json | jq -r 'select(.status == "failed" and .next_action == "retry") | .task'
"""

_LISTED = 20  # of each group; more would scroll the totals out of sight


def add_arguments(parser: ArgumentParser) -> None:
    parsing.add_format(parser, "html")
    parser.add_argument("--totals", action="store_true", help="as JSON, one object of totals and not one for each task")


def execute(arguments: Namespace) -> int:
    ledger = Ledger(state_folder(arguments.state_dir))
    if arguments.format == "text":
        _write_text(ledger)
    elif arguments.format == "html":
        from prespawn.plugins.calling import Plugins

        write_page(ledger.each_record(), ledger.not_started(), Plugins().codes)
    elif arguments.totals:
        _print_totals(ledger)
    else:
        for record in ledger.each_record():
            print(to_json(record))
    return Exit.OK


def _write_text(ledger: Ledger) -> None:
    totals, todo = Totals(), Todo(_LISTED)
    for record in ledger.each_record():
        totals.add(record)
        todo.add(needs_of(record))
    todo.add(not_started(name, message) for name, message in ledger.not_started().items())
    write(overview_lines(totals, todo))


def _print_totals(ledger: Ledger) -> None:
    """`waiting` comes first and piece by piece, since every task may be in it."""
    not_started = [{"file": name, "error": message} for name, message in ledger.not_started().items()]
    totals, separator = Totals(), ""
    print('{"waiting": [', end="")
    for record in ledger.each_record():
        totals.add(record)
        entry = waiting_entry(record)
        if entry:
            print(separator + to_json(entry), end="")
            separator = ", "
    print("], " + to_json(totals.as_json() | {"not_started": not_started}).removeprefix("{"))
