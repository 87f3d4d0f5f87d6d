"""What a forked child of the calling program must let go of: other threads' locks, and our descriptors.

A pipe ends, and a lock is freed, only when the last copy of its descriptor closes. A `multiprocessing` child with such
a copy would keep an agent's stdin open, and a killed run would seem to be alive.
"""

import os
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet


class _Resettable(Protocol):
    def after_fork(self) -> None: ...


_objects: WeakSet[_Resettable] = WeakSet()


def reset_in_forks(resettable: _Resettable) -> None:
    _objects.add(resettable)


def _reset_all() -> None:
    for resettable in _objects:
        resettable.after_fork()


os.register_at_fork(after_in_child=_reset_all)


_identities: dict[int, tuple[int, int]] = {}


def keep_from_forks(*descriptors: int) -> None:
    """In any child that is forked from now on, these lead nowhere. They may be closed as usual."""
    for descriptor in descriptors:
        _identities[descriptor] = _identity(descriptor)


def _identity(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino


def _let_go() -> None:
    """They are replaced and not closed, because the child's copies of our objects may yet close them."""
    for descriptor, identity in _identities.items():
        with suppress(OSError), open(os.devnull, "r+b") as nowhere:
            if _identity(descriptor) == identity:  # else it was closed, and its number is another file's now
                os.dup2(nowhere.fileno(), descriptor, inheritable=False)
    _identities.clear()


os.register_at_fork(after_in_child=_let_go)
