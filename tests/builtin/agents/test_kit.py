"""The manual's adapter for a stranger's client, run end to end on nothing but the kit's exports."""

import json
import re
import subprocess
import sys

import pytest

from prespawn_builtin.agents import kit
from tests.project import REPOSITORY

PAGE = (REPOSITORY / "docs/reference/adapters.md").read_text()

# The client. It makes the calls in calls.json, and prints what its model would be shown.
TINKER = """
import argparse, base64, json, os, subprocess

parser = argparse.ArgumentParser()
for option in ("prompt", "--model", "--hooks", "--instructions", "--resume"):
    parser.add_argument(option)
parser.add_argument("--no-hooks", action="store_true")
given = parser.parse_args()
hooks = {} if given.no_hooks else json.load(open(given.hooks))
CHAT = os.path.abspath("chat.json")
chat = json.load(open(CHAT)) if given.resume == "s1" else []


def tell(name, **fields):
    if name not in hooks:
        return {}
    event = json.dumps({"hook_event_name": name, "session_id": "s1", "transcript_path": CHAT, **fields})
    done = subprocess.run(hooks[name][0]["hooks"][0]["command"], shell=True, input=event, text=True, stdout=-1)
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})


tell("SessionStart")
print(open(given.instructions).read(), flush=True)
for tool, arguments in json.load(open("calls.json")):
    if tool == "fail":
        print(json.dumps({"type": "tinker.end", **arguments}))
        break
    call = {"tool_name": tool, "tool_input": arguments}
    denial = tell("PreToolUse", **call).get("permissionDecisionReason")
    if denial:
        print(denial, flush=True)
    elif tool == "screenshot":  # its provider refuses every image
        data = base64.b64encode(open("good.png", "rb").read()).decode()
        image = {"type": "image", "mimeType": "image/png", "data": data}
        content = tell("PostToolUse", **call, tool_response=[image]).get("updatedToolOutput", [image])
        chat.append({"role": "user", "content": content})
        with open(CHAT, "w") as file:
            json.dump(chat, file)
        if "image/png" in json.dumps(chat):
            print(json.dumps({"type": "tinker.end", "error": "Could not process image", "status": 400}))
            break
    elif tool == "read":
        print(open(arguments["path"], errors="replace").read(), flush=True)
        tell("PostToolUse", **call, tool_response="")
    else:
        print(tell("PostToolUseFailure", **call, error="make: *** No targets.").get("additionalContext"), flush=True)
else:
    print(json.dumps({"type": "tinker.end"}))
"""


@pytest.fixture
def run(project):
    project.write("tinker_adapter.py", re.search(r"(?s)```python\n(.*?)```", PAGE)[1])
    tinker = project.write("bin/tinker", f"#!{sys.executable}{TINKER}", executable=True)

    def run(*calls, flags=(), **keys):
        project.write("calls.json", json.dumps(calls))
        project.task(**{"description": "Work.", "plugins": {"tinker_adapter": {}}, **keys})
        done = project.cli("run", "task.yaml", "--report", "record.json", "--", "nice", tinker, "{prompt}", *flags)
        return done, json.loads((project.root / "record.json").read_text())

    return run


def test_the_addendum_arrives_and_a_forbidden_read_is_denied(run, project):
    pdf, notes = project.add("good.pdf").name, project.write("notes.txt", "Feed the axolotl.").name
    policy = {"forbid_tool_on_extension": [".pdf"], "system_prompt_addendum": "Be brief.", "enforce": "require"}
    done, record = run(("read", {"path": pdf}), ("read", {"path": notes}), **policy)
    assert (done.returncode, record["attempts"][0]["agent"]) == (0, "tinker")
    assert done.stdout.count("Be brief.") == 1
    assert record["denials"][0]["reason"] in done.stdout
    assert "%PDF" not in done.stdout and "axolotl" in done.stdout


def test_a_loop_is_warned_of_and_stopped(run):
    done, record = run(*[("bash", {"command": "make"})] * 5)
    assert record["failure_class"] == "agent-loop"
    assert record["attempts"][0]["warnings"][0] in done.stdout


def test_an_error_in_its_stream_is_classed_though_it_exits_0(run):
    _, record = run(("fail", {"error": "no comment", "status": 401}))
    assert record["failure_class"] == "api-error-auth"


def test_a_refused_screenshot_is_recovered_from_and_the_next_is_withheld(run, project):
    project.add("good.png")
    _, record = run(("screenshot", {}))
    assert [attempt["status"] for attempt in record["attempts"]] == ["failed", "done"]
    chat = json.loads((project.root / "chat.json").read_text())
    removed, withheld = (message["content"][0]["text"] for message in chat)
    assert removed.startswith("[Image removed") and withheld.startswith("[Image withheld")


def test_programs_may_be_left_out_but_not_be_one_string():
    assert not type("Nameless", (kit.Client,), {}).runs(["tinker"])
    with pytest.raises(TypeError, match="programs must be a tuple"):
        type("Tinker", (kit.Client,), {"programs": "tinker-cli"})


def test_the_model_on_its_command_line_is_judged(run, project):
    done, record = run(flags=["--model", "glm-5"], attachments=[project.add("good.png").name])
    assert (done.returncode, [finding["code"] for finding in record["findings"]]) == (3, ["model-no-images"])


def test_its_obstacle_stops_a_run_that_requires_the_gate(run):
    done, _ = run(flags=["--no-hooks"], enforce="require", forbid_tool_on_extension=[".pdf"])
    assert (done.returncode, done.stdout) == (3, "")
    assert "--no-hooks turns Tinker's hooks off" in done.stderr


@pytest.mark.parametrize(("event", "exit_code"), [("PreToolUse", 2), ("Stop", 0), ("SubagentStop", 0)])
def test_a_gate_that_fails_denies_a_call_but_lets_the_model_finish(event, exit_code):
    (group,) = kit.hook_groups(["sh", "-c", "exit 2"], {event: {}})[event]
    assert subprocess.run(group["hooks"][0]["command"], shell=True).returncode == exit_code


def test_each_export_is_documented():
    assert sorted(re.findall(r"(?m)^- `(\w+)[`(]", PAGE)) == sorted(kit.__all__)
