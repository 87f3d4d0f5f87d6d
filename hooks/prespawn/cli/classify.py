"""Print the failure class of a finished run, or "none"."""

import os
from argparse import ArgumentParser, Namespace

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import take_id_from_environment
from prespawn.report.terminal import say, tell
from prespawn.report.text import failure_lines, finding_lines
from prespawn.runner.classify import classify

EXAMPLE = """
prespawn classify --raw-stream agent.out --exit-code 1 --id q3-summary
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--raw-stream", metavar="FILE", required=True, help="the agent's output; - reads stdin")
    parser.add_argument("--raw-stderr", metavar="FILE", help="its stderr, if that was kept apart")
    parser.add_argument("--exit-code", metavar="N", type=int, required=True)
    parser.add_argument("--id", help="record the attempt for this task, and run the post-run hooks")
    parsing.add_format(parser)


def execute(arguments: Namespace) -> int:
    take_id_from_environment(arguments)
    stream = "/dev/stdin" if arguments.raw_stream == "-" else arguments.raw_stream
    if not arguments.exit_code and not os.path.exists(stream):
        say(f"{stream} does not exist, so only the exit code was judged")
    with output.plugins_to_stderr():
        result = classify(
            stream,
            arguments.exit_code,
            raw_stderr=arguments.raw_stderr,
            id=arguments.id,
            state_dir=arguments.state_dir,
            cache_dir=arguments.cache_dir,
        )
    # The class alone is on stdout, so that `$(prespawn classify ...)` is all that a shell needs.
    output.emit(arguments.format, result, [result.failure_class or "none"])
    if arguments.format == "text":
        tell([*failure_lines(result), *finding_lines(result.findings)])
    if arguments.format == "text" and not arguments.id:  # with an id they were said as the attempt ended
        for warning in result.warnings:
            say(f"warning: {warning}")
    return Exit.OK
