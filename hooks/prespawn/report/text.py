"""Results as lines for people."""

from collections.abc import Iterable, Iterator, Sequence

from prespawn.core.findings import Finding
from prespawn.core.records import Classification, PassedOver, Record, Report, ScanReport, Verification
from prespawn.core.text import plural

_FOUND_AFTER_THE_CHECK = ("input-dropped", "input-not-read", "output-missing", "policy-not-enforced")
_STALE = {
    "gone": "the file is gone",
    "changed": "the file has changed",
    "no longer found": "this scan does not find it",
}


def finding_lines(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        yield "  ".join(filter(None, (f"{finding.severity:<5}", finding.path, finding.code, finding.message)))
        if finding.fix:
            yield f"       fix: {finding.fix}"


def passed_over_lines(entries: Iterable[PassedOver]) -> Iterator[str]:
    return (f"passed over {entry.model}: {entry.reason}" for entry in entries)


def meant_file_lines(report: Report) -> Iterator[str]:
    return (f"took {file.named_as} to mean {file.path}" for file in report.files if file.named_as)


def report_lines(report: Report) -> Iterator[str]:
    yield from passed_over_lines(report.passed_over if report.model else ())
    yield from meant_file_lines(report)
    yield from finding_lines(report.findings)
    model = f", model {report.model}" if report.model else ""
    yield f"{report.task}: {report.status} ({plural(len(report.files), 'file')}{model})"


def scan_lines(report: ScanReport) -> Iterator[str]:
    yield from finding_lines(report.findings)
    if report.status != "ready" and not (report.baselined or report.stale):
        yield "to accept these files as they are, scan with --write-baseline FILE once, and then with --baseline FILE"
    yield from scan_summary_lines(report)


def scan_summary_lines(report: ScanReport) -> Iterator[str]:
    for entry in report.stale:
        yield f"stale  {entry.path}  {entry.code}  is in the baseline, but {_STALE[entry.reason]}"
    if report.stale:
        yield "       fix: scan with --write-baseline, which also accepts any new findings"
    blocked = {finding.path for finding in report.findings if finding.severity == "block"}
    warnings = sum(finding.severity == "warn" for finding in report.findings)
    accepted = f", {report.baselined:,} in the baseline" if report.baselined else ""
    counts = f"{len(blocked):,} blocked, {plural(warnings, 'warning')}{accepted}"
    if report.skipped:
        counts += f", {report.skipped:,} skipped"
    if report.unknown:
        counts += f", {report.unknown:,} of no known kind"
    yield f"{plural(len(report.files), 'file')} scanned: {counts}"


def failure_lines(failure: Classification) -> Iterator[str]:
    wait = f", after {failure.retry_after:g} s" if failure.retry_after is not None else ""
    rows = {
        "file": failure.refused_file,
        "evidence": failure.evidence,
        "next": failure.next_action and f"{failure.next_action}{wait}",
        "hint": failure.hint,
    }
    return (f"  {label}: {value}" for label, value in rows.items() if value)


def outcome_lines(record: Record) -> Iterator[str]:
    """How a task stands. After a new check, the last attempt's failure is not repeated."""
    if record.status not in ("done", "failed", "interrupted"):
        yield f"{record.task}: {record.status}"
        return
    failure_class = f" ({record.failure_class})" if record.failure_class else ""
    yield f"{record.task}: {record.status}{failure_class}"
    yield from failure_lines(record)
    yield from _verification_lines(record.verification)


def last_word_lines(record: Record) -> Iterator[str]:
    """What `run` says at its end. The check's own warnings were given before the agent started."""
    if record.status in ("blocked_on_input", "skipped"):
        yield from passed_over_lines(record.passed_over if record.model else ())
        yield from finding_lines(record.findings)
    else:
        yield from finding_lines(finding for finding in record.findings if finding.code in _FOUND_AFTER_THE_CHECK)
    first, *rest = outcome_lines(record)
    yield f"prespawn: {first}"
    yield from rest


def _verification_lines(result: Verification | None) -> Iterator[str]:
    if result and result.tests:
        yield f"  tests: {result.tests}" + (f" ({result.detail})" if result.tests == "skipped" else "")
    if result and result.score is not None:
        yield f"  score: {result.score:g} (pass at {result.pass_score:g}, retry from {result.min_retry_score:g})"


def dollars(amount: float) -> str:
    """A small amount gets the digits that keep it from reading as nothing."""
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.0001 else f"${amount:.6f}"


def table(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    """Left-aligned columns. One very long cell does not push all the others aside."""
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    return (indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
