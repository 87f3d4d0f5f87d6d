"""Asking the background gate, starting it when there is none, and ending it.

A request is one marshalled tuple. The gate sends a dot now and then while it works, and then its marshalled reply.
If it closes without one, the hook decides by itself.
"""

import _socket
import marshal
import os
import sys
import time

from prespawn.gate.resident import address

HEARTBEAT = b"."
_SILENT_SECONDS = 3  # a gate that works is heard several times in this, so one that is not has hung
_ANSWER_SECONDS = 240  # clients allow a hook 600 s, and the hook may have to do the same work again
_SERVER = "prespawn.cli.background"


def ask(words: list[str], event: bytes) -> tuple[str, str] | None:
    """The hook's stdout and stderr, or None if no gate gave them. `words` follow `hook` on the command line."""
    project = address.project_around(os.environ.get(f"{words[0].upper()}_PROJECT_DIR") or ".")
    path = address.socket_path(project)
    if path is None:
        return None
    request = marshal.dumps((address.identity(), words, os.getcwd(), dict(os.environ), os.getpid(), event))
    reply = _ask_at(path, project, request)
    if reply is None and not os.path.exists(path):  # the gate was out of date or has hung, and made way for another
        return _ask_at(path, project, request)
    return reply


def stop(path: str) -> None:
    """End the gate at `path`, and wait for that. A gate ends when it finds that its socket is gone."""
    moved = f"{path}.ending"
    try:
        os.rename(path, moved)
        try:
            gate = _connect(moved)  # which wakes it
        finally:
            os.unlink(moved)
        _read_to_the_end(gate)
    except OSError:
        return


def _ask_at(path: str, project: str, request: bytes) -> tuple[str, str] | None:
    try:
        gate = _connect_or_start(path, project)
        inode = os.stat(path).st_ino
    except OSError:
        return None
    try:
        gate.sendall(request)
        gate.shutdown(_socket.SHUT_WR)
        stdout, stderr = marshal.loads(_read_to_the_end(gate).lstrip(HEARTBEAT))
    except TimeoutError:
        remove_socket(path, inode)
        return None
    except (OSError, EOFError, ValueError, TypeError):
        return None
    finally:
        gate.close()
    return stdout, stderr


def remove_socket(path: str, inode: int) -> None:
    """Unless it is a newer gate's by now."""
    try:
        if os.stat(path).st_ino == inode:
            os.unlink(path)
    except OSError:
        return


def _read_to_the_end(gate: _socket.socket) -> bytes:
    deadline = time.monotonic() + _ANSWER_SECONDS
    chunks: list[bytes] = []
    while time.monotonic() < deadline:
        chunk = gate.recv(65536)
        if not chunk:
            return b"".join(chunks)
        chunks.append(chunk)
    raise ConnectionAbortedError("the gate is taking too long")


def _connect(path: str) -> _socket.socket:
    gate = _socket.socket(_socket.AF_UNIX)
    gate.settimeout(_SILENT_SECONDS)
    try:
        gate.connect(path)
    except OSError:
        gate.close()
        raise
    return gate


def _connect_or_start(path: str, project: str) -> _socket.socket:
    """Of many hooks that begin at once, one starts the gate, and all wait in line at its socket."""
    try:
        return _connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        lock = _lock(os.path.dirname(path))
    try:
        return _connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        _start(path, project)
        return _connect(path)
    finally:
        os.close(lock)


def _lock(folder: str) -> int:
    """Returns the descriptor that holds the lock."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    deadline = time.monotonic() + _SILENT_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            time.sleep(0.01)
    os.close(descriptor)
    raise TimeoutError("another hook is stuck in starting a gate")


def _start(path: str, project: str) -> None:
    """The gate inherits a socket that listens already. If it dies in starting, those who wait there learn at once."""
    import socket
    import subprocess

    _remove_dead_sockets(os.path.dirname(path))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(socket.SOMAXCONN)
        # It must hold none of the hook's pipes, since an agent waits until those are closed.
        subprocess.Popen(
            [sys.executable, "-P", "-m", _SERVER, project, str(os.stat(path).st_ino)],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _remove_dead_sockets(folder: str) -> None:
    for entry in os.scandir(folder):
        try:
            _connect(entry.path).close()
        except ConnectionRefusedError:
            remove_socket(entry.path, entry.inode())
        except OSError:  # it is busy, or has just ended
            continue
