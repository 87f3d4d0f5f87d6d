"""Some versions of Claude Code leave `result` empty although the model answered, so its last message is looked up.

The adapter does not decode messages that hold only text, since they are the bulk of a stream.
"""

from pathlib import Path
from typing import Any

import msgspec

from prespawn_builtin.failures.blocks import blocks_from_end

_EMPTY_REPLY = "(no content)"


class _StreamMessage(msgspec.Struct):
    content: str | list[dict[str, Any]] = []


class _StreamLine(msgspec.Struct):
    type: str
    message: _StreamMessage = msgspec.field(default_factory=_StreamMessage)
    parent_tool_use_id: str | None = None  # of a sub-agent


def last_message(stream: Path) -> str:
    """What the main agent said after its last call or prompt, if anything."""
    for line in reversed(next(blocks_from_end(stream), b"").splitlines()):
        try:
            record = msgspec.json.decode(line, type=_StreamLine)
        except (ValueError, RecursionError):
            continue
        if record.parent_tool_use_id or record.type not in ("assistant", "user"):
            continue
        if record.type == "user" or isinstance(record.message.content, str):
            return ""
        for block in reversed(record.message.content):
            if block.get("type") == "tool_use":
                return ""
            text = str(block.get("text") or "").strip()
            if text and text != _EMPTY_REPLY:
                return text
    return ""
