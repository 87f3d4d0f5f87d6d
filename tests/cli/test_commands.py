import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

import prespawn
from prespawn.cli.main import COMMANDS
from tests.project import PRESPAWN


@pytest.mark.parametrize("command", [*COMMANDS, "models"])
def test_each_command_is_listed_and_has_an_example(project, command):
    done = project.cli(command, "--help")
    assert done.returncode == 0 and f"prespawn {command}" in done.stdout.partition("example:")[2]


def test_the_front_page(project):
    assert all(f"  {command} " in project.cli("--help").stdout for command in ("check", "models"))
    assert project.cli("--version").stdout == f"prespawn {prespawn.__version__}\n"
    assert project.cli().returncode == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["chek"], 'did you mean "check"?'), (["check"], "nothing to check"), (["scan", ".", "--fast"], "--fast")],
)
def test_bad_usage_is_one_line_and_exit_2(project, words, cause):
    done = project.cli(*words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr


def test_the_folder_flags_go_before_or_after_the_command(project):
    project.cli("--state-dir", "here", "check", "--id", "t")
    assert project.cli("show", "t", "--state-dir=here").returncode == 0
    assert project.cli("show", "t").returncode == 2


def test_a_fault_of_our_own_is_one_line_and_a_crash_log(project):
    adapter = "class Odd(Agent):\n    name = 'odd'\n    runs = classmethod(lambda *_: 1 / 0)\n"
    project.write("odd.py", f"from prespawn import *\n{adapter}@hookimpl\ndef prespawn_agents(): return Odd")
    project.task(plugins=["odd"], agent=["x"])
    done = project.cli("check", "task.yaml", env={"TMPDIR": str(project.root)})
    assert (done.returncode, done.stderr.count("\n")) == (70, 1) and "odd.py" in done.stderr
    assert "ZeroDivisionError" in Path(done.stderr.split()[-1].rstrip(")")).read_text()


def test_a_closed_pipe_is_quiet(project):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PRESPAWN, "schema"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_a_progress_bar_and_colour_unless_told_not_to(project, no_color, coloured):
    project.add("malformed.pdf")
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*PRESPAWN, "scan", "."], stdout=theirs, stderr=theirs, env=env)
    screen = b""
    while b"warnings" not in screen:
        screen += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"scanning" in screen and (b"31m" in screen) == coloured


def test_init_writes_a_file_that_loads_and_never_overwrites(project):
    assert project.cli("init").returncode == 0
    starter = (project.root / "prespawn.yaml").read_text()
    uncommented = starter.partition("extends")[2].replace("\n# ", "\n")
    assert prespawn.check(project.write("all.yaml", f"extends{uncommented}")).status == "ready"
    assert project.cli("init").returncode == 2 and (project.root / "prespawn.yaml").read_text() == starter


def test_explain_gives_each_values_origin(project):
    project.write("prespawn.yaml", "timeout: 1m\nforbid_tool_on_extension: [.xlsx]")
    project.write("task.yaml", "\nforbid_tool_on_extension: [.pdf]\nmodel: {name: m, env: {KEY: hunter2}}")
    done = project.cli("explain", "task.yaml", "--format", "json")
    settings = [tuple(setting.values()) for setting in done.json["settings"]]
    assert ("forbid_tool_on_extension.read", ".xlsx", "prespawn.yaml:2") in settings
    assert ("forbid_tool_on_extension.read", ".pdf", "task.yaml:2") in settings
    assert ("timeout", 60, "prespawn.yaml:1") in settings and ("enforce", "auto", "default") in settings
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("tool", "argument", "decision"),
    [
        ("Read", "a.pdf", "deny"),
        ("read", "a.pdf", "deny"),
        ("read_file", "a.txt", "pass"),
        ("write", "a.lock", "deny"),
        ("Bash", "cat a.pdf", "deny"),
        ("shell", "pdftotext a.pdf -", "pass"),
        ("mcp__fs__stat", '{"where": "a.png"}', "deny"),
    ],
)
def test_explain_decides_one_call(project, tool, argument, decision):
    project.task(forbid_tool_on_extension={"read": ".pdf", "write": ".lock", "mcp__fs__*": ".png"})
    assert f"decision: {decision}" in project.cli("explain", "task.yaml", tool, argument).stdout


def test_doctor_tests_the_gate_and_finds_agents_without_running_them(project):
    project.write("bin/claude", "#!/bin/sh\ntouch ran", executable=True)
    done = project.cli("doctor", "--format", "json", env={"PATH": str(project.root / "bin")})
    checks = {check["name"]: check for check in done.json["checks"]}
    assert (done.returncode, checks["gate"]["status"]) == (0, "ok")
    assert checks["agent claude"]["detail"].endswith("bin/claude") and not (project.root / "ran").exists()
    project.write("prespawn.yaml", "nonsense: 1")
    assert project.cli("doctor").returncode == 2


def test_an_installed_hook_works_from_any_folder_and_can_be_removed(project):
    project.write(".git/HEAD")
    project.task("policy/gate.yaml", forbid_tool_on_extension=".pdf")
    assert project.cli("install", "claude", "--task", "policy/gate.yaml").returncode == 0
    (settings,) = project.root.glob(".claude/settings*.json")
    command = json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "a.pdf"}})
    reply = subprocess.run(command, shell=True, cwd="policy", input=event, capture_output=True, text=True)
    assert '"deny"' in reply.stdout
    project.write("prespawn.yaml", "broken: [")
    assert project.cli("uninstall", "claude").returncode == 0
    assert not settings.exists() or "prespawn" not in settings.read_text()


def test_repair_reports_what_it_did(project):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    path = project.write("messages.json", json.dumps([{"role": "user", "content": [image]}]))
    assert "would replace 1 file" in project.cli("repair", path, "--dry-run").stdout
    assert project.cli("repair", path, "--only", "documents", "--format", "json").json["replaced"] == 0
    assert "the original is" in project.cli("repair", path).stdout and "AAAA" not in path.read_text()


@pytest.mark.parametrize("told_by", ["event", "environment"])
def test_a_hook_called_from_outside_its_project_still_has_the_policy(project, told_by):
    home = str(project.task("home/prespawn.yaml", forbid_tool_on_extension=[".pdf"]).parent)
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "a.pdf"}}
    cwd, env = (home, {}) if told_by == "event" else (str(project.root), {"CLAUDE_PROJECT_DIR": home})
    assert '"deny"' in project.cli("hook", "claude", stdin=json.dumps(event | {"cwd": cwd}), env=env).stdout
