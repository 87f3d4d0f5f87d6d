"""Check tasks and their files without starting an agent, and exit with the worst verdict."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Literal

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import OF_STATUS, Exit, worst
from prespawn.cli.options import options_of, prompt_from_stdin, take_id_from_environment
from prespawn.core.errors import UsageError
from prespawn.core.records import Report
from prespawn.files.task_files import TaskFiles, load_task_files
from prespawn.report.cases import Case, case_of_check, case_of_error
from prespawn.report.terminal import say
from prespawn.report.text import report_lines
from prespawn.runner.check import check_task
from prespawn.task.load import Options, load_task

EXAMPLE = """
prespawn check task.yaml
prespawn check --prompt "Summarise q3.pdf" --model claude-sonnet-5 --format json
prespawn check task.yaml --agent claude --sidecar-dir texts --addendum-file addendum.txt
prespawn check --static tasks/*.yaml --format github
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tasks", nargs="*", metavar="TASK.yaml", help="task files, or folders of them")
    parsing.add_task_flags(parser)
    parser.add_argument("--static", action="store_true", help="for CI: ask no server, run no script, record nothing")
    parser.add_argument("--addendum-file", metavar="FILE", help="write the text for the system prompt here")
    parser.add_argument("--agent", metavar="CLIENT", help="judge for this client, which you will start yourself")
    parser.add_argument("--sidecar-dir", metavar="DIR", help="put texts and copies here, where your agent may read")
    parsing.add_format(parser, *parsing.CI_FORMATS)
    parser.set_defaults(intermixed=True)


def execute(arguments: Namespace) -> int:
    take_id_from_environment(arguments)
    output.check_writable(arguments.addendum_file, "--addendum-file")
    prompt_from_stdin(arguments)
    checks = _Checks(arguments)
    for file in checks.tasks:
        checks.check(file)
    if arguments.format in parsing.CI_FORMATS:
        output.emit_for_ci(arguments.format, checks.cases)
    if checks.errors:
        return Exit.USAGE
    return worst(OF_STATUS[report.status] for report in checks.reports.values())


def _load(arguments: Namespace, options: Options) -> TaskFiles:
    """A task that is made of flags alone has "" for its file."""
    if not arguments.tasks:
        try:
            return TaskFiles({"": load_task(None, options)}, {})
        except UsageError as error:
            return TaskFiles({}, {"": str(error)})
    loaded = load_task_files(arguments.tasks, options)
    if len(loaded.tasks) + len(loaded.errors) > 1 and (arguments.id or arguments.addendum_file):
        raise UsageError("--id and --addendum-file are for one task at a time")
    return loaded


def _mode(arguments: Namespace) -> Literal["check", "verdict", "static"]:
    if arguments.static:
        return "static"
    return "check" if arguments.addendum_file or arguments.sidecar_dir or arguments.format == "json" else "verdict"


class _Checks:
    """The tasks and their verdicts, by file. One bad file does not keep the others from their verdicts."""

    def __init__(self, arguments: Namespace) -> None:
        self._arguments, self._options = arguments, options_of(arguments)
        self.tasks, errors = _load(arguments, self._options)
        self.reports: dict[str, Report] = {}
        self.errors: dict[str, str] = {}
        for file, message in errors.items():
            self._fail(file, message)

    def check(self, file: str) -> None:
        arguments, task = self._arguments, self.tasks[file]
        others = [other for other in self.tasks.values() if other is not task] if arguments.static else []
        try:
            with output.plugins_to_stderr():
                report = check_task(
                    task,
                    self._options,
                    mode=_mode(arguments),
                    force=arguments.force,
                    promised=others,
                    agent=arguments.agent,
                    sidecar_dir=arguments.sidecar_dir,
                )
        except UsageError as error:
            self._fail(file, str(error))
            return
        self.reports[file] = report
        if arguments.addendum_file:
            output.write_file(arguments.addendum_file, report.addendum)
        if arguments.format not in parsing.CI_FORMATS:
            output.emit(arguments.format, report, report_lines(report))

    def cases(self, root: Path) -> list[Case]:
        invalid = [case_of_error(message, file or ".", root) for file, message in self.errors.items()]
        return invalid + [case_of_check(report, self.tasks[file], file, root) for file, report in self.reports.items()]

    def _fail(self, file: str, message: str) -> None:
        if message not in self.errors.values():  # an error in prespawn.yaml is every task's
            say(message)
        self.errors[file] = message
