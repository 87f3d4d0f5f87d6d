"""The `hook` command as the background gate carries it out, for a process that is not its own."""

from pathlib import Path

from prespawn.cli import hook, parsing
from prespawn.cli.options import options_of
from prespawn.gate.resident.conversations import Conversations
from prespawn.gate.resident.hook_process import captured_output
from prespawn.gate.resident.server import HookRequest
from prespawn.report.terminal import say
from prespawn.state.host import Host

CONVERSATIONS = Conversations()

_PARSER = parsing.parser_for("hook", "", "")
hook.add_arguments(_PARSER)


def answer(request: HookRequest) -> tuple[str, str]:
    """The hook's stdout and stderr."""
    arguments = parsing.parse(_PARSER, request.words)
    host = Host(Path(request.folder), request.env, say, request.pid)
    with captured_output() as stderr:
        options = options_of(arguments)
        reply = CONVERSATIONS.answer_event(arguments.agent, request.event, arguments.task, options, host)
    return hook.as_output(reply), stderr.getvalue()
