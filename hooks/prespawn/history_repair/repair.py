"""Making a message history one that its provider will take."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from prespawn.conversation.blocks import as_dict
from prespawn.conversation.sdk_objects import is_pydantic_ai, is_saved_by_langchain, readable_history, rebuilt
from prespawn.history_repair import pydantic_ai
from prespawn.history_repair.blanks import Blanks
from prespawn.history_repair.call_ids import CallIds
from prespawn.history_repair.faults import Complaint, complaint_in
from prespawn.history_repair.messages import Message
from prespawn.history_repair.pairing import Pairing
from prespawn.history_repair.reasoning import Reasoning, without_stale_thinking
from prespawn.history_repair.texts import Lengths, Surrogates
from prespawn.media.strip import strip_media

# An SDK's object is repaired as a dict. This key in the dict tells afterwards which object it was.
_POSITION = "prespawn.position"


class RepairedHistory(NamedTuple):
    """A well-formed history, and how many faults were fixed to make it so."""

    messages: list[Any]
    count: int  # type: ignore[assignment]  # hides tuple.count


def repair_history(messages: Iterable[Any], *, error: object = None, continued: bool = False) -> RepairedHistory:
    """Fix the faults of structure for which providers refuse a message history.

    A call with no result gets an error result, and a result with no call becomes text. Empty text blocks, empty
    messages and unsigned thinking are removed, lone surrogates are replaced, and overlong arguments and results are
    cut. `messages` is not changed, and a message that needs no edit is returned as it is.

    `error` is the provider's refusal: its body, or the SDK's exception. If that names no fault of a history, nothing is
    repaired, so a count above 0 means that sending again is worthwhile. Some faults are known only from it: reasoning
    that could not be verified, a lower limit on length, and audio or video that was refused.

    Set `continued` when the provider holds the start of the conversation, as with `previous_response_id`. A result may
    then answer a call that is not in `messages`.
    """
    originals = readable_history(messages, "repair_history")
    complaint = Complaint() if error is None else complaint_in(error)
    if error is not None and not complaint.faults:
        return RepairedHistory(originals, 0)

    plain = [_as_plain(message, position) for position, message in enumerate(originals)]
    history, count = _repair(plain, complaint, continued=continued)
    if not count:
        return RepairedHistory(originals, 0)
    return RepairedHistory([_as_given(message, plain, originals) for message in history], count)


def _repair(given: list[Any], complaint: Complaint, *, continued: bool) -> tuple[list[Any], int]:
    history, count = given, 0
    if complaint.recordings:
        history, count = strip_media(history, modalities=complaint.recordings, keep_thinking=True)
    if any(map(is_pydantic_ai, given)):
        history, faults = pydantic_ai.repair_pydantic_ai(history, complaint, continued=continued)
        return pydantic_ai.without_stale_thinking(given, history), count + faults
    # Removing reasoning may empty a message, and removing a message may bring a call and its result together.
    steps = (
        Surrogates(),
        Lengths(complaint),
        Reasoning(thinking="thinking" in complaint.faults, encrypted="encrypted" in complaint.faults),
        Blanks(),
        Pairing(continued=continued),
        CallIds(across_messages="ids" in complaint.faults),
    )
    for step in steps:
        history = step.repair(history)
        count += step.count
    return Blanks().repair(without_stale_thinking(given, history)), count


def _as_plain(message: Any, position: int) -> Any:
    if is_saved_by_langchain(message):
        return message["data"] | {"type": message["type"], _POSITION: position}
    fields = as_dict(message)
    return fields | {_POSITION: position} if fields and fields is not message else message


def _as_given(message: Any, plain: list[Any], originals: list[Any]) -> Any:
    """A repaired message in the form in which the history came."""
    if not isinstance(message, dict):
        return message
    if _POSITION not in message:
        return _as_langchain_saves(message) if is_saved_by_langchain(originals[0]) else message
    position = message[_POSITION]
    original = originals[position]
    if message is plain[position]:
        return original
    fields = {key: value for key, value in message.items() if key != _POSITION}
    return original | {"data": fields} if is_saved_by_langchain(original) else rebuilt(original, fields)


def _as_langchain_saves(added: Message) -> Message:
    """The repair adds only results and messages from the user, in the shape of Chat Completions."""
    if "role" not in added:
        return added
    kind = "tool" if added["role"] == "tool" else "human"
    fields = {key: value for key, value in added.items() if key != "role"}
    return {"type": kind, "data": fields | {"type": kind}}
