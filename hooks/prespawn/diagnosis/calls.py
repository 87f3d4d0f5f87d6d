"""The record of an attempt's tool calls: what each could open, and how it ended."""

import re
from typing import Literal

from msgspec import Struct

from prespawn.conversation.tools import as_declared
from prespawn.core.events import Refused, ToolCall, ToolResult
from prespawn.core.task import Task
from prespawn.diagnosis.openings import Opening, opening_of
from prespawn.loop_guard.actions import action_of
from prespawn.loop_guard.effects import script_of

_MOST_ENTRIES = 20_000  # past this the record is incomplete, and proves nothing
_MOST_REFUSALS = 50
MOST_CHANGES = 20
_LONGEST_CHANGE = 2000  # characters; it is masked before it is cut further
_START = 400  # characters of a result that say why the call failed

# How clients say that their own permissions refused a call, in the order: Claude Code, Gemini CLI, Qwen Code, OpenCode,
# Copilot CLI, Codex.
_REFUSAL = (
    r"denied by your permission settings|Permission to \w+ .{0,200} (has been denied|has not been granted)"
    r"|requested permissions to|requires? (explicit |manual )?approval|was blocked\. For security"
    r"|Path not in workspace|denied by policy|ignored by configured ignore patterns"
    r"|requires permission to use"
    r"|rejected permission to use|specified a rule which prevents you"
    r"|Permission denied because"
    r"|approval request failed|patch rejected|Permission denied \(os error|Read-only file system"
)
_DEAD_SANDBOX = r"(?m)^(bwrap|sandbox-exec): .*|.*LandlockRestrict.*"

Fate = Literal["open", "ok", "failed", "denied", "refused", "not-installed"]


class Entry(Struct):
    """All the calls that open the same things. The hooks and the stream may both report one of them."""

    fate: Fate = "open"  # of the latest; "denied" is by the gate, and "refused" by the client
    reason: str = ""
    successes: int = 0
    order: int = 0  # of the latest news of it

    @property
    def may_have_run(self) -> bool:
        return self.successes > 0 or self.fate in ("open", "failed")


class CallLog:
    """`entries` are kept only with `for_inputs`, since taking a command apart costs time."""

    def __init__(self, task: Task, *, for_inputs: bool) -> None:
        self.entries: dict[Opening, Entry] = {}
        self.is_whole = True
        self.order = 0
        self.has_calls = False
        self.shows_sub_agents = False
        self.changes: dict[str, None] = {}  # the last calls that may have changed something, in words
        self.refusals: dict[object, Refused] = {}
        self.last_refusal: Refused | None = None  # if nothing has succeeded since
        self._task, self._for_inputs = task, for_inputs
        self._denied: set[object] = set()
        self._sandbox_fault: str | None = None
        self._has_run_a_command = False

    @property
    def dead_sandbox(self) -> str | None:
        """The sandbox's own complaint, if it has kept every command from running."""
        return None if self._has_run_a_command else self._sandbox_fault

    @property
    def possible_writes(self) -> list[str]:
        """The words of each call that may have written a file."""
        ran = [opening for opening, entry in self.entries.items() if entry.may_have_run]
        return [opening.words for opening in ran if opening.scope != "text"]

    def note_call(self, call: ToolCall, *, in_stream: bool) -> None:
        """A stream may show a call after the hooks have told how it ended, so it reopens nothing."""
        self.has_calls |= not call.attached
        self._note_change(call)
        entry = self._entry(call)
        if entry and not (in_stream and entry.order):
            self._update(entry, "open")

    def note_result(self, result: ToolResult) -> None:
        call = result.call
        reason = result.output[:_START].removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        fate: Fate = "failed" if result.failed or result.interrupted else "ok"
        if result.denied:
            fate = "denied"
            self.changes.pop(_in_words(call), None)
            if len(self._denied) < _MOST_ENTRIES:
                self._denied.add(_identity(call))
        elif result.failed and re.search(_REFUSAL, reason) and not reason.startswith("Exit code"):
            self.note_refusal(Refused(call=call, reason=reason))
            if "Read-only" not in reason:  # such a command did run
                return
        elif call.command is not None:
            self._note_command(result)
            fate = "not-installed" if result.failed and _is_not_installed(call.command, reason) else fate
        if fate == "ok":
            self.last_refusal = None
        entry = self._entry(call)
        if entry and not (fate == "failed" and entry.fate in ("denied", "refused")):
            entry.successes += fate == "ok"
            self._update(entry, fate, reason)

    def note_refusal(self, refusal: Refused) -> None:
        """Clients list the gate's denials among their own, and repeat their own at the end."""
        identity = _identity(refusal.call)
        if identity in self._denied or (identity in self.refusals and not refusal.reason):
            return
        if len(self.refusals) < _MOST_REFUSALS:
            self.refusals[identity] = refusal
        self.last_refusal = refusal
        entry = self._entry(refusal.call)
        if entry:
            self._update(entry, "refused", refusal.reason)

    def _note_change(self, call: ToolCall) -> None:
        if call.attached or _identity(call) in self._denied:
            return
        if "change" in action_of(call.tool, call, self._task.tools).effects:
            self.changes[_in_words(call)] = None
        if len(self.changes) > MOST_CHANGES:
            del self.changes[next(iter(self.changes))]

    def _note_command(self, result: ToolResult) -> None:
        fault = re.search(_DEAD_SANDBOX, result.output[:_START]) if result.failed else None
        if fault and fault[0].partition(":")[0] not in (result.call.command or ""):
            self._sandbox_fault = fault[0]
        else:
            self._has_run_a_command = True

    def _entry(self, call: ToolCall) -> Entry | None:
        if not self._for_inputs:
            return None
        self.shows_sub_agents |= call.actor is not None
        opening = opening_of(as_declared(call, self._task.tools), str(self._task.workdir), self._task.tools)
        if not (opening.shown or opening.scope):
            return None
        if opening not in self.entries and len(self.entries) >= _MOST_ENTRIES:
            self.is_whole = False
            return None
        return self.entries.setdefault(opening, Entry())

    def _update(self, entry: Entry, fate: Fate, reason: str = "") -> None:
        self.order += 1
        entry.fate, entry.reason, entry.order = fate, reason, self.order


def subject_of(call: ToolCall) -> str:
    """The command, or the files that the call names."""
    return call.command or " ".join((*call.reads, *call.writes))


def _is_not_installed(command: str, output: str) -> bool:
    """Whether the command is a single program, which the shell did not find."""
    alone = re.fullmatch(r"([\w.-]+) [^;|&\n]*(?:2>&1)?", script_of(command).strip())
    return alone is not None and re.search(rf"\b{re.escape(alone[1])}: (command )?not found", output) is not None


def _in_words(call: ToolCall) -> str:
    return f"{call.tool} {subject_of(call) or call.input}"[:_LONGEST_CHANGE]


def _identity(call: ToolCall) -> object:
    """The same for each report of one call, though one may give a whole path and another only a part, or no id."""
    return (call.command or " ".join(path.rpartition("/")[2] for path in (*call.reads, *call.writes))) or call.tool
