import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from prespawn.runner.batch.turns import Claim
from prespawn.task.load import load_task
from tests.project import PRESPAWN

NOTE_THE_RUN = 'echo "$PRESPAWN_TASK_ID" >> ran.log'


@pytest.fixture
def project(project):
    project.write("prespawn.yaml")
    return project


def add_task(project, name, script="true", **keys):
    keys = {"id": name, "description": "Do it.", "agent": ["sh", "-c", f"{NOTE_THE_RUN}; {script}"], **keys}
    return project.task(f"tasks/{name}.yaml", **keys)


def ran(project):
    """The tasks whose agents have started since the last call."""
    log = project.root / "ran.log"
    names = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return sorted(names)


def records(text):
    return {record["task"]: record for record in map(json.loads, text.splitlines())}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def until_exists(name):
    return f"until [ -e {name} ]; do sleep 0.05; done"


def test_a_folder_runs_to_its_end_whatever_its_tasks_do(project):
    project.add("malformed.pdf")
    add_task(project, "a-blocked", attachments=["malformed.pdf"])
    add_task(project, "b-failed", "echo 'API Error: 529 Overloaded'; exit 1")
    project.write("tasks/c-invalid.yaml", "descripton: typo")
    project.task("tasks/d-no-agent.yaml", description="Do it.")
    add_task(project, "e-done", "echo to stdout; echo to stderr >&2")

    result = project.cli("run", "tasks", "--jobs", "2", "--report", "report.jsonl")

    assert result.returncode == 2
    assert "5 tasks: 1 done, 1 blocked_on_input, 2 error, 1 failed" in result.stderr
    assert 'tasks/c-invalid.yaml:1: unknown key "descripton"' in result.stderr
    assert "[tasks/d-no-agent] no agent to run" in result.stderr
    report = records((project.root / "report.jsonl").read_text())
    assert [record["status"] for record in report.values()] == ["blocked_on_input", "failed", "done"]
    [attempt] = report["e-done"]["attempts"]
    assert Path(attempt["raw_stream"]).read_text() == "to stdout\n"
    assert Path(attempt["raw_stderr"]).read_text() == "to stderr\n"
    assert not result.stdout
    assert "to stderr" not in result.stderr


def test_a_failure_is_worse_than_a_block_and_json_goes_to_stdout(project):
    add_task(project, "blocked", attachments=["missing.pdf"])
    add_task(project, "failed", "exit 1")
    result = project.cli("run", "tasks/blocked.yaml", "--format", "json", "tasks/failed.yaml")
    assert result.returncode == 1
    assert [record["status"] for record in records(result.stdout).values()] == ["blocked_on_input", "failed"]


def test_one_command_serves_every_task_and_none_reads_our_stdin(project):
    project.task("tasks/a.yaml", description="first")
    project.task("tasks/b.yaml", description="second")
    script = 'cat >> ran.log; echo "$0" >> ran.log'
    assert project.cli("run", "tasks", "--", "sh", "-c", script, "{prompt}", stdin="stray\n").returncode == 0
    assert ran(project) == ["first", "second"]


def test_jobs_run_at_once_and_no_more_than_asked(project):
    add_task(project, "a", f"touch a; {until_exists('b')}; sleep 0.3; touch ended", timeout="60s")
    add_task(project, "b", f"touch b; {until_exists('a')}; sleep 0.3; touch ended", timeout="60s")
    add_task(project, "c", "test -e ended")
    assert project.cli("run", "tasks", "--jobs", "2").returncode == 0


def test_shards_cover_every_task_once(project):
    for name in "abcdef":
        add_task(project, name)
    shards = []
    for index in (1, 2, 3):
        assert project.cli("run", "tasks", "--shard", f"{index}/3").returncode == 0
        shards.append(ran(project))
    assert sorted(name for shard in shards for name in shard) == list("abcdef")
    assert max(map(len, shards)) < 6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["tasks", "--shard", "4/3"], "there is no shard 4/3"),
        (["tasks", "--jobs", "0"], "1 or more"),
        (["tasks", "--id", "x"], "one task at a time"),
        (["--skip-done"], "need task files"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(project, flags, message):
    add_task(project, "a")
    result = project.cli("run", *flags)
    assert (result.returncode, ran(project)) == (2, [])
    assert message in result.stderr


def test_a_file_that_others_extend_is_no_task(project):
    add_task(project, "base")
    project.task("tasks/a.yaml", extends="base.yaml", id="a")
    assert "tasks/base.yaml is not run" in project.cli("run", "tasks").stderr
    assert ran(project) == ["a"]


def test_a_typo_in_a_task_does_not_make_its_base_a_task(project):
    add_task(project, "base")
    project.task("tasks/a.yaml", extends="base.yaml", descripton="Do it.")
    assert project.cli("run", "tasks").returncode == 2
    assert ran(project) == []


@pytest.mark.parametrize("command", ["run", "check"])
def test_yaml_that_a_task_reads_or_writes_is_no_broken_task(project, command):
    project.write("tasks/prices.yaml", "apples: 3")
    project.write("tasks/totals.yml", "- 3")
    add_task(
        project, "a", attachments=["prices.yaml", "tasks"], outputs=["tasks/*.yml"], severity={"output-missing": "warn"}
    )
    assert project.cli(command, "tasks").returncode == 0
    assert project.cli(command, "tasks", "tasks/prices.yaml").returncode == 2
    project.write("tasks/typo.yaml", "descripton: Do it.")
    assert project.cli(command, "tasks").returncode == 2


def test_a_mistyped_folder_fails_every_shard(project):
    assert [project.cli("run", "taks/", "--shard", f"{index}/3").returncode for index in (1, 2, 3)] == [2, 2, 2]


def test_an_empty_name_does_not_run_the_current_folder(project):
    add_task(project, "a")
    result = project.cli("run", "", "--skip-done")
    assert (result.returncode, ran(project)) == (2, [])
    assert "name of a task file is empty" in result.stderr


def test_a_task_that_is_named_twice_runs_once(project):
    add_task(project, "a")
    assert project.cli("run", "./tasks/a.yaml", "tasks", project.root / "tasks/a.yaml").returncode == 0
    assert ran(project) == ["a"]


def test_tasks_with_one_id_take_turns_and_are_warned_of(project):
    for name in ("a", "b"):
        add_task(project, name, "mkdir alone && sleep 0.3 && rmdir alone", id="same")
    result = project.cli("run", "tasks", "--jobs", "2")
    assert (result.returncode, ran(project)) == (0, ["same", "same"])
    assert '2 tasks have the id "same"' in result.stderr


def test_skip_done_runs_just_the_tasks_for_which_something_changed(project):
    def write_tasks(version):
        add_task(project, "description", description=f"Do it {version} times.")
        add_task(project, "command", f"echo {version}")
        add_task(project, "model", model=["sonnet", "opus"][version])
        add_task(project, "verify", verify={"score_command": f"echo 9{version}"})
        add_task(project, "policy", extends="../policy.yaml")
        project.task("policy.yaml", forbid_tool_on_extension=[[".pdf"], [".png"]][version])
        add_task(project, "attachment", attachments=["data.csv"])
        project.write("data.csv", f"{version}")
        add_task(project, "named", description="Summarise notes.md.")
        add_task(project, "named-last", description=" ".join([*(f"src/{n}.py" for n in range(3000)), "notes.md"]))
        project.write("notes.md", f"{version}")
        add_task(project, "folder", attachments=["inbox"])
        project.add("good.pdf", f"inbox/{version}.pdf")
        add_task(project, "plugin", plugins=["checks"])
        project.write("checks.py", PLUGIN)
        project.write("rules.py", f"WORD = '{'long' * version}'")
        add_task(project, "same-budget", timeout=f"{version + 5}m")
        add_task(project, "same-touched", attachments=["touched.csv"])
        project.write("touched.csv", "same")

    write_tasks(0)
    add_task(project, "gone", "echo x > gone.md", outputs=["gone.md"])
    add_task(project, "gone-undeclared", "echo x > chart.png", description="Create chart.png")
    add_task(project, "gone-text", "echo x > answer.txt", description="Put the answer in answer.txt")
    add_task(project, "named-late", description="Follow 'house style.md', if there is one.")
    add_task(project, "same-log", "echo x >> log.txt", description="Add a line to log.txt")
    add_task(project, "failed", "test -e fixed")
    add_task(project, "blocked", attachments=["late.pdf"])
    add_task(project, "forgotten")
    add_task(project, "same-edited", "echo x > edited.md", outputs=["edited.md"])
    add_task(project, "same-in-place", "echo more >> draft.md", attachments=[project.write("draft.md", "x").name])
    add_task(project, "same-checked")
    everything = sorted(path.stem for path in project.root.glob("tasks/*"))
    project.cli("run", "tasks", "--jobs", "2")
    ran(project)

    write_tasks(1)
    (project.root / "gone.md").unlink()
    (project.root / "chart.png").unlink()
    (project.root / "answer.txt").unlink()
    project.write("house style.md", "Be brief.")
    project.write("log.txt", "another task's line")
    project.write("fixed")
    project.add("good.pdf", "late.pdf")
    project.write("edited.md", "a person's edit")
    project.cli("forget", "forgotten")
    project.cli("check", "tasks/same-checked.yaml")
    assert project.cli("run", "tasks", "--jobs", "2", "--skip-done").returncode == 0
    assert ran(project) == [name for name in everything if not name.startswith("same-")]

    result = project.cli("run", "tasks", "--jobs", "2", "--skip-done", "--format", "json")
    assert (result.returncode, ran(project)) == (0, [])
    assert f"{len(everything)} done before" in result.stderr
    assert {record["status"] for record in records(result.stdout).values()} == {"done"}
    assert project.cli("status", "--format", "json", "--totals").json["by_status"] == {"done": len(everything)}


def test_skip_done_knows_of_a_single_run_and_keeps_ledger_format_1(project):
    add_task(project, "a")
    project.cli("run", "tasks/a.yaml")
    project.cli("run", "tasks/a.yaml", "--skip-done")
    assert ran(project) == ["a"]
    ledger = sqlite3.connect(Path(os.environ["PRESPAWN_STATE_DIR"], "ledger.sqlite"))
    assert ledger.execute("PRAGMA user_version").fetchone() == (1,)
    ledger.close()


def test_skip_done_sees_the_model_that_the_client_chooses(project):
    project.write("client", f"#!/bin/sh\n{NOTE_THE_RUN}; echo Done.", executable=True)
    add_task(project, "a", agent=["./client", "-p", "{prompt}"])
    for model in ("claude-sonnet-4-5", "claude-sonnet-4-5", "claude-opus-4-1"):
        project.cli("run", "tasks", "--skip-done", "--agent", "claude", env={"ANTHROPIC_MODEL": model})
    assert ran(project) == ["a", "a"]


PLUGIN = """
from prespawn import hookimpl

@hookimpl
def prespawn_post_run(record):
    import rules
    print("the rule is", rules.WORD)
"""


def test_each_task_has_its_own_plugin_modules(project):
    for name, other in ("ab", "ba"):
        add_task(project, f"{name}/task", f"touch {name}; {until_exists(other)}", id=name, plugins=["checks"])
        project.write(f"tasks/{name}/checks.py", PLUGIN)
        project.write(f"tasks/{name}/rules.py", f"WORD = '{name}'")
    said = project.cli("run", "tasks", "--jobs", "2", "--timeout", "60s").stderr
    assert "[a] the rule is a" in said
    assert "[b] the rule is b" in said


def test_a_task_whose_process_dies_stops_no_other(project):
    project.write("fatal.py", "import os; os.kill(os.getpid(), 9)")
    add_task(project, "a", plugins=["fatal"])
    add_task(project, "b")
    result = project.cli("run", "tasks")
    assert (result.returncode, ran(project)) == (1, ["b"])
    assert "[a] its process was killed by signal 9" in result.stderr


def test_tasks_that_share_a_wildcard_do_not_take_each_others_outputs(project):
    for name in "ab":
        add_task(project, name, f"mkdir -p out; sleep 0.3; echo x > out/{name}.md; sleep 0.3", outputs=["out/*.md"])
    result = project.cli("run", "tasks", "--jobs", "2", "--format", "json")
    for name in "ab":
        assert [output["path"] for output in records(result.stdout)[name]["outputs"]] == [f"out/{name}.md"]
    assert "take turns" in result.stderr


def test_a_file_that_another_task_writes_meanwhile_is_not_created_by_this_one(project):
    add_task(project, "reader", f"touch began; {until_exists('b.png')}", description="Look at b.png", timeout="60s")
    add_task(project, "writer", f"{until_exists('began')}; echo x > b.png", outputs=["b.png"], timeout="60s")
    result = project.cli("run", "tasks", "--jobs", "2", "--format", "json")
    assert records(result.stdout)["reader"]["attempts"][0]["created"] == []


@pytest.mark.parametrize(
    ("ours", "theirs", "clash"),
    [
        ("a.md", "./a.md", True),
        ("a.md", "b.md", False),
        ("out/a.md", "out/b.md", False),
        ("out/", "out/deep/b.md", True),
        ("out/a", "out/ab", False),
        ("*.md", "out/b.md", True),
        ("out/*", "*.md", True),
        ("out/*.md", "out/*.png", False),
        ("out/a-*.md", "out/b-*.md", False),
        ("out/a/*.md", "out/b/*.md", False),
        ("out/*/x.md", "out/b/x.md", True),
        ("out/*.{md,txt}", "out/b.txt", True),
        ("!a.md", "a.md", False),
    ],
)
def test_which_outputs_make_tasks_take_turns(project, ours, theirs, clash):
    first, second = (Claim(load_task({"id": id, "outputs": [name]}, {})) for id, name in (("a", ours), ("b", theirs)))
    assert first.clashes_with(second) == second.clashes_with(first) == clash


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_every_agent_and_starts_no_more(project, number):
    for name in "abc":
        add_task(project, name, f"echo $$ > {name}.tmp; mv {name}.tmp {name}.pid; exec sleep 200")
    command = [*PRESPAWN, "run", "tasks", "--jobs", "2", "--report", "report.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as batch:
        wait_until(lambda: len(list(project.root.glob("*.pid"))) == 2)
        os.killpg(batch.pid, number)
        said = batch.communicate()[1]
    wait_until(lambda: not any(psutil.pid_exists(int(path.read_text())) for path in project.root.glob("*.pid")))
    assert ran(project) == ["a", "b"]
    if number != signal.SIGKILL:
        assert batch.returncode == 128 + number
        assert "3 tasks: 2 interrupted, 1 not started" in said
        report = records((project.root / "report.jsonl").read_text())
        assert [record["attempts"][0]["signal"] for record in report.values()] == [number, number]


def test_a_terminal_shows_progress(project):
    add_task(project, "first")
    add_task(project, "second", until_exists("seen"), timeout="60s")
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([*PRESPAWN, "run", "tasks"], stderr=theirs, env={**os.environ, "TERM": "xterm"}) as batch:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
                if b"1/2" in shown:
                    project.write("seen")
    os.close(ours)
    assert batch.returncode == 0
    assert b"2 tasks: 2 done" in shown


def test_what_is_imported_for_the_jobs_leaves_the_batch_fit_to_fork(project):
    program = (
        "import psutil, sys; from prespawn.runner.batch.job import rehearse; rehearse({});"
        "batch = psutil.Process(); print(batch.num_threads(), batch.children(), batch.open_files(), *sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert said[:3] == ["1", "[]", "[]"]
    assert {"prespawn_builtin.agents.claude", "prespawn_builtin.inputs.references.description"} <= set(said)


def test_a_batch_runs_where_processes_cannot_be_forked(project):
    add_task(project, "a")
    program = (
        "from prespawn.runner.batch import job; job._CAN_FORK = False; from prespawn.cli import main; exit(main())"
    )
    assert subprocess.run([sys.executable, "-c", program, "run", "tasks"]).returncode == 0
    assert ran(project) == ["a"]
