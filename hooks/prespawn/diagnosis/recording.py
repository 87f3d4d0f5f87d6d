"""Putting an ended attempt on record, and what follows from it."""

import time
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Record
from prespawn.core.secrets import masked
from prespawn.diagnosis.calls import CallLog
from prespawn.preflight.created import created_since
from prespawn.preflight.session import Session
from prespawn.state.ledger import CheckedTask, now

_TIMES_BEFORE_REVIEW = 3  # twice can be chance


def record_attempt(
    session: Session, checked: CheckedTask, attempt: Attempt, calls: CallLog, secrets: Sequence[str]
) -> Attempt:
    """Returns the attempt as it is kept, and so as it may be shown."""
    attempt = masked(replace(attempt, created=created_since(session, checked.watched, calls.possible_writes)), secrets)
    if attempt.failure_class and _times_in_a_row(session, checked, attempt) >= _TIMES_BEFORE_REVIEW:
        hint = f"The same failure has now come {_TIMES_BEFORE_REVIEW} times in a row, so a person should look."
        if attempt.next_action != "retry":  # a hint to retry no longer holds
            hint = f"{hint} {attempt.hint}"
        attempt = replace(attempt, next_action="review", hint=hint)
    return session.ledger.note_attempt(session.task.id, replace(attempt, ended_at=now()), checked.fingerprint)


def _times_in_a_row(session: Session, checked: CheckedTask, attempt: Attempt) -> int:
    """With another model, prompt or input it is another failure."""
    times = 1
    for fingerprint, earlier in session.ledger.history(session.task.id):
        if earlier.status in ("running", "interrupted"):
            continue
        is_same_request = fingerprint == checked.fingerprint and earlier.model == attempt.model
        if not is_same_request or earlier.failure_class != attempt.failure_class:
            break
        times += not _still_holds(earlier)
    return times


def _still_holds(earlier: Attempt) -> bool:
    """Whether the provider had asked for a wait that is not over yet, so that this failure is no news."""
    if not (earlier.retry_after and earlier.ended_at):
        return False
    return time.time() < datetime.fromisoformat(earlier.ended_at).timestamp() + earlier.retry_after


def learn_text_only(session: Session, candidate: Candidate, evidence: str) -> None:
    """This model was sent an image, and refused images as such. Later runs will know."""
    if candidate.name:
        try:
            session.ledger.note_image_refusal(candidate, evidence)
        except UsageError as error:  # this run can go on all the same
            session.say(str(error))


def run_post_hooks(session: Session, record: Record) -> None:
    for crash in session.plugins.ask("prespawn_post_run", object, record=record, context=session).crashes:
        session.say(str(crash))
