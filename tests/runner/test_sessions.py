"""A host that holds a session over stdin. Each client here is a script; tests/agents/test_hosts.py has real ones."""

import base64
import json
import os
import signal
import subprocess
import sys

import pytest

import prespawn
from prespawn.state.ledger import Ledger
from prespawn.state.places import state_folder
from tests.project import FIXTURES, PRESPAWN
from tests.scripting import eventually

CLAUDE = "claude --input-format stream-json --output-format stream-json"
# It answers in whichever protocol it is asked, and does as a prompt says: "hang", "wait", or "write NAME".
CLIENT = """
import json, os, re, sys, time
def say(**message):
    print(json.dumps(message), flush=True)
for line in sys.stdin.buffer:
    with open("received", "ab") as file:
        file.write(line)
    message = json.loads(line) if line.startswith(b"{") else {}
    method, reply = message.get("method"), {"id": message.get("id")}
    time.sleep(100 * (b"hang" in line))
    while b"wait" in line and not os.path.exists("go"):
        time.sleep(0.05)
    for name in re.findall(rb"Write (\\w+\\.pdf)", line):
        open(name, "w").write("not a PDF")
    if message.get("type") == "user":
        say(type="result", subtype="success", is_error=False, num_turns=1, result="Done.")
    elif method == "session/new":
        say(**reply, result={"sessionId": "s"})
    elif method == "session/prompt":
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done."}}
        say(method="session/update", params={"update": chunk})
        say(**reply, result={"stopReason": "max_tokens" if b"long" in line else "end_turn"})
    elif method == "thread/start":
        say(**reply, result={"thread": {"id": "t"}, **message["params"]})
"""


def stand_in(project, command, script=f"#!{sys.executable}\n{CLIENT}"):
    name, *arguments = command.split()
    return [str(project.write(f"bin/{name}", script, executable=True)), *arguments]


class Host:
    def __init__(self, project, command=CLAUDE, *flags):
        words = [*PRESPAWN, "run", *flags, "--", *stand_in(project, command)]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def hear(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, message):
        self.send(message)
        return self.hear()

    def leave(self, number=None):
        """The exit code, and the last record."""
        if number:
            self.process.send_signal(number)
            self.process.wait()
        self.process.communicate()
        return self.process.returncode, next(iter(records()), None)


def records():
    return Ledger(state_folder(None)).records()


def user(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def inline(kind, media_type, name):
    data = base64.b64encode((FIXTURES / "files" / name).read_bytes()).decode()
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def session(project, *contents, task=None, flags=""):
    stdin = "".join(f"{json.dumps(user(content))}\n" for content in contents).encode()
    return prespawn.run(task, stand_in(project, f"{CLAUDE} {flags}"), stdin=stdin)


def received(project):
    path = project.root / "received"
    return path.read_bytes() if path.exists() else b""


def blocking(record):
    return [(finding.code, finding.path) for finding in record.findings if finding.severity == "block"]


@pytest.mark.parametrize(
    ("content", "task", "finding"),
    [
        ("Summarise encrypted.pdf", {}, ("pdf-encrypted", "encrypted.pdf")),
        ([inline("document", "application/pdf", "encrypted.pdf")], {}, ("pdf-encrypted", "inline pdf 1")),
        ([inline("image", "image/png", "good.png")], {"model": "glm-4.6"}, ("model-no-images", "inline image 1")),
        (
            [inline("document", "application/pdf", "good.pdf") | {"title": "q3.pdf"}],
            {"forbid_tool_on_extension": [".pdf"]},
            ("policy-not-enforced", "q3.pdf"),
        ),
        ("What is in @good.png?", {"forbid_tool_on_extension": [".png"]}, ("policy-not-enforced", "good.png")),
    ],
    ids=["named", "inline", "inline-for-another-model", "inline-and-forbidden", "mentioned"],
)
def test_a_prompt_with_a_bad_file_never_reaches_the_client(project, content, task, finding):
    project.add("encrypted.pdf")
    project.add("good.png")
    record = session(project, content, task=task)
    assert (record.status, blocking(record), received(project)) == ("blocked_on_input", [finding], b"")


def test_all_else_goes_on_byte_for_byte(project):
    good = json.dumps(
        user([inline("document", "application/pdf", "good.pdf"), {"type": "text", "text": "x" * 600_000}])
    )
    stdin = b'not JSON \xff\n[1]\n{"type": "control_request"}\r\n' + good.encode()
    record = prespawn.run(command=stand_in(project, CLAUDE), stdin=stdin)
    assert (record.status, received(project)) == ("done", stdin)


def test_a_session_is_named_by_its_first_prompt_as_a_task_is(project):
    ids = [session(project, first, "Go on.").task for first in ("Do this.", "Do that.")]
    assert ids[0] == prespawn.check(prompt="Do this.").task != ids[1]
    assert sorted(record.task for record in records()) == sorted(ids)


def test_the_variable_names_it_instead(project, monkeypatch):
    monkeypatch.setenv("PRESPAWN_ID", "mine")
    host = Host(project)
    host.ask(user("Go."))
    assert [(record.task, record.status) for record in records()] == [("mine", "running")]
    assert host.leave()[1].status == "done"


def test_a_session_that_was_asked_nothing_leaves_no_record(project):
    assert session(project).status == "done"
    assert records() == []


def test_a_file_that_is_mended_between_prompts_passes(project):
    project.add("truncated.pdf", "q3.pdf")
    host = Host(project)
    assert "q3.pdf  pdf-truncated" in host.ask(user("Summarise q3.pdf"))["errors"][0]
    assert records()[0].status == "running"
    project.add("good.pdf", "q3.pdf")
    assert host.ask(user("Summarise q3.pdf"))["result"] == "Done."
    code, record = host.leave()
    assert (code, record.status, blocking(record)) == (0, "done", [])


def test_the_agent_may_be_asked_to_mend_its_own_file(project):
    host = Host(project)
    host.ask(user("Write out.pdf"))
    assert host.ask(user("Read out.pdf and tell me why it is broken."))["result"] == "Done."
    host.leave()


def test_a_block_waits_for_the_result_of_the_running_turn(project):
    project.add("encrypted.pdf")
    host = Host(project)
    host.send(user("Please wait."))
    host.send(user("Summarise encrypted.pdf"))
    eventually(lambda: any(record.files for record in records()))
    project.write("go")
    assert [host.hear()["is_error"] for _ in range(2)] == [False, True]
    assert host.leave()[0] == 3


def test_naming_a_file_gets_no_text_that_the_clients_rules_refuse(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "far.pdf"
    outside.write_bytes((FIXTURES / "files/good.pdf").read_bytes())
    project.add("good.pdf")
    project.add("good.pdf", "hr/pay.pdf")
    task, flags = {"extends": ["documents-as-text"]}, "--disallowedTools Read(./hr/**)"
    record = session(project, f"Compare good.pdf, hr/pay.pdf and {outside}", task=task, flags=flags)
    assert {file.path: bool(file.sidecar) for file in record.files} == {
        "good.pdf": True,
        "hr/pay.pdf": False,
        str(outside): False,
    }


def test_an_acp_prompt_is_checked_in_its_own_folder_with_its_links(project):
    project.add("encrypted.pdf", "work/a b.pdf")
    project.add("truncated.pdf", "work/cut.pdf")
    host = Host(project, "opencode acp")
    host.ask({"id": 1, "method": "session/new", "params": {"cwd": str(project.root / "work")}})
    link = {"type": "resource_link", "uri": (project.root / "work/a b.pdf").as_uri()}
    prompt = {"sessionId": "s", "prompt": [{"type": "text", "text": "Compare cut.pdf with"}, link]}
    reply = host.ask({"id": "p", "method": "session/prompt", "params": prompt})
    assert reply["id"] == "p" and all(code in reply["error"]["message"] for code in ("pdf-encrypted", "pdf-truncated"))
    assert {file.path for file in host.leave()[1].files} == {"work/a b.pdf", "work/cut.pdf"}


def test_an_app_servers_image_is_judged_for_its_threads_model(project):
    project.add("good.png")
    host = Host(project, "codex app-server")
    host.ask({"id": 1, "method": "thread/start", "params": {"model": "glm-4.6"}})
    turn = {"threadId": "t", "input": [{"type": "localImage", "path": "good.png"}]}
    assert "model-no-images" in host.ask({"id": 2, "method": "turn/start", "params": turn})["error"]["message"]
    assert host.leave(signal.SIGTERM)[1].status == "blocked_on_input"


def test_the_record_says_when_prompts_went_unchecked(project):
    record = prespawn.run({"id": "t"}, stand_in(project, "opencode serve"), stdin=b"")
    assert any("went unchecked" in warning for warning in record.warnings)


@pytest.mark.parametrize(
    ("prompt", "code", "status"), [("Go.", 0, "done"), ("Be long.", 1, "failed"), ("Now hang.", 143, "interrupted")]
)
def test_a_shutdown_keeps_a_verdict_only_between_turns(project, prompt, code, status):
    host = Host(project, "opencode acp")
    for text in ("Hello.", prompt):
        host.send({"id": 1, "method": "session/prompt", "params": {"prompt": [{"type": "text", "text": text}]}})
        eventually(lambda text=text: text.encode() in received(project))
        for _ in range(0 if "hang" in text else 2):
            host.hear()
    exit_code, record = host.leave(signal.SIGTERM)
    assert (exit_code, record.status) == (code, status)


FAILED_TURN = json.dumps({"type": "turn.failed", "error": {"message": "unexpected status 529: Overloaded"}})


@pytest.mark.parametrize(
    ("script", "status", "failure_class"),
    [
        (f"echo '{FAILED_TURN}'", "failed", "api-error-5xx-transient"),
        (f"last() {{ echo '{FAILED_TURN}'; exit; }}; trap last TERM; echo", "interrupted", None),
    ],
    ids=["before", "after"],
)
def test_one_prompts_verdict_stands_if_it_came_before_the_signal(project, script, status, failure_class):
    project.task(retry={"max_attempts": 3, "backoff": 0})
    command = stand_in(project, "codex exec --json Go.", f"#!/bin/sh\n{script}\nsleep 100 & wait")
    with subprocess.Popen([*PRESPAWN, "run", "task.yaml", "--", *command], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        process.communicate()
    (record,) = records()
    assert (record.status, record.failure_class, len(record.attempts)) == (status, failure_class, 1)


@pytest.mark.parametrize(
    "command",
    [
        "claude -p --output-format json",
        "claude -p --output-format=stream-json",
        "codex exec --json",
        "codex exec --experimental-json",
        "copilot --output-format json",
        "gemini -o stream-json",
        "opencode run --format json",
        "pi --mode json",
        "qwen -o stream-json",
    ],
)
def test_a_block_is_the_clients_own_error_event_and_classify_knows_it(project, command):
    project.add("encrypted.pdf")
    done = project.cli("run", "--", *stand_in(project, command), stdin="Summarise encrypted.pdf")
    assert done.returncode == 3 and all(isinstance(json.loads(line), dict) for line in done.stdout.splitlines())
    for exit_code in (3, 0):  # a pipe may hide the exit code
        verdict = prespawn.classify(project.write("log", done.stdout + done.stderr), exit_code)
        assert (verdict.failure_class, verdict.next_action) == ("blocked-on-input", "fix-input")
        assert verdict.evidence.startswith("encrypted.pdf")


def test_with_text_output_a_block_is_on_stderr_alone(project):
    project.add("encrypted.pdf")
    done = project.cli("run", "--", *stand_in(project, "claude -p"), stdin="Summarise encrypted.pdf")
    verdict = prespawn.classify(os.devnull, 3, raw_stderr=project.write("log", done.stderr))
    assert (done.stdout, verdict.failure_class) == ("", "blocked-on-input")
