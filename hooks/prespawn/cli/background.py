"""The background gate's process, as `hook --resident` starts it: python -m prespawn.cli.background PROJECT INODE

Its stdin is the socket on which it is to listen.
"""

import os
import signal
import socket
import sys

from prespawn.files.pool import WARM_WORKERS
from prespawn.gate.resident.server import HookRequest, Server

# `background_hook` is imported by the first request, so that the hooks which are waiting hear from the gate meanwhile.


def _answer(request: HookRequest) -> tuple[str, str]:
    from prespawn.cli import background_hook

    return background_hook.answer(request)


def _record() -> None:
    from prespawn.cli import background_hook

    background_hook.CONVERSATIONS.record()


def _main(project: str, inode: str) -> None:
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir("/")  # so that it keeps no disk from being unmounted
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # while it is ignored, every script seems to exit 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        with WARM_WORKERS.kept():
            Server(listener, int(inode), project, _answer, _record).serve()
    finally:
        os._exit(0)  # without waiting for a thread in which a plugin hangs


if __name__ == "__main__":
    _main(*sys.argv[1:])
