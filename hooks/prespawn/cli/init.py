"""Write a starter prespawn.yaml, whose values every task below it inherits."""

from argparse import ArgumentParser, Namespace

from prespawn.cli.exit_codes import Exit
from prespawn.core.errors import UsageError
from prespawn.report.terminal import write
from prespawn.report.text import table
from prespawn.state.places import PROJECT_FILES
from prespawn.task.layers import presets

EXAMPLE = "prespawn init"

_STARTER = """\
# Every key is optional, and a task file may set any of them too. `prespawn explain {name}` shows the result.

# The presets:
{presets}
# extends: [claude]
convert: true  # also OCR, shrink or rebuild a file that the model cannot take; copies that lose nothing are the default
idle_timeout: 15m  # ends an attempt that has gone silent; a running tool or a busy agent is not silent
# model: sonnet
# forbid_tool_on_extension: {{write: [.lock]}}
# system_prompt_addendum: Quote page numbers.
# ignore_inputs: [tests/fixtures/**]
# password_env: {{"statements/*.pdf": BANK_PASSWORD}}
# timeout: 30m
# retry: {{max_attempts: 3}}
# verify: {{test_command: pytest -q}}
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default=PROJECT_FILES[0], metavar="FILE", help=f"default: {PROJECT_FILES[0]}"
    )


def execute(arguments: Namespace) -> int:
    summaries = [(name, path.read_text("utf-8").partition("\n")[0].lstrip("# ")) for name, path in presets().items()]
    try:
        with open(arguments.file, "x", encoding="utf-8") as file:
            file.write(_STARTER.format(name=PROJECT_FILES[0], presets="\n".join(table(summaries, "#   "))))
    except FileExistsError:
        raise UsageError(f"{arguments.file} exists already, and was left as it is") from None
    write([f"wrote {arguments.file}; try `prespawn check --prompt 'Summarise report.pdf'`"])
    return Exit.OK
