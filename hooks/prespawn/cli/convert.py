"""Write the copies, or the text, that a model can take, and print their paths. Never overwrites."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.records import Report
from prespawn.report.terminal import tell
from prespawn.report.text import finding_lines
from prespawn.runner.convert import convert

EXAMPLE = """
prespawn convert photo.heic scans.tiff --model claude-sonnet-5 --to copies
prespawn convert manual.pdf --pages 12,40-42
"""

_MOST_PAGES = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parsing.add_model_flags(parser)
    parser.add_argument("--agent", metavar="NAME", help="the client that is to open them")
    parser.add_argument("--to", metavar="DIR", help="default: the current folder")
    parser.add_argument("--password-env", metavar="VARIABLE", help="the variable that holds their password")
    parser.add_argument("--pages", metavar="LIST", type=_pages, default=[], help="pictures of these pages: 3,7-9")
    parsing.add_format(parser)
    parser.set_defaults(intermixed=True)


def execute(arguments: Namespace) -> int:
    with output.plugins_to_stderr():
        report = convert(
            arguments.files,
            model=arguments.model,
            model_input=arguments.model_input,
            agent=arguments.agent,
            to=arguments.to,
            password_env=arguments.password_env,
            pages=arguments.pages,
            policy=arguments.policy,
            state_dir=arguments.state_dir,
            cache_dir=arguments.cache_dir,
        )
    if arguments.format == "text":
        tell(finding_lines(report.findings))
    output.emit(arguments.format, report, _paths(report, arguments.files))
    return Exit.OK if report.status == "ready" else Exit.BLOCKED


def _paths(report: Report, names: list[str]) -> Iterator[str]:
    """A file that needs no copy stands for itself, so that the list is all that the model should be given."""
    blocked = {finding.path for finding in report.findings if finding.severity == "block"}
    here = os.getcwd() + os.sep
    given = iter(dict.fromkeys(map(os.path.abspath, names)))
    for file in report.files:
        itself = () if file.container else (next(given),)
        if file.path not in blocked:
            yield from (each.removeprefix(here) for each in file.copies or itself)


def _pages(text: str) -> list[int]:
    pages: list[int] = []
    for part in text.split(","):
        numbers = _range_of(part.strip())
        if not numbers or len(pages) + len(numbers) > _MOST_PAGES:
            raise ArgumentTypeError(f'must be at most {_MOST_PAGES:,} page numbers, such as 3,7-9, not "{text}"')
        pages += numbers
    return pages


def _range_of(text: str) -> range | None:
    """The pages that "3" or "7-9" stands for."""
    found = re.fullmatch(r"([1-9]\d{0,6})(?:-([1-9]\d{0,6}))?", text)
    if found is None:
        return None
    first, last = found[1], found[2] or found[1]
    return range(int(first), int(last) + 1)
