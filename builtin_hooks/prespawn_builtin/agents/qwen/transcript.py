"""The structure of Qwen Code's transcript, whose rows hold messages in Gemini's format."""

from collections.abc import Collection, Sequence

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in
from prespawn_builtin.agents.kit.structure import ChainedRows, Edits, Sent
from prespawn_builtin.agents.kit.transcripts import Repaired, strip_messages

# What a new row takes from the row before it.
_SHARED_FIELDS = ("sessionId", "timestamp", "cwd", "version", "gitBranch")


class QwenRows(ChainedRows):
    id_key = "uuid"
    parent_key = "parentUuid"

    def message_of(self, row: Json) -> Json | None:
        return row["message"] if isinstance(object_at(row, "message").get("parts"), list) else None

    def edited(self, row: Json, message: Json) -> Json:
        return row | {"message": message}

    def added(self, previous: Json, message: Json) -> Json:
        shared = {key: previous[key] for key in _SHARED_FIELDS if key in previous}
        return {"type": "tool_result", "message": message} | shared

    def repair_groups(self, edits: Edits, groups: list[list[Sent]], error: object) -> None:
        """Each result has a row, but those of one turn are sent as one message. If that is edited, it takes one row."""
        super().repair_groups(edits, [_joined(group) for group in groups], error)
        for _, *results in groups:
            if results and results[0][0] in edits.changed:
                edits.changed |= {number: None for number, _ in results[1:] if number is not None}


def _joined(group: list[Sent]) -> list[Sent]:
    call, *results = group
    if not results:
        return group
    number, first = results[0]
    parts = [part for _, result in results for part in objects_in(result["parts"])]
    return [call, (number, first | {"parts": parts})]


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any("sessionId" in row and "parts" in object_at(row, "message") for row in rows):
        return None
    return strip_messages(rows, modalities)


restructure = QwenRows().restructure
