"""Arming keeps what the user has, leaves nothing behind, and says when it did not take."""

import json

import pytest

from tests.agents.clients import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, QWEN
from tests.agents.own_setups import OWN_HOOK
from tests.agents.stage import ADDENDUM, PROMPT


def test_codex_is_not_made_to_trust_a_hook_that_the_user_has_not_reviewed(stage):
    stage.write("../home/.codex/hooks.json", json.dumps({"hooks": {"PreToolUse": OWN_HOOK}}))
    stage.script(CODEX.shell("true"))
    assert stage.wrapped(CODEX.command(), enforce="require").exit_code == 0
    assert not (stage.root / "own-hook-ran").exists()


def test_a_gemini_session_lands_in_the_real_history_and_nothing_else_stays(stage):
    stage.execute("true")
    settings = stage.home / ".gemini/settings.json"
    before = settings.read_bytes()
    stage.wrapped(GEMINI.command())
    assert settings.read_bytes() == before
    assert not [path for path in (stage.home / ".gemini").rglob("*") if path.is_symlink() or "prespawn" in path.name]
    assert PROMPT in stage.alone(GEMINI.command("--resume", "latest"), "Go on.").last


def test_a_resumed_claude_session_gets_a_new_addendum_once(stage):
    stage.alone(CLAUDE.command())
    for _ in range(2):
        assert stage.wrapped(CLAUDE.command("--continue")).last.count(ADDENDUM) == 1


def test_copilots_addendum_arrives_once_when_it_reads_no_instructions(stage):
    stage.alone(COPILOT.command())
    for _ in range(2):
        assert stage.wrapped(COPILOT.command("--no-custom-instructions", "--continue")).last.count(ADDENDUM) == 1


def test_a_codex_review_gets_the_addendum_and_counts_as_gated(stage):
    run = stage.wrapped(["codex", "exec", "review", "--uncommitted"], enforce="require")
    assert (run.exit_code, run.last.count(ADDENDUM)) == (0, 1)


def test_bare_claude_is_not_spawned_when_enforcement_is_required(stage):
    run = stage.wrapped(CLAUDE.command("--bare"), enforce="require", forbid_tool_on_extension=[".pdf"])
    assert (run.exit_code, run.requests) == (3, [])
    assert "policy-not-enforced" in run.codes


@pytest.mark.parametrize(
    ("client", "flags"), [(CLAUDE, "--bare"), (CODEX, "--disable hooks"), (OPENCODE, "--pure"), (QWEN, "--safe-mode")]
)
def test_without_hooks_the_addendum_arrives_and_the_record_says_that_it_was_only_advice(stage, client, flags):
    run = stage.wrapped(client.command(*flags.split()), forbid_tool_on_extension=[".pdf"], enforce="best-effort")
    assert run.exit_code == 0
    assert run.last.count(ADDENDUM) == 1
    assert "policy-not-enforced" in run.codes


def test_geminis_addendum_arrives_with_its_hooks_turned_off(stage):
    stage.execute("true")
    settings = stage.home / ".gemini/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"hooksConfig": {"enabled": False}}))
    run = stage.wrapped(GEMINI.command())
    assert run.last.count(ADDENDUM) == 1
    assert "policy-not-enforced" in run.codes


def test_hooks_that_are_dropped_out_of_sight_end_a_run_that_requires_them(stage):
    stage.write("start.sh", 'exec claude --bare "$@"')
    stage.script(CLAUDE.shell("sleep 30"))
    stage.task(description=PROMPT, enforce="require", forbid_tool_on_extension=[".pdf"])
    report = ["--report", stage.scratch / "record.json"]
    run = stage.prespawn(
        "run", "task.yaml", *report, "--agent", "claude", "--", "bash", "start.sh", *CLAUDE.command()[1:]
    )
    assert run.record["failure_class"] == "policy-not-enforced"
