import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from prespawn.gate.resident import client
from tests.project import Project

# Each process that a test starts would otherwise compile all of prespawn again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A shell's `&` and nohup ignore these, and prespawn would inherit that and never see the signals that tests send.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own state, cache, agents and their settings."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if (
            name.startswith(
                (
                    "PRESPAWN_",
                    "ANTHROPIC_",
                    "CLAUDE",
                    "OPENAI_",
                    "CODEX_",
                    "GEMINI_",
                    "GOOGLE_",
                    "OPENCODE_",
                    "XDG_",
                    "GIT_",
                )
            )
            and name != "PRESPAWN_TEST_AGENTS"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PRESPAWN_STATE_DIR", str(home / "state"))
    monkeypatch.setenv("PRESPAWN_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:  # pytest's own folders are too long for a socket's path
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        yield
        for socket in Path(runtime).glob("prespawn-gates-*/*"):
            client.stop(str(socket))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project folder, which is also the current one."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip each test as soon as it would start a process")


def pytest_configure(config):
    if config.getoption("--quick"):  # a skip ends the thread that was to start the process
        config.addinivalue_line("filterwarnings", "ignore::pytest.PytestUnhandledThreadExceptionWarning")


def pytest_runtest_setup(item):
    if item.config.getoption("--quick") and item.path.parent.name == "resident":
        pytest.skip("waits for a background gate")


@pytest.fixture(autouse=True, scope="session")
def without_processes(request):
    """No mark can tell which tests start a process, since a check may need a worker. So they are caught at it."""

    def skip(*_, **__):
        if threading.current_thread() is not threading.main_thread():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        pytest.skip("starts a process")

    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("--quick"):
            signal.signal(signal.SIGUSR1, skip)
            for owner, name in ((os, "fork"), (os, "posix_spawn"), (subprocess.Popen, "_execute_child")):
                patch.setattr(owner, name, skip)
        yield
