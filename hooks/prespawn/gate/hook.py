"""Answering one event of an installed hook, with no wrapper."""

import dataclasses
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

import msgspec
from msgspec.structs import replace

from prespawn.core.events import Decision, Event, Round, ToolCall, ToolResult
from prespawn.core.task import Task
from prespawn.gate.gate import Gate
from prespawn.gate.hook_events import HookHandler
from prespawn.gate.hook_project import load_hooked_task
from prespawn.gate.watch import Watch
from prespawn.plugins.agent import Agent, Json
from prespawn.plugins.calling import Plugins
from prespawn.preflight.addendum import addendum_for, stand_ins_in, unchecked_report
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.routing import following
from prespawn.preflight.session import Session, open_session
from prespawn.state.host import Host
from prespawn.task.load import Options


def answer_event(agent_name: str, data: bytes, task_file: str | None, options: Options, host: Host) -> str:
    """The reply to the event in `data`. `host` is the hook's process, in whatever folder the agent has moved to."""
    task, project = load_hooked_task(agent_name, data, task_file, options, host)
    with open_hook_session(agent_name, data, task, options, project) as session:
        return answer_in(session, adapter_named(session.plugins, agent_name)(), data)


def open_hook_session(
    agent_name: str, data: bytes, task: Task, options: Options, project: Host
) -> AbstractContextManager[Session]:
    """With its texts and copies in the client's own folder, if it has one for them."""
    plugins, folder = Plugins(task), None
    with suppress(ValueError, RecursionError):  # a garbled event is refused later
        folder = adapter_named(plugins, agent_name).sidecar_folder(msgspec.json.decode(data, type=Json))
    return open_session(task, "hook", options, host=project, plugins=plugins, sidecar_dir=folder)


def answer_in(session: Session, agent: Agent, data: bytes, watch: Watch | None = None) -> str:
    """`watch` has the conversation's earlier events. Without one, no event is remembered and no denial is kept."""
    gate = Gate(following(dataclasses.replace(session, agent=agent)), watch)
    return _InstalledHook(gate, remembers=watch is not None).reply(agent, data)


def is_under_run(host: Host) -> bool:
    return os.path.exists(host.env.get("PRESPAWN_GATE", ""))


class _InstalledHook(HookHandler):
    def __init__(self, gate: Gate, *, remembers: bool) -> None:
        super().__init__(gate)
        self._remembers = remembers

    def take(self, agent: Agent, events: Sequence[Event]) -> Sequence[Event]:
        events = [_without_turn(event) for event in events if not isinstance(event, Round)]
        for event in events if self._remembers else ():
            self.gate.see(event)
        return events

    def decide(self, call: ToolCall) -> Decision:
        return self.gate.admit(call) if self._remembers else self.gate.decide(call)

    def before_reply(self, agent: Agent, payload: Json, decision: Decision, *, is_about_a_tool: bool) -> None:
        session = self.gate.session_for(None)
        if decision.reason and not decision.denied:
            session.say(f"would deny: {decision.reason}")
        if not is_about_a_tool and not is_under_run(session.host):  # a run has sent its own addendum
            agent.addendum, crashes = addendum_for(session, unchecked_report(session))
            for crash in crashes:
                session.say(crash.message)
        prompt = agent.typed_prompt(payload)
        if prompt and not decision.denied:
            # A client may refuse a docx before any tool hook runs, so it is told now where the text is.
            asked = dataclasses.replace(session, task=replace(session.task, description=prompt, attachments=()))
            note = stand_ins_in(asked, unchecked_report(asked))
            agent.warnings += [note] if note else []


def _without_turn(event: Event) -> Event:
    """Installed hooks are not told where a turn ends, so each call counts for itself."""
    if isinstance(event, ToolCall):
        return replace(event, batch=None)
    if isinstance(event, ToolResult):
        return replace(event, call=replace(event.call, batch=None))
    return event
