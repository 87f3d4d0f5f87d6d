"""Repairing a conversation on disk: an agent's transcript, or the messages of a request."""

import codecs
import itertools
import json
import os
import stat
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from prespawn.conversation.json_edit import edit_json
from prespawn.conversation.media import normal_modalities, strip_media
from prespawn.core.errors import UsageError
from prespawn.core.records import SCHEMA
from prespawn.core.text import encoding_of, printable
from prespawn.plugins.agent import Agent, Json
from prespawn.state.atomic import write_atomically

MAX_BYTES = 1024**3  # the file is held in memory several times over
MESSAGES = "messages"  # the format of a conversation that is no agent's

_HISTORY_KEYS = ("messages", "input", "contents", "history")


class Repair(Struct, frozen=True, kw_only=True):
    """What `repair` did or, in a dry run, would do."""

    schema: int = SCHEMA
    path: str
    format: str  # the agent's name, or "messages"
    replaced: int
    backup: str | None = None  # None when nothing was written
    dry_run: bool = False


class _Repaired(NamedTuple):
    format: str
    values: Sequence[Any]  # one for each JSON value in the file; None for one that must go
    replaced: int


class _UnfitError(Exception):
    """Why the file is left as it is."""


def repair_file(
    path: Path,
    agents: Iterable[type[Agent]],
    *,
    modalities: Iterable[str] = ("image", "pdf"),
    dry_run: bool = False,
) -> Repair:
    """Replace the media in the conversation at `path` by text, in one step, and keep the original beside it.

    Whatever needs no edit stays as it is, byte for byte. Raises UsageError, with the file unchanged, if it cannot.
    """
    wanted = normal_modalities(modalities)
    try:
        original = _read(path)
        mark, text, codec = _decode(original)
        text, repaired = _repair_text(text, agents, wanted)
        backup = None
        if repaired.replaced and not dry_run:
            backup = str(_replace(path, original, mark + text.encode(*codec)))
    except RecursionError:
        raise UsageError(f"cannot repair {printable(str(path))}: its JSON is nested too deeply") from None
    except (_UnfitError, OSError, UnicodeError) as error:
        raise UsageError(f"cannot repair {printable(str(path))}: {getattr(error, 'strerror', None) or error}") from None
    return Repair(path=str(path), format=repaired.format, replaced=repaired.replaced, backup=backup, dry_run=dry_run)


def _read(path: Path) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise _UnfitError("it is not a regular file")
    if status.st_size > MAX_BYTES:
        raise _UnfitError(f"it is larger than {MAX_BYTES:,} bytes")
    return path.read_bytes()


def _decode(data: bytes) -> tuple[bytes, str, tuple[str, str]]:
    """The byte order mark, the text, and the codec and error handler that give the same bytes again."""
    encoding = encoding_of(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    codec = (encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")
    mark = "\ufeff".encode(encoding)
    return mark if data.startswith(mark) else b"", data.removeprefix(mark).decode(*codec), codec


def _repair_text(text: str, agents: Iterable[type[Agent]], modalities: Collection[str]) -> tuple[str, _Repaired]:
    if not text.strip():
        raise _UnfitError("it is empty")
    try:
        pieces, values = [text], {0: json.loads(text)}
    except ValueError as error:
        pieces = [f"{line}\n" for line in text.split("\n")]
        pieces[-1] = pieces[-1].removesuffix("\n")
        values = {number: row for number, line in enumerate(pieces) if (row := _row(line)) is not None}
        # The inner lines of a broken document can look like rows.
        if not values or text.lstrip().startswith(("[", "{\n", "{\r")):
            raise _UnfitError(f"it is neither JSON nor JSON Lines ({error})") from None
    repaired = _repair_values(list(values.values()), agents, modalities)
    for (number, old), new in zip(values.items(), repaired.values, strict=True):
        pieces[number] = "" if new is None else edit_json(pieces[number], old, new)
    return "".join(pieces), repaired


def _row(line: str) -> Json | None:
    """None for a line that is blank, or cut short by a crash."""
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _repair_values(values: list[Any], agents: Iterable[type[Agent]], modalities: Collection[str]) -> _Repaired:
    if all(isinstance(value, dict) for value in values):
        for agent in agents:
            if (answer := agent.repair(values, modalities)) is not None:
                return _Repaired(agent.name, *answer)
    if len(values) == 1 and (repaired := _repair_request(values[0], modalities)):
        return repaired
    if not _is_history(values):
        raise _UnfitError("it holds no list of messages, and is not the transcript of a known agent")
    messages, count = strip_media(values, modalities=modalities)
    return _Repaired(MESSAGES, [*messages, *[None] * (len(values) - len(messages))], count)


def _repair_request(request: Any, modalities: Collection[str]) -> _Repaired | None:
    """A list of messages, alone or in the object that was sent."""
    if _is_history(request):
        messages, count = strip_media(request, modalities=modalities)
        return _Repaired(MESSAGES, [messages], count)
    for key in _HISTORY_KEYS if isinstance(request, dict) else ():
        if _is_history(request.get(key)):
            messages, count = strip_media(request[key], modalities=modalities)
            return _Repaired(MESSAGES, [request | {key: messages}], count)
    return None


def _is_history(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return not value or any(isinstance(item, dict) and {"role", "parts", "call_id"} & item.keys() for item in value)


def _replace(path: Path, original: bytes, repaired: bytes) -> Path:
    backup = _back_up(path.resolve() if path.is_symlink() else path, original)
    try:
        if _read(path) != original:
            raise _UnfitError("it changed meanwhile; stop the agent that is writing to it, then try again")
        write_atomically(path, repaired)
    except (_UnfitError, OSError):
        backup.unlink()
        raise
    return backup


def _back_up(path: Path, data: bytes) -> Path:
    """Write NAME.bak, else NAME.bak.2 and so on: no agent takes a file with that ending for a session."""
    mode = stat.S_IMODE(path.stat().st_mode)
    backup, numbers = path.with_name(f"{path.name}.bak"), itertools.count(2)
    while True:
        try:
            os.close(os.open(backup, os.O_CREAT | os.O_EXCL, mode))  # claims the name
            break
        except FileExistsError:
            backup = path.with_name(f"{path.name}.bak.{next(numbers)}")
    try:
        write_atomically(backup, data, mode=mode)
    except OSError:
        backup.unlink()
        raise
    return backup
