"""Repairing Codex's transcript, which has a row for each item of the Responses API."""

import json
from collections.abc import Collection, Sequence

from prespawn import repair_history, strip_media
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in
from prespawn_builtin.agents.kit.structure import Edits, Restructured
from prespawn_builtin.agents.kit.transcripts import Repaired, strip_field

_OWN_ROWS = ("session_meta", "response_item", "compacted")
_NEVER_SENT = {"type": "other"}  # stands for a removed item, since the rows are numbered


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any(row.get("type") in _OWN_ROWS and "payload" in row for row in rows):
        return None
    repaired: list[Json | None] = []
    counted: set[str] = set()
    total = 0
    for row in rows:
        payload = object_at(row, "payload")
        if row.get("type") == "response_item":
            (stripped,), count = strip_media([payload], modalities=modalities)
            if count:
                counted.add(_content(payload))
            total += count
        else:  # a compaction's row repeats the items that it keeps
            stripped, count = strip_field(payload, "replacement_history", modalities)
            if count:
                kept = {_content(item): item for item in objects_in(payload.get("replacement_history"))}
                uncounted = [item for content, item in kept.items() if content not in counted]
                total += strip_media(uncounted, modalities=modalities).count
                counted.update(kept)
        repaired.append(_padded(row | {"payload": stripped}, like=row) if count else row)
    return repaired, total


def restructure(rows: Sequence[Json], error: object) -> Restructured:
    if error is None:
        groups, count = _restructure(rows, _last_error(rows))
        if count:
            return groups, count
    return _restructure(rows, error)


def _last_error(rows: Sequence[Json]) -> object:
    """The error on which the last turn ended. Only that can tell of reasoning that could not be verified."""
    endings = [row["payload"] for row in rows if object_at(row, "payload").get("type") == "task_complete"]
    if not endings:
        return ""
    return endings[-1].get("error") or ""


def _restructure(rows: Sequence[Json], error: object) -> Restructured:
    edits = Edits()
    sent = [number for number, row in enumerate(rows) if row.get("type") == "response_item"]
    edits.repair([(number, object_at(rows[number], "payload")) for number in sent], error)
    groups = [[row] for row in rows]
    for number, item in edits.changed.items():
        groups[number] = [_padded(rows[number] | {"payload": item or _NEVER_SENT}, like=rows[number])]
    for number, added in edits.added.items():
        fields = {"timestamp": rows[number].get("timestamp"), "type": "response_item"}
        groups[number] += [fields | {"payload": item} for item in added]
    total = edits.count
    for number, row in enumerate(rows):
        payload = object_at(row, "payload")
        kept, count = repair_history(objects_in(payload.get("replacement_history")), error=error)
        if count:
            groups[number] = [_padded(row | {"payload": payload | {"replacement_history": kept}}, like=row)]
            total += count
    return groups, total


def _padded(row: Json, like: Json) -> Json:
    """Codex indexes its transcript by byte offset, and adds no more turns to the index once the file has shrunk."""
    missing = _length(like) - _length(row | {"padding": ""})
    return row | {"padding": " " * missing} if missing >= 0 else row


def _length(row: Json) -> int:
    return len(json.dumps(row, separators=(",", ":")))


def _content(item: Json) -> str:
    return json.dumps(item.get("content") or item.get("output"), sort_keys=True)
