"""Weighs a run's exit code, events and output against each other."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from prespawn import ApiError, Failure, Outcome, Signature
from prespawn_builtin.failures import plain_text
from prespawn_builtin.failures.messages import Message
from prespawn_builtin.failures.signatures import recognise

_TIMED_OUT = 124  # timeout(1)
_KILLED = 137  # SIGKILL: from `timeout --kill-after`, but as often from the kernel, for lack of memory

# Gemini CLI exits with the HTTP status modulo 256, and often says it nowhere else.
_GEMINI_STATUSES = {
    status % 256: status for status in (400, 401, 402, 403, 404, 408, 413, 422, 429, 499, 500, 502, 503, 504, 529)
}
_ERROR_ENVELOPE = r"""^\W?API Error|(?<!\\)["']error["']\s*:\s*["'{]"""


def classify_run(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    """The run's failure. None for a success, and for a non-zero exit that nothing explains."""
    finished = outcome.finished
    fatal = next((error for error in reversed(outcome.errors) if error.fatal), None)
    if timeout := _timeout(outcome):
        return timeout
    if finished and finished.out_of_rounds:
        return Failure("agent-max-rounds", fatal.message if fatal else "the agent reached its limit on turns")
    if finished and finished.ok:
        return None
    if outcome.exit_code == 0 and not (finished or fatal):
        return _failure_behind_exit_0(outcome, signatures)

    if failure := next(_explanations(outcome, signatures, fatal), None):
        return failure
    if fatal:
        return Failure("agent-exit-nonzero", fatal.message)
    if outcome.exit_code == 0:
        return Failure("agent-exit-nonzero", "the agent exited with 0, but reported that it had failed")
    return None


def _timeout(outcome: Outcome) -> Failure | None:
    if outcome.exit_code == _TIMED_OUT:
        last_error = f"; the last error was: {outcome.errors[-1].message}" if outcome.errors else ""
        return Failure("agent-hard-timeout", f"exit code {_TIMED_OUT}{last_error}")
    if outcome.exit_code == _KILLED and (notice := plain_text.deadline_notice(outcome)):
        return Failure("agent-hard-timeout", notice)
    return None


def _failure_behind_exit_0(outcome: Outcome, signatures: Sequence[Signature]) -> Failure | None:
    text = plain_text.sole_error(outcome)
    if text is None:
        return None
    return _recognise(outcome, signatures, ApiError(message=text)) or Failure("agent-exit-nonzero", text)


def _explanations(outcome: Outcome, signatures: Sequence[Signature], fatal: ApiError | None) -> Iterator[Failure]:
    """What may have ended the run, the most trustworthy first."""
    for error in [fatal] if fatal else reversed(outcome.errors):
        failure = _recognise(outcome, signatures, error)
        # A status or a passing fault tells an error that the agent died retrying from a mere warning.
        if failure and (error.fatal or error.status or failure.next_action == "retry"):
            yield failure
    for printed in plain_text.errors(outcome, signatures):
        if failure := _recognise(outcome, signatures, ApiError(message=printed)):
            yield failure


def _recognise(outcome: Outcome, signatures: Sequence[Signature], error: ApiError) -> Failure | None:
    if _is_answer(error):
        return None
    from_gemini = outcome.agent == "gemini" or "[API Error: " in error.message
    status = error.status or (_GEMINI_STATUSES.get(outcome.exit_code) if from_gemini else None)
    failure = recognise(Message(error.message, status, error.type), signatures, outcome.media)
    if failure and error.retry_after is not None:
        return replace(failure, retry_after=error.retry_after)
    return failure


def _is_answer(response: ApiError) -> bool:
    """An error in mid-stream comes with status 200, but so does an answer that speaks of errors."""
    succeeded = response.status is not None and response.status < 300
    return succeeded and not response.type and not re.search(_ERROR_ENVELOPE, response.message)
