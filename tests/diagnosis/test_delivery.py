"""After a run that ended well, the task's outputs must be there."""

from hashlib import sha256

import pytest

import prespawn
from tests.project import FIXTURES


def copy(fixture, name):
    return f"cp '{FIXTURES / 'files' / fixture}' '{name}'"


def run(project, script, **keys):
    return prespawn.run(project.task(description="Do it.", **keys), ["sh", "-c", script])


def findings_of(record):
    return [(finding.severity, finding.code, finding.path) for finding in record.findings]


def test_an_agent_that_says_it_could_not_is_not_done(project):
    project.task(description="Summarise it.", outputs=["out/summary.md"])
    done = project.cli("run", "task.yaml", "--", "echo", "I could not read the file")
    assert done.returncode == 1
    assert "out/summary.md  output-missing  was not written" in done.stderr
    assert "failed (deliverable-missing)" in done.stderr
    assert "severity: {output-missing: warn}" in done.stderr


def test_the_way_back(project):
    record = run(project, "true", outputs=["summary.md"], severity={"output-missing": "warn"})
    assert (record.status, findings_of(record)) == ("done", [("warn", "output-missing", "summary.md")])


def test_an_empty_folder_is_not_the_document_of_its_name(project):
    record = run(project, "mkdir report.pdf; echo text > chart.png", outputs=["report.pdf", "chart.png"])
    assert record.failure_class == "deliverable-missing"
    assert record.evidence.startswith("report.pdf is an empty folder, not a file; chart.png: this is plain text")


def test_byte_code_is_no_work_on_a_folder(project):
    project.write("src/a.py", "x = 1\n")
    assert run(project, "python3 -m compileall src", outputs=["src/"]).failure_class == "deliverable-missing"


def test_the_record_lists_what_was_delivered(project):
    project.add("good.png", "charts/old.png")
    script = f"echo Hello > summary.md; {copy('good.pdf', 'report.pdf')}; {copy('good.png', 'charts/new.png')}"
    record = run(project, script, outputs=["summary.md", "report.pdf", "charts/*.png"])
    assert (record.status, record.findings) == ("done", ())
    summary, report, chart = record.outputs
    assert summary == prespawn.OutputFile(path="summary.md", bytes=6, sha256=sha256(b"Hello\n").hexdigest())
    assert (report.media_type, chart.path) == ("application/pdf", "charts/new.png")
    assert record.attempts[-1].outputs == record.outputs


@pytest.mark.parametrize(
    ("name", "script", "cause"),
    [
        ("a.pdf", "touch a.pdf", "file-empty"),
        ("a.pdf", copy("truncated.pdf", "a.pdf"), "pdf-truncated"),
        ("a.png", copy("truncated.png", "a.png"), "image-malformed"),
        ("a.docx", "echo '# Markdown' > a.docx", "file-type-mismatch"),
        ("a.md", "ln -s nowhere a.md", "file-missing"),
    ],
)
def test_a_broken_deliverable_fails_the_run(project, name, script, cause):
    record = run(project, script, outputs=[name])
    assert (record.status, record.failure_class, record.next_action) == ("failed", "deliverable-missing", "review")
    assert name in record.evidence and cause in record.evidence


@pytest.mark.parametrize(
    ("output", "script", "code", "path"),
    [
        ("*.txt", "touch a.txt", "output-missing", "a.txt"),
        ("notes.txt", "touch notes.txt", "output-missing", "notes.txt"),
        ("locked.pdf", copy("encrypted.pdf", "locked.pdf"), "pdf-encrypted", "locked.pdf"),
    ],
)
def test_doubt_only_warns(project, output, script, code, path):
    record = run(project, script, outputs=[output])
    assert (record.status, findings_of(record)) == ("done", [("warn", code, path)])


@pytest.mark.parametrize(
    ("outputs", "written"),
    [
        (["site"], "site/css/main.css"),
        (["*.csv"], "deep/below/table.csv"),
        (["app/[id]/page.tsx"], "app/[id]/page.tsx"),
        (["./report.{md,txt}"], "report.txt"),
        (["*.log", "!old.log"], "new.log"),
        ([".hidden"], ".hidden"),
        (["old.md"], "old.md"),
    ],
)
def test_each_way_to_name_an_output(project, outputs, written):
    project.write("old.md", "12\n")
    project.write(".gitignore", "*\n")
    record = run(project, f"mkdir -p $(dirname '{written}'); echo 34 > '{written}'", outputs=outputs)
    assert (record.status, record.findings) == ("done", ())
    assert [file.path for file in record.outputs] == [written]


@pytest.mark.parametrize(
    ("output", "script", "evidence"),
    [
        ("charts/*.png", "true", "charts/*.png matches no file that this attempt wrote"),
        ("*.md", "true", "*.md matches no file that this attempt wrote"),
        ("site/", "mkdir site", "site/ matches no file that this attempt wrote"),
        ("old.md", "true", "old.md was there before, and this attempt did not write it"),
        ("*.pdf", f"{copy('good.pdf', 'a.pdf')}; {copy('truncated.pdf', 'b.pdf')}", "b.pdf is cut short"),
    ],
)
def test_an_old_file_or_a_broken_match_is_no_delivery(project, output, script, evidence):
    project.write("old.md", "From last week.")
    record = run(project, script, outputs=[output])
    assert record.failure_class == "deliverable-missing" and record.evidence.startswith(evidence)


@pytest.mark.parametrize("output", ["summary.md", "*.md"])
def test_what_a_done_attempt_delivered_counts_until_it_changes(project, output):
    assert run(project, "echo Hello > summary.md", outputs=[output]).status == "done"
    again = run(project, "true", outputs=[output])
    assert (again.status, again.findings, again.outputs[0].path) == ("done", (), "summary.md")
    project.write("summary.md", "Something else")
    assert run(project, "true", outputs=[output]).failure_class == "deliverable-missing"


def test_what_a_failed_attempt_left_is_not_the_next_ones_work(project):
    script = "[ -e a.md ] && exit; printf Half > a.md; echo 'API Error: 529 Overloaded'; exit 1"
    record = run(project, script, outputs=["a.md"], retry={"max_attempts": 2, "backoff": 0})
    assert [each.failure_class for each in record.attempts] == ["api-error-5xx-transient", "deliverable-missing"]


def test_a_retry_after_a_near_miss_may_change_only_one_output(project):
    script = "[ -e a.md ] && echo 90 > score || { echo Hello > a.md; echo 60 > score; }"
    keys = {"verify": {"score_command": "cat score"}, "retry": {"max_attempts": 2, "backoff": 0}}
    record = run(project, script, outputs=["a.md", "score"], **keys)
    assert [each.failure_class for each in record.attempts] == ["verify-failed", None]


def test_a_guard_block_checks_the_outputs_too(project):
    task = project.task(description="Do it.", outputs=["summary.md"])
    with prespawn.Guard(task) as guard:
        pass
    assert guard.record.failure_class == "deliverable-missing"
    with prespawn.Guard(task) as guard:
        project.write("summary.md", "Hello")
    assert (guard.record.status, guard.record.findings, len(guard.record.outputs)) == ("done", (), 1)


def test_a_failed_run_keeps_its_own_class(project):
    record = run(project, "echo 'API Error: 529 Overloaded'; exit 1", outputs=["summary.md"])
    assert (record.failure_class, record.findings) == ("api-error-5xx-transient", ())


def test_nothing_is_verified_when_nothing_was_delivered(project):
    record = run(project, "true", outputs=["summary.md"], verify={"score_command": "echo 100"})
    assert (record.failure_class, record.verification) == ("deliverable-missing", None)


def test_skipped_tests_say_how_to_run_them_anyway(project):
    skipped = run(project, "true", verify={"test_command": "go test"}).verification
    assert skipped.tests == "skipped" and 'test_globs to files that exist, such as ["*"]' in skipped.detail
    assert run(project, "true", verify={"test_command": "false", "test_globs": ["*"]}).verification.tests == "failed"


def test_classify_checks_the_outputs_of_the_task_as_it_was_checked(project):
    prespawn.check(project.task(id="q3", description="Do it.", outputs=["summary.md"]))
    stream = project.write("agent.out", "Done.\n")
    assert prespawn.classify(stream, 0).failure_class is None
    assert prespawn.classify(stream, 0, id="q3").failure_class == "deliverable-missing"

    project.write("summary.md", "Half")
    assert prespawn.classify(stream, 1, id="q3").failure_class == "agent-exit-nonzero"
    assert prespawn.classify(stream, 0, id="q3").failure_class == "deliverable-missing"

    project.write("summary.md", "Hello")
    result = prespawn.classify(stream, 0, id="q3")
    assert (result.failure_class, result.findings, result.outputs[0].path) == (None, (), "summary.md")
    assert project.cli("show", "q3", "--format", "json").json["status"] == "done"
