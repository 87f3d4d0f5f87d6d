"""The bytes inside a block of media: reading them, and writing a block of the same shape around others."""

import binascii
import os
from hashlib import sha256
from typing import Any, NamedTuple

from prespawn.conversation.blocks import MEDIA_TYPE_KEYS, Block, Media, as_dict, type_of

_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")  # google-genai sends that alphabet


class Payload(NamedTuple):
    media_type: str
    data: bytes

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def base64(self) -> str:
        return binascii.b2a_base64(self.data, newline=False).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"

    def written_like(self, data: object) -> str | bytes:
        if isinstance(data, str):
            return self.url if data.startswith("data:") else self.base64
        return self.data


class Substitute(NamedTuple):
    """What takes the place of one piece of media: a note, copies, or both."""

    text: str
    copies: tuple[Payload, ...] = ()


def decoded(data: str | bytes) -> bytes:
    """Raises ValueError for text that is not base64."""
    if isinstance(data, bytes):
        return data
    if data.startswith("data:"):
        data = data.partition(",")[2]
    return binascii.a2b_base64(data.encode("ascii").translate(_FROM_URL_SAFE) + b"==")


def digest_of(media: Media) -> str:
    """The SHA-256 of its bytes, as a file has. Media that is elsewhere is known by its address."""
    try:
        return media.address or sha256(decoded(media.data or b"")).hexdigest()
    except ValueError:
        return ""


def block_with(copy: Payload, block: Block, media: Media) -> Block:
    """A block in the format of `block`, which holds `media`, that holds `copy`."""
    if not copy.is_image or media.modality == "image":
        return _swapped(block, media, copy)
    kind = type_of(block)
    if kind == "input_file":
        return {"type": "input_image", "image_url": copy.url, "detail": "auto"}
    if kind == "document_url" or (kind == "file" and "file" in block):
        return {"type": "image_url", "image_url": {"url": copy.url}}
    if kind == "document" and "source" in block:
        return {"type": "image", "source": {"type": "base64", "media_type": copy.media_type, "data": copy.base64}}
    if kind == "resource":
        return {"type": "image", "mimeType": copy.media_type, "data": copy.base64}
    if kind is None and "document" in block:
        return {"image": {"format": _format_of(copy), "source": {"bytes": copy.written_like(media.data)}}}
    swapped = _swapped(block, media, copy)
    return swapped | {"type": "image"} if kind in ("file", "document") else swapped


def _swapped(block: Block, media: Media, copy: Payload) -> Block:
    def swap(key: str, value: Any) -> Any:
        if value is media.data:
            return copy.written_like(value)
        if as_dict(value):
            return _swapped(as_dict(value), media, copy)
        if key in MEDIA_TYPE_KEYS:
            return copy.media_type
        if key == "format":
            return _format_of(copy)
        if key == "filename" and isinstance(value, str):
            return f"{os.path.splitext(value)[0]}.{_format_of(copy)}"
        return value

    return {key: swap(key, value) for key, value in block.items() if key != "cache_control"}


def _format_of(copy: Payload) -> str:
    return copy.media_type.partition("/")[2]
