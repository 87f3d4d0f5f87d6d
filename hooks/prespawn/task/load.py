"""Making a Task of a file, its project's defaults, and flags."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from prespawn.core.errors import UsageError
from prespawn.core.task import Task
from prespawn.core.text import printable
from prespawn.state.places import PROJECT_FILES, Place, project_root
from prespawn.task.keys import KEYS
from prespawn.task.layers import Layer, find_policy, layers_of
from prespawn.task.merge import Merged
from prespawn.task.nodes import Entry, Node

MAX_DESCRIPTION = 4_000_000  # characters: about the largest context window there is

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Options(TypedDict, total=False):
    """The flags that `check` and `run` share, by their names in Python. Each overrides the task file."""

    id: str | None
    prompt: str | None
    attach: Paths
    ignore_inputs: Paths
    model: str | None
    model_input: str | Sequence[str]
    workdir: Place
    timeout: str | float | None
    policy: Paths
    state_dir: Place
    cache_dir: Place


def load_task(file: Place, options: Options) -> Task:
    """Merge the project's file, the task's, policies and flags. With no file and no `id`, the id is left empty."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    path = Path(os.path.abspath(file)) if file else None
    folder = path.parent if path and os.path.isfile(path) else Path.cwd()
    root = project_root(folder)
    files = [root / name for name in PROJECT_FILES if os.path.lexists(root / name)]
    files += [path] if path else []
    policies = [find_policy(Node(name, "--policy"), (Path.cwd(),)) for name in as_texts(options.get("policy"))]
    # A policy goes on top even if the task has extended it already.
    layers = [layer for group in (files, *([policy] for policy in policies)) for layer in layers_of(group, root)]
    layers += _flag_layers(options)

    merged = Merged()
    ignored = {str(key.value) for layer in layers for key in layer.texts("ignore_keys")}
    # An orchestrator's `timeout` is in the task's own file; anywhere else the key is ours. An id is never inherited.
    elsewhere = (ignored - KEYS.keys()) | ({"id"} if path else set())
    for layer in layers:
        merged.add(layer, () if layer.path is None else ignored if layer.path == path else elsewhere)
    sources = [layer.path for layer in layers if layer.path]
    defaults = {"id": _default_id(path, root), "root": root, "workdir": root, "folder": folder, "sources": sources}
    return _checked(msgspec.convert(defaults | _fields(merged), Task, dec_hook=lambda _, value: value))


def as_texts(value: Paths | None) -> list[str]:
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    return [os.fspath(item) for item in value or ()]


def _default_id(path: Path | None, root: Path) -> str:
    if path is None:
        return ""
    return os.path.relpath(path, root).removesuffix(".yaml").removesuffix(".yml")


def _flag_layers(options: Options) -> list[Layer]:
    """Flags as if each were a small file, so that they are validated and merged in the same way."""
    attached = [os.path.abspath(name) if os.path.lexists(name) else name for name in as_texts(options.get("attach"))]
    workdir, modalities = options.get("workdir"), ",".join(as_texts(options.get("model_input")))
    flags = (
        ("--id", "id", options.get("id")),
        ("--prompt", "description", options.get("prompt")),
        ("--attach", "attachments", attached),
        ("--ignore-input", "ignore_inputs", as_texts(options.get("ignore_inputs"))),
        ("--model", "model", options.get("model")),
        ("--model-input", "model", modalities and {"input": modalities}),
        ("--timeout", "timeout", options.get("timeout")),
        ("--workdir", "workdir", workdir and os.fspath(workdir)),
    )
    return [Layer(_as_node({key: value}, flag)) for flag, key, value in flags if value]


def _as_node(value: Any, flag: str) -> Node:
    if isinstance(value, dict):
        return Node({key: Entry(Node(key, flag), _as_node(item, flag)) for key, item in value.items()}, flag)
    return Node([Node(item, flag) for item in value] if isinstance(value, list) else str(value), flag)


def _fields(merged: Merged) -> dict[str, Any]:
    """From the keys of the file to the fields of a Task."""
    fields = dict(merged.values)
    limits = fields.get("limits", {})
    candidates = merged.candidates or ([merged.for_any_model] if merged.for_any_model else [])
    return fields | {
        **{name: limits[name] for name in ("check_seconds", "check_memory") if name in limits},
        "candidates": [candidate | {"serves": candidate.get("for", ())} for candidate in candidates],
        "forbidden": {tool: list(extensions) for tool, extensions in merged.forbidden.items() if extensions},
        "system_prompt_addendum": "\n\n".join(merged.addenda),
        "origins": merged.origins,
    }


def _checked(task: Task) -> Task:
    if len(task.description) > MAX_DESCRIPTION:
        origin = task.origins["description"]
        raise UsageError(f"{origin}: the description is past the limit of {MAX_DESCRIPTION:,} characters")
    if not os.path.isdir(task.workdir):
        raise UsageError(f"{task.origins.get('workdir', task.id)}: workdir {task.workdir} is not a folder")
    if "verify.min_retry_score" in task.origins and task.verify.min_retry_score > task.verify.pass_score:
        raise UsageError(f"{task.origins['verify.min_retry_score']}: verify.min_retry_score is above pass_score")
    return msgspec.structs.replace(task, id=printable(task.id))
