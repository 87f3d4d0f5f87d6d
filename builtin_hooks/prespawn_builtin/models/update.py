"""Fetching models.dev's catalog, and taking from it what prespawn uses."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import getproxies

import msgspec

from prespawn import UsageError, without_secrets
from prespawn_builtin.models import catalog
from prespawn_builtin.models.fetch import FetchError, HttpRequest, fetch

_SECONDS = 60
_MOST_BYTES = 64 * 1024**2  # many times the real one
_MOST_REDIRECTS = 5


class _Modalities(msgspec.Struct):
    input: tuple[str, ...]


class _Limit(msgspec.Struct):
    context: int | None = None


class _Listed(msgspec.Struct):
    modalities: _Modalities
    limit: _Limit = msgspec.field(default_factory=_Limit)


def update(cache_dir: Path, source: str) -> list[catalog.CatalogRow]:
    """Replace the catalog by the one at `source`, a file or a URL. After any fault the old one is still there."""
    is_url = source.lower().startswith(("http://", "https://"))
    try:
        rows = _parse(_download(source) if is_url else _read(Path(source)))
        catalog.store(cache_dir, rows)
    except (OSError, ValueError, FetchError) as error:
        cause = _cause(error, source)
        shown = without_secrets(source) if is_url else source
        raise UsageError(f"cannot take a catalog from {shown}: {cause}; the catalog is unchanged") from None
    return rows


def _cause(error: Exception, source: str) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if error.filename and str(error.filename) != source:
        return f"{error.strerror.lower()}: {error.filename}"
    return error.strerror.lower()


def _download(url: str) -> bytes:
    deadline = time.monotonic() + _SECONDS
    for _ in range(_MOST_REDIRECTS + 1):
        reply = fetch(HttpRequest(url, getproxies()), deadline=deadline, max_bytes=_MOST_BYTES)
        if reply.status == 200:
            return reply.body
        if not (300 <= reply.status < 400 and reply.location):
            raise FetchError(f"the server answered {reply.status}")
        url = urljoin(url, reply.location)
    raise FetchError("too many redirects")


def _read(path: Path) -> bytes:
    # Opening a named pipe would wait for ever for a writer. `--from <(curl ...)` has one, so reading may wait.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        os.set_blocking(file.fileno(), True)
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is over {_MOST_BYTES:,} bytes")
    return data


def _parse(data: bytes) -> list[catalog.CatalogRow]:
    try:
        providers = json.loads(data)  # unlike msgspec, it takes a byte order mark and UTF-16
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    rows = list(_rows(providers)) if isinstance(providers, dict) else []
    if not rows:
        raise ValueError('it lists no models as {PROVIDER: {"models": {NAME: {"modalities": {"input": [...]}}}}}')
    return rows


def _rows(providers: dict[str, Any]) -> Iterator[catalog.CatalogRow]:
    """One odd row among thousands is left out, and does not cost the rest."""
    for provider, entry in providers.items():
        models = entry.get("models") if isinstance(entry, dict) else None
        if not isinstance(models, dict):
            continue
        for name, model in models.items():
            try:
                listed = msgspec.convert(model, _Listed, strict=False)
            except msgspec.ValidationError:
                continue
            takes = tuple(dict.fromkeys(listed.modalities.input))
            if takes:
                yield catalog.CatalogRow(provider.lower(), name, takes, listed.limit.context or None)
