"""From what was seen of a run to its failure, if it had one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.failures import Failure, Outcome
from prespawn.core.findings import Finding
from prespawn.core.records import Attempt, failure_fields
from prespawn.core.secrets import as_evidence
from prespawn.core.text import shell_word
from prespawn.diagnosis.summary import EventSummary
from prespawn.history_repair.faults import Complaint, complaint_in
from prespawn.plugins.agent import Agent
from prespawn.preflight.session import Session

REFUSED_MEDIA = {
    "api-error-400-document": ("pdf",),
    "api-error-400-image": ("image",),
    "api-error-unsupported-image": ("image",),
    "api-error-request-too-large": ("image", "pdf"),
}
# The classes under which a provider refuses a request for what its history holds.
_REFUSED_REQUESTS = (*REFUSED_MEDIA, "api-error-4xx-other", "api-error-context-length")
_TIMED_OUT = 124  # the exit code by which a classifier knows a timeout
_ANY_TRANSCRIPT = "TRANSCRIPT"  # stands in a hint until the path is known


def ask_classifiers(session: Session, outcome: Outcome) -> Failure | None:
    answers = session.plugins.ask("prespawn_classify_failure", Failure, outcome=outcome, context=session)
    if answers.crashes:
        return answers.crashes[0].as_failure()
    return _with_repair_hint(answers.values[0]) if answers.values else None


def complaint_of(failure_class: str | None, evidence: str | None) -> Complaint:
    """The faults of the conversation's history that a failure names, if any."""
    return complaint_in(evidence) if failure_class in _REFUSED_REQUESTS else Complaint()


def refused_modalities(failure_class: str | None, evidence: str | None) -> tuple[str, ...]:
    """Audio and video have no class of their own, so only the error's words tell them from a document."""
    if failure_class == "api-error-400-document":
        return complaint_of(failure_class, evidence).recordings or REFUSED_MEDIA[failure_class]
    return REFUSED_MEDIA.get(failure_class or "", ())


def _with_repair_hint(failure: Failure) -> Failure:
    complaint = complaint_of(failure.failure_class, failure.evidence)
    if not complaint.of_structure:
        return failure
    command = f"prespawn repair {_ANY_TRANSCRIPT} --only structure"
    if complaint.needs_the_error:
        command += f" --error {shell_word(as_evidence(failure.evidence, length=300))}"
    hint = f"The fault is in the conversation's history, so every later request fails too. Fix it with: {command}"
    return replace(failure, hint=hint)


def diagnose(session: Session, summary: EventSummary, outcome: Outcome) -> Failure | None:
    """The failure of a run that prespawn did not stop, with the file that is likeliest to be at fault."""
    failure = ask_classifiers(session, outcome)
    if failure:
        suspects = summary.suspects.last_read(refused_modalities(failure.failure_class, failure.evidence))
        return replace(failure, path=suspects[-1]) if suspects and not failure.path else failure
    if outcome.exit_code:
        return Failure("agent-exit-nonzero", f"the agent exited with code {outcome.exit_code}")
    if summary.drops and session.task.severity.get("input-dropped") == "block":
        return summary.drops[0].failure
    return None


def has_ended(outcome: Outcome) -> bool:
    """Whether the agent has ended its turn with no error. Without a stream, that is an answer that it has printed."""
    if outcome.jobs:
        return True
    if outcome.agent:
        return outcome.finished is not None and (outcome.finished.ok or outcome.finished.cause is not None)
    return bool(outcome.answer) and outcome.streams[0].stat().st_size > 0


def with_pending_error(session: Session, timeout: Failure, outcome: Outcome) -> Failure:
    """When time ran out on a client that was retrying a request, that request's error says what to do next."""
    cause = ask_classifiers(session, replace(outcome, exit_code=_TIMED_OUT)) if outcome.errors else None
    if cause is None or cause.next_action == "review":
        return timeout
    evidence = f"{timeout.evidence}; the last error was: {outcome.errors[-1].message}"
    return replace(cause, failure_class=timeout.failure_class, evidence=evidence)


def with_repair_command(failure: Failure, transcript: Path | None) -> Failure:
    """Refused media or a fault of structure stays in the conversation, so a resumed session would be refused too."""
    if transcript is None:
        return failure
    command = f"prespawn repair {shell_word(str(transcript))}"
    if complaint_of(failure.failure_class, failure.evidence).of_structure:
        return replace(failure, hint=str(failure.hint).replace(f"prespawn repair {_ANY_TRANSCRIPT}", command, 1))
    if failure.failure_class not in REFUSED_MEDIA:
        return failure
    return replace(failure, hint=f"{failure.hint} Before you resume this session, take the file out of it: {command}")


def dropped_inputs(session: Session, summary: EventSummary) -> Sequence[Finding]:
    fix = "don't trust what the run says of it; fix the file, or forbid reading it so that it gets a text sidecar"
    return session.graded(
        Finding("input-dropped", f"the provider refused this {modality}, and the agent went on without it", fix, path)
        for modality, path in dict.fromkeys((drop.modality, drop.failure.path) for drop in summary.drops)
    )


def presentable(failure: Failure | None) -> Failure | None:
    """The failure with its evidence masked and cut short, so that it may be shown and kept."""
    return failure and replace(failure, evidence=as_evidence(failure.evidence))


def with_failure(attempt: Attempt, failure: Failure | None) -> Attempt:
    return replace(attempt, status="failed", **failure_fields(presentable(failure))) if failure else attempt


def adapter_crash(agent: Agent | None, error: Exception) -> Failure:
    name = f'the adapter "{agent.name}"' if agent else "an adapter"
    return Failure("wrapper-internal", f"{name} crashed on the stream: {type(error).__name__}: {error}")
