"""Real clients are kept from wedging: loops, rounds and poisoned conversations."""

import json

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, RESUMABLE, call
from tests.agents.stage import ADDENDUM

BUILD = """\
import sys
print("x", file=open("runs", "a"))
print("build tool starting\\n" * 30, flush=True)
__import__(sys.argv[1])
"""
NO_IMAGES = {
    "if": "iVBORw0KGgo",
    "status": 400,
    "body": {"error": {"code": 400, "type": "invalid_request_error", "message": "mock is not a multimodal model"}},
}

either_output = pytest.mark.parametrize("stream", [True, False], ids=["stream", "text"])


def build(stage, client, module):
    stage.write("build.py", BUILD)
    return client.shell(f"python3 build.py {module}")


def builds_run(stage):
    return len((stage.root / "runs").read_text().split())


@either_output
@pytest.mark.parametrize("client", ALL)
def test_one_failing_command_is_warned_of_at_the_second_and_stopped_at_the_third(stage, client, stream):
    stage.script(*[build(stage, client, "absent")] * 4)
    run = stage.wrapped(client.command(stream=stream))
    assert (run.exit_code, run.record["failure_class"]) == (1, "agent-loop")
    assert builds_run(stage) == 3
    warning = json.dumps(run.record["attempts"][-1]["warnings"][0])[1:-1]
    assert run.last.count(warning) == 1


@pytest.mark.parametrize("client", ALL)
def test_different_failures_behind_one_banner_and_equal_ones_in_one_turn_run_to_the_end(stage, client):
    in_one_turn = [build(stage, client, f"absent {n}") for n in range(3)]  # OpenCode itself stops three equal calls
    stage.script(*(build(stage, client, module) for module in ("alpha", "beta", "gamma")), in_one_turn)
    run = stage.wrapped(client.command(), max_rounds=4)
    assert (run.exit_code, builds_run(stage)) == (0, 6)


@either_output
@pytest.mark.parametrize("client", ALL)
def test_max_rounds_lets_that_many_turns_run(stage, client, stream):
    stage.script(*([client.shell(f"touch {n}a"), client.shell(f"touch {n}b")] for n in range(4)))
    run = stage.wrapped(client.command(stream=stream), max_rounds=2)
    assert run.record["failure_class"] == "agent-max-rounds"
    assert sorted(path.name for path in stage.root.glob("[0-9][ab]")) == ["0a", "0b", "1a", "1b"]


@pytest.mark.parametrize(("client", "flags"), [(CLAUDE, "--bare"), (CODEX, "--disable hooks"), (CODEX, "--ephemeral")])
def test_the_stream_stops_a_loop_that_the_hooks_cannot_see(stage, client, flags):
    stage.script(*[build(stage, client, "absent")] * 30)
    assert stage.wrapped(client.command(*flags.split())).record["failure_class"] == "agent-loop"


def test_a_loop_inside_codex_code_mode_is_stopped(stage):
    stage.write("build.py", BUILD)
    code = 'text(JSON.stringify(await tools.exec_command({cmd: "python3 build.py absent"})))'
    stage.script(*[{"name": "exec", "input": code}] * 5)
    command = [word for word in CODEX.command(stream=False) if word not in ("-m", "gpt-5.5")]
    assert stage.wrapped(command).record["failure_class"] == "agent-loop"
    assert builds_run(stage) == 3


def test_an_edit_that_claude_refuses_before_any_tool_hook_is_a_loop_too(stage):
    edit = call("Edit", file_path=str(stage.write("notes.txt", "one")), old_string="two", new_string="three")
    stage.script(*[edit] * 5)
    assert stage.wrapped(CLAUDE.command(stream=False)).record["failure_class"] == "agent-loop"


@pytest.mark.parametrize("client", RESUMABLE)
def test_an_image_poisons_a_text_only_model_without_prespawn(stage, client):
    stage.script(client.read_image(stage.add("good.png")), rules=[NO_IMAGES])
    run = stage.alone(client.command())
    assert run.exit_code != 0
    assert "not a multimodal model" in run.stdout


@either_output
@pytest.mark.parametrize("client", RESUMABLE)
def test_a_poisoned_conversation_is_repaired_and_finishes(stage, client, stream):
    look = client.read_image(stage.add("good.png"))
    stage.script(client.shell("echo axo''lotl"), look, look, rules=[NO_IMAGES])
    run = stage.wrapped(client.command(stream=stream))
    assert (run.exit_code, run.record["status"]) == (0, "done")
    failed, resumed = run.record["attempts"]
    assert failed["failure_class"] == "api-error-unsupported-image"
    assert resumed["resumed"]
    assert len(resumed["denials"]) == 1
    assert "axolotl" in run.last
    assert run.last.count(ADDENDUM) == 1
