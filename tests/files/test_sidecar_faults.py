"""An extraction that fails, is slow, or is wanted by many at once."""

import errno
import os
import subprocess
import time
from pathlib import Path

import pytest

import prespawn
from prespawn.files import derived
from prespawn.runner import attempt
from tests.project import PRESPAWN

KEYS = {"model": "claude-sonnet-4-5", "extends": "documents-as-text"}


def extractor(project, body):
    imports = "import os, time\nfrom prespawn import Extract, hookimpl\n"
    project.write("mine.py", f"{imports}@hookimpl\ndef prespawn_make_sidecar(path):\n    {body}\n")
    return {**KEYS, "plugins": ["mine"]}


def warnings_of(findings):
    assert all(finding["severity"] == "warn" for finding in findings)
    return {finding["code"]: f"{finding['message']} {finding['fix']}" for finding in findings}


def test_checks_that_start_together_share_one_extraction(project):
    project.add("good.pdf")
    keys = extractor(project, "open('extractions', 'a').write('x'); time.sleep(2); return Extract('text')")
    project.task(attachments=["good.pdf"], **keys)
    command = [*PRESPAWN, "check", "task.yaml"]
    checks = [subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [check.wait() for check in checks] == [0] * 4
    assert (project.root / "extractions").read_text() == "x"


def test_time_spent_waiting_for_a_cpu_does_not_count(project, monkeypatch):
    project.add("good.pdf")
    monkeypatch.setattr("prespawn.files.pool._is_awake", lambda pid: True)  # as is a worker in line for a CPU
    keys = extractor(project, "time.sleep(3); return Extract('text')")
    report = prespawn.check(project.task(attachments=["good.pdf"], limits={"check_seconds": 2}, **keys))
    assert not report.findings and report.files[0].sidecar


@pytest.mark.parametrize("body", ["time.sleep(60)", "while True: pass"])
def test_a_timeout_blocks_and_blames_nothing_else(project, body):
    project.add("good.xlsx")
    done = project.check(attachments=["good.xlsx"], limits={"check_seconds": 1}, **extractor(project, body))
    (finding,) = done.json["findings"]
    assert (done.returncode, finding["code"]) == (3, "check-timeout") and "check_seconds" in finding["fix"]


@pytest.mark.parametrize("way_out", [{"forbid_tool_on_extension": [".xlsx"]}, {"severity": {"check-crashed": "warn"}}])
def test_a_file_with_no_text_only_warns_if_the_task_itself_says_so(project, way_out):
    project.add("good.xlsx")
    done = project.check(attachments=["good.xlsx"], **extractor(project, "raise ValueError('oops')"), **way_out)
    assert done.returncode == 0 and "oops" in warnings_of(done.json["findings"])["check-crashed"]


@pytest.mark.parametrize(("body", "cause"), [("raise ValueError('oops')", "oops"), ("os.abort()", "SIGABRT")])
@pytest.mark.parametrize("takes", [["text"], ["text", "image", "pdf"]])
def test_a_crash_blocks_with_its_cause(project, body, cause, takes):
    project.add("good.pdf")
    keys = extractor(project, body) | {"model": {"name": "local", "input": takes}}
    if "pdf" not in takes:
        del keys["extends"]
    done = project.check(attachments=["good.pdf"], **keys)
    assert (done.returncode, done.codes) == (3, ["check-crashed"]) and cause in done.stdout


@pytest.mark.parametrize(("name", "kind"), [("encrypted.pdf", "pdf"), ("encrypted.xlsx", "office")])
def test_a_locked_file_that_the_task_lets_through_warns_of_its_password(project, name, kind):
    project.add(name)
    done = project.check(attachments=[name], severity={f"{kind}-encrypted": "warn"}, **KEYS)
    warnings = warnings_of(done.json["findings"])
    assert done.returncode == 0 and list(warnings) == [f"{kind}-encrypted", f"{kind}-no-text"]
    assert "needs a password" in warnings[f"{kind}-no-text"]


def test_a_full_cache_disk_sends_sidecars_to_the_temporary_folder(project, tmp_path, monkeypatch):
    project.add("good.pdf")
    monkeypatch.setattr(os, "statvfs", lambda path: os.statvfs_result((4096, 4096, 16, 0, 0, 0, 0, 0, 0, 255)))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    report = prespawn.check(project.task(attachments=["good.pdf"], **KEYS))
    sidecar = Path(report.files[0].sidecar)
    assert not report.findings and sidecar.is_relative_to(tmp_path)


def test_a_disk_that_fills_up_is_named_as_the_cause(project, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.add("good.pdf")
    monkeypatch.setattr(derived, "write_atomically", fail)
    report = prespawn.check(project.task(attachments=["good.pdf"], **KEYS))
    assert report.status == "blocked_on_input" and "No space left" in report.findings[0].message


@pytest.fixture
def no_patience(monkeypatch):
    """A denial promises a sidecar at once, instead of waiting for it."""
    monkeypatch.setattr(attempt, "_SIDECAR_PATIENCE", 0)


def test_a_promised_sidecar_that_fails_says_why_everywhere(project, no_patience):
    project.add("good.xlsx")
    keys = extractor(project, "while not os.path.exists('promised'): time.sleep(0.05)\n    raise ValueError('oops')")
    with prespawn.Guard(project.task(**keys)) as guard:
        reason = guard.before_tool("read_file", {"path": "good.xlsx"}).reason
        assert "still being extracted" in reason
        project.write("promised")
        promised = Path(reason.split('"')[-2])
        while not promised.exists():
            time.sleep(0.05)
        assert "oops" in promised.read_text()
        assert "oops" in guard.before_tool("read_file", {"path": "good.xlsx"}).reason
    (finding,) = guard.record.attempts[-1].findings
    assert (finding.code, finding.path, finding.severity) == ("check-crashed", "good.xlsx", "warn")


def test_a_promised_sidecar_that_outlasts_the_agent_is_on_record(project, no_patience):
    project.add("good.xlsx")
    keys = extractor(project, "while not os.path.exists('ended'): time.sleep(0.05)")
    with prespawn.Guard(project.task(**keys)) as guard:
        assert "still being extracted" in guard.before_tool("read_file", {"path": "good.xlsx"}).reason
    project.write("ended")
    (finding,) = guard.record.attempts[-1].findings
    assert (finding.code, finding.path, finding.severity) == ("check-timeout", "good.xlsx", "warn")
