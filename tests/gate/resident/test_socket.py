"""Both ends of the background gate's socket."""

import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prespawn.gate.resident import address, client
from prespawn.gate.resident.server import Server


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
