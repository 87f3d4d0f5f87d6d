"""Replacing media in pydantic-ai's messages."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from prespawn.conversation.blocks import THINKING_REMOVED, Media, media_with, modality_of, same_items
from prespawn.conversation.pydantic_ai_shapes import (
    FILE_KINDS,
    field_of,
    is_claudes_thinking,
    is_file,
    made_like,
    with_fields,
)
from prespawn.media.embedded import Payload, Substitute

SubstituteFor = Callable[[Media], Substitute | None]  # None for a file that stays


def with_substitutes(message: Any, substitute_for: SubstituteFor, thinking_is_stale: Callable[[], bool]) -> Any:
    """`message` may also be a file on its own, as in the list that makes a prompt."""
    parts = field_of(message, "parts")
    if not isinstance(parts, list | tuple):
        return _content(message, substitute_for)
    kept = []
    for part in parts:
        if not (is_claudes_thinking(part) and thinking_is_stale()):
            kept.append(_part(part, substitute_for))
    if same_items(kept, parts):
        return message
    return with_fields(message, parts=kept or [made_like(message, "TextPart", content=THINKING_REMOVED)])


def _part(part: Any, substitute_for: SubstituteFor) -> Any:
    content = field_of(part, "content")
    is_generated = field_of(part, "part_kind") == "file"  # the model made it, and only text can take its place
    edited = _content(content, substitute_for, most_copies=0 if is_generated else None)
    if edited is content:
        return part
    if is_generated:
        return made_like(part, "TextPart", content=edited)
    return with_fields(part, content=edited)


def _content(value: Any, substitute_for: SubstituteFor, *, most_copies: int | None = None) -> Any:
    """A prompt, or whatever a tool returned. Wherever a file may stand, a string may too."""
    if is_file(value):
        pieces = file_pieces(value, substitute_for, most_copies=most_copies)
        return pieces[0] if len(pieces) == 1 else pieces
    if isinstance(value, list | tuple):
        items = []
        for item in value:
            items += file_pieces(item, substitute_for) if is_file(item) else [_content(item, substitute_for)]
        return value if same_items(items, value) else items
    if isinstance(value, dict):
        fields = {key: _content(item, substitute_for) for key, item in value.items()}
        return value if same_items(list(fields.values()), list(value.values())) else fields
    return value


def file_pieces(file: Any, substitute_for: SubstituteFor, *, most_copies: int | None = None) -> list[Any]:
    """The file itself, or the note and the copies that stand for it."""
    fields = {"media_type": _media_type(file), "url": field_of(file, "url"), "data": field_of(file, "data")}
    modality = modality_of(fields, FILE_KINDS[field_of(file, "kind")])
    if not modality:
        return [file]
    substitute = substitute_for(media_with(fields, modality, None)._replace(most_copies=most_copies))
    if not substitute:
        return [file]
    copies = [_file_with(copy, like=file) for copy in substitute.copies]
    return [substitute.text, *copies] if substitute.text else copies


def _file_with(copy: Payload, *, like: Any) -> Any:
    if isinstance(like, dict):
        return {"kind": "binary", "media_type": copy.media_type, "data": copy.base64}
    return import_module("pydantic_ai.messages").BinaryContent(copy.data, media_type=copy.media_type)


def _media_type(file: Any) -> object:
    try:
        return field_of(file, "media_type")
    except ValueError:  # it is worked out from an address that does not tell
        return None
