"""Keeping credentials out of all that is printed or stored, since that ends up in logs and tickets."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

Kept = TypeVar("Kept", bound=Struct)

_MASK = "[masked]"

_KEY_BODY = r"[\w*-]{12,}+(?!\.[a-z]\w{1,4}\b|/)"  # with an extension or a slash after it, it is a file's name
_BY_SHAPE = (
    r"\b(?:sk|pk|rk|xai|gsk|csk|pplx|nvapi|hf|fw|r8|gh[pousr]|github_pat|glpat|xox[a-z])[-_]" + _KEY_BODY,
    r"\bAIza[\w-]{20,}|\bya29\.[\w.-]{20,}",  # Google
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bABSK[\w+/=]{20,}",  # AWS
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # a JSON web token
    r"\bnpm_[A-Za-z0-9]{36}\b|\bpypi-Ag[\w-]{20,}",
    r"(?<=hooks\.slack\.com/services/)[\w/]{20,}",
    r"(?<=PRIVATE KEY-----)(?:[\s\w+/=]|\\n){20,}",
)
# The first group says what follows, and stays. A value must hold a digit, so that "token: expired" is left readable.
_VALUE = r"(?=[\w.~+/=*%-]{0,200}\d)[\w.~+/=*%-]{8,}"
_BY_PLACE = (
    r"(\b(?:bearer|basic) +)(?=[\w.~+/=-]{0,200}[\d_-]|[\w.~+/=-]{20})[\w.~+/=-]{8,}",
    r"((?:key|token|secret|credential|signature|authorization)(?: provided)?[\\\"']{0,4} ?[:=] ?[\\\"']{0,4})" + _VALUE,
    r"(--[\w-]{0,20}(?:key|token|secret|password) [\"']?)" + _VALUE,
    r"((?:password|passwd|[?&](?:api[_-]?)?key|[?&](?:access_)?token)=[\"']?)(?!\.\.\.)[^\s&\"']+",
    r"(\b\w{0,40}_(?:pass|pwd)=[\"']?|[?&]sig=|\bauthorization: token |\bcookie: [\w-]{1,40}=)" + _VALUE,
    r"(password\\?[\"']: ?\\?[\"'])[^\"'\\]+",  # in JSON
    r"(password: |--password |\bsshpass -p ?|\b(?:mysql\w*|login) [^\n]{0,200}?(?<= )-p ?)(?=\S{0,40}\d)[^\s\"']{6,}",
    # So long a value after so plain a name is a key even without a digit.
    r"((?:api[_-]?key|(?:access|auth)[_-]token|client[_-]secret)[\\\"']{0,4} ?[:=] ?[\\\"']{0,4})[a-z]{20,}",
    r"(\bcurl\b[^\n]{0,200}? (?:-u|--user) [\"']?[^\s:]{1,100}:)[^\s\"']+",
)
# One slash will do, since an address that was taken for a path has lost the other.
_ADDRESS = r"(?<=\w\w)(://?)(\S{1,2000})"

# The fields of reports, attempts and tasks that quote a command or its output, and the fields that lead to them.
_QUOTING_FIELDS = frozenset(
    (
        *("findings", "denials", "passed_over", "verification", "verify", "plugins", "settings", "value"),
        *("message", "reason", "evidence", "hint", "warnings", "detail"),
        *("test_command", "score_command", "system_prompt_addendum"),
    )
)
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|passwd|credentials?)$|_(pass|pwd|pat)$|secret_|password_")
_SHORTEST_SECRET = 8  # a shorter value would be found in harmless words
# A stream is too long for all the patterns above. Each of these has a fixed start, which is quick to search for.
_KEYS_IN_STREAMS = {
    b"sk-": rb"(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,}",
    b"AIza": rb"[\w-]{35}",
    b"AKIA": rb"[A-Z0-9]{16}\b",
    b"xox": rb"[a-z]-[\w-]{20,}",
    b"gh": rb"[pousr]_[A-Za-z0-9]{36,}",
    b"github_pat_": rb"\w{40,}",
}


def masked(value: Kept, secrets: Sequence[str] = ()) -> Kept:
    """A report, an attempt or a task, fit to be shown and kept. `secrets` are those that are known by their values."""
    quoting = (name for name in value.__struct_fields__ if name in _QUOTING_FIELDS)
    changes = {name: _masked_field(secrets, getattr(value, name)) for name in quoting}
    path = getattr(value, "path", None)
    if path and ":/" in path:  # an address; a file's name must stay whole, however much it looks like a key
        changes["path"] = mask_secrets(path)
    return replace(value, **changes)


def _masked_field(secrets: Sequence[str], value: Any, name: str = "") -> Any:
    """`name` is the key or the option that the value belongs to."""
    if isinstance(value, str):
        return _MASK if _is_secret(name, value) else mask_secrets(value, secrets)
    if isinstance(value, tuple | list):
        options = ["", *(item if isinstance(item, str) and item.startswith("--") else "" for item in value)]
        return type(value)(map(partial(_masked_field, secrets), value, options))
    if isinstance(value, dict):
        return {key: _masked_field(secrets, item, key) for key, item in value.items()}
    if isinstance(value, Struct):
        return masked(value, secrets)
    return value


def _is_secret(name: str, value: str) -> bool:
    is_plain = len(value) < _SHORTEST_SECRET or value.isdecimal() or value.startswith(("/", "~/", "./"))
    return not is_plain and _SECRET_NAME.search(name) is not None


def secrets_in(env: Mapping[str, str]) -> list[str]:
    """The values of the variables whose names say that they are secret."""
    return [value for name, value in env.items() if _is_secret(name, value)]


def mask_stream(data: bytes, secrets: Iterable[str]) -> bytes:
    """Whole lines of an agent's output, without these secrets or any key of a well-known shape. JSON stays valid."""
    for secret in secrets:
        for form in {secret, json.dumps(secret)[1:-1]}:
            data = data.replace(form.encode(errors="surrogateescape"), _MASK.encode())
    for start, rest in _KEYS_IN_STREAMS.items():
        # What comes before the start is tested after it, which keeps the search quick. JSON has "\n" before a line.
        begins_a_word = rb"(?:(?<![\w+/-]%s)|(?<=\\[nt]%s))" % (start, start)
        data = re.sub(b"%s%s(?:%s)" % (start, begins_a_word, rest), _MASK.encode(), data)
    return data


def mask_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in secrets:
        text = text.replace(secret, _MASK)
    text = re.sub(_ADDRESS, _masked_address, text)
    text = re.sub("|".join(_BY_SHAPE), _MASK, text)
    for pattern in _BY_PLACE:
        text = re.sub(pattern, rf"\1{_MASK}", text, flags=re.IGNORECASE)
    return text


def _masked_address(found: re.Match[str]) -> str:
    slashes, address = found.groups()
    if "@" not in address:
        return found[0]
    bare = without_secrets(address)
    if address.startswith(bare):  # it had no user to lose
        return found[0]
    return f"{slashes}{_MASK}@{bare}"


def as_evidence(text: str, *, length: int = 600) -> str:
    """One short line. It is masked before it is cut, so that no half of a key is left."""
    line = mask_secrets(" ".join(text[: 8 * length].split()))
    return line if len(line) <= length else f"{line[: length - 3]}..."


def without_secrets(url: str) -> str:
    """`url` without its user, password and query. People do not escape passwords, so it need not be a valid URL."""
    # A password may hold "?" or "/", so it goes first. A gateway's path may hold a second address.
    url = re.sub(r"(^|//)[^/?:@\[]*:(?!//|\d+[/?])[^@]*@", r"\1@", url).partition("?")[0]
    scheme, rest = re.findall(r"(?s)\A([^/]*://)?(.*)", url)[0]
    return f"{scheme}{'//'.join(map(_without_user, _without_user(rest).split('//')))}"


def _without_user(address: str) -> str:
    authority = address.partition("/")[0]
    # What looks like a port and a path may be a password with a slash, but "/@" begins a name in the path.
    has_user = "@" in authority or (":" in authority and re.search("[^/]@", address))
    return address.rpartition("@")[2] if has_user else address
