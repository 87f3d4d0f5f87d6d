"""`hook --resident` starts one background gate, and replaces it when it is dead, hung or out of date."""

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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import prespawn
from prespawn.gate.resident import address
from tests.gate.resident.helpers import attempts, gates, read
from tests.project import PRESPAWN
from tests.scripting import eventually, is_gone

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


def hook(event, *, program=QUICK, folder=None, **env):
    command = [*program, "hook", "claude", "--resident"]
    event = event if isinstance(event, str) else json.dumps(event)
    return subprocess.run(command, input=event, capture_output=True, text=True, cwd=folder, env={**os.environ, **env})


def reason(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["hookSpecificOutput"]["permissionDecisionReason"] if done.stdout else None


def wait_for_the_end(process):
    eventually(lambda: is_gone(process.pid))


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
