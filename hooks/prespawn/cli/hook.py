"""Answer one of an agent's hook events from stdin. `install` sets this up.

A denial is JSON with exit code 0, a pass is silence, and a fault exits 2, which the agent takes for a denial.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from prespawn.cli import parsing
from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.gate.hook import answer_event
from prespawn.gate.limits import MAX_EVENT_BYTES
from prespawn.gate.resident.conversations import Conversations
from prespawn.state.host import Host

EXAMPLE = """
echo '{"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "q3.pdf"}}' |
  prespawn hook claude --policy documents-as-text
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--task", metavar="TASK.yaml", help="looked for in the agent's project, then above")
    parser.add_argument(
        "--resident", action="store_true", help="answer through a background gate, and start one if there is none"
    )
    parsing.add_model_flags(parser)


def execute(arguments: Namespace) -> int:
    """With `--resident` this is reached only when the background gate gave no answer."""
    event = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    question = (arguments.agent, event, arguments.task, options_of(arguments), Host.this_process())
    with redirect_stdout(sys.stderr):
        if arguments.resident:
            conversations = Conversations()
            reply = conversations.answer_event(*question)
            conversations.record()
        else:
            reply = answer_event(*question)
    sys.stdout.write(as_output(reply))
    return Exit.OK


def as_output(reply: str) -> str:
    return f"{reply}\n" if reply else ""
