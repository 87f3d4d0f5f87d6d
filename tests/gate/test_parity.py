"""One table of files and policies, and the same answer from every way of asking."""

import json

import pytest

import prespawn
from prespawn import Guard
from tests.scripting import calls, in_any_folder, run, seen

SEES = {"model": "claude-sonnet-4-5"}
TEXT_ONLY = {"model": {"name": "local", "input": ["text"]}}
NO_PDFS = SEES | {"forbid_tool_on_extension": [".pdf"]}

# The fixture, the name that it gets, and the verdict: "pass", "text" for a sidecar in its place, or a finding's code.
CASES = {
    "a model that sees": (
        SEES,
        [
            ("good.pdf", "a.pdf", "pass"),
            ("good.webp", "shot", "pass"),
            ("truncated.pdf", "b.pdf", "pdf-truncated"),
            ("truncated.pdf", "download", "pdf-truncated"),
            ("web-page.pdf", "c.pdf", "file-type-mismatch"),
            ("encrypted.pdf", "d.pdf", "pdf-encrypted"),
        ],
    ),
    "a text-only model": (
        TEXT_ONLY,
        [
            ("good.png", "a.png", "model-no-images"),
            ("good.webp", "shot", "model-no-images"),
            ("good.png", "shot.2026-12-25", "model-no-images"),
            ("good.pdf", "a.pdf", "text"),
        ],
    ),
    "a rule": (
        NO_PDFS,
        [("good.pdf", "a.pdf", "text"), ("good.pdf", "report.v2", "text"), ("good.png", "a.png", "pass")],
    ),
    "a limit": (SEES | {"limits": {"pdf_pages": 1}}, [("good.pdf", "a.pdf", "pdf-too-many-pages")]),
    "candidates": (
        {"model": [TEXT_ONLY["model"], {"name": "claude-sonnet-4-5"}]},
        [("good.png", "a.png", "pass"), ("good.pdf", "a.pdf", "pass")],
    ),
    "copies": (
        SEES | {"convert": True, "limits": {"request_pages": 1, "pdf_pages": 50}},
        [("good.tiff", "a.tiff", "copy"), ("good.png", "a.png", "pass")],
    ),
    "a lowered severity": (SEES | {"severity": {"pdf-truncated": "warn"}}, [("truncated.pdf", "a.pdf", "pass")]),
}


def reason_in(stdout):
    return json.loads(stdout)["hookSpecificOutput"]["permissionDecisionReason"] if stdout else None


def verdict_of_check(report, name):
    for finding in report["findings"]:
        if finding["path"] == name and finding["severity"] == "block":
            return finding["code"]
    (file,) = (file for file in report["files"] if file["path"] == name)
    if file["copies"]:
        return "copy"
    return "text" if file["sidecar"] else "pass"


@pytest.mark.parametrize(("policy", "rows"), CASES.values(), ids=CASES)
def test_check_the_gate_hook_explain_and_a_guard_agree(project, policy, rows):
    for fixture, name, _ in rows:
        project.add(fixture, name)
    attachments = [name for _, name, _ in rows]
    report = project.check(attachments=attachments, **policy).json
    if report["status"] == "ready":  # the inputs then choose among the candidates
        policy = policy | {"attachments": attachments}
    reads = [calls("Read", file_path=name) for _, name, _ in rows]
    run(project, reads, **policy)
    with Guard("task.yaml") as guard:
        guarded = [guard.before_tool("Read", {"file_path": name}).reason for name in attachments]
    for (_, name, verdict), (_, event), answer, in_guard in zip(
        rows, reads, seen(project, "reply"), guarded, strict=True
    ):
        at_the_gate = reason_in(answer["reply"])
        hooked = project.cli("hook", "custom", "--task", "task.yaml", stdin=json.dumps(event))
        explained = project.cli("explain", "task.yaml", "Read", name, "--format", "json")
        assert verdict_of_check(report, name) == verdict
        assert (at_the_gate is None) == (verdict == "pass"), name
        assert explained.json["reason"] == in_guard == at_the_gate
        assert in_any_folder(reason_in(hooked.stdout)) == in_any_folder(at_the_gate)


@pytest.mark.parametrize(
    ("client", "tool", "fixture", "verdict"),
    [
        ("codex", "view_image", "good.pdf", "text"),
        ("codex", "view_image", "good.png", "pass"),
        ("claude", "Read", "good.pdf", "pass"),
        ("claude", "Read", "good.docx", "text"),
        ("claude", "Read", "good.tiff", "copy"),
        ("qwen", "read_file", "good.tiff", "copy"),
    ],
)
def test_check_hook_explain_and_convert_agree_on_what_a_client_opens(project, client, tool, fixture, verdict):
    name = project.add(fixture).name
    report = project.check(attachments=[name], extends=[client], convert=True, **SEES).json
    event = calls(tool, file_path=name)[1]
    hooked = reason_in(project.cli("hook", client, "--task", "task.yaml", stdin=json.dumps(event)).stdout)
    explained = project.cli("explain", "task.yaml", tool, name, "--format", "json").json["reason"]
    (converted,) = prespawn.convert(name, agent=client, to="out", **SEES).files
    assert verdict_of_check(report, name) == verdict
    assert in_any_folder(hooked) == in_any_folder(explained)
    assert (hooked is None) == (not converted.copies) == (verdict == "pass")


def test_run_a_guard_and_classify_verify_alike(project, monkeypatch):
    monkeypatch.setenv("BANK_PW", "hunter-two")
    keys = {
        "password_env": {"*.pdf": "BANK_PW"},
        "model": {"name": "m", "env": {"X": "c"}},
        "verify": {"test_command": 'echo "pw=[$BANK_PW] x=[$X] m=[$PRESPAWN_MODEL]"; exit 1', "test_globs": ["*"]},
    }
    assert run(project, [], **keys).record["evidence"].endswith("pw=[] x=[c] m=[m]")
    with Guard("task.yaml") as guard:
        pass
    assert guard.record.evidence.endswith("pw=[] x=[c] m=[m]")
    classified = prespawn.classify(project.write("out", "Done."), 0, id="task")
    assert classified.failure_class == "verify-failed" and "pw=[] " in classified.evidence


def test_the_shell_is_held_to_a_files_content_too(project):
    project.add("good.webp", "shot")
    project.task(**TEXT_ONLY)
    assert project.cli("explain", "task.yaml", "shell", "cat shot", "--format", "json").json["decision"] == "deny"
    assert project.cli("explain", "task.yaml", "shell", "ls -l shot", "--format", "json").json["decision"] == "pass"
