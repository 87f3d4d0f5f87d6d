"""How each provider writes a tool call and its result."""

import json
from typing import Any, ClassVar, NamedTuple

from prespawn.conversation.blocks import Block, as_dict, media_in, type_of
from prespawn.history_repair.messages import Message, blocks_of, field, text_or_none

NO_RESULT = "Error: no result was recorded for this call. It may or may not have run; check before you repeat it."
_STRAY = "[The result of a tool call that is no longer in this conversation]"


class Tag(NamedTuple):
    """What ties a result to its call: an id or, where Gemini and Ollama leave that out, a name or only its place."""

    id: str | None
    name: str | None = None

    def matches(self, other: "Tag") -> bool:
        if self.id and other.id:
            return self.id == other.id
        return self.name == other.name if self.name and other.name else True


def tag(id: object, name: object = None) -> Tag:
    return Tag(text_or_none(id), text_or_none(name))


def stray_result(content: object, text_type: str | None) -> list[Any]:
    """The blocks that say what a result said, with its images and documents, in a message from the user."""
    lines, media = [_STRAY], []
    for item in content if isinstance(content, list | tuple) else [content]:
        block = as_dict(item)
        if media_in(block):
            media.append(item)
        elif isinstance(item, str):
            lines.append(item)
        elif isinstance(block.get("text"), str):
            lines.append(block["text"])
        elif item is not None:
            lines.append(json.dumps(block or item, ensure_ascii=False, default=str))
    return [text_block("\n".join(lines), text_type), *media]


def text_block(text: str, text_type: str | None) -> Block:
    return {"type": text_type, "text": text} if text_type else {"text": text}


class Dialect:
    """A format in which calls are blocks of the model's message, and results are blocks of the user's next one."""

    key: ClassVar[str] = "content"
    text_type: ClassVar[str | None] = "text"
    results_stand_alone: ClassVar[bool] = False  # they need one message of their own, rather than the first places

    def __init__(self, history: list[Any]) -> None:
        pass

    def call(self, block: Block) -> Tag | None:
        raise NotImplementedError

    def result(self, block: Block) -> Tag | None:
        raise NotImplementedError

    def error_for(self, call: Block) -> Block:
        raise NotImplementedError

    def content_of(self, result: Block) -> object:
        raise NotImplementedError


class Anthropic(Dialect):
    def call(self, block: Block) -> Tag | None:
        return tag(block.get("id")) if type_of(block) == "tool_use" else None

    def result(self, block: Block) -> Tag | None:
        return tag(block.get("tool_use_id")) if type_of(block) == "tool_result" else None

    def error_for(self, call: Block) -> Block:
        return {"type": "tool_result", "tool_use_id": call.get("id"), "content": NO_RESULT, "is_error": True}

    def content_of(self, result: Block) -> object:
        return result.get("content")


class Converse(Dialect):
    text_type = None

    def __init__(self, history: list[Any]) -> None:
        # Only Claude and Nova take a result's status, so it is given only where the history shows that they are used.
        blocks = [as_dict(block) for message in history for block in blocks_of(message)]
        self._takes_status = any("status" in field(block, "toolResult") for block in blocks)

    def call(self, block: Block) -> Tag | None:
        use = field(block, "toolUse")
        if "toolUse" not in block or use.get("type") == "server_tool_use":  # the provider answers those itself
            return None
        return tag(use.get("toolUseId"))

    def result(self, block: Block) -> Tag | None:
        return tag(field(block, "toolResult").get("toolUseId")) if "toolResult" in block else None

    def error_for(self, call: Block) -> Block:
        result = {"toolUseId": field(call, "toolUse").get("toolUseId"), "content": [{"text": NO_RESULT}]}
        return {"toolResult": result | {"status": "error"} if self._takes_status else result}

    def content_of(self, result: Block) -> object:
        return field(result, "toolResult").get("content")


class GeminiDialect(Dialect):
    key = "parts"
    text_type = None
    results_stand_alone = True

    def call(self, block: Block) -> Tag | None:
        call = field(block, "functionCall", "function_call")
        return tag(call.get("id"), call.get("name")) if call else None

    def result(self, block: Block) -> Tag | None:
        result = field(block, "functionResponse", "function_response")
        return tag(result.get("id"), result.get("name")) if result else None

    def error_for(self, call: Block) -> Block:
        key = "functionResponse" if call.get("functionCall") else "function_response"
        made = field(call, "functionCall", "function_call")
        names = {name: made[name] for name in ("id", "name") if made.get(name)}
        return {key: names | {"response": {"error": NO_RESULT}}}

    def content_of(self, result: Block) -> object:
        answer = field(result, "functionResponse", "function_response")
        return [answer.get("response"), *blocks_of(answer)]


class Interactions(Dialect):
    """Gemini's Interactions API. Its calls and results may also stand in the history itself, as those of Responses."""

    def call(self, block: Block) -> Tag | None:
        return tag(block.get("id")) if type_of(block) == "function_call" else None

    def result(self, block: Block) -> Tag | None:
        return tag(block.get("call_id")) if type_of(block) == "function_result" else None

    def error_for(self, call: Block) -> Block:
        names = {"call_id": call.get("id"), "name": call.get("name")}
        return {"type": "function_result", **names, "result": NO_RESULT, "is_error": True}

    def content_of(self, result: Block) -> object:
        return result.get("result")


DIALECTS = (Anthropic, Converse, GeminiDialect, Interactions)


# Chat Completions, Ollama and LangChain: a call is an entry of `tool_calls`, and a result is a message.


def listed_calls(message: Message) -> list[Block]:
    lists = [message.get(key) for key in ("tool_calls", "invalid_tool_calls")]  # LangChain sends both
    return [as_dict(call) for calls in lists if isinstance(calls, list | tuple) for call in calls]


def listed_call_tag(call: Block) -> Tag:
    return tag(call.get("id"), field(call, "function").get("name"))


def tool_message_tag(message: Message) -> Tag:
    return tag(message.get("tool_call_id"), message.get("tool_name") or message.get("name"))


def holds_result_blocks(message: Message) -> bool:
    """As a tool message of Vercel's AI SDK does. Its calls are not known to us, so none may be taken for missing."""
    return any("toolCallId" in as_dict(block) for block in blocks_of(message))


def error_message_for(call: Block) -> Message:
    found = listed_call_tag(call)
    names = {"tool_call_id": found.id} if found.id else {"tool_name": found.name}
    return {"role": "tool", **names, "content": NO_RESULT}


def stray_message(result: Message) -> Message:
    blocks = stray_result(result.get("content"), "text")
    images = {"images": result["images"]} if result.get("images") else {}
    return {"role": "user", "content": blocks if len(blocks) > 1 else blocks[0]["text"], **images}


# Responses: calls and results are items of the history. The provider's own tools need no result, and are not listed.

_FAILED_COMMAND = {"stdout": "", "stderr": NO_RESULT, "outcome": {"type": "exit", "exit_code": 1}}
_ERROR_ITEMS: dict[str, Block] = {
    "function_call": {"type": "function_call_output", "output": NO_RESULT},
    "custom_tool_call": {"type": "custom_tool_call_output", "output": NO_RESULT},
    "local_shell_call": {"type": "function_call_output", "output": NO_RESULT},
    "shell_call": {"type": "shell_call_output", "output": [_FAILED_COMMAND]},
    "apply_patch_call": {"type": "apply_patch_call_output", "status": "failed", "output": NO_RESULT},
    "computer_call": {"type": "function_call_output", "output": NO_RESULT},  # the call is recast to fit
}


def call_item_id(item: Block) -> str | None:
    if type_of(item) not in _ERROR_ITEMS or "callId" in item:  # a JavaScript SDK's, whose results we don't know
        return None
    return text_or_none(item.get("call_id") or item.get("id"))


def result_item_id(item: Block) -> str | None:
    kind = type_of(item) or ""
    is_result = kind == "function_result" or (kind.endswith("_output") and kind.removesuffix("_output") in _ERROR_ITEMS)
    return text_or_none(item.get("call_id") or item.get("id")) if is_result else None


def error_item_for(call: Block) -> Block:
    if "call_id" not in call:
        return Interactions([]).error_for(call)
    return {**_ERROR_ITEMS[call["type"]], "call_id": call["call_id"]}


def stray_item(result: Block) -> Block:
    if type_of(result) == "function_result":
        return {"type": "user_input", "content": stray_result(result.get("result"), "text")}
    output = result.get("output")
    if type_of(as_dict(output)) == "computer_screenshot":
        output = as_dict(output) | {"type": "input_image"}
    return {"type": "message", "role": "user", "content": stray_result(output, "input_text")}
