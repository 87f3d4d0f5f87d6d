"""One error message, freed of what happened to it on the way: escapes, wrapping, colours and envelopes."""

import re
from collections.abc import Iterator
from functools import cached_property

# Providers say what is wrong first; what runs on for longer is the request, echoed back. A code may follow that.
_HEAD, _TAIL = 6000, 2000

_COLOURS = r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\(B)"

_STATUS = r"""(?x)
    (?: \b(?:error|exception|status|code|http(?:/[\d.]+)?|rejected|failed|returned|response)
      | status_?code | api_error_status
      | [a-z](?-i:Error|Exception|Status) | google\.api_core\.exceptions\.\w+ )
    [\s"':=(\[<-]{1,8} ([45]\d\d) (?![\w-]|[.,]\d|\s(?:tokens|bytes|ms)\b)
  | ^ \[? ([45]\d\d) \]? :? \s (?!tokens|bytes|ms\b)                # how the Node SDKs begin a message
  | (?: [\[(<>'"] | :\s ) ([45]\d\d) \s
    (?: [{\[<] | status\ code | (?:client|server)\ error | authorization | bad\ (?:request|gateway)
      | unauthorized | payment | forbidden | not\ found
      | request\ | payload | unprocessable | too\ many | internal | service | gateway | (?-i:[A-Z_]{8}) )
"""

# Words that are in the text without being part of what it says.
_NOISE = r"""(?x)
    https?://[^\s"']+
  | \b(?:req|org|msg|toolu|call|user)[_-](?=[a-z]*\d)[a-z\d]{8,}  # random letters spell "pdf" now and then
  | [a-z\d+/]{80,}
  | \b(?:x|anthropic)-ratelimit[\w-]*                             # headers of every response
  | (?<=\w)(?<!non)(?<!many)(?<!multi)-(?:vision|image|audio)\b   # in a model's name
  | \b(?:mcp_|view|read|get|generate|create|edit|convert|analy[sz]e|extract)_[\w-]*  # a tool's name
  | unexpected\ ?status
  | (?:received|available)\ ?model\ ?group\ ?(?:fallbacks)?=\S*   # LiteLLM's additions
  | \b(?:context_window|content_policy)_fallbacks?\b
  | the\ ?model\ ?returned\ ?the\ ?following\ ?errors                # Bedrock's preamble
  | make\ ?sure\ ?that\ ?the\ ?model\ ?you're\ ?using\ ?supports\ ?vision\ ?features  # Open Interpreter's guess
"""

# The end of a sentence, or of a value in JSON or in Python's repr.
_CLAUSE_END = r"""[.!?]\s*(?=[A-Z][a-z])|["']\s*,\s*["'](?=\w+["']\s*:)|。"""


def without_colours(text: str) -> str:
    return re.sub(_COLOURS, "", text)


class ErrorMessage:
    """An error's text, with the HTTP status and the provider's code if those came beside it."""

    def __init__(self, text: str, status: int | None = None, code: str | None = None) -> None:
        if len(text) > _HEAD + _TAIL:
            text = f"{text[:_HEAD]} ... {text[-_TAIL:]}"
        lines = [line.strip() for line in without_colours(text).splitlines()]
        self.evidence = " ".join(filter(None, lines))
        self._code = code or ""
        # A line break stands for a space, or for nothing if a terminal wrapped in mid-word. There is no telling which.
        self._spaced, self._joined = _unescape(self.evidence), _unescape("".join(lines))
        self._given_status = status

    @cached_property
    def status(self) -> int | None:
        """The failing status that came beside the text, or else the one that it states."""
        if self._given_status and self._given_status >= 400:
            return self._given_status
        return next((int(found[1] or found[2] or found[3]) for found in self.find(_STATUS)), None)

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        """Matches in the text as a person would read it, without regard to case."""
        for reading in dict.fromkeys((self._spaced, self._joined, self._code)):
            yield from re.finditer(pattern, reading, re.IGNORECASE)

    @cached_property
    def gist(self) -> str:
        """Just the letters and digits in lower case, with "|" between clauses.

        So "rate limit", "RateLimit", "rate_limit" and a "rate li" that goes on in the next line are all spelt alike.
        """
        text = re.sub(_NOISE, " ", self._joined, flags=re.IGNORECASE).replace("|", " ")
        text = re.sub(_CLAUSE_END, "|", text).lower().replace("can't", "cannot").replace("n't", "not")
        return re.sub(r"[^\w|]|_", "", f"{text}|{self._code.lower()}")


def _unescape(text: str) -> str:
    """Undo JSON's escapes, however many times proxies have applied them."""
    text = re.sub(r"\\+(u[0-9a-fA-F]{4}|.|$)", _unescaped, text)
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return " " if code in "nrt" else code
