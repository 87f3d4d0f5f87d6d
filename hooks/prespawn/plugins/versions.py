"""Fingerprints of plugins' code, by which their cached answers are kept apart."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from prespawn.plugins.installed import distributions

files_read: set[str] = set()  # the background gate watches these, since only its workers may import them


@cache
def digest_of_distributions() -> bytes:
    return sha256(repr([os.path.basename(folder) for folder in distributions()]).encode()).digest()


def source_of(path: Path, own_sources: Mapping[Path, bytes]) -> Iterator[bytes]:
    """The code of the plugin in `path`, and of the files that it may import.

    A plugin under development changes with no new version. `own_sources` holds the task's own plugins as first read.
    """
    folder = path.parent
    is_own, is_in_package = path in own_sources, (folder / "__init__.py").exists()
    if is_in_package and not is_own:
        while (folder.parent / "__init__.py").exists():  # it may import any other part of its package
            folder = folder.parent
        yield _digest_of_package(str(folder))
        return
    files = [path]
    if is_in_package:
        files = sorted(folder.rglob("*.py"))
    elif is_own:
        files += [*sorted(folder.glob("*.py")), *sorted(folder.glob("*/*.py"))]
    for file in files:
        with suppress(OSError):  # a plugin in a zip file has only its version
            yield own_sources.get(file) or file.read_bytes()


@cache
def _digest_of_package(folder: str) -> bytes:
    """Like its modules, an installed package is read once in a process."""
    digest = sha256()
    for file in sorted(
        f"{place}/{name}" for place, _, names in os.walk(folder) for name in names if name[-3:] == ".py"
    ):
        with suppress(OSError), open(file, "rb", buffering=0) as source:
            digest.update(source.readall())
            files_read.add(file)
    return digest.digest()
