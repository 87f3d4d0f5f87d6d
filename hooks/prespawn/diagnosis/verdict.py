"""`done` needs evidence: the model got the inputs, the agent finished its turn, and the outputs were written."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from prespawn.core.failures import Failure
from prespawn.core.findings import Finding, blocks
from prespawn.core.records import Attempt
from prespawn.core.secrets import as_evidence
from prespawn.diagnosis.calls import CallLog, subject_of
from prespawn.diagnosis.failure import dropped_inputs, refused_modalities, with_failure
from prespawn.diagnosis.outputs import Delivery, delivery_of
from prespawn.diagnosis.reach import WAYS, Arrival, Evidence, arrivals, is_asked_for, is_only_mentioned
from prespawn.diagnosis.summary import EventSummary
from prespawn.preflight.session import Session
from prespawn.state.ledger import CheckedTask

_CAUSES_IN_EVIDENCE = 5
_UNREAD_LISTED = 20  # an attached folder may hold thousands
_UNREAD_FIX = "don't trust what the run says of it; if the task need not read it, list it under ignore_inputs"
_PERMISSION_HINT = (
    "The client's own permissions kept the agent from its work: allow that call in its flags or settings."
)


def judged(
    session: Session, checked: CheckedTask, attempt: Attempt, failure: Failure | None, evidence: Evidence
) -> Attempt:
    """The attempt with how its inputs arrived, what it delivered, and its failure. `failure` is that of its turn."""
    summary = evidence.summary
    dropped = dropped_inputs(session, summary)
    if failure:
        _note_refused_files(summary, failure)
    arrived = arrivals(session, attempt, evidence, checked.in_prompt)
    attempt = replace(attempt, inputs=tuple(each.file for each in arrived))
    if attempt.status != "done":
        return replace(attempt, findings=(*attempt.findings, *dropped))
    if failure and failure.failure_class != "agent-no-answer":
        return with_failure(replace(attempt, findings=(*attempt.findings, *dropped)), failure)

    unread = session.graded(_unread(session, arrived))
    delivery = Delivery() if blocks(unread) else delivery_of(session, checked, evidence)
    named = {finding.path for finding in unread}
    dropped = [finding for finding in dropped if finding.path not in named]
    findings = (*attempt.findings, *unread, *dropped, *delivery.findings)
    attempt = replace(attempt, outputs=delivery.files, findings=findings)
    shortfall = _of_inputs(unread, arrived) or _of_outputs(delivery.findings, summary.calls)
    if failure is None or (shortfall and shortfall.next_action != "review"):  # which says more than the silence does
        return with_failure(attempt, shortfall)
    if delivery.is_fresh and not shortfall:
        return replace(attempt, warnings=(*attempt.warnings, f"{failure.evidence}, but it has written its outputs"))
    return with_failure(attempt, failure)


def _note_refused_files(summary: EventSummary, failure: Failure) -> None:
    """They were read, but the request that held them was never answered."""
    for modality in refused_modalities(failure.failure_class, failure.evidence):
        for path in summary.suspects.last_read([modality]):
            summary.note_drop(modality, replace(failure, path=path))


def _unread(session: Session, arrived: Sequence[Arrival]) -> Iterator[Finding]:
    """Only proof blocks: a refusal that was not made up for, or that nothing at all was opened."""
    own = [each for each in arrived if not is_only_mentioned(each.file)]
    missed = [each for each in own if each.file.reached == "no"]
    for file, drop, obstacle in missed:
        if drop:
            message = "was refused by the provider, and the agent went on without it"
            yield Finding("input-dropped", message, "fix the file, or have it read as text", file.path, "block")
        elif obstacle:
            cause = as_evidence(obstacle.reason, length=300) or "the client's own permissions refused it"
            yield Finding("input-not-read", f"was not read, nor anything in its place: {cause}", _UNREAD_FIX, file.path)
    expected = [each for each in arrived if is_asked_for(each.file) and not _is_for_tools(session, each)]
    is_any_read = any(each.file.reached in WAYS for each in own) or any(each.file.reached != "no" for each in expected)
    ignored = [each.file for each in expected if each.file.reached == "no" and not (each.drop or each.obstacle)]
    for number, file in enumerate(ignored[:_UNREAD_LISTED], start=1):
        message = "was never opened"
        if number == _UNREAD_LISTED < len(ignored):
            message += f", nor were {len(ignored) - number:,} more"
        yield Finding("input-not-read", message, _UNREAD_FIX, file.path, "warn" if is_any_read else None)


def _is_for_tools(session: Session, arrival: Arrival) -> bool:
    """The task forbids reading it, and nothing stands in for it."""
    file = arrival.file
    return bool(session.task.forbids("read", file.path)) and not (file.sidecar or file.copies)


def _of_inputs(findings: Sequence[Finding], arrived: Sequence[Arrival]) -> Failure | None:
    blocked = {finding.path for finding in findings if blocks([finding])}
    missed = [each for each in arrived if each.file.path in blocked]
    for file, drop, _ in missed:
        if drop:
            return replace(drop.failure, path=file.path)
    if any(each.obstacle and each.obstacle.fate == "refused" for each in missed):
        return Failure("agent-setup", _causes(findings), hint=_PERMISSION_HINT)
    return Failure("input-not-read", _causes(findings)) if missed else None


def _of_outputs(findings: Sequence[Finding], calls: CallLog) -> Failure | None:
    """A refused call has cost an output if it names one, or if it would have changed something and was the last."""
    names = [os.path.basename(finding.path or "") for finding in findings if blocks([finding])]
    if not names:
        return None
    for refusal in calls.refusals.values():
        call = refusal.call
        is_to_blame = refusal is calls.last_refusal or any(name and name in subject_of(call) for name in names)
        if is_to_blame and (call.writes or call.command):
            evidence = f"{_causes(findings)}; the client refused {call.tool} {subject_of(call)[:100]}: {refusal.reason}"
            return Failure("agent-setup", evidence.removesuffix(": "), hint=_PERMISSION_HINT)
    return Failure("deliverable-missing", _causes(findings))


def _causes(findings: Sequence[Finding]) -> str:
    causes = [_cause(finding) for finding in findings if blocks([finding])]
    evidence = "; ".join(causes[:_CAUSES_IN_EVIDENCE])
    if len(causes) > _CAUSES_IN_EVIDENCE:
        evidence += f"; and {len(causes) - _CAUSES_IN_EVIDENCE:,} more"
    return evidence


def _cause(finding: Finding) -> str:
    clause = finding.said_of(finding.path or "")
    return f"{finding.path}: {clause}" if clause == finding.message else clause
