"""Finds a model provider's errors in output that is not an event stream: text, stderr, tracebacks, response bodies."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prespawn import Outcome, Signature
from prespawn_builtin.failures import attribution
from prespawn_builtin.failures.blocks import blocks_from_end
from prespawn_builtin.failures.entries import LogEntry, entries
from prespawn_builtin.failures.messages import ErrorMessage
from prespawn_builtin.failures.signatures import by_plugin

# Grouping lines is slow, so it is rationed: the end of a stream is read in full, and before that only so many of the
# blocks that a byte search picks out.
_READ_IN_FULL = 2 * 1024 * 1024
_EARLIER_BLOCKS = 8
_MARKERS = (b"API Error", b"Error code: ", b'_error"', b"unexpected status")

_MOST_ERRORS = 200  # tried in one stream before giving up on it
_LAST_WORDS = 3  # entries: an agent that printed more than this after "retrying" had got over the error
_LONGEST_SOLE_ERROR = 16 * 1024
# What a client adds below an error, as Aider and Goose do.
_ADVICE = r"API provider|(?:Check|Verify) your API key|^Please retry|^https?://\S+$"
_LEADS_UP = r":\W{0,3}$|```|~~~|^#{1,6} "
_TALKED_ABOUT = (
    r"(?<!\S)I[ '\u2019]|, so |\d{3}\)? (?:\w+ly )?(?:means|is|was|indicates|happens|occurs)\b|\b(?:is|are) now \w+ed\b"
)


def errors(outcome: Outcome, signatures: Sequence[Signature]) -> Iterator[str]:
    """The printed errors that may have ended a failed run: stderr's, then stdout's, each from the last."""
    for path in reversed(outcome.streams):
        yield from islice(_errors_in(path, outcome, signatures), _MOST_ERRORS)


def error_in_place_of_answer(outcome: Outcome) -> str | None:
    """The error that is all of stdout, banners and warnings aside. One with other words round it is an answer."""
    if outcome.agent or not outcome.streams or _size(outcome.streams[0]) > _LONGEST_SOLE_ERROR:
        return None
    said = [entry for entry in _last_entries(outcome.streams[0], outcome) if not attribution.is_aside(entry)]
    if not said or not all(map(attribution.is_banner, said[:-1])):
        return None
    return said[-1].text if attribution.is_whole_error(said[-1].text) else attribution.failed_result(said[-1])


def error_at_the_end(outcome: Outcome) -> str | None:
    """The provider's error on which an unknown client's stdout ends, unless the words before it quote it."""
    if outcome.agent or outcome.expects_answer or not outcome.streams:
        return None
    # A line that ends in a space was wrapped there.
    said = _entries(next(blocks_from_end(outcome.streams[0]), b"").replace(b" \n", b" "), outcome)
    error = None
    while said and not error:
        entry = said.pop()
        error = attribution.provider_error(entry)
        if not error and not re.search(_ADVICE, entry.text):
            return None
    if error is None or attribution.is_aside(entry) or attribution.ends_in_good_news(entry):
        return None
    is_quoted = said and re.search(_LEADS_UP, said[-1].text)
    return None if is_quoted or re.search(_TALKED_ABOUT, entry.text) else error


def short_output(outcome: Outcome) -> str:
    """All of stdout, if it is plain text and no longer than a notice."""
    if outcome.agent or not outcome.streams or _size(outcome.streams[0]) > _LONGEST_SOLE_ERROR:
        return ""
    return next(blocks_from_end(outcome.streams[0]), b"").decode(errors="replace").strip()


def error_on_stderr_alone(outcome: Outcome) -> str | None:
    """The provider's error that ends stderr, when stdout is empty and nothing says that the agent got over it."""
    if len(outcome.streams) < 2 or not printed_nothing(outcome):
        return None
    for entry in reversed(_last_entries(outcome.streams[1], outcome)[-_LAST_WORDS:]):
        if attribution.ends_in_good_news(entry):
            return None
        error = attribution.provider_error(entry)
        if error and not attribution.is_aside(entry):
            return error
        if attribution.is_good_news(entry):
            return None
    return None


def is_one_entry(text: str) -> bool:
    return len([entry for entry in entries(text, skip_events=False) if not attribution.is_aside(entry)]) <= 1


def printed_nothing(outcome: Outcome) -> bool:
    return not any(block.strip() for path in outcome.streams[:1] for block in blocks_from_end(path))


def end_of_stderr(outcome: Outcome) -> str:
    last = [entry.text for path in outcome.streams[1:] for entry in _last_entries(path, outcome)[-_LAST_WORDS:]]
    return " ".join(last)


def deadline_notice(outcome: Outcome) -> str | None:
    """The wrapper's or timeout(1)'s word, at the end of the output, that it killed the agent for taking too long."""
    for path in outcome.streams:
        for entry in _last_entries(path, outcome)[-_LAST_WORDS:]:
            if attribution.is_deadline_notice(entry):
                return entry.text
    return None


def _errors_in(path: Path, outcome: Outcome, signatures: Sequence[Signature]) -> Iterator[str]:
    from_end = (entry for block in _blocks_worth_reading(path) for entry in reversed(_entries(block, outcome)))
    for later_entries, entry in enumerate(from_end):
        if signatures and by_plugin(ErrorMessage(entry.text), signatures):
            yield entry.text
            continue
        error = attribution.provider_error(entry)
        if error and (later_entries < _LAST_WORDS or not attribution.is_retry(entry)):
            yield error


def _blocks_worth_reading(path: Path) -> Iterator[bytes]:
    blocks = blocks_from_end(path)
    read = 0
    for block in blocks:
        yield block
        read += len(block)
        if read >= _READ_IN_FULL:
            break
    yield from islice((block for block in blocks if any(marker in block for marker in _MARKERS)), _EARLIER_BLOCKS)


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _last_entries(path: Path, outcome: Outcome) -> list[LogEntry]:
    return _entries(next(blocks_from_end(path), b""), outcome)


def _entries(block: bytes, outcome: Outcome) -> list[LogEntry]:
    return list(entries(block.decode("utf-8-sig", "replace"), skip_events=outcome.agent is not None))
