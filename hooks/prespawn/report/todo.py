"""What a task still needs from a person, and the groups of tasks that need the same."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from prespawn.core.findings import NOTHING_IS_LOST, OR_IGNORE_IT, Finding
from prespawn.core.records import Record
from prespawn.core.text import shell_word

Kind = Literal["fix-input", "not-started", "fix-setup", "switch-model", "review", "retry", "warning"]

# In the order in which they are reported.
HEADINGS: dict[Kind, str] = {
    "fix-input": "inputs to fix",
    "not-started": "could not be loaded or started",
    "fix-setup": "setup to fix",
    "switch-model": "need another model",
    "review": "to review",
    "retry": "to be retried",
    "warning": "done, with a warning",
}

_MOST_GROUPS = 200  # a plugin may word its fix differently for every file
_RUN_AGAIN = "run it again"
_SEE_THE_TASK = "see the message of each"


class Need(NamedTuple):
    """One thing that is wrong with one task."""

    kind: Kind
    fix: str  # FILE stands for `path`, so that it is the same for every file with this fault
    task: str
    path: str | None
    code: str | None  # of the finding, or the failure's class
    message: str


@dataclass
class Group:
    """The needs that have one fix. Only the first are kept."""

    kind: Kind
    fix: str
    tasks: int = 0
    unlisted: int = 0
    listed: list[Need] = field(default_factory=list)
    last_task: str | None = None


class Todo:
    """Keeps `most_listed` needs of each group, however many there are."""

    def __init__(self, most_listed: int) -> None:
        self._most_listed = most_listed
        self._groups: dict[tuple[Kind, str], Group] = {}

    def add(self, needs: Iterable[Need]) -> None:
        for need in needs:
            group = self._groups.get((need.kind, need.fix)) or self._new_group(need)
            group.tasks += need.task != group.last_task
            group.last_task = need.task
            if len(group.listed) < self._most_listed:
                group.listed.append(need)
            else:
                group.unlisted += 1

    def sections(self) -> Iterator[tuple[str, list[Group]]]:
        """Each heading with its groups, the largest first."""
        for kind, heading in HEADINGS.items():
            groups = [group for group in self._groups.values() if group.kind == kind]
            if groups:
                yield heading, sorted(groups, key=lambda group: -group.tasks)

    def _new_group(self, need: Need) -> Group:
        fix = need.fix if len(self._groups) < _MOST_GROUPS else _SEE_THE_TASK
        return self._groups.setdefault((need.kind, fix), Group(need.kind, fix))


def needs_of(record: Record) -> list[Need]:
    task = record.task
    match record.status:
        case "blocked_on_input":
            blocking = [finding for finding in record.findings if finding.severity == "block"]
            return [_of_finding(_kind_of_block(finding), task, finding) for finding in blocking]
        case "failed":
            kind, fix = record.next_action or "review", record.hint or _SEE_THE_TASK
            return [Need(kind, fix, task, record.refused_file, record.failure_class, record.evidence or "")]
        case "interrupted":
            return [Need("retry", _RUN_AGAIN, task, None, "interrupted", record.evidence or "")]
        case "skipped":
            reasons = "; ".join(f"{each.model}: {each.reason}" for each in record.passed_over)
            return [Need("retry", f"{_RUN_AGAIN} when a model is available", task, None, "skipped", reasons)]
        case "done":
            return list(_warnings(record))
    return []


def not_started(name: str, message: str) -> Need:
    return Need("not-started", "correct what the message names, and run the batch again", name, None, None, message)


def names_file(task: str, path: str | None) -> bool:
    """Under `--each` a task's id ends in its file, which then need not be given again."""
    return task.endswith(f":{path}")


def _kind_of_block(finding: Finding) -> Kind:
    return "fix-setup" if finding.code in ("model-unavailable", "policy-not-enforced") else "fix-input"


def _warnings(record: Record) -> Iterator[Need]:
    for finding in record.findings:
        if not finding.message.endswith(NOTHING_IS_LOST):
            yield _of_finding("warning", record.task, finding)
    for warning in record.warnings:
        yield Need("warning", _SEE_THE_TASK, record.task, None, None, warning)
    if record.verification and record.verification.tests == "skipped":
        fix = record.verification.detail or _SEE_THE_TASK
        yield Need("warning", fix, record.task, None, None, "its tests were not run")


def _of_finding(kind: Kind, task: str, finding: Finding) -> Need:
    fix = (finding.fix or _SEE_THE_TASK).removesuffix(OR_IGNORE_IT)
    if finding.path and "." in finding.path:  # any other name could be a word of the sentence
        fix = fix.replace(f" {shell_word(finding.path)}", " FILE")
    return Need(kind, fix, task, finding.path, finding.code, finding.message)
