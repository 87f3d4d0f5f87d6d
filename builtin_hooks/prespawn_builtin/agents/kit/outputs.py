"""What a tool gave back, and whether that means failure where the client does not say."""

import re
import zlib

from prespawn import Finished, Stop
from prespawn_builtin.agents.kit.fields import Json, object_at, prose, text

_STREAMS = ("stdout", "stderr", "output", "content")
_TIMINGS = ("durationMs", "durationSeconds", "duration_ms")  # they differ between results that are the same


def output_of(response: object) -> str:
    """The text of a result, with a checksum for whatever in it is not text.

    The loop guard compares outputs, and must not take two screenshots for the same one.
    """
    fields = object_at(response)
    if any(key in fields for key in _STREAMS):
        return "\n".join(filter(None, (_blocks(fields.get(key)) for key in _STREAMS)))
    return _blocks(response)


def whole_output_of(response: object) -> str:
    """The same for a result of unknown shape, which may differ from another in any field beside its text."""
    fields = object_at(response)
    others = {key: value for key, value in fields.items() if key not in (*_STREAMS, "text")}
    if others and len(others) < len(fields):
        return f"{output_of(response)}\n{_checksum(others)}"
    return output_of(response)


def _blocks(content: object) -> str:
    lines = []
    for block in content if isinstance(content, list) else [content]:
        fields = object_at(block)
        if isinstance(block, int | float):
            lines.append(str(block))
        elif not fields or "text" in fields:
            lines.append(prose(block))
        else:
            lines.append(_checksum(fields))
    return "\n".join(filter(None, lines))


def _checksum(fields: Json) -> str:
    lasting = {key: value for key, value in fields.items() if key not in _TIMINGS}
    return f"[{text(fields.get('type')) or 'data'} 0x{zlib.crc32(ascii(lasting).encode()):08x}]"


def looks_failed(output: str) -> bool:
    """A guess for where a client hides a command's exit code: its output ends on an error."""
    last_line = output[-1000:].rstrip().rpartition("\n")[2]
    endings = (
        r"^[\w.]*(Error|Exception)\b|^(error|fatal|panic|FAIL(ED)?)\b|\b[1-9]\d* (failed|errors?)\b|\*\*\* .*Error \d"
        r"|(command not found|No such file or directory|Permission denied)$"
    )
    return bool(re.search(endings, last_line))


def looks_refused(output: str) -> bool:
    """Whether a call that no hook reported as done was turned down, rather than being of a tool that has no hooks."""
    signs = r"error|fail|unable|invalid|denied|rejected|blocked|aborted|interrupted|permission|not found|doesn't want"
    return bool(re.search(signs, output[:200], re.IGNORECASE))


def cut_off() -> Finished:
    """The last word of a client whose last reply has stopped at the limit on output."""
    return Finished(ok=False, cause=Stop("agent-unfinished", "the last reply was cut off at the output limit (length)"))
