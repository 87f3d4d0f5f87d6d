"""The private folder of one attempt, and the socket in it on which the gate listens."""

import os
import select
import shlex
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prespawn.core.errors import UsageError
from prespawn.core.text import printable
from prespawn.gate.limits import MAX_EVENT_BYTES
from prespawn.state.forks import keep_from_forks
from prespawn.state.temporary import temporary_bases

RELAY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")))
_ALLOW_SOCKETS = "Allow Unix sockets in the sandbox; in sandbox-runtime, set network.allowAllUnixSockets: true"
OUT_OF_REACH = f"If the agent is in a container or a sandbox, run prespawn inside that too. {_ALLOW_SOCKETS}"
_LONGEST_NOTE = 500
Answer = Callable[[str | None, bytes], str]


def private_folder() -> tempfile.TemporaryDirectory[str]:
    base = next(iter(temporary_bases(for_sockets=True)), os.path.expanduser("~"))
    return tempfile.TemporaryDirectory(prefix="prespawn-", dir=base, ignore_cleanup_errors=True)


def relay_command(folder: Path) -> tuple[str, ...]:
    """The hook's command. With an agent's name added to it, events are answered in that agent's dialect."""
    return (*RELAY, str(folder / "socket"))


def write_gate_script(folder: Path) -> Path:
    """The relay as one executable, for PRESPAWN_GATE."""
    script = folder / "gate"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(relay_command(folder))} "$@"\n', errors="surrogateescape")
    script.chmod(0o700)
    return script


def why_unreached(folder: Path) -> str | None:
    """What a relay that could not reach the socket has noted beside it, if it was free to write there."""
    try:
        with open(folder / "socket.unreached", "rb", opener=_without_following) as note:
            return printable((note.read(_LONGEST_NOTE) or b"").decode(errors="replace"))
    except OSError:
        return None


def _without_following(path: str, flags: int) -> int:
    """The agent can write in this folder too, and may be confined where prespawn is not."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


@contextmanager
def listening(folder: Path, answer: Answer) -> Iterator[None]:
    with ExitStack() as sockets:
        try:
            # Shutting the server down would not end a wait on it, so a byte on this pair wakes the thread.
            waker, wakeup = map(sockets.enter_context, socket.socketpair())
            server = sockets.enter_context(socket.socket(socket.AF_UNIX))
            keep_from_forks(server.fileno())
            server.bind(str(folder / "socket"))
        except PermissionError as error:
            raise UsageError(f"the gate's Unix socket cannot be made ({error.strerror}). {_ALLOW_SOCKETS}") from None
        (folder / "socket").chmod(0o600)
        server.listen(socket.SOMAXCONN)
        server.setblocking(False)
        thread = threading.Thread(target=_accept, args=(server, answer, wakeup), daemon=True)
        thread.start()
        try:
            yield
        finally:
            waker.send(b"\0")
            thread.join()


def _accept(server: socket.socket, answer: Answer, wakeup: socket.socket) -> None:
    """Serve each connection on a thread of its own, until `wakeup` has something to read."""
    poll = select.poll()
    poll.register(server, select.POLLIN)
    poll.register(wakeup, select.POLLIN)
    while wakeup.fileno() not in dict(poll.poll()):
        try:
            connection, _ = server.accept()
            threading.Thread(target=_serve, args=(connection, answer), daemon=True).start()
        except (OSError, RuntimeError):
            # Out of descriptors or threads, for now. A gate that gave up would hang the agent.
            time.sleep(0.05)


def _serve(connection: socket.socket, answer: Answer) -> None:
    """The reply's first byte is the relay's exit code."""
    keep_from_forks(connection.fileno())
    connection.setblocking(True)  # on macOS it inherits the server's non-blocking mode
    with suppress(OSError), connection, connection.makefile("rb") as request:
        dialect = request.readline(256).decode(errors="replace").strip()
        event = request.read(MAX_EVENT_BYTES + 1)
        while request.read(1024**2):  # the relay listens only once it has sent everything
            pass
        try:
            reply = f"0{answer(dialect or None, event)}"
        except Exception as error:
            cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            reply = f"2prespawn denies this call because it could not check it: {printable(str(cause))}\n"
        connection.sendall(reply.encode())
