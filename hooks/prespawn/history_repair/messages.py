"""Reading a message, whichever provider's it is."""

from typing import Any

from prespawn.conversation.blocks import Block, as_dict, same_items, type_of

Message = dict[str, Any]

# LangChain's messages, and the steps of Gemini's Interactions API, have a type in place of a role.
_ROLE_BY_TYPE = {
    "human": "user",
    "ai": "assistant",
    "AIMessageChunk": "assistant",
    "tool": "tool",
    "user_input": "user",
    "model_output": "assistant",
}


def role_of(message: object) -> str | None:
    """The role, with Gemini's and LangChain's names turned into the usual ones. None for an item that has none."""
    if not isinstance(message, dict):
        return None
    role = message.get("role")
    if "parts" in message:
        return "assistant" if role == "model" else "user"
    if isinstance(role, str):
        return "assistant" if role == "model" else role
    return _ROLE_BY_TYPE.get(type_of(message) or "")


def blocks_key(message: Message) -> str:
    return "parts" if "parts" in message else "content"


def blocks_of(message: object) -> list[Any]:
    """The blocks of a message. There are none if its content is a plain string."""
    blocks = message.get(blocks_key(message)) if isinstance(message, dict) else None
    return list(blocks) if isinstance(blocks, list | tuple) else []


def with_blocks(message: Message, blocks: list[Any]) -> Message:
    """`message` with these blocks; itself, if they are the ones that it has."""
    return message if same_items(blocks, blocks_of(message)) else message | {blocks_key(message): blocks}


def field(block: Block, *spellings: str) -> Block:
    """The object under whichever spelling of a key the block uses. Gemini takes both camel case and snake case."""
    for key in spellings:
        found = as_dict(block.get(key))
        if found:
            return found
    return {}


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
