"""Removing empty text blocks and empty messages."""

from typing import Any

from prespawn.conversation.blocks import Block, as_dict, is_thinking, type_of
from prespawn.history_repair.messages import Message, blocks_key, blocks_of, role_of, with_blocks

_TEXT_TYPES = (None, "text", "input_text", "output_text")
# A message with one of these says something, even with no content.
_SUBSTANCE = ("tool_calls", "invalid_tool_calls", "function_call", "refusal", "audio", "images", "tools")
_NO_OUTPUT = "(no output)"


class Blanks:
    def __init__(self) -> None:
        self.count = 0

    def repair(self, history: list[Any]) -> list[Any]:
        kept: list[Any] = []
        follows_gap = False
        for original in history:
            if kept and _is_outcome_of_reasoning(as_dict(original), as_dict(kept[-1])):
                kept.append(original)
                continue
            counted = self.count
            message = self._message(original)
            if _is_empty(message):
                self.count = counted + 1  # with its empty blocks, it is one fault
            elif follows_gap:
                _append_after_gap(kept, message)
            else:
                kept.append(message)
            follows_gap = _is_empty(message)
        return kept

    def _message(self, message: Any) -> Any:
        if role_of(message) is None:
            return message
        blocks = blocks_of(message)
        if role_of(message) == "tool":
            return with_blocks(message, self._result_blocks(blocks))
        kept = [self._inside_result(block) for block in self._without_blanks(blocks)]
        if len(kept) == len(blocks):
            return with_blocks(message, kept)
        if not message.get("tool_calls") and all(is_thinking(as_dict(block)) for block in kept):
            return with_blocks(message, [])  # Claude refuses a message that ends with its thinking
        if not kept and "role" in message:
            return message | {"content": None}  # Chat Completions refuses an empty list beside calls
        return with_blocks(message, kept)

    def _without_blanks(self, blocks: list[Any]) -> list[Any]:
        kept = [block for block in blocks if not _is_blank(as_dict(block))]
        self.count += len(blocks) - len(kept)
        return kept

    def _inside_result(self, original: Any) -> Any:
        block = as_dict(original)
        result = block if type_of(block) == "tool_result" else as_dict(block.get("toolResult"))
        if result.get("is_error") and not result.get("content"):  # only a success may be empty
            self.count += 1
            return block | {"content": _NO_OUTPUT}
        edited = with_blocks(result, self._result_blocks(blocks_of(result)))
        if edited is result:
            return original
        return edited if result is block else block | {"toolResult": edited}

    def _result_blocks(self, blocks: list[Any]) -> list[Any]:
        """A result must stay, so it keeps a block."""
        kept = self._without_blanks(blocks)
        if kept or not blocks:
            return kept
        return [as_dict(blocks[0]) | {"text": _NO_OUTPUT}]


def _is_outcome_of_reasoning(item: Block, previous: Block) -> bool:
    """The Responses API takes its own empty message back, and refuses the reasoning before it if that is missing."""
    return type_of(previous) == "reasoning" and role_of(item) == "assistant" and bool(item.get("id"))


def _is_blank(block: Block) -> bool:
    text = block.get("text")
    if not isinstance(text, str) or text.strip() or type_of(block) not in _TEXT_TYPES:
        return False
    if type_of(block):
        return True
    # Gemini may put the signature of its thoughts on a part with no text, and wants it back.
    return not any(value for key, value in block.items() if key not in ("text", "thought"))


def _is_empty(message: Any) -> bool:
    if role_of(message) in (None, "tool", "function"):
        return False
    fields = as_dict(message.get("additional_kwargs"))  # where LangChain keeps the provider's own fields
    if any(message.get(key) or fields.get(key) for key in _SUBSTANCE):
        return False
    if "role" not in message and blocks_key(message) not in message:  # its content is somewhere that we don't know
        return False
    if "role" in message and type_of(message) not in (None, "message"):  # an item of another kind
        return False
    content = message.get(blocks_key(message))
    return not (content.strip() if isinstance(content, str) else content)


def _append_after_gap(kept: list[Any], message: Any) -> None:
    """Converse and Gemini, whose blocks have no "type", want the roles to take turns, beginning with the user."""
    blocks = blocks_of(message)
    if not blocks or type_of(as_dict(blocks[0])):
        kept.append(message)
    elif not kept and role_of(message) == "assistant":
        kept += [{"role": "user", blocks_key(message): [{"text": "(empty)"}]}, message]
    elif kept and role_of(kept[-1]) == role_of(message) and blocks_of(kept[-1]) and not _is_gemini_user(message):
        kept[-1] = with_blocks(kept[-1], blocks_of(kept[-1]) + blocks)
    else:
        kept.append(message)


def _is_gemini_user(message: Message) -> bool:
    """Gemini takes several of these in a row, and wants function responses in one of their own."""
    return "parts" in message and role_of(message) == "user"
