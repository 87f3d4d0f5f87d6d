"""Removing the model's reasoning where its provider would not take it back."""

from collections.abc import Callable
from typing import Any

from prespawn.conversation.blocks import Block, as_dict, is_thinking, type_of
from prespawn.history_repair.messages import blocks_of, field, role_of, with_blocks


class Reasoning:
    """Removes thinking that has no signature. `thinking` and `encrypted` remove all of a kind that was refused.

    An error names only the first item that could not be verified, and the cause, such as a change of account or
    provider, holds for the others too.
    """

    def __init__(self, *, thinking: bool, encrypted: bool) -> None:
        self.count = 0
        self._is_invalid = is_thinking if thinking else _is_unsigned
        self._encrypted = encrypted

    def repair(self, history: list[Any]) -> list[Any]:
        self.count += sum(self._is_invalid(as_dict(block)) for message in history for block in _all_blocks(message))
        history = [_without(message, self._is_invalid) for message in history]
        return self._without_encrypted(history) if self._encrypted else history

    def _without_encrypted(self, history: list[Any]) -> list[Any]:
        kept = []
        follows_removed = False
        for original in history:
            item = as_dict(original)
            if type_of(item) == "reasoning" and item.get("encrypted_content"):
                self.count += 1
                follows_removed = True
            elif follows_removed and _is_the_models(item):
                # By its id the provider would know it for the outcome of reasoning that is missing, and refuse it.
                kept.append({key: value for key, value in item.items() if key != "id"} if "id" in item else original)
            else:
                kept.append(original)
                follows_removed = False
        return kept


def without_stale_thinking(old: list[Any], new: list[Any]) -> list[Any]:
    """Claude's thinking is signed together with all that came before it, so none is valid after the first edit."""
    intact = shared_start(old, new)
    if intact == len(new):
        return new
    edited, *later = new[intact:]
    if intact < len(old):
        blocks = blocks_of(edited)
        sound = shared_start(blocks_of(old[intact]), blocks)
        rest = [block for block in blocks[sound:] if not is_thinking(as_dict(block))]
        edited = with_blocks(edited, blocks[:sound] + rest) if blocks else edited
    return [*new[:intact], edited, *(_without(message, is_thinking) for message in later)]


def shared_start(old: list[Any], new: list[Any]) -> int:
    """How many items at the start of `new` are unedited."""
    for position, (one, other) in enumerate(zip(old, new, strict=False)):
        if one is not other:
            return position
    return min(len(old), len(new))


def _all_blocks(message: Any) -> list[Any]:
    if role_of(message) != "assistant":
        return []
    return blocks_of(message) + _gateway_blocks(message)


def _gateway_blocks(message: Block) -> list[Any]:
    """Claude's thinking, as a Chat Completions gateway keeps it."""
    blocks = message.get("thinking_blocks")
    return blocks if isinstance(blocks, list) else []


def _without(message: Any, is_invalid: Callable[[Block], bool]) -> Any:
    if role_of(message) != "assistant":
        return message
    message = with_blocks(message, [block for block in blocks_of(message) if not is_invalid(as_dict(block))])
    kept = [block for block in _gateway_blocks(message) if not is_invalid(as_dict(block))]
    return message if len(kept) == len(_gateway_blocks(message)) else message | {"thinking_blocks": kept}


def _is_unsigned(block: Block) -> bool:
    if type_of(block) == "thinking":
        return not block.get("signature") and not isinstance(block.get("thinking"), list)  # Mistral's needs none
    if type_of(block) == "redacted_thinking":
        return not block.get("data")
    converse = field(block, "reasoningContent")
    return "reasoningText" in converse and not field(converse, "reasoningText").get("signature")


def _is_the_models(item: Block) -> bool:
    return role_of(item) == "assistant" or type_of(item) in ("function_call", "custom_tool_call")
