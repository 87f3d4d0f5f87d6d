"""The pre-spawn check."""

from collections.abc import Sequence
from typing import Unpack

from prespawn.core.errors import UsageError
from prespawn.core.records import Report
from prespawn.core.task import Task
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import Router, recorded
from prespawn.preflight.session import open_session
from prespawn.state.host import Host
from prespawn.task.load import Options, TaskSource, load_task, named


def check(task: TaskSource = None, *, static: bool = False, force: bool = False, **options: Unpack[Options]) -> Report:
    """Judge a task, and record the verdict. It is a file's path, a mapping of the same keys, or only keywords.

    The keywords are the command's flags: `id`, `prompt`, `attach`, `ignore_inputs`, `model`, `model_input`, `convert`,
    `workdir`, `policy`, `state_dir` and `cache_dir`. `static` asks no server, runs no script hook and records nothing.
    `force` lifts `input-rejected-before`. Bad inputs are findings in the report; a bad task file raises UsageError.
    """
    return check_task(load_task(task, options), options, static=static, force=force)


def check_task(task: Task, options: Options, *, static: bool, force: bool, promised: Sequence[Task] = ()) -> Report:
    if not (task.id or task.description or task.attachments):
        raise UsageError("nothing to check: give a task file, --prompt or --attach")
    task, host = named(task), Host.this_process()
    plugins = Plugins(task)
    command = AgentCommand.of(task.agent, plugins, host.env) if task.agent else None
    task = command.followed(task) if command else task
    mode = "static" if static else "check"
    with open_session(task, mode, options, host=host, plugins=plugins, command=command) as session:
        return recorded(Router(session, force=force, promised=promised).choose()).report
