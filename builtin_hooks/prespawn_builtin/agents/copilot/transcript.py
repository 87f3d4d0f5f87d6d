"""Repairing Copilot CLI's transcript, which has a row for each event.

A file's bytes are in a row of their own. That row stays, since only the rows that refer to it are sent.
"""

from collections.abc import Collection, Sequence

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, prose, text
from prespawn_builtin.agents.kit.structure import ChainedRows
from prespawn_builtin.agents.kit.transcripts import Repaired, take_out


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any(row.get("type") == "session.start" and "data" in row for row in rows):
        return None
    repaired: list[Json | None] = []
    total = 0
    for row in rows:
        data, count = object_at(row, "data"), 0
        if row.get("type") == "user.message":
            data, count = _without_files(data, "attachments", ("content", "transformedContent"), modalities)
        elif row.get("type") == "tool.execution_complete":
            result, count = _without_files(object_at(data, "result"), "binaryResultsForLlm", ("content",), modalities)
            data = data | {"result": result}
        repaired.append(row | {"data": data} if count else row)
        total += count
    return repaired, total


def _without_files(
    holder: Json, files_key: str, text_keys: Sequence[str], modalities: Collection[str]
) -> tuple[Json, int]:
    """`holder` with a note in its texts for each file that is taken out of its list, and how many those are."""
    kept, notes = take_out(holder.get(files_key), modalities)
    noted = {key: "\n".join([text(holder[key]), *notes]) for key in text_keys if key in holder}
    return holder | noted | {files_key: kept}, len(notes)


class CopilotRows(ChainedRows):
    """Its events are put in the shape of Chat Completions and back."""

    id_key = "id"
    parent_key = "parentId"

    def message_of(self, row: Json) -> Json | None:
        data = object_at(row, "data")
        match row.get("type"):
            case "user.message" if text(data.get(_sent_key(data))).strip() or not data.get("attachments"):
                return {"role": "user", "content": data.get(_sent_key(data))}
            case "assistant.message" if data.get("content") or data.get("toolRequests"):  # else it is only reasoning
                calls = [
                    {"id": call.get("toolCallId"), "function": {"name": "", "arguments": call.get("arguments")}}
                    for call in objects_in(data.get("toolRequests"))
                ]
                return {"role": "assistant", "content": data.get("content"), "tool_calls": calls}
            case "tool.execution_complete" if not data.get("isUserRequested"):
                output = object_at(data, "result").get("content") or object_at(data, "error").get("message")
                return {"role": "tool", "tool_call_id": data.get("toolCallId"), "content": text(output)}
        return None

    def edited(self, row: Json, message: Json) -> Json:
        data, content = row["data"], message["content"]
        if message["role"] == "user":
            edit = {_sent_key(data): content}
        elif message["role"] == "assistant":
            calls = zip(objects_in(data.get("toolRequests")), message["tool_calls"], strict=True)
            requests = [old | {"arguments": new["function"]["arguments"]} for old, new in calls]
            edit = {"content": content, "toolRequests": requests}
        elif object_at(data, "result").get("content"):
            edit = {"result": data["result"] | {"content": content}}
        else:
            edit = {"error": object_at(data, "error") | {"message": content}}
        return row | {"data": data | edit}

    def added(self, previous: Json, message: Json) -> Json:
        shared = {key: previous[key] for key in ("timestamp", "agentId") if key in previous}
        content = prose(message["content"])
        if message["role"] == "user":
            return {"type": "user.message", "data": {"content": content}} | shared
        data = {"toolCallId": message.get("tool_call_id"), "success": False, "error": {"message": content}}
        return {"type": "tool.execution_complete", "data": data} | shared


def _sent_key(prompt: Json) -> str:
    return "transformedContent" if prompt.get("transformedContent") else "content"


restructure = CopilotRows().restructure
