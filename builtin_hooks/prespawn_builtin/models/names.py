"""The many spellings of a model's name, brought down to one."""

import re

# Tails that say how a model is stored, billed or routed, not which model it is.
_PACKAGING = re.compile(
    r"i?q\d(?:\.\d)?|[a-z]{0,2}fp\d+|bf16|f\d\d|int\d|\dbit|w\da\d+|[ksml]|xx?[sl]|nl|ud|gguf|awq|gptq|mlx|qat|dynamic"
    r"|latest|free|nitro|cloud"
)


def canonical(name: str) -> str:
    """The model's own part of `name`, in lower case, with "-" between words and "." only inside numbers.

    `accounts/fireworks/models/glm-5p1` gives `glm-5.1`, and `claude-opus-4-6[1m]` gives `claude-opus-4.6`.
    """
    own = name.lower().partition("[")[0].strip().rstrip("/").rpartition("/")[2]
    # Bedrock puts a region and a maker in front, and a revision behind.
    own = re.sub(r"^(?:[a-z-]+\.(?=[a-z-]+\.[a-z]))?(?:[a-z]+\.(?=[a-z]{3}))?|-(?:v\d+|1):\d(?::\w+)?$", "", own)
    own = re.sub(r"(?<=\d)[p_](?=\d)|(?<=\d)(?<![\d.]\d)-(?=\d(?![\db-uw-z]|\.\d))", ".", own)
    return "-".join(re.findall(r"(?:[a-z\d]|(?<=\d)\.(?=\d))+", own))


def unpackaged(name: str) -> str:
    """The canonical name, less its quantisation and tags such as `:latest`."""
    words = canonical(name).split("-")
    end = len(words)
    while end > 1 and _PACKAGING.fullmatch(words[end - 1]):
        end -= 1
    # A lone letter is packaging only after a quantisation, as in `q4_k_m`: `sarvam-m` is a model.
    while end < len(words) and len(words[end]) == 1:
        end += 1
    return "-".join(words[:end])


def undated(name: str) -> str:
    """`name` less the date of its snapshot."""
    return re.sub(r"[-@]20\d\d-?\d\d-?\d\d$", "", name)
