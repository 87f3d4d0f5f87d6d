"""Check each task, then start its agent under the gate, and classify and record the run."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import OF_STATUS, Exit
from prespawn.cli.options import options_of, prompt_from_stdin
from prespawn.core.codec import to_json
from prespawn.report.terminal import tell
from prespawn.report.text import last_word_lines
from prespawn.runner.run import Connections, run_task
from prespawn.task.load import load_task

EXAMPLE = """
prespawn run task.yaml -- claude -p '{prompt}' --output-format stream-json --verbose
prespawn run --policy documents-as-text -- codex exec "Summarise q3.pdf"
prespawn run tasks/ --jobs 4 --skip-done
prespawn run task.yaml --each 'inbox/*' --skip-done
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [TASK.yaml...] [FLAGS] [-- AGENT...]"
    parser.add_argument("tasks", nargs="*", default=[], metavar="TASK.yaml", help="task files, or folders of them")
    parsing.add_task_flags(parser)
    parser.add_argument("--timeout", metavar="TIME", help="for the whole run, such as 90s or 30m")
    parser.add_argument("--agent", metavar="NAME", help="which agent the command starts, when that cannot be seen")
    parser.add_argument("--interactive", action=BooleanOptionalAction, help="whether the agent gets the terminal")
    parser.add_argument("--report", metavar="FILE", help="write each task's record here, as a line of JSON")
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="on stderr; a batch's JSON on stdout"
    )
    batch = parser.add_argument_group("batches")
    batch.add_argument("--each", metavar="GLOB", action="append", help="one task for each file: {file} and {stem}")
    batch.add_argument("--jobs", "-j", metavar="N", type=parsing.count, help="tasks to run at once (default: 1)")
    batch.add_argument("--shard", metavar="I/N", type=parsing.shard, help="run only the I-th of N parts")
    batch.add_argument("--skip-done", action="store_true", help="leave out what is done, if nothing has changed since")
    parser.set_defaults(after_dashes=[], intermixed=True)


def execute(arguments: Namespace) -> int:
    output.check_writable(arguments.report, "--report")
    if _is_a_batch(arguments):
        from prespawn.cli.batch import execute_batch

        return execute_batch(arguments)
    stdin = prompt_from_stdin(arguments)
    connections = Connections(arguments.agent, stdin, arguments.interactive)
    with output.plugins_to_stderr():
        options = options_of(arguments)
        task = load_task(arguments.tasks[0] if arguments.tasks else None, options)
        result = run_task(task, arguments.after_dashes, options, connections, force=arguments.force)
    record, signal = result.record, result.signal
    tell([to_json(record)] if arguments.format == "json" else last_word_lines(record))
    output.write_report(arguments.report, [to_json(record)])
    return Exit.SIGNALLED + signal if signal else OF_STATUS[record.status]


def _is_a_batch(arguments: Namespace) -> bool:
    """A batch's flag makes one even of a single file, so that a glob behaves alike however many files it matches."""
    if arguments.each or arguments.jobs or arguments.shard or arguments.skip_done:
        return True
    return len(arguments.tasks) > 1 or any(map(os.path.isdir, arguments.tasks))
