import json
import os
from pathlib import Path

import pytest

from prespawn import UsageError, without_secrets
from prespawn_builtin.models.catalog import catalog_path, look_up
from prespawn_builtin.models.update import update

TEXT, VISION = ("text",), ("text", "image")


def provider(models):
    rows = {name: {"id": name, "modalities": {"input": takes}, "limit": {"context": 9000}} for name, takes in models}
    return {"name": "A provider", "models": {**rows, "odd": {"modalities": None}}}


CATALOG = {
    "one": provider([("Acme/Wren-2", VISION), ("split", VISION), ("glm-5", VISION), ("sonnet", TEXT)]),
    "two": provider([("wren-2", VISION), ("split", TEXT)]),
    "three": provider([("wren-2:free", TEXT)]),
    "openai": provider([("gpt-5", VISION)]),
}


@pytest.fixture
def cache(project):
    """The cache folder, with CATALOG in it."""
    folder = Path(os.environ["PRESPAWN_CACHE_DIR"])
    update(folder, str(project.write("api.json", json.dumps(CATALOG))))
    return folder


@pytest.mark.parametrize(
    ("name", "named_provider", "takes"),
    [
        ("wren-2", None, VISION),
        ("someone/WREN-2-NVFP4", "unlisted", VISION),
        ("wren-2-20261001", None, VISION),
        ("wren-2", "three", TEXT),
        ("split", "two", TEXT),
        ("split", None, None),
        ("wren", None, None),
        ("odd", None, None),
    ],
)
def test_the_named_provider_decides_else_a_vote(cache, name, named_provider, takes):
    answer = look_up(cache, name, named_provider)
    assert (answer and answer.input) == takes


@pytest.mark.parametrize(
    ("model", "file"),
    [("glm-5", "good.png"), ("sonnet", "good.png"), ("gpt-5", "scanned.pdf")],
    ids=["outranks the family", "has no say on aliases", "does not overrule the provider on PDFs"],
)
def test_the_catalogs_place_among_the_sources(project, cache, verdict, model, file):
    assert verdict(model=model, attachments=[project.add(file).name]) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_catalog_saved_on_windows_is_read(project, cache, encoding):
    assert len(update(cache, str(project.write("saved.json", json.dumps(CATALOG).encode(encoding))))) == 8


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, CATALOG), "answered 500"),
        (b"<html>", "not JSON"),
        (json.dumps(CATALOG).encode()[:-40], "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ([], "no models"),
        ({"error": {"models": {"m": 1}}}, "no models"),
        (lambda handler: handler.reply(302, b"", Location="/again"), "too many redirects"),
        (lambda handler: handler.reply(302, b"", Location="file:///api.json"), "not a valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_leaves_the_old_catalog(cache, serve, reply, cause):
    before = catalog_path(cache).read_bytes()
    with pytest.raises(UsageError, match=cause):
        update(cache, serve({"*": reply}).url)
    assert catalog_path(cache).read_bytes() == before


def test_a_relative_redirect_is_followed_from_a_path_with_an_at_sign(cache, serve):
    routes = {"/models@1/api.json": lambda handler: handler.reply(302, b"", Location="/moved"), "/moved": CATALOG}
    assert len(update(cache, f"{serve(routes).url}/models@1/api.json")) == 8


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:pa/ss@example.com/api.json?key=1", "https://example.com/api.json"),
        *((f"http://me:{word}@host:81/v1", "http://host:81/v1") for word in ("a?b", "a@b", "12/ab", "ab/", "a://b")),
        ("//me:word@host", "//host"),
        ("http://gateway/to/https://me:a?b@host/v1", "http://gateway/to/https://host/v1"),
        ("token@host/v1?key=a@b", "host/v1"),
        ("http://host:81?key=a@b", "http://host:81"),
        ("http://host/v1?next=http://me:key@other", "http://host/v1"),
        ("http://[::1]:81/run/@cf/model", "http://[::1]:81/run/@cf/model"),
        ("https://example.com/models@1/api.json", "https://example.com/models@1/api.json"),
    ],
)
def test_an_address_is_shown_whole_but_for_its_secrets(url, shown):
    assert without_secrets(url) == shown


def test_a_pipe_with_no_writer_is_refused(project, cache):
    os.mkfifo("pipe")
    with pytest.raises(UsageError, match="not JSON"):
        update(cache, "pipe")


def test_a_damaged_catalog_counts_as_none(cache):
    catalog_path(cache).write_bytes(b"\nwren-2\t[[\xff")
    assert look_up(cache, "wren-2", None) is None
