import json
import subprocess
import sys

import pytest

import prespawn
from prespawn.gate.listener import relay_command
from prespawn.runner import attempt
from tests.scripting import agent, calls, gets, in_any_folder, result, run, seen, uses

NO_PDFS = {"forbid_tool_on_extension": ".pdf", "model": "claude-sonnet-4-5"}


def replies(project):
    return [json.loads(entry["reply"] or "{}").get("hookSpecificOutput") for entry in seen(project, "reply")]


def codes(done):
    return [finding["code"] for finding in done.record["findings"]]


def test_a_denial_names_a_sidecar_made_on_demand_and_is_recorded(project):
    project.add("good.pdf")
    done = run(project, [calls("Read", file_path="good.pdf"), calls("Bash", command="ls")], **NO_PDFS)
    denied, passed = replies(project)
    assert denied["permissionDecision"] == "deny" and ".txt" in denied["permissionDecisionReason"] and passed is None
    assert [(d["tool"], d["path"], d["enforced"]) for d in done.record["denials"]] == [("Read", "good.pdf", True)]
    assert (done.returncode, codes(done)) == (0, [])


def test_a_file_is_judged_as_it_is_when_it_is_read(project):
    project.add("good.pdf", "good")
    project.add("malformed.pdf", "bad")
    read = calls("Read", file_path="got.pdf")
    run(project, [("shell", "cp bad got.pdf"), read, ("shell", "cp good got.pdf"), read])
    assert [bool(reply) for reply in replies(project)] == [True, False]


def test_the_policy_is_frozen_before_the_agent_starts(project):
    run(project, [("shell", "echo > task.yaml"), calls("Read", file_path="x.pdf")], **NO_PDFS)
    assert replies(project)[0]["permissionDecision"] == "deny"


def test_observe_records_and_never_denies_or_stops(project):
    failing = [step for id in "123" for step in (uses("Bash", id, command="make"), gets(id, "Error: no", failed=True))]
    done = run(project, [calls("Read", file_path="x.pdf"), *failing, ("print", result())], enforce="observe", **NO_PDFS)
    assert (done.returncode, replies(project), done.record["denials"][0]["enforced"]) == (0, [None], False)
    assert "manual intervention needed" in done.record["attempts"][0]["warnings"][-1]


@pytest.mark.parametrize("event", ["", "{not json", "[]", '{"hook_event_name": "PreToolUse"}', "[" * 100_000])
def test_a_garbled_event_is_denied_and_the_gate_lives_on(project, event):
    run(project, [("ask", event), calls("Bash", command="ls")])
    garbled, sound = seen(project, "reply")
    assert (garbled["code"], sound["code"]) == (2, 0) and "hook event" in garbled["error"]


def test_a_relay_that_cannot_reach_the_gate_denies(tmp_path):
    done = subprocess.run(relay_command(tmp_path), input="{}", capture_output=True, text=True)
    assert done.returncode == 2 and "denied" in done.stderr


def test_a_slow_sidecar_does_not_keep_the_agent_waiting(project, monkeypatch):
    monkeypatch.setattr(attempt, "_SIDECAR_PATIENCE", 0.01)
    project.add("good.pdf")
    wait = ("shell", "until grep -rqs 'Revenue rose' \"$PRESPAWN_CACHE_DIR/sidecars\"; do sleep 0.05; done")
    read = calls("Read", file_path="good.pdf")
    record = prespawn.run(project.task(description="Go.", timeout=60, **NO_PDFS), agent([read, wait]))
    assert record.status == "done" and ".txt" in record.denials[0].reason


def test_an_unknown_agent_is_told_apart_from_an_obedient_one(project):
    assert codes(run(project)) == []
    advised = run(project, **NO_PDFS)
    assert (advised.returncode, codes(advised)) == (0, ["policy-not-enforced"]) and "not enforced" in advised.stderr


def test_require_refuses_to_spawn_an_unknown_agent(project):
    done = run(project, enforce="require")
    assert (done.returncode, codes(done), seen(project, "start")) == (3, ["policy-not-enforced"], [])


@pytest.mark.parametrize(
    ("steps", "failure_class"),
    [
        ([calls("Bash", command="ls")], None),
        ([], "policy-not-enforced"),
        ([uses("Bash", "1", command="ls"), gets("1", "a"), ("sleep", 200)], "policy-not-enforced"),
    ],
)
def test_require_ends_a_run_that_works_without_the_gate(project, steps, failure_class):
    assert run(project, steps, flags=("--agent", "custom"), enforce="require").record["failure_class"] == failure_class


def test_a_mention_that_the_agent_would_attach_blocks_before_the_spawn(project):
    project.add("good.png")
    keys = {"agent": ["/nowhere/claude", "-p", "{prompt}"], "forbid_tool_on_extension": ".png"}
    assert project.check(description="Crop good.png", **keys).returncode == 0
    done = project.check(description="Crop @good.png", **keys)
    assert done.returncode == 3 and "drop the @" in done.json["findings"][-1]["fix"]


def test_one_file_denied_five_times_ends_the_run(project):
    project.add("good.pdf")
    steps = [calls("Read", file_path="good.pdf"), calls("Bash", command="cat good.pdf")] * 3
    done = run(project, [*steps, ("sleep", 200)], **NO_PDFS)
    assert done.record["failure_class"] == "agent-loop" and "manual intervention needed" in done.stderr


def test_a_call_that_both_the_gate_and_the_stream_report_counts_once(project):
    def fails(id):
        event = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "make"}}
        hook = ("ask", event | {"tool_use_id": id, "error": "Error: no"})
        return [
            uses("Bash", id, command="make"),
            calls("Bash", id, command="make"),
            hook,
            gets(id, "Error: no", failed=True),
        ]

    assert run(project, [*fails("1"), *fails("2"), ("print", result())]).record["status"] == "done"
    three = [*fails("1"), *fails("2"), *fails("3"), ("sleep", 200)]
    assert run(project, three).record["failure_class"] == "agent-loop"


@pytest.mark.parametrize(("limit", "failure_class"), [(0, None), (40, None), (39, "agent-max-rounds")])
def test_rounds_are_unbounded_unless_the_task_says(project, limit, failure_class):
    rounds = [step for n in range(40) for step in (uses("Bash", f"{n}", command="ls"), gets(f"{n}", f"{n} files"))]
    assert run(project, [*rounds, ("print", result())], max_rounds=limit).record["failure_class"] == failure_class


EVENT = json.dumps(calls("Bash", command="cat good.pdf | head")[1])


def test_hook_makes_the_same_decision_without_a_wrapper(project):
    project.add("good.pdf")
    run(project, [("ask", EVENT)], **NO_PDFS)
    done = project.cli("hook", "claude", "--task", "task.yaml", stdin=EVENT)
    assert done.returncode == 0
    assert in_any_folder(str(done.json["hookSpecificOutput"])) == in_any_folder(str(replies(project)[0]))
    read = json.dumps(calls("Read", file_path="good.pdf")[1])
    assert "forbids" in project.cli("hook", "claude", "--task", "task.yaml", stdin=read).stdout
    assert project.cli("hook", "claude", stdin=read).stdout == ""


def test_hook_gives_the_addendum_at_the_start(project):
    project.task("prespawn.yaml", system_prompt_addendum="Quote pages.")
    done = project.cli("hook", "claude", stdin='{"hook_event_name": "SessionStart"}')
    assert done.json["hookSpecificOutput"]["additionalContext"] == "Quote pages."


@pytest.mark.parametrize(
    ("policy", "words", "event", "cause"),
    [
        ("forbid: [", ["claude"], EVENT, "prespawn.yaml:1"),
        ("", ["claude", "--task", "gone.yaml"], EVENT, "gone.yaml"),
        ("", ["claude"], EVENT[:-5], "hook event"),
        ("", ["claud"], EVENT, 'did you mean "claude"'),
    ],
)
def test_a_fault_in_hook_exits_2_which_denies(project, policy, words, event, cause):
    project.write("prespawn.yaml", policy)
    done = project.cli("hook", *words, stdin=event)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_hook_imports_nothing_heavy(project):
    project.add("good.pdf")
    project.task("prespawn.yaml", **NO_PDFS)
    command = [sys.executable, "-c", "import sys, prespawn.cli as c; c.main(['hook', 'claude']); print(*sys.modules)"]
    _, modules = (subprocess.run(command, input=EVENT, capture_output=True, text=True).stdout for _ in range(2))
    assert '"deny"' in modules
    assert not {"pikepdf", "pypdfium2", "PIL", "rich", "importlib.metadata"} & set(modules.split())
    assert "prespawn_builtin.agents.claude" in modules.split()
    assert "prespawn_builtin.agents.codex" not in modules.split()


def test_a_run_ends_even_if_the_agent_has_removed_the_gates_socket(project):
    done = run(project, [("shell", 'rm "$(dirname "$PRESPAWN_GATE")/socket" && echo removed')])
    assert (done.stdout, done.record["status"]) == ("removed\n", "done")


def test_a_loop_in_the_middle_of_a_flood_of_calls_is_seen(project):
    def steps(number):
        failed = 10_000 <= number < 10_003
        return uses("Bash", f"c{number}", command="make"), gets(f"c{number}", "Error: no" * failed, failed=failed)

    project.write("flood", "".join(f"{json.dumps(line)}\n" for number in range(20_000) for _, line in steps(number)))
    assert run(project, [("shell", "cat flood")]).record["failure_class"] == "agent-loop"
