"""What the background gate remembers of each conversation."""

import json
import os
from pathlib import Path

import pytest

from prespawn.gate.resident.conversations import Conversations
from prespawn.report.terminal import say
from prespawn.state.host import Host
from tests.gate.resident.helpers import attempts, read


def failed_build(session="one"):
    event = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "make"}}
    return {**event, "error": "No rule to make target", "session_id": session, "prompt_id": "p"}


@pytest.fixture
def tell(project):
    conversations = Conversations()

    def tell(event):
        host = Host(project.root, dict(os.environ), say)
        reply = json.loads(conversations.answer_event("claude", json.dumps(event).encode(), None, {}, host) or "null")
        conversations.record()
        return json.dumps(reply) if reply else ""

    return tell


def test_a_loop_is_warned_of_in_its_own_conversation_and_never_stopped(project, tell):
    assert not tell(failed_build())
    assert not tell(failed_build(session="two"))
    assert "failed the same way 2 times" in tell(failed_build())
    for _ in range(3):
        assert "failed the same way" in tell(failed_build())
    assert not tell(read("notes.txt"))
    (attempt,) = attempts()
    assert len(attempt.warnings) == 4


def test_an_edit_of_the_loop_guard_holds_at_once(project, tell):
    tell(failed_build())
    project.task("prespawn.yaml", loop_guard={"threshold": 9})
    assert not tell(failed_build())


def test_an_edit_of_the_addendum_reaches_the_next_sub_agent(project, tell):
    for word, event in (("Pangolin", "SessionStart"), ("Axolotl", "SubagentStart")):
        project.task("prespawn.yaml", system_prompt_addendum=f"Sign as {word}.")
        assert f"Sign as {word}." in tell({"hook_event_name": event, "session_id": "one"})


def test_no_budget_of_rounds_ends_a_conversation(project, tell):
    project.task("prespawn.yaml", max_rounds=1)
    for number in range(3):
        assert not tell(read(f"{number}.txt"))
        assert not tell({**read(f"{number}.txt"), "hook_event_name": "PostToolUse", "tool_response": str(number)})
    assert not attempts()


def test_each_conversation_with_a_denial_is_an_attempt_in_the_ledger(project, tell):
    for event in (read("a.pdf"), read("c.pdf", session="two"), read("b.pdf"), read("a.txt", session="three")):
        tell(event)
    record = project.cli("show", "hook-claude", "--format", "json").json
    kept = {each["evidence"]: [denial["path"] for denial in each["denials"]] for each in record["attempts"]}
    assert kept == {"session one": ["a.pdf", "b.pdf"], "session two": ["c.pdf"]}


def test_observing_records_what_it_would_deny(project, tell):
    project.task("prespawn.yaml", forbid_tool_on_extension=[".pdf"], enforce="observe")
    assert not tell(read())
    assert [denial.enforced for denial in attempts()[0].denials] == [False]


def test_a_ledger_that_cannot_be_written_changes_no_decision(project, tell, capsys):
    Path(os.environ["PRESPAWN_STATE_DIR"]).write_text("a file")
    assert '"deny"' in tell(read())
    assert "denials are not being recorded" in capsys.readouterr().err


def test_a_plugin_that_crashes_on_events_is_recorded_once_and_blocks_nothing(project, tell):
    project.task("prespawn.yaml", plugins=["watcher"])
    project.write("watcher.py", "import prespawn\n@prespawn.hookimpl\ndef prespawn_on_event(): 1 / 0")
    assert not tell(read("a.txt")) and not tell(read("b.txt"))
    (warning,) = attempts()[0].warnings
    assert "ZeroDivisionError" in warning
