"""The background gate's socket, and when it stops listening."""

import marshal
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from prespawn.gate.resident import address
from prespawn.gate.resident.client import HEARTBEAT, remove_socket
from prespawn.gate.resident.loaded_code import LoadedCode

IDLE_SECONDS = 30 * 60
_LOOK_SECONDS = 2  # between two looks for a reason to end
_HEARTBEAT_SECONDS = 0.5
_EXIT_SECONDS = 0.005  # for a hook to take its reply and exit, before the gate competes with it for the CPU
_PARTING_SECONDS = 240  # for the events in hand, after which their hooks have given up
# Each event may need a worker. With few at once, a burst reuses the warm ones and does not start one for each.
_MOST_AT_ONCE = (os.cpu_count() or 1) + 4
_QUEUE_SECONDS = 5  # an event that has waited this long for others is left to its hook


class HookRequest(NamedTuple):
    identity: str
    words: list[str]
    folder: str
    env: dict[str, str]
    pid: int
    event: bytes


class Server:
    """`answer` gives a hook's stdout and stderr. If it raises, the hook decides by itself, and so meets the same fault.

    `tidy` is called after each reply, when no agent is waiting for it. `inode` is that of the socket's file.
    """

    def __init__(
        self,
        listener: socket.socket,
        inode: int,
        project: str,
        answer: Callable[[HookRequest], tuple[str, str]],
        tidy: Callable[[], None],
    ) -> None:
        self._code = LoadedCode()
        self._listener, self._inode = listener, inode
        self._answer, self._tidy = answer, tidy
        self._path: str = listener.getsockname()
        self._identity = address.identity()
        # The second is a file that lasts as long as the run that this gate is part of, if there is one.
        self._needs = list(filter(os.path.exists, (project, os.environ.get("PRESPAWN_GATE", ""))))
        self._pool = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._in_hand: set[threading.Thread] = set()
        self._last_asked = time.monotonic()

    def serve(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Return when there is a reason to end, and the events in hand are answered."""
        self._listener.settimeout(min(_LOOK_SECONDS, idle_seconds))
        try:
            while self._has_its_socket():
                if not self._accept() and self._is_of_no_use(idle_seconds):
                    break
        finally:
            self._make_way()
            self._listener.close()
        deadline = time.monotonic() + _PARTING_SECONDS
        for thread in list(self._in_hand):
            thread.join(max(deadline - time.monotonic(), 0))

    def _has_its_socket(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def _make_way(self) -> None:
        remove_socket(self._path, self._inode)

    def _is_of_no_use(self, idle_seconds: float) -> bool:
        if self._in_hand:
            return False
        if time.monotonic() - self._last_asked > idle_seconds:
            return True
        if not all(map(os.path.exists, self._needs)):
            return True
        return self._code.has_changed()

    def _accept(self) -> bool:
        """False if nobody came."""
        try:
            connection, _ = self._listener.accept()
        except TimeoutError:
            return False
        threading.Thread(target=self._attend, args=(connection,), daemon=True).start()
        return True

    def _attend(self, connection: socket.socket) -> None:
        thread = threading.current_thread()
        try:
            with suppress(Exception, SystemExit), connection, connection.makefile("rb") as stream:
                request = HookRequest(*marshal.loads(stream.read()))
                self._in_hand.add(thread)
                self._last_asked = time.monotonic()
                if self._code.has_changed():
                    self._make_way()
                elif request.identity == self._identity:
                    self._reply(connection, request)
        finally:
            self._in_hand.discard(thread)

    def _reply(self, connection: socket.socket, request: HookRequest) -> None:
        answering = self._pool.submit(self._answer, request)
        deadline = time.monotonic() + _QUEUE_SECONDS
        try:
            while not wait([answering], _HEARTBEAT_SECONDS).done:
                if time.monotonic() > deadline and answering.cancel():
                    return
                connection.sendall(HEARTBEAT)
            connection.sendall(marshal.dumps(answering.result()))
            connection.shutdown(socket.SHUT_WR)
        finally:
            answering.cancel()
            if not answering.done():  # the hook has given up, and only a process's end stops a thread that hangs
                self._make_way()
            self._code.note_imports()
            time.sleep(_EXIT_SECONDS)
            self._tidy()
