"""How Claude Code reports a provider's errors: as messages that it makes up, as retries, and in its result."""

import time
from collections.abc import Iterator

from prespawn import ApiError, Dropped, Event, Finished, Trouble
from prespawn_builtin.agents.kit.fields import Json, amount, http_status, object_at, prose, text, texts
from prespawn_builtin.agents.kit.following import Follower
from prespawn_builtin.agents.kit.hooked import actor_of

_REMOVED = "could not be processed and was removed"  # all that versions without `api_error` say
_ERROR_ROW = b'"isApiErrorMessage":true'  # in a transcript


class Errors:
    def __init__(self) -> None:
        self._last = ApiError(message="")  # the result repeats it, with less detail
        self._resets_at: float | None = None  # of a subscription's limit that has been reached

    def read_message(self, record: Json) -> Iterator[Event]:
        message = object_at(record, "message")
        flagged = record.get("error") or record.get("is_api_error_message") or record.get("isApiErrorMessage")
        if not flagged and message.get("model") != "<synthetic>":
            return
        said = prose(message.get("content"))
        if not flagged and not said.startswith("API Error"):
            return
        details = object_at(record, "api_error_params") or object_at(record, "apiErrorParams")
        served = text(details.get("server_message"))
        error = ApiError(
            message=said if served in said else f"{said}\n{served}",
            status=http_status(record.get("api_error_status")),
            type=_code(record),
            fatal=not record.get("parent_tool_use_id"),  # a sub-agent's error is only a failed call to its parent
        )
        if error.fatal:
            self._last = error
        if "media_removed" in (record.get("api_error"), record.get("apiError")) or _REMOVED in said:
            media = text(details.get("media")) or said
            actor = actor_of(record) or text(record.get("parent_tool_use_id")) or None
            yield Dropped(modality="image" if "image" in media else "pdf", message=error.message, actor=actor)
            return
        yield error
        if not error.fatal:
            yield Trouble(f"a sub-agent failed: {said}")

    def read_limit(self, record: Json) -> None:
        """These events also come while the limit is only near."""
        limit = object_at(record, "rate_limit_info")
        self._resets_at = amount(limit.get("resetsAt")) if limit.get("status") == "rejected" else None

    def read_retry(self, record: Json) -> ApiError:
        delay = amount(record.get("retry_delay_ms"))
        return ApiError(
            message=f"API Error: {text(record.get('error')) or 'unknown'}; retrying",
            status=http_status(record.get("error_status")),
            type=_code(record),
            retry_after=delay / 1000 if delay else None,
            fatal=False,
        )

    def read_result(self, record: Json) -> Iterator[Event]:
        said = text(record.get("result")) or "\n".join(texts(record.get("errors"))) or text(record.get("error"))
        last, self._last = self._last, ApiError(message="")
        repeats = bool(said) and said in (last.message, last.message.rpartition("\n")[0])
        failed = repeats or record.get("is_error") is True or text(record.get("subtype")).startswith("error")
        status = http_status(record.get("api_error_status"))
        wait = round(max(self._resets_at - time.time(), 0), 3) if self._resets_at else None
        if repeats:
            code = last.type or _code(record)
            yield ApiError(message=last.message, status=status or last.status, type=code, retry_after=wait)
        elif failed and (said or status):
            yield ApiError(message=said, status=status, type=_code(record), retry_after=wait)
        yield Finished(ok=not failed)


def failed_request(event: Json) -> ApiError:
    """From the hook StopFailure, which is all that an interactive session tells of an error."""
    said = texts([event.get("last_assistant_message"), event.get("error_details")])
    return ApiError(message="\n".join(said), type=_code(event))


def drops_in(transcript: Follower, actor: str | None) -> Iterator[Dropped]:
    for row in transcript.new_rows(_ERROR_ROW):
        yield from (event for event in Errors().read_message(row | {"agent_id": actor}) if isinstance(event, Dropped))


def _code(record: Json) -> str | None:
    """The provider's own code if there is one, else Claude Code's name for the error."""
    codes = texts([record.get(key) for key in ("api_error_type", "api_error", "error")])
    return next((code for code in codes if code != "unknown"), None)
