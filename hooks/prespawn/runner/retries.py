"""A run's attempts, one after another: when to recover, when to retry, and when to move to the next model."""

import random
import time
from contextlib import closing

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.records import Attempt
from prespawn.plugins.agent import Launch
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.outputs import stamps_of_outputs
from prespawn.preflight.routing import Choice, Router
from prespawn.process.spawning import Spawner
from prespawn.runner.attempt import LiveAttempt
from prespawn.runner.recovery import Resumption, recover
from prespawn.runner.spawn import Spawn
from prespawn.runner.unfinished import note_on, prompt_to_resume, with_note
from prespawn.runner.verification import Verifier

_LONGEST_BACKOFF = 60  # seconds; per-minute limits have cleared by then
_LONGEST_WAIT = 3600  # with no timeout; a limit that lifts tomorrow is the orchestrator's to schedule


class Retrier:
    """`choice` is the model in use. An `interactive` agent is never started again, and nor is a host's session."""

    def __init__(
        self, router: Router, choice: Choice, command: AgentCommand, spawner: Spawner, *, interactive: bool
    ) -> None:
        self.choice = choice
        self.possible_writes: list[str] = []  # the words of each call that may have written a file
        self._router, self._command, self._spawner, self._interactive = router, command, spawner, interactive
        self._task = choice.session.task
        self._verifier = Verifier(self._task)
        self._ruled_out: dict[int, str] = {}
        self._made: list[Attempt] = []
        self._addendum = self._prompt = ""  # as the conversation in hand was given them

    def make(self) -> list[Attempt]:
        """Make all the attempts. Once one has been paid for, a fault such as a full disk does not lose its result."""
        try:
            self._add_attempts()
        except (UsageError, OSError) as error:
            if not self._made:
                raise
            self.choice.session.say(f"not trying again: {error}")
        return self._made

    def _add_attempts(self) -> None:
        """Neither a recovery nor a session that could not be opened counts against `max_attempts`."""
        resumption: Resumption | None = None
        has_recovered, count = False, 1
        while True:
            spawn, attempt = self._attempt(resumption)
            if attempt.status != "failed" or self._interactive or spawn.agent.is_session(spawn.launch):
                return
            if attempt.signal or not self._has_money_left(spawn, attempt):
                return
            if count > 1 and _has_lost_its_session(spawn, attempt):
                self.choice.session.say("the session could not be resumed; starting a new one")
                resumption = None
                continue
            resumption = None if has_recovered else recover(spawn, attempt)
            if resumption:
                has_recovered = True
                continue
            model = self.choice.position
            if not self._goes_on(attempt, count):
                return
            count += 1
            if self.choice.position == model:
                resumption = _resumption_of(spawn, attempt)

    def _attempt(self, resumption: Resumption | None) -> tuple[Spawn, Attempt]:
        if self._made and not resumption:  # what the attempts before have left is not a new conversation's work
            checked = replace(self.choice.checked, stamps=stamps_of_outputs(self._task))
            self.choice = self.choice._replace(checked=checked)
        choice, command = self.choice, self._command
        launch = resumption.launch if resumption else self._new_conversation()
        agent = command.adapter(self._addendum)
        spent = sum(each.cost_usd or 0 for each in self._made)
        if self._task.max_cost_usd:
            launch = agent.with_budget(launch, self._task.max_cost_usd - spent) or launch
        opening = Attempt(status="running", agent=agent.name if command.known else None, resumed=bool(resumption))
        live = LiveAttempt(choice, agent, self._verifier, opening, interactive=self._interactive, spent=spent)
        with closing(live):
            for modality, refusal in resumption.lost if resumption else ():
                live.gate.watch.summary.note_drop(modality, refusal)
            spawn = Spawn(live, command, launch, self._spawner, interactive=self._interactive, prompt=self._prompt)
            self._made.append(spawn.run())
        self.choice = live.choice
        self.possible_writes += live.gate.watch.summary.calls.possible_writes
        return spawn, self._made[-1]

    def _new_conversation(self) -> Launch:
        """It is told what earlier attempts may have done, also those of earlier runs. A person or a host knows that."""
        session, addendum = self.choice.session, self.choice.report.addendum
        is_attended = self._interactive or session.is_hosted
        note = "" if is_attended else note_on(attempt for _, attempt in session.ledger.history(self._task.id))
        task, command = with_note(self._task, self._command, note)
        self._addendum, self._prompt = "\n\n".join(filter(None, (addendum, note))), task.description
        return command.launch(task, session.candidate, self._addendum)

    def _has_money_left(self, spawn: Spawn, attempt: Attempt) -> bool:
        watch = spawn.gate.watch
        reason = watch.over_budget()
        if self._task.max_cost_usd and attempt.cost_usd is None and watch.summary.has_replied:
            reason = "the attempt reported no cost, so nothing says what is left of max_cost_usd"
        if reason and attempt.next_action in ("retry", "switch-model") and self._task.retry.max_attempts > 1:
            self.choice.session.say(f"not retrying: {reason}")
        return reason is None

    def _goes_on(self, attempt: Attempt, count: int) -> bool:
        """Get ready for another attempt, with another model or after a wait, if there is to be one."""
        if count >= self._task.retry.max_attempts:
            return False
        reason = self._reason_to_switch(attempt)
        if reason and self._switch(reason):
            return True
        return attempt.next_action == "retry" and self._back_off(attempt, count)

    def _reason_to_switch(self, attempt: Attempt) -> str | None:
        if len(self._task.candidates) < 2:
            return None
        if attempt.next_action == "switch-model":
            return f"it failed with {attempt.failure_class}"
        if self.choice.checked.candidate.endpoint:
            model, _ = self.choice.session.resolve_with_faults(self.choice.checked.candidate)
            if model.unavailable:
                return f"its server went away in mid-run: {model.unavailable}"
        return None

    def _switch(self, reason: str) -> bool:
        self._ruled_out[self.choice.position] = reason
        other = self._router.choose(self._ruled_out)
        if other.report.status != "ready":
            return False
        other.session.ledger.note_check(other.report, other.checked)
        other.session.say(f"{self.choice.report.model}: {reason}; going on with {other.report.model}")
        self.choice = other
        return True

    def _back_off(self, attempt: Attempt, count: int) -> bool:
        """Wait before the next attempt. False when there is no time for one, or the wait was interrupted."""
        task, session = self._task, self.choice.session
        pause = delay(count, task.retry.backoff, attempt.retry_after, jitter=random.random())
        left = self._spawner.deadline - time.monotonic() if task.timeout else _LONGEST_WAIT
        if pause >= left:
            session.say(
                f"not retrying: the wait of {pause:.0f} s is longer than the {max(left, 0):.0f} s that are left"
            )
            return False
        session.ledger.note_waiting(task.id)
        session.say(f"{attempt.failure_class}; attempt {count + 1} of {task.retry.max_attempts} in {pause:.1f} s")
        self._spawner.interruptions.sleep(pause)
        return not self._spawner.interruptions.received


def _resumption_of(tried: Spawn, attempt: Attempt) -> Resumption | None:
    """A conversation in which the model has never replied holds nothing, and its client may not have kept it."""
    if not (tried.gate.watch.summary.has_replied or attempt.tokens or attempt.resumed):
        return None
    launch = tried.agent.resume(tried.launch, prompt_to_resume(attempt))
    return Resumption(launch) if launch else None


def _has_lost_its_session(tried: Spawn, attempt: Attempt) -> bool:
    """Whether the client gave up on the session that it was to resume, before any word from the provider."""
    is_the_clients = attempt.failure_class in ("agent-exit-nonzero", "agent-setup")
    return attempt.resumed and is_the_clients and not tried.gate.watch.summary.has_replied


def delay(failures: int, backoff: float, retry_after: float | None, *, jitter: float) -> float:
    """Seconds to wait: never less than the provider asked, and spread out so that a fleet does not return as one."""
    if retry_after is not None:
        return retry_after + jitter * backoff / 2
    return min(backoff * 2.0 ** min(failures - 1, 30), max(backoff, _LONGEST_BACKOFF)) * (1 + jitter) / 2
