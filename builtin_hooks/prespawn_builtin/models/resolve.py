"""What is known of a candidate, from each source in turn."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from prespawn import Candidate, Context, Model, canonical_model_name
from prespawn_builtin.models import catalog, providers
from prespawn_builtin.models.addresses import host_of, is_loopback
from prespawn_builtin.models.families import Family, family_of
from prespawn_builtin.models.limits import with_limits
from prespawn_builtin.models.live import ask_server

_VENDORS = ("anthropic", "openai", "google")
_VENDORS_AND_RESELLERS = (*_VENDORS, "amazon-bedrock", "azure", "google-vertex")

# What an agent's command line takes for "the current such model". None: the word alone does not tell whose.
_ALIASES = {
    **dict.fromkeys(("opus", "sonnet", "haiku", "fable", "opusplan", "best"), "anthropic"),
    **dict.fromkeys(("flash", "flash-lite"), "google"),
    **dict.fromkeys(("default", "auto", "pro", ""), None),
}
_MAY_HEAR = re.compile(r"gemma|omni|audio|asr|stt|transcribe|voxtral|multimodal|nova|gpt-([6-9]|[12]\d)\b")


def resolve(candidate: Candidate, context: Context) -> Iterator[Model]:
    """One answer for each source that knows something, the most direct first."""
    provider, name = providers.provider_of(candidate), candidate.name or ""
    address = providers.address_of(candidate)
    served = listed = family = None
    if candidate.endpoint and context.can.ask_servers:
        served = ask_server(candidate, context)
        provider = served.provider or provider
        if served.name and family_of(served.name):
            name = served.name  # the weights say more than the name that they are served by

    if canonical_model_name(name) in _ALIASES:
        family = _family_of_alias(canonical_model_name(name), provider, address, context)
    elif not _may_be_another(name, provider):
        family = family_of(name)
        listed = catalog.look_up(context.cache_dir, name, provider or name.lower().partition("/")[0])

    if listed and listed.input and is_loopback(host_of(address)):
        listed = replace(listed, input=_without_pdf(listed.input))  # hosted providers parse them; this one may not
    for answer in (served, listed, _by_name(name, family, provider, address)):
        if answer:
            takes = _pdf_rule(answer.input, family, provider) if answer.input else answer.input
            yield replace(answer, name=candidate.name, input=takes)


def _family_of_alias(alias: str, provider: str | None, address: str, context: Context) -> Family | None:
    """Behind any address but the vendor's, an alias is whatever that server maps it to."""
    elsewhere = address and providers.provider_at(address) not in _VENDORS_AND_RESELLERS
    if elsewhere or provider not in (None, *_VENDORS_AND_RESELLERS):
        return None
    vendor = _ALIASES[alias] or (provider if provider in _VENDORS else None)
    if vendor is None and context.agent:
        vendor = context.agent.vendor
    return Family(f"an alias for a current model of {vendor}", ("text", "image", "pdf"), vendor) if vendor else None


def _may_be_another(name: str, provider: str | None) -> bool:
    """Whether this provider may answer to the name with another model."""
    family = family_of(name)
    if family is None:
        return False
    if provider in providers.LISTS_BASE_MODELS:  # a deployment keeps its name, such as gpt-4, when its model is updated
        return re.match(r"gpt-\d", canonical_model_name(name)) is not None and "image" not in family.input
    return provider in providers.OPEN_MODELS_ONLY and family.is_proprietary


def _by_name(name: str, family: Family | None, provider: str | None, address: str) -> Model:
    if family is None:
        return with_limits(Model(source="family", provider=provider), maker=None)
    # Whoever hosts open weights sets limits of their own.
    at_maker = family.is_proprietary or (provider == family.maker if provider else not address)
    maker = family.maker if at_maker else None
    model = Model(
        source="family",
        detail=family.description,
        input=family.input,
        unlisted=("audio", "video") if _may_hear(name, family) else None,
        provider=provider or maker,
        context_tokens=1_000_000 if name.lower().endswith("[1m]") else family.context_tokens,
    )
    return with_limits(model, maker)


def _may_hear(name: str, family: Family) -> bool:
    """Models that see gain audio and video with no sign in their names. Claude and GPT up to 5 are known not to."""
    sees = "image" in (family.input or ()) and family.maker not in ("anthropic", "openai")
    return sees or family.maker == "google" or _MAY_HEAR.search(canonical_model_name(name)) is not None


def _pdf_rule(takes: tuple[str, ...], family: Family | None, provider: str | None) -> tuple[str, ...]:
    """Reading a PDF is the API's work rather than the model's, so the provider's rule outranks any listing."""
    if provider in providers.SELF_HOSTED:
        return _without_pdf(takes)
    shows_pages = provider in providers.READS_PDFS_BY_OCR or (family and family.is_proprietary)
    if provider in providers.PARSES_PDFS or (shows_pages and "image" in takes):
        return (*_without_pdf(takes), "pdf")
    return takes


def _without_pdf(takes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(modality for modality in takes if modality != "pdf")
