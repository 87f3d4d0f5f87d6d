"""The pre-spawn check."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, Unpack

from prespawn.core.errors import UsageError
from prespawn.core.records import Report
from prespawn.core.task import Task
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import AgentCommand, adapter_named
from prespawn.preflight.routing import Router, recorded
from prespawn.preflight.session import open_session
from prespawn.state.host import Host
from prespawn.state.places import Place
from prespawn.task.load import Options, TaskSource, load_task, named


def check(
    task: TaskSource = None,
    *,
    agent: str | None = None,
    sidecar_dir: Place = None,
    static: bool = False,
    force: bool = False,
    **options: Unpack[Options],
) -> Report:
    """Judge a task, and record the verdict. It is a file's path, a mapping of the same keys, or only keywords.

    The keywords are the command's flags: `id`, `prompt`, `attach`, `ignore_inputs`, `model`, `model_input`, `convert`,
    `workdir`, `policy`, `state_dir` and `cache_dir`. `static` asks no server, runs no script hook and records nothing.
    `force` lifts `input-rejected-before`. Bad inputs are findings in the report; a bad task file raises UsageError.

    For a caller that starts the agent itself, `agent` names the client, and texts and copies go to `sidecar_dir`.
    """
    loaded = load_task(task, options)
    return check_task(
        loaded, options, mode="static" if static else "check", force=force, agent=agent, sidecar_dir=sidecar_dir
    )


def check_task(
    task: Task,
    options: Options,
    *,
    mode: Literal["check", "verdict", "static"],
    force: bool,
    promised: Sequence[Task] = (),
    agent: str | None = None,
    sidecar_dir: Place = None,
) -> Report:
    if not (task.id or task.description or task.attachments):
        raise UsageError("nothing to check: give a task file, --prompt or --attach")
    task, host = named(task), Host.this_process()
    plugins = Plugins(task)
    client = adapter_named(plugins, agent) if agent else None
    command = AgentCommand.of(task.agent, plugins, host.env) if task.agent else None
    if command and client not in (None, command.adapter):  # the task's own command is not what will be started
        command = None
    task = command.followed(command.described(task)) if command else task
    folder = host.absolute(sidecar_dir) if sidecar_dir else None
    with open_session(task, mode, options, host=host, plugins=plugins, command=command, sidecar_dir=folder) as session:
        if client:
            can = session.can._replace(deny_calls=client.installed_hook(task.root) is not None)
            session = dataclasses.replace(session, agent=client(), can=can)
        return recorded(Router(session, force=force, promised=promised).choose()).report
