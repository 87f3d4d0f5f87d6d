"""Check each task, then start its agent under the gate, and classify and record the run."""

import os
import signal
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import OF_STATUS, Exit
from prespawn.cli.options import options_of, prompt_from_stdin, take_id_from_environment
from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.plugins.agent import Launch
from prespawn.plugins.calling import Plugins
from prespawn.report.terminal import tell
from prespawn.report.text import last_word_lines
from prespawn.runner.run import Connections, run_task
from prespawn.task.load import load_task
from prespawn.task.shapes import read_dollars

EXAMPLE = """
prespawn run task.yaml -- claude -p '{prompt}' --output-format stream-json --verbose
prespawn run --policy documents-as-text -- codex exec "Summarise q3.pdf"
prespawn run tasks/ --jobs 4 --skip-done
prespawn run task.yaml --each 'inbox/*' --skip-done
"""
_BATCH_FLAGS = ("each", "jobs", "shard", "skip_done", "only_failed", "dry_run", "max_cost")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [TASK.yaml...] [FLAGS] [-- AGENT...]"
    parser.add_argument("tasks", nargs="*", default=[], metavar="TASK.yaml", help="task files, or folders of them")
    parsing.add_task_flags(parser)
    parser.add_argument("--timeout", metavar="TIME", help="for the whole run, such as 90s or 30m")
    parser.add_argument("--agent", metavar="NAME", help="which agent the command starts, when that cannot be seen")
    parser.add_argument("--interactive", action=BooleanOptionalAction, help="whether the agent gets the terminal")
    parser.add_argument("--no-placeholders", action="store_true", help="leave {prompt} and its kin in AGENT as text")
    parser.add_argument("--report", metavar="FILE", help="write each task's record here, as a line of JSON")
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="on stderr; a batch's JSON on stdout"
    )
    batch = parser.add_argument_group("batches")
    batch.add_argument("--each", metavar="GLOB", action="append", help="one task for each file: {file} and {stem}")
    batch.add_argument("--jobs", "-j", metavar="N", type=parsing.count, help="tasks to run at once (default: 1)")
    batch.add_argument("--shard", metavar="I/N", type=parsing.shard, help="run only the I-th of N parts")
    batch.add_argument("--skip-done", action="store_true", help="leave out what is done, if nothing has changed since")
    batch.add_argument("--only-failed", action="store_true", help="leave out what is done, whatever has changed")
    batch.add_argument("--dry-run", action="store_true", help="say which tasks would run and why, and start none")
    batch.add_argument("--max-cost", metavar="USD", type=_dollars, help="start no more tasks past this sum")
    parser.set_defaults(after_dashes=[], intermixed=True)


def _dollars(text: str) -> float:
    try:
        return read_dollars(text)
    except ValueError:
        raise ArgumentTypeError(f'must be an amount above 0, such as 2.50, not "{text}"') from None


def execute(arguments: Namespace) -> int:
    take_id_from_environment(arguments)
    output.check_writable(arguments.report, "--report")
    if _is_a_batch(arguments):
        from prespawn.cli.batch import execute_batch

        return execute_batch(arguments)
    if _is_utility(arguments.after_dashes):
        _become(arguments.after_dashes)
    stdin = prompt_from_stdin(arguments)
    connections = Connections(
        arguments.agent, stdin, arguments.interactive, has_placeholders=not arguments.no_placeholders
    )
    with output.plugins_to_stderr():
        options = options_of(arguments)
        task = load_task(arguments.tasks[0] if arguments.tasks else None, options)
        result = run_task(task, arguments.after_dashes, options, connections, force=arguments.force)
    record = result.record
    tell([to_json(record)] if arguments.format == "json" else last_word_lines(record))
    output.write_report(arguments.report, [to_json(record)])
    if result.signal and record.status == "interrupted":
        return Exit.SIGNALLED + result.signal
    return OF_STATUS[record.status]


def _is_utility(command: Sequence[str]) -> bool:
    """No task is loaded for this, so a host's probe of the version works whatever the project's files hold."""
    if not command:
        return False
    launch = Launch(command=tuple(command), env=dict(os.environ), cwd=Path())
    with output.plugins_to_stderr():
        return any(adapter().is_utility(launch) for adapter in Plugins().agents.values() if adapter.runs(command))


def _become(command: Sequence[str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the client would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise UsageError(f'cannot start "{command[0]}": {error.strerror}') from None


def _is_a_batch(arguments: Namespace) -> bool:
    """A batch's flag makes one even of a single file, so that a glob behaves alike however many files it matches."""
    if any(getattr(arguments, flag) for flag in _BATCH_FLAGS):
        return True
    return len(arguments.tasks) > 1 or any(map(os.path.isdir, arguments.tasks))
