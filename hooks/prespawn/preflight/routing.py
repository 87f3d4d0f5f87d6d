"""Choosing the model: the first candidate that serves the task, is available, and takes its inputs with least loss."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.findings import Finding, blocks
from prespawn.core.model import Candidate, Model
from prespawn.core.model_names import is_same_model
from prespawn.core.records import PassedOver, Report
from prespawn.core.secrets import masked
from prespawn.core.task import Task
from prespawn.core.text import plural
from prespawn.preflight.addendum import addendum_for
from prespawn.preflight.inputs import for_input, gather_inputs
from prespawn.preflight.judgement import (
    findings_on_input,
    fingerprint_of,
    judge_command,
    model_doubts,
    present_inputs,
    rejected_before,
)
from prespawn.preflight.launch import inputs_in_prompt
from prespawn.preflight.outputs import stamps_of_outputs
from prespawn.preflight.session import Session
from prespawn.state.ledger import CheckedTask


class Choice(NamedTuple):
    report: Report
    session: Session  # with the candidate and its model
    checked: CheckedTask  # with the candidate as the agent understands it
    position: int = -1  # among the candidates
    objections: Sequence[Finding] = ()  # the blocking findings that another candidate might not have
    lossy: int = 0  # how many of the files lose something by being converted
    is_forced: bool = False  # an earlier refusal of the same inputs does not count


def candidates_of(session: Session) -> Sequence[Candidate]:
    """The task's, unless the command names a model, or a running client reports one of them."""
    task = session.task
    candidates = task.candidates or (Candidate(),)
    own = session.command.own_model(task) if session.command else None
    if own:
        return [candidate_named(task, own) or _renamed(candidates[0], own)]
    reported = session.agent.reported_model if session.agent else None
    return [candidate for candidate in candidates if is_same_model(candidate.name, reported)] or candidates


def candidate_named(task: Task, name: str) -> Candidate | None:
    """What the task says of a model without naming it holds for whichever is used."""
    for candidate in task.candidates:
        if candidate.name is None or is_same_model(name, candidate.name):
            return replace(candidate, name=name)
    return None


def _renamed(candidate: Candidate, name: str) -> Candidate:
    """Another model at the same place. That it takes no images still holds, since a proxy may answer to any name."""
    return replace(
        candidate, name=name, serves=(), input=None if "image" in (candidate.input or ()) else candidate.input
    )


def as_meant(session: Session, candidate: Candidate) -> Candidate:
    """The candidate with what the agent's own flags and settings add: the name behind an alias, and the address."""
    if session.agent is None:
        return candidate
    meant = session.agent.model(session.launch_for(candidate), candidate.name or session.agent.reported_model)
    provider = candidate.provider or meant.provider
    return replace(candidate, name=meant.name or candidate.name, provider=provider, base_url=meant.base_url)


def model_of(session: Session, candidate: Candidate) -> tuple[Model, list[Finding]]:
    """The model, and a finding for each plugin that crashed."""
    model, faults = session.resolve_with_faults(as_meant(session, candidate))
    return replace(model, name=candidate.name or model.name), faults


def following(session: Session) -> Session:
    """For what answers without a check: the model and the inputs that a check would give, found only when needed."""

    def find_model() -> Model:
        candidates = candidates_of(session)
        if len(candidates) > 1:
            return Router(session).choose().session.model
        return session.resolve(as_meant(session, candidates[0]))

    def find_inputs() -> frozenset[str]:
        has_inputs = session.task.description or session.task.attachments
        return gather_inputs(session).own_paths(session.task) if has_inputs else frozenset()

    return dataclasses.replace(
        session, candidate=candidates_of(session)[0], find_model=cache(find_model), find_inputs=cache(find_inputs)
    )


class Router:
    """A missing file that one of the `promised` tasks will write is no fault.

    A description `from_host` may be a stranger's, so naming a file there gives the agent no right to its text.
    """

    def __init__(
        self, session: Session, *, force: bool = False, promised: Sequence[Task] = (), from_host: bool = False
    ) -> None:
        self._inputs = gather_inputs(session, promised)
        own_paths = self._inputs.own_paths(session.task)
        if from_host:
            session.named_by_host.update(own_paths)
            self._session = session
        else:
            self._session = dataclasses.replace(session, find_inputs=lambda: own_paths)
        self._force = force
        self._stamps = stamps_of_outputs(session.task) if session.can.keep_records else {}

    def choose(self, ruled_out: Mapping[int, str] | None = None) -> Choice:
        """`ruled_out` gives the reason against a candidate by its position."""
        ruled_out = ruled_out or {}
        passed: dict[int, PassedOver] = {}
        judged: list[Choice] = []
        for position, candidate in enumerate(candidates_of(self._session)):
            reason = ruled_out.get(position) or self._does_not_serve(candidate)
            if not reason:
                model, faults = model_of(self._session, candidate)
                reason = model.unavailable
            if not reason:
                judged.append(self.judge(candidate, model, faults)._replace(position=position))
                if not judged[-1].objections and not judged[-1].lossy:
                    return _chosen(judged[-1], passed)
                reason = _reason_against(judged[-1])
            passed[position] = PassedOver(candidate.name, reason)
        able = [choice for choice in judged if not choice.objections]
        if able:
            best = min(able, key=lambda choice: choice.lossy)
            return _chosen(best, {position: passed[position] for position in passed if position < best.position})
        return _chosen(judged[0] if judged else self._without_a_model(list(passed.values())), passed)

    def _does_not_serve(self, candidate: Candidate) -> str | None:
        label = self._session.task.complexity
        if not candidate.serves or label in candidate.serves:
            return None
        has = f'is "{label}"' if label else "is not set"
        return f"it serves only {', '.join(candidate.serves)}, and the task's complexity {has}"

    def judge(self, candidate: Candidate, model: Model, faults: Sequence[Finding] = ()) -> Choice:
        session = dataclasses.replace(self._session.with_model(model), candidate=candidate)
        task, presentations = session.task, present_inputs(session, self._inputs.files)
        # `inherent` are the same for every model. Whether a broken file can be converted depends on the model.
        inherent: list[Finding] = []
        own: list[Finding] = []
        for shown in presentations:
            is_inherent = not (shown.intact or shown.converted or shown.not_converted)
            (inherent if is_inherent else own).extend(findings_on_input(session, shown))
        inherent += self._inputs.findings
        own += session.graded(model_doubts(session, presentations))
        files = [shown.file for shown in presentations]
        fingerprint = fingerprint_of(session, candidate, files)
        if not self._force and session.can.keep_records:
            own += session.graded(rejected_before(session, candidate, fingerprint))
        if session.command:
            reported = {(finding.code, finding.path) for finding in (*inherent, *own) if blocks([finding])}
            found = session.graded(judge_command(session, session.command))
            own += [finding for finding in found if (finding.code, finding.path) not in reported]
        own += session.graded(faults)

        report = Report(task=task.id, status="ready", model=model.name, files=tuple(files))
        addendum, crashes = addendum_for(session, _with_findings(report, [*inherent, *own]))
        own += session.graded(crashes)
        report = _with_findings(replace(report, addendum=addendum), [*inherent, *own])
        answers = session.plugins.ask("prespawn_pre_spawn", Finding, report=report, context=session)
        own += session.graded([*answers.values, *answers.faults])

        in_prompt = inputs_in_prompt(task, session.command, files)
        meant = as_meant(session, candidate)
        return Choice(
            _with_findings(report, [*inherent, *own]),
            session,
            CheckedTask(task, meant, fingerprint, self._stamps, self._inputs.watched, in_prompt),
            objections=[finding for finding in own if finding.severity == "block"],
            lossy=sum(bool(shown.converted and shown.converted.lacks) for shown in presentations),
            is_forced=self._force,
        )

    def _without_a_model(self, passed: Sequence[PassedOver]) -> Choice:
        """Nothing can be spawned, whatever `severity` says of the finding."""
        session, task, files = self._session, self._session.task, self._inputs.files
        skip = task.when_no_model == "skip"
        reasons = "; ".join(f"{entry.model or 'the endpoint'}: {entry.reason}" for entry in passed)
        fix = "start the server, or list another model under `model:`"
        finding = Finding(
            "model-unavailable", f"no model is available ({reasons})", fix, severity="warn" if skip else "block"
        )
        faults = [
            fault for file in files for fault in for_input(session, session.presenter.outline(file).findings, file)
        ]
        report = Report(task=task.id, status="ready", files=tuple(files))
        report = _with_findings(report, [*faults, *self._inputs.findings, finding])
        if report.status == "ready":
            report = replace(report, status="skipped")
        return Choice(report, session, CheckedTask(task, Candidate(), ""))


def recorded(choice: Choice) -> Choice:
    """Put the verdict in the ledger, where the running command keeps records."""
    if choice.session.can.keep_records:
        choice.session.ledger.note_check(choice.report, choice.checked)
    return choice


def _chosen(choice: Choice, passed: Mapping[int, PassedOver]) -> Choice:
    others = tuple(entry for position, entry in passed.items() if position != choice.position)
    return choice._replace(report=masked(replace(choice.report, passed_over=others)))


def _with_findings(report: Report, findings: Sequence[Finding]) -> Report:
    return replace(report, findings=tuple(findings), status="blocked_on_input" if blocks(findings) else "ready")


def _reason_against(choice: Choice) -> str:
    if choice.objections:
        return "; ".join(map(_as_reason, choice.objections[:3]))
    return f"it needs lossy copies of {plural(choice.lossy, 'file')}"


def _as_reason(finding: Finding) -> str:
    return " ".join(filter(None, (f"{finding.code}:", finding.path, finding.message)))
