"""The exported Guard, around an agent in this process."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from prespawn import Answered, ApiError, Guard, NotReady, Spent, Stop, UsageError

NO_PDFS = {"id": "t", "description": "Summarise q3.pdf", "forbid_tool_on_extension": [".pdf"]}


@pytest.fixture(autouse=True)
def report(project):
    project.add("good.pdf", "q3.pdf")


def status(project):
    return project.cli("show", "t", "--format", "json").json["status"]


def test_a_forbidden_read_is_denied_and_the_attempt_is_recorded(project, caplog, capfd):
    with Guard(NO_PDFS, model="claude-sonnet-4-5") as guard:
        assert guard.report.files[0].sidecar in guard.addendum
        denial = guard.before_tool("read_file", {"path": "q3.pdf"})
        assert denial.denied and guard.report.files[0].sidecar in denial.reason
        assert guard.before_tool("bash", '{"command": "cat q3.pdf"}').denied
        assert not guard.before_tool("bash", "ls").denied
        guard.after_tool("read_file", {"path": guard.report.files[0].sidecar}, "Revenue rose.")
        assert guard.record.status == status(project) == "running"
    assert guard.record.status == status(project) == "done"
    assert [denial.tool for denial in guard.record.denials] == ["read_file", "bash"]
    assert ("prespawn", logging.WARNING, "denied read_file q3.pdf") in caplog.record_tuples
    assert capfd.readouterr() == ("", "")


def test_a_task_that_is_not_ready_is_not_entered(project):
    project.add("encrypted.pdf")
    guard = Guard(project.task(id="t", attachments=["encrypted.pdf"]))
    with pytest.raises(NotReady, match=r"(?s)t: blocked_on_input.*encrypted\.pdf") as raised, guard:
        pytest.fail("it was entered")
    assert raised.value.report.findings[0].code == "pdf-encrypted"
    assert guard.record.status == status(project) == "blocked_on_input"


def test_it_uses_the_folder_environment_and_logger_that_it_is_given(project):
    project.add("truncated.pdf", "elsewhere/a.pdf")
    lines = []
    env = {"PRESPAWN_STATE_DIR": "state", "PRESPAWN_CACHE_DIR": "cache"}
    with Guard(id="t", folder="elsewhere", env=env, logger=SimpleNamespace(warning=lines.append)) as guard:
        assert guard.before_tool("Read", {"file_path": "a.pdf"}).denied
    assert lines == ["denied Read a.pdf"]
    assert (project.root / "elsewhere/state/ledger.sqlite").exists()


def test_the_task_says_what_its_own_tools_do():
    with Guard(NO_PDFS | {"tools": {"study": {"reads": "doc"}}}) as guard:
        assert guard.before_tool("study", {"doc": "q3.pdf"}).denied


def test_a_loop_is_warned_of_and_then_stopped():
    with Guard(id="t") as guard:
        first, second, third = (
            guard.after_tool("bash", {"command": "pytest"}, "ImportError: no x", failed=True) for _ in range(3)
        )
        assert (first.warning, first.stop, first.output) == (None, None, "ImportError: no x")
        assert second.warning and not second.stop
        assert third.stop.failure_class == "agent-loop"
        later = guard.before_tool("bash", {"command": "ls"})
        assert later.denied and later.stop
    assert (guard.record.status, guard.record.failure_class) == ("failed", "agent-loop")


@pytest.mark.parametrize(("output", "status"), [(None, "done"), ("", "failed")])
def test_a_success_with_no_output_given_is_no_repeat(output, status):
    with Guard(id="t") as guard:
        for _ in range(12):
            guard.after_tool("bash", {"command": "./step"}, output)
    assert guard.record.status == status


def test_a_denial_that_is_passed_on_as_the_result_counts_once():
    with Guard(NO_PDFS) as guard:
        stops = []
        for _ in range(3):
            decision = guard.before_tool("read_file", {"path": "q3.pdf"})
            stops.append(guard.after_tool("read_file", {"path": "q3.pdf"}, decision.reason, failed=True).stop)
    assert [bool(stop) for stop in stops] == [False, False, True]


@pytest.mark.parametrize(("batches", "allowed"), [([None] * 4, 2), ("aabbc", 4)])
def test_max_rounds_counts_turns_where_it_is_told_of_them(batches, allowed):
    with Guard({"max_rounds": 2}) as guard:
        decisions = [guard.before_tool("bash", {"command": "ls"}, batch=batch) for batch in batches]
    assert sum(not decision.denied for decision in decisions) == allowed
    assert guard.record.failure_class == "agent-max-rounds"


def test_the_first_call_after_the_timeout_stops_the_run():
    with Guard(timeout=0.01) as guard:
        time.sleep(0.02)
        assert guard.before_tool("bash", {"command": "ls"}).denied
    assert guard.record.failure_class == "agent-hard-timeout"


def sdk_error(message, **fields):
    error = Exception(message)
    vars(error).update(fields)
    return error


def wrapping(cause):
    error = RuntimeError("the model call failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "failure_class"),
    [
        (
            sdk_error("Error code: 400", status_code=400, body={"message": "Could not process image"}),
            "api-error-400-image",
        ),
        (wrapping(sdk_error("RESOURCE_EXHAUSTED", code=429)), "api-error-429-rate-limit"),
        (ExceptionGroup("tasks", [sdk_error("no", response=SimpleNamespace(status_code=401))]), "api-error-auth"),
        (type("APIConnectionError", (Exception,), {})("Connection error."), "api-error-network"),
        (KeyError("name"), "agent-exit-nonzero"),
        (SystemExit(3), "agent-exit-nonzero"),
    ],
)
def test_an_exception_is_classified_and_passes_on(error, failure_class):
    with pytest.raises(type(error)) as raised, Guard(id="t") as guard:
        raise error
    assert raised.value is error
    assert (guard.record.status, guard.record.failure_class) == ("failed", failure_class)


def test_an_error_gives_its_wait_and_keeps_no_secret():
    key = "sk-ant-api03-" + "a1B2" * 20
    response = SimpleNamespace(status_code=429, headers={"retry-after": "7"})
    with pytest.raises(Exception, match="slow"), Guard(id="t") as guard:
        raise sdk_error(f"slow down, {key}", response=response)
    assert guard.record.retry_after == 7
    with open(guard.record.attempts[-1].raw_stream) as stream:
        kept = stream.read()
    assert "Traceback" in kept and key not in kept + guard.record.evidence


@pytest.mark.parametrize(("error", "expected"), [(KeyboardInterrupt(), "interrupted"), (SystemExit(0), "done")])
def test_leaving_on_purpose_is_no_failure(error, expected):
    with pytest.raises(type(error)), Guard(id="t") as guard:
        raise error
    assert guard.record.status == expected


def test_outputs_are_checked_on_leaving(project):
    guard = Guard({"id": "t", "outputs": ["summary.md"]})
    with guard:
        pass
    assert guard.record.failure_class == "deliverable-missing"
    with guard:
        project.write("summary.md", "Revenue rose.")
    assert (guard.record.status, guard.record.outputs[0].path) == ("done", "summary.md")


@pytest.mark.parametrize(
    ("command", "status", "action"),
    [("echo 95", "done", None), ("echo 60", "failed", "retry"), ("exit 3", "failed", "review")],
)
def test_verify_runs_on_leaving_and_prints_nothing(command, status, action, capfd):
    told = "echo $PRESPAWN_TASK_ID has $GREETING >&2"
    verify = {"score_command": f"{told}; {command}", "pass_score": 90, "min_retry_score": 50}
    with Guard({"id": "t", "verify": verify}, env={**os.environ, "GREETING": "hello"}) as guard:
        pass
    (attempt,) = guard.record.attempts
    assert (attempt.status, attempt.next_action) == (status, action)
    assert "t has hello" in Path(attempt.raw_stream).read_text()
    assert capfd.readouterr() == ("", "")


def test_verify_is_not_run_after_a_failure(project):
    task = {"verify": {"score_command": "touch ran; echo 100"}}
    with pytest.raises(KeyError), Guard(task):
        raise KeyError
    assert not (project.root / "ran").exists()


def test_the_timeout_ends_a_verify_command():
    with Guard({"timeout": 1, "verify": {"score_command": "sleep 600"}}) as guard:
        pass
    assert guard.record.failure_class == "verify-failed" and "timeout" in guard.record.attempts[0].evidence


def test_ctrl_c_during_verify_is_recorded_and_passes_on(project):
    program = """
import os, signal, prespawn
signal.signal(signal.SIGINT, signal.default_int_handler)
guard = prespawn.Guard({"verify": {"score_command": f"kill -INT {os.getpid()}; sleep 600"}})
try:
    with guard:
        pass
except KeyboardInterrupt:
    print(guard.record.status)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "interrupted\n"


def test_cancelling_ends_a_verify_command(project):
    guard = Guard({"verify": {"score_command": "touch began; sleep 600"}})

    async def attempt():
        async with guard:
            pass

    async def cancel_during_verify():
        running = asyncio.create_task(attempt())
        while not (running.done() or (project.root / "began").exists()):
            await asyncio.sleep(0.02)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(cancel_during_verify())
    assert guard.record.status == "interrupted"


@pytest.mark.parametrize(
    ("events", "failure_class"),
    [
        ([ApiError(message="Overloaded", status=529)], "api-error-5xx-transient"),
        ([ApiError(message="Overloaded", status=529), Answered("It is 42.")], None),
        ([Stop("over-budget", "it spent $2"), Answered("It is 42.")], "over-budget"),
    ],
)
def test_events_tell_of_a_failure_that_raised_nothing(events, failure_class):
    with Guard() as guard:
        for event in [Spent(0.25), *events]:
            guard.note_event(event)
        with pytest.raises(UsageError, match="not a str"):
            guard.note_event("Overloaded")
    assert (guard.record.failure_class, guard.record.cost_usd) == (failure_class, 0.25)


def test_plugins_see_each_call_and_their_warning_waits_for_its_result(project):
    project.write(
        "rules.py",
        "from prespawn import ToolCall, Warn, hookimpl\n"
        "@hookimpl\n"
        "def prespawn_on_event(event):\n"
        "    return Warn(f'{event.tool} is slow.') if isinstance(event, ToolCall) else None\n",
    )
    with Guard({"plugins": ["rules"]}) as guard:
        assert guard.before_tool("search", {}).warning is None
        assert guard.after_tool("search", {}, "nothing").warning == "search is slow."


def test_a_refusal_is_blamed_on_the_file_that_was_read_last():
    with pytest.raises(RuntimeError), Guard(model="claude-sonnet-4-5") as guard:
        assert not guard.before_tool("read_file", {"path": "q3.pdf"}).denied
        raise RuntimeError("Error code: 400 - The PDF specified was not valid.")
    assert (guard.record.failure_class, guard.record.attempts[0].refused_file) == ("api-error-400-document", "q3.pdf")


def test_arguments_may_be_json_in_bytes_but_not_a_list():
    with Guard(NO_PDFS) as guard:
        assert "q3.pdf" in guard.before_tool("read_file", b'{"path": "q3.pdf"}').reason
        assert "a list, not a mapping or JSON" in guard.before_tool("read_file", ["ab"]).reason


def test_calls_with_garbled_arguments_use_up_rounds():
    with Guard({"max_rounds": 2}) as guard:
        stops = [guard.before_tool("read_file", '{"path": "a').stop for _ in range(3)]
    assert stops[1] is None and stops[2].failure_class == "agent-max-rounds"


def test_a_killed_host_shows_as_interrupted(project):
    code = "import os, prespawn\nwith prespawn.Guard(id='t'):\n os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert status(project) == "interrupted"


def test_post_run_hooks_get_the_record(project):
    hook = "def prespawn_post_run(record):\n open('seen', 'w').write(record.status)"
    project.write("notify.py", f"from prespawn import hookimpl\n@hookimpl\n{hook}")
    with Guard({"plugins": ["notify.py"]}):
        pass
    assert (project.root / "seen").read_text() == "done"


def test_a_fault_denies(monkeypatch):
    with Guard(id="t") as guard:
        assert guard.before_tool("read_file", '{"path": "q3.p').denied
        monkeypatch.setattr("prespawn.plugins.calling.Plugins.ask", lambda *_, **__: 1 / 0)
        assert "ZeroDivisionError" in guard.before_tool("bash", {"command": "ls"}).reason
        monkeypatch.undo()
    assert len(guard.record.denials) == 2


def test_a_result_may_be_any_value():
    circular = [object()]
    circular.append(circular)
    with Guard(id="t") as guard:
        for output in (None, 3.5, {1, 2}, {(1, 2): b"x"}, circular):
            assert guard.after_tool("compute", {}, output).output is output


def test_each_with_is_one_attempt_and_nothing_is_allowed_outside():
    guard = Guard(id="t")
    with pytest.raises(UsageError, match="has not been entered"):
        guard.before_tool("bash", {"command": "ls"})
    for _ in range(2):
        with guard, pytest.raises(UsageError, match="in use already"), guard:
            pass
    assert [attempt.status for attempt in guard.record.attempts] == ["done", "done"]
    assert guard.before_tool("bash", {"command": "ls"}).denied


def test_many_threads_get_their_own_answers(project):
    names = [project.add(("good.png", "truncated.png")[n % 2], f"{n}.png").name for n in range(16)]
    with Guard({"loop_guard": {"threshold": 0}}) as guard, ThreadPoolExecutor(8) as threads:
        denied = list(threads.map(lambda name: guard.before_tool("read_file", {"path": name}).denied, names))
    assert denied == [False, True] * 8
    assert len(guard.record.denials) == 8


def test_the_async_twins_work_off_the_event_loop():
    threads = set()
    logger = SimpleNamespace(warning=lambda _: threads.add(threading.current_thread()))

    async def agent():
        async with Guard(NO_PDFS, logger=logger) as guard:
            assert (await guard.abefore_tool("read_file", {"path": "q3.pdf"})).denied
            assert (await guard.aafter_tool("bash", {"command": "ls"}, "q3.pdf")).output == "q3.pdf"
        return guard.record.failure_class

    assert asyncio.run(agent()) == "input-not-read"
    assert threads and threading.main_thread() not in threads


@pytest.mark.parametrize("has_entered", [False, True])
def test_a_cancelled_task_is_interrupted(has_entered):
    guard = Guard(id="t")

    async def agent(entered):
        async with guard:
            entered.set()
            await asyncio.Event().wait()

    async def cancel():
        entered = asyncio.Event()
        task = asyncio.create_task(agent(entered))
        await (entered.wait() if has_entered else asyncio.sleep(0))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert guard.record.status == "interrupted"
