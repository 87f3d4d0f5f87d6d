"""`run` for many tasks: what is said of each, the summary, and the exit code."""

import os
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from prespawn.cli import output
from prespawn.cli.dispatch import report_crash
from prespawn.cli.exit_codes import OF_STATUS, Exit, worst
from prespawn.cli.options import options_of, prompt_from_stdin
from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.core.records import Record
from prespawn.core.task import Task
from prespawn.core.text import plural, printable
from prespawn.files.task_files import load_task_files
from prespawn.report.overview import cause_of
from prespawn.report.progress import ProgressBar, progress_bar
from prespawn.report.terminal import tell
from prespawn.report.text import dollars, last_word_lines, table
from prespawn.runner.admission import Admission, LeftOut
from prespawn.runner.batch.each import load_each
from prespawn.runner.batch.job import Died, rehearse
from prespawn.runner.batch.plan import Plan, plan_batch
from prespawn.runner.batch.running import Batch, room_for_jobs
from prespawn.runner.batch.turns import named_outputs
from prespawn.runner.brakes import Brakes
from prespawn.runner.run import Connections, RunResult, run_task
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder

_PROBLEMS_LISTED = 20


class _Crashed(Exception):
    """A fault of prespawn's own."""


def execute_batch(arguments: Namespace) -> int:
    if not (arguments.tasks or arguments.each):
        raise UsageError("the flags for batches need task files, or a folder of them")
    if (arguments.id and not arguments.each) or arguments.interactive:
        raise UsageError("--id and --interactive are for one task at a time, and not for a batch")
    stdin = prompt_from_stdin(arguments)
    options = options_of(arguments)
    if arguments.each:
        loaded = load_each(arguments.tasks, arguments.each, arguments.after_dashes, options)
    else:
        loaded = load_task_files(arguments.tasks, options)
    plan = plan_batch(arguments.tasks, loaded, arguments.shard or (1, 1))
    tell(_plan_lines(plan))
    ledger = Ledger(state_folder(arguments.state_dir))
    with suppress(UsageError):  # each task will say what is wrong with the ledger
        if not arguments.dry_run:
            ledger.note_not_started(plan.errors, loaded.tasks)
    if len(plan.tasks) > 1:
        rehearse(options, next(iter(plan.tasks.values())).candidates)
    brakes, outputs = Brakes(arguments.max_cost), named_outputs(plan.tasks.values())
    admission = Admission(brakes, outputs, arguments.skip_done, arguments.only_failed, arguments.dry_run)
    work = partial(_run_one, arguments, stdin, admission)
    with progress_bar("running") as bar:
        tally = _Progress(plan, bar, ledger, admission, as_json=arguments.format == "json")
        signal = Batch(plan.tasks, work, tally, jobs=_jobs(arguments.jobs or 1)).run()
    if not arguments.dry_run:
        output.write_report(arguments.report, [tally.records[file] for file in plan.tasks if file in tally.records])
    tell(tally.summary_lines())
    return Exit.SIGNALLED + signal if signal else worst(tally.exit_codes)


def _jobs(asked: int) -> int:
    room = room_for_jobs()
    if asked > room:
        tell([f"prespawn: the limit on open files has room for {plural(room, 'job')}; raise it with `ulimit -n`"])
    return min(asked, room)


def _run_one(
    arguments: Namespace, stdin: bytes | None, admission: Admission, task: Task, cancel: threading.Event
) -> RunResult | Exception:
    """In the task's own process. The agent's output goes only to its kept streams."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    if stdin and task.each:  # the prompt came from there, and has been filled in since
        stdin = task.description.encode(errors="surrogateescape")
    connections = Connections(arguments.agent, stdin, interactive=False, outputs=(nowhere, nowhere), cancel=cancel)
    options = options_of(arguments)
    admission = admission._replace(others_outputs=admission.others_outputs - named_outputs([task]))
    try:
        with admission.turn(task, state_folder(arguments.state_dir)):
            return run_task(
                task, arguments.after_dashes, options, connections, force=arguments.force, admission=admission
            )
    except LeftOut as left_out:
        return left_out
    except (UsageError, OSError) as error:
        return UsageError(str(error))
    except Exception as error:
        return _Crashed(report_crash(error))
    finally:
        os.close(nowhere)


def _plan_lines(plan: Plan) -> Iterator[str]:
    for message in dict.fromkeys(plan.errors.values()):  # an error in prespawn.yaml is every task's
        yield f"prespawn: {message}"
    for file in plan.bases:
        yield f"prespawn: {file} is not run, since other tasks extend it; name it to run it"
    for id, count in Counter(task.id for task in plan.tasks.values()).items():
        if count > 1:
            yield f'prespawn: warning: {count} tasks have the id "{id}", and so share one record; give each an `id:`'


class _Progress:
    """Reports each task as it ends, and counts them for the summary."""

    def __init__(self, plan: Plan, bar: ProgressBar, ledger: Ledger, admission: Admission, *, as_json: bool) -> None:
        self._plan, self._bar, self._ledger, self._as_json = plan, bar, ledger, as_json
        self.records: dict[str, str] = {}  # as JSON, by file
        self.exit_codes = {Exit.USAGE if plan.errors else Exit.OK}
        self._counts: Counter[str] = Counter()
        self._problems = [(file, "error", "it cannot be loaded") for file in plan.errors]
        self._brakes, self._is_dry = admission.brakes, admission.dry_run

    def said(self, task: Task, lines: list[str]) -> None:
        if lines:
            self._bar.tell(f"[{task.id}] {line.removeprefix('prespawn: ')}" for line in lines)

    def running(self, tasks: list[Task]) -> None:
        self._bar.show(self._counts.total(), len(self._plan.tasks), ", ".join(task.id for task in tasks))

    def ended(self, file: str, result: RunResult | Exception) -> None:
        if isinstance(result, LeftOut):
            self._left_out(file, result)
        elif isinstance(result, Exception):
            self._ended_without_a_record(file, result)
        else:
            self._ran(file, result)

    def _ran(self, file: str, result: RunResult) -> None:
        record = result.record
        self._counts[record.status] += 1
        self._report(file, record)
        if record.status != "done":
            self._problems.append((record.task, record.status, cause_of(record)))
        if not self._as_json:
            self._bar.tell(_lines_of(record))
        news = self._brakes.note(result.account, result.made) if result.made else None
        if news and self._counts.total() < len(self._plan.tasks):
            self._bar.tell([f"prespawn: {news}"])

    def _left_out(self, file: str, left: LeftOut) -> None:
        task = self._plan.tasks[file].id
        self._counts[left.label] += 1
        if self._is_dry:
            verdict = {"task": task, "would_run": left.label == "would run", "reason": left.reason}
            self._print(to_json(verdict) if self._as_json else printable(f"{task}: {left.label}: {left.reason}"))
            return
        if left.record:
            self._report(file, left.record)
        else:
            self.exit_codes.add(Exit.SKIPPED)
        if left.label not in ("done before", "not started"):  # the brakes have said why, once
            self._problems.append((task, left.label, left.reason))

    def _report(self, file: str, record: Record) -> None:
        self.records[file] = to_json(record)
        self.exit_codes.add(OF_STATUS.get(record.status, Exit.FAILED))
        if self._as_json:
            self._print(self.records[file])

    def _print(self, line: str) -> None:
        with self._bar.lifted(), suppress(BrokenPipeError):  # a reader that leaves must not cost a run
            print(line, flush=True)

    def _ended_without_a_record(self, file: str, error: Exception) -> None:
        if isinstance(error, Died):
            status, exit_code = "interrupted", Exit.FAILED
        elif isinstance(error, _Crashed):
            status, exit_code = "error", Exit.INTERNAL
        else:
            status, exit_code = "error", Exit.USAGE
        if status == "error" and not self._is_dry:
            with suppress(UsageError):
                self._ledger.note_not_started({file: str(error)})
        self.exit_codes.add(exit_code)
        self._counts[status] += 1
        self._problems.append((file, status, str(error)))
        self.said(self._plan.tasks[file], [str(error)])

    def summary_lines(self) -> Iterator[str]:
        not_started = len(self._plan.tasks) - self._counts.total()
        counts = self._counts + Counter({"error": len(self._plan.errors), "not started": not_started})
        parts = [f"{count:,} {status}" for status, count in sorted(counts.items(), key=_done_first)]
        cost = f"; this cost {dollars(self._brakes.spent)}" if self._brakes.spent else ""
        yield f"prespawn: {plural(counts.total(), 'task')}: {', '.join(parts) or 'nothing to run'}{cost}"
        yield from table(sorted(self._problems)[:_PROBLEMS_LISTED], "  ")
        if len(self._problems) > _PROBLEMS_LISTED:
            yield f"  and {len(self._problems) - _PROBLEMS_LISTED:,} more; see `prespawn status`"


def _done_first(entry: tuple[str, int]) -> tuple[bool, str]:
    status, _ = entry
    return not status.startswith("done"), status


def _lines_of(record: Record) -> Iterator[str]:
    yield from last_word_lines(record)
    if record.status == "failed":
        yield f"  output: {record.attempts[-1].raw_stream}"
