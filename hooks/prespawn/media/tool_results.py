"""Media in what a tool returned, which may be any value: blocks, the tool's own data, bytes, or printed text."""

import re
from collections.abc import Sequence
from typing import Any

from prespawn.conversation.blocks import Block, Media, as_dict, media_in, media_with, modality_of, same_items, type_of
from prespawn.conversation.pydantic_ai_shapes import is_file
from prespawn.conversation.sdk_objects import is_pillow_image, rebuilt
from prespawn.core.files import FileType
from prespawn.media.editor import Chooser, MediaEditor, blocks_for
from prespawn.media.pydantic_ai import file_pieces

_PRINTED_URL = re.compile(
    r"""
    data:(?<!["'`(]data:)  # one in quotes or brackets is source text, which the agent may write back as it has read it
    (?:image/|application/pdf)[\w.+-]*;base64,
    (?:
        (?:[\w+/]{76}\r?\n|[\w+/]{64}\r?\n)+  # `base64` and `openssl base64` print lines of these lengths
        (?:[\w+/]{4})*[\w+/]{2}[\w+/=]{2}(?![^\r\n])
      | [\w+/-]{16,}={0,2}
    )
    """,
    re.VERBOSE,
)
_BY_ADDRESS = ("image_url", "input_image", "input_file")
_DEEPEST = 32  # no client or SDK shows the model media that lies deeper


class ResultEditor:
    """Each method returns the very object it was given if that needs no edit."""

    def __init__(self, choose: Chooser, file_types: Sequence[FileType], *, reads_text: bool) -> None:
        self._editor = MediaEditor(choose)
        self._file_types = file_types
        self._reads_text = reads_text
        self._open: list[int] = []  # the ids of the values that are being looked into, since one may hold itself

    def edit(self, value: Any) -> Any:
        pieces = self._pieces(value)
        return pieces[0] if len(pieces) == 1 else pieces

    def _pieces(self, value: Any) -> list[Any]:
        """One value, or several where media has become a note and copies."""
        if isinstance(value, str):
            return [self._text(value)]
        if value is None or isinstance(value, int | float) or id(value) in self._open or len(self._open) > _DEEPEST:
            return [value]
        if isinstance(value, bytes):
            return self._bytes(value)
        self._open.append(id(value))
        pieces = self._container(value)
        self._open.pop()
        return pieces

    def _container(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            items = [piece for item in value for piece in self._pieces(item)]
            return [value if same_items(items, value) else items]
        if is_file(value) and (not isinstance(value, dict) or "media_type" in value):
            return file_pieces(value, self._editor.substitute)
        if is_pillow_image(value):
            substitute = self._editor.substitute(Media("image", None, None))
            return [substitute.text if substitute else value]
        block = as_dict(value)
        pieces = self._block(block)
        if pieces[0] is block:
            return [value]
        return [rebuilt(value, pieces[0])] if len(pieces) == 1 else pieces

    def _block(self, block: Block) -> list[Any]:
        if "base64" in as_dict(block.get("file")) and type_of(block) in ("image", "pdf"):
            return [self._claude_read(block)]
        if "image_data" in as_dict(block.get("image")):
            return [self._notebook_output(block)]
        if "functionResponse" in block or "function_response" in block:
            return [self._editor.block(block)]
        media = media_in(block)
        if media and _is_surely_media(block, media):
            substitute = self._editor.substitute(media)
            return blocks_for(substitute, block, media) if substitute else [block]
        fields = {key: self.edit(value) for key, value in block.items()}
        return [block if same_items(list(fields.values()), list(block.values())) else fields]

    def _text(self, text: str) -> str:
        if not self._reads_text or ";base64," not in text:
            return text

        def replace(found: re.Match[str]) -> str:
            fields = {"url": found[0]}
            substitute = self._editor.substitute(media_with(fields, modality_of(fields, None) or "image", None))
            if not substitute:
                return found[0]
            urls = [copy.url for copy in substitute.copies]
            if len(urls) == 1 and found[0] == text.strip():  # Claude Code shows it as an image only if it stands alone
                return urls[0]
            return "\n".join(filter(None, [substitute.text, *urls]))

        edited = _PRINTED_URL.sub(replace, text)
        return text if edited == text else edited

    def _bytes(self, data: bytes) -> list[Any]:
        for file_type in self._file_types:
            if file_type.modality and file_type.signature and re.match(file_type.signature, data, re.DOTALL):
                substitute = self._editor.substitute(Media(file_type.modality, None, None, data=data))
                if substitute:
                    return [copy.data for copy in substitute.copies] or [substitute.text]
        return [data]

    def _claude_read(self, result: Block) -> Block:
        """Claude Code's Read tool gives one image, one PDF or text, and ignores a replacement of another shape."""
        file = result["file"]
        media_type = file.get("type") or "application/pdf"
        media = Media(
            result["type"], None, None, media_type, file["base64"], most_copies=int(result["type"] == "image")
        )
        substitute = self._editor.substitute(media)
        if not substitute:
            return result
        if substitute.copies:
            (copy,) = substitute.copies
            return result | {"file": {"base64": copy.base64, "type": copy.media_type, "originalSize": len(copy.data)}}
        lines = substitute.text.count("\n") + 1
        place = {"filePath": file.get("filePath", ""), "startLine": 1, "numLines": lines, "totalLines": lines}
        return {"type": "text", "file": place | {"content": substitute.text}}

    def _notebook_output(self, output: Block) -> Block:
        """As Claude Code's Read tool gives it: with text, and at most one image."""
        image = output["image"]
        media = Media("image", None, None, image.get("media_type"), image["image_data"], most_copies=1)
        substitute = self._editor.substitute(media)
        if not substitute:
            return output
        edited = {key: value for key, value in output.items() if key != "image"}
        edited["text"] = "\n".join(filter(None, [output.get("text"), substitute.text]))
        for copy in substitute.copies:
            edited["image"] = {"image_data": copy.base64, "media_type": copy.media_type}
        return edited


def _is_surely_media(block: Block, media: Media) -> bool:
    """A tool's own data may look like a block, as `{"type": "file", "url": ...}` in a listing does."""
    if media.data is not None:
        return isinstance(media.data, bytes) or bool(media.media_type) or "file_data" in block
    is_linked = type_of(block) in _BY_ADDRESS or type_of(as_dict(block.get("source"))) in ("url", "file")
    return is_linked and media.address is not None
