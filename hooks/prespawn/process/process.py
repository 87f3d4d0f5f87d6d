"""Starting a command under a keeper, and waiting for it until a deadline, a signal or a stop."""

import marshal
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from prespawn.gate.listener import RELAY
from prespawn.plugins.agent import Launch
from prespawn.process import keeper
from prespawn.process.interruptions import Interruptions
from prespawn.state.forks import keep_from_forks

_CAN_ADOPT = sys.platform == "linux"  # only there can a process inherit its descendants' orphans
_TICK = 0.05  # seconds between looks at the deadline and the stop


class Ending(NamedTuple):
    exit_code: int | None  # 128+N after signal N; None when there is a `fault`
    timed_out: bool = False
    fault: str | None = None  # why it did not start, or was lost


class Process:
    """`stdio` holds the command's three descriptors; None leaves one as the wrapper has it."""

    def __init__(self, launch: Launch, stdio: tuple[int | None, int | None, int | None], run_folder: Path) -> None:
        self._name = launch.command[0]
        self._mark = f"PRESPAWN_TREE_{os.urandom(8).hex()}"
        order = _order_for(launch, self._mark, run_folder)
        self._control, theirs = socket.socketpair()
        keep_from_forks(self._control.fileno(), theirs.fileno())
        with theirs:
            command = [sys.executable, "-I", "-S", keeper.__file__, str(theirs.fileno()), str(len(order))]
            self._keeper = subprocess.Popen(
                command, stdin=stdio[0], stdout=stdio[1], stderr=stdio[2], cwd=launch.cwd, pass_fds=[theirs.fileno()]
            )
        with suppress(OSError):  # `wait` will find the keeper gone
            self._control.sendall(order)
        self._control.settimeout(_TICK)
        self._heard: dict[str, str] = {}
        self._unread = b""

    def wait(self, deadline: float, interruptions: Interruptions, is_stopped: Callable[[], bool]) -> Ending:
        """After a normal exit, the processes that the command left behind live on. Any other end kills them."""
        timed_out = False
        try:
            while not (interruptions.received or is_stopped() or "exit" in self._heard) and self._listen():
                if time.monotonic() > deadline and "exit" not in self._heard:
                    timed_out = True
                    break
            if interruptions.received or is_stopped() or timed_out:
                self._end_tree(interruptions)
            self._say(0)
        finally:
            self._control.close()  # without the 0 above, the keeper takes this for the wrapper's death
            self._keeper.wait()
        return self._ending(timed_out)

    def cpu_seconds(self) -> float:
        """Of the command and all that it has started, also of what has ended."""
        import psutil

        total = 0.0
        with suppress(psutil.Error):
            keeper = psutil.Process(self._keeper.pid)
            total = sum(keeper.cpu_times()[2:4])
            for process in keeper.children(recursive=True):
                with suppress(psutil.Error):
                    total += sum(process.cpu_times()[:4])
        return total

    def _end_tree(self, interruptions: Interruptions) -> None:
        received = interruptions.received
        if received and received[0] != signal.SIGPIPE:
            self._say(received[0])
        else:
            self._say(signal.SIGTERM)
        hurried = False
        while not {"ended", "exit"} <= self._heard.keys() and self._listen():
            if len(interruptions.received) > 1 and not hurried:  # a second Ctrl-C means now
                hurried = True
                self._say(signal.SIGKILL)

    def _ending(self, timed_out: bool) -> Ending:
        if "exit" in self._heard:
            code = int(self._heard["exit"])
            return Ending(code if code >= 0 else 128 - code, timed_out)
        if "error" in self._heard:
            return Ending(None, fault=f'cannot start "{self._name}": {self._heard["error"]}')
        keeper.Tree(int(self._heard.get("pid", 0)), self._mark, RELAY).end(signal.SIGTERM)
        return Ending(None, fault=f'the process that watches "{self._name}" was killed')

    def _listen(self) -> bool:
        """Take in what the keeper says within one tick. False once it is gone."""
        try:
            data = self._control.recv(4096)
        except OSError as error:
            return isinstance(error, TimeoutError)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            word, _, rest = line.decode().partition(" ")
            self._heard[word] = rest
        return bool(data)

    def _say(self, number: int) -> None:
        with suppress(OSError):
            self._control.sendall(bytes([number]))


def _order_for(launch: Launch, mark: str, run_folder: Path) -> bytes:
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    order = {
        "command": launch.command,
        "env": launch.env,
        "mark": mark,
        "hook": RELAY,
        "adopts": _CAN_ADOPT,
        # Outside the terminal's foreground group, a program freezes when it reads the terminal.
        "own_group": not _has_terminal(),
        "site": str(Path(psutil.origin).parent.parent),
        "run_folder": str(run_folder),
    }
    return marshal.dumps(order)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
