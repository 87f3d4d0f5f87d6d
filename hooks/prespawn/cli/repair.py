"""Replace the images and documents in a transcript by text, so that it can be resumed."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.text import plural
from prespawn.plugins.calling import Plugins
from prespawn.runner.repair import repair_file

EXAMPLE = "prespawn repair session.jsonl --only images --dry-run"

_MODALITIES = {None: ("image", "pdf"), "images": ("image",), "documents": ("pdf",)}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a JSON list of messages, or an agent's transcript")
    parser.add_argument("--only", choices=("images", "documents"), help="default: both")
    parser.add_argument("--dry-run", action="store_true", help="count, and change nothing")
    parsing.add_format(parser)


def execute(arguments: Namespace) -> int:
    agents = Plugins().agents.values()
    repair = repair_file(arguments.file, agents, modalities=_MODALITIES[arguments.only], dry_run=arguments.dry_run)
    done = f"{'would replace' if repair.dry_run else 'replaced'} {plural(repair.replaced, 'file')}"
    backup = f"; the original is {repair.backup}" if repair.backup else ""
    output.emit(arguments.format, repair, [f"{arguments.file} ({repair.format}): {done}{backup}"])
    return Exit.OK
