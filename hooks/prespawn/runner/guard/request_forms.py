"""The forms in which a Guard takes a request: a body, parsed or as JSON, a list of messages, or one message."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from prespawn.conversation.request_bodies import HISTORY_KEYS, is_continued
from prespawn.core.errors import UsageError

_SETTING = re.compile(r"(?!file)[\w./:-]{1,64}", re.ASCII)  # a role, a type or a model, but no id of an uploaded file
_ITEMS = "items"  # what is added to a conversation that OpenAI holds


class Request:
    def __init__(self, given: Any) -> None:
        if not isinstance(given, str | bytes | bytearray | Mapping | list | tuple):
            kind = type(given).__name__
            raise UsageError(f"a request is a body, parsed or as JSON, or a list of messages, not a {kind}")
        self._given = given
        self._body = _parsed(given)
        self._key = _history_key(self._body)
        self._history = self._body[self._key] if self._key else self._body
        self.messages = _as_list(self._history)
        self.is_continued = self._key == _ITEMS or is_continued(self._body)
        self._variables = _blocks_in_variables(self._body)
        # The blocks that fill in a saved prompt, each as a message of its own.
        self.variables: list[Any] = [{"role": "user", "content": [block]} for block in self._variables.values()]

    @property
    def model(self) -> str | None:
        name = self._body.get("model") if isinstance(self._body, Mapping) else None
        return name if isinstance(name, str) else None

    def says_only(self, words: str) -> bool:
        """Whether it is a whole request with no text but parts of `words`. Names and settings are no text."""
        if self._key is None and not (isinstance(self._body, Mapping) and "input" in self._body):
            return False  # a system prompt may go beside these messages
        texts = _texts_in([value for key, value in self._body.items() if key != "tools"])
        return not self.is_continued and all(text.strip() in words or _SETTING.fullmatch(text) for text in texts)

    def with_messages(self, messages: list[Any], variables: list[Any]) -> Any:
        """The request in the form in which it was given. It is the very same object if both lists are."""
        if messages is self.messages and variables is self.variables:
            return self._given
        if self._key == "input":  # it may list bare blocks, and one of them may have become several
            messages = [item for each in messages for item in (each if isinstance(each, list) else [each])]
        body: Any = messages
        if isinstance(self._history, Mapping) and len(messages) == 1:
            body = messages[0]
        if self._key:
            body = {**self._body, self._key: body}
        if variables is not self.variables:
            blocks = {name: message["content"] for name, message in zip(self._variables, variables, strict=True)}
            body = _with_variables(body if self._key else self._body, blocks)
        if isinstance(self._given, str):
            return _as_json(body).decode()
        return _as_json(body) if isinstance(self._given, bytes | bytearray) else body


def _blocks_in_variables(body: object) -> dict[str, Any]:
    prompt = body.get("prompt") if isinstance(body, Mapping) else None
    variables = prompt.get("variables") if isinstance(prompt, Mapping) else None
    if not isinstance(variables, Mapping):
        return {}
    return {name: value for name, value in variables.items() if isinstance(value, Mapping)}


def _with_variables(body: Mapping[str, Any], blocks: Mapping[str, list[Any]]) -> dict[str, Any]:
    """A variable holds one block. Where a file has become a note and copies, the copies go before the input."""
    variables = {**body["prompt"]["variables"], **{name: first for name, (first, *_) in blocks.items()}}
    edited = {**body, "prompt": {**body["prompt"], "variables": variables}}
    copies = [{"role": "user", "content": rest} for _, *rest in blocks.values() if rest]
    if copies:
        given = body.get("input") or []
        edited["input"] = [*copies, *([{"role": "user", "content": given}] if isinstance(given, str) else given)]
    return edited


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
    elif not isinstance(value, int | float | None):
        yield str(value)


def _history_key(body: object) -> str | None:
    if isinstance(body, Mapping):
        for key in (*HISTORY_KEYS, _ITEMS):
            if isinstance(body.get(key), list | tuple | Mapping):
                return key
    return None


def _as_list(history: Any) -> list[Any]:
    if isinstance(history, Mapping) and history.keys() & {"content", "parts", "type"}:  # one message, or one block
        return [history]
    return list(history) if isinstance(history, list | tuple) else []


def _parsed(body: object) -> Any:
    """None for text that is not JSON, which is left for the provider to refuse."""
    if not isinstance(body, str | bytes | bytearray):
        return body
    try:
        return msgspec.json.decode(body)
    except ValueError:
        with suppress(ValueError):
            return json.loads(body)  # it is slower, but takes a lone surrogate
    return None


def _as_json(body: Any) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # a lone surrogate
        return json.dumps(body).encode()
