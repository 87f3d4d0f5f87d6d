"""What attempts took, in money, tokens and time. A cost that no client reported is unknown, and never zero."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from prespawn.core.events import Tokens
from prespawn.core.records import Attempt
from prespawn.report.text import dollars


@dataclass
class Spending:
    attempts: int = 0
    without_cost: int = 0
    reported: float = 0
    tokens: Tokens | None = None

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> "Spending":
        spending = cls()
        for attempt in attempts:
            spending.add(attempt)
        return spending

    def add(self, attempt: Attempt) -> None:
        self.attempts += 1
        if attempt.cost_usd is None:
            self.without_cost += 1
        else:
            self.reported += attempt.cost_usd
        if attempt.tokens:
            self.tokens = self.tokens + attempt.tokens if self.tokens else attempt.tokens

    @property
    def usd(self) -> float | None:
        return None if self.without_cost and not self.reported else round(self.reported, 6)

    def amount(self) -> str:
        if self.usd is None:
            return "unknown"
        return f"at least {dollars(self.usd)}" if self.without_cost else dollars(self.usd)

    def explained(self) -> str:
        """To follow the word "cost"."""
        if self.usd is None:
            return "an unknown amount: no cost was reported"
        return self.amount() + (f": {self.without_cost:,} reported no cost" if self.without_cost else "")


def time_taken(attempts: Iterable[Attempt]) -> str | None:
    """None if none of them has both a start and an end."""
    spans = [
        datetime.fromisoformat(attempt.ended_at) - datetime.fromisoformat(attempt.started_at)
        for attempt in attempts
        if attempt.started_at and attempt.ended_at
    ]
    if not spans:
        return None
    seconds = sum(span.total_seconds() for span in spans)
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"
