"""`hook --resident`, and the background gate behind it."""

import json
import marshal
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import prespawn
from prespawn.gate.resident import address, client
from prespawn.gate.resident.conversations import Conversations
from prespawn.gate.resident.server import Server
from prespawn.report.terminal import say
from prespawn.state.host import Host
from prespawn.state.ledger import Ledger
from tests.project import PRESPAWN

QUICK = [sys.executable, "-P", "-S", str(Path(prespawn.__file__).with_name("bin") / "prespawn")]

PLUGIN = """
import os
from prespawn import Deny, hookimpl
import rules

@hookimpl
def prespawn_pre_tool_use(call):
    print("asked about", call.reads[0])
    return Deny(f"{rules.WORD} {os.environ.get('COLOUR')} in {os.path.basename(os.getcwd())}")
"""


def read(name="a.pdf", session="one"):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": name}}
    return {**event, "session_id": session}


def failed_build(session="one"):
    event = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "make"}}
    return {**event, "error": "No rule to make target", "session_id": session, "prompt_id": "p"}


def hook(event, *, program=QUICK, folder=None, **env):
    command = [*program, "hook", "claude", "--resident"]
    event = event if isinstance(event, str) else json.dumps(event)
    return subprocess.run(command, input=event, capture_output=True, text=True, cwd=folder, env={**os.environ, **env})


def reason(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["hookSpecificOutput"]["permissionDecisionReason"] if done.stdout else None


def gates(project):
    """The processes of this test's own gates."""
    found = []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if "prespawn.cli.background" in words and str(project.root) in words and process.pid == os.getsid(process.pid):
            found.append(process)
    return found


def wait_for_the_end(process):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    pytest.fail("the gate is still running")


def attempts():
    records = Ledger(Path(os.environ["PRESPAWN_STATE_DIR"])).records("hook-claude")
    return records[0].attempts if records else ()


@pytest.fixture(autouse=True)
def policy(project):
    project.task("prespawn.yaml", forbid_tool_on_extension=[".pdf"])


# The gate's process


def test_one_gate_answers_as_the_plain_hook_would_and_sees_each_edit_of_the_policy(project):
    plain = project.cli("hook", "claude", stdin=json.dumps(read()))
    assert not gates(project)
    assert hook(read()).stdout == plain.stdout != ""
    (gate,) = gates(project)
    assert reason(hook(read("a.csv"), program=PRESPAWN)) is None
    project.task("prespawn.yaml", forbid_tool_on_extension=[".csv"])
    assert "forbids reading .csv" in reason(hook(read("a.csv"), folder=project.write("sub/file").parent))
    assert reason(hook(read())) is None
    assert gates(project) == [gate]


def test_a_hook_that_the_gate_answers_imports_nothing_slow(project):
    hook(read())
    done = hook(read(), program=[sys.executable, "-X", "importtime", *QUICK[1:]])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert reason(done) and "prespawn.gate.resident.client" in imported
    assert not imported & {"typing", "re", "json", "pathlib", "socket", "collections", "site", "prespawn.cli.dispatch"}


def test_many_hooks_at_once_start_one_gate_and_lose_no_denial(project):
    with ThreadPoolExecutor(12) as pool:
        reasons = list(pool.map(lambda number: reason(hook(read(f"{number}.pdf"))), range(12)))
    assert all(f'"{number}.pdf"' in said for number, said in enumerate(reasons))
    assert len(address.sockets_of(str(project.root))) == 1
    project.cli("uninstall", "claude")
    assert len([denial for attempt in attempts() for denial in attempt.denials]) == 12


@pytest.mark.parametrize("fault", ["event", "policy"])
def test_a_fault_is_reported_in_the_words_of_the_plain_hook(project, fault):
    event = "[" if fault == "event" else json.dumps(read())
    if fault == "policy":
        project.write("prespawn.yaml", "broken: [")
    done, plain = hook(event), project.cli("hook", "claude", stdin=event)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", plain.stderr)


def test_uninstall_ends_the_gate(project):
    project.cli("install", "claude")
    hook(read())
    (gate,) = gates(project)
    assert project.cli("uninstall", "claude").returncode == 0
    assert not address.sockets_of(str(project.root))
    wait_for_the_end(gate)


def test_a_dead_gate_is_replaced(project):
    hook(read())
    (dead,) = gates(project)
    dead.kill()
    wait_for_the_end(dead)
    assert reason(hook(read()))
    assert len(gates(project)) == 1


def test_a_hung_gate_is_replaced_and_ends_when_it_wakes(project):
    hook(read())
    (hung,) = gates(project)
    hung.send_signal(signal.SIGSTOP)
    try:
        assert reason(hook(read()))
    finally:
        hung.send_signal(signal.SIGCONT)
    wait_for_the_end(hung)
    assert len(gates(project)) == 1


@pytest.mark.parametrize("reply", [b"", b"...", b"0", marshal.dumps(("", ""))[:-1], b"HTTP/1.1 200 OK\r\n"])
def test_what_is_no_reply_is_never_a_pass(project, reply):
    def answer():
        with listener.accept()[0] as connection, connection.makefile("rb") as request:
            request.read()
            connection.sendall(reply)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address.socket_path(str(project.root)))
        listener.listen()
        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        assert "forbids reading .pdf" in reason(hook(read()))
        thread.join()
    assert len(attempts()[0].denials) == 1


def test_plugins_get_each_hooks_variables_and_folder_and_an_edit_ends_the_gate(project):
    project.task("prespawn.yaml", plugins=["checks"])
    project.write("checks.py", PLUGIN)
    project.write("rules.py", "WORD = 'first'")
    project.write("sub/file")
    assert reason(hook(read("a.txt"), COLOUR="red")) == f"first red in {project.root.name}"
    (gate,) = gates(project)
    done = hook(read("b.txt", session="two"), folder="sub")
    assert reason(done) == "first None in sub"
    assert "asked about b.txt" in done.stderr and "a.txt" not in done.stderr
    project.write("rules.py", "WORD = 'the second'")
    assert reason(hook(read("c.txt"))).startswith("the second")
    wait_for_the_end(gate)


def test_a_change_to_prespawns_own_code_ends_the_gate(project, tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy")
    shutil.copytree(Path(prespawn.__file__).parent, copy / "prespawn")
    assert reason(hook(read(), program=PRESPAWN, PYTHONPATH=str(copy)))
    (gate,) = gates(project)
    with (copy / "prespawn" / "gate" / "hook.py").open("a") as source:
        source.write("\n")
    wait_for_the_end(gate)
    assert not address.sockets_of(str(project.root))


def test_a_plugin_that_is_installed_meanwhile_is_asked_at_once(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    assert reason(hook(read("a.txt"), PYTHONPATH=str(site))) is None
    (site / "strict.py").write_text(PLUGIN)
    (site / "rules.py").write_text("WORD = 'installed'")
    (site / "strict-1.dist-info").mkdir()
    (site / "strict-1.dist-info" / "entry_points.txt").write_text("[prespawn]\nstrict = strict\n")
    assert reason(hook(read("a.txt"), PYTHONPATH=str(site))).startswith("installed")


def test_a_run_has_a_gate_of_its_own_which_ends_with_it(project):
    hook(read())
    (outside,) = gates(project)
    script = f"echo {shlex.quote(json.dumps(read('b.pdf')))} | {shlex.join(QUICK)} hook claude --resident"
    done = project.cli("run", "--id", "inner", "--", "sh", "-c", f"{script}; ls $XDG_RUNTIME_DIR/prespawn-gates-*/")
    assert done.returncode == 0, done.stderr
    denial, *sockets = done.stdout.splitlines()
    assert '"deny"' in denial and len(sockets) == 2
    for gate in gates(project):
        if gate != outside:
            wait_for_the_end(gate)
    assert gates(project) == [outside]
    assert [denial.path for attempt in attempts() for denial in attempt.denials] == ["a.pdf"]


# Its socket


@pytest.fixture
def server(project):
    """One in this process, which says back the event after the seconds that the event names."""

    def answer(request):
        time.sleep(float(request.event))
        return request.event.decode(), ""

    path = address.socket_path(str(project.root))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        yield Server(listener, os.stat(path).st_ino, str(project.root), answer, lambda: None)


def test_an_idle_gate_ends(project, server):
    server.serve(idle_seconds=0.05)
    assert not address.sockets_of(str(project.root))


def test_a_slow_answer_is_no_hang_and_holds_up_no_other(project, server):
    with ThreadPoolExecutor() as pool:
        pool.submit(server.serve)
        slow = pool.submit(client.ask, ["claude"], b"5")
        try:
            assert client.ask(["claude"], b"0") == ("0", "")
            assert not slow.done()
            assert slow.result() == ("5", "")
        finally:
            client.stop(address.socket_path(str(project.root)))


def test_an_event_that_gets_no_turn_is_left_to_its_hook(project, server, monkeypatch):
    monkeypatch.setattr("prespawn.gate.resident.server._QUEUE_SECONDS", 0)
    busy = threading.Event()
    for _ in range(os.cpu_count() + 4):
        server._pool.submit(busy.wait)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.serve)
        try:
            assert client.ask(["claude"], b"0") is None
            assert address.sockets_of(str(project.root))
        finally:
            busy.set()
            client.stop(address.socket_path(str(project.root)))


def test_a_gate_ends_when_a_hook_gives_up_on_it(project, server, monkeypatch):
    monkeypatch.setattr(client, "_ANSWER_SECONDS", 0)
    assert client.ask(["claude"], b"3") is None
    server.serve()
    assert not address.sockets_of(str(project.root))


def test_a_gate_does_not_answer_for_another_version(project, server, monkeypatch):
    path = address.socket_path(str(project.root))
    monkeypatch.setattr(address, "__version__", "99")
    assert address.socket_path(str(project.root)) != path
    monkeypatch.setattr(address, "socket_path", lambda _: path)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.serve)
        try:
            assert client.ask(["claude"], b"0") is None
        finally:
            client.stop(path)


@pytest.mark.parametrize("flaw", ["open", "link", "another user's", "open parent"])
def test_a_folder_that_is_not_this_users_alone_is_passed_over(monkeypatch, flaw):
    runtime = Path(os.environ["XDG_RUNTIME_DIR"])
    folder = Path(address.socket_folder())
    monkeypatch.setattr(address, "_possible_folders", lambda: [str(folder)])
    if flaw == "open":
        folder.chmod(0o733)
    elif flaw == "link":
        folder.symlink_to(folder.rename(runtime / "elsewhere"))
    elif flaw == "open parent":
        runtime.chmod(0o777)
    else:
        monkeypatch.setattr(os, "getuid", lambda: folder.stat().st_uid + 1)
    assert client.ask(["claude"], b"{}") is None
    assert not list(folder.iterdir())


# What it remembers


@pytest.fixture
def tell(project):
    conversations = Conversations()

    def tell(event):
        host = Host(project.root, dict(os.environ), say)
        reply = json.loads(conversations.answer_event("claude", json.dumps(event).encode(), None, {}, host) or "null")
        conversations.record()
        return json.dumps(reply) if reply else ""

    return tell


def test_a_loop_is_warned_of_in_its_own_conversation_and_never_stopped(project, tell):
    assert not tell(failed_build())
    assert not tell(failed_build(session="two"))
    assert "failed the same way 2 times" in tell(failed_build())
    for _ in range(3):
        assert "failed the same way" in tell(failed_build())
    assert not tell(read("notes.txt"))
    (attempt,) = attempts()
    assert len(attempt.warnings) == 4


def test_an_edit_of_the_loop_guard_holds_at_once(project, tell):
    tell(failed_build())
    project.task("prespawn.yaml", loop_guard={"threshold": 9})
    assert not tell(failed_build())


def test_an_edit_of_the_addendum_reaches_the_next_sub_agent(project, tell):
    for word, event in (("Pangolin", "SessionStart"), ("Axolotl", "SubagentStart")):
        project.task("prespawn.yaml", system_prompt_addendum=f"Sign as {word}.")
        assert f"Sign as {word}." in tell({"hook_event_name": event, "session_id": "one"})


def test_no_budget_of_rounds_ends_a_conversation(project, tell):
    project.task("prespawn.yaml", max_rounds=1)
    for number in range(3):
        assert not tell(read(f"{number}.txt"))
        assert not tell({**read(f"{number}.txt"), "hook_event_name": "PostToolUse", "tool_response": str(number)})
    assert not attempts()


def test_each_conversation_with_a_denial_is_an_attempt_in_the_ledger(project, tell):
    for event in (read("a.pdf"), read("c.pdf", session="two"), read("b.pdf"), read("a.txt", session="three")):
        tell(event)
    record = project.cli("show", "hook-claude", "--format", "json").json
    kept = {each["evidence"]: [denial["path"] for denial in each["denials"]] for each in record["attempts"]}
    assert kept == {"session one": ["a.pdf", "b.pdf"], "session two": ["c.pdf"]}


def test_observing_records_what_it_would_deny(project, tell):
    project.task("prespawn.yaml", forbid_tool_on_extension=[".pdf"], enforce="observe")
    assert not tell(read())
    assert [denial.enforced for denial in attempts()[0].denials] == [False]


def test_a_ledger_that_cannot_be_written_changes_no_decision(project, tell, capsys):
    Path(os.environ["PRESPAWN_STATE_DIR"]).write_text("a file")
    assert '"deny"' in tell(read())
    assert "denials are not being recorded" in capsys.readouterr().err


def test_a_plugin_that_crashes_on_events_is_recorded_once_and_blocks_nothing(project, tell):
    project.task("prespawn.yaml", plugins=["watcher"])
    project.write("watcher.py", "import prespawn\n@prespawn.hookimpl\ndef prespawn_on_event(): 1 / 0")
    assert not tell(read("a.txt")) and not tell(read("b.txt"))
    (warning,) = attempts()[0].warnings
    assert "ZeroDivisionError" in warning


# Installing, and `doctor`


def installed(project):
    return json.loads((project.root / ".claude" / "settings.json").read_text())["hooks"]


def hook_rows(project):
    checks = project.cli("doctor", "--format", "json").json["checks"]
    return {row["name"]: (row["status"], row["detail"]) for row in checks if row["name"].startswith("hook ")}


def test_only_a_resident_hook_is_shown_every_result(project):
    project.cli("install", "claude")
    (group,) = installed(project)["PostToolUse"]
    assert "matcher" not in group and group["hooks"][0]["command"].endswith(" hook claude --resident")
    project.cli("install", "claude", "--no-resident")
    assert "--resident" not in json.dumps(installed(project))
    assert "PostToolUseFailure" not in installed(project)


def test_doctor_tries_each_installed_hook_and_leaves_no_gate(project):
    project.cli("install", "claude")
    project.cli("install", "opencode", "--portable", "--no-resident")
    assert hook_rows(project) == {
        "hook claude": ("ok", "answers, through a background gate"),
        "hook opencode": ("ok", "answers, in a new process for each call"),
    }
    assert not gates(project)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("/gone/python -P -m prespawn hook claude", "error", "/gone/python cannot be started"),
        (f"{sys.executable} -P -S /gone/prespawn hook claude --resident", "error", "can't open file"),
        ("prespawn hook claude --task gone.yaml", "error", "gone.yaml"),
        ("touch ran; prespawn hook claude", "warn", "not tried"),
        ("prespawn hook claude && touch ran", "warn", "not tried"),
    ],
)
def test_doctor_reports_a_hook_that_does_not_work_and_runs_no_other_command(project, command, status, words):
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"command": command}]}]}}))
    found, detail = hook_rows(project)["hook claude"]
    assert found == status and words in detail
    assert not (project.root / "ran").exists()
