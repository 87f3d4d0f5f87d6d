"""Which fault of a history a provider's error names. The wordings come from public bug reports."""

import re
from typing import Literal, NamedTuple

HistoryFault = Literal["pairing", "ids", "empty", "surrogate", "thinking", "encrypted", "length", "audio", "video"]

_LONGEST_ERROR = 8_000  # the cause comes first; what follows may be an echo of the request

# Patterns are searched in the error's words: lower case, with one space for whatever stood between them.
# In a pattern, ~ stands for a few more words.
_CALL = "(tool ?(use|call)s?|function ?calls?)"
_RESULT = "(tool ?(result|output|response|message)s?|function ?(response|result|call output)s?)"
_REFUSED = "(not (be )?(supported|enabled|allowed|accepted)|unsupported|invalid|not support|failed|too (long|large))"
_WORDINGS: dict[HistoryFault, tuple[str, ...]] = {
    "pairing": (
        f"{_CALL} ~ (without|must be followed by|not followed by|did not have|must have|missing) ~ {_RESULT}",
        f"{_RESULT} ~ (must have a corresponding|without|exceeds the number of|does not follow) ~ {_CALL}",
        f"no {_RESULT} found for|no {_CALL} found for|missing {_RESULT}|expected {_RESULT} blocks?",
        "unexpected tool use id|tool call ids? ~ (not found|did not have response)|must have a single result",
        "role tool must be a response to|unexpected role tool after|number of function (response parts|calls and)",
        "function response turn comes immediately after|due to tool use concurrency",
    ),
    "ids": (
        f"{_CALL} ids must be unique|duplicate ~ {_CALL} ids?|duplicate ~ (call ?id|tooluseid)",
        "tooluse blocks ~ contain duplicate ids",
    ),
    "empty": (
        "text content blocks must (be non empty|contain non whitespace)|messages must have non empty content",
        "(text|content) field in the (contentblock|message) object ~ is (blank|empty)|parts must not be empty",
        "must (have a text parameter|include at least one parts field)|message ~ (must not|cannot) be empty",
        "assistant message must have either content or tool calls|content or tool calls must be set",
        "content cannot be empty if is error is true",
    ),
    "surrogate": ("no low surrogate|(lone|unpaired|invalid) (\\w+ )?surrogates?|surrogates not allowed",),
    "thinking": (
        "invalid signature in thinking|thinking signature ~ (required|invalid)|invalid data in redacted thinking",
        "thinking block must contain ~ signature|final block in an assistant message cannot be thinking",
        "thinking blocks in the latest assistant message cannot be modified",
    ),
    "encrypted": ("invalid encrypted content|encrypted content ~ could not be (verified|decrypted)",),
    "length": (
        r"(input|messages) \d+ ~ (arguments|input|output|content|text) string too long",
        r"string value length \d+ exceeds the maximum",
    ),
    "audio": (f"(?<!image or )audio ~ {_REFUSED}|{_REFUSED} ~ (?<!image or )audio|no endpoints ~ audio",),
    "video": (f"(?<!image or )video ~ {_REFUSED}|{_REFUSED} ~ (?<!image or )video|no endpoints ~ video",),
}
# A list of what the provider does take names audio and video too, as do errors about what it is asked to produce.
_NOT_REFUSED = r"(values are|one of|expected|supported types) .*|(audio|video) (output|generation)|invalid schema .*"


class Complaint(NamedTuple):
    """What an error says is wrong with the history."""

    faults: frozenset[HistoryFault] = frozenset()
    longest_arguments: int | None = None  # the provider's limits in characters, where the error gives one
    longest_result: int | None = None

    @property
    def recordings(self) -> tuple[str, ...]:
        """The modalities of the audio or video that was refused."""
        return tuple(sorted(self.faults & {"audio", "video"}))

    @property
    def of_structure(self) -> bool:
        return bool(self.faults - {"audio", "video"})

    @property
    def needs_the_error(self) -> bool:
        """Whether the fault may not show in the history itself."""
        return bool(self.faults & {"ids", "thinking", "encrypted", "length"})


def complaint_in(error: object) -> Complaint:
    """`error` is the response as text, bytes or parsed JSON, or an SDK's exception."""
    text = error.decode(errors="replace") if isinstance(error, bytes) else str(error)
    unescaped = re.sub(r"\\+(u00[0-9a-fA-F]{2}|[nrt])", " ", text[:_LONGEST_ERROR])
    words = " ".join(re.findall(r"[a-z0-9]+", unescaped.lower()))
    faults = frozenset(fault for fault in _WORDINGS if _names(words, fault))
    limit = re.search(r"(\w+) string too long expected a string with maximum length (\d{3,12})", words)
    if "length" not in faults or not limit:
        return Complaint(faults)
    if limit[1] in ("arguments", "input"):
        return Complaint(faults, longest_arguments=int(limit[2]))
    return Complaint(faults, longest_result=int(limit[2]))


def _names(words: str, fault: HistoryFault) -> bool:
    if fault in ("audio", "video"):
        words = re.sub(_NOT_REFUSED, "", words)
    pattern = "|".join(_WORDINGS[fault]).replace("~ ", r"(?:\w+ ){0,8}")
    return re.search(rf"\b(?:{pattern})\b", words) is not None
