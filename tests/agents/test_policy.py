"""The policy is a fact in each real client: shown by what the scripted API receives."""

import json
import re
from pathlib import Path

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, GEMINI, OPENCODE, WITH_HOOK_SETTINGS
from tests.agents.stage import ADDENDUM, PROMPT

PDF_BYTES = re.compile(r"JVBERi0|%PDF-1")  # in base64, or as `cat` shows them
PNG_BYTES = "iVBORw0KGgo"
PDF_TEXT = "Revenue rose by twelve percent"
GEMINI_TRUSTS = ["env", "GEMINI_CLI_TRUST_WORKSPACE=true"]  # or it ignores the project's settings
MCP_SERVER = str(Path(__file__).with_name("mcp_server.py"))
FORBID = {"forbid_tool_on_extension": [".pdf", ".png"]}


def read_everything(stage, client, *more):
    pdf, png, notes = stage.add("good.pdf"), stage.add("good.png"), stage.write("notes.txt", "Feed the axolotl.")
    stage.script(client.read_text(pdf), client.read_image(png), *map(client.read_text, [notes, *more]))


def sidecar_of_pdf(stage):
    stage.add("good.pdf")
    stage.task(attachments=["good.pdf"], **FORBID)
    return json.loads(stage.prespawn("check", "task.yaml", "--format", "json").stdout)["files"][0]["sidecar"]


@pytest.mark.parametrize("client", ALL)
def test_without_prespawn_the_bytes_arrive(stage, client):
    read_everything(stage, client)
    run = stage.alone(client.command())
    assert PDF_BYTES.search(run.last)
    assert PNG_BYTES in run.last


@pytest.mark.parametrize("client", ALL)
def test_forbidden_bytes_never_arrive_and_the_way_forward_does(stage, client):
    sidecar = sidecar_of_pdf(stage)
    read_everything(stage, client, sidecar)
    run = stage.wrapped(client.command(), enforce="require", **FORBID)

    assert (run.exit_code, run.record["status"]) == (0, "done")
    assert not PDF_BYTES.search(run.sent)
    assert PNG_BYTES not in run.sent
    assert run.last.count(ADDENDUM) == 1
    pdf_denial, png_denial = run.record["denials"]
    assert sidecar in pdf_denial["reason"]
    for denial in (pdf_denial, png_denial):
        assert json.dumps(denial["reason"].rstrip("."))[1:-1] in run.last
    assert PDF_TEXT in run.last
    assert "Feed the axolotl." in run.last


@pytest.mark.parametrize("client", ALL)
def test_with_no_rule_a_broken_file_is_kept_back_and_a_sound_one_is_not(stage, client):
    stage.script(client.read_image(stage.add("truncated.png")), client.read_image(stage.add("good.jpg")))
    run = stage.wrapped(client.command(stream=False))
    assert len(run.record["denials"]) == 1
    assert PNG_BYTES not in run.sent
    assert "image/jpeg" in run.last


@pytest.mark.parametrize("client", ALL)
def test_a_gate_that_cannot_be_reached_denies(stage, client):
    remove_socket = client.shell('find "${PRESPAWN_GATE%/*}" -type s -delete && touch removed')
    stage.script(remove_socket, client.read_image(stage.add("good.png")))
    run = stage.wrapped(client.command())
    assert (stage.root / "removed").exists()
    assert PNG_BYTES not in run.sent


@pytest.mark.parametrize(
    ("client", "tool"),
    [
        (CLAUDE, {"name": "mcp__files__read_file"}),
        (CODEX, {"name": "read_file", "namespace": "mcp__files"}),
        (GEMINI, {"name": "mcp_files_read_file"}),
        (OPENCODE, {"name": "files_read_file"}),
    ],
)
def test_an_mcp_tool_is_gated(stage, client, tool):
    servers = json.dumps({"mcpServers": {"files": {"command": "python3", "args": [MCP_SERVER]}}})
    stage.write(".gemini/settings.json", servers)
    stage.write("opencode.json", json.dumps({"mcp": {"files": {"type": "local", "command": ["python3", MCP_SERVER]}}}))
    flags = {
        CLAUDE: ["--mcp-config", servers, "--allowedTools", "mcp__files"],
        CODEX: ["-c", f'mcp_servers.files={{command="python3",args=["{MCP_SERVER}"],required=true}}'],
    }
    files = (stage.add("good.pdf"), stage.write("notes.txt", "Feed the axolotl."))
    stage.script(*({**tool, "input": {"path": str(file)}} for file in files))
    run = stage.wrapped([*GEMINI_TRUSTS, *client.command(*flags.get(client, ()))], **FORBID)
    assert len(run.record["denials"]) == 1
    assert not PDF_BYTES.search(run.sent)
    assert "Feed the axolotl." in run.last


@pytest.mark.parametrize("client", ALL)
def test_a_sub_agent_gets_the_addendum_and_is_gated(stage, client):
    in_sub_agent = f"^(?!.*{PROMPT})(?=.*Do one part)"
    rules = [
        {"if": f"{in_sub_agent}.*(tool_result|function_call_output|functionResponse)", "text": "Part done."},
        {"if": in_sub_agent, "calls": [client.read_image(stage.add("good.png"))]},
    ]
    stage.script(*client.delegate("Do one part."), rules=rules)
    run = stage.wrapped(client.command(), **FORBID)
    first = next(request for request in run.requests if re.search(in_sub_agent, request))
    assert first.count(ADDENDUM) == 1
    assert len(run.record["denials"]) == 1
    assert PNG_BYTES not in run.sent


@pytest.mark.parametrize(
    ("client", "flags", "prompt"),
    [(CLAUDE, [], "Describe @good.png"), (CODEX, ["-i", "good.png"], PROMPT), (OPENCODE, ["-f", "good.png"], PROMPT)],
)
def test_an_image_that_would_go_out_with_the_prompt_blocks(stage, client, flags, prompt):
    stage.add("good.png")
    assert PNG_BYTES in stage.alone(client.command(*flags), prompt).sent
    run = stage.wrapped(client.command(*flags), description=prompt, **FORBID)
    assert (run.exit_code, run.requests) == (3, [])


@pytest.mark.parametrize(
    ("client", "prompt"),
    [(CLAUDE, "'Explain @keys.pem'"), (GEMINI, "'Explain @keys.pem'"), (OPENCODE, "Go -f keys.pem")],
)
def test_a_file_that_only_the_prompt_hook_sees_is_refused(stage, client, prompt):
    stage.write("keys.pem", "The axolotl's key")
    command = " ".join(client.command()).replace("{prompt}", prompt)
    stage.write("start.sh", f'exec {command} "$@"')
    assert "axolotl" in stage.execute("bash", "start.sh").sent

    stage.task(description=PROMPT, forbid_tool_on_extension=[".pem"])
    run = stage.prespawn("run", "task.yaml", "--agent", client.name, "--", "bash", "start.sh")
    assert "axolotl" not in run.sent
    assert run.exit_code == 3
    assert "keys.pem" in run.stderr


@pytest.mark.parametrize("client", WITH_HOOK_SETTINGS)
def test_an_installed_hook_guards_without_the_wrapper(stage, client):
    sidecar = sidecar_of_pdf(stage)
    stage.task("prespawn.yaml", system_prompt_addendum=ADDENDUM, **FORBID)
    assert stage.prespawn("install", client.name).exit_code == 0
    read_everything(stage, client, sidecar)
    # These stand in for the trust that the user is told to give.
    flags = ["--dangerously-bypass-hook-trust", "--trust"] if client is CODEX else []
    stage.home.joinpath(".claude.json").write_text(
        json.dumps({"projects": {str(stage.root): {"hasTrustDialogAccepted": True}}})
    )
    run = stage.alone([*GEMINI_TRUSTS, *client.command(*flags)])

    assert not PDF_BYTES.search(run.sent)
    assert PNG_BYTES not in run.sent
    assert run.last.count(ADDENDUM) == 1
    assert PDF_TEXT in run.last
