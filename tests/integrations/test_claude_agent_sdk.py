import asyncio
import sys
from pathlib import Path

import pytest

from tests.agents.stage import ADDENDUM, FORBID, IMAGE_BYTES, PDF_BYTES, refusal
from tests.integrations.api import CLAUDE, REFUSES_IMAGES, call, needs
from tests.integrations.scenarios import OWN_PROMPT, WARNING, ToolScenarios, task
from tests.project import REPOSITORY

needs("claude_agent_sdk")

import claude_agent_sdk
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher, query

from prespawn import Guard
from prespawn.integrations.claude_agent_sdk import guarded

# Named outright, so that no other copy on this machine is ever started.
BUNDLED = Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude"
SERVER = {"command": sys.executable, "args": [str(REPOSITORY / "tests/agents/mcp_server.py")]}


def run(guard=None, **options):
    """The result of a query."""

    async def messages(options):
        return [message async for message in query(prompt="Do the main task.", options=options)]

    usual = {"system_prompt": OWN_PROMPT, "allowed_tools": ["Bash", "mcp__files"], "permission_mode": "default"}
    options = ClaudeAgentOptions(model=CLAUDE, cli_path=BUNDLED, **usual | options)
    return asyncio.run(messages(guarded(options, guard) if guard else options))[-1]


class TestClaudeCode(ToolScenarios):
    model = CLAUDE
    screenshot = call("mcp__files__take_screenshot")

    def read(self, path):
        return call("Read", file_path=str(path))

    def build(self, module):
        return super().build(module) | {"name": "Bash"}

    def run(self, guard=None):
        result = run(guard, mcp_servers={"files": SERVER})
        if result.terminal_reason == "hook_stopped":
            guard.raise_if_stopped()
        return result.result


@pytest.mark.parametrize(
    "options",
    [
        {"system_prompt": {"type": "preset", "preset": "claude_code", "append": OWN_PROMPT}},
        {"system_prompt": {"type": "custom", "prompt": OWN_PROMPT}},
        {"system_prompt": {"type": "file", "path": "prompt.md"}},
        {"system_prompt": None, "extra_args": {"append-system-prompt": OWN_PROMPT}},
    ],
    ids=["preset", "custom", "file", "flag"],
)
def test_the_addendum_joins_each_kind_of_prompt(api, project, options):
    project.write("prompt.md", OWN_PROMPT)
    with Guard(task(system_prompt_addendum=ADDENDUM)) as guard:
        run(guard, **options)
    assert api.last.count(ADDENDUM) == api.last.count(OWN_PROMPT) == 1


def test_a_sub_agent_is_told_and_gated(api, project):
    pdf = project.add("good.pdf")
    delegate = call(
        "Agent", description="Read", prompt="Read it.", subagent_type="general-purpose", run_in_background=False
    )
    api.play(delegate, call("Read", file_path=str(pdf)))
    with Guard(task(system_prompt_addendum=ADDENDUM, max_rounds=1, **FORBID)) as guard:
        run(guard)
    assert OWN_PROMPT not in api.requests[1] and ADDENDUM in api.requests[1]
    assert not PDF_BYTES.search(api.sent)
    assert (guard.record.status, len(guard.record.attempts[0].denials)) == ("done", 1)


def test_the_users_hooks_and_permissions_still_hold(api, project):
    seen = []

    async def own_hook(event, *_):
        seen.append(event["tool_name"])
        return {}

    api.play(call("Write", file_path=str(project.root / "new.txt"), content="x"))
    with Guard(task()) as guard:
        run(guard, hooks={"PreToolUse": [HookMatcher(hooks=[own_hook])]})
    assert seen == ["Write"]
    assert not (project.root / "new.txt").exists()


def test_calls_that_claude_code_refuses_by_itself_make_a_loop(api, project):
    notes = str(project.write("notes.txt", "Nothing is new."))
    api.play(call("Read", file_path=notes), *[call("Edit", file_path=notes, old_string="absent", new_string="x")] * 5)
    with Guard(task()) as guard:
        assert run(guard, permission_mode="acceptEdits").terminal_reason == "hook_stopped"
    assert len(api.requests) == 4 and WARNING in api.last
    assert guard.record.failure_class == "agent-loop"


@pytest.mark.parametrize(
    "broken", ["prespawn.Guard.after_tool", "prespawn.runner.guard.calls.plain_output"], ids=["adapter", "guard"]
)
def test_a_fault_lets_no_result_pass_and_fails_the_run(api, monkeypatch, broken):
    def crash(*arguments, **keywords):
        raise RuntimeError("a mistake")

    monkeypatch.setattr(broken, crash)
    api.play(call("mcp__files__take_screenshot"))
    with Guard(task(), model_input="text") as guard:
        run(guard, mcp_servers={"files": SERVER})
    assert api.requests and not IMAGE_BYTES.search(api.sent)
    assert guard.record.failure_class == "wrapper-internal" and "a mistake" in guard.record.attempts[0].evidence


@pytest.mark.parametrize(
    ("refused_turns", "failure_class"),
    [([True], "api-error-auth"), ([True, False], None), ([False, True], "api-error-auth")],
)
def test_a_client_that_raises_nothing_is_judged_by_its_last_turn(api, refused_turns, failure_class):
    async def talk(guard):
        async with ClaudeSDKClient(guarded(ClaudeAgentOptions(model=CLAUDE, cli_path=BUNDLED), guard)) as client:
            for is_refused in refused_turns:
                api.play(rules=[refusal(".", 401, "authentication_error", "invalid x-api-key")] if is_refused else [])
                await client.query("Do the main task.")
                async for _ in client.receive_response():
                    pass

    with Guard(task()) as guard:
        asyncio.run(talk(guard))
    assert guard.record.failure_class == failure_class


def test_claude_code_gets_over_a_refused_image_by_itself(api):
    api.play(call("mcp__files__take_screenshot"), rules=[REFUSES_IMAGES])
    with Guard(task()) as guard:
        assert run(guard, mcp_servers={"files": SERVER}).result == "All done."
    assert guard.record.status == "done"


def test_a_run_that_reaches_max_turns_fails_though_the_client_raises_nothing(api):
    async def talk(guard):
        options = ClaudeAgentOptions(model=CLAUDE, cli_path=BUNDLED, allowed_tools=["Bash"], max_turns=2)
        async with ClaudeSDKClient(guarded(options, guard)) as client:
            await client.query("Do the main task.")
            async for _ in client.receive_response():
                pass

    api.play(*[call("Bash", command=f"echo {number}") for number in range(4)])
    with Guard(task()) as guard:
        asyncio.run(talk(guard))
    assert guard.record.failure_class == "agent-max-rounds"


def test_a_structured_answer_finishes_the_run(api):
    schema = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
    api.play(call("StructuredOutput", total=3))
    with Guard(task()) as guard:
        assert run(guard, output_format={"type": "json_schema", "schema": schema}).structured_output == {"total": 3}
    assert guard.record.status == "done"


@pytest.mark.parametrize(
    ("reads", "is_refused", "failure_class", "reached"),
    [
        (True, False, None, "original"),
        (True, True, "api-error-400-image", "no"),
        (False, False, "input-not-read", "no"),
    ],
)
def test_the_record_says_whether_the_input_arrived(api, project, reads, is_refused, failure_class, reached):
    image = project.add("good.png")
    rules = [refusal(IMAGE_BYTES.pattern, 400, "invalid_request_error", "Could not process image")] * is_refused
    api.play(*[call("Read", file_path=str(image))] * reads, rules=rules)
    with Guard(task(description="Do the main task.", attachments=[image.name])) as guard:
        run(guard, system_prompt=None)
    record = guard.record
    assert (record.failure_class, record.files[0].reached, record.answer) == (failure_class, reached, "All done.")
