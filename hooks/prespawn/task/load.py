"""Making a Task of a file, its project's defaults, and flags."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypedDict

import msgspec
from msgspec.structs import replace

from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.core.secrets import masked
from prespawn.core.task import Task, VerifySettings
from prespawn.core.text import printable
from prespawn.state.host import Host
from prespawn.state.places import PROJECT_FILES, Place, folders_with, is_trusted, project_root
from prespawn.task.keys import KEYS
from prespawn.task.layers import Layer, find_policy, layers_of
from prespawn.task.merge import Merged
from prespawn.task.nodes import MAX_DEPTH, Entry, Node
from prespawn.task.shapes import entries

MAX_DESCRIPTION = 4_000_000  # characters: about the largest context window there is

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
TaskSource = Place | Mapping[str, Any]  # a task file, or its keys


class Options(TypedDict, total=False):
    """The flags that `check` and `run` share, by their names in Python. Each overrides the task file."""

    id: str | None
    prompt: str | None
    attach: Paths
    ignore_inputs: Paths
    model: str | None
    model_input: str | Sequence[str]
    convert: bool | Literal["lossless"] | None
    workdir: Place
    timeout: str | float | None
    policy: Paths
    state_dir: Place
    cache_dir: Place


def load_task(source: TaskSource, options: Options, host: Host | None = None) -> Task:
    """Merge the project's file, the task's, policies and flags. With no file and no `id`, the id is left empty."""
    return completed(merged_task(source, options, host), host)


def merged_task(source: TaskSource, options: Options, host: Host | None = None) -> Task:
    """The first half of loading, which does not look at the workdir."""
    unknown = options.keys() - Options.__annotations__.keys()
    if unknown:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    host = host or Host.this_process()
    path = host.absolute(source) if source and not isinstance(source, Mapping) else None
    folder = path.parent if path and os.path.isfile(path) else host.folder
    root = project_root(folder)
    own = Layer(_as_node(source, "the task"), folder) if isinstance(source, Mapping) else path

    files = [file for file in _project_files_in(root) if is_trusted(file, folder)]
    layers = layers_of([*files, own] if own else files, root, host.folder)
    for name in as_texts(options.get("policy")):
        # Each on its own, so that a policy goes on top even if the task has extended it already.
        layers += layers_of([find_policy(Node(name, "--policy"), (host.folder,))], root, host.folder)
    layers += _flag_layers(options, host)

    merged = _merged(layers, own)
    sources = [layer.path for layer in layers if layer.path]
    workdir = root if path else folder
    defaults = {"id": _default_id(path, root), "root": root, "workdir": workdir, "folder": folder, "sources": sources}
    return msgspec.convert(defaults | _fields(merged), Task, dec_hook=lambda _, value: value)


def completed(task: Task, host: Host | None = None) -> Task:
    """The second half: the checks of the whole, and the workdir's own rules."""
    return _with_rules_of_workdir(_checked(task), host or Host.this_process())


def _project_files_in(folder: Path) -> list[Path]:
    return [folder / name for name in PROJECT_FILES if os.path.lexists(folder / name)]


def _with_rules_of_workdir(task: Task, host: Host) -> Task:
    """The workdir's nearest project file may be another project's, or another user's. It can only forbid."""
    folders = folders_with(task.workdir, *PROJECT_FILES, anyones=True)
    for file in _project_files_in(folders[0]) if folders else ():
        if file not in task.sources and file.resolve() not in map(Path.resolve, task.sources):
            task, skipped = with_rules_of(file, task, host)
            if skipped:
                task = replace(task, skipped_keys={**task.skipped_keys, str(file): tuple(skipped)})
    return task


def with_rules_of(file: Path, task: Task, host: Host) -> tuple[Task, list[str]]:
    """`task`, also forbidding what `file` forbids; and that file's other keys, which are not obeyed."""
    layers = layers_of([file], file.parent, host.folder)
    merged = _merged(layers, None)
    forbidden = dict(task.forbidden)
    for tool, extensions in merged.forbidden.items():
        forbidden[tool] = tuple(dict.fromkeys([*forbidden.get(tool, ()), *extensions]))
    keys = {key for layer in layers for key in entries(layer.node, "")}
    skipped = sorted(keys & KEYS.keys() - {"forbid_tool_on_extension", "extends", "ignore_keys"})
    origins = {key: origin for key, origin in merged.origins.items() if key.startswith("forbidden.")}
    return replace(task, forbidden=forbidden, origins=origins | task.origins), skipped


def named(task: Task, command: Sequence[str] = ()) -> Task:
    """A task with no file and no id is known by a hash of its prompt or, lacking one, of what else it has."""
    if task.id:
        return task
    identity = to_json(task.description or (task.attachments, command))
    return replace(task, id=sha256(identity.encode()).hexdigest()[:12])


def _merged(layers: Sequence[Layer], own: Layer | Path | None) -> Merged:
    """`own` is the task itself, where an orchestrator may have a `timeout` of its own.

    Anywhere else such a key is ours, unless its value is not of our shape.
    """
    ignored = {str(key.value) for layer in layers for key in layer.texts("ignore_keys")}
    ignored_elsewhere = ignored - KEYS.keys()
    if own:
        ignored_elsewhere.add("id")  # it is never inherited
    merged = Merged()
    for layer in layers:
        if layer.is_flag:
            merged.add(layer, ())
        elif own and own in (layer, layer.path):
            merged.add(layer, ignored)
        else:
            merged.add(layer, ignored_elsewhere | {key for key in ignored & KEYS.keys() if not _is_ours(key, layer)})
    return merged


def _is_ours(key: str, layer: Layer) -> bool:
    entry = entries(layer.node, "").get(key)
    with suppress(UsageError):
        return entry is not None and KEYS[key].read(entry.node, key) is not None
    return False


def with_secrets_restored(stored: Task, host: Host) -> Task:
    """The ledger masks keys in plugins' options and in `verify`. Take them from the task's files, if unchanged."""
    try:
        merged = _merged(layers_of(stored.sources, stored.root, host.folder), stored.sources[-1])
    except (UsageError, IndexError):
        return stored
    verify = msgspec.convert(merged.values.get("verify", {}), VerifySettings)
    now = replace(stored, plugins=merged.values.get("plugins", {}), verify=verify)
    return now if masked(now) == stored else stored


def read_prompt(stdin: BinaryIO) -> bytes:
    return stdin.read(4 * MAX_DESCRIPTION + 8)  # at four bytes a character, enough to be refused


def decode_prompt(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape")


def as_texts(value: Paths | None) -> list[str]:
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    return [os.fspath(item) for item in value or ()]


def _default_id(path: Path | None, root: Path) -> str:
    if path is None:
        return ""
    return os.path.relpath(path, root).removesuffix(".yaml").removesuffix(".yml")


def _flag_layers(options: Options, host: Host) -> list[Layer]:
    """Flags as if each were a small file, so that they are validated and merged in the same way."""
    names = as_texts(options.get("attach"))
    attached = [str(host.absolute(name)) if os.path.lexists(host.folder / name) else name for name in names]
    workdir, modalities = options.get("workdir"), ",".join(as_texts(options.get("model_input")))
    flags = (
        ("--id", "id", options.get("id")),
        ("--prompt", "description", options.get("prompt")),
        ("--attach", "attachments", attached),
        ("--ignore-input", "ignore_inputs", as_texts(options.get("ignore_inputs"))),
        ("--model", "model", options.get("model")),
        ("--model-input", "model", modalities and {"input": modalities}),
        ("--convert", "convert", "false" if options.get("convert") is False else options.get("convert")),
        ("--timeout", "timeout", options.get("timeout")),
        ("--workdir", "workdir", workdir and os.fspath(workdir)),
    )
    return [Layer(_as_node({key: value}, flag), host.folder, is_flag=True) for flag, key, value in flags if value]


def _as_node(value: Any, origin: str, depth: int = 0) -> Node:
    if depth > MAX_DEPTH:
        raise UsageError(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        items = {str(key): _as_node(item, origin, depth + 1) for key, item in value.items()}
        return Node({key: Entry(Node(key, origin), item) for key, item in items.items()}, origin)
    if isinstance(value, list | tuple | set | frozenset):
        return Node([_as_node(item, origin, depth + 1) for item in value], origin)
    if value is None:
        return Node(None, origin)
    if isinstance(value, bool):
        return Node(str(value).lower(), origin)
    return Node(str(value), origin, quoted=isinstance(value, str))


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
    return replace(task, id=printable(task.id))
