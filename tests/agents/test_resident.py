"""What the background gate adds to an installed hook, with each real client."""

import json
import shlex
import shutil

import pytest

from tests.agents.clients import ALL, CODEX, COPILOT, GEMINI_TRUSTS, PI
from tests.agents.stage import FORBID, PDF_BYTES, PDF_TEXT, PROMPT, Stage
from tests.project import PRESPAWN

# These stand in for the trust that the user is told to give.
TRUSTING = {CODEX: "--dangerously-bypass-hook-trust --trust", PI: "--approve", COPILOT: "--trust-folder"}


def trusted_command(stage, client):
    trusted = {"projects": {str(stage.root): {"hasTrustDialogAccepted": True}}}
    stage.write("../home/.claude.json", json.dumps(trusted))
    words = client.command(*TRUSTING.get(client, "").split())
    return [*GEMINI_TRUSTS, *(word.replace("{prompt}", PROMPT) for word in words)]


@pytest.mark.parametrize("client", ALL)
def test_an_installed_hook_warns_of_a_loop_and_records_its_denials(stage, client):
    stage.task("prespawn.yaml", **FORBID)
    assert stage.prespawn("install", client.name).exit_code == 0
    build = client.shell(stage.failing_build("absent"))
    stage.script(client.read_text(stage.add("good.pdf")), build, build, client.shell("true"))
    uninstall = shlex.join([*PRESPAWN, "uninstall", client.name])
    run = stage.execute("bash", "-c", f"{shlex.join(trusted_command(stage, client))} && {uninstall}")

    assert run.exit_code == 0
    assert not PDF_BYTES.search(run.sent)
    assert run.last.count("failed the same way 2 times") == 1
    (attempt,) = json.loads(stage.prespawn("show", f"hook-{client.name}", "--format", "json").stdout)["attempts"]
    assert [denial["path"] for denial in attempt["denials"]] == ["good.pdf"]
    assert len(attempt["warnings"]) == 1


@pytest.mark.parametrize("client", [client for client in ALL if client is not COPILOT])  # no setting grants it a folder
def test_a_portable_hook_works_from_the_first_session_in_a_teammates_checkout(stage, client):
    first = Stage(stage.scratch / "first")
    first.task("prespawn.yaml", **FORBID)
    assert first.prespawn("install", client.name, "--portable").exit_code == 0
    shutil.copytree(first.root, stage.root, dirs_exist_ok=True)
    shutil.rmtree(first.scratch)
    read_text = {"each": {r"/[\w/.-]+/good-pdf-\w+\.txt": client.read_text("{match}")}}
    stage.replies({"calls": [client.read_text(stage.add("good.pdf"))]}, read_text, {"text": "Done."})
    run = stage.execute(*trusted_command(stage, client))
    assert PDF_TEXT in run.last and not PDF_BYTES.search(run.sent)
