"""The policy is a fact in each real client: shown by what the scripted API receives."""

import json
import re
from pathlib import Path

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, COPILOT, GEMINI, GEMINI_TRUSTS, OPENCODE, PI, QWEN, all_but
from tests.agents.stage import ADDENDUM, FORBID, IMAGE_BYTES, PDF_BYTES, PDF_TEXT, PROMPT


@pytest.mark.parametrize("client", [CLAUDE, GEMINI])
def test_with_no_rule_a_broken_file_is_kept_back_and_a_sound_one_is_not(stage, client):
    stage.script(client.read_image(stage.add("truncated.png")), client.read_image(stage.add("good.jpg")))
    run = stage.wrapped(client.command(stream=False))
    assert len(run.record["denials"]) == 1
    assert "iVBORw0KGgo" not in run.sent
    assert "image/jpeg" in run.last


@pytest.mark.parametrize("client", ALL)
def test_a_gate_that_cannot_be_reached_denies(stage, client):
    remove_socket = client.shell('find "${PRESPAWN_GATE%/*}" -type s -delete && touch removed')
    stage.script(remove_socket, client.read_text(stage.write("notes.txt", "Feed the axolotl.")))
    run = stage.wrapped(client.command())
    assert (stage.root / "removed").exists()
    assert "axolotl" not in run.sent
    assert run.sent.count("All done.") <= 1  # the model is not sent back to work; Qwen Code asks once more on the side


@pytest.mark.parametrize("client", ALL)
def test_an_mcp_tool_is_gated(stage, client):
    files = (stage.add("good.pdf"), stage.write("notes.txt", "Feed the axolotl."))
    stage.script(*(client.mcp_tool("read_file", path=str(file)) for file in files))
    run = stage.wrapped(client.command_with_mcp(stage), **FORBID)
    assert len(run.record["denials"]) == 1
    assert not PDF_BYTES.search(run.sent)
    assert "Feed the axolotl." in run.last


@pytest.mark.parametrize("client", all_but(PI))
def test_a_sub_agent_gets_the_addendum_and_is_gated(stage, client):
    in_sub_agent = f"^(?!.*{PROMPT})(?=.*Do one part)"
    a_result = 'tool_result|"role":"tool"|function_call_output|functionResponse'
    rules = [
        {
            "if": f"{in_sub_agent}.*({a_result})",
            "text": "Part done.",
        },
        {"if": in_sub_agent, "calls": [client.read_image(stage.add("good.png"))]},
    ]
    stage.script(*client.delegate("Do one part."), rules=rules)
    run = stage.wrapped(client.command(), **FORBID)
    first, second, *_ = (request for request in run.requests if re.search(in_sub_agent, request))
    assert (first.count(ADDENDUM), second.count(ADDENDUM)) == (0 if client is QWEN else 1, 1)
    assert len(run.record["denials"]) == 1
    assert not IMAGE_BYTES.search(run.sent)


@pytest.mark.parametrize(
    ("client", "flags", "prompt"),
    [
        (CLAUDE, [], "Describe @good.png"),
        (CODEX, ["-i", "good.png"], PROMPT),
        (OPENCODE, ["-f", "good.png"], PROMPT),
        (PI, ["@good.png"], PROMPT),
        (COPILOT, ["--attachment", "good.png"], PROMPT),
        (QWEN, [], "Describe @good.png"),
    ],
)
def test_an_image_that_would_go_out_with_the_prompt_blocks(stage, client, flags, prompt):
    stage.add("good.png")
    assert IMAGE_BYTES.search(stage.alone(client.command(*flags), prompt).sent)
    run = stage.wrapped(client.command(*flags), description=prompt, **FORBID)
    assert (run.exit_code, run.requests) == (3, [])


@pytest.mark.parametrize(
    ("client", "prompt"),
    [
        (CLAUDE, "'Explain @keys.pem'"),
        (GEMINI, "'Explain @keys.pem'"),
        (OPENCODE, "Go -f keys.pem"),
        (PI, "Go @keys.pem"),
        (QWEN, "'Explain @keys.pem'"),
    ],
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


@pytest.mark.parametrize("client", ALL)
def test_an_installed_hook_guards_without_the_wrapper(stage, client):
    sidecar = stage.sidecar_of_pdf_from_a_hook()
    stage.task("prespawn.yaml", system_prompt_addendum=ADDENDUM, **FORBID)
    assert stage.prespawn("install", client.name).exit_code == 0
    reads = [
        {"calls": [client.read_text(stage.add("good.pdf"))]},
        {"calls": [client.read_image(stage.add("good.png"))]},
    ]
    stage.replies(*reads, {"each": {r"/[\w/.-]+/good-pdf-\w+\.txt": client.read_text("{match}")}}, {"text": "Done."})
    # These stand in for the trust that the user is told to give.
    trusting = {CODEX: "--dangerously-bypass-hook-trust --trust", PI: "--approve", COPILOT: "--trust-folder"}
    flags = trusting.get(client, "").split()
    if client is COPILOT:  # no setting can make the sidecars readable
        flags += ["--add-dir", str(Path(sidecar).parent)]
    stage.home.joinpath(".claude.json").write_text(
        json.dumps({"projects": {str(stage.root): {"hasTrustDialogAccepted": True}}})
    )
    run = stage.alone([*GEMINI_TRUSTS, *client.command(*flags)])

    assert not PDF_BYTES.search(run.sent)
    assert not IMAGE_BYTES.search(run.sent)
    assert run.last.count(ADDENDUM) == 1
    assert PDF_TEXT in run.last
