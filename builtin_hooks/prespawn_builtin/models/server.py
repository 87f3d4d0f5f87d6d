"""A model server, as something to put questions to."""

import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from prespawn_builtin.models.fetch import Garbled, HttpRequest, fetch
from prespawn_builtin.models.providers import provider_at

# OpenRouter's list, the longest known, is under a tenth of this.
_MOST_BYTES = 16 * 1024**2
_NOT_READY = {502: "its gateway cannot reach it (502)", 504: "its gateway cannot reach it (504)"}


class Unavailable(Exception):
    """The server says that it cannot serve now."""


class ModelServer:
    """All questions share one deadline. `statuses` has the status of each path that was asked."""

    def __init__(self, endpoint: str, key: str | None, proxies: Mapping[str, str], seconds: float) -> None:
        self._url = urlsplit(endpoint if "://" in endpoint else f"http://{endpoint}")
        self._proxies = proxies
        self._deadline = time.monotonic() + seconds
        self._headers = {"Accept": "application/json", "Content-Type": "application/json"}
        if key and provider_at(endpoint) == "anthropic":
            self._headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        elif key:
            self._headers["Authorization"] = f"Bearer {key}"
        self.statuses: dict[str, int] = {}

        # People give the server's root, its OpenAI base URL, or the whole URL that completions are posted to.
        base = re.sub(r"/(chat/completions|completions|responses|messages|models)$", "", self._url.path.rstrip("/"))
        self._root = re.sub(r"(/api)?(/v[01])?$", "", base, count=1)
        self._base = base if re.search(r"/v\d", base) else f"{base}/v1"

    def openai_models(self) -> Any:
        return self._ask("models", f"{self._base}/models", None)

    def ask(self, path: str, body: object = None) -> Any:
        """The JSON at `path` below the server's root; None for any reply but a sound 200."""
        return self._ask(path, self._root + path, body)

    def _ask(self, label: str, path: str, body: object) -> Any:
        url = self._url._replace(path=path).geturl()
        data = None if body is None else msgspec.json.encode(body)
        request = HttpRequest(url, self._proxies, self._headers, data)
        try:
            reply = fetch(request, deadline=self._deadline, max_bytes=_MOST_BYTES)
            self.statuses[label] = reply.status
            if reply.status == 503:
                loading = b"loading" in reply.body.lower()
                raise Unavailable("it is still loading the model" if loading else "it is not ready (503)")
            if reply.status in _NOT_READY:
                raise Unavailable(_NOT_READY[reply.status])
            return msgspec.json.decode(reply.body) if reply.status == 200 else None
        except (Garbled, ValueError, msgspec.DecodeError, RecursionError):
            return None


def dig(value: Any, *keys: str) -> Any:
    """`value[key][key]...`, or None wherever a reply is not shaped as documented."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def rows(value: Any, key: str, name_key: str) -> list[dict[str, Any]] | None:
    """The list at `key`, if it is one of objects that are named by `name_key`."""
    found = dig(value, key)
    if not isinstance(found, list):
        return None
    named = [row for row in found if isinstance(dig(row, name_key), str)]
    return named if named or not found else None
