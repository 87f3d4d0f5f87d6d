"""Weighs a run's exit code, events and output against each other."""

import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from prespawn import ApiError, Failure, Outcome, Signature
from prespawn_builtin.failures import attribution, plain_text
from prespawn_builtin.failures.circumstances import in_context, locked_database, own_block, shortfall_of
from prespawn_builtin.failures.last_message import last_message
from prespawn_builtin.failures.messages import ErrorMessage
from prespawn_builtin.failures.signatures import recognise
from prespawn_builtin.failures.waits import wait_in_headers

_TIMED_OUT = 124  # timeout(1)
_LONGEST_BACKOFF = 120  # seconds; a shorter wait is one that clients choose by themselves, after any error
_KILLED = 137  # SIGKILL: from `timeout --kill-after`, but as often from the kernel, for lack of memory

# Some clients exit with the HTTP status modulo 256, and often say it nowhere else.
_STATUS_BY_EXIT_CODE = {
    status % 256: status for status in (400, 401, 402, 403, 404, 408, 413, 422, 429, 499, 500, 502, 503, 504, 529)
}
_ERROR_ENVELOPE = r"""^\W?API Error|(?<!\\)["']error["']\s*:\s*["'{]"""


def classify_run(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    """The run's failure. None for a success, and for a non-zero exit that nothing explains."""
    failure = _failure_of(outcome, signatures)
    return in_context(failure, outcome) if failure else shortfall_of(outcome)


def _failure_of(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    finished = outcome.finished
    fatal = _last_fatal_error(outcome)
    block = own_block(outcome, fatal)
    if block:
        return block
    timeout = _timeout(outcome, signatures)
    if timeout:
        return timeout
    if finished and finished.out_of_rounds:
        return Failure("agent-max-rounds", fatal.message if fatal else "the agent reached its limit on turns")
    if finished and finished.cause:
        return Failure(finished.cause.failure_class, finished.cause.evidence)
    reported_success = finished is not None and finished.ok
    if outcome.exit_code == 0 and (reported_success or not (finished or fatal)):
        return _failure_behind_exit_0(outcome, signatures)
    if reported_success:
        return _error_as_answer(outcome, signatures) or _exit_after_success(outcome)

    failure = locked_database(outcome) or _explanation(outcome, signatures, fatal)
    if failure:
        return failure
    if fatal:
        return Failure("agent-exit-nonzero", fatal.message)
    if outcome.exit_code == 0:
        return Failure("agent-exit-nonzero", "the agent exited with 0, but reported that it had failed")
    return _cut_off(outcome, signatures)


def _cut_off(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    """In text mode a client says this in its own words, with no sign that a provider spoke."""
    if not outcome.expects_answer:
        return None
    sayings = {
        "agent-unfinished": plain_text.end_of_stderr(outcome),
        "agent-over-budget": plain_text.short_output(outcome),
    }
    for failure_class, words in sayings.items():
        failure = _recognise(outcome, signatures, ApiError(message=words))
        if failure and failure.failure_class == failure_class:
            return failure
    return None


def _last_fatal_error(outcome: Outcome) -> ApiError | None:
    fatal = [error for error in outcome.errors if error.fatal]
    return fatal[-1] if fatal else None


def _timeout(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    if outcome.exit_code == _TIMED_OUT:
        if not outcome.errors:
            return Failure("agent-hard-timeout", f"exit code {_TIMED_OUT}")
        evidence = f"exit code {_TIMED_OUT}; the last error was: {outcome.errors[-1].message}"
        cause = _explanation(replace(outcome, streams=()), signatures, None) or Failure("agent-hard-timeout")
        return replace(cause, failure_class="agent-hard-timeout", evidence=evidence)
    notice = plain_text.deadline_notice(outcome) if outcome.exit_code == _KILLED else None
    return Failure("agent-hard-timeout", notice) if notice else None


def _exit_after_success(outcome: Outcome) -> Failure:
    hint = "The client reported success and then exited with an error, so the work may be done: read its stderr."
    return Failure("agent-exit-nonzero", f"the agent exited with code {outcome.exit_code}", hint=hint)


def _failure_behind_exit_0(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    if outcome.agent == "claude" and outcome.answer == "" and outcome.finished and outcome.streams:
        outcome = replace(outcome, answer=last_message(outcome.streams[0]))
    if outcome.answer:
        return _error_as_answer(outcome, signatures)
    printed = plain_text.error_in_place_of_answer(outcome)
    if printed:
        return _whole_error(outcome, signatures, printed)
    ending = plain_text.error_at_the_end(outcome)
    failure = _recognise(outcome, signatures, ApiError(message=ending)) if ending else None
    if failure:
        return failure
    if _lacks_answer(outcome):
        failure = _explanation(outcome, signatures, None)
        if failure is None and outcome.expects_answer:
            return _no_answer(outcome)
        return failure
    complaint = plain_text.error_on_stderr_alone(outcome)
    return _recognise(outcome, signatures, ApiError(message=complaint)) if complaint else None


def _error_as_answer(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    """Some clients, and some gateways, pass a provider's error off as the model's words."""
    if (
        outcome.answer
        and attribution.is_whole_error(outcome.answer.strip())
        and plain_text.is_one_entry(outcome.answer)
    ):
        return _whole_error(outcome, signatures, outcome.answer)
    return None


def _whole_error(outcome: Outcome, signatures: Sequence[Signature], text: str) -> Failure:
    return _recognise(outcome, signatures, ApiError(message=text)) or Failure("agent-exit-nonzero", text)


def _lacks_answer(outcome: Outcome) -> bool:
    if outcome.answer is not None:
        return not outcome.answer
    if not outcome.expects_answer or outcome.finished:
        return False
    return outcome.agent is not None or plain_text.printed_nothing(outcome)


def _no_answer(outcome: Outcome) -> Failure:
    evidence = "the agent printed nothing" if plain_text.printed_nothing(outcome) else "the agent gave no answer"
    last_words = outcome.errors[-1].message if outcome.errors else plain_text.end_of_stderr(outcome)
    return Failure("agent-no-answer", f"{evidence}; it last reported: {last_words}" if last_words else evidence)


def _explanation(outcome: Outcome, signatures: Sequence[Signature], fatal: ApiError | None) -> Failure | None:
    """What ended the run. The client's own events are trusted before what it printed."""
    for error in [fatal] if fatal else reversed(outcome.errors):
        failure = _recognise(outcome, signatures, error)
        # A status or a passing fault tells an error that the agent died retrying from a mere warning.
        if failure and (error.fatal or error.status or failure.next_action == "retry"):
            return failure
    for printed in plain_text.errors(outcome, signatures):
        failure = _recognise(outcome, signatures, ApiError(message=printed))
        if failure:
            return failure
    return None


def _recognise(outcome: Outcome, signatures: Sequence[Signature], error: ApiError) -> Failure | None:
    if _is_answer(error):
        return None
    # Plain text has no adapter to say so, but such a client writes its errors this way.
    exits_with_status = outcome.exits_with_status or "[API Error: " in error.message
    status = error.status or (_STATUS_BY_EXIT_CODE.get(outcome.exit_code) if exits_with_status else None)
    failure = recognise(ErrorMessage(error.message, status, error.type), signatures, outcome.media)
    if failure and failure.failure_class == "api-error-quota" and (error.retry_after or 0) > _LONGEST_BACKOFF:
        failure = Failure("api-error-429-rate-limit", failure.evidence)  # the client knows when the limit is lifted
    if failure and error.retry_after is not None:
        return replace(failure, retry_after=error.retry_after)
    if failure and failure.retry_after is None and error.headers:
        return replace(failure, retry_after=wait_in_headers(error.headers, failure.failure_class, time.time()))
    return failure


def _is_answer(response: ApiError) -> bool:
    """An error in mid-stream comes with status 200, but so does an answer that speaks of errors."""
    succeeded = response.status is not None and response.status < 300
    return succeeded and not response.type and not re.search(_ERROR_ENVELOPE, response.message)
