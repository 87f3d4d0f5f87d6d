"""What the adapters assume of the clients' settings and limits holds for the real ones."""

import json
import re

import pytest

from tests.agents.clients import CLAUDE, CODEX
from tests.agents.stage import ADDENDUM, PROMPT
from tests.project import PRESPAWN

LONG = "".join(f"Rule {number}: be kind.\n" for number in range(1200))
IN_SUB_AGENT = f"^(?!.*{PROMPT})(?=.*Do one part)"


def rules_in(request):
    return sorted(map(int, re.findall(r"Rule (\d+): be kind", request)))


@pytest.mark.parametrize("client", [CLAUDE, CODEX])
def test_a_long_addendum_arrives_whole_in_the_main_agent_and_a_sub_agent(stage, client):
    stage.script(*client.delegate("Do one part."), rules=[{"if": IN_SUB_AGENT, "text": "Part done."}])
    run = stage.wrapped(client.command(), system_prompt_addendum=LONG, enforce="require")
    (delegated,) = (request for request in run.requests if re.search(IN_SUB_AGENT, request))
    assert rules_in(delegated) == rules_in(run.requests[0]) == list(range(1200))


def test_a_resumed_claude_session_gets_a_long_addendum_whole_and_once(stage):
    stage.alone(CLAUDE.command())
    for _ in range(2):
        run = stage.wrapped(CLAUDE.command("--continue"), system_prompt_addendum=LONG)
        assert rules_in(run.last) == list(range(1200))


def test_claude_is_gated_where_plugins_are_forbidden(stage):
    own = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch own-hook-ran"}]}]}}
    stage.script(CLAUDE.read_image(stage.add("good.png")))
    command = CLAUDE.command("--managed-settings", '{"disableSideloadFlags": true}', "--settings", json.dumps(own))
    run = stage.wrapped(command, forbid_tool_on_extension=[".png"], enforce="require")
    assert (run.exit_code, len(run.record["denials"]), run.last.count(ADDENDUM)) == (0, 1, 1)
    assert (stage.root / "own-hook-ran").exists()


@pytest.mark.parametrize(
    "command",
    [
        "env ANTHROPIC_DEFAULT_MODEL=glm-5 claude -p {prompt}",
        "env ANTHROPIC_DEFAULT_OPUS_MODEL=glm-5 claude -p {prompt}",
        "env ANTHROPIC_DEFAULT_SONNET_MODEL=glm-5 claude -p {prompt} --model opusplan",
        "claude -p {prompt} --agent reviewer",
        "codex exec --trust {prompt}",
    ],
)
def test_the_model_that_is_judged_is_the_one_that_is_asked(stage, command):
    stage.write(".claude/agents/a.md", "---\nname: reviewer\ndescription: Reviews\nmodel: glm-5\n---\nReview.")
    stage.write(".codex/config.toml", 'model = "glm-5"')
    run = stage.wrapped(command.split(), attachments=[stage.add("good.png").name])
    assert (run.codes, run.requests) == (["model-no-images"], [])
    assert re.search(r'"model": ?"glm-5"', stage.alone(command.split()).last)


def test_an_image_is_kept_from_a_text_only_sub_agent_alone(stage):
    read = CLAUDE.read_image(stage.add("good.png"))
    rules = [{"if": f"{IN_SUB_AGENT}.*tool_result", "text": "Part done."}, {"if": IN_SUB_AGENT, "calls": [read]}]
    stage.script(*CLAUDE.delegate("Do one part."), read, rules=rules)
    run = stage.wrapped(["env", "CLAUDE_CODE_SUBAGENT_MODEL=glm-5", *CLAUDE.command()])
    assert len(run.record["denials"]) == 1
    assert [json.loads(request)["model"] for request in run.requests if "iVBORw0KGgo" in request] == [
        "claude-sonnet-4-5"
    ]


@pytest.mark.parametrize(
    "command", ["claude -p", "codex exec", "gemini --skip-trust -m gemini-2.5-pro", "opencode run"]
)
def test_a_piped_prompt_is_checked_and_reaches_the_model(stage, command):
    stage.add("good.pdf")
    pipe = ["sh", "-c", 'echo "Summarise good.pdf" | "$@"', "sh"]
    run = stage.execute(*pipe, *PRESPAWN, "run", "--report", stage.scratch / "record.json", "--", *command.split())
    assert [file["path"] for file in run.record["files"]] == ["good.pdf"]
    assert run.record["failure_class"] == "input-not-read"  # the scripted model only answers
    assert "Summarise good.pdf" in run.last
