"""The rows here have the shapes that Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72 write, less their bookkeeping."""

import copy
import json
import random

import pytest

from prespawn_builtin.agents.claude.transcript import repair as repair_claude
from prespawn_builtin.agents.codex.transcript import repair as repair_codex
from prespawn_builtin.agents.gemini.transcript import repair as repair_gemini
from tests.builtin.garbling import garbled

BOTH = ("image", "pdf")
PIXELS = "PIXELS" * 100
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}}
THINKING = {"type": "thinking", "thinking": "hm", "signature": "s"}


def claude_row(role, *blocks, **fields):
    return {"type": role, "message": {"role": role, "content": list(blocks)}, **fields}


READ = claude_row("user", {"type": "tool_result", "tool_use_id": "t1", "content": [IMAGE]})
CLAUDE = [
    {"type": "queue-operation", "operation": "dequeue"},
    claude_row("assistant", THINKING, uuid="1", parentUuid=None),
    claude_row("assistant", {"type": "tool_use", "id": "t1"}, uuid="2", parentUuid="1"),
    READ | {"uuid": "3", "parentUuid": "2", "toolUseResult": {"type": "image", "file": {"base64": PIXELS}}},
    {"type": "api-request-blob", "message": READ["message"]},
    claude_row("assistant", THINKING, uuid="4", parentUuid="3"),
    {
        "type": "attachment",
        "attachment": {"filename": "a.png", "content": {"type": "image", "file": {"base64": PIXELS}}},
    },
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": [IMAGE]}},
    {"type": "attachment", "attachment": {"type": "skill_listing", "content": "text"}},
]

INPUT_IMAGE = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXELS}"}
ATTACHED = {"type": "message", "role": "user", "content": [INPUT_IMAGE]}
CODEX = [
    {"type": "session_meta", "payload": {"id": "s"}},
    {"type": "response_item", "payload": ATTACHED},
    {"type": "response_item", "payload": {"type": "function_call", "call_id": "c"}},
    {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": [INPUT_IMAGE]}},
    {"type": "compacted", "payload": {"message": "summary", "replacement_history": [ATTACHED]}},
]

PARTS = [{"functionResponse": {"id": "c", "response": {}}}, {"inlineData": {"mimeType": "image/png", "data": PIXELS}}]
HEADER = {"sessionId": "s", "projectHash": "h"}
CALL = {"id": "1", "type": "gemini", "content": "", "toolCalls": [{"id": "c", "result": PARTS}]}
ANSWER = {"id": "2", "type": "user", "content": PARTS}
GEMINI = [
    HEADER,
    CALL,
    CALL,
    ANSWER,
    {"$set": {"messages": [CALL, ANSWER]}},
    {"$patch": {"id": "2", "content": PARTS}},
    {"$patch": {"updates": [{"id": "1", "toolCalls": CALL["toolCalls"]}]}},
]

TRANSCRIPTS = {
    "claude": (repair_claude, CLAUDE, 3),
    "codex": (repair_codex, CODEX, 2),
    "codex, forked after a compaction": (repair_codex, [CODEX[0], CODEX[-1], CODEX[-1]], 1),
    "gemini": (repair_gemini, GEMINI, 1),
    "gemini, as one object": (repair_gemini, [HEADER | {"messages": [CALL]}], 1),
}
each_transcript = pytest.mark.parametrize(("repair", "rows", "files"), TRANSCRIPTS.values(), ids=TRANSCRIPTS)


@each_transcript
def test_every_copy_goes_and_each_file_counts_once(repair, rows, files):
    original = copy.deepcopy(rows)
    repaired, count = repair(rows, BOTH)
    assert count == files
    assert "PIXELS" not in json.dumps(repaired)
    assert len(repaired) == len(rows)
    assert rows == original
    assert repair(repaired, BOTH) == (repaired, 0)


@each_transcript
def test_other_modalities_stay(repair, rows, files):
    assert repair(rows, ["pdf"]) == (rows, 0)


@each_transcript
def test_no_other_client_claims_it(repair, rows, files):
    assert [other(rows, BOTH) for other in {repair_claude, repair_codex, repair_gemini} - {repair}] == [None, None]


@each_transcript
def test_a_garbled_field_anywhere_is_no_crash(repair, rows, files):
    rng = random.Random(7)

    for _ in range(300):
        answer = repair(garbled(rows, rng), BOTH)
        assert answer is None or len(answer[0]) == len(rows)


def test_claudes_later_thinking_becomes_text_and_the_chain_of_rows_holds():
    rows, _ = repair_claude(CLAUDE, BOTH)
    assert rows[:3] == CLAUDE[:3]
    assert rows[3]["message"]["content"][0]["is_error"]
    assert rows[5] == claude_row("assistant", {"type": "text", "text": "[Thinking removed]"}, uuid="4", parentUuid="3")


def test_a_sub_agents_image_leaves_the_main_agents_thinking():
    thinking = claude_row("assistant", THINKING)
    rows, count = repair_claude([READ | {"isSidechain": True}, thinking], BOTH)
    assert (rows[1], count) == (thinking, 1)


def test_a_file_mentioned_to_claude_becomes_a_text_file():
    content = repair_claude(CLAUDE, BOTH)[0][6]["attachment"]["content"]
    assert (content["type"], content["file"]["filePath"]) == ("text", "a.png")
    assert content["file"]["content"].startswith("[Image removed")


def test_codexs_rows_keep_their_length_for_its_index():
    def lengths(rows):
        return [len(json.dumps(row, separators=(",", ":"))) for row in rows]

    assert lengths(repair_codex(CODEX, BOTH)[0]) == lengths(CODEX)
