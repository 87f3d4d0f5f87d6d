"""Finding the conversation in the JSON values of a file, and repairing it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from prespawn.conversation.request_bodies import HISTORY_KEYS, is_continued
from prespawn.conversation.sdk_objects import is_saved_by_langchain
from prespawn.history_repair.messages import role_of
from prespawn.history_repair.repair import repair_history
from prespawn.media.strip import strip_media
from prespawn.plugins.agent import Agent, Json

MESSAGES = "messages"  # the format of a conversation that is no agent's


class RepairWork(NamedTuple):
    """What is to be repaired."""

    modalities: frozenset[str]
    structure: bool
    error: object
    spares: Callable[[Json], bool] | None = None  # asked of each row of a transcript that has such media


class RepairedFile(NamedTuple):
    format: str
    values: list[list[Any]]  # for each JSON value in the file, those that take its place
    replaced: int
    fixed: int | None


class UnrepairableError(Exception):
    """Why the file is left as it is."""


def repair_values(values: list[Any], agents: Iterable[type[Agent]], work: RepairWork) -> RepairedFile:
    if all(isinstance(value, dict) for value in values):
        for agent in agents:
            repaired = _repair_transcript(values, agent, work)
            if repaired is not None:
                return repaired
    if len(values) == 1 and _is_history(values[0]):
        messages, replaced, fixed = _repair_messages(values[0], work)
        return RepairedFile(MESSAGES, [[messages]], replaced, fixed)
    request = values[0] if len(values) == 1 and isinstance(values[0], dict) else {}
    for key in (*HISTORY_KEYS, "history"):  # Gemini's SDK saves a chat under the last
        if _is_history(request.get(key)):
            messages, replaced, fixed = _repair_messages(request[key], work, continued=is_continued(request))
            return RepairedFile(MESSAGES, [[request | {key: messages}]], replaced, fixed)
    if not _is_history(values):
        raise UnrepairableError("it holds no list of messages, and is not the transcript of a known agent")
    messages, replaced, fixed = _repair_messages(values, work)
    return RepairedFile(MESSAGES, _in_place_of(values, messages), replaced, fixed)


def _repair_transcript(rows: list[Json], agent: type[Agent], work: RepairWork) -> RepairedFile | None:
    without_media = agent.repair(rows, work.modalities)
    if without_media is None:
        return None
    stripped, replaced = without_media
    if work.spares:
        spared = {at for at, row in enumerate(rows) if stripped[at] != row and work.spares(row)}
        others = [row for at, row in enumerate(rows) if at not in spared]
        new_rows, replaced = agent.repair(others, work.modalities) or ([*others], 0)
        edited = iter(new_rows)
        stripped = [row if at in spared else next(edited) for at, row in enumerate(rows)]
    kept = [row for row in stripped if row is not None]
    well_formed = agent.repair_structure(kept, work.error) if work.structure else None
    groups, fixed = well_formed or ([[row] for row in kept], None)
    remaining = iter(groups)
    return RepairedFile(agent.name, [[] if row is None else next(remaining) for row in stripped], replaced, fixed)


def _repair_messages(
    messages: list[Any], work: RepairWork, *, continued: bool = False
) -> tuple[list[Any], int, int | None]:
    messages, replaced = strip_media(messages, modalities=work.modalities)
    if not work.structure:
        return messages, replaced, None
    messages, fixed = repair_history(messages, error=work.error, continued=continued)
    return messages, replaced, fixed


def _is_history(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return not value or any(_is_message(item) for item in value if isinstance(item, dict))


def _is_message(item: Json) -> bool:
    if is_saved_by_langchain(item) or (role_of(item) and "content" in item):
        return True
    return any(key in item for key in ("role", "parts", "call_id"))


def _in_place_of(old: list[Any], new: list[Any]) -> list[list[Any]]:
    """Share the `new` messages out among the lines of the `old`, so that one with no edit keeps its line."""
    lines = {id(message): number for number, message in enumerate(old)}
    unedited = {id(message) for message in new}
    groups: list[list[Any]] = [[] for _ in old]
    free = 0  # the first line that has no message yet
    for message in new:
        if lines.get(id(message), -1) >= free:
            number = lines[id(message)]
        elif free < len(old) and id(old[free]) not in unedited:
            number = free
        else:
            number = max(free - 1, 0)
        groups[number].append(message)
        free = max(free, number + 1)
    return groups
