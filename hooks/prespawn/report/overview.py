"""All tasks at a glance."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from prespawn.core.records import SCHEMA, Record
from prespawn.core.text import plural
from prespawn.report.spending import Spending
from prespawn.report.text import table
from prespawn.report.todo import Group, Todo, names_file, needs_of

_CAUSES_LISTED = 3
_STOPS = ("agent-loop", "agent-max-rounds", "agent-hard-timeout", "agent-stalled", "agent-over-budget")
# What prespawn did, and what each count is of.
_DEEDS = {"blocked": "task", "denied": "tool call", "converted": "file", "recovered": "run", "stopped": "run"}


@dataclass
class Totals:
    """No record is kept, since there may be very many."""

    by_status: Counter[str] = field(default_factory=Counter)
    by_class: Counter[str] = field(default_factory=Counter)  # of the tasks that stand failed
    deeds: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_DEEDS, 0))
    spent: Spending = field(default_factory=Spending)
    spent_on_failures: Spending = field(default_factory=Spending)

    def add(self, record: Record) -> None:
        self.by_status[record.status] += 1
        if record.status == "blocked_on_input":
            self.deeds["blocked"] += 1
        elif record.status == "failed":
            self.by_class[str(record.failure_class)] += 1
        for file in record.files:
            if (file.copies or file.reached == "text") and not file.container:
                self.deeds["converted"] += 1
        for attempt in record.attempts:
            self.spent.add(attempt)
            if attempt.denials:
                self.deeds["denied"] += sum(denial.enforced for denial in attempt.denials)
            if attempt.status == "failed":
                self.spent_on_failures.add(attempt)
                # A run that was only classified has no start, and something else has stopped it.
                self.deeds["stopped"] += attempt.failure_class in _STOPS and attempt.started_at is not None
            elif attempt.status == "done" and attempt.resumed:
                self.deeds["recovered"] += 1

    def as_json(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "tasks": self.by_status.total(),
            "by_status": dict(self.by_status.most_common()),
            "by_class": dict(self.by_class.most_common()),
            "attempts": self.spent.attempts,
            "cost_usd": self.spent.usd,
            "attempts_without_cost": self.spent.without_cost,
            "tokens": self.spent.tokens,
            "failed_attempts": self.spent_on_failures.attempts,
            "failed_cost_usd": self.spent_on_failures.usd or 0,
            "failed_attempts_without_cost": self.spent_on_failures.without_cost,
            **self.deeds,
        }

    def summary_lines(self) -> Iterator[str]:
        for noun, spending in (("attempt", self.spent), ("failed attempt", self.spent_on_failures)):
            if spending.attempts:
                yield f"{plural(spending.attempts, noun)} cost {spending.explained()}"
        deeds = [f"{verb} {plural(count, _DEEDS[verb])}" for verb, count in self.deeds.items() if count]
        if deeds:
            yield f"prespawn {', '.join(deeds)}"


def waiting_entry(record: Record) -> dict[str, str] | None:
    """For a task that no retry will move."""
    if record.status == "blocked_on_input":
        action = next((need.kind for need in needs_of(record)), "fix-input")
        return {"task": record.task, "next_action": action, "cause": cause_of(record)}
    if record.status == "failed" and record.next_action != "retry":
        return {"task": record.task, "next_action": str(record.next_action), "cause": cause_of(record)}
    return None


def cause_of(record: Record) -> str:
    """In a few words, why a task is not done."""
    if record.status == "failed":
        return str(record.failure_class)
    blocking = [finding for finding in record.findings if finding.severity == "block"]
    causes = [f"{finding.code} {finding.path or ''}".strip() for finding in blocking[:_CAUSES_LISTED]]
    if len(blocking) > _CAUSES_LISTED:
        causes.append("...")
    return ", ".join(causes)


def overview_lines(totals: Totals, todo: Todo) -> Iterator[str]:
    yield plural(totals.by_status.total(), "task")
    yield from table([(name, f"{count:,}") for name, count in totals.by_status.most_common()], "  ")
    if totals.by_class:
        yield "failures by class"
        yield from table([(name, f"{count:,}") for name, count in totals.by_class.most_common()], "  ")
    yield from totals.summary_lines()
    for heading, groups in todo.sections():
        yield ""
        yield heading
        for group in groups:
            yield from _group_lines(group)


def _group_lines(group: Group) -> Iterator[str]:
    yield f"  {plural(group.tasks, 'task')}: {group.fix}"
    rows = []
    for need in group.listed:
        path = None if names_file(need.task, need.path) else need.path
        rows.append((need.task, "  ".join(filter(None, (path, need.code, need.message)))))
    yield from table(rows, "    ")
    if group.unlisted:
        yield f"    and {group.unlisted:,} more; `--format html` and `--format json` list every task"
