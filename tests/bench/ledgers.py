"""Large ledgers, written directly since running so many tasks would take hours."""

import sqlite3
from contextlib import closing
from pathlib import Path

from prespawn import Attempt, Candidate, Finding, InputFile, Report, Task
from prespawn.core.codec import to_json
from prespawn.state.ledger import CheckedTask, Ledger

STATUSES = ("done", "failed", "blocked_on_input")


def fill_ledger(folder, count, statuses=STATUSES):
    """Tasks of three files each, which take the statuses in turn. A failed one has two attempts."""
    setup = CheckedTask(Task(id="", root=Path(), workdir=Path()), Candidate(), "")
    ledger = Ledger(folder)
    ledger.note_check(Report(task="first", status="ready"), setup)
    ledger.forget_tasks(["first"])
    with closing(sqlite3.connect(ledger.path)) as database, database:
        for number in range(count):
            id, status = f"tasks/invoices/{number:06}", statuses[number % len(statuses)]
            files = tuple(InputFile(path=f"inbox/{number}/invoice-{n}.pdf", sha256="0" * 64) for n in range(3))
            report = to_json(_report(id, status, files))
            database.execute("INSERT INTO tasks VALUES (?, ?, ?, ?)", (id, status, report, to_json(setup)))
            for attempt in _attempts(status, files):
                row = (id, attempt.number, status, "", to_json(attempt))
                database.execute("INSERT INTO attempts VALUES (?, ?, ?, ?, ?)", row)


def _report(id, status, files):
    if status != "blocked_on_input":
        return Report(task=id, status="ready", files=files)
    findings = tuple(Finding("pdf-malformed", "is damaged", path=file.path, severity="block") for file in files)
    return Report(task=id, status=status, files=files, findings=findings)


def _attempts(status, files):
    if status == "done":
        return [Attempt(number=1, status=status, inputs=files, cost_usd=0.1)]
    if status == "failed":
        failure = {"failure_class": "verify-failed", "next_action": "review", "cost_usd": 0.1}
        return [Attempt(number=number, status=status, inputs=files, **failure) for number in (1, 2)]
    return []
