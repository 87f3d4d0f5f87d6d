"""The tails of a model's name that say how it is stored, routed or dated."""

import re

from prespawn import canonical_model_name

# OpenRouter takes these after any model's name, and lists none of them: "openai/gpt-5:nitro".
_ROUTING_VARIANTS = re.compile(r":(?:nitro|floor|exacto|online)(?=:|$)")
# Tails that say how a model is stored, billed or routed, not which model it is.
_PACKAGING = re.compile(
    r"i?q\d(?:\.\d)?|[a-z]{0,2}fp\d+|bf16|f\d\d|int\d|\dbit|w\da\d+|[ksml]|xx?[sl]|nl|ud|gguf|awq|gptq|mlx|qat|dynamic"
    r"|latest|free|nitro|cloud|local"
)


def unpackaged(name: str) -> str:
    """The canonical name, without its quantisation and tags such as `:latest`."""
    words = canonical_model_name(unrouted(name)).split("-")
    end = len(words)
    while end > 1 and _PACKAGING.fullmatch(words[end - 1]):
        end -= 1
    # A lone letter is packaging only after a quantisation, as in `q4_k_m`: `sarvam-m` is a model.
    while end < len(words) and len(words[end]) == 1:
        end += 1
    return "-".join(words[:end])


def unrouted(name: str) -> str:
    """`name` without the suffixes that only tell OpenRouter how to route the request."""
    return _ROUTING_VARIANTS.sub("", name)


def is_in_ollamas_cloud(name: str) -> bool:
    """Whether the tag has Ollama pass the request on, as in `glm-5:cloud` and `gpt-oss:120b-cloud`."""
    return re.search(r":(?:[^:/]*-)?cloud$", name.lower()) is not None


def undated(name: str) -> str:
    """`name` without the date of its snapshot."""
    return re.sub(r"[-@]20\d\d-?\d\d-?\d\d$", "", name)
