"""Asking which files a task refers to."""

import os
from pathlib import Path
from types import SimpleNamespace

from msgspec.structs import replace

from prespawn import Finding, Task
from prespawn_builtin import inputs

TYPES = list(inputs.prespawn_file_types())
EXTENSIONS = tuple(extension for row in TYPES for extension in row.extensions)
STRICT = {"severity": {"reference-unresolved": "block"}}


def answers(root, **keys):
    """Ask the hook with no framework round it, since a whole check for each case would take too long."""

    def is_known(path):
        return str(path).lower().endswith(EXTENSIONS)

    context = SimpleNamespace(
        task=Task(id="t", root=root, workdir=root, **keys),
        file_types=TYPES,
        file_type=is_known,
        files_below=lambda folder, max_entries=None, everything=False: sorted(filter(is_known, folder.rglob("*"))),
        true_name=str,
        head_of=Path.read_bytes,
    )
    given = inputs.prespawn_find_references(context)
    kept = [answer for answer in given if isinstance(answer, Finding) or not answer.only_watched]
    return [answer if isinstance(answer, Finding) else replace(answer, must_read=None) for answer in kept]


def found(project, files, **keys):
    """Each path once: "?" marks one that only warns, and "!" one that is not on disk."""
    for name in files:
        project.write(name, "some bytes")
    marks = {}
    for reference in answers(project.root, **keys):
        mark = "?" if reference.origin == "folder" else "" if reference.path.exists() else "!"
        marks.setdefault(os.path.relpath(reference.path, project.root), mark)
    return [mark + name for name, mark in marks.items()]
