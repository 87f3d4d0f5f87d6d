"""A client allows the call of a hook that was killed, so ending an agent must not kill its hook first."""

import signal
import sys

import pytest

from tests.scripting import is_gone, pids_in

# It ends the run in the middle of a decision, which it gives only once the agent has been signalled.
PLUGIN = """
import os, signal, time
from prespawn import Deny, hookimpl

@hookimpl
def prespawn_pre_tool_use(call):
    os.kill(os.getpid(), {signal})
    while not os.path.exists("signalled"):
        time.sleep(0.01)
    time.sleep({seconds})
    yield Deny("Not this one.")
"""

# It outlives the signal, as a client does while it saves its session.
AGENT = """
import json, os, signal, subprocess, sys
from pathlib import Path

for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: Path("signalled").touch())
relay = Path(os.environ["PRESPAWN_GATE"]).read_text().partition("exec ")[2].partition(' "$@"')[0]
hook = subprocess.Popen(sys.argv[1].format(relay), shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
Path("pids").write_text(str(hook.pid))
event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "make deploy"}}
Path("reply").write_text(hook.communicate(json.dumps(event))[0])
"""


def end_in_mid_decision(project, script, number, seconds):
    project.write("slow.py", PLUGIN.format(signal=int(number), seconds=seconds))
    project.task(description="Do it.", plugins={"slow": {}})
    done = project.cli("run", "task.yaml", "--", sys.executable, project.write("agent.py", AGENT), script)
    assert done.returncode == 128 + number, done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("script", ["exec {}", "{} || exit 2"])
def test_a_hook_still_denies_while_the_agent_is_being_ended(project, script, number):
    end_in_mid_decision(project, script, number, seconds=0.2)
    assert "Not this one." in (project.root / "reply").read_text()


def test_a_hook_that_never_answers_is_killed_after_its_agent(project):
    end_in_mid_decision(project, "exec {}", signal.SIGTERM, seconds=100)
    assert not (project.root / "reply").exists()
    (hook,) = pids_in(project.root / "pids")
    assert is_gone(hook)
