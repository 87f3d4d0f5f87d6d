"""Whether a candidate's own server is up, has the model, and says what it takes."""

from difflib import get_close_matches

from prespawn import Candidate, Model, printable, without_secrets
from prespawn_builtin.models.families import family_of
from prespawn_builtin.models.fetch import FetchError, Silence, proxies_in
from prespawn_builtin.models.listings import ListedModel, Listing, complete_entry, list_models
from prespawn_builtin.models.names import is_in_ollamas_cloud, undated, unpackaged, unrouted
from prespawn_builtin.models.providers import LISTS_BASE_MODELS, provider_of
from prespawn_builtin.models.server import ModelServer, Unavailable


def probe(candidate: Candidate, seconds: float, *, may_be_busy: bool) -> Model:
    """The answer's `name` is that of the weights, where the server tells them. `may_be_busy` excuses a slow one."""
    endpoint = candidate.endpoint or ""
    where = printable(without_secrets(endpoint))
    try:
        server = ModelServer(endpoint, _key(candidate), proxies_in(candidate.env), seconds)
        listing = list_models(server)
        if listing is None:
            return Model(source="endpoint", doubt=f"{where} is up but {_why_silent(server, candidate)}")
        if provider_of(candidate) in LISTS_BASE_MODELS and _find(listing, candidate.name) is None:
            return Model(source="endpoint")
        return _read(listing, server, candidate.name, where)
    except Silence:
        reason = f"{where}: no answer within {seconds:.1g} s"
        return Model(source="endpoint", doubt=reason) if may_be_busy else Model(source="endpoint", unavailable=reason)
    except (FetchError, Unavailable) as error:
        return Model(source="endpoint", unavailable=f"{where}: {error}")
    except ValueError:
        return Model(source="endpoint", unavailable=f"{where}: not a valid http(s) address")


def _key(candidate: Candidate) -> str | None:
    variable = candidate.api_key_env or ""
    key = candidate.env.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Unavailable(f"${variable} holds characters that a key cannot have")
    return key or None


def _why_silent(server: ModelServer, candidate: Candidate) -> str:
    if not {401, 403} & set(server.statuses.values()):
        return "does not list its models"
    if not candidate.api_key_env:
        return "wants a key to list its models; name its variable in `api_key_env`"
    if _key(candidate) is None:
        return f"wants a key to list its models, and ${candidate.api_key_env} is not set"
    return f"refuses the key in ${candidate.api_key_env} for listing its models"


def _read(listing: Listing, server: ModelServer, name: str | None, where: str) -> Model:
    entry = _find(listing, name)
    doubt = None
    if entry is None and name:
        entry = _stand_in(listing, name)
        if entry:
            doubt = f"{where} calls its model {printable(entry.id)}, not {name}"
    if entry is None:
        return _not_listed(listing, name, where)
    entry = complete_entry(server, listing, entry)
    return Model(
        source="endpoint",
        name=entry.weights or (entry.id if listing.answers_to_any_name or not name else None),
        detail=f"as {where} says",
        provider=listing.provider,
        input=entry.input,
        context_tokens=entry.context_tokens,
        unavailable=entry.trouble and f"{where}: {entry.trouble}",
        doubt=doubt,
    )


def _find(listing: Listing, name: str | None) -> ListedModel | None:
    if not name:
        return listing.entries[0] if len(listing.entries) == 1 else None
    name = name.lower().partition("[")[0]
    for wanted in _spellings(name):
        for entry in listing.entries:
            if wanted in _names(entry):
                return entry
    if listing.provider == "ollama" and is_in_ollamas_cloud(name):  # such a model need not have been pulled
        return ListedModel(id=name.removeprefix("ollama/"))
    for entry in listing.entries:
        if entry.id.endswith("*") and name.startswith(entry.id[:-1].lower()):
            return ListedModel(id=name)
    return None


def _spellings(name: str) -> list[str]:
    """What a list may call the model that a request calls `name`, the closest first."""
    whole = [name, unrouted(name).removesuffix(":local")]
    # Agents and routers put the provider in front: "ollama/qwen3".
    without_provider = [spelling.partition("/")[2] for spelling in whole]
    return [spelling for spelling in whole + without_provider if spelling]


def _names(entry: ListedModel) -> set[str]:
    """What a request may call it, as far as that follows from a list."""
    listed = entry.id.lower()
    names = {listed, listed.removesuffix(":latest"), listed.removeprefix("models/"), undated(listed)}
    if listed.endswith(".gguf"):
        file = listed.rpartition("/")[2]
        names |= {file, file.removesuffix(".gguf")}
    return names | {alias.lower() for alias in entry.aliases}


def _stand_in(listing: Listing, name: str) -> ListedModel | None:
    """The entry that is likely meant by a name which is not listed."""
    for entry in listing.entries:
        if entry.weights and unpackaged(entry.weights) == unpackaged(name):
            return entry
    if not listing.answers_to_any_name:
        return None
    # llama.cpp ignores the name in a request, so with no --alias any will do that is not plainly another model's.
    (entry,) = listing.entries
    wanted, loaded = family_of(name), family_of(entry.id)
    if wanted and loaded:
        return entry if wanted == loaded else None
    is_unnamed = entry.id.lower().endswith(".gguf") or not entry.id
    return entry if is_unnamed else None


def _not_listed(listing: Listing, name: str | None, where: str) -> Model:
    ids = list(dict.fromkeys(entry.id[:200] for entry in listing.entries))
    if not ids:
        return Model(source="endpoint", provider=listing.provider, unavailable=f"{where} has no models")
    if not name:
        return Model(source="endpoint", provider=listing.provider)
    if not listing.complete:
        return Model(source="endpoint", provider=listing.provider, doubt=f"{where} lists only some of its models")
    nearest = ", ".join(map(printable, get_close_matches(name[:200], ids[:1000], cutoff=0)))
    reason = f"{where} does not have {name}; it has {nearest}{', ...' if len(ids) > 3 else ''}"
    return Model(source="endpoint", provider=listing.provider, unavailable=reason)
