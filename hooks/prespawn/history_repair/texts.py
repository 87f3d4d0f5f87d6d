"""Repairing the text in a history: lone surrogates, and arguments and results that are too long."""

import json
import re
from collections.abc import Callable
from typing import Any

from prespawn.conversation.blocks import Block, as_dict, same_items, type_of
from prespawn.history_repair.dialects import result_item_id
from prespawn.history_repair.faults import Complaint
from prespawn.history_repair.messages import role_of

# OpenAI's limits in characters, from its errors. No other provider states one, and few models could take more.
_LONGEST_ARGUMENTS = 1024**2
_LONGEST_RESULT = 10 * 1024**2
# Text that was cut to just below such a limit would still overflow most models' context.
_KEPT = 40_000

_SURROGATE = re.compile("[\ud800-\udfff]")


class Surrogates:
    """Half of a surrogate pair is left when a client cuts text inside an emoji. No provider can parse it."""

    def __init__(self) -> None:
        self.count = 0

    def repair(self, history: list[Any]) -> list[Any]:
        return [self.edit(message) for message in history]

    def edit(self, value: Any) -> Any:
        return _edit_strings(value, self._whole)

    def _whole(self, text: str) -> str:
        if text.isascii() or not _SURROGATE.search(text):
            return text
        self.count += 1
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


class Lengths:
    """Cuts the middle out of arguments and results that are past a limit. Arguments stay valid JSON."""

    def __init__(self, complaint: Complaint) -> None:
        self.count = 0
        self._longest_arguments = complaint.longest_arguments or _LONGEST_ARGUMENTS
        self._longest_result = complaint.longest_result or _LONGEST_RESULT

    def repair(self, history: list[Any]) -> list[Any]:
        return [self._block(message) for message in history]

    def _block(self, original: Any) -> Any:
        """A message, or a block at any depth of one."""
        if isinstance(original, list | tuple):
            return _edit_items(original, self._block)
        block = as_dict(original)
        return _edit_fields(original, self._editors_for(block))

    def _editors_for(self, block: Block) -> dict[str, Callable[[Any], Any]]:
        kind = type_of(block)
        if role_of(block) == "tool" or kind == "tool_result" or ("toolUseId" in block and "content" in block):
            return {"content": self._result}
        if result_item_id(block):
            return {"output": self._result, "result": self._result}
        if kind == "custom_tool_call":
            return {"input": self._free_text}
        if kind in ("tool_use", "function_call", "tool_call") or (kind is None and "name" in block):
            calls = dict.fromkeys(("input", "arguments", "args"), self.arguments)
            return calls | {"response": self._result_object, "content": self._block, "tool_calls": self._block}
        holders = ("content", "parts", "tool_calls", "function", "toolUse", "toolResult")
        gemini = ("functionCall", "function_call", "functionResponse", "function_response")
        return dict.fromkeys((*holders, *gemini), self._block)

    def arguments(self, arguments: Any) -> Any:
        if not isinstance(arguments, str):
            return self._object(arguments, self._longest_arguments)
        if len(arguments) <= self._longest_arguments:
            return arguments
        self.count += 1
        try:
            parsed = json.loads(arguments)
        except (ValueError, RecursionError):
            parsed = {"text": arguments}
        return _as_json(_shrunk(parsed, self._longest_arguments))

    def result_value(self, value: Any) -> Any:
        """A result that is text or plain data, and holds no blocks."""
        return self._result(value) if isinstance(value, str) else self._result_object(value)

    def _free_text(self, text: Any) -> Any:
        return self._text(text, self._longest_arguments)

    def _result(self, content: Any) -> Any:
        """Only text is cut. The data of an image or a document would be destroyed."""
        if isinstance(content, str):
            return self._text(content, self._longest_result)
        if isinstance(content, list | tuple):
            return _edit_items(content, self._result)
        texts = dict.fromkeys(("text", "stdout", "stderr"), self._result)
        return _edit_fields(content, texts | {"json": self._result_object})

    def _result_object(self, value: Any) -> Any:
        return self._object(value, self._longest_result)

    def _text(self, text: Any, limit: int) -> Any:
        if not isinstance(text, str) or len(text) <= limit:
            return text
        self.count += 1
        return _cut(text, limit)

    def _object(self, value: Any, limit: int) -> Any:
        if len(_as_json(value)) <= limit:
            return value
        self.count += 1
        return _shrunk(value, limit)


def _shrunk(value: Any, limit: int) -> Any:
    """`value` with its long strings cut or, if its length is in many short ones, an object that holds its cut JSON."""
    shrunk = _edit_strings(value, lambda text: _cut(text, limit))
    if len(_as_json(shrunk)) <= limit:
        return shrunk
    return {"text": _cut(_as_json(value), limit // 2)}  # escaping it again may double its length


def _cut(text: str, limit: int) -> str:
    kept = min(_KEPT, limit // 2)
    if len(text) <= kept:
        return text
    head, tail = text[: kept // 2], text[len(text) - kept // 2 :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut: too long for the provider]\n{tail}"


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str, skipkeys=True)


def _edit_strings(original: Any, edit: Callable[[str], str]) -> Any:
    if isinstance(original, str):
        return edit(original)
    if isinstance(original, list | tuple):
        return _edit_items(original, lambda item: _edit_strings(item, edit))
    fields = as_dict(original)
    edited = {_edit_strings(key, edit): _edit_strings(value, edit) for key, value in fields.items()}
    is_same = same_items([*edited, *edited.values()], [*fields, *fields.values()])
    return original if is_same else edited


def _edit_items(items: list[Any] | tuple[Any, ...], edit: Callable[[Any], Any]) -> Any:
    edited = [edit(item) for item in items]
    return items if same_items(edited, items) else edited


def _edit_fields(original: Any, editors: dict[str, Callable[[Any], Any]]) -> Any:
    fields = as_dict(original)
    edited = {key: editors[key](value) if key in editors else value for key, value in fields.items()}
    return original if same_items(list(edited.values()), list(fields.values())) else edited
