"""What each hook's process has to itself, and the gate's threads must share: output, folder and variables."""

import io
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager

_TURN_SECONDS = 2  # past that, a hook is quicker deciding by itself

_turn = threading.Lock()
_this_thread = threading.local()


class _ThreadsOutput(io.TextIOBase):
    def write(self, text: str) -> int:
        if hasattr(_this_thread, "output"):
            _this_thread.output.write(text)
        return len(text)


@contextmanager
def captured_output() -> Iterator[io.StringIO]:
    """All that this thread prints, to stdout or to stderr."""
    if not isinstance(sys.stderr, _ThreadsOutput):
        sys.stdout = sys.stderr = _ThreadsOutput()
    _this_thread.output = io.StringIO()
    try:
        yield _this_thread.output
    finally:
        del _this_thread.output


@contextmanager
def as_the_hooks_process(folder: os.PathLike[str], env: Mapping[str, str]) -> Iterator[None]:
    """For users' plugins, which may read `os.environ`, open a relative path or import a neighbour. They take turns."""
    if not _turn.acquire(timeout=_TURN_SECONDS):
        raise TimeoutError("another event has the process")
    own = dict(os.environ)
    try:
        _set_variables(env)
        with chdir(folder):
            yield
    finally:
        _set_variables(own)
        _turn.release()


def _set_variables(env: Mapping[str, str]) -> None:
    """Those that stay the same are not touched, since other threads may be reading them."""
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    for name, value in env.items():
        if os.environ.get(name) != value:
            os.environ[name] = value
