"""Following the transcript that Codex writes, for what its hooks leave out."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from prespawn_builtin.agents.fields import Json, prose, table, text
from prespawn_builtin.agents.outputs import looks_refused

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)


class Ending(NamedTuple):
    call_id: str
    output: str
    failed: bool | None  # None while the command is still running
    ends_turn: bool  # outputs are written once all the calls of their turn have returned


class Rollout:
    def __init__(self, path: str) -> None:
        self._path = path
        self._offset = os.path.getsize(path) if os.path.isfile(path) else 0  # a resumed session's past is no news
        self.has_calls = False  # until it does, the file may be missing or in a format that we don't know

    def read_on(self) -> Iterator[Ending]:
        """How calls have ended since the last time."""
        for row in self._new_rows():
            payload = table(row, "payload")
            kind, item = text(payload.get("type")), table(payload, "item")
            if kind in ("function_call", "custom_tool_call"):
                self.has_calls = True
            elif kind in ("function_call_output", "custom_tool_call_output"):
                yield _ending_of_output(payload)
            elif kind == "item_completed" and item.get("status") in ("completed", "failed"):
                output = prose([item.get(key) for key in ("aggregated_output", "stderr")])
                output = output or text(table(item, "error").get("message"))
                yield Ending(text(item.get("id")), output, item["status"] == "failed", ends_turn=False)

    def _new_rows(self) -> Iterator[object]:
        if not os.path.isfile(self._path):
            return
        with open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                try:
                    yield msgspec.json.decode(line)
                except (ValueError, RecursionError):
                    continue


def _ending_of_output(payload: Json) -> Ending:
    call_id, whole = text(payload.get("call_id")), prose(payload.get("output"))
    header, _, output = whole.partition("Output:\n")
    if code := _EXIT_CODE.search(header):
        return Ending(call_id, output, code[1] != "0", ends_turn=True)
    return Ending(call_id, whole, None if "Process running" in header else looks_refused(whole), ends_turn=True)
