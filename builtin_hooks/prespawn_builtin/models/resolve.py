"""What is known of a candidate, from each source in turn."""

from collections.abc import Iterator

from msgspec import structs

from prespawn import Candidate, Context, Model
from prespawn_builtin.models import catalog, providers
from prespawn_builtin.models.families import Family, family_of
from prespawn_builtin.models.limits import with_limits
from prespawn_builtin.models.names import canonical

_EVERYTHING = ("text", "image", "pdf")
_VENDORS = ("anthropic", "openai", "google")
_RESELLERS = ("amazon-bedrock", "azure", "google-vertex")
_AGENT_VENDORS = {"claude": "anthropic", "codex": "openai", "gemini": "google"}

# What an agent's command line takes for "the current such model". None: the word alone does not tell whose.
_ALIASES = {
    **dict.fromkeys(("opus", "sonnet", "haiku", "fable", "opusplan", "best"), "anthropic"),
    **dict.fromkeys(("flash", "flash-lite"), "google"),
    **dict.fromkeys(("default", "auto", "pro", ""), None),
}


def resolve(candidate: Candidate, context: Context) -> Iterator[Model]:
    """One answer for each source that knows something, the most direct first."""
    provider, name = providers.provider_of(candidate), candidate.name or ""
    served = None
    if candidate.endpoint and context.mode not in ("static", "scan"):
        from prespawn_builtin.models.live import ask_server

        served = ask_server(candidate, context)
        # A server may know the model's real name behind the one that it serves it by.
        provider, name = served.provider or provider, served.name or name

    family = family_for(name, candidate, provider, context)
    listed = None
    if not _is_only_a_label(name, provider):
        listed = catalog.look_up(context.cache_dir, name, provider or _organisation(name))
    maker = _maker_serving(family, candidate, provider) if family else None
    by_name = Model(source="family", provider=provider or maker)
    if family:
        window = 1_000_000 if name.lower().endswith("[1m]") else family.context_tokens
        by_name = structs.replace(by_name, input=family.input, detail=family.description, context_tokens=window)
    if family or listed or provider or (served and served.input):
        by_name = with_limits(by_name, maker)

    for answer in (served, listed, by_name):
        if answer:
            takes = answer.input and _with_pdf_rule(answer.input, family, provider)
            yield structs.replace(answer, name=candidate.name, input=takes)


def family_for(name: str, candidate: Candidate, provider: str | None, context: Context) -> Family | None:
    alias = canonical(name)
    if alias not in _ALIASES:
        return None if _is_only_a_label(name, provider) else family_of(name)
    if provider not in (None, *_VENDORS, *_RESELLERS) or not _goes_to_vendor(candidate):
        return None
    vendor = _ALIASES[alias] or (provider if provider in _VENDORS else None)
    if vendor is None and context.agent and candidate.base_url == "":
        vendor = _AGENT_VENDORS.get(context.agent.name)
    return Family(f"an alias for a current model of {vendor}", _EVERYTHING, vendor) if vendor else None


def _goes_to_vendor(candidate: Candidate) -> bool:
    address = providers.address_of(candidate)
    return not address or providers.provider_at(address) in (*_VENDORS, *_RESELLERS)


def _is_only_a_label(name: str, provider: str | None) -> bool:
    """Whether `name` stands for some other model: an alias, or Claude's name at a server that cannot have Claude."""
    if canonical(name) in _ALIASES:
        return True
    family = family_of(name) if provider in providers.OPEN_MODELS_ONLY else None
    return family is not None and family.is_proprietary


def _organisation(name: str) -> str | None:
    return name.lower().partition("/")[0] if "/" in name else None


def _maker_serving(family: Family, candidate: Candidate, provider: str | None) -> str | None:
    """The maker, if requests end up at its API. Whoever hosts open weights sets limits of their own."""
    at_maker = provider == family.maker if provider else not providers.address_of(candidate)
    return family.maker if family.is_proprietary or at_maker else None


def _with_pdf_rule(takes: tuple[str, ...], family: Family | None, provider: str | None) -> tuple[str, ...]:
    """Reading a PDF is the API's work rather than the model's, so the provider's rule outranks any listing."""
    others = tuple(modality for modality in takes if modality != "pdf")
    if provider in providers.SELF_HOSTED:
        return others
    if provider in providers.PARSES_PDFS or (family and family.is_proprietary and "image" in takes):
        return (*others, "pdf")
    return takes
