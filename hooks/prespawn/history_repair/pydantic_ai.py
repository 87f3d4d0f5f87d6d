"""The same repairs for pydantic-ai's messages, whose parts are in no provider's shape."""

import itertools
from typing import Any

from prespawn.conversation.blocks import same_items
from prespawn.conversation.pydantic_ai_shapes import field_of, is_claudes_thinking, is_file, made_like, with_fields
from prespawn.history_repair.dialects import NO_RESULT, stray_result
from prespawn.history_repair.faults import Complaint
from prespawn.history_repair.reasoning import shared_start
from prespawn.history_repair.texts import Lengths, Surrogates


def repair_pydantic_ai(history: list[Any], complaint: Complaint, *, continued: bool) -> tuple[list[Any], int]:
    parts, pairing = _Parts(complaint), _PartPairing()
    repaired = pairing.repair(parts.repair(history), continued=continued)
    return repaired, parts.count + pairing.count


def without_stale_thinking(old: list[Any], new: list[Any]) -> list[Any]:
    """Claude's thinking is signed together with all that came before it, so none is valid after the first edit."""
    first_edit = shared_start(old, new)
    kept = new[:first_edit]
    for position, message in enumerate(new[first_edit:], first_edit):
        parts = _parts_of(message)
        intact = shared_start(_parts_of(old[position]), parts) if position == first_edit < len(old) else 0
        valid = parts[:intact] + [part for part in parts[intact:] if not is_claudes_thinking(part)]
        if valid or not parts:
            kept.append(_with_parts(message, valid))
    return kept


class _Parts:
    """Repairs the faults that show in one part, and removes the messages that have no part left."""

    def __init__(self, complaint: Complaint) -> None:
        self._complaint = complaint
        self._surrogates, self._lengths = Surrogates(), Lengths(complaint)
        self._removed = 0

    @property
    def count(self) -> int:
        return self._removed + self._surrogates.count + self._lengths.count

    def repair(self, history: list[Any]) -> list[Any]:
        kept = []
        for message in history:
            parts = _parts_of(message)
            is_message = field_of(message, "kind") in ("request", "response")
            sound = self._sound_parts(parts)
            if sound or field_of(message, "instructions") or not is_message:
                kept.append(_with_parts(message, sound))
            elif not parts:
                self._removed += 1
        return kept

    def _sound_parts(self, parts: list[Any]) -> list[Any]:
        kept = []
        follows_reasoning = False
        for part in parts:
            is_unverified = "encrypted" in self._complaint.faults and _is_encrypted_reasoning(part)
            follows_reasoning = follows_reasoning or is_unverified
            if is_unverified or self._is_unfit_thinking(part) or _is_blank(part):
                self._removed += 1
            elif follows_reasoning and field_of(part, "part_kind") in ("text", "tool-call"):
                # By its id the provider would know it for the outcome of reasoning that is missing, and refuse it.
                kept.append(with_fields(self._with_sound_text(part), id=None))
            else:
                kept.append(self._with_sound_text(part))
        return kept

    def _is_unfit_thinking(self, part: Any) -> bool:
        """Other models' thinking needs no signature."""
        return is_claudes_thinking(part) and ("thinking" in self._complaint.faults or not field_of(part, "signature"))

    def _with_sound_text(self, part: Any) -> Any:
        if field_of(part, "part_kind") == "tool-call":
            return with_fields(part, args=self._lengths.arguments(self._surrogates.edit(field_of(part, "args"))))
        content = self._surrogates.edit(field_of(part, "content"))
        if _is_result(part):
            content = self._short_result(content)
        elif field_of(part, "part_kind") == "user-prompt" and isinstance(content, list | tuple):
            items = [item for item in content if not _is_blank_text(item)]
            self._removed += len(content) - len(items)
            content = content if same_items(items, content) else items
        return with_fields(part, content=content)

    def _short_result(self, content: Any) -> Any:
        """Only what stands between the files is cut, since their data would be destroyed."""
        if is_file(content):
            return content
        if not _files_in(content):
            return self._lengths.result_value(content)
        if isinstance(content, dict):
            fields = {key: self._short_result(item) for key, item in content.items()}
            return content if same_items(list(fields.values()), list(content.values())) else fields
        items = [self._short_result(item) for item in content]
        return content if same_items(items, content) else items


class _PartPairing:
    """Adds an error result for a call that has none, and turns a result that has no call into a prompt."""

    def __init__(self) -> None:
        self.count = 0

    def repair(self, history: list[Any], *, continued: bool) -> list[Any]:
        paired: list[Any] = []
        turn: list[Any] = []  # the responses since the last request; pydantic-ai joins messages of one kind
        for is_response, run in itertools.groupby(history, key=lambda message: field_of(message, "kind") == "response"):
            if is_response:
                turn = list(run)
                paired += turn
            elif continued and not paired:
                paired += run
            else:
                paired += self._reply_to(turn, list(run))
                turn = []
        return paired + self._reply_to(turn, [])

    def _reply_to(self, turn: list[Any], requests: list[Any]) -> list[Any]:
        parts = [part for response in turn for part in _parts_of(response)]
        waiting = [part for part in parts if field_of(part, "part_kind") == "tool-call"]
        reply = [self._answering(waiting, request) for request in requests]
        if not waiting:
            return reply
        self.count += len(waiting)
        timestamp = field_of(turn[-1], "timestamp")  # and not the time now, so that equal histories get equal repairs
        errors = [_error_for(call, timestamp) for call in waiting]
        if reply and field_of(reply[0], "kind") == "request":
            return [_with_parts(reply[0], errors + _parts_of(reply[0])), *reply[1:]]
        return [made_like(turn[-1], "ModelRequest", parts=errors), *reply]

    def _answering(self, waiting: list[Any], request: Any) -> Any:
        """Take the calls that `request` answers off the list. If it holds a stray result, the answers go first."""
        answers, others = [], []
        has_stray = False
        for part in _parts_of(request):
            if not _is_result(part):
                others.append(part)
            elif _take_call(waiting, field_of(part, "tool_call_id")):
                answers.append(part)
            else:
                others.append(_as_prompt(part))
                has_stray = True
                self.count += 1
        return _with_parts(request, answers + others) if has_stray else request


def _take_call(waiting: list[Any], call_id: object) -> bool:
    for position, call in enumerate(waiting):
        if field_of(call, "tool_call_id") == call_id:
            del waiting[position]
            return True
    return False


def _error_for(call: Any, timestamp: object) -> Any:
    names = {name: field_of(call, name) for name in ("tool_name", "tool_call_id")}
    return made_like(call, "ToolReturnPart", **names, content=NO_RESULT, outcome="failed", timestamp=timestamp)


def _as_prompt(result: Any) -> Any:
    content = field_of(result, "content")
    (block,) = stray_result([_without_files(content)], None)
    files = _files_in(content)
    prompt = [block["text"], *files] if files else block["text"]
    return made_like(result, "UserPromptPart", content=prompt, timestamp=field_of(result, "timestamp"))


def _files_in(value: Any) -> list[Any]:
    if is_file(value):
        return [value]
    if isinstance(value, dict):
        return _files_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [file for item in value for file in _files_in(item)]
    return []


def _without_files(value: Any) -> Any:
    if is_file(value):
        return "(attached)"
    if isinstance(value, dict):
        return {key: _without_files(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_files(item) for item in value]
    return value


def _is_result(part: Any) -> bool:
    """A retry prompt that names a tool answers that tool's call."""
    kind = field_of(part, "part_kind")
    return bool(kind == "tool-return" or (kind == "retry-prompt" and field_of(part, "tool_name")))


def _is_encrypted_reasoning(part: Any) -> bool:
    is_signed = field_of(part, "part_kind") == "thinking" and field_of(part, "signature")
    return bool(is_signed) and not is_claudes_thinking(part)


def _is_blank(part: Any) -> bool:
    if field_of(part, "part_kind") not in ("text", "user-prompt"):
        return False
    if field_of(field_of(part, "provider_details"), "thought_signature"):  # Gemini wants it back, even with no text
        return False
    content = field_of(part, "content")
    return all(map(_is_blank_text, content if isinstance(content, list | tuple) else [content]))


def _is_blank_text(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


def _parts_of(message: Any) -> list[Any]:
    parts = field_of(message, "parts")
    return list(parts) if isinstance(parts, list | tuple) else []


def _with_parts(message: Any, parts: list[Any]) -> Any:
    return message if same_items(parts, _parts_of(message)) else with_fields(message, parts=parts)
