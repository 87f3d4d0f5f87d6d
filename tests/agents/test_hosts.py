"""Real hosts, each driving a real client through a shim."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.agents.stage import PDF_TEXT, refusal
from tests.project import PRESPAWN

MODULES = Path(os.environ.get("PRESPAWN_TEST_AGENTS", ""), "node_modules").absolute()
SCRIPTS = Path(__file__).with_name("hosts")


def acpx(agent):
    client, arguments = agent.split(" ", 1)
    return client, [MODULES / ".bin/acpx", "--approve-all", "--agent", f"{{shim}} {arguments}", "exec", "{prompt}"]


def lines(command):
    client, *arguments = command.split()
    return client, [sys.executable, SCRIPTS / "lines.py", "{prompt}", "{shim}", *arguments]


HOSTS = {
    "claude-sdk-python": ("claude", [sys.executable, SCRIPTS / "claude_sdk.py", "{shim}", "{prompt}"]),
    "claude-sdk-typescript": ("claude", ["node", SCRIPTS / "sdks.mjs", MODULES, "claude", "{shim}", "{prompt}"]),
    "codex-sdk": ("codex", ["node", SCRIPTS / "sdks.mjs", MODULES, "codex", "{shim}", "{prompt}"]),
    "acpx-opencode": acpx("opencode acp"),
    "acpx-qwen": acpx("qwen --acp --model qwen3-coder-plus"),
    "acpx-copilot": acpx("copilot --acp --model gpt-5"),
    "acpx-gemini": acpx("gemini --acp --skip-trust --model gemini-2.5-pro"),
    "app-server": lines("codex app-server"),
    "pi-rpc": lines("pi --mode rpc --model anthropic/claude-sonnet-4-5"),
    "qwen-stream": lines("qwen --input-format stream-json --output-format stream-json --model qwen3-coder-plus"),
}
# A host may exit before the client that it has told to stop, and the end of the namespace would then kill that.
OUTLAST = '"$@"; while grep -qas "no-placeholder[s]" /proc/[0-9]*/cmdline; do sleep 0.1; done'


def ask(stage, host, prompt, *more):
    """The host's run, and the records in the ledger."""
    client, command = HOSTS[host]
    shim = stage.scratch / "shims" / client
    words = [str(word).replace("{shim}", str(shim)).replace("{prompt}", prompt) for word in command]
    write_shim = shlex.join([*PRESPAWN, "shim", client, str(shim.parent)])
    run = stage.execute("sh", "-c", f"{write_shim} >/dev/null; {OUTLAST}", "-", *words, *more)
    listed = stage.cli("status", "--format", "json", "--state-dir", ".git/prespawn").stdout
    return run, [json.loads(line) for line in listed.splitlines()]


@pytest.mark.parametrize("host", HOSTS)
def test_a_bad_input_costs_no_request_and_the_host_hears_why(stage, host):
    stage.add("encrypted.pdf")
    run, (record,) = ask(stage, host, "Summarise encrypted.pdf")
    heard = run.stdout + (run.stderr if host.startswith("acpx") else "")
    assert run.requests == []
    assert "blocked_on_input" in heard and "encrypted.pdf  pdf-encrypted" in heard
    assert (record["status"], record["files"][0]["path"]) == ("blocked_on_input", "encrypted.pdf")


@pytest.mark.parametrize("host", HOSTS)
def test_a_good_input_is_done(stage, host):
    stage.add("good.docx")
    run, (record,) = ask(stage, host, "Is good.docx a good name?")
    assert (record["status"], record["answer"], record["files"][0]["path"]) == ("done", "All done.", "good.docx")
    assert "Is good.docx a good name?" in run.sent and record["files"][0]["sidecar"] in run.sent


@pytest.mark.parametrize(
    "host", ["claude-sdk-python", "codex-sdk", "acpx-opencode", "acpx-copilot", "app-server", "pi-rpc"]
)
def test_a_failure_keeps_its_class_when_the_host_shuts_down(stage, host):
    stage.script(rules=[refusal("main task", 401, "authentication_error", "invalid x-api-key")])
    _, (record,) = ask(stage, host, "Do the main task.")
    assert (record["status"], record["failure_class"]) == ("failed", "api-error-auth")


@pytest.mark.parametrize("host", ["claude-sdk-python", "claude-sdk-typescript", "acpx-opencode"])
def test_the_host_hears_why_a_session_was_never_started(stage, host):
    stage.task("prespawn.yaml", attachments=["missing.pdf"])
    run, _ = ask(stage, host, "Do the main task.")
    heard = run.stdout + (run.stderr if host.startswith("acpx") else "")
    assert run.requests == [] and "missing.pdf  file-missing" in heard


def test_a_conversation_goes_on_after_a_block_with_the_hosts_own_rules(stage):
    stage.add("encrypted.pdf")
    stage.script({"name": "Bash", "input": {"command": "touch made"}})
    run, (record,) = ask(stage, "claude-sdk-python", "Summarise encrypted.pdf", "Then make a file.")
    assert run.stdout.startswith("error: prespawn: ") and run.stdout.endswith("answer: All done.\n")
    assert "encrypted.pdf" not in run.sent and "The host says no." in run.last
    assert record["status"] == "done" and "pdf-encrypted" in record["warnings"][0]


def test_the_model_is_told_of_a_later_prompts_sidecar_and_may_read_it(stage):
    stage.add("good.pdf")
    stage.task("prespawn.yaml", extends=["documents-as-text"])
    read = {"each": {r"/[\w/.-]+/sidecars/[\w/.-]+\.txt": {"name": "Read", "input": {"file_path": "{match}"}}}}
    stage.replies({"text": "Hello."}, read, {"text": "All done."})
    run, (record,) = ask(stage, "claude-sdk-python", "Hello.", "Summarise good.pdf")
    assert PDF_TEXT in run.last
    assert (record["status"], record["files"][0]["reached"]) == ("done", "text")
