"""A run's attempts, one after another: when to recover, when to retry, and when to move to the next model."""

import random
import time
from contextlib import closing

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.records import Attempt
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.outputs import stamps_of_outputs
from prespawn.preflight.routing import Choice, Router
from prespawn.process.spawning import Spawner
from prespawn.runner.attempt import LiveAttempt
from prespawn.runner.recovery import Resumption, recover
from prespawn.runner.spawn import Spawn
from prespawn.runner.verification import Verifier

_LONGEST_BACKOFF = 60  # seconds; per-minute limits have cleared by then
_LONGEST_WAIT = 3600  # with no timeout; a limit that lifts tomorrow is the orchestrator's to schedule


class Retrier:
    """`choice` is the model in use. An `interactive` agent is never started again, and nor is a host's session."""

    def __init__(
        self, router: Router, choice: Choice, command: AgentCommand, spawner: Spawner, *, interactive: bool
    ) -> None:
        self.choice = choice
        self._router, self._command, self._spawner, self._interactive = router, command, spawner, interactive
        self._task = choice.session.task
        self._verifier = Verifier(self._task)
        self._ruled_out: dict[int, str] = {}

    def make(self) -> list[Attempt]:
        """Make all the attempts. Once one has been paid for, a fault such as a full disk does not lose its result."""
        made: list[Attempt] = []
        try:
            self._add_attempts(made)
        except (UsageError, OSError) as error:
            if not made:
                raise
            self.choice.session.say(f"not trying again: {error}")
        return made

    def _add_attempts(self, made: list[Attempt]) -> None:
        """A recovery does not count against `max_attempts`."""
        resumption: Resumption | None = None
        while True:
            spawn, attempt = self._attempt(resumption)
            made.append(attempt)
            if attempt.status != "failed" or self._interactive or spawn.agent.is_session(spawn.launch):
                return
            has_recovered = any(each.resumed for each in made)
            resumption = None if has_recovered else recover(spawn, attempt)
            if resumption is None and not self._goes_on(attempt, count=sum(not each.resumed for each in made)):
                return
            if resumption is None:  # what this attempt has left is not the next one's work
                checked = replace(self.choice.checked, stamps=stamps_of_outputs(self._task))
                self.choice = self.choice._replace(checked=checked)

    def _attempt(self, resumption: Resumption | None) -> tuple[Spawn, Attempt]:
        choice, command = self.choice, self._command
        addendum = choice.report.addendum
        agent = command.adapter(addendum)
        launch = resumption.launch if resumption else command.launch(self._task, choice.session.candidate, addendum)
        opening = Attempt(status="running", agent=agent.name if command.known else None, resumed=bool(resumption))
        with closing(LiveAttempt(choice, agent, self._verifier, opening, interactive=self._interactive)) as live:
            for modality, refusal in resumption.lost if resumption else ():
                live.gate.watch.summary.note_drop(modality, refusal)
            spawn = Spawn(live, command, launch, self._spawner, interactive=self._interactive)
            return spawn, spawn.run()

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


def delay(failures: int, backoff: float, retry_after: float | None, *, jitter: float) -> float:
    """Seconds to wait: never less than the provider asked, and spread out so that a fleet does not return as one."""
    if retry_after is not None:
        return retry_after + jitter * backoff / 2
    return min(backoff * 2.0 ** min(failures - 1, 30), max(backoff, _LONGEST_BACKOFF)) * (1 + jitter) / 2
