"""A process between the wrapper and its command, which can end the command's whole tree.

On Linux it adopts whatever the command detaches, so nothing escapes. It notices when the wrapper is killed, so no agent
goes on spending with nobody watching. Making the wrapper itself the subreaper would mix up the runs of a program that
has several going. This file runs as a script, without `site`: keeper.py SOCKET ORDER_BYTES

It is sent one marshalled order, and answers with the lines "pid N" and then "exit N", or with "error TEXT".
Each further byte is a signal to end the tree with, which is answered by "ended", or 0 to leave.
"""

import fcntl
import marshal
import os
import select
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psutil import Process

GRACE_SECONDS = 5  # between the polite signal and KILL: enough for a client to save its transcript
_PR_SET_CHILD_SUBREAPER = 36


class Tree:
    """The processes below `root`, and those with the variable `mark` in their environment, except the `spared` one.

    The mark finds a detached process when there is no keeper to adopt it. `hook` is how a hook's command begins.
    """

    def __init__(self, root: int | None, mark: str | None, hook: Sequence[str], spared: int | None = None) -> None:
        self._root, self._mark, self._hook = root, mark, list(hook)
        self._spared = (os.getpid(), spared)
        self._known: set[Process] = set()

    def end(self, number: int, *, hurried: Callable[[], bool] = lambda: False) -> None:
        """Send the signal, and KILL what is left after the grace.

        Hooks go last, because a client that outlives its hook may run the call that the hook was about to deny.
        """
        _send(number, self._living_but_hooks())
        _send(signal.SIGCONT, self._living())
        deadline = time.monotonic() + GRACE_SECONDS
        while self._living_but_hooks() and time.monotonic() < deadline and not hurried():
            time.sleep(0.03)
        for find in (self._living_but_hooks, self._living):
            deadline = time.monotonic() + GRACE_SECONDS
            while (left := find()) and time.monotonic() < deadline:  # again and again, since some may be forking
                _send(signal.SIGKILL, left)
                time.sleep(0.01)

    def _living_but_hooks(self) -> list["Process"]:
        return [process for process in self._living() if not self._is_hook(process)]

    def _is_hook(self, process: "Process") -> bool:
        """The hook itself, or the shell whose script it is."""
        import psutil

        try:
            words = process.cmdline()
        except psutil.Error:
            return False
        is_its_shell = bool(words) and words[-1].startswith(shlex.join(self._hook))
        return is_its_shell or words[: len(self._hook)] == self._hook

    def _living(self) -> list["Process"]:
        import psutil

        for top in self._tops():
            with suppress(psutil.Error):
                self._known.update([top, *top.children(recursive=True)])
        living = []
        for process in self._known:
            with suppress(psutil.Error):
                if process.pid not in self._spared and process.is_running() and process.status() != "zombie":
                    living.append(process)
        return living

    def _tops(self) -> list["Process"]:
        import psutil

        tops = []
        if self._root:
            with suppress(psutil.Error):
                tops.append(psutil.Process(self._root))
        for process in psutil.process_iter() if self._mark else ():
            with suppress(psutil.Error, OSError):
                if self._mark in process.environ():
                    tops.append(process)
        return tops


def _send(number: int, processes: Iterable["Process"]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _keep(control: int, order_bytes: int) -> None:
    order = marshal.loads(_read_exactly(control, order_bytes))
    sys.path.append(order["site"])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # while it is ignored, no exit can be waited for
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # a handler, because the command would inherit SIG_IGN
    if order["adopts"]:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    watchdog = _start_watchdog(control, order["mark"], order["hook"])
    mark = None if order["adopts"] else order["mark"]
    try:
        _run(control, order, Tree(os.getpid(), mark, order["hook"], spared=watchdog))
    finally:
        with suppress(OSError):
            os.kill(watchdog, signal.SIGKILL)
            os.waitpid(watchdog, 0)
    os._exit(0)


def _read_exactly(descriptor: int, size: int) -> bytes:
    """A socket gives at most its buffer at a time, which on macOS is 8 KB."""
    data = bytearray()
    while len(data) < size:
        chunk = os.read(descriptor, size - len(data))
        if not chunk:
            sys.exit(1)  # the wrapper is gone
        data += chunk
    return bytes(data)


def _start_watchdog(control: int, mark: str, hook: Sequence[str]) -> int:
    """A child that waits for the keeper to be killed, perhaps together with the wrapper, and then ends the tree."""
    keepers_death, keepers_life = os.pipe()
    watchdog = os.fork()
    if watchdog:
        return watchdog
    try:
        os.setsid()
        os.close(control)
        os.close(keepers_life)
        _let_go_of_stdio()
        os.read(keepers_death, 1)
        Tree(None, mark, hook).end(signal.SIGTERM)
    finally:
        os._exit(0)


def _let_go_of_stdio() -> None:
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _run(control: int, order: dict[str, Any], tree: Tree) -> None:
    env = order["env"] | {order["mark"]: "1"}
    try:
        child = subprocess.Popen(order["command"], env=env, process_group=0 if order["own_group"] else None)
    except (OSError, ValueError) as error:
        _tell(control, f"error {getattr(error, 'strerror', error)}")
        return
    os.setpgid(0, 0)  # out of reach of a KILL that is meant for the wrapper's group
    _let_go_of_stdio()
    _tell(control, f"pid {child.pid}")
    threading.Thread(target=_reap, args=(control, child.pid), daemon=True).start()
    if not _obey(control, tree):
        import shutil

        tree.end(signal.SIGTERM)
        shutil.rmtree(order["run_folder"], ignore_errors=True)  # the wrapper would have done that


def _obey(control: int, tree: Tree) -> bool:
    """True once the wrapper says to leave, and False if it has died."""

    def has_new_order() -> bool:
        return bool(select.select([control], [], [], 0)[0])

    with suppress(OSError):
        for (number,) in iter(lambda: os.read(control, 1), b""):
            if number == 0:
                return True
            tree.end(number, hurried=has_new_order)
            _tell(control, "ended")
    return False


def _reap(control: int, command: int) -> None:
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            if pid == command:
                _tell(control, f"exit {os.waitstatus_to_exitcode(status)}")


def _tell(control: int, line: str) -> None:
    with suppress(OSError):
        os.write(control, f"{line}\n".encode())


if __name__ == "__main__":
    socket = fcntl.fcntl(int(sys.argv[1]), fcntl.F_DUPFD_CLOEXEC, 3)  # never in the place of a closed stdin
    os.close(int(sys.argv[1]))
    _keep(socket, int(sys.argv[2]))
