"""Taking media out of a conversation, so that a provider that refused them will go on with it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from prespawn.conversation.blocks import Media
from prespawn.conversation.sdk_objects import readable_history
from prespawn.core.errors import UsageError
from prespawn.core.text import printable
from prespawn.media.editor import MediaEditor
from prespawn.media.embedded import Substitute

_MODALITIES = {"image": "image", "pdf": "pdf", "document": "pdf", "audio": "audio", "video": "video"}
_NOUNS = {"image": "Image", "pdf": "Document", "audio": "Audio", "video": "Video"}
_PLACEHOLDER = (
    "[{subject} removed: the model's provider refused it, so its content is not available. Do not read or attach "
    "this file again. Extract what you need as text with a tool, or go on without it and say so.]"
)
_LONGEST_NAME = 120


class Stripped(NamedTuple):
    """A conversation without its media, and how many files were taken out."""

    messages: list[Any]
    count: int  # type: ignore[assignment]  # hides tuple.count


def strip_media(
    messages: Iterable[Any],
    *,
    modalities: Iterable[str] = ("image", "pdf"),
    placeholder: str | None = None,
    keep_thinking: bool = False,
) -> Stripped:
    """Replace the images and documents in a message history by text that tells the model what happened.

    The history may be Anthropic's, OpenAI's (Chat Completions or Responses), Gemini's, Bedrock Converse's, Ollama's,
    LangChain's or pydantic-ai's, in dicts or SDK objects. It is not changed: a message that needs no edit is returned
    as it is. Any other is a new dict or, for LangChain and pydantic-ai, a new object of its class. Every tool call
    keeps its result, which is marked as an error where the format has a way to say so.

    `modalities` holds any of "image", "pdf", "audio" and "video"; "pdf", or "document", stands for every document that
    is not plain text. `placeholder` replaces the default wording. Claude's thinking blocks after the first edit no
    longer match their signatures, and are removed unless `keep_thinking` is set.
    """
    history = readable_history(messages, "strip_media")
    unwanted = normal_modalities(modalities)

    def choose(media: Media) -> Substitute | None:
        if media.modality not in unwanted:
            return None
        return Substitute(placeholder or _PLACEHOLDER.format(subject=subject_of(media)))

    editor = MediaEditor(choose, as_errors=True, drops_thinking=not keep_thinking)
    return Stripped(editor.history(history), len(editor.replaced))


def subject_of(media: Media) -> str:
    """How a note begins: `Document "q3.pdf"`."""
    name = f' "{printable(media.name[:_LONGEST_NAME])}"' if media.name else ""
    return _NOUNS[media.modality] + name


def normal_modalities(names: Iterable[str]) -> frozenset[str]:
    """`names`, with "document" as "pdf"."""
    try:
        return frozenset(_MODALITIES[name] for name in ([names] if isinstance(names, str) else names))
    except KeyError as error:
        raise UsageError(f"unknown modality {error}: use 'image', 'pdf', 'document', 'audio' or 'video'") from None
