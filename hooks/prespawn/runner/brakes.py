"""When a batch starts no more tasks: its money is spent, or an account fails every task alike."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from prespawn.core.codec import to_json
from prespawn.core.records import Attempt
from prespawn.preflight.routing import Choice
from prespawn.report.text import dollars

_FAULTS_IN_A_ROW = 3  # one or two may be the tasks' own, as with a model that the key may not use
_LONG_WAIT = 600  # seconds; a shorter limit lifts while the batch goes on


class Brakes:
    """The batch keeps it up to date, and each task's process has a copy from when it was started."""

    def __init__(self, max_cost: float | None = None) -> None:
        self.max_cost = max_cost
        self.spent: float = 0
        self._dearest: float = 0
        self._unpriced = 0  # tasks that reported no cost
        self._faults: Counter[str] = Counter()  # in a row, by account
        self._closed: dict[str | None, str] = {}  # the reason, by account; None stands for them all

    def reason_against(self, account: str) -> str | None:
        return self._closed.get(None) or self._closed.get(account)

    def note(self, account: str, made: Sequence[Attempt]) -> str | None:
        """Take the attempts of one task. Returns what to tell the user if tasks are held back from now on."""
        is_accounts_fault = _is_accounts_fault(made[-1])
        self._faults[account] = self._faults[account] + 1 if is_accounts_fault else 0
        cost = sum(attempt.cost_usd or 0 for attempt in made)
        self.spent += cost
        self._dearest = max(self._dearest, cost)
        self._unpriced += any(map(_has_unknown_cost, made))
        if self.reason_against(account):
            return None
        reason = self._over_budget(made[-1])
        if reason:
            self._closed[None] = reason
            return f"{reason}, so no more tasks are started"
        if self._faults[account] < _FAULTS_IN_A_ROW:
            return None
        self._closed[account] = f"its account fails with {made[-1].failure_class}"
        return (
            f"{_FAULTS_IN_A_ROW} tasks in a row have failed on one account ({made[-1].failure_class}),"
            " so its other tasks are left for the next run"
        )

    def _over_budget(self, last: Attempt) -> str | None:
        """A task that reported no cost, as when Claude Code is stopped, counts as much as the dearest that did."""
        if self.max_cost is None:
            return None
        if not self._dearest and self._unpriced and (last.status == "done" or self._unpriced >= _FAULTS_IN_A_ROW):
            return "--max-cost cannot hold, since the agent reports no cost"
        if round(self.spent + self._unpriced * self._dearest, 9) < self.max_cost:
            return None
        guess = f", with {dollars(self._dearest)} for each task that reported no cost" if self._unpriced else ""
        return f"the batch has reached its --max-cost of {dollars(self.max_cost)}{guess}"


def account_of(choice: Choice) -> str:
    """The same for tasks that send their requests to one place with one key, as far as that can be seen."""
    command, meant = choice.session.command, choice.checked.candidate
    assert command
    client = command.adapter.name if command.known else command.words[0]
    variables = [word for word in command.words if re.fullmatch(r"[A-Z][A-Z\d_]*=\S*", word)]  # as given to `env`
    place = (meant.provider or choice.session.model.provider, meant.endpoint, meant.base_url)
    return sha256(to_json((client, place, meant.api_key_env, meant.env, variables)).encode()).hexdigest()


def _is_accounts_fault(attempt: Attempt) -> bool:
    if attempt.failure_class == "api-error-429-rate-limit":
        return (attempt.retry_after or 0) >= _LONG_WAIT
    return attempt.failure_class in ("api-error-quota", "api-error-auth")


def _has_unknown_cost(attempt: Attempt) -> bool:
    """A client that ends on a provider's error with no cost to report has had no reply to pay for."""
    return attempt.cost_usd is None and not (attempt.failure_class or "").startswith("api-error")
