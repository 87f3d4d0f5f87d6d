"""What each kind of server says of its models. No request here loads a model or spends a token."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from prespawn_builtin.models.fetch import FetchError
from prespawn_builtin.models.server import ModelServer, dig, rows


class ListedModel(Struct, frozen=True, kw_only=True):
    id: str
    aliases: tuple[str, ...] = ()
    weights: str | None = None  # the model that is served under this id
    input: tuple[str, ...] | None = None
    context_tokens: int | None = None
    trouble: str | None = None


class Listing(Struct, frozen=True):
    entries: list[ListedModel]
    provider: str | None = None
    complete: bool = True
    answers_to_any_name: bool = False


def list_models(server: ModelServer) -> Listing | None:
    """The most telling list that the server gives; None if it gives none."""
    common = _openai(server)
    if common and _says_all(common):
        return common
    try:
        for dialect in _DIALECTS:
            listing = dialect(server, common)
            if listing:
                return listing
        # Only now is it known not to be LiteLLM, whose /health calls every model.
        if server.statuses.get("/model/info") == 404:
            server.ask("/health")
    except FetchError:
        if common is None and server.statuses.get("models") not in (401, 403, 404):
            raise
    return common


def _says_all(common: Listing) -> bool:
    """vLLM has no other list. An unknown server whose list tells of images needs none."""
    if common.provider:
        return common.provider == "vllm"
    return any(entry.input for entry in common.entries)


def complete_entry(server: ModelServer, listing: Listing, entry: ListedModel) -> ListedModel:
    """Ollama's older versions tell a model's capabilities only when asked for that one model."""
    if listing.provider == "ollama" and entry.input is None:
        with suppress(FetchError):
            return structs.replace(entry, input=_ollama_input(server.ask("/api/show", {"model": entry.id})))
    return entry


def _openai(server: ModelServer) -> Listing | None:
    """vLLM, OpenRouter, Anthropic, llama.cpp and others each add fields of their own to OpenAI's list."""
    reply = server.openai_models()
    models = rows(reply, "data", "id")
    if models is None:
        return None
    entries = [
        ListedModel(
            id=row["id"],
            aliases=_strings(row.get("aliases")),
            weights=_string(row.get("root")),
            input=_listed_input(row),
            context_tokens=_count(row.get("max_model_len"), row.get("context_length"), row.get("max_input_tokens")),
            trouble=_router_trouble(row.get("status")),
        )
        for row in models
    ]
    owner = str(models[0].get("owned_by")) if models else ""
    return Listing(entries, {"vllm": "vllm", "llamacpp": "llama.cpp"}.get(owner), not reply.get("has_more"))


def _listed_input(row: dict[str, Any]) -> tuple[str, ...] | None:
    modalities = _strings(dig(row, "architecture", "input_modalities"))
    if modalities:
        return tuple("pdf" if modality == "file" else modality for modality in modalities)
    capabilities = row.get("capabilities")
    images, pdfs = (dig(capabilities, key, "supported") for key in ("image_input", "pdf_input"))
    return _input(dig(capabilities, "vision")) or _input(images, pdfs)


def _router_trouble(status: Any) -> str | None:
    if dig(status, "value") == "loading":
        return "it is still loading the model"
    return "it failed to load the model" if dig(status, "failed") is True else None


def _llama_cpp(server: ModelServer, common: Listing | None) -> Listing | None:
    props = server.ask("/props")  # never with ?model=, which makes a router load it
    if all(dig(props, key) is None for key in ("default_generation_settings", "modalities", "role")):
        return common if common and common.provider == "llama.cpp" and server.ask("/health") else None
    server.ask("/health")  # raises while the model is loading
    if common is None:
        common = Listing([ListedModel(id=_string(props.get("model_path")) or "")])
    if props.get("role") == "router":
        return Listing(common.entries, "llama.cpp")
    vision = _input(dig(props, "modalities", "vision"))
    window = _count(dig(props, "default_generation_settings", "n_ctx"))
    entries = [structs.replace(row, input=vision or row.input, context_tokens=window) for row in common.entries]
    return Listing(entries, "llama.cpp", answers_to_any_name=len(entries) == 1)


def _ollama(server: ModelServer, common: Listing | None) -> Listing | None:
    models = rows(server.ask("/api/tags"), "models", "name")
    if models is None:
        return None
    return Listing([ListedModel(id=row["name"], input=_ollama_input(row)) for row in models], "ollama")


def _ollama_input(model: Any) -> tuple[str, ...] | None:
    capabilities = _strings(dig(model, "capabilities"))  # "image" there means that it draws them
    return _input("vision" in capabilities) if capabilities else None


def _lm_studio(server: ModelServer, common: Listing | None) -> Listing | None:
    """Its own lists have every model on disk; its OpenAI list may have only those that are loaded."""
    models = rows(server.ask("/api/v1/models"), "models", "key")
    if models is not None:
        return Listing([_lm_studio_entry(row) for row in models], "lmstudio")
    models = rows(server.ask("/api/v0/models"), "data", "type")
    if models:
        return Listing(list(_older_lm_studio_entries(models)), "lmstudio")
    return None


def _lm_studio_entry(row: dict[str, Any]) -> ListedModel:
    loaded = rows(row, "loaded_instances", "id") or []
    windows = [dig(instance, "config", "context_length") for instance in loaded]
    return ListedModel(
        id=row["key"],
        aliases=(*(instance["id"] for instance in loaded), *_strings(row.get("variants"))),
        input=_input(dig(row, "capabilities", "vision")),
        context_tokens=_count(*windows, row.get("max_context_length")),
    )


def _older_lm_studio_entries(models: list[dict[str, Any]]) -> Iterator[ListedModel]:
    for row in models:
        window = _count(row.get("loaded_context_length"), row.get("max_context_length"))
        yield ListedModel(id=str(row.get("id")), input=_input(row["type"] == "vlm"), context_tokens=window)


def _litellm(server: ModelServer, common: Listing | None) -> Listing | None:
    models = rows(server.ask("/model/info") or server.ask("/v1/model/info"), "data", "model_name")
    if not models:
        return None
    entries = [
        ListedModel(
            id=row["model_name"],
            weights=_string(dig(row, "litellm_params", "model")),
            input=_input(dig(row, "model_info", "supports_vision"), dig(row, "model_info", "supports_pdf_input")),
            context_tokens=_count(dig(row, "model_info", "max_input_tokens")),
        )
        for row in models
    ]
    return Listing(entries + (common.entries if common else []))


# llama.cpp comes before Ollama because it imitates Ollama's list.
_DIALECTS: tuple[Callable[[ModelServer, Listing | None], Listing | None], ...] = (
    _llama_cpp,
    _ollama,
    _lm_studio,
    _litellm,
)


def _input(images: Any, pdfs: Any = None) -> tuple[str, ...] | None:
    """None unless the server says yes or no to images."""
    if not isinstance(images, bool):
        return None
    takes = {"text": True, "image": images, "pdf": pdfs is True}
    return tuple(modality for modality in takes if takes[modality])


def _string(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _strings(value: Any) -> tuple[str, ...]:
    return tuple(item for item in value if isinstance(item, str)) if isinstance(value, list) else ()


def _count(*values: Any) -> int | None:
    return next((value for value in values if type(value) is int and value > 0), None)
