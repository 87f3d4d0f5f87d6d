import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from prespawn import Round, Stop, Task, ToolCall, ToolResult, Warn
from prespawn.core.task import LoopGuardSettings, ToolSettings
from prespawn_builtin.loops import prespawn_on_event
from tests.scripting import calls, run

FAILURE = ToolResult(call=ToolCall(tool="sh_c", command="./build"), output="error: no space", failed=True)
NOTHING = type(None)


def context_with(**settings):
    task = Task(id="t", root=Path(), workdir=Path(), loop_guard=LoopGuardSettings(**settings))
    return SimpleNamespace(task=task, attempt_state={})


def answers(events, context=None):
    context = context or context_with()
    return [type(prespawn_on_event(event, context)) for event in events]


def denial(path, **call):
    return ToolResult(call=ToolCall(**call), output=f"{call['tool']} is refused", denied=True, denied_path=path)


def test_the_second_failure_warns_and_the_third_stops():
    assert answers([FAILURE, Round(), FAILURE, FAILURE.call, FAILURE]) == [NOTHING, NOTHING, Warn, NOTHING, Stop]


def test_with_action_warn_the_run_goes_on():
    assert answers([FAILURE] * 4, context_with(action="warn")) == [NOTHING, Warn, Warn, Warn]


def test_threshold_zero_turns_the_guard_off():
    assert answers([FAILURE] * 9, context_with(threshold=0)) == [NOTHING] * 9


def test_each_attempt_starts_afresh():
    context = context_with()
    answers([FAILURE] * 2, context)
    context.attempt_state.clear()
    assert answers([FAILURE], context) == [NOTHING]


def test_a_command_is_judged_whatever_its_tool_is_called():
    look, write = (ToolResult(call=ToolCall(tool="sh_c", command=command)) for command in ("ls", "touch a"))
    assert Stop in answers([FAILURE, look] * 3)
    assert Stop not in answers([FAILURE, write] * 3)


def test_one_forbidden_file_denied_five_times_stops_whatever_the_tool():
    tries = [
        denial("a.pdf", tool="Read", reads=("a.pdf",)),
        denial("a.pdf", tool="Bash", command="cat a.pdf"),
        denial("a.pdf", tool="Bash", command="sleep 1; mkdir x; base64 a.pdf"),
    ]
    assert answers([*tries, *tries[:2]]) == [NOTHING, Warn, Warn, Warn, Stop]


def test_denials_of_three_different_files_go_on():
    assert answers([denial(f"/tmp/{name}.pdf", tool="Read") for name in "abc"]) == [NOTHING] * 3


def test_a_run_that_repeats_one_failure_ends_as_a_loop(project):
    events = [{"type": "system", "subtype": "init", "session_id": "s", "tools": []}]
    for n in range(3):
        call = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": "./build"}}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": "error: no space", "is_error": True}
        events += [
            {"type": "assistant", "session_id": "s", "message": {"id": f"m{n}", "content": [call]}},
            {"type": "user", "session_id": "s", "message": {"content": [result]}},
        ]
    project.write("stream", "".join(f"{json.dumps(event)}\n" for event in events))
    done = project.cli("run", "--prompt", "build", "--report", "record.json", "--", "sh", "-c", "cat stream; sleep 60")
    record = json.loads((project.root / "record.json").read_text())
    assert (done.returncode, record["failure_class"]) == (1, "agent-loop")
    assert "manual intervention needed" in record["evidence"]


def test_equal_successes_are_a_loop_unless_the_adapter_left_their_output_out():
    silent = ToolResult(call=ToolCall(tool="sh_c", command="ls out/"))
    assert answers([silent] * 11) == [NOTHING] * 4 + [Warn] * 6 + [Stop]
    assert answers([silent] * 11, context_with(repeats=0)) == [NOTHING] * 11
    assert answers([ToolResult(call=ToolCall(tool="screenshot"))] * 11) == [NOTHING] * 11


def test_a_tool_that_the_task_says_waits_may_be_called_for_ever():
    context = context_with()
    context.task = replace(context.task, tools={"job_state": ToolSettings(waits=True)})
    assert set(answers([ToolResult(call=ToolCall(tool="job_state"), output="running")] * 20, context)) == {NOTHING}


@pytest.mark.parametrize(
    "call",
    [
        ToolCall(tool="mcp__ci__get_job_status", input={"id": 1}),
        ToolCall(tool="computer", input={"action": "wait"}),
        ToolCall(tool="Bash", command="timeout 30 tail -f build.log"),
        ToolCall(tool="Bash", command="python -c 'import time; time.sleep(5)'"),
    ],
)
def test_waiting_and_polling_never_count(call):
    assert set(answers([ToolResult(call=call, output="running")] * 20)) == {NOTHING}


@pytest.mark.parametrize("tool", ["mcp__git__git_status", "update_task_status"])
def test_not_every_status_is_polled(tool):
    assert Stop in answers([ToolResult(call=ToolCall(tool=tool), output="same")] * 11)


@pytest.mark.parametrize(
    ("responses", "failure_class"),
    [
        ([{}] * 3, None),
        ([{"tool_response": rows} for rows in range(3)], None),
        ([{"tool_response": {"stdout": "", "rows": rows}} for rows in range(3)], None),
        ([{"tool_response": {"stdout": "", "duration_ms": ms}} for ms in range(3)], "agent-loop"),
        ([{"tool_response": ""}] * 3, "agent-loop"),
    ],
)
def test_a_custom_agent_repeats_itself_only_if_it_reports_equal_results(project, responses, failure_class):
    event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "./step"}}
    steps = []
    for response in responses:
        steps += [calls("Bash", command="./step"), ("ask", event | response)]
    assert run(project, steps, loop_guard={"repeats": 2}).record["failure_class"] == failure_class


QUIET_ADAPTER = """
from prespawn import Agent, ToolCall, ToolResult, hookimpl

class Quiet(Agent):
    name = "quiet"
    stream_markers = (b"ran",)
    reports_outputs = {}

    @classmethod
    def wrote(cls, record):
        return "ran" in record

    def read_stream(self, record):
        yield ToolResult(call=ToolCall(tool="shell", command=record["ran"]))

@hookimpl
def prespawn_agents():
    return [Quiet]
"""


@pytest.mark.parametrize(("reports_outputs", "outcome"), [(False, "done"), (True, "agent-loop")])
def test_an_empty_output_is_a_repeat_only_from_an_adapter_that_reports_outputs(project, reports_outputs, outcome):
    project.write("quiet.py", QUIET_ADAPTER.format(reports_outputs))
    project.write("task.yaml", "description: step\nplugins: [quiet.py]\n")
    project.write("stream", '{"ran": "./step"}\n' * 12)
    done = project.cli("run", "task.yaml", "--agent", "quiet", "--", "cat", "stream")
    assert outcome in done.stderr
