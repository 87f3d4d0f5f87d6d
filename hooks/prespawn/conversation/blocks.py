"""Telling media from the other blocks of a message, in each provider's shape.

The shapes are those of the SDKs: anthropic 2.25, openai 3.76, google-genai 3.12 and botocore 1.45.
"""

import re
from typing import Any, NamedTuple

Block = dict[str, Any]

# A block's "type" -> what it holds unless it says otherwise, and the "type" of a text block in the same format.
_TYPED = {
    "image": ("image", "text"),  # Anthropic, Gemini Interactions
    "document": ("pdf", "text"),
    "image_url": ("image", "text"),  # Chat Completions
    "file": ("pdf", "text"),
    "document_url": ("pdf", "text"),  # Mistral
    "input_image": ("image", "input_text"),  # Responses
    "input_file": ("pdf", "input_text"),
}
# Converse and Gemini name a block by its only key. Gemini's keys serve audio and video too.
_KEYED = {
    "image": "image",
    "document": "pdf",
    "inlineData": None,
    "inline_data": None,
    "fileData": None,
    "file_data": None,
}

_WRAPPER_KEYS = ("source", "file", "image_url")
_MEDIA_TYPE_KEYS = ("media_type", "mediaType", "mime_type", "mimeType")
_ADDRESS_KEYS = ("image_url", "url", "file_data", "file_url", "fileUri", "file_uri")
_NAME_KEYS = ("filename", "title", "name", "displayName", "display_name")

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)")
_MODALITY_BY_MEDIA_TYPE = {
    "image": re.compile(r"image/"),
    "pdf": re.compile(r"application/(pdf|msword|rtf|vnd\.(ms-|openxmlformats|oasis))"),
    None: re.compile(r"text/|audio/|video/|application/json"),
}
_MODALITY_BY_ENDING = {
    "image": re.compile(r"\.(png|jpe?g|gif|webp|hei[cf])$"),
    "pdf": re.compile(r"\.pdf$"),
}
# Documents that are plain text: any model can read them, and removing them would lose what they say.
_TEXT_SOURCES = ("text", "content")
_TEXT_FORMATS = ("txt", "md", "csv", "html")


class Media(NamedTuple):
    """An image or a document in a message."""

    modality: str  # "image", or "pdf" for any binary document
    name: str | None
    text_type: str | None  # None where text blocks have no "type"

    def as_text(self, text: str) -> Block:
        return {"type": self.text_type, "text": text} if self.text_type else {"text": text}


def as_dict(value: object) -> Block:
    """The fields of a message or block, be it a dict or an SDK's object; nothing for any other value."""
    if isinstance(value, dict):
        return value
    dump = getattr(value, "model_dump", None)
    return dump(exclude_none=True) if dump else {}


def type_of(block: Block) -> str | None:
    return _first_text(block, ("type",))


def media_in(block: Block) -> Media | None:
    """What `block` is, if it is itself an image or a binary document."""
    if kind := type_of(block):
        return _describe(block, *_TYPED[kind]) if kind in _TYPED else None
    key = next((key for key in _KEYED if as_dict(block.get(key))), None)
    return _describe(as_dict(block[key]), _KEYED[key], None) if key else None


def is_thinking(block: Block) -> bool:
    """Whether this is Claude's reasoning, which is signed together with all that came before it."""
    return type_of(block) in ("thinking", "redacted_thinking") or "reasoningContent" in block


def _describe(block: Block, usual: str | None, text_type: str | None) -> Media | None:
    fields = dict(block)
    for key in _WRAPPER_KEYS:
        fields |= as_dict(block.get(key))
    modality = _modality(fields, usual)
    return Media(modality, _first_text(fields, _NAME_KEYS), text_type) if modality else None


def _modality(fields: Block, usual: str | None) -> str | None:
    """The media type outranks the kind of block: gateways send PDFs as `image_url`, and images as `file`."""
    if type_of(fields) in _TEXT_SOURCES or fields.get("format") in _TEXT_FORMATS:
        return None
    address = _first_text(fields, _ADDRESS_KEYS) or ""
    data_url = _DATA_URL.match(address)
    media_type = data_url[1] if data_url else _first_text(fields, _MEDIA_TYPE_KEYS) or ""
    for modality, pattern in _MODALITY_BY_MEDIA_TYPE.items():
        if pattern.match(media_type.lower()):
            # An image block is refused as one whatever it claims to hold.
            return "image" if modality is None and usual == "image" else modality
    ending = address[-8:].lower()
    return next((modality for modality, pattern in _MODALITY_BY_ENDING.items() if pattern.search(ending)), usual)


def _first_text(fields: Block, keys: tuple[str, ...]) -> str | None:
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), None)
