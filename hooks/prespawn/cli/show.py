"""Show one task: how it stands and why, the agent's answer, its inputs and outputs, and what each attempt took."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import msgspec

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.records import Record
from prespawn.core.text import printable
from prespawn.diagnosis.steps import Steps, steps_of
from prespawn.plugins.calling import Plugins
from prespawn.report.story import story_lines
from prespawn.report.text import table
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder

EXAMPLE = """
prespawn show q3-summary --steps
prespawn show q3-summary --format json | jq -r .answer
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--steps", action="store_true", help="also list each tool call, with its outcome")
    parsing.add_format(parser)


def execute(arguments: Namespace) -> int:
    ledger = Ledger(state_folder(arguments.state_dir))
    record = ledger.record(printable(arguments.id))
    if not arguments.steps:
        output.emit(arguments.format, record, story_lines(record))
        return Exit.OK
    with output.plugins_to_stderr():
        adapters = _plugins_for(record, ledger).agents.values()
        steps = {attempt.number: steps_of(attempt, adapters) for attempt in record.attempts}
    value = msgspec.to_builtins(record)
    for attempt in value["attempts"]:
        attempt.update(steps=steps[attempt["number"]].steps, steps_missing=steps[attempt["number"]].gap)
    output.emit(arguments.format, value, story_lines(record, lambda attempt: _step_lines(steps[attempt.number])))
    return Exit.OK


def _plugins_for(record: Record, ledger: Ledger) -> Plugins:
    """The task's own are imported only if the adapter of its agent is among them."""
    installed = Plugins()
    last_check = ledger.last_check(record.task)
    if last_check and any(attempt.agent and attempt.agent not in installed.agents for attempt in record.attempts):
        return Plugins(last_check[1].task)
    return installed


def _step_lines(found: Steps) -> Iterator[str]:
    yield f"  steps: {found.gap}" if found.gap else f"  steps: {len(found.steps):,}"
    tools = [f"{step.tool} (sub-agent)" if step.actor else step.tool for step in found.steps]
    rows = [(step.outcome, tool, step.subject) for step, tool in zip(found.steps, tools, strict=True)]
    for step, line in zip(found.steps, table(rows, "    "), strict=True):
        yield line
        if step.reason:
            yield f"      {step.reason}"
