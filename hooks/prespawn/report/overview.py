"""All tasks at a glance."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from prespawn.core.records import SCHEMA, Record
from prespawn.core.text import plural
from prespawn.report.text import dollars, table


class Waiting(Struct, frozen=True):
    """A task that no retry will move."""

    task: str
    next_action: str
    cause: str


class Overview(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    tasks: int
    by_status: dict[str, int]
    by_class: dict[str, int]  # of the tasks that stand failed
    waiting: list[Waiting]
    failed_attempts: int
    failed_cost_usd: float


def overview_of(records: Sequence[Record]) -> Overview:
    failed = [attempt for record in records for attempt in record.attempts if attempt.status == "failed"]
    return Overview(
        tasks=len(records),
        by_status=dict(Counter(record.status for record in records).most_common()),
        by_class=dict(Counter(str(each.failure_class) for each in records if each.status == "failed").most_common()),
        waiting=[waiting for record in records if (waiting := _waiting(record))],
        failed_attempts=len(failed),
        failed_cost_usd=round(sum(attempt.cost_usd or 0 for attempt in failed), 6),
    )


def _waiting(record: Record) -> Waiting | None:
    if record.status == "blocked_on_input":
        blocking = [finding for finding in record.findings if finding.severity == "block"]
        causes = [f"{finding.code} {finding.path or ''}".strip() for finding in blocking[:3]]
        return Waiting(record.task, "fix-input", ", ".join(causes + ["..."] * (len(blocking) > 3)))
    if record.status == "failed" and record.next_action != "retry":
        return Waiting(record.task, str(record.next_action), str(record.failure_class))
    return None


def overview_lines(overview: Overview) -> Iterator[str]:
    yield plural(overview.tasks, "task")
    yield from table([(name, f"{count:,}") for name, count in overview.by_status.items()], "  ")
    if overview.by_class:
        yield "failures by class"
        yield from table([(name, f"{count:,}") for name, count in overview.by_class.items()], "  ")
    if overview.waiting:
        yield "waiting for a person"
        yield from table([(each.task, each.next_action, each.cause) for each in overview.waiting], "  ")
    if overview.failed_attempts:
        yield f"{plural(overview.failed_attempts, 'failed attempt')} cost {dollars(overview.failed_cost_usd)}"
