"""From an exception that ended an agent in this process to its failure."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from prespawn.core.events import ApiError
from prespawn.core.failures import Failure
from prespawn.diagnosis.failure import diagnose
from prespawn.diagnosis.summary import EventSummary
from prespawn.preflight.session import Session

_CAUSES_READ = 20  # a chain may be a cycle


def diagnose_exception(session: Session, summary: EventSummary, error: BaseException) -> Failure:
    """The exception is the agent's last word, whatever it has reported before."""
    for report in errors_in(error):
        outcome = replace(summary.outcome(1, None, ()), errors=(report,), finished=None, answer=None)
        failure = diagnose(session, summary, outcome)
        if failure and _is_explained(failure):
            return failure
    return Failure("agent-exit-nonzero", _as_text(error), hint="The agent raised an exception: read its traceback.")


def _is_explained(failure: Failure) -> bool:
    """`agent-exit-nonzero` explains nothing, unless a rule that knows the cause has given it a hint."""
    return failure.failure_class != "agent-exit-nonzero" or failure.hint != Failure(failure.failure_class).hint


def error_of(status: int | None, body: object) -> ApiError:
    """`body` is a response as text, bytes or parsed JSON, or an SDK's exception."""
    if isinstance(body, BaseException):
        error = errors_in(body)[0]
        return replace(error, status=status or error.status)
    return ApiError(message=_body_as_text(body), status=status)


def _body_as_text(body: object) -> str:
    if isinstance(body, bytes):
        return body.decode(errors="replace")
    return json.dumps(body, ensure_ascii=False, default=str) if isinstance(body, dict | list) else str(body or "")


def errors_in(error: BaseException) -> list[ApiError]:
    """Frameworks wrap an SDK's error in their own, so those that have an HTTP status come first."""
    return sorted(map(_as_api_error, _with_causes(error)), key=lambda report: report.status is None)


def _as_api_error(error: BaseException) -> ApiError:
    message = _as_text(error)
    body = getattr(error, "body", None)
    if isinstance(body, Mapping) and str(body) not in message:
        message += " " + json.dumps(body, ensure_ascii=False, default=str)
    return ApiError(
        message=message, status=_status_of(error), retry_after=_retry_after(error), headers=_headers_of(error)
    )


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    waiting = [error]
    for _ in range(_CAUSES_READ):
        if not waiting:
            return
        error = waiting.pop(0)
        yield error
        if isinstance(error, BaseExceptionGroup):
            waiting += error.exceptions
        if error.__cause__:
            waiting.append(error.__cause__)


def _as_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _status_of(error: BaseException) -> int | None:
    """Anthropic's and OpenAI's errors have `status_code`, Google's have `code`, and httpx's have a response."""
    response = getattr(error, "response", None)
    for holder, name in ((error, "status_code"), (response, "status_code"), (error, "code"), (error, "status")):
        status = getattr(holder, name, None)
        if isinstance(status, int) and 400 <= status < 600:
            return status
    return None


def _headers_of(error: object) -> dict[str, str]:
    """The headers about waits, of the response that an SDK's exception holds."""
    headers = getattr(getattr(error, "response", None), "headers", None)
    if not isinstance(headers, Mapping):
        return {}
    lowered = {str(name).lower(): str(value) for name, value in headers.items()}
    return {name: value for name, value in lowered.items() if "retry-after" in name or "ratelimit" in name}


def _retry_after(error: BaseException) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return float(_headers_of(error)[name]) / unit
    return None
