"""Secrets stay secret, and other users' files are neither run nor taken from them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import prespawn
from prespawn.state.streams import KeptStream

STRANGER = 54321
PLUGIN = "from prespawn import *\n@hookimpl\ndef prespawn_pre_spawn(): return Finding('theirs', 'ran')"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")


@pytest.fixture
def theirs(project):
    project.root.chmod(0o1777)
    project.task("prespawn.yaml", plugins=["theirs"], forbid_tool_on_extension=[".pdf"])
    for path in (project.root / "prespawn.yaml", project.write("theirs.py", PLUGIN)):
        os.chown(path, STRANGER, STRANGER)
    (project.root / "below").mkdir()
    os.chdir("below")


@as_root
def test_a_strangers_project_file_above_can_only_forbid(theirs):
    report = prespawn.check(prompt="Go.")
    assert [finding.code for finding in report.findings] == ["project-file-ignored"] and ".pdf" in report.addendum


@as_root
def test_root_in_another_users_checkout_gets_its_project_file(project, theirs):
    subprocess.run(["git", "init", "-q", project.root], check=True)
    os.chown(project.root, STRANGER, STRANGER)
    assert [finding.code for finding in prespawn.check(prompt="Go.").findings] == ["theirs"]


@as_root
def test_a_repaired_file_keeps_its_owner(project):
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "x", "input": {}}]}
    path = project.write("s.json", json.dumps([call, {"role": "user", "content": "Hello?"}]))
    os.chown(path, STRANGER, STRANGER)
    assert os.stat(prespawn.repair(path).backup).st_uid == path.stat().st_uid == STRANGER


def test_a_kept_stream_has_no_key_however_it_was_cut(project):
    said = b'{"a": "plain-value-1", "b": "X=\\nsk-ant-api03-' + b"madeup01" * 4 + b'", "c": "task-list"}\n'
    stream = KeptStream(project.root, ".out", ["plain-value-1"])
    for at in range(0, len(said), 7):
        stream.add(said[at : at + 7])
    stream.complete()
    stream.close()
    assert json.loads(stream.path.read_text()) == {"a": "[masked]", "b": "X=\n[masked]", "c": "task-list"}


def test_the_agents_own_secrets_are_known_by_their_names(project):
    record = prespawn.run(
        id="t", command=["printenv", "MY_TOKEN", "COLOUR"], env={"MY_TOKEN": "w" * 12, "COLOUR": "vermilion"}
    )
    assert Path(record.attempts[0].raw_stream).read_text() == "[masked]\nvermilion\n"


def test_options_are_masked_when_shown_or_kept_but_a_plugin_still_gets_them(project):
    project.write(
        "notify.py", "from prespawn import *\n@hookimpl\ndef prespawn_post_run(options): print(options['token'])"
    )
    project.check(id="t", agent=["mine", "--api-key", "madeupmadeup"], plugins={"notify": {"token": "madeupmadeup"}})
    assert "madeup" not in project.cli("explain", "task.yaml").stdout
    assert b"madeup" not in b"".join(map(Path.read_bytes, Path(os.environ["PRESPAWN_STATE_DIR"]).glob("ledger*")))
    assert "madeupmadeup" in project.cli("classify", "--id", "t", "--raw-stream", "-", "--exit-code", 0).stderr


def test_a_static_check_leaves_no_open_copy(project):
    project.add("encrypted.pdf")
    task = project.task(attachments=["encrypted.pdf"], password_env={"*.pdf": "PW"})
    (file,) = project.cli("check", "--static", task, "--format", "json", env={"PW": "secret"}).json["files"]
    assert file["copies"] and not any(map(os.path.exists, file["copies"]))


def test_a_check_that_gives_out_no_paths_leaves_no_open_copy(project):
    project.add("encrypted.pdf")
    task = project.task(attachments=["encrypted.pdf"], password_env={"*.pdf": "PW"})
    assert project.cli("check", task, env={"PW": "secret"}).returncode == 0
    (file,) = project.cli("status", "--format", "json").json["files"]
    assert file["copies"] and not any(map(os.path.exists, file["copies"]))


def test_prune_finds_the_open_copies_in_the_folder_of_gemini_cli(project):
    project.add("encrypted.pdf")
    project.write("prespawn.yaml", "password_env: {'*.pdf': PW}")
    chat = project.write("gemini/chats/session.jsonl", "{}")
    call = {"tool_name": "read_file", "tool_input": {"file_path": "encrypted.pdf"}}
    event = {"hook_event_name": "BeforeTool", "transcript_path": str(chat), **call}
    project.cli("hook", "gemini", stdin=json.dumps(event), env={"PW": "secret"})
    assert list(chat.parents[1].glob("prespawn/*.pdf"))
    project.cli("prune")
    assert chat.exists() and not list(chat.parents[1].glob("prespawn/encrypted*"))


def test_prune_removes_only_what_prespawn_made(project):
    own = [
        project.write(name, "mine") for name in ("work/streams/take1.mp4", "work/sidecars/trip/a.xmp", "work/derived/a")
    ]
    project.add("good.docx")
    sidecar = prespawn.check(attach="good.docx", cache_dir="work").files[0].sidecar
    project.cli("prune", "--older-than", 0, "--state-dir", "work", "--cache-dir", "work")
    assert all(map(os.path.exists, own)) and not os.path.exists(sidecar)


@pytest.mark.parametrize(("client", "file"), [("qwen", ".qwen/settings.json"), ("codex", ".codex/hooks.json")])
def test_an_installed_hook_whose_python_has_gone_denies(project, client, file):
    project.cli("install", client)
    command = json.loads((project.root / file).read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    assert subprocess.run(["sh", "-c", command.replace(sys.prefix, "/gone")], capture_output=True).returncode == 2


def test_a_refusing_script_is_heard_in_a_program_that_ignores_its_children(project):
    project.write(".prespawn/hooks/pre-spawn", "#!/bin/sh\nexit 1\n", executable=True)
    program = "import prespawn, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
    program += "print(prespawn.check(prompt='Go.').status)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "blocked_on_input\n"


def test_an_orchestrators_key_that_prespawn_has_too_is_still_ignored(project):
    project.task("prespawn.yaml", ignore_keys=["tools"], tools=["Read", "Bash"])
    assert prespawn.check(prompt="Go.").status == "ready"
