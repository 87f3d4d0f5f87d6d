"""Validate PDFs, images and office files, for CI. Exits 3 on a blocking finding."""

import os
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from prespawn.ci.scan import scan
from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import OF_STATUS
from prespawn.core.errors import UsageError
from prespawn.report.cases import cases_of_scan
from prespawn.report.progress import ProgressBar, progress_bar
from prespawn.report.terminal import tell
from prespawn.report.text import scan_lines, scan_summary_lines

EXAMPLE = """
prespawn scan docs/
git ls-files -z '*.pdf' | prespawn scan - --baseline .prespawn-baseline.json --format github
"""

_MAX_LIST_BYTES = 256 * 1024**2
_BAR_STEPS = 200  # drawing the bar takes longer than checking a file


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, folders and globs; - reads a list of files from stdin")
    add("--include", metavar="GLOB", action="append", default=[], help="only files that match, of any type")
    add("--exclude", metavar="GLOB", action="append", default=[], help="leave out files that match")
    parsing.add_model_flags(parser)
    add("--deep", action="store_true", help="check as a task does: every object and frame, also outside the pages")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--jobs", "-j", metavar="N", type=parsing.count, help="worker processes (default: the usable CPUs)")
    add("--baseline", metavar="FILE", help="leave out the findings that this file accepts")
    add(
        "--write-baseline",
        metavar="FILE",
        nargs="?",
        const="",
        help="accept all present findings, in FILE or in the baseline in force",
    )
    add("--shard", metavar="I/N", type=parsing.shard, default=(1, 1), help="scan only the I-th of N parts")
    add("--allow-empty", action="store_true", help="finding no files is not an error")
    parsing.add_format(parser, *parsing.CI_FORMATS)
    parser.set_defaults(intermixed=True)


def execute(arguments: Namespace) -> int:
    flags = dict(vars(arguments))
    for name in ("format", "paths", "intermixed"):  # the others are the keywords of `scan`
        del flags[name]
    if not arguments.paths:
        raise UsageError("give the files or folders to scan, or - to read a list from stdin")
    if arguments.write_baseline == "":
        flags["write_baseline"] = arguments.baseline or True
    if isinstance(flags["write_baseline"], str):
        output.check_writable(flags["write_baseline"], "--write-baseline")
    paths: list[str] = []
    for path in arguments.paths:
        paths += _listed_on_stdin() if path == "-" else [path]
    with output.plugins_to_stderr(), progress_bar("scanning") as bar:
        report = scan(paths, progress=partial(_show_progress, bar), **flags)
    if arguments.format in parsing.CI_FORMATS:
        output.emit_for_ci(arguments.format, partial(cases_of_scan, report))
        tell(scan_summary_lines(report))
    else:
        output.emit(arguments.format, report, scan_lines(report))
    return OF_STATUS[report.status]


def _listed_on_stdin() -> list[str]:
    """One name a line, or between NULs as `find -print0` writes them."""
    data = sys.stdin.buffer.read(_MAX_LIST_BYTES + 1)
    if len(data) > _MAX_LIST_BYTES:
        raise UsageError("the list of files on stdin is past the limit of 256 MiB")
    text = data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        return [name for name in text.split("\0") if name.strip()]
    return [_as_meant(line) for line in text.replace("\r", "\n").split("\n") if line.strip()]


def _as_meant(line: str) -> str:
    """A name that exists is taken as it stands. Otherwise spaces round it go, and so does git's quoting."""
    if os.path.lexists(line):
        return line
    name = line.strip()
    if len(name) > 1 and name[0] == name[-1] == '"' and not name.endswith('\\"'):
        try:
            return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
        except UnicodeError:
            return name
    return name


def _show_progress(bar: ProgressBar, done: int, total: int) -> None:
    if done % (total // _BAR_STEPS + 1) == 0:
        bar.show(done, total)
