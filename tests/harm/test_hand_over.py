"""prespawn gives the agent the text of no file that its client would have kept from it."""

import json
import subprocess
import sys

import pytest

import prespawn
from tests.project import PRESPAWN
from tests.scripting import calls, run, seen

HOOK = {"hooks": {"PreToolUse": [{"matcher": "Read|Grep", "hooks": [{"type": "command", "command": "./mine"}]}]}}
POLICY = '[[rule]]\ntoolName = "read_file"\nargsPattern = "hr/"\ndecision = "deny"\n'

# For each client, a file that keeps hr/pay.docx from it, and whether that leaves docs/open.docx free.
SETTINGS = [
    *(
        ("claude", ".claude/settings.json", {"permissions": {kind: [f"Read({glob})"]}}, True)
        for kind, glob in [("deny", "./hr/**"), ("ask", "/hr"), ("deny", "**/PAY.*"), ("deny", "hr/{pay,tax}.docx")]
    ),
    ("claude", ".claude/settings.local.json", {"permissions": {"deny": ["Read"]}}, False),
    ("claude", ".claude/settings.json", HOOK, False),
    ("gemini", ".geminiignore", "hr/\n", True),
    ("gemini", ".gemini/policies/mine.toml", POLICY, False),
    ("qwen", ".qwen/settings.json", {"permissions": {"deny": ["Read(./hr/**)"]}}, True),
    ("qwen", ".qwenignore", "/hr\n", True),
    ("opencode", "opencode.json", {"permission": {"read": {"*": "allow", "hr/*": "deny"}}}, True),
    ("copilot", ".github/copilot/settings.json", {"permissions": {"deny": ["read(hr/**)"]}}, True),
    ("pi", ".pi/extensions/mine.js", "", False),
]


@pytest.fixture(autouse=True)
def documents(project):
    project.add("good.docx", "work/hr/pay.docx")
    project.add("good.docx", "work/docs/open.docx")
    project.add("good.docx", "outside.docx")


def gets_text(project, path, **keys):
    task = project.task("work/task.yaml", **keys)
    reason = project.cli("explain", task, "shell", f"cat {path}", "--format", "json").json["reason"]
    return "Read its text" in reason


@pytest.mark.parametrize(("client", "file", "content", "others_are_free"), SETTINGS)
def test_a_clients_own_rules_hold(project, client, file, content, others_are_free):
    project.write(f"work/{file}", content if isinstance(content, str) else json.dumps(content))
    assert not gets_text(project, "hr/pay.docx", extends=[client])
    assert gets_text(project, "docs/open.docx", extends=[client]) == others_are_free


@pytest.mark.parametrize(
    ("agent", "path", "is_given"),
    [
        (["claude", "--disallowedTools", "Bash(rm *),Read(./hr/**)"], "hr/pay.docx", False),
        (["claude", "--input-format", "stream-json"], "docs/open.docx", False),
        (["claude"], "../outside.docx", False),
        (["claude", "--add-dir", ".."], "../outside.docx", True),
        (["codex", "exec"], "../outside.docx", True),
        (["my-agent"], "../outside.docx", False),
        (["my-agent"], "link.docx", False),
    ],
)
def test_the_command_decides_too(project, agent, path, is_given):
    (project.root / "work/link.docx").symlink_to("../outside.docx")
    assert gets_text(project, path, agent=agent) == is_given


def test_the_tasks_own_input_is_given_but_not_a_folder_that_it_mentions(project):
    project.write("work/.claude/settings.json", json.dumps({"permissions": {"deny": ["Read(./hr/**)"]}}))
    assert gets_text(project, "hr/pay.docx", extends=["claude"], attachments=["hr/pay.docx"])
    assert not gets_text(project, "hr/pay.docx", extends=["claude"], description="Tidy the files in hr/ up.")


@pytest.mark.parametrize("flags", [[], ["--resident"]])
def test_an_installed_hook_goes_by_the_flags_of_the_client_that_started_it(project, flags):
    hook = [*PRESPAWN, "hook", "claude", *flags]
    client = project.write("claude", f"import subprocess; subprocess.run({hook!r})")
    (project.root / "node").symlink_to(sys.executable)
    event = json.dumps(calls("Bash", command="cat work/hr/pay.docx")[1])

    def reply(*words):
        return subprocess.run(["./node", client, *words], input=event, text=True, capture_output=True).stdout

    assert "Read its text" in reply()
    assert "deny" in reply("--disallowedTools", "Read(hr/**)") and "Read its text" not in reply("--tools", "Bash")


def test_a_guard_keeps_to_the_workdir_and_to_its_owners_rule(project):
    with prespawn.Guard({"id": "t"}, folder="work") as guard:
        guard.limit_reads(lambda path: "hr" not in path.parts)
        for path in ("hr/pay.docx", "../outside.docx", "docs/open.docx"):
            assert guard.before_tool("read_file", {"path": path}).denied
        assert [path.name[:9] for path in guard.sidecar_folder.iterdir()] == ["open-docx"]


def test_no_agent_can_list_what_was_made_for_another_task(project):
    private = prespawn.check({"id": "payroll", "attachments": ["work/hr/pay.docx"]}).files[0].sidecar
    run(project, [calls("Read", file_path="work/docs/open.docx")])
    folder = json.loads(seen(project, "reply")[0]["reply"])["hookSpecificOutput"]["permissionDecisionReason"]
    assert "Read its text" in folder and private.rpartition("/")[0] not in folder
