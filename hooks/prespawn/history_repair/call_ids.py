"""Giving each tool call an id of its own. Some gateways and open models use one id for several."""

from collections import defaultdict, deque
from itertools import chain, count
from typing import Any

from prespawn.conversation.blocks import type_of

_KEPT_OF_AN_ID = 32  # OpenAI takes 40 characters
# A block's "type", or its only key -> the key of its id
_CALLS = {"tool_use": "id", "toolUse": "toolUseId", "function_call": "call_id", "custom_tool_call": "call_id"}
_RESULTS = {
    "tool_result": "tool_use_id",
    "toolResult": "toolUseId",
    "function_call_output": "call_id",
    "custom_tool_call_output": "call_id",
}


class CallIds:
    """The later calls with an id are renamed. Results go to such calls in order, so this comes after pairing.

    Some providers let a later message use an id again, so that is a fault only `across_messages`.
    """

    def __init__(self, *, across_messages: bool) -> None:
        self.count = 0
        self._across_messages = across_messages
        self._used: set[str] = set()
        self._waiting: dict[str, deque[str]] = defaultdict(deque)  # by the old id: the new ones that have no result yet

    def repair(self, history: list[Any]) -> list[Any]:
        repaired = []
        for message in history:
            if not self._across_messages:
                self._used.clear()
            repaired.append(self._edited(message))
        return repaired

    def _edited(self, item: Any, kind: str | None = None) -> Any:
        if not isinstance(item, dict):
            return item
        kind = kind or type_of(item)
        if kind == "tool_calls" or kind in _CALLS:
            return self._with_id(item, _CALLS.get(kind or "", "id"), is_call=True)
        if kind in _RESULTS or "tool_call_id" in item:
            return self._with_id(item, _RESULTS.get(kind or "", "tool_call_id"), is_call=False)
        changes: dict[str, Any] = {
            key: self._edited(item[key], key) for key in ("toolUse", "toolResult") if key in item
        }
        # LangChain keeps the provider's blocks beside its own list, and sends the list.
        for key in ("tool_calls",) if item.get("tool_calls") else ("content",):
            if isinstance(item.get(key), list):
                changes[key] = [self._edited(each, key if key == "tool_calls" else None) for each in item[key]]
        return item if all(item[key] == value for key, value in changes.items()) else item | changes

    def _with_id(self, block: dict[str, Any], key: str, *, is_call: bool) -> dict[str, Any]:
        old = block.get(key)
        if not isinstance(old, str):
            return block
        if is_call:
            new = self._unused(old)
            self._waiting[old].append(new)
        else:
            new = self._waiting[old].popleft() if self._waiting[old] else old
        return block if new == old else block | {key: new}

    def _unused(self, old: str) -> str:
        self.count += old in self._used
        others = (f"{old[:_KEPT_OF_AN_ID]}_{number}" for number in count(len(self._used) + 1))
        new = next(each for each in chain([old], others) if each not in self._used)
        self._used.add(new)
        return new
