"""One task in full, as `show` tells it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from prespawn.core.files import InputFile
from prespawn.core.records import Attempt, Record
from prespawn.core.text import plural, size
from prespawn.report.spending import Spending, time_taken
from prespawn.report.text import failure_lines, finding_lines, outcome_lines, passed_over_lines, table

_FILES_LISTED = 50  # an attached folder may hold thousands
_REACHED = {
    "original": "reached the model as it is",
    "text": "reached the model as text",
    "copy": "reached the model as a converted copy",
    "no": "did not reach the model",
    "unknown": "may have reached the model; the run does not show it",
    None: "",
}


def story_lines(record: Record, steps_of: Callable[[Attempt], Iterable[str]] = lambda _: ()) -> Iterator[str]:
    yield from outcome_lines(record)
    yield from passed_over_lines(record.passed_over)
    yield from finding_lines(record.findings)
    yield from (f"warn   {warning}" for warning in record.warnings)
    is_checked_since = bool(record.attempts) and record.attempts[-1].status != record.status != "running"
    if record.answer:
        yield f"answer, from attempt {record.attempts[-1].number}" if is_checked_since else "answer"
        yield from (f"  {line}".rstrip() for line in record.answer.expandtabs(4).splitlines())
    missed_first = sorted(record.files, key=lambda file: file.reached != "no")
    yield from _listing("inputs", [(file.path, _way_of(file)) for file in missed_first])
    yield from _listing("outputs", [(file.path, size(file.bytes or 0)) for file in record.outputs])
    for attempt in record.attempts:
        yield from _attempt_lines(attempt)
        yield from steps_of(attempt)
    if record.attempts and record.attempts[-1].hint and record.status in ("ready", "blocked_on_input", "skipped"):
        yield from failure_lines(record.attempts[-1])
    if len(record.attempts) > 1:
        yield f"in all: {', '.join([plural(len(record.attempts), 'attempt'), *_taken(record.attempts)])}"


def _way_of(file: InputFile) -> str:
    """With the file that the model got in its place."""
    if file.reached == "text" and file.sidecar:
        return f"{_REACHED['text']}: {file.sidecar}"
    if file.reached == "copy" and file.copies:
        more = f" and {len(file.copies) - 1:,} more" if len(file.copies) > 1 else ""
        return f"{_REACHED['copy']}: {file.copies[0]}{more}"
    return _REACHED[file.reached]


def _listing(heading: str, rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    if rows:
        yield heading
        yield from table(rows[:_FILES_LISTED], "  ")
    if len(rows) > _FILES_LISTED:
        yield f"  and {len(rows) - _FILES_LISTED:,} more; `--format json` lists them all"


def _attempt_lines(attempt: Attempt) -> Iterator[str]:
    columns = [
        f"attempt {attempt.number} (resumed)" if attempt.resumed else f"attempt {attempt.number}",
        (attempt.started_at or attempt.ended_at or "")[:19].replace("T", " "),
        attempt.status,
        attempt.failure_class,
        attempt.model,
    ]
    if attempt.exit_code is not None:
        columns.append(f"exit {attempt.exit_code}")
    yield "  ".join(column for column in columns if column)
    yield f"  {', '.join(_taken([attempt]))}"
    calls = Counter((denial.enforced, denial.tool, denial.path) for denial in attempt.denials)
    for (enforced, tool, path), times in calls.items():
        verdict = "denied" if enforced else "would deny"
        how_often = f" ({times} times)" if times > 1 else ""
        yield f"  {verdict}: {tool} {path or ''}{how_often}"
    if attempt.raw_stream:
        yield f"  output: {attempt.raw_stream}"


def _taken(attempts: Sequence[Attempt]) -> list[str]:
    spending = Spending.of(attempts)
    tokens = f"{spending.tokens.input:,} tokens in and {spending.tokens.output:,} out" if spending.tokens else None
    return list(filter(None, (time_taken(attempts), tokens, f"cost {spending.amount()}")))
