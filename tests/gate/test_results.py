"""What each client is told when a tool's result holds unsupported media. tests/agents shows that they obey it."""

import base64
import json

import pytest

from prespawn.gate.hook import answer_event
from prespawn.state.host import Host
from tests.project import FIXTURES

PNG = base64.b64encode((FIXTURES / "files/good.png").read_bytes()).decode()
TEXT = {"type": "text", "text": "The page is open."}
MCP_IMAGE = {"type": "image", "mimeType": "image/png", "data": PNG}
ATTACHMENT = {"type": "file", "mime": "image/png", "url": f"data:image/png;base64,{PNG}"}


def after(response, tool="mcp__web__shoot", name="PostToolUse"):
    return {"hook_event_name": name, "tool_name": tool, "tool_input": {}, "tool_response": response}


def opencode(**output):
    return {"hook_event_name": "tool.execute.after", "input": {"tool": "web_shoot", "args": {}}, "output": output}


EVENTS = {
    "claude": after([TEXT, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}]),
    "codex": after({"content": [TEXT, MCP_IMAGE]}),
    "gemini": after({"llmContent": [TEXT, {"inlineData": {"mimeType": "image/png", "data": PNG}}]}, name="AfterTool"),
    "opencode": opencode(content=[TEXT, MCP_IMAGE]),
    "custom": after([TEXT, MCP_IMAGE]),
}


def reply(project, agent, event, **keys):
    project.task("prespawn.yaml", **keys)
    data = json.dumps(event | {"cwd": str(project.root)}).encode()
    return json.loads(answer_event(agent, data, None, {}, Host.this_process()) or "null")


@pytest.mark.parametrize("agent", EVENTS)
def test_a_screenshot_is_withheld_from_a_text_only_model_and_from_no_other(project, agent):
    assert reply(project, agent, EVENTS[agent], model={"input": ["text", "image"]}) is None
    answer = reply(project, agent, EVENTS[agent], model={"input": ["text"]})
    if agent in ("codex", "gemini"):
        assert answer["decision"] == {"codex": "block", "gemini": "deny"}[agent]
        assert answer["reason"].startswith("The page is open.\n[Image withheld")
    else:
        output = answer["hookSpecificOutput"]["updatedToolOutput"]
        kept, note = output["content"] if agent == "opencode" else output
        assert kept == TEXT and note["text"].startswith("[Image withheld")
    assert PNG not in str(answer) and "allow" not in str(answer)


def test_a_client_that_takes_only_text_is_told_where_the_copy_is(project):
    reason = reply(project, "codex", EVENTS["codex"], convert=True, limits={"image_side": 16})["reason"]
    with open(json.loads(reason.rpartition("tools: ")[2]), "rb") as copy:
        assert "Image converted" in reason and copy.read(4) == b"\x89PNG"


def test_opencodes_attachments_stay_files(project):
    event = opencode(output="Fetched.", attachments=[ATTACHMENT])
    answer = reply(project, "opencode", event, convert=True, limits={"image_side": 16})
    result = answer["hookSpecificOutput"]["updatedToolOutput"]
    assert result["output"].startswith("Fetched.\n[Image converted")
    assert [(file["type"], file == ATTACHMENT) for file in result["attachments"]] == [("file", False)]


@pytest.mark.parametrize(("tool", "key"), [("Bash", "stdout"), ("Read", "file")])
def test_a_crash_withholds_the_result_in_a_shape_that_claude_code_takes(project, tool, key):
    project.write("bad.py", "from prespawn import hookimpl\n@hookimpl\ndef prespawn_post_tool_use():\n 1 / 0")
    answer = reply(project, "claude", after({"stdout": "secret"}, tool), plugins=["bad.py"])
    assert "ZeroDivisionError" in str(answer["hookSpecificOutput"]["updatedToolOutput"][key])
