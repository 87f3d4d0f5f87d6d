"""What a new user does first works with each real client, and gives the agent no new power."""

import doctest
import json
import re
import shutil

import pytest

from tests.agents.clients import ALL, CLAUDE, GEMINI_TRUSTS, OPENCODE, QWEN, call
from tests.agents.stage import PDF_TEXT
from tests.project import FIXTURES, PRESPAWN, REPOSITORY

PATCH = "*** Begin Patch\n*** Add File: summary.md\n+Revenue rose.\n*** End Patch"
MODELS = {
    "claude": "claude-sonnet-5",
    "codex": "gpt-5.5",
    "gemini": "gemini-2.5-pro",
    "opencode": "claude-haiku-4-5",
    "pi": "anthropic/claude-haiku-4-5",
    "copilot": "claude-sonnet-4.5",
    "qwen": "qwen3-vl-plus",
}


def writes_summary(client, stage):
    path, text = str(stage.root / "summary.md"), "Revenue rose."
    return {
        "claude": call("Write", file_path=path, content=text),
        "codex": {"name": "apply_patch", "input": PATCH},
        "opencode": call("write", filePath=path, content=text),
        "pi": call("write", path=path, content=text),
        "copilot": call("create", path=path, file_text=text),
    }.get(client.name, call("write_file", file_path=path, content=text))


def run_task(stage):
    return stage.execute(*GEMINI_TRUSTS, *PRESPAWN, "run", "task.yaml", "--report", stage.scratch / "record.json")


def test_the_readmes_task_ends_done_on_the_model_that_it_names(stage):
    (task,) = re.findall(r"(?ms)^```yaml\n(.*?)^```", (REPOSITORY / "README.md").read_text())
    stage.write("task.yaml", task)
    stage.add("good.pdf", "reports/q3.pdf")
    sidecar = json.loads(stage.prespawn("check", "task.yaml", "--format", "json").stdout)["files"][0]["sidecar"]
    stage.script(CLAUDE.read_text(sidecar), writes_summary(CLAUDE, stage))
    run = run_task(stage)
    asked = json.loads(run.last)["model"]
    assert (run.record["status"], run.record["model"]) == ("done", asked)
    assert set(run.codes) <= {"model-unknown"}  # behind the scripted API's address, an alias might mean any model
    assert re.search(r"(?m)^model: (\S+)", task)[1] in asked and PDF_TEXT in run.last
    assert "retired" not in run.stderr


def test_the_tutorial_works_with_claude_code(stage):
    shutil.copytree(FIXTURES, stage.root / "fixtures")
    stand_ins = {r"/[\w/.-]+/sidecars/[\w/.-]+\.(?:txt|png|pdf)|inbox/invoice\.pdf": CLAUDE.read_text("{match}")}
    report = {r"into (report\.md)": call("Write", file_path=f"{stage.root}/{{match}}", content="Revenue rose.")}
    turns = [{"each": stand_ins | report}, {"text": "Done."}]
    page = (REPOSITORY / "docs/tutorial.md").read_text()
    stage.write("tasks/report.yaml", re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page):
        stage.replies(*turns, *turns)  # a batch here starts two agents at most
        run = stage.execute("bash", "-c", f"exec 2>&1; {command}")
        assert doctest.OutputChecker().check_output(shown, run.stdout, doctest.ELLIPSIS), command


@pytest.mark.parametrize("client", ALL)
def test_each_preset_writes_a_file_with_the_tasks_model(stage, client):
    stage.task(
        extends=[client.name], description="Write summary.md.", outputs=["summary.md"], model=MODELS[client.name]
    )
    stage.script(writes_summary(client, stage))
    run = run_task(stage)
    assert (run.record["status"], run.codes) == ("done", [])
    assert run.record["model"].endswith(MODELS[client.name].rpartition("/")[2])


@pytest.mark.parametrize(
    ("client", "file", "settings"),
    [
        (CLAUDE, ".claude/settings.json", {"permissions": {"deny": ["Read(./hr/**)"]}}),
        (QWEN, ".qwen/settings.json", {"permissions": {"deny": ["Read(./hr/**)"]}}),
        (OPENCODE, "opencode.json", {"permission": {"read": {"*": "allow", "hr/*": "deny"}}}),
    ],
    ids=["claude", "qwen", "opencode"],
)
@pytest.mark.parametrize(("folder", "is_given"), [("hr", False), ("docs", True)])
def test_no_text_is_made_of_a_file_that_the_client_refuses(stage, client, file, settings, folder, is_given):
    stage.write(file, json.dumps(settings))
    stage.add("good.docx", f"{folder}/pay.docx")
    read_any_text = {"each": {r"/[\w/.-]+/pay-docx-\w+\.txt": client.read_text("{match}")}}
    stage.replies({"calls": [client.shell(f"cat {folder}/pay.docx")]}, *[read_any_text] * is_given, {"text": "Done."})
    run = stage.wrapped(client.command())
    assert ("twelve percent" in run.sent) == bool(list(stage.home.rglob("pay-docx-*"))) == is_given


def test_a_sidecar_is_readable_when_only_an_administrators_rules_count(stage):
    stage.add("good.pdf")
    read_text = {"each": {r"/[\w/.-]+/good-pdf-\w+\.txt": CLAUDE.read_text("{match}")}}
    stage.replies(read_text, {"text": "Done."})
    command = CLAUDE.command("--managed-settings", '{"allowManagedPermissionRulesOnly": true}')
    assert PDF_TEXT in stage.wrapped(command, attachments=["good.pdf"], forbid_tool_on_extension=[".pdf"]).last
