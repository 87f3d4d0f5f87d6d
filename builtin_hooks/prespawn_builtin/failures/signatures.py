"""Gives one error message its class: by plugins' signatures, then by those in signatures.toml."""

import re
import time
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prespawn import Failure, Signature
from prespawn_builtin.failures.messages import ErrorMessage
from prespawn_builtin.failures.waits import wait_after

_NO_STATUS = 0
# At most 40 letters of the same clause. The bound keeps every search linear.
_GAP = "[^|]{0,40}?"


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """A built-in signature. signatures.toml explains the fields."""

    failure_class: str = msgspec.field(name="class")
    says: str = ""
    also: str = ""
    unless: str | None = None
    statuses: tuple[int, ...] = ()
    media: str | None = None
    hint: str | None = None

    def fits(self, message: ErrorMessage, media: Collection[str]) -> bool:
        return (
            (not self.statuses or (message.status or _NO_STATUS) in self.statuses)
            and (self.media is None or self.media in media)
            and _holds(message, self.says)
            and _holds(message, self.also)
            and not (self.unless and _holds(message, self.unless))
        )


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    terms: dict[str, str]
    rules: list[Rule] = msgspec.field(name="rule")


def recognise(message: ErrorMessage, signatures: Sequence[Signature], media: Collection[str]) -> Failure | None:
    """What `message` means, given the modalities that were sent. None when it is no provider's error."""
    failure = (
        by_plugin(message, signatures) or _over_allowance(message) or _by_rule(message, media) or _by_status(message)
    )
    if failure is None:
        return None
    evidence = message.evidence or f"HTTP {message.status}"
    return replace(failure, evidence=evidence, retry_after=wait_after(message, failure.failure_class, time.time()))


def by_plugin(message: ErrorMessage, signatures: Sequence[Signature]) -> Failure | None:
    for signature in signatures:
        if any(message.find(signature.pattern)) and (not signature.statuses or message.status in signature.statuses):
            return Failure(signature.failure_class, next_action=signature.next_action, hint=signature.hint)
    return None


def _over_allowance(message: ErrorMessage) -> Failure | None:
    """A rate limit that the one request exceeds by itself."""
    found = re.search(r"(?<!token)limit(\d{1,12})(?:used\d+)?requested(\d{1,12})", message.gist)
    if found and 0 < int(found[1]) < int(found[2]):
        hint = (
            f"The request needs {int(found[2]):,} tokens and the rate limit allows {int(found[1]):,}, so waiting "
            "will not help: send less, or get a higher limit."
        )
        return Failure("api-error-request-too-large", hint=hint)
    return None


def _by_rule(message: ErrorMessage, media: Collection[str]) -> Failure | None:
    for rule in _table().rules:
        if rule.fits(message, media):
            return Failure(rule.failure_class, hint=rule.hint)
    return None


def _by_status(message: ErrorMessage) -> Failure | None:
    if message.status is None:
        return None
    return Failure("api-error-5xx-transient" if message.status >= 500 else "api-error-4xx-other")


def _holds(message: ErrorMessage, pattern: str) -> bool:
    return bool(_compiled(pattern).search(message.gist))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_with_terms(pattern).replace("~", _GAP), re.VERBOSE)


def _with_terms(pattern: str) -> str:
    return re.sub(r"<([a-z_]+)>", lambda term: f"(?:{_with_terms(_table().terms[term[1]])})", pattern)


@cache
def _table() -> _Table:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_Table)
