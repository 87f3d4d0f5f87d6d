"""Real clients are kept from wedging: the finer points of loops and rounds."""

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, PI, QWEN, call


@pytest.mark.parametrize("client", ALL)
def test_different_failures_behind_one_banner_and_equal_ones_in_one_turn_run_to_the_end(stage, client):
    # OpenCode itself stops three equal calls.
    in_one_turn = [client.shell(stage.failing_build(f"absent {n}")) for n in range(3)]
    stage.script(*(client.shell(stage.failing_build(module)) for module in ("alpha", "beta", "gamma")), in_one_turn)
    run = stage.wrapped(client.command(), max_rounds=4)
    assert (run.exit_code, stage.builds_run) == (0, 6)


@pytest.mark.parametrize("client", ALL)
def test_max_rounds_lets_that_many_turns_run(stage, client):
    stage.script(*([client.shell(f"touch {n}a"), client.shell(f"touch {n}b")] for n in range(4)))
    run = stage.wrapped(client.command(), max_rounds=2)
    assert run.record["failure_class"] == "agent-max-rounds"
    assert sorted(path.name for path in stage.root.glob("[0-9][ab]")) == ["0a", "0b", "1a", "1b"]


@pytest.mark.parametrize(
    ("client", "flags"), [(CLAUDE, "--bare"), (CODEX, "--disable hooks"), (CODEX, "--ephemeral"), (QWEN, "--safe-mode")]
)
def test_the_stream_stops_a_loop_that_the_hooks_cannot_see(stage, client, flags):
    stage.script(*[client.shell(stage.failing_build("absent"))] * 30)
    assert stage.wrapped(client.command(*flags.split())).record["failure_class"] == "agent-loop"


def test_a_loop_inside_codex_code_mode_is_stopped(stage):
    code = f'text(JSON.stringify(await tools.exec_command({{cmd: "{stage.failing_build("absent")}"}})))'
    stage.script(*[{"name": "exec", "input": code}] * 5)
    command = [word for word in CODEX.command(stream=False) if word not in ("-m", "gpt-5.5")]
    assert stage.wrapped(command).record["failure_class"] == "agent-loop"
    assert stage.builds_run == 3


def test_an_edit_that_claude_refuses_before_any_tool_hook_is_a_loop_too(stage):
    edit = call("Edit", file_path=str(stage.write("notes.txt", "one")), old_string="two", new_string="three")
    stage.script(*[edit] * 5)
    assert stage.wrapped(CLAUDE.command(stream=False)).record["failure_class"] == "agent-loop"


def test_calls_that_pi_refuses_before_any_tool_event_are_a_loop_too(stage):
    stage.script(*[call("read", file="notes.txt")] * 5)
    assert stage.wrapped(PI.command(stream=False)).record["failure_class"] == "agent-loop"


ENDS_THE_RUN_AND_THEN_DENIES = """
import os, signal, time
from prespawn import Deny, hookimpl

@hookimpl
def prespawn_pre_tool_use(call):
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(2)
    yield Deny("Not this one.")
"""


@pytest.mark.parametrize("client", ALL)
def test_a_call_that_awaits_its_denial_does_not_run_when_the_run_is_ended(stage, client):
    stage.write("slow.py", ENDS_THE_RUN_AND_THEN_DENIES)
    stage.script(client.shell("touch ran"))
    assert stage.wrapped(client.command(), plugins={"slow": {}}).record["status"] == "interrupted"
    assert not (stage.root / "ran").exists()
