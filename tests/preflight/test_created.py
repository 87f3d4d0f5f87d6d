"""What an attempt leaves behind does not block the next one."""

import subprocess

import pytest

import prespawn
from tests.project import PRESPAWN

MODEL = {"model": "claude-sonnet-4-5"}


def crash(task, script):
    record = prespawn.run(task, ["sh", "-c", f"{script}; exit 1"])
    assert record.status == "failed"
    return record


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ({"description": "Check the totals in hours.xlsx"}, "hours.xlsx"),
        ({"description": "Check the totals in /app/hours.xlsx"}, "inbox/hours.xlsx"),
        ({"description": "hours.xlsx should have two sheets"}, "hours.xlsx"),
        ({"description": "Merge inbox/*.pdf"}, "inbox/merged.pdf"),
        ({"description": "Tidy inbox/"}, "inbox/merged.pdf"),
        ({"attachments": ["inbox"]}, "inbox/merged.pdf"),
        ({"attachments": ["inbox/*.pdf"]}, "inbox/merged.pdf"),
    ],
)
def test_a_file_that_an_attempt_created_is_no_input(project, keys, left):
    project.add("good.pdf", "inbox/a.pdf")
    task = project.task(**keys, **MODEL)
    assert crash(task, f"echo half > {left}").attempts[-1].created == (str(project.root / left),)
    crash(task, "true")
    report = prespawn.check(task)
    assert report.status == "ready"
    assert left not in [item.path for item in (*report.files, *report.findings)]


def test_it_is_so_for_a_wrapper_too(project):
    task = project.task(description="Check hours.xlsx and rota.xlsx", **MODEL)
    prespawn.check(task)
    project.write("hours.xlsx")
    prespawn.classify(project.write("out.log", "crashed"), 1, id="task")
    project.write("rota.xlsx")
    assert [(finding.path, finding.code) for finding in prespawn.check(task).findings] == [("rota.xlsx", "file-empty")]


def test_it_is_so_under_a_guard(project):
    task = {"id": "hours", "description": "Check hours.xlsx", **MODEL}
    with pytest.raises(RuntimeError), prespawn.Guard(task):
        project.write("hours.xlsx")
        raise RuntimeError("the agent crashed")
    with prespawn.Guard(task) as guard:
        assert (guard.report.files, guard.report.findings) == ((), ())


def test_a_named_file_outside_the_workdir_is_watched(project, tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "hours.xlsx"
    task = project.task(description=f"Check {path}", **MODEL)
    crash(task, f"touch {path}")
    assert prespawn.check(task).findings == ()


def test_a_file_that_appears_between_checks_or_is_another_tasks_is_an_input(project):
    task = project.task(description="Check hours.xlsx", **MODEL)
    prespawn.check(task)
    crash(project.task("other.yaml", description="Check hours.xlsx", **MODEL), "touch hours.xlsx")
    assert prespawn.check(task).status == "blocked_on_input"


def test_an_input_that_an_attempt_spoilt_still_blocks(project):
    project.add("good.pdf", "a.pdf")
    task = project.task(description="Read a.pdf and gone.pdf", **MODEL)
    crash(task, ": > a.pdf")
    assert prespawn.check(task).status == "blocked_on_input"


def test_attaching_it_by_name_makes_it_an_input_again(project):
    task = project.task(description="Check hours.xlsx", **MODEL)
    crash(task, "touch hours.xlsx")
    assert prespawn.check(task, attach=["hours.xlsx"]).status == "blocked_on_input"


def test_an_empty_file_from_a_run_that_was_killed_is_no_input(project):
    task = project.task(description="Check hours.xlsx and rota.xlsx", **MODEL)
    with subprocess.Popen(
        [*PRESPAWN, "run", task, "--", "sh", "-c", "touch hours.xlsx; echo; sleep 60"], stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.kill()
    project.write("rota.xlsx", "not a workbook")
    for _ in range(2):
        assert [finding.path for finding in prespawn.check(task).findings] == ["rota.xlsx"]


@pytest.mark.parametrize("keys", [{"attachments": ["inbox"]}, {"description": "Summarise inbox/*.pdf"}])
def test_a_file_that_someone_else_adds_in_mid_run_is_an_input(project, keys):
    project.add("good.pdf", "inbox/a.pdf")
    task = {"id": "sum", **keys, **MODEL}
    with pytest.raises(RuntimeError), prespawn.Guard(task) as guard:
        guard.before_tool("bash", {"command": "qpdf inbox/a.pdf inbox/my-late.pdf"})
        guard.before_tool("write_file", {"path": "inbox/chart.png"})
        for name in ("my-late.pdf", "chart.png", "late.pdf"):
            project.write(f"inbox/{name}")
        guard.before_tool("read_file", {"path": "inbox/late.pdf"})
        raise RuntimeError("the agent crashed")
    assert [finding.path for finding in prespawn.check(task).findings] == ["inbox/late.pdf"]
