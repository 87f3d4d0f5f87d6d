"""With a real client, `done` means that it answered and delivered, and a hang is told from work."""

import json
import shlex
import sys
import time
from pathlib import Path

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, PI, QWEN, call
from tests.agents.stage import IMAGE_BYTES, PROMPT, refusal
from tests.project import PRESPAWN

TERMINAL = Path(__file__).with_name("terminal.py")
NO_IMAGES = refusal(IMAGE_BYTES.pattern, 400, "invalid_request_error", "acme-1 is not a multimodal model")

each_client = pytest.mark.parametrize("client", ALL)
each_mode = pytest.mark.parametrize("stream", [True, False], ids=["stream", "text"])


def classes(run):
    return [attempt["failure_class"] for attempt in run.record["attempts"]]


@each_client
@each_mode
def test_a_delivered_file_is_done_and_on_record(stage, client, stream):
    stage.write("write.py", "open('summary.md', 'w').write('Revenue rose.')")
    stage.script(client.shell("python3 write.py"))
    run = stage.wrapped(client.command(stream=stream), outputs=["summary.md"])
    assert (run.exit_code, run.record["status"]) == (0, "done")
    assert [file["path"] for file in run.record["outputs"]] == ["summary.md"]


@pytest.mark.parametrize(("client", "flag"), [(CLAUDE, "--output-format"), (GEMINI, "-o"), (QWEN, "-o")])
@pytest.mark.parametrize(("reply", "expected"), [("All done.", None), ("", "agent-no-answer")])
def test_one_json_document_is_judged_by_its_answer(stage, client, flag, reply, expected):
    stage.replies({"calls": [client.shell("echo hello")]}, {"text": reply})
    assert classes(stage.wrapped(client.command(flag, "json", stream=False))) == [expected]


@each_mode
def test_claudes_structured_output_is_an_answer(stage, stream):
    stage.replies({"calls": [call("StructuredOutput", total=3)]}, {"text": ""})
    schema = json.dumps({"type": "object", "properties": {"total": {"type": "integer"}}})
    assert classes(stage.wrapped(CLAUDE.command("--json-schema", schema, stream=stream))) == [None]


def test_copilots_summary_in_autopilot_mode_is_an_answer(stage):
    stage.replies({"calls": [call("task_complete", summary="All done.")]}, {"text": ""})
    assert classes(stage.wrapped(COPILOT.command("--autopilot"))) == [None]


@each_client
def test_a_missing_deliverable_is_classed(stage, client):
    stage.replies({"text": "I could not read the file."})
    run = stage.wrapped(client.command(), outputs=["out/summary.md"])
    assert (run.exit_code, classes(run)) == (1, ["deliverable-missing"])


def test_inputs_and_outputs_follow_an_agent_to_another_folder(stage):
    stage.add("good.png", "elsewhere/good.png")
    stage.add("good.jpg")
    stage.script(CODEX.shell("echo Revenue rose. > summary.md"))
    run = stage.wrapped(
        CODEX.command("--cd", "elsewhere", "-i", "good.jpg"), description="See good.png", outputs=["summary.md"]
    )
    assert (run.record["status"], run.codes) == ("done", [])
    assert [file["path"] for file in run.record["files"]] == ["good.png", str(stage.root / "good.jpg")]
    assert "/9j/" in run.sent


@each_client
@each_mode
def test_an_empty_reply_is_no_answer(stage, client, stream):
    if client is COPILOT and not stream:
        pytest.skip("its text shows calls and answers alike, and its hooks give no answer")
    stage.replies({"calls": [client.shell("echo hello")]}, {"text": ""})
    assert classes(stage.wrapped(client.command(stream=stream))) == ["agent-no-answer"]


@each_mode
def test_opencode_gives_no_answer_after_it_refuses_a_read(stage, stream):
    outside = stage.write("../outside/notes.txt", "Hello")
    stage.replies({"text": "Let me read it.", "calls": [OPENCODE.read_text(outside)]}, {"text": "All done."})
    run = stage.wrapped(OPENCODE.command(stream=stream))
    assert (run.record["exit_code"], classes(run)) == (0, ["agent-no-answer"])
    assert "auto-rejecting" in run.record["evidence"]


@each_client
def test_an_error_passed_off_as_the_answer_is_classed(stage, client):
    stage.replies({"text": "[API Error: 401 Incorrect API key provided]"})
    assert classes(stage.wrapped(client.command())) == ["api-error-auth"]


@each_client
@pytest.mark.timeout(900)
def test_a_stall_is_retried_and_a_running_tool_is_no_stall(stage, client):
    # A client is silent while it starts, and how long that takes depends on the machine's load.
    began = time.monotonic()
    stage.alone(client.command(stream=False))
    idle_seconds = max(20, round(2 * (time.monotonic() - began)))
    if client is GEMINI:  # after a minute, it gives up on a request and sends it again
        idle_seconds = min(idle_seconds, 55)
    stage.timeout += 4 * idle_seconds

    slow = client.shell(f"sleep {idle_seconds + 3}")
    stage.replies({"calls": [client.shell("echo hello")]}, {"hang": True}, {"calls": [slow]}, {"text": "All done."})
    keys = {"idle_timeout": idle_seconds, "retry": {"max_attempts": 2, "backoff": 0}}
    lost = ["agent-setup"] if client is GEMINI else []  # it deletes a session that is ended in its first turn
    assert classes(stage.wrapped(client.command(stream=False), **keys)) == ["agent-stalled", *lost, None]


def converse(stage, client, *exchanges):
    """Run an interactive session. Each exchange is a text to wait for, and a line to type then."""
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(stage.root): {"hasTrustDialogAccepted": True}},
    }
    stage.write("../home/.claude.json", json.dumps(settings))
    commands = {
        "claude": ["claude", "{prompt}", "--model", "claude-sonnet-4-5", "--permission-mode", "dontAsk"],
        "opencode": ["opencode", "--prompt", "{prompt}"],
        "pi": ["pi", "{prompt}", "--model", "anthropic/claude-sonnet-4-5"],
    }
    stage.task(description=PROMPT)
    wrapper = [*PRESPAWN, "run", "task.yaml", "--report", stage.scratch / "record.json", "--"]
    return stage.execute(sys.executable, TERMINAL, json.dumps(exchanges), *wrapper, *commands[client.name])


@pytest.mark.parametrize(("client", "leave"), [(CLAUDE, "/exit"), (OPENCODE, "/exit"), (PI, "/quit")])
def test_an_interactive_session_that_ends_on_refused_media_gets_its_repair_command(stage, client, leave):
    stage.script(client.read_image(stage.add("good.png")), rules=[NO_IMAGES])
    run = converse(stage, client, ("not a multimodal model", leave))
    assert (run.record["exit_code"], classes(run)) == (0, ["api-error-unsupported-image"])
    command = shlex.split(run.record["hint"].partition(": prespawn ")[2])
    if client is OPENCODE:  # it keeps its sessions in a database
        assert not command
    else:
        assert stage.prespawn(*command).exit_code == 0
        assert not IMAGE_BYTES.search(Path(command[1]).read_text().partition("toolUseResult")[0])


@pytest.mark.parametrize(("client", "leave"), [(CLAUDE, "/exit"), (OPENCODE, "/exit"), (PI, "/quit")])
def test_an_interactive_session_that_got_over_an_error_is_done(stage, client, leave):
    stage.script(rules=[refusal("^(?!.*Try again now)", 400, "invalid_request_error", "Not this time")])
    run = converse(stage, client, ("Not this time", "Try again now"), ("All done.", leave))
    assert classes(run) == [None]
