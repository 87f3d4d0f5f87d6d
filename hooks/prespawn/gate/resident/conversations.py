"""What the background gate remembers of each agent's conversation: enough to warn of loops, and to record denials.

The policy is not among it. Each event gets a new task and session, as it would from a hook on its own.
"""

import json
import threading
from collections import OrderedDict
from contextlib import nullcontext, suppress

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Report
from prespawn.core.secrets import masked
from prespawn.core.task import Task
from prespawn.core.text import printable
from prespawn.gate.hook import answer_in, is_under_run, open_hook_session
from prespawn.gate.hook_project import load_hooked_task
from prespawn.gate.resident.hook_process import as_the_hooks_process
from prespawn.gate.watch import Watch
from prespawn.plugins.agent import Agent
from prespawn.plugins.installed import entry_points
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import Session
from prespawn.state.host import Host
from prespawn.state.ledger import CheckedTask, now
from prespawn.task.load import Options

_MOST_CONVERSATIONS = 256  # the one that has been quiet for longest is forgotten
_MOST_ENTRIES = 100  # denials and warnings in one attempt, which is written anew for each


class Conversations:
    """It is called on many threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: OrderedDict[str, _Conversation] = OrderedDict()

    def answer_event(self, agent_name: str, data: bytes, task_file: str | None, options: Options, host: Host) -> str:
        """Like the function of this name, with the memory of the conversation's earlier events."""
        task, project = load_hooked_task(agent_name, data, task_file, options, host)
        has_users_plugins = task.plugins or entry_points("prespawn")
        with (
            as_the_hooks_process(host.folder, host.env) if has_users_plugins else nullcontext(),
            open_hook_session(agent_name, data, task, options, project) as session,
        ):
            if is_under_run(host):  # which warns of loops, and keeps a record, by itself
                return answer_in(session, adapter_named(session.plugins, agent_name)(), data)
            return self._find(session, agent_name, _session_id(data), task_file).answer(session, data)

    def record(self) -> None:
        """Put the new denials and warnings in the ledger."""
        with self._lock:
            conversations = list(self._known.values())
        for conversation in conversations:
            conversation.record()

    def _find(self, session: Session, agent_name: str, session_id: str, task_file: str | None) -> "_Conversation":
        key = repr((agent_name, session_id, task_file, session.ledger.folder))
        with self._lock:
            if key not in self._known:
                self._known[key] = _Conversation(session, adapter_named(session.plugins, agent_name)(), session_id)
            self._known.move_to_end(key)
            if len(self._known) > _MOST_CONVERSATIONS:
                self._known.popitem(last=False)
            return self._known[key]


class _Conversation:
    """In the ledger it is an attempt of the task `hook-AGENT`, from its first denial or warning on."""

    def __init__(self, session: Session, agent: Agent, session_id: str) -> None:
        self._agent = agent
        self._watch = Watch(session, only_warns=True, can_stop=False)
        self._plugin_settings = _plugin_settings(session.task)
        self._latest = session
        self._recording = threading.Lock()  # apart, so that a slow ledger keeps no agent waiting
        self._ledger_fault: str | None = None
        self._blank = Attempt(status="done", agent=agent.name, evidence=f"session {session_id or 'without an id'}")
        self._attempt = self._blank

    def answer(self, session: Session, data: bytes) -> str:
        with self._watch.lock:
            self._take_up(session)
            self._agent.reported_model = None  # the user may have switched models since an earlier event named one
        return answer_in(session, self._agent, data, self._watch)

    def _take_up(self, session: Session) -> None:
        self._latest = session
        if self._plugin_settings != _plugin_settings(session.task):
            self._plugin_settings = _plugin_settings(session.task)
            self._watch.plugin_state = {}
        if self._ledger_fault:
            session.say(self._ledger_fault)
            self._ledger_fault = None

    def record(self) -> None:
        if not self._watch.denials and not self._watch.warnings:
            return
        with self._recording:
            attempt = self._with_news(self._attempt)
            try:
                attempt = self._write(masked(attempt))
            except UsageError as error:
                self._ledger_fault = f"denials are not being recorded: {error}"
                self._latest.say(self._ledger_fault)  # a hook that the gate answered has gone, so the next is told too
            is_full = len(attempt.denials) + len(attempt.warnings) >= _MOST_ENTRIES
            self._attempt = self._blank if is_full else attempt

    def _with_news(self, attempt: Attempt) -> Attempt:
        with self._watch.lock:
            denials, self._watch.denials = self._watch.denials, []
            warnings, self._watch.warnings = self._watch.warnings, []
        return replace(
            attempt,
            started_at=attempt.started_at or now(),
            ended_at=now(),
            denials=(*attempt.denials, *denials),
            warnings=(*attempt.warnings, *warnings),
        )

    def _write(self, attempt: Attempt) -> Attempt:
        if not attempt.denials and not attempt.warnings:  # another thread has written them
            return attempt
        task, ledger = replace(self._latest.task, id=f"hook-{self._agent.name}"), self._latest.ledger
        if not attempt.number:
            ledger.note_check(Report(task=task.id, status="ready"), CheckedTask(task, Candidate(), fingerprint=""))
        return ledger.note_attempt(task.id, attempt, fingerprint="")


def _session_id(data: bytes) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):  # a garbled event is refused later
        return printable(str(json.loads(data)["session_id"]))[:200]
    return ""


def _plugin_settings(task: Task) -> object:
    """What plugins build their state from. After an edit of these, they begin again."""
    return task.loop_guard, task.tools, task.plugins
