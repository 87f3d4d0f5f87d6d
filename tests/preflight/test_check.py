import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

import prespawn

MODEL = "claude-sonnet-4-5"


def verdict(project, **keys):
    report = prespawn.check(project.task(**{"model": MODEL, **keys}))
    return report.status, [(finding.code, finding.severity) for finding in report.findings]


def test_the_report_has_the_documented_fields(project):
    project.add("encrypted.pdf", "reports/q3.pdf")
    done = project.check(id="q3", description="Summarise reports/q3.pdf", model=MODEL)
    assert done.returncode == 3
    assert done.json.items() >= {"schema": 1, "task": "q3", "status": "blocked_on_input", "model": MODEL}.items()
    assert done.json["files"][0].keys() >= {"path", "media_type", "bytes", "pages", "sidecar"}
    (finding,) = done.json["findings"]
    assert (finding["code"], finding["severity"], finding["path"]) == ("pdf-encrypted", "block", "reports/q3.pdf")
    assert "reports/q3.pdf" in finding["fix"]


def test_every_bad_input_is_reported_at_once(project):
    for name in ("malformed.pdf", "truncated.png", "good.pdf"):
        project.add(name)
    project.write("empty.pdf")
    report = prespawn.check(attach=["malformed.pdf", "truncated.png", "good.pdf", "empty.pdf", "gone.pdf"], model=MODEL)
    assert [f.code for f in report.findings] == ["pdf-malformed", "image-malformed", "file-empty", "file-missing"]
    assert all(finding.fix for finding in report.findings)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ("blocked_on_input", [("pdf-malformed", "block")])),
        ({"forbid_tool_on_extension": ".pdf"}, ("blocked_on_input", [("pdf-malformed", "block")])),
        ({"references": "warn"}, ("ready", [("pdf-malformed", "warn")])),
        ({"references": "warn", "attachments": "in/bad.pdf"}, ("blocked_on_input", [("pdf-malformed", "block")])),
        ({"references": "off"}, ("ready", [])),
        ({"outputs": "./in/bad.pdf"}, ("ready", [])),
        ({"outputs": "bad.pdf"}, ("blocked_on_input", [("pdf-malformed", "block")])),
        ({"ignore_inputs": "in"}, ("ready", [])),
        ({"ignore_inputs": "in/**"}, ("ready", [])),
        ({"ignore_inputs": "*.pdf"}, ("ready", [])),
        ({"severity": {"pdf-malformed": "warn"}}, ("ready", [("pdf-malformed", "warn")])),
        ({"severity": {"pdf-malformed": "ignore"}}, ("ready", [])),
        ({"description": "Refactor in/"}, ("ready", [("pdf-malformed", "warn")])),
        ({"description": "Read other.pdf"}, ("ready", [("reference-unresolved", "warn")])),
    ],
)
def test_each_block_has_a_narrow_way_out(project, keys, expected):
    project.add("malformed.pdf", "in/bad.pdf")
    assert verdict(project, **{"description": "Read in/bad.pdf", **keys}) == expected


def test_a_misspelt_code_is_refused(project):
    with pytest.raises(prespawn.UsageError, match=r'task.yaml:3: .*did you mean "pdf-restricted"'):
        verdict(project, severity={"pdf-restriced": "block"})


def test_paths_are_looked_for_in_the_workdir_then_beside_the_task(project):
    project.write("prespawn.yaml")
    for name in ("a.pdf", "tasks/a.pdf", "tasks/b.pdf"):
        project.add("good.pdf", name)
    report = prespawn.check(project.task("tasks/t.yaml", description="Read a.pdf and b.pdf"))
    assert [file.path for file in report.files] == ["a.pdf", "tasks/b.pdf"]


def test_odd_things_on_disk_get_a_finding_and_never_a_hang(project):
    os.mkfifo("pipe.pdf")
    Path("device.pdf").symlink_to("/dev/zero")
    Path("dangling.pdf").symlink_to("nowhere")
    Path("loop.pdf").symlink_to("loop.pdf")
    with open("huge.pdf", "wb") as sparse:
        sparse.truncate(3 * 1024**3)
    names = ["pipe.pdf", "device.pdf", "dangling.pdf", "loop.pdf", "huge.pdf"]
    codes = ["file-unreadable", "file-unreadable", "file-missing", "file-unreadable", "file-too-large"]
    assert project.check(attachments=names).codes == codes


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_a_file_without_read_permission_is_unreadable(project):
    project.add("good.pdf").chmod(0)
    assert project.check(attachments="good.pdf").codes == ["file-unreadable"]


@pytest.mark.parametrize("name", ["-rf.pdf", "a b; touch x.pdf", "$(touch x).pdf", "line\nbreak.pdf", "caf\udce9'.pdf"])
def test_a_name_is_one_word_in_a_fix_and_never_a_flag(project, name):
    project.add("good.pdf", name)
    words = subprocess.run(["bash", "-c", f"printf '%s\\0' {prespawn.shell_word(name)}"], capture_output=True).stdout
    (word,) = os.fsdecode(words).split("\0")[:-1]
    assert os.path.samefile(word, name) and not word.startswith("-")


def test_names_that_are_not_utf8_survive_the_report_and_the_ledger(project):
    project.add("malformed.pdf", "in/caf\udce9\n.pdf")
    assert project.check(attachments="in").json["findings"][0]["path"] == "in/caf\udce9\n.pdf"
    assert "in/caf\\udce9\\n.pdf" in project.cli("show", "task").stdout


def test_several_tasks_give_a_line_each_and_the_worst_exit_code(project):
    project.task("a.yaml")
    project.task("b.yaml", attachments="gone.pdf")
    project.write("c.yaml", "nonsense: 1")
    assert project.cli("check", "a.yaml", "b.yaml").returncode == 3
    done = project.cli("check", "c.yaml", "b.yaml", "--format", "json", "a.yaml")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["blocked_on_input", "ready"]
    assert done.returncode == 2 and "c.yaml:1" in done.stderr


def test_static_counts_other_tasks_outputs_as_present_and_records_nothing(project):
    project.task("make.yaml", outputs="build/report.pdf")
    project.task("use.yaml", attachments="build/report.pdf")
    assert project.cli("check", "--static", "make.yaml", "use.yaml").returncode == 0
    assert project.cli("check", "--static", "use.yaml").returncode == 3
    assert not os.path.exists(os.environ["PRESPAWN_STATE_DIR"])


def test_a_wrapper_needs_no_yaml(project):
    project.add("good.pdf")
    flags = "check --prompt - --policy documents-as-text --addendum-file addendum.txt --format json"
    report = project.cli(*shlex.split(flags), stdin="Read good.pdf").json
    assert report["task"] == prespawn.check(prompt="Read good.pdf").task != prespawn.check(prompt="Other").task
    assert report["files"][0]["sidecar"] in (project.root / "addendum.txt").read_text() == report["addendum"]


def test_a_large_description_and_a_large_folder_get_a_verdict(project):
    data = project.add("good.png", "many/0.png").read_bytes()
    for number in range(1, 2000):
        project.write(f"many/{number}.png", data)
    description = "Nothing to see in this sentence. " * 32_000 + "Read gone.pdf."
    report = prespawn.check(prompt=description, attach="many", policy="strict-inputs")
    assert len(report.files) == 2000 and "gone.pdf" in [finding.path for finding in report.findings]


def test_a_folder_stands_for_the_task_files_in_it(project):
    project.task("prespawn.yaml", model="claude-sonnet-4-5")
    project.task("tasks/make.yaml", outputs=["chart.png"])
    project.task("tasks/later/use.yml", attachments=["chart.png"])
    done = project.cli("check", "--static", ".")
    assert (done.returncode, done.stdout.count(": ready")) == (0, 2)
    project.write("empty/notes.txt")
    assert "holds no .yaml file" in project.cli("check", "empty").stderr


@pytest.mark.parametrize(("attachment", "code"), [("out/*.pdf", 0), ("out/", 0), ("out/*.png", 3)])
def test_static_matches_a_glob_or_a_folder_against_other_tasks_outputs(project, attachment, code):
    tasks = (project.task("a.yaml", outputs=["out/a.pdf"]), project.task("b.yaml", attachments=[attachment]))
    assert project.cli("check", "--static", *tasks).returncode == code


def test_a_flood_of_unresolved_names_is_counted(project):
    findings = prespawn.check(prompt=" ".join(f"{number}.pdf" for number in range(1500))).findings
    assert len(findings) == 1001 and findings[-1].message.endswith("499 more")


@pytest.mark.parametrize(
    ("keywords", "warns"),
    [
        ({"workdir": "other"}, True),
        ({"workdir": "other/below"}, True),
        ({"workdir": "other", "policy": "other/prespawn.yaml"}, False),
        ({"workdir": "plain"}, False),
    ],
)
def test_a_project_file_in_the_workdir_that_is_not_in_force_is_named(project, keywords, warns):
    project.task("prespawn.yaml", model=MODEL)
    project.task("other/prespawn.yaml", forbid_tool_on_extension=[".pdf"], timeout=60)
    project.write("other/below/notes.txt")
    project.write("plain/notes.txt")
    report = prespawn.check(prompt="Go.", **keywords)
    assert (report.status, [finding.code for finding in report.findings]) == ("ready", ["project-file-ignored"] * warns)
    assert "Do not read .pdf files" in report.addendum or not warns
