"""The one walk through messages that finds their media, and puts something else in its place."""

from collections.abc import Callable, Collection
from typing import Any

from prespawn.conversation.blocks import (
    THINKING_REMOVED,
    Block,
    Media,
    as_dict,
    as_function_call,
    is_thinking,
    media_in,
    same_items,
    type_of,
)
from prespawn.conversation.sdk_objects import is_pillow_image, is_pydantic_ai, is_saved_by_langchain, rebuilt
from prespawn.media.embedded import Substitute, block_with
from prespawn.media.pydantic_ai import with_substitutes

Chooser = Callable[[Media], Substitute | None]  # None for media that stays; it is asked once about each, in order

# Where blocks hold other blocks. A call's arguments are under none of these keys, so they are never looked at.
_LIST_KEYS = ("content", "parts", "output", "result")
_SINGLE_KEYS = ("content", "parts", "toolResult")

# Most of a long history is text and calls. Knowing them at a glance makes the walk several times as quick.
_TEXT_TYPES = ("text", "tool_use", "input_text", "output_text", "function_call", "reasoning")
_CONTAINER_TYPES = (None, "tool_result", "message", "function_call_output", "thinking")
_CALL_KEYS = ("tool_calls", "functionCall", "function_call", "cache_control")
_SCALARS = frozenset((str, bool, int, type(None)))


class MediaEditor:
    """One pass over a history, in order. Each method returns the very object it was given if that needs no edit.

    With `as_errors`, an edited tool result is marked as failed. Claude's thinking is signed together with all that came
    before it. With `drops_thinking`, all that follows an edit is removed; so is any with one of `stale_signatures`.
    """

    def __init__(
        self,
        choose: Chooser,
        *,
        as_errors: bool = False,
        drops_thinking: bool = False,
        stale_signatures: Collection[str] = (),
    ) -> None:
        self.replaced: list[str] = []  # the modality of each
        self.dropped_signatures: list[str] = []
        self._choose = choose
        self._as_errors, self._drops_thinking, self._stale_signatures = as_errors, drops_thinking, stale_signatures

    def history(self, messages: list[Any]) -> list[Any]:
        items = [as_dict(message) for message in messages]
        if any(item.get("type") == "computer_call" for item in items):
            edited = self._computer_history(messages, items)
        else:
            edited = [self.message(message) for message in messages]
        return messages if same_items(edited, messages) else edited

    def _computer_history(self, messages: list[Any], items: list[Block]) -> list[Any]:
        """A computer call can give only a screenshot. If that must go, the call is recast as a function call."""
        calls = {str(item.get("call_id")) for item in items if type_of(item) == "computer_call"}
        edited, recast = [], set()
        for original, item in zip(messages, items, strict=True):
            call_id = str(item.get("call_id"))
            if type_of(item) != "computer_call_output" or call_id not in calls:
                edited.append(self.message(original))
                continue
            image = as_dict(item.get("output")) | {"type": "input_image"}
            result = {"type": "function_call_output", "call_id": call_id, "output": [image]}
            edited_result = self.message(result)
            if edited_result is result:
                edited.append(original)
            else:
                edited.append(edited_result)
                recast.add(call_id)
        return _with_function_calls(edited, recast)

    def message(self, original: Any) -> Any:
        may_be_stale = self._stale_signatures or self._thinking_is_stale
        if type(original) is dict and not may_be_stale and _is_only_text(original):
            return original
        if is_pydantic_ai(original):
            return with_substitutes(original, self.substitute, lambda: self._thinking_is_stale)
        if is_saved_by_langchain(original):
            fields = self.block(original["data"])
            return original if fields is original["data"] else original | {"data": fields}
        if isinstance(original, list):  # google-genai takes a list of parts for a message
            return self._blocks(original)
        if isinstance(original, tuple):  # LangChain takes a role and its content
            edited = tuple(map(self.message, original))
            return original if same_items(edited, original) else edited
        edited_message = self.block(original)
        if edited_message is original or isinstance(edited_message, list):
            return edited_message
        return rebuilt(original, edited_message)

    def block(self, original: Any) -> Any:
        """A message, or a block at any depth of one. Media that becomes several blocks is returned as a list."""
        blocks = self._expanded(original)
        return blocks[0] if len(blocks) == 1 else blocks

    def substitute(self, media: Media | None) -> Substitute | None:
        """What stands for `media`, which is then counted as gone."""
        substitute = self._choose(media) if media else None
        if media and substitute:
            self.replaced.append(media.modality)
        return substitute

    def _expanded(self, original: Any) -> list[Any]:
        block = {"inline_data": {"mime_type": "image/png"}} if is_pillow_image(original) else as_dict(original)
        media = media_in(block)
        substitute = self.substitute(media)
        if media:
            return blocks_for(substitute, block, media) if substitute else [original]
        edited = self._without_stale_fields(block)
        for edit in (self._fetched_document, self._nested_blocks, self._function_response, self._ollama_images):
            edited = edit(edited)
        return [original if edited is block else edited]

    @property
    def _thinking_is_stale(self) -> bool:
        return self._drops_thinking and bool(self.replaced)

    def _is_stale_thinking(self, original: Any) -> bool:
        if not (self._thinking_is_stale or self._stale_signatures):
            return False
        block = as_dict(original)
        if not is_thinking(block):
            return False
        signature = str(block.get("signature") or block.get("data") or block.get("reasoningContent"))
        if self._thinking_is_stale:
            self.dropped_signatures.append(signature)
        return self._thinking_is_stale or signature in self._stale_signatures

    def _without_stale_fields(self, block: Block) -> Block:
        stale = set()
        thinking = block.get("thinking_blocks")  # Claude's, through a Chat Completions gateway
        if isinstance(thinking, list) and any(map(self._is_stale_thinking, thinking)):
            stale.add("thinking_blocks")
        if _cites_documents(block) and "pdf" in self.replaced:  # by position, which has now shifted
            stale.add("citations")
        return {key: value for key, value in block.items() if key not in stale} if stale else block

    def _nested_blocks(self, block: Block) -> Block:
        edits = {}
        for key, value in block.items():
            if key in _LIST_KEYS and isinstance(value, list | tuple):
                edited = self._blocks(value)
            elif key in _SINGLE_KEYS or (key == "source" and type_of(as_dict(value)) == "content"):
                edited = self.block(value)
            else:
                continue
            if edited is not value:
                edits[key] = edited
        if not edits:
            return block
        return _marked_as_error(block | edits) if self._as_errors else block | edits

    def _blocks(self, blocks: list[Any] | tuple[Any, ...]) -> Any:
        kept = []
        for block in blocks:
            if not self._is_stale_thinking(block):
                kept += self._expanded(block)
        if same_items(kept, blocks):
            return blocks
        typed = {"type": "text"} if type_of(as_dict(blocks[0])) else {}
        return kept or [typed | {"text": THINKING_REMOVED}]  # providers refuse an empty message

    def _fetched_document(self, block: Block) -> Block:
        """The result of Anthropic's own fetch tool must hold a document, so it gets one of plain text."""
        document = as_dict(block.get("content")) if type_of(block) == "web_fetch_result" else {}
        media = media_in(document)
        substitute = self.substitute(media._replace(most_copies=0) if media else None)
        if not substitute:
            return block
        source = {"type": "text", "media_type": "text/plain", "data": substitute.text}
        return block | {"content": document | {"source": source}}

    def _function_response(self, part: Block) -> Block:
        """The parts inside Gemini's function response cannot be text, so the notes go in its `response`."""
        key = "functionResponse" if part.get("functionResponse") else "function_response"
        result = as_dict(part.get(key))
        kept, notes = [], []
        response = result.get("response")
        for inner in result["parts"] if isinstance(result.get("parts"), list) else ():
            media = media_in(as_dict(inner))
            substitute = self.substitute(media)
            if not (media and substitute):
                kept.append(inner)
                continue
            kept += [block_with(copy, as_dict(inner), media) for copy in substitute.copies]
            notes.append(substitute.text)
            if not substitute.copies:
                response = _replace_reference(response, {"$ref": media.name}, substitute.text)
        if not notes:
            return part
        if not isinstance(response, dict):
            response = {"output": response} if response else {}
        field = "error" if self._as_errors else "note"
        text = "\n".join([str(response[field]), *notes] if response.get(field) else notes)
        result = result | {"response": response | {field: text}, "parts": kept}
        if not kept:
            del result["parts"]
        return part | {key: result}

    def _ollama_images(self, message: Block) -> Block:
        images, content = message.get("images"), message.get("content") or ""
        if not ("role" in message and isinstance(images, list | tuple)):
            return message
        kept, notes = [], []
        for image in images:
            is_data = isinstance(image, bytes) or (isinstance(image, str) and "." not in image)  # else it is a path
            substitute = self.substitute(Media("image", None, "text", data=image if is_data else None))
            if substitute:
                kept += [copy.written_like(image) for copy in substitute.copies]
                notes.append(substitute.text)
            else:
                kept.append(image)
        if not notes:
            return message
        rest = message | {"images": kept}
        if not kept:
            del rest["images"]
        if isinstance(content, list):
            return rest | {"content": [*content, *({"type": "text", "text": note} for note in notes)]}
        return rest | {"content": "\n\n".join([str(content), *notes] if content else notes)}


def blocks_for(substitute: Substitute, block: Block, media: Media) -> list[Block]:
    """The note and the copies, in the format of `block`. The last takes over its mark for the prompt cache."""
    blocks = [media.as_text(substitute.text)] if substitute.text else []
    blocks += [block_with(copy, block, media) for copy in substitute.copies]
    if "cache_control" in block:
        blocks[-1]["cache_control"] = block["cache_control"]
    return blocks


def _is_only_text(block: Block) -> bool:
    """A quick test of a message or a block, which is sure only when it says yes."""
    kind = block.get("type")
    if kind in _TEXT_TYPES:
        return not block.get("citations")
    if kind not in _CONTAINER_TYPES or "uri" in block:
        return False
    for key, value in block.items():
        if type(value) in _SCALARS or key in _CALL_KEYS:
            continue
        if type(value) is list and key in _LIST_KEYS:
            for inner in value:
                if type(inner) is not dict or not _is_only_text(inner):
                    return False
        elif key != "functionResponse" or "parts" in as_dict(value):
            return False
    return "kind" not in block  # which marks pydantic-ai's messages and files


def _marked_as_error(block: Block) -> Block:
    """`block` as a failed tool result, if it is one that can say so. Claude allows only text in a failed one."""
    if type_of(block) == "function_result":
        return block | {"is_error": True}
    content = block.get("content")
    if not all({"text", "json"} & as_dict(inner).keys() for inner in (content if isinstance(content, list) else ())):
        return block
    if type_of(block) == "tool_result":
        return block | {"is_error": True}
    # On Bedrock only Claude and Nova take a status, so a result that has none gets none.
    has_status = "status" in block and ("toolUseId" in block or type_of(block) == "tool")
    return block | {"status": "error"} if has_status else block


def _cites_documents(block: Block) -> bool:
    citations = block.get("citations")
    return isinstance(citations, list) and any("document_index" in as_dict(citation) for citation in citations)


def _replace_reference(value: Any, reference: Block, text: str) -> Any:
    if value == reference:
        return text
    if isinstance(value, dict):
        return {key: _replace_reference(inner, reference, text) for key, inner in value.items()}
    return [_replace_reference(inner, reference, text) for inner in value] if isinstance(value, list) else value


def _with_function_calls(history: list[Any], call_ids: Collection[str]) -> list[Any]:
    """`history` with these computer calls recast."""
    recast: list[Any] = []
    for original in history:
        item = as_dict(original)
        if type_of(item) != "computer_call" or str(item.get("call_id")) not in call_ids:
            recast.append(original)
            continue
        if recast and type_of(as_dict(recast[-1])) == "reasoning":  # it is refused without the item that it led to
            recast.pop()
        recast.append(as_function_call(item))
    return recast
