import pytest

from prespawn import Task
from prespawn.core.task import VerifySettings
from prespawn.process.process import Ending
from prespawn.process.spawning import Ran
from prespawn.runner.verification import Verifier, has_tests
from tests.scripting import run


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("pkg/test_a.py", "", True),
        ("src/a.spec.ts", "", True),
        ("web/__tests__/a.jsx", "", True),
        ("test/a.js", "", True),
        ("a_test.go", "", True),
        ("tests/it.rs", "", True),
        ("src/lib.rs", "#[cfg(test)]\nmod tests {}", True),
        ("app/src/test/java/A.java", "", True),
        ("src/lib.rs", "fn main() {}", False),
        ("tests/README.md", "", False),
        ("tests/__init__.py", "", False),
        ("latest.py", "", False),
        ("node_modules/p/a.test.js", "", False),
    ],
)
def test_the_usual_layouts(project, name, content, expected):
    project.write(name, content)
    assert has_tests(project.root, ()) == expected


def test_tests_run_after_a_success_and_keep_off_the_agents_stream(project):
    project.write("checks/a.sh")
    verify = {"test_command": "echo testing; test -e fixed", "test_globs": "checks/*.sh"}
    failed = run(project, verify=verify)
    assert (failed.returncode, failed.record["failure_class"], failed.record["next_action"]) == (
        1,
        "verify-failed",
        "review",
    )
    assert failed.stdout == "" and "testing" in failed.stderr
    assert run(project, [("shell", "touch fixed")], verify=verify).record["verification"]["tests"] == "passed"


def test_a_failed_run_is_not_verified(project):
    assert run(project, [("exit", 1)], verify={"score_command": "echo 100"}).record["verification"] is None


def test_with_no_tests_it_is_skipped_visibly_or_fails(project):
    skipped = run(project, verify={"test_command": "pytest -q"})
    assert skipped.returncode == 0 and "tests: skipped" in skipped.stderr
    assert run(project, verify={"test_command": "pytest -q", "when_no_tests": "fail"}).returncode == 1


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("sh tests/run.sh", ["tests/run.sh"], "failed"),
        ("make check", [], "failed"),
        ("npm test", [], "failed"),
        ("uv run pytest -q", [], "skipped"),
        ("python3 -m unittest", ["a.test.js"], "skipped"),
        ("npx jest", ["test_a.py"], "skipped"),
        ("npx jest", ["a.test.js"], "failed"),
        ("go test ./...", [], "skipped"),
        ("pytest checks/verify.py", ["checks/verify.py"], "failed"),
        ("ruff check . && pytest", [], "failed"),
        ("pytest checks", ["checks/check_a.py"], "failed"),
        ("pytest t.py::test_a", ["t.py"], "failed"),
        ("pytest --doctest-modules", ["m.py"], "failed"),
        ("python -m unittest", ["testfoo.py"], "failed"),
        ("python -m unittest checks.totals", ["checks/totals.py"], "failed"),
        ("python -m unittest discover -p 'check*.py'", ["check_a.py"], "failed"),
        ("node --test", ["a_test.js"], "failed"),
        ("npx jest", ["jest.config.js"], "failed"),
    ],
)
def test_a_command_is_skipped_only_when_its_runner_is_known_to_have_no_tests(project, command, files, expected):
    for name in files:
        project.write(name)
    task = Task(id="t", root=project.root, workdir=project.root, verify=VerifySettings(test_command=command))
    assert Verifier(task).verify(lambda _: Ran(Ending(1), ""))[0].tests == expected


def test_pytest_is_run_when_its_settings_name_other_files(project):
    project.write("pytest.ini", "[pytest]\npython_files = check_*.py\n")
    project.write("check_a.py", "def test_a():\n    assert False\n")
    assert run(project, verify={"test_command": "pytest -q"}).record["verification"]["tests"] == "failed"


def test_pytest_that_collects_nothing_is_skipped_too(project):
    assert run(project, verify={"test_command": "true && pytest -q"}).record["verification"]["tests"] == "skipped"


def test_deleting_the_tests_is_no_way_to_pass(project):
    project.write("test_a.py")
    record = run(project, [("shell", "rm test_a.py")], verify={"test_command": "true"}).record
    assert record["failure_class"] == "verify-failed" and "all gone" in record["evidence"]


def test_a_near_miss_is_retried_and_the_record_shows_the_thresholds(project):
    scores = ([("shell", f"echo {score} > score")] for score in (60, 85))
    record = run(
        project, *scores, verify={"score_command": "cat score"}, retry={"max_attempts": 3, "backoff": 0}
    ).record
    assert [attempt["verification"]["score"] for attempt in record["attempts"]] == [60, 85]
    assert (record["status"], record["verification"]["min_retry_score"]) == ("done", 55)


def test_a_command_that_hangs_is_ended_by_the_timeout(project):
    assert "timeout" in run(project, verify={"score_command": "echo 100; sleep 200"}, timeout=3).record["evidence"]


@pytest.mark.parametrize(
    ("stdout", "code", "expected"),
    [
        ("80\n", 0, None),
        ("grading 3 files\nFinal score: 92.5\nbye\n", 0, None),
        ("85/100", 0, None),
        ('{"score": 90, "notes": 3}', 0, None),
        ("79.9%", 0, "retry"),
        ('{\n  "score": 90\n}', 0, None),
        ("score: 12\nmax score: 100", 0, "review"),
        ('100\n{"passed": 3, "score": 12}', 0, "review"),
        ("score: 12\n100", 0, "review"),
        ("55", 0, "retry"),
        ("54", 0, "review"),
        ("100", 1, "review"),
        ("", 0, "review"),
        ("nan", 0, "review"),
        ("250", 0, "review"),
        ("-90", 0, "review"),
        ("error on line 99", 0, "review"),
    ],
)
def test_scores(tmp_path, stdout, code, expected):
    task = Task(id="t", root=tmp_path, workdir=tmp_path, verify=VerifySettings(score_command="grade"))
    _, failure = Verifier(task).verify(lambda _: Ran(Ending(code), stdout))
    assert (failure and failure.next_action) == expected


def test_the_tasks_own_globs_find_tests_that_git_ignores(project):
    project.write(".gitignore", "hidden/")
    project.write("hidden/test_a.py")
    assert has_tests(project.root, ["hidden/*.py"]) and not has_tests(project.root, ())
