"""SQLite that many processes can create and write at the same moment."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def connect(path: Path, *, patience: float) -> sqlite3.Connection:
    """Open or create a database that only this user can read. Nothing in it is changed."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its side files the same permissions
    return sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)


def use_write_ahead_log(connection: sqlite3.Connection, *, patience: float) -> None:
    """The switch ignores the busy timeout when others are making it too, so it is retried, with jitter."""
    deadline = time.monotonic() + patience
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005 + os.urandom(1)[0] / 5000)


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Takes the write lock first: a transaction that reads and then writes fails at once if another got between."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield connection
