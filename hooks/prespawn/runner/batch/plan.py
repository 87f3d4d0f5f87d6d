"""Which tasks a batch has."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prespawn.ci.selection import check_shard, in_shard
from prespawn.core.errors import UsageError
from prespawn.core.task import Task
from prespawn.files.task_files import TaskFiles
from prespawn.state.places import project_root
from prespawn.task.layers import layers_of


class Plan(NamedTuple):
    """All are by the names of files, in the order given."""

    tasks: dict[str, Task]
    errors: dict[str, str]  # why the file cannot be loaded
    bases: list[str]  # found in a folder, and not run because other tasks extend them


def plan_batch(names: Sequence[str], loaded: TaskFiles, shard: tuple[int, int]) -> Plan:
    """Every file is read before anything runs, so no agent can change a later task."""
    check_shard(shard)
    not_to_run = _extended_paths(loaded) - set(map(os.path.abspath, names)) if any(map(os.path.isdir, names)) else set()
    plan = Plan({}, {}, [])
    for file, task in loaded.tasks.items():
        if os.path.abspath(file) in not_to_run:
            plan.bases.append(file)
        elif in_shard(task.id, shard):
            plan.tasks[file] = task
    for file, message in loaded.errors.items():
        # A mistyped folder is every shard's error. Otherwise most of them would pass with nothing to run.
        if not os.path.isfile(file) or in_shard(os.path.relpath(file), shard):
            plan.errors[file] = message
    return plan


def _extended_paths(loaded: TaskFiles) -> set[str]:
    """A task with a typo counts too, or that typo would turn its base into a task."""
    sources = {file: task.sources for file, task in loaded.tasks.items()}
    for file in filter(os.path.isfile, loaded.errors):
        path = Path(os.path.abspath(file))
        with suppress(UsageError):
            layers = layers_of([path], project_root(path.parent), Path.cwd())
            sources[file] = tuple(layer.path for layer in layers if layer.path)
    extended: set[str] = set()
    for file, paths in sources.items():
        extended |= set(map(str, paths)) - {os.path.abspath(file)}
    return extended
