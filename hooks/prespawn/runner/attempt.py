"""One attempt at a task, from its first line in the ledger to its last. `run`, `Guard` and `classify` all end here."""

import dataclasses
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.failures import Failure
from prespawn.core.findings import Finding, blocks
from prespawn.core.model_names import is_same_model
from prespawn.core.records import MAX_ANSWER, Attempt, Record, Status, record_of
from prespawn.core.secrets import mask_secrets, mask_stream, masked, secrets_in
from prespawn.diagnosis.failure import with_failure
from prespawn.diagnosis.reach import Evidence, Sight
from prespawn.diagnosis.recording import learn_text_only, record_attempt
from prespawn.diagnosis.verdict import judged
from prespawn.gate.gate import Gate
from prespawn.gate.watch import Watch
from prespawn.plugins.agent import Agent, Launch
from prespawn.preflight.judgement import attachment_finding
from prespawn.preflight.launch import environment_for
from prespawn.preflight.routing import Choice
from prespawn.process.spawning import Spawner
from prespawn.runner.verification import Verifier
from prespawn.state.ledger import now
from prespawn.state.locks import shown_as_running
from prespawn.state.streams import KeptStream

_SIDECAR_PATIENCE = 10  # seconds that a running agent is kept waiting for a sidecar; enough for some 3,000 pages
_CHANGE_KEPT = 200  # characters, which are enough to know a call again
_UNSEEN = Sight()


class LiveAttempt:
    """It is in the ledger as `running` from here on, until `end`. Close it afterwards.

    A person watches an `interactive` attempt, so plugins do not stop it. `opening` has what else is known of it.
    The run's earlier attempts have `spent` so much of its budget.
    """

    def __init__(
        self,
        choice: Choice,
        agent: Agent | None,
        verifier: Verifier,
        opening: Attempt,
        *,
        interactive: bool = False,
        spent: float = 0,
    ) -> None:
        self.choice, self._verifier, self._interactive = choice, verifier, interactive
        session = dataclasses.replace(choice.session, agent=agent, patience=_SIDECAR_PATIENCE)
        only_warns = interactive or session.task.enforce == "observe"
        may_have_inputs = bool(choice.report.files or choice.checked.watched.places or choice.session.is_hosted)
        watch = Watch(session, only_warns=only_warns, for_inputs=may_have_inputs, spent=spent)
        self.gate = Gate(session, watch)
        self.session = self.gate.session
        env = {**session.caller_env, **session.candidate.env}
        secrets = [*secrets_in(env), *filter(None, map(env.get, session.task.password_env.values()))]
        self._secrets = secrets
        self.refusals: Sequence[Finding] = ()  # what has blocked the last prompt of a host's session
        self._locks = ExitStack()
        # Other processes tell that the attempt is alive by the lock on its stream.
        self.stdout = KeptStream(session.ledger.folder, ".out", secrets)
        self.stderr = KeptStream(session.ledger.folder, ".err", secrets)
        report = choice.report
        opening = replace(opening, started_at=now(), model=report.model, inputs=report.files, findings=report.findings)
        opening = replace(opening, raw_stream=str(self.stdout.path), raw_stderr=str(self.stderr.path))
        try:
            self.attempt = session.ledger.note_attempt(report.task, opening, choice.checked.fingerprint)
        except UsageError:
            self.close()
            raise

    @property
    def variables(self) -> dict[str, str]:
        """What the agent and the commands that verify its work are told."""
        return {"PRESPAWN_MODEL": self.choice.report.model or ""}

    def follow(self, choice: Choice) -> None:
        """Take up what the prompts of a host's session have brought so far: their inputs, and perhaps the task's id."""
        ledger, report = self.session.ledger, choice.report
        attempt = replace(self.attempt, inputs=report.files, findings=report.findings)
        if report.task != self.session.task.id:
            self._locks.enter_context(shown_as_running(ledger.folder, report.task))
            ledger.discard(self.session.task.id)
            attempt = replace(attempt, number=0)
        ledger.note_check(report, choice.checked)
        self.attempt = ledger.note_attempt(report.task, attempt, choice.checked.fingerprint)
        self.choice = choice
        self.session = self.gate.session = dataclasses.replace(self.session, task=choice.session.task, is_unnamed=False)

    def end(
        self,
        failure: Failure | None,
        spawner: Spawner,
        *,
        exit_code: int | None = None,
        findings: Iterable[Finding] = (),
        model: str | None = None,
        interrupted_by: str | None = None,
        sight: Sight = _UNSEEN,
        printed: bool = False,
        had_finished: bool = False,
    ) -> Attempt:
        """Give it its status, and record it. It is `done` only if the evidence says so, and `verify` agrees.

        `failure` is that of the agent's turn. `spawner` runs the commands of `verify`. `model` is the one that the
        client has reported. With `printed`, the agent's stdout is plain text, and may stand for its answer.
        If the agent `had_finished` before any signal came, that signal does not change the verdict.
        """
        watch = self.gate.watch
        attempt = replace(self._as_reported(printed=printed), exit_code=exit_code, status="done")
        refusals = [attachment_finding(denial, "block") for denial in watch.refused_prompt if not self._interactive]
        refusals += self.refusals
        attempt = replace(attempt, findings=(*attempt.findings, *findings, *refusals, *watch.screener.findings))
        if interrupted_by:
            attempt = replace(attempt, status="interrupted", evidence=f"it was ended by {interrupted_by}")
        elif refusals or (failure is None and blocks(watch.screener.findings)):
            attempt = replace(attempt, status="blocked_on_input")
        is_to_verify = attempt.status == "done" and failure is None and self._verifier.is_wanted
        if had_finished and not is_to_verify:
            attempt = replace(attempt, signal=next(map(int, spawner.interruptions.received), None))
        else:
            attempt = _unless_interrupted(attempt, attempt, spawner)
        evidence = Evidence(watch.summary, watch.screener.delivered, sight, self._earlier())
        try:
            attempt = judged(self.session, self.choice.checked, attempt, failure, evidence)
            attempt = self._verified(attempt, spawner)
        except KeyboardInterrupt:  # under a Guard, which takes over no signal
            self._record(replace(attempt, status="interrupted", evidence="it was ended by KeyboardInterrupt"), model)
            raise
        if attempt.status != "done" and (sight.is_whole or watch.summary.calls.changes):
            changes = (_as_kept(each, self._secrets, _CHANGE_KEPT) or "" for each in watch.summary.calls.changes)
            attempt = replace(attempt, changes=tuple(changes))
        return self._record(attempt, model)

    def close(self) -> None:
        self.stdout.close()
        self.stderr.close()
        self._locks.close()

    def _as_reported(self, *, printed: bool) -> Attempt:
        """With all that the client has said of itself."""
        summary = self.gate.watch.summary
        answer = summary.answer or (self.stdout.tail(MAX_ANSWER) if printed and summary.answer is None else "")
        return replace(
            self.attempt,
            answer=_as_kept(answer, self._secrets),
            cost_usd=summary.cost,
            tokens=summary.tokens,
            session_id=summary.started.session_id if summary.started else None,
        )

    def _relies_on_reported_cost(self) -> bool:
        """Whether a model has been at work, with no limit of the client's own to hold it to the budget."""
        agent, launch = self.session.agent, self.session.launch_for(self.session.candidate)
        return self.gate.watch.summary.has_replied and not (agent and agent.with_budget(launch, 1))

    def _earlier(self) -> list[Attempt]:
        task = self.session.task
        if not (task.outputs or self.attempt.inputs):
            return []
        try:
            history = self.session.ledger.history(task.id)
        except UsageError:  # recording the attempt will fail too, and say so
            return []
        return [attempt for _, attempt in history if attempt.number < self.attempt.number]

    def _verified(self, attempt: Attempt, spawner: Spawner) -> Attempt:
        if attempt.status != "done" or not self._verifier.is_wanted:
            return attempt
        session = self.session
        env = environment_for(session.task, session.candidate, session.caller_env) | self.variables
        launch = Launch(command=(), env=env, cwd=session.task.started_in or session.task.workdir)
        verification, failure = self._verifier.verify(partial(spawner.shell, launch=launch))
        attempt = replace(attempt, verification=verification)
        return _unless_interrupted(with_failure(attempt, failure), attempt, spawner)

    def _record(self, attempt: Attempt, reported: str | None) -> Attempt:
        session, watch, checked = self.session, self.gate.watch, self.choice.checked
        late = session.graded(session.derived.take_late_failures())
        untold = (*watch.summary.warnings, *attempt.warnings)
        if session.task.max_cost_usd and attempt.cost_usd is None and self._relies_on_reported_cost():
            untold += ("the agent reported no cost, so max_cost_usd did not hold",)
        for warning in untold:
            session.say(f"warning: {mask_secrets(warning, self._secrets)}")
        attempt = replace(
            attempt,
            model=reported or attempt.model,
            judged_model=attempt.model if reported not in (None, attempt.model) else None,
            findings=(*attempt.findings, *late),
            denials=tuple(watch.denials),
            warnings=(*watch.warnings, *untold),
        )
        for stream in (self.stdout, self.stderr):
            stream.complete()
        try:
            self.attempt = record_attempt(session, checked, attempt, watch.summary.calls, self._secrets)
            if attempt.failure_class == "api-error-unsupported-image" and "image" in watch.summary.media:
                is_another = reported and not is_same_model(reported, checked.candidate.name)
                sent_to = replace(checked.candidate, name=reported) if is_another else checked.candidate
                learn_text_only(session, sent_to, self.attempt.evidence or "")
        except UsageError as error:  # the run has been paid for, so its result is still given
            session.say(str(error))
            self.attempt = masked(attempt)
        return self.attempt


def _as_kept(answer: str, secrets: Sequence[str], length: int = MAX_ANSWER) -> str | None:
    """It is masked before it is cut, so that no half of a key is left."""
    answer = mask_secrets(mask_stream(answer[: 2 * MAX_ANSWER].encode(errors="replace"), secrets).decode())
    if len(answer) > length:
        return f"{answer[: length - 3]}..."
    return answer or None


def _unless_interrupted(verdict: Attempt, unjudged: Attempt, spawner: Spawner) -> Attempt:
    """A signal outranks any verdict, since it may be the cause of it."""
    interruptions = spawner.interruptions
    if not interruptions.received:
        return verdict
    return replace(unjudged, status="interrupted", signal=int(interruptions.received[0]), evidence=interruptions.cause)


def record_of_run(choice: Choice, made: Sequence[Attempt], status: Status) -> Record:
    """The task's record. The attempts `made` here come last, whatever other runs have recorded meanwhile."""
    report, own = choice.report, {attempt.number for attempt in made}
    try:
        history = choice.session.ledger.history(report.task)
    except UsageError:  # recording the attempt has failed too, and said so
        history = []
    earlier = [attempt for _, attempt in reversed(history) if attempt.number not in own]
    record = record_of(report, [*earlier, *made], status)
    if made:
        return record
    # With no attempt of its own, an earlier run's "retry" would pass for this one's.
    return replace(record_of(report, (), status), attempts=record.attempts, cost_usd=record.cost_usd)
