"""Finds a model provider's errors in output that is not an event stream: text, stderr, tracebacks, response bodies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prespawn import Outcome, Signature
from prespawn_builtin.failures import voices
from prespawn_builtin.failures.blocks import blocks_from_end
from prespawn_builtin.failures.entries import Entry, entries
from prespawn_builtin.failures.messages import Message
from prespawn_builtin.failures.signatures import by_plugin

# Grouping lines is slow, so it is rationed: the end of a stream is read in full, and before that only so many of the
# blocks that a byte search picks out.
_READ_IN_FULL = 2 * 1024 * 1024
_EARLIER_BLOCKS = 8
_MARKERS = (b"API Error", b"Error code: ", b'_error"', b"unexpected status")

_MOST_ERRORS = 200  # tried in one stream before giving up on it
_LAST_WORDS = 3  # entries: an agent that printed more than this after "retrying" had got over the error
_LONGEST_SOLE_ERROR = 16 * 1024


def errors(outcome: Outcome, signatures: Sequence[Signature]) -> Iterator[str]:
    """The printed errors that may have ended a failed run: stderr's, then stdout's, each from the last."""
    for path in reversed(outcome.streams):
        yield from islice(_errors_in(path, outcome, signatures), _MOST_ERRORS)


def sole_error(outcome: Outcome) -> str | None:
    """The error that is all a run printed, warnings aside. One with anything else round it is part of an answer."""
    if outcome.agent or not outcome.streams:
        return None
    with suppress(OSError):
        if outcome.streams[0].stat().st_size <= _LONGEST_SOLE_ERROR:
            said = [entry for entry in _last_entries(outcome.streams[0], outcome) if not voices.is_aside(entry)]
            if len(said) == 1:
                return said[0].text if voices.is_whole_error(said[0].text) else voices.failed_result(said[0])
    return None


def deadline_notice(outcome: Outcome) -> str | None:
    """The wrapper's or timeout(1)'s word, at the end of the output, that it killed the agent for taking too long."""
    endings = (entry for path in outcome.streams for entry in _last_entries(path, outcome)[-_LAST_WORDS:])
    return next((entry.text for entry in endings if voices.is_deadline_notice(entry)), None)


def _errors_in(path: Path, outcome: Outcome, signatures: Sequence[Signature]) -> Iterator[str]:
    from_end = (entry for block in _blocks_worth_reading(path) for entry in reversed(_entries(block, outcome)))
    for later_entries, entry in enumerate(from_end):
        if signatures and by_plugin(Message(entry.text), signatures):
            yield entry.text
        elif (error := voices.provider_error(entry)) and (later_entries < _LAST_WORDS or not voices.is_retry(entry)):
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


def _last_entries(path: Path, outcome: Outcome) -> list[Entry]:
    return _entries(next(blocks_from_end(path), b""), outcome)


def _entries(block: bytes, outcome: Outcome) -> list[Entry]:
    return list(entries(block.decode("utf-8-sig", "replace"), skip_events=outcome.agent is not None))
