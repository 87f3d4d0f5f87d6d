import errno
import os
import pty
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
from prespawn.state.locks import create_locked
from tests.project import PRESPAWN
from tests.scripting import agent, calls, eventually, is_gone, pids_in, refused, run, seen, start

# One child in the group, one in its own session, and one that is orphaned and deaf to TERM.
FAMILY = """
import os, signal, time
for kind in range(3):
    if not os.fork():
        if kind:
            os.setsid()
        if kind == 2:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if os.fork():
                os._exit(0)
        break
with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
time.sleep(100)
"""


def family(project):
    return eventually(lambda: len(pids := pids_in(project.root / "pids")) == 4 and pids)


def shown(project):
    return project.cli("show", "task", "--format", "json").json


def test_a_timeout_ends_the_whole_tree(project):
    project.task(timeout="3s")
    done = project.cli("run", "task.yaml", "--", sys.executable, "-c", FAMILY)
    assert (done.returncode, shown(project)["failure_class"]) == (1, "agent-hard-timeout")
    assert all(map(is_gone, family(project)))


def test_a_timeout_outranks_what_the_stream_says(project):
    steps = [refused(429, "slow down")[0], ("sleep", 100)]
    assert run(project, steps, timeout=2).record["failure_class"] == "agent-hard-timeout"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_agent_and_is_recorded(project, number):
    script = (
        f"import signal, sys; signal.signal({number}, lambda *_: sys.exit('bye')); print(1, flush=True); signal.pause()"
    )
    wrapper = start(project, "run", "--id", "task", "--", sys.executable, "-c", script)
    wrapper.stdout.readline()
    wrapper.send_signal(number)
    assert "bye" in wrapper.communicate()[1]
    assert (wrapper.returncode, shown(project)["status"]) == (128 + number, "interrupted")


def test_the_python_api_raises_the_interrupt_again_once_it_is_recorded(project):
    script = "import os, prespawn; prespawn.run(None, ['sh', '-c', f'kill -INT {os.getpid()}; sleep 100'], id='task')"
    assert "KeyboardInterrupt" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert shown(project)["status"] == "interrupted"


def test_a_killed_wrapper_takes_its_agent_along_and_becomes_interrupted(project):
    temporary = project.root / "tmp"
    temporary.mkdir()
    env = {**os.environ, "TMPDIR": str(temporary)}
    wrapper = start(project, "run", "--id", "task", "--", sys.executable, "-c", FAMILY, env=env)
    pids = family(project)
    assert shown(project)["status"] == "running"
    (keeper,) = psutil.Process(wrapper.pid).children()
    wrapper.kill()
    wrapper.communicate()
    assert shown(project)["status"] == "interrupted"
    eventually(lambda: all(map(is_gone, [*pids, keeper.pid])))
    assert not list(temporary.iterdir())


def test_a_killed_keeper_is_the_wrappers_fault_and_leaves_no_agent(project):
    script = "(setsid sleep 100 & echo $! > pids); echo $$ >> pids; sleep 0.5; kill -9 $PPID; exec sleep 100"
    done = project.cli("run", "--id", "task", "--", "sh", "-c", script)
    assert (done.returncode, shown(project)["failure_class"]) == (1, "wrapper-internal")
    assert all(map(is_gone, pids_in(project.root / "pids")))


def test_an_agent_that_does_not_exist(project):
    done = project.cli("run", "--id", "task", "--", "no-such-agent")
    assert (done.returncode, shown(project)["failure_class"]) == (1, "wrapper-internal")
    assert 'cannot start "no-such-agent": No such file' in done.stderr


def test_a_child_that_holds_stdout_open_is_not_waited_for(project):
    done = project.cli("run", "--", "sh", "-c", "sleep 200 & echo $! > pids; echo finished")
    (child,) = pids_in(project.root / "pids")
    os.kill(child, signal.SIGKILL)
    assert (done.returncode, done.stdout) == (0, "finished\n") and "holds its output open" in done.stderr


def test_a_closed_pipe_ends_the_run(project):
    wrapper = start(project, "run", "--id", "task", "--", "yes")
    wrapper.stdout.readline()
    wrapper.stdout.close()
    assert "its output was closed" in wrapper.stderr.read()
    assert (wrapper.wait(), shown(project)["status"]) == (141, "interrupted")


def test_a_reader_that_stalls_does_not_hold_off_the_timeout(project):
    project.task(timeout=1)
    with start(project, "run", "task.yaml", "--", "yes") as wrapper:
        assert (wrapper.wait(60), shown(project)["failure_class"]) == (1, "agent-hard-timeout")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("words", "code"), [(["run", "--", "echo", "hello"], 1), (["check", "--prompt", "x"], 2)])
def test_a_full_disk_under_stdout(project, words, code):
    with open("/dev/full", "w") as full:
        wrapper = start(project, *words, stdout=full)
    said = wrapper.communicate()[1]
    assert wrapper.returncode == code and "No space left" in said and "Traceback" not in said


def test_a_state_folder_that_cannot_be_written_spawns_nothing(project):
    project.write("file")
    done = project.cli("run", "--state-dir", "file/state", "--", "touch", "ran")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "--state-dir" in done.stderr
    assert not (project.root / "ran").exists()


def test_a_result_is_still_given_when_the_ledger_fails_in_mid_run(project):
    ledger = Path(os.environ["PRESPAWN_STATE_DIR"], "ledger.sqlite")
    done = run(project, [("shell", f"yes | head -c 9000 > {ledger}")])
    assert (done.returncode, done.record["status"]) == (0, "done") and "cannot use the ledger" in done.stderr


def test_an_interactive_agent_keeps_the_terminal_and_its_ctrl_c(project):
    project.write(
        "chat.py",
        "import os, signal\n"
        # Not a handler: one that is due just before `input` blocks does not run until a line comes.
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
        "print('tty', all(map(os.isatty, (0, 1, 2))), os.tcgetpgrp(0) == os.getpgrp(), flush=True)\n"
        "signal.sigwait([signal.SIGINT])\n"
        "print('cancelled', flush=True)\n"
        "print('got', input())",
    )
    ours, theirs = pty.openpty()
    login = [sys.executable, "-c", "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"]
    wrapper = subprocess.Popen([*login, *PRESPAWN, "run", "--", sys.executable, "chat.py"], stdin=theirs)
    screen = bytearray()

    def expect(text):
        while text not in screen:
            screen.extend(os.read(ours, 1024))

    expect(b"\n")
    assert b"tty True True" in screen
    os.write(ours, b"\x03")
    expect(b"cancelled")
    os.write(ours, b"hello\n")
    expect(b"got hello")
    assert wrapper.wait(60) == 0
    os.close(ours)
    os.close(theirs)


def test_a_closed_stdin_is_an_empty_one(project):
    done = subprocess.run(["sh", "-c", 'exec "$@" <&-', "sh", *PRESPAWN, "run", "--", "cat"], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_disk_with_no_room_for_the_output_costs_only_the_copy_and_says_so(project, monkeypatch):
    def on_a_full_disk(*arguments):
        path, descriptor = create_locked(*arguments)
        with open("/dev/full", "wb") as full:
            os.dup2(full.fileno(), descriptor)
        return path, descriptor

    monkeypatch.setattr("prespawn.state.streams.create_locked", on_a_full_disk)
    record = prespawn.run(command=["echo", "Done."])
    assert record.status == "done" and "No space left" in record.attempts[0].warnings[0]


def test_the_gate_outlasts_a_shortage_of_descriptors(project, monkeypatch):
    faults, accept = [OSError(errno.EMFILE, "Too many open files")], socket.socket.accept

    def scarce(server):
        if faults:
            raise faults.pop()
        return accept(server)

    monkeypatch.setattr(socket.socket, "accept", scarce)
    assert prespawn.run(command=agent([calls("Read", file_path="a.txt")]), id="a", timeout=60).status == "done"
    assert not faults and seen(project, "reply")[0]["code"] == 0


def test_a_task_is_running_while_it_waits_to_retry_and_interrupted_if_stopped_then(project):
    project.task(description="Go", retry={"max_attempts": 2, "backoff": 500})
    wrapper = start(project, "run", "task.yaml", "--", *agent(refused(529, "Overloaded")))
    assert "attempt 2 of 2" in wrapper.stderr.readline()
    assert project.cli("show", "task", "--format", "json").json["status"] == "running"
    wrapper.terminate()
    wrapper.communicate()
    assert project.cli("show", "task", "--format", "json").json["status"] == "interrupted"


def test_of_overlapping_runs_the_one_that_began_last_gives_the_status(project):
    first = start(project, "run", "--id", "a", "--", "sh", "-c", "echo up; read _; exit 1", stdin=subprocess.PIPE)
    first.stdout.readline()
    assert project.cli("run", "--id", "a", "--", "true").returncode == 0
    assert project.cli("check", "--id", "a").returncode == 0
    assert project.cli("show", "a", "--format", "json").json["status"] == "running"
    first.communicate("\n")
    record = project.cli("show", "a", "--format", "json").json
    assert (record["status"], [attempt["status"] for attempt in record["attempts"]]) == ("done", ["failed", "done"])


def test_a_run_on_a_thread_has_its_own_output_and_can_be_cancelled(project):
    cancel, log = threading.Event(), project.root / "log"
    with ThreadPoolExecutor() as pool, log.open("wb") as file:
        command = ["sh", "-c", "echo $WHO $$; sleep 100"]
        running = pool.submit(prespawn.run, command=command, env={"WHO": "me"}, stdout=file, cancel=cancel)
        who, pid = eventually(log.read_text).split()
        cancel.set()
    assert (who, running.result().status, running.result().evidence) == ("me", "interrupted", "it was cancelled")
    assert is_gone(int(pid))


def test_the_timeout_flag_outranks_the_task(project):
    done = run(project, [("sleep", 100)], flags=["--timeout", "1s"], timeout="1h")
    assert done.record["failure_class"] == "agent-hard-timeout"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a program enlarge a pipe")
def test_a_slow_reader_gets_all_that_the_agent_left_in_an_enlarged_pipe(project):
    script = "import fcntl, os; fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 2**20); os.write(1, bytes(2**20)); os.mkdir('end')"
    with start(project, "run", "--id", "t", "--", sys.executable, "-c", script) as wrapper:
        eventually((project.root / "end").exists)
        time.sleep(2)  # past the wait for an ended command's last words
        assert len(wrapper.stdout.read()) == 2**20
