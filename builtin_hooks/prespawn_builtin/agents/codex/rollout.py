"""Following the transcript that Codex writes, for what its hooks leave out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from prespawn_builtin.agents.kit.fields import Json, object_at, prose, text
from prespawn_builtin.agents.kit.following import Follower
from prespawn_builtin.agents.kit.outputs import looks_refused, output_of

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)


class CallEnding(NamedTuple):
    call_id: str
    output: str
    failed: bool | None  # None while the command is still running
    ends_turn: bool  # outputs are written once all the calls of their turn have returned


class Script(NamedTuple):
    """Newer models reach every tool through JavaScript. A script fires no hook itself: only the calls in it do."""

    call_id: str
    source: str


class Rollout(Follower):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.has_calls = False  # until it does, the file may be missing or in a format that we don't know

    def read_on(self) -> Iterator[Script | CallEnding]:
        """The scripts that have begun since the last time, and how calls have ended."""
        for row in self.new_rows():
            payload = object_at(row, "payload")
            kind, item = text(payload.get("type")), object_at(payload, "item")
            if kind in ("function_call", "custom_tool_call"):
                self.has_calls = True
                if kind == "custom_tool_call" and payload.get("name") == "exec":
                    yield Script(text(payload.get("call_id")), text(payload.get("input")))
            elif kind in ("function_call_output", "custom_tool_call_output"):
                yield _ending_of_output(payload)
            elif kind == "item_completed" and item.get("status") in ("completed", "failed"):
                output = prose([item.get(key) for key in ("aggregated_output", "stderr")])
                output = output or text(object_at(item, "error").get("message"))
                yield CallEnding(text(item.get("id")), output, item["status"] == "failed", ends_turn=False)


def _ending_of_output(payload: Json) -> CallEnding:
    call_id, whole = text(payload.get("call_id")), output_of(payload.get("output"))
    header, _, output = whole.partition("Output:\n")
    code = _EXIT_CODE.search(header)
    if code:
        return CallEnding(call_id, output, code[1] != "0", ends_turn=True)
    if header.startswith("Script "):
        return CallEnding(call_id, output.strip(), header.startswith("Script failed"), ends_turn=True)
    if "Process running" in header:
        return CallEnding(call_id, whole, None, ends_turn=True)
    return CallEnding(call_id, whole, looks_refused(whole), ends_turn=True)
