"""The many spellings of a model's name, brought down to one."""

import re

# Bedrock puts a region and a maker in front, and a revision behind: "us.anthropic." and "-v1:0".
_BEDROCK = re.compile(
    r"""^ (?: [a-z-]+\. (?=[a-z-]+\.[a-z]) )? (?: [a-z]+\. (?=[a-z]{3}) )?
    | -(?:v\d+|1):\d (?::\w+)? $""",
    re.VERBOSE,
)
# What stands for a version's dot where a name may hold none.
_POINT = re.compile(
    r"""(?<=\d) [p_] (?=\d)  # 5p1, 3_5
    | (?<=\d)(?<![\d.]\d) - (?=\d (?![\db-uw-z]|\.\d))  # 4-5 and 4-5v, but not the size in 3-8b, nor a date""",
    re.VERBOSE,
)
_WORD = re.compile(r"(?:[a-z\d]|(?<=\d)\.(?=\d))+")


def canonical_model_name(name: str) -> str:
    """The model's own part of `name`, in lower case, with "-" between words and "." only inside numbers.

    `accounts/fireworks/models/glm-5p1` gives `glm-5.1`, and `claude-opus-4-6[1m]` gives `claude-opus-4.6`.
    """
    own = name.lower().partition("[")[0].strip().rstrip("/").rpartition("/")[2]
    return "-".join(_WORD.findall(_POINT.sub(".", _BEDROCK.sub("", own))))


def is_same_model(name: str | None, other: str | None) -> bool:
    """One name may have a provider in front of it or a date after it, or be an alias such as "sonnet"."""
    if not name or not other:
        return False
    short, long = sorted((name, other), key=lambda each: len(_bare_name(each)))
    short, forms = _bare_name(short), (_bare_name(long), _bare_name(long.partition(":")[2]))
    return short in forms or (short.isalpha() and short in forms[0].split("-"))


def _bare_name(name: str) -> str:
    return re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", canonical_model_name(name))
