import json

import pytest

from prespawn import ApiError, Dropped, Round, Started, ToolCall, ToolResult
from tests.builtin.agents.speech import (
    ADAPTERS,
    BROKEN,
    claude_calls,
    codex_runs,
    gemini_runs,
    hear,
    hook,
    only,
    outcomes,
)

MAKE = {"command": "make"}
READS = {
    "claude": hook("PreToolUse", "Read", {"file_path": "x.png"}),
    "codex": hook("PreToolUse", "view_image", {"path": "x.png"}),
    "gemini": hook("BeforeTool", "read_file", {"file_path": "x.png"}),
    "opencode": hook("tool.execute.before", input={"tool": "read"}, output={"args": {"filePath": "x.png"}}),
    "custom": hook("PreToolUse", "load_image", {"path": "x.png"}),
}


def context_of(reply):
    return reply and reply["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("name", READS)
def test_a_round_comes_before_its_call_and_a_pass_is_silence(name):
    agent = ADAPTERS[name]("Addendum")
    first, call = agent.read_hook(READS[name])
    assert (first, call.reads, call.cwd) == (Round(), ("x.png",), "/project")
    assert agent.answer_hook(READS[name], None) is None


@pytest.mark.parametrize("name", READS)
def test_a_denial_is_in_the_clients_own_form_and_carries_warnings(name):
    agent = ADAPTERS[name]()
    agent.warnings.append("Twice now.")
    reply = agent.answer_hook(READS[name], "No.")
    keys = ("decision", "reason") if name == "gemini" else ("permissionDecision", "permissionDecisionReason")
    assert [reply.get("hookSpecificOutput", reply)[key] for key in keys] == ["deny", "No.\n\nTwice now."]
    assert not agent.warnings


def test_a_warning_waits_for_an_event_that_can_carry_it():
    agent = ADAPTERS["gemini"]()
    agent.warnings.append("Twice now.")
    replies = [agent.answer_hook(hook(event), None) for event in ("BeforeModel", "AfterTool", "AfterTool")]
    assert list(map(context_of, replies)) == [None, "Twice now.", None]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ({}, "hook_event_name"),
        (hook("PreToolUse"), "tool_name"),
        (hook("PreToolUse", "Read", "x.pdf"), "not an object"),
        (READS["gemini"], "another agent"),
    ],
)
def test_a_garbled_event_is_refused(payload, cause):
    with pytest.raises(ValueError, match=cause):
        ADAPTERS["claude"]().read_hook(payload)


def test_an_unknown_event_means_nothing():
    assert ADAPTERS["claude"]().read_hook(hook("Notification")) == []


def test_the_model_is_the_main_agents():
    agent = ADAPTERS["claude"]()
    hear(agent, READS["claude"] | {"model": "main"}, READS["claude"] | {"model": "small", "agent_id": "a"})
    assert agent.reported_model == "main"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_resumed_session_is_told_the_addendum_only_if_it_lacks_it(name, project):
    addendum = 'Say "é".\nOnce.'
    for held, expected in (("other", addendum), (addendum, None)):
        transcript = project.write("session.jsonl", json.dumps({"text": held}, ensure_ascii=False))
        agent, start = ADAPTERS[name](addendum), hook("SessionStart", source="resume", transcript_path=str(transcript))
        assert agent.read_hook(start) == [Started(session_id="s", cwd="/project")]
        assert context_of(agent.answer_hook(start, None)) == expected
    assert context_of(agent.answer_hook(hook("SubagentStart", agent_id="a"), None)) == addendum


def test_claudes_prompt_attaches_the_images_and_text_that_it_mentions(project):
    for name in ("a b.png", "notes.txt", "x.pdf", "mail.txt"):
        project.write(name, "content")
    prompt = 'See @"a b.png", @notes.txt#L2, @x.pdf, @absent.png and me@mail.txt.'
    (call,) = ADAPTERS["claude"]().read_hook(hook("UserPromptSubmit", prompt=prompt, cwd=str(project.root)))
    assert (call.attached, call.reads) == (True, ("a b.png", "notes.txt"))


def test_geminis_prompt_attaches_what_it_has_inlined():
    prompt = "See @a.csv @b.png\n--- Content from referenced files ---\nContent from @a.csv:\n1,2\n"
    (call,) = ADAPTERS["gemini"]().read_hook(hook("BeforeAgent", prompt=prompt))
    assert (call.attached, call.reads) == (True, ("a.csv",))


def claude_turn(*call_ids, **fields):
    calls = [{"tool_name": "Bash", "tool_input": MAKE, "tool_use_id": call_id} for call_id in call_ids]
    events = [hook(event, **fields) | call for call in calls for event in ("PreToolUse", "PostToolUseFailure")]
    return [*events, hook("PostToolBatch", tool_calls=calls, **fields)]


def test_claudes_calls_up_to_the_end_of_a_batch_are_one_round():
    events = hear(ADAPTERS["claude"](), *claude_turn("a", "b", prompt_id="p"), *claude_turn("c", prompt_id="p"))
    a, b, c = (result.call.batch for result in only(ToolResult, events))
    assert a == b != c
    assert len(only(Round, events)) == 2


def test_an_older_claude_without_batches_still_has_rounds():
    assert len(only(Round, hear(ADAPTERS["claude"](), *claude_turn("a")[:-1], *claude_turn("b")[:-1]))) == 2


@pytest.mark.parametrize("stream_first", [True, False])
def test_a_round_is_reported_once_whichever_source_is_ahead(stream_first):
    stream = [claude_calls("a", "make"), claude_calls("b", "make", turn="m2")]
    hooks = [*claude_turn("a"), *claude_turn("b")]
    assert len(only(Round, hear(ADAPTERS["claude"](), *(stream + hooks if stream_first else hooks + stream)))) == 2


@pytest.mark.parametrize(("output", "failed"), [("<tool_use_error>No such text", True), ("Updated", False)])
def test_a_call_that_only_claudes_batch_reports_is_judged_by_its_output(output, failed):
    made = {"tool_name": "Edit", "tool_input": {}, "tool_use_id": "a", "tool_response": output}
    assert outcomes(hear(ADAPTERS["claude"](), hook("PostToolBatch", tool_calls=[made]))) == [("Edit", failed)]


def test_a_call_that_the_user_interrupted_says_so():
    (result,) = hear(ADAPTERS["claude"](), hook("PostToolUseFailure", "Bash", MAKE, is_interrupt=True))
    assert result.interrupted


class TestClaudesTranscript:
    def dropping(self, media):
        row = {"isApiErrorMessage": True, "apiError": "media_removed", "apiErrorParams": {"media": media}}
        return json.dumps(row, separators=(",", ":")) + "\n"

    @pytest.mark.parametrize(("stream", "modalities"), [([], ["pdf"]), ([claude_calls("a", "ls")], [])])
    def test_a_new_drop_is_reported_once_unless_the_stream_has_it(self, project, stream, modalities):
        transcript, agent = project.write("s.jsonl", self.dropping("image")), ADAPTERS["claude"]()
        hear(agent, hook("SessionStart", transcript_path=str(transcript)), *stream)
        transcript.write_text(self.dropping("image") + self.dropping("document"))
        assert [drop.modality for drop in only(Dropped, hear(agent, hook("Stop"), hook("Stop")))] == modalities

    def test_a_sub_agents_drop_comes_before_its_next_call(self, project):
        agent = ADAPTERS["claude"]()
        hear(agent, hook("SubagentStart", agent_id="a", transcript_path=str(project.root / "s.jsonl")))
        project.write("s/subagents/agent-a.jsonl", self.dropping("image"))
        assert list(map(type, hear(agent, READS["claude"] | {"agent_id": "a"}))) == [Dropped, ToolCall]


def test_opencodes_plugin_gives_the_status_that_its_text_output_lacks():
    error = {"name": "APIError", "data": {"message": "Overloaded", "statusCode": 529}}
    events = hear(ADAPTERS["opencode"](), hook("session.error", error=error))
    assert events == [ApiError(message="Overloaded", status=529, type="APIError", fatal=False)]


class TestCodex:
    def test_each_thread_gets_the_addendum_once_even_a_review_which_has_no_start(self):
        agent, prompt = ADAPTERS["codex"]("Addendum"), "UserPromptSubmit"
        events = [("SessionStart", "main"), (prompt, "main"), (prompt, "review"), (prompt, "main")]
        replies = [agent.answer_hook(hook(event, transcript_path=thread), None) for event, thread in events]
        assert list(map(context_of, replies)) == ["Addendum", None, "Addendum", None]

    def test_exit_codes_refused_patches_and_turns_come_from_the_rollout(self, project):
        rollout, agent = project.write("rollout.jsonl", "from before the resume\n"), ADAPTERS["codex"]()

        def after(*payloads, hears):
            with rollout.open("a") as file:
                file.writelines(json.dumps({"payload": payload}) + "\n" for payload in payloads)
            return hear(agent, *hears)

        called = {"type": "function_call"}
        events = [
            *after(hears=[hook("SessionStart", transcript_path=str(rollout))]),
            *after(called, hears=[hook("PreToolUse", "apply_patch", tool_use_id="a")]),
            *after(
                {"type": "custom_tool_call_output", "call_id": "a", "output": "verification failed"},
                hears=[hook("PreToolUse", "Bash", MAKE, tool_use_id="b")],
            ),
            *after(
                {"type": "item_completed", "item": {"id": "b", "status": "failed"}},
                hears=[*codex_runs("item", "make", "", 2), hook("PostToolUse", "Bash", MAKE, tool_use_id="b")],
            ),
            *after(
                {"type": "function_call_output", "call_id": "b", "output": "Process exited with code 2\nOutput:\n"},
                hears=[hook("PreToolUse", "Bash", MAKE, tool_use_id="c")],
            ),
        ]
        assert outcomes(events) == [("apply_patch", True), ("make", True)]
        assert len(only(Round, events)) == 3

    @pytest.mark.parametrize("stream", [[], codex_runs("item", "make", BROKEN, 2)], ids=["hooks alone", "with stream"])
    def test_without_a_rollout_a_result_is_still_reported_once(self, stream):
        before = hook("PreToolUse", "Bash", MAKE, tool_use_id="a")
        after = before | {"hook_event_name": "PostToolUse", "tool_response": BROKEN}
        events = hear(ADAPTERS["codex"](), before, *stream, after)
        assert (outcomes(events), len(only(Round, events))) == ([("make", True)], 1)


class TestGemini:
    def turn(self, tool="run_shell_command", inside=()):
        response = {"llmContent": "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n"}
        after = hook("AfterTool", tool, MAKE, tool_response=response)
        return [hook("BeforeModel"), hook("BeforeTool", tool, MAKE), *inside, after]

    def test_a_result_without_an_id_is_reported_once_and_without_its_trailer(self):
        events = hear(ADAPTERS["gemini"](), *self.turn(), *gemini_runs("a", "make", "no"))
        assert [(result.output, result.failed) for result in only(ToolResult, events)] == [("no", True)]
        assert len(only(Round, events)) == 1

    def test_calls_during_a_delegation_are_the_sub_agents(self):
        events = hear(ADAPTERS["gemini"](), *self.turn("invoke_agent", inside=self.turn()), *self.turn())
        assert [call.actor for call in only(ToolCall, events)] == [None, "sub-agent-1", None]
        assert len(only(Round, events)) == 2


def test_a_home_made_agent_may_send_the_call_alone_and_may_name_its_turns():
    agent, call = ADAPTERS["custom"](), {"tool_name": "run_command", "tool_input": MAKE}
    calls = [call, call, call | {"turn": "3"}, call | {"turn": "3"}]
    assert len(only(Round, [event for payload in calls for event in agent.read_hook(payload)])) == 3
