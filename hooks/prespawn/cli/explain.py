"""Show a task's merged policy with the origin of each value, and its decision on one tool call."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prespawn.cli import output, parsing
from prespawn.cli.exit_codes import Exit
from prespawn.cli.options import options_of
from prespawn.conversation.tools import command_of, declaration_of, describe_call
from prespawn.core.errors import UsageError
from prespawn.core.events import Decision, ToolCall
from prespawn.core.records import SCHEMA
from prespawn.core.secrets import masked, without_secrets
from prespawn.core.task import Task
from prespawn.gate.gate import Gate
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import following
from prespawn.preflight.session import open_session
from prespawn.report.text import table
from prespawn.task.keys import KEYS
from prespawn.task.load import load_task, named

EXAMPLE = """
prespawn explain task.yaml
prespawn explain task.yaml Bash "cat q3.pdf | head"
"""

_ALWAYS_SHOWN = ("id", "workdir", "references", "enforce", "timeout", "max_rounds", "recover")


class Setting(Struct):
    key: str
    value: Any
    origin: str


class Explanation(Struct, kw_only=True):
    schema: int = SCHEMA
    task: str
    settings: list[Setting]
    decision: str | None = None  # "deny", "would-deny" or "pass"
    reason: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK.yaml")
    parser.add_argument("tool", nargs="?", metavar="TOOL", help="read, write, shell, or a tool's own name")
    parser.add_argument("argument", nargs="?", metavar="ARG", help="a path, a command, or the tool's input as JSON")
    parsing.add_model_flags(parser)
    parsing.add_format(parser)
    parser.set_defaults(intermixed=True)


def execute(arguments: Namespace) -> int:
    if arguments.tool and arguments.argument is None:
        raise UsageError(f"give the path or command that {arguments.tool} is called with")
    options = options_of(arguments)
    task = load_task(arguments.task, options)
    with output.plugins_to_stderr():
        plugins = Plugins(task)
        command = AgentCommand.of(task.agent, plugins, os.environ) if task.agent else None
        task = command.followed(task) if command else task
        explanation = Explanation(task=task.id, settings=list(_settings(task)))
        described = command.described(task) if command else task
        with open_session(named(described), "explain", options, plugins=plugins, command=command) as session:
            if arguments.tool:
                decision = Gate(following(session)).decide(_call(arguments.tool, arguments.argument, task))
                explanation = replace(explanation, decision=_verdict(decision), reason=decision.reason)
    explanation = masked(explanation)
    output.emit(arguments.format, explanation, _lines(explanation))
    return Exit.OK


def _verdict(decision: Decision) -> str:
    if decision.denied:
        return "deny"
    return "would-deny" if decision.denials else "pass"


def _settings(task: Task) -> Iterator[Setting]:
    values = msgspec.to_builtins(task, enc_hook=str)
    values["limits"] |= {"check_seconds": task.check_seconds, "check_memory": task.check_memory}
    values["model"] = [_as_written(candidate) for candidate in values["candidates"]]
    for key in KEYS:
        if key == "forbid_tool_on_extension":
            for tool, extensions in task.forbidden.items():
                for extension in extensions:
                    yield Setting(
                        f"{key}.{tool}", extension.removeprefix("/"), task.origins[f"forbidden.{tool}.{extension}"]
                    )
        elif isinstance(values.get(key), dict):
            for part, value in values[key].items():
                name = f"{key}.{part}"
                if name in task.origins:
                    yield Setting(name, value, task.origins[name])
        elif key in values and (key in task.origins or key in _ALWAYS_SHOWN):
            yield Setting(key, values[key], task.origins.get(key, "default"))


def _as_written(candidate: dict[str, Any]) -> dict[str, Any]:
    """A candidate's environment is given by name only, since it may hold keys."""
    written = candidate | {"for": candidate["serves"], "serves": None, "env": list(candidate["env"])}
    written["endpoint"] = without_secrets(candidate["endpoint"] or "")
    return {key: value for key, value in written.items() if value}


def _call(tool: str, argument: str, task: Task) -> ToolCall:
    """`argument` is the tool's input as JSON, or the one path or command in it."""
    if tool != "shell" and argument.startswith('{"'):
        try:
            return describe_call(tool, json.loads(argument))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the input of {tool} is not JSON: {error}") from None
    declared = declaration_of(tool, task.tools)
    names = [*declared.reads, *declared.writes, declared.command] if declared else []
    if names and names[0]:
        return describe_call(tool, {names[0]: argument})
    is_shell = command_of(tool, argument) is not None
    return describe_call(tool, {"command" if is_shell else "file_path": argument})


def _lines(explanation: Explanation) -> Iterator[str]:
    def shown(value: object) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text if len(text) <= 200 else f"{text[:197]}..."

    yield from table([(setting.key, shown(setting.value), setting.origin) for setting in explanation.settings])
    if explanation.decision:
        yield ""
        yield f"decision: {explanation.decision}"
        yield from (f"  {line}" for line in (explanation.reason or "").splitlines())
