"""Repairing a conversation on disk: an agent's transcript, or the messages of a request."""

import codecs
import itertools
import json
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from prespawn.core.errors import UsageError
from prespawn.core.records import SCHEMA
from prespawn.core.text import printable
from prespawn.history_repair.faults import complaint_in
from prespawn.history_repair.json_edit import edit_json
from prespawn.media.strip import normal_modalities
from prespawn.plugins.agent import Agent, Json
from prespawn.plugins.calling import Plugins
from prespawn.runner.stored_history import RepairedFile, RepairWork, UnrepairableError, repair_values
from prespawn.state.atomic import copy_access, write_atomically

MAX_BYTES = 1024**3  # the file is held in memory twice: as it is, and parsed

Only = Literal["images", "documents", "audio", "video", "structure"]
MODALITIES_BY_ONLY: dict[Only, tuple[str, ...]] = {
    "images": ("image",),
    "documents": ("pdf",),
    "audio": ("audio",),
    "video": ("video",),
    "structure": (),
}


class Repair(Struct, frozen=True, kw_only=True):
    """What `repair` did or, in a dry run, would do."""

    schema: int = SCHEMA
    path: str
    format: str  # the agent's name, or "messages"
    replaced: int  # files
    fixed: int | None = None  # faults of structure; None when the structure was not checked
    backup: str | None = None  # None when nothing was written
    dry_run: bool = False


def repair(
    path: str | os.PathLike[str], *, only: Only | None = None, error: object = None, dry_run: bool = False
) -> Repair:
    """Repair an agent's transcript or a JSON file of messages, and keep the original beside it.

    All media becomes text and faults of structure are fixed, unless `only` names one part of that. `error` is the
    provider's refusal, for the faults that only it can tell. Raises UsageError, with the file unchanged, if it cannot.
    """
    if only is not None and only not in MODALITIES_BY_ONLY:
        raise UsageError(f"only must be one of {', '.join(MODALITIES_BY_ONLY)}, not {only!r}")
    if error is not None and not complaint_in(error).faults:
        raise UsageError("the error names no fault of a history; without it, repair fixes the faults that it can see")
    modalities = MODALITIES_BY_ONLY[only] if only else ("image", "pdf", "audio", "video")
    structure = only in (None, "structure")
    agents = Plugins().agents.values()
    return repair_file(Path(path), agents, modalities=modalities, structure=structure, error=error, dry_run=dry_run)


def repair_file(
    path: Path,
    agents: Iterable[type[Agent]],
    *,
    modalities: Iterable[str] = ("image", "pdf"),
    structure: bool = False,
    error: object = None,
    dry_run: bool = False,
    spares: Callable[[Json], bool] | None = None,
) -> Repair:
    """The file is replaced in one step, and whatever needs no edit stays as it is, byte for byte."""
    work = RepairWork(normal_modalities(modalities), structure, error, spares)
    failure = f"cannot repair {printable(str(path))}"
    try:
        original = _read(path)
        pieces, done = _repair_lines(original, agents, work)
        backup = None
        if (done.replaced or done.fixed) and not dry_run:
            backup = str(_replace(path, original, pieces))
    except RecursionError:
        raise UsageError(f"{failure}: its JSON is nested too deeply") from None
    except (UnrepairableError, OSError, UnicodeError) as cause:
        raise UsageError(f"{failure}: {getattr(cause, 'strerror', None) or cause}") from None
    return Repair(
        path=str(path), format=done.format, replaced=done.replaced, fixed=done.fixed, backup=backup, dry_run=dry_run
    )


def _read(path: Path) -> list[bytes]:
    """In lines, so that no step needs another copy of the whole file."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnrepairableError("it is not a regular file")
    if status.st_size > MAX_BYTES:
        raise UnrepairableError(f"it is larger than {MAX_BYTES:,} bytes")
    with path.open("rb") as file:
        return file.readlines()


def _repair_lines(
    lines: list[bytes], agents: Iterable[type[Agent]], work: RepairWork
) -> tuple[list[bytes], RepairedFile]:
    pieces, values = _parse(lines)
    repaired = repair_values(list(values.values()), agents, work)
    for (number, old), new_values in zip(values.items(), repaired.values, strict=True):
        if new_values != [old]:
            pieces[number] = _edited(pieces[number], old, new_values)
    return pieces, repaired


def _edited(piece: bytes, old: Any, new_values: Iterable[Any]) -> bytes:
    mark = codecs.BOM_UTF8 if piece.startswith(codecs.BOM_UTF8) else b""
    text = _text_of(piece)
    separator = "" if text.endswith("\n") else "\n"  # the last line may have no ending of its own
    return mark + separator.join(edit_json(text, old, new) for new in new_values).encode(errors="surrogateescape")


def _parse(lines: list[bytes]) -> tuple[list[bytes], dict[int, Any]]:
    """The file in pieces, the whole of it or its lines, and the JSON value of each piece that has one."""
    opening = list(itertools.islice(filter(None, (_text_of(line).strip() for line in lines)), 2))
    if not opening:
        raise UnrepairableError("it is empty")
    if len(opening) == 1 or _row(opening[0]) is None:
        whole = b"".join(lines)
        try:
            return [whole], {0: json.loads(_text_of(whole))}
        except ValueError as error:
            # The inner lines of a broken document can look like rows.
            if opening[0].startswith("[") or opening[0] == "{" or not any(_row(_text_of(line)) for line in lines):
                raise UnrepairableError(f"it is neither JSON nor JSON Lines ({error})") from None
    rows = (_row(_text_of(line)) for line in lines)
    return list(lines), {number: row for number, row in enumerate(rows) if row is not None}


def _text_of(piece: bytes) -> str:
    return piece.decode("utf-8-sig", "surrogateescape")


def _row(line: str) -> Json | None:
    """None for a line that is blank, or cut short by a crash."""
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _replace(path: Path, original: list[bytes], repaired: list[bytes]) -> Path:
    backup = _back_up(path.resolve() if path.is_symlink() else path, original)
    try:
        with path.open("rb") as file:
            has_changed = any(now != then for now, then in itertools.zip_longest(file, original))
        if has_changed:
            raise UnrepairableError("it changed meanwhile; stop the agent that is writing to it, then try again")
        write_atomically(path, *repaired)
    except (UnrepairableError, OSError):
        backup.unlink()
        raise
    return backup


def _back_up(path: Path, lines: list[bytes]) -> Path:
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
        copy_access(path, backup)
        write_atomically(backup, *lines, mode=mode)
    except OSError:
        backup.unlink()
        raise
    return backup
