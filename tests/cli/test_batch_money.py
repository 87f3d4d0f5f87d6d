"""Which tasks a batch leaves out, so that nothing is paid for twice."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from tests.cli.test_batches import add_task, ran, until_exists, wait_until
from tests.project import PRESPAWN
from tests.scripting import result, start, uses

NO_CREDIT = "echo 'API Error: 400 Your credit balance is too low'; exit 1"


@pytest.fixture
def project(project):
    project.write("prespawn.yaml")
    return project


def costing(usd):
    return f"echo '{json.dumps(result(cost=usd))}'"


def reasons(project, *flags):
    """Why each task that would run under --skip-done would."""
    lines = project.cli("run", "tasks", "--skip-done", "--dry-run", "--format", "json", *flags).stdout.splitlines()
    return {each["task"]: each["reason"] for each in map(json.loads, lines) if each["would_run"]}


@pytest.mark.parametrize(
    "error",
    ["400 Your credit balance is too low", "401 invalid x-api-key", "429 Weekly limit reached. Resets in 6hr 29min."],
)
def test_an_account_that_fails_every_task_gets_no_more(project, error):
    for name in "abcde":
        add_task(project, name, f"test -e paid || {{ echo 'API Error: {error}'; exit 1; }}", model="claude-sonnet-4-5")
    add_task(project, "f", model="gpt-5.5")
    add_task(project, "g", model={"name": "claude-sonnet-4-5", "env": {"ANTHROPIC_API_KEY": "another"}})
    done = project.cli("run", "tasks", "--skip-done")
    assert (done.returncode, ran(project)) == (1, list("abcfg"))
    assert done.stderr.count("left for the next run") == 1 and "2 done, 3 failed, 2 not started" in done.stderr
    project.write("paid")
    assert (project.cli("run", "tasks", "--skip-done").returncode, ran(project)) == (0, list("abcde"))


def test_faults_with_a_success_between_them_or_a_short_wait_stop_nothing(project):
    for name in "abde":
        add_task(project, name, NO_CREDIT)
    add_task(project, "c")
    for name in "fghi":
        add_task(project, name, "echo 'API Error: 429 Rate limit reached. Please try again in 20s.'; exit 1")
    project.cli("run", "tasks")
    assert ran(project) == list("abcdefghi")


def test_no_task_starts_past_the_batchs_budget(project):
    for name in "abcd":
        add_task(project, name, costing(0.4))
    done = project.cli("run", "tasks", "--skip-done", "--max-cost", "0.8")
    assert (done.returncode, ran(project)) == (4, list("ab"))
    assert done.stderr.count("--max-cost") == 1 and "2 done, 2 not started" in done.stderr
    done = project.cli("run", "tasks", "--skip-done", "--max-cost", "0.8")
    assert (done.returncode, ran(project)) == (0, list("cd"))


def test_the_budget_holds_for_a_task_that_follows_skipped_ones(project):
    done = [add_task(project, name) for name in ("a-free", "c-free", "d-free")]
    project.cli("run", *done)
    add_task(project, "b", costing(2) + "; touch b.md", outputs=["b.md"])
    add_task(project, "e", costing(2) + "; touch b.md", outputs=["b.md"])  # it waits for its turn, beside an idle job
    ran(project)
    batch = project.cli("run", "tasks", "--skip-done", "--max-cost", "1", "--jobs", "2")
    assert ran(project) == ["b"] and "1 done, 3 done before, 1 not started" in batch.stderr


def test_a_task_of_unknown_cost_counts_as_the_dearest(project):
    for name, script in zip("abcd", (costing(0.4), "exit 1", "true", "true"), strict=True):
        add_task(project, name, script)
    project.cli("run", "tasks", "--max-cost", "1")
    assert ran(project) == list("abc")


def test_a_batchs_budget_is_never_ignored(project):
    for name in "ab":
        add_task(project, name)
    assert "reports no cost" in project.cli("run", "tasks", "--max-cost", "1").stderr
    assert ran(project) == ["a"]
    done = project.cli("run", "tasks", "--max-cost", "1", "--agent", "codex")
    assert (done.returncode, ran(project)) == (2, []) and "reports no cost" in done.stderr
    assert "above 0" in project.cli("run", "tasks", "--max-cost", "0").stderr


def test_a_task_that_failed_three_times_alike_waits_for_force_or_a_change(project):
    def starts(*flags):
        done = project.cli("run", "tasks", "--skip-done", *flags)
        assert done.returncode == 1
        return ran(project)

    add_task(project, "a", "echo more >> draft.md", outputs=["notes.md"], description="Finish draft.md")
    add_task(project, "outage", "echo 'API Error: 529 Overloaded'; exit 1", model="gpt-5.5")
    add_task(project, "poor", NO_CREDIT)
    assert [starts() for _ in range(4)] == [["a", "outage", "poor"]] * 3 + [["outage", "poor"]]
    assert (
        "waiting for --force  deliverable-missing 3 times" in project.cli("run", "tasks/a.yaml", "--skip-done").stderr
    )
    assert "a" in starts("--force") and "a" not in starts()
    add_task(project, "a", "echo more >> draft.md", outputs=["notes.md"], description="Finish draft.md", timeout="1h")
    assert "a" in starts() and "a" in starts()


@pytest.mark.parametrize("first", [["tasks"], ["tasks/a.yaml"]])
def test_a_task_that_is_running_is_left_to_its_run(project, first):
    add_task(project, "a", f"touch began; {until_exists('go')}", timeout="60s")
    with start(project, "run", *first) as other:
        wait_until((project.root / "began").exists)
        done = project.cli("run", "tasks")
        project.write("go")
        other.communicate()
    assert (done.returncode, ran(project)) == (4, ["a"]) and "running elsewhere" in done.stderr


def test_batches_that_start_together_share_the_tasks(project):
    for name in "abcdef":
        add_task(project, name)
    for batch in [start(project, "run", "tasks", "--skip-done") for _ in range(3)]:
        batch.communicate()
    assert ran(project) == list("abcdef")


def test_jobs_wait_for_room_among_the_open_files(project):
    for number in range(12):
        add_task(project, f"t{number}", "sleep 0.5")
    command = ["sh", "-c", 'ulimit -n 64; exec "$@"', "sh", *PRESPAWN, "run", "tasks", "--jobs", "12"]
    assert "12 tasks: 12 done" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_file_of_any_type_behind_a_folder_or_a_glob_counts(project):
    for name in ("attached", "glob", "named", "gone", "same", "out"):
        project.write(f"{name}/a.csv", "1")
    project.write(".gitignore", "attached/\n")
    add_task(project, "attached", attachments=["attached"])
    add_task(project, "glob", description="Add up `glob/*.csv`.")
    add_task(project, "named", description="Add up the sheets in named/.")
    add_task(project, "gone", attachments=["gone"])
    add_task(project, "same-writer", "echo x > out/mine.csv", description="Put it in out/")
    for name in "ab":
        add_task(
            project, f"same-{name}", f"echo $$ > same/{name}.md", attachments=["same"], outputs=[f"same/{name}.md"]
        )
    add_task(project, "same", "echo x > same/c.md", attachments=["same"], outputs=["same/c.md"])
    project.cli("run", "tasks")
    project.write("attached/a.csv", "2")
    project.write("glob/b.csv", "1")
    project.write("named/deep/b.txt", "1")
    (project.root / "gone/a.csv").unlink()
    for name in ("same/a.csv", "same/.DS_Store", "out/other.csv"):
        project.write(name, "1")
    assert reasons(project) == {
        "attached": "attached/a.csv has changed",
        "glob": "glob/b.csv is new",
        "named": "named/deep/b.txt is new",
        "gone": "gone/a.csv is gone",
    }


def test_a_document_that_arrives_in_mid_run_is_new_and_the_agents_own_is_not(project):
    for name in ("late", "own"):
        project.write(f"{name}/a.csv", "1")
    project.write("deliver.sh", "echo 2 > late/b.csv")
    add_task(project, "late", "sh deliver.sh", attachments=["late"])
    add_task(project, "own", "echo 2 | tee -a own/a.csv own/sum.csv own/$$.md", attachments=["own"])
    project.write("notes/a.md", "1")
    write = json.dumps(uses("Write", "w", file_path="notes/b.md", content="2")[1])
    project.write("agent.sh", f"echo '{write}'; echo 2 > notes/b.md; {costing(1)}")
    add_task(project, "called", "sh agent.sh", attachments=["notes"])
    assert project.cli("run", "tasks").returncode == 0
    assert reasons(project) == {"late": "late/b.csv is new"}
    project.cli("run", "tasks", "--skip-done")
    assert reasons(project) == {}


def test_a_setting_reruns_only_the_tasks_that_it_bears_on(project):
    project.add("good.pdf")
    project.add("encrypted.pdf", "mixed/locked.pdf")
    add_task(project, "sound", attachments=["good.pdf"])
    add_task(project, "locked", description="Look through mixed/")
    model = {"name": "claude-sonnet-4-5", "env": {"ANTHROPIC_API_KEY": "the-first-key-of-two"}}
    project.task("prespawn.yaml", model=[model])
    assert project.cli("run", "tasks").returncode == 0
    model["env"]["ANTHROPIC_API_KEY"] = "the-second-key-of-two"
    others = {"severity": {"file-empty": "warn"}, "ignore_inputs": ["x.png"], "password_env": {"other.pdf": "WORD"}}
    project.task("prespawn.yaml", model=[model, "gpt-5.5"], **others)
    assert reasons(project) == {}
    project.task("prespawn.yaml", model=[model], password_env={"*.pdf": "WORD"})
    assert reasons(project) == {"locked": "password_env.*.pdf has changed"}
    project.task("prespawn.yaml", model=[model], convert=True)
    assert reasons(project) == {"locked": "convert has changed"}
    project.task("prespawn.yaml", model=["gpt-5.5", model])
    assert reasons(project) == dict.fromkeys(("locked", "sound"), "model has changed")


def test_a_dry_run_says_why_and_leaves_no_trace(project):
    add_task(project, "blocked", attachments=["missing.pdf"])
    add_task(project, "new")
    project.write("tasks/typo.yaml", "descripton: x")
    done = project.cli("run", "tasks", "--dry-run", "--report", "report.jsonl")
    lines = ["blocked: would not run: file-missing missing.pdf", "new: would run: it has not run before"]
    assert (done.stdout.splitlines(), ran(project)) == (lines, [])
    assert not Path(os.environ["PRESPAWN_STATE_DIR"]).exists()


def test_only_failed_ignores_changes(project):
    add_task(project, "done")
    add_task(project, "failed", "exit 1")
    project.cli("run", "tasks")
    ran(project)
    add_task(project, "done", description="Something else.")
    add_task(project, "new")
    project.cli("run", "tasks", "--only-failed")
    assert ran(project) == ["failed", "new"]
    assert reasons(project) == {"done": "description has changed", "failed": "it failed with agent-exit-nonzero"}


def test_a_task_that_0_1_has_done_stays_done_until_something_changes(project):
    project.write("tasks/data/a.csv", "1")
    keys = {"id": "a", "description": "Do it.", "attachments": ["data"], "enforce": "best-effort"}
    project.task("tasks/a.yaml", agent=["true"], **keys)
    project.cli("run", "tasks")
    hashed = {"id": "a", "folder": f"{project.root}/tasks", "description": "Do it.", "attachments": ["data"]}
    settings = sha256(json.dumps([hashed, str(project.root), ["true"], "custom", [None], {}]).encode()).hexdigest()
    with closing(sqlite3.connect(Path(os.environ["PRESPAWN_STATE_DIR"], "ledger.sqlite"))) as ledger, ledger:
        basis = json.dumps({"settings": settings, "files": {}, "written": []})
        ledger.execute("UPDATE attempts SET attempt = json_set(attempt, '$.basis', json(?))", (basis,))
    assert reasons(project) == {}
    assert reasons(project, "--prompt", "Do more.") == {"a": "the task, its command or its model has changed"}
    project.write("tasks/data/b.csv", "2")
    assert list(reasons(project)) == ["a"]
    (project.root / "tasks/data/b.csv").unlink()
    assert "1 done before" in project.cli("run", "tasks", "--skip-done").stderr
    assert reasons(project, "--prompt", "Do more.") == {"a": "description has changed"}
