"""`status` as one HTML page, to be sent to whoever supplied the files. It has no script and no outside resource.

It leaves out the agents' answers and the paths of their output, which are the operator's own.
"""

import html
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from prespawn.core.findings import FindingCode
from prespawn.core.records import Record
from prespawn.core.text import plural, printable
from prespawn.report.overview import Totals
from prespawn.report.spending import Spending, time_taken
from prespawn.report.todo import Group, Need, Todo, names_file, needs_of, not_started

_LISTED = 2000  # of each group; the table has every task
_UNFOLDED = 5  # on a screen, so that one long group does not hide the next
_NAMES_IN_A_CELL = 3
_HOME = os.path.join(os.path.expanduser("~"), "")

# How each status is put to a reader who does not know prespawn, and its colour.
_STANDINGS = {
    "done": ("Done", "good"),
    "warned": ("Done, with a warning", "doubt"),
    "blocked_on_input": ("Blocked", "blocked"),
    "failed": ("Failed", "bad"),
    "not-started": ("Could not start", "bad"),
    "interrupted": ("Interrupted", "idle"),
    "skipped": ("Skipped", "idle"),
    "running": ("Running", "idle"),
    "ready": ("Not run yet", "idle"),
}

# What to ask of a file's supplier, by what its finding is about. The finding's own fix is for the operator.
_REQUESTS: dict[str | None, str] = {
    "damage": "Please send {} again, undamaged",
    "password": "Please send {} without a password",
    "limit": "Please send {} in smaller parts",
}

_TOP = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header><p class="quiet">Status report, {date}</p><h1>{title}</h1></header>
"""
_TABLE_TOP = """<h2>All tasks</h2>
<table><thead><tr><th>Task</th><th>Status</th><th>Details</th><th class="number">Time</th><th class="number">Cost</th>
</tr></thead><tbody>
"""


def write_page(records: Iterable[Record], errors: Mapping[str, str], codes: Mapping[str, FindingCode]) -> None:
    """To stdout. The totals come first but are known last, so the rows wait in a file. `errors` are by file."""
    totals, todo = Totals(), Todo(_LISTED)
    counts = dict.fromkeys(_STANDINGS, 0)
    out = sys.stdout.buffer
    with tempfile.TemporaryFile() as rows:
        for name, message in errors.items():
            todo.add([not_started(name, message)])
            counts["not-started"] += 1
            rows.write(_row(name, "not-started", [_text(message)]).encode())
        for record in records:
            needs = needs_of(record)
            standing = "warned" if record.status == "done" and needs else record.status
            totals.add(record)
            todo.add(needs)
            counts[standing] += 1
            rows.write(_row_of(record, standing, needs).encode())
        out.writelines(part.encode() for part in (*_summary(counts, totals), *_todo(todo, codes)))
        if rows.tell():
            rows.seek(0)
            out.write(_TABLE_TOP.encode())
            shutil.copyfileobj(rows, out)
            out.write(b"</tbody></table>\n")
    out.write(b"</body>\n</html>\n")
    out.flush()


def _summary(counts: Mapping[str, int], totals: Totals) -> Iterator[str]:
    tasks = sum(counts.values())
    title = f"{counts['done'] + counts['warned']:,} of {plural(tasks, 'task')} done" if tasks else "No tasks yet"
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    yield _TOP.format(title=title, style=style, date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC")
    shown = [(*_STANDINGS[standing], count) for standing, count in counts.items() if count]
    bar = "".join(f'<span class="{colour}" style="flex:{count}"></span>' for _, colour, count in shown)
    yield f'<div class="bar" aria-hidden="true">{bar}</div>\n<ul class="counts">\n'
    for label, colour, count in shown:
        yield f'<li class="{colour}"><b>{count:,}</b> {label}</li>\n'
    yield "</ul>\n"
    for line in totals.summary_lines():
        yield f'<p class="quiet">{_text(line)}.</p>\n'


def _todo(todo: Todo, codes: Mapping[str, FindingCode]) -> Iterator[str]:
    yield "<h2>What needs doing</h2>\n"
    sections = list(todo.sections())
    if not sections:
        yield "<p>Nothing.</p>\n"
    for heading, groups in sections:
        yield f"<h3>{heading.capitalize()}</h3>\n"
        for group in groups:
            yield from _group(group, codes)


def _group(group: Group, codes: Mapping[str, FindingCode]) -> Iterator[str]:
    fix = re.sub(r"`([^`]+)`", r"<code>\1</code>", _text(group.fix[:1].upper() + group.fix[1:].removesuffix(".")))
    tasks, request = plural(group.tasks, "task"), _request(group, codes)
    if request:
        yield f'<section class="{group.kind}"><h4>{request}</h4><p class="quiet">Holds up {tasks}. {fix}.</p>\n'
    else:
        yield f'<section class="{group.kind}"><h4>{tasks}</h4><p>{fix}.</p>\n'
    items = [f"<li>{_item(need)}</li>\n" for need in group.listed]
    if group.unlisted:
        items.append(f"<li>The table below has the other {group.unlisted:,}.</li>")
    yield f"<ul>{''.join(items[:_UNFOLDED])}</ul>\n"
    if items[_UNFOLDED:]:
        more = len(group.listed) + group.unlisted - _UNFOLDED
        yield f"<details><summary>{more:,} more</summary><ul>{''.join(items[_UNFOLDED:])}</ul></details>\n"
    yield "</section>\n"


def _request(group: Group, codes: Mapping[str, FindingCode]) -> str | None:
    faults = {code.about if code else None for code in (codes.get(need.code or "") for need in group.listed)}
    request = _REQUESTS.get(faults.pop())
    if group.kind != "fix-input" or faults or not request:
        return None
    return request.format("these files" if len({need.path for need in group.listed}) > 1 else "this file")


def _item(need: Need) -> str:
    """It leads with the file, which is what its supplier knows it by."""
    is_named = need.path is None or names_file(need.task, need.path)
    task = "" if is_named else f' <span class="quiet">in {_text(need.task)}</span>'
    return f"<span><b>{_text(need.path or need.task)}</b>{task}</span> <span>{_problem(need)}</span>"


def _problem(need: Need) -> str:
    code = f' <code class="quiet">{_text(need.code)}</code>' if need.code else ""
    return _text(need.message) + code


def _row_of(record: Record, standing: str, needs: Sequence[Need]) -> str:
    details = []
    for need in needs[:_NAMES_IN_A_CELL]:
        path = "" if names_file(need.task, need.path) else need.path or ""
        details.append(f"{_text(path)} {_problem(need)}")
    if len(needs) > _NAMES_IN_A_CELL:
        details.append(f"and {len(needs) - _NAMES_IN_A_CELL:,} more")
    faulty = {need.path for need in needs}
    inputs = [file.path for file in record.files if not (file.container or file.path in faulty)]
    inputs = [path for path in inputs if not names_file(record.task, path)]
    outputs = [file.path for file in record.outputs] if record.status == "done" else []
    details += [_names(label, paths) for label, paths in (("Input", inputs), ("Output", outputs)) if paths]
    cost = Spending.of(record.attempts).amount() if record.attempts else ""
    return _row(record.task, standing, details, time_taken(record.attempts) or "", cost)


def _names(label: str, paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMES_IN_A_CELL:,} more" if len(paths) > _NAMES_IN_A_CELL else ""
    return f'<span class="quiet">{label}:</span> {_text(", ".join(paths[:_NAMES_IN_A_CELL]))}{more}'


def _row(task: str, standing: str, details: Sequence[str], time: str = "", cost: str = "") -> str:
    label, colour = _STANDINGS[standing]
    return (
        f'<tr><th scope="row">{_text(task)}</th><td class="status {colour}">{label}</td>'
        f'<td class="details">{"<br>".join(details)}</td>'
        f'<td class="number">{time}</td><td class="number cost">{cost}</td></tr>\n'
    )


def _text(text: str) -> str:
    """A stranger's words as text, and without the name of the operator's home folder."""
    if os.sep != _HOME and _HOME in text:
        text = re.sub(rf"(?<![\w/.-]){re.escape(_HOME)}", "~/", text)
    return html.escape(printable(text))
