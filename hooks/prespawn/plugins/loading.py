"""Finding plugins, importing them, and refusing those that would fail in silence."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import pluggy

from prespawn.core.errors import UsageError
from prespawn.core.task import Task
from prespawn.core.text import suggestion
from prespawn.plugins import specs
from prespawn.plugins.installed import entry_points
from prespawn.plugins.neighbours import Folders, use_folders

_BUILT_IN = "prespawn_builtin"
_HOOKS = tuple(name for name in vars(specs) if name.startswith("prespawn_"))


class _Nearby(NamedTuple):
    """A plugin beside the task's files, and the folder in which its name was found."""

    path: Path
    folder: Path


def load_plugins(task: Task | None, sources: dict[Path, bytes]) -> tuple[pluggy.PluginManager, Folders]:
    """Register the built-ins, the installed plugins and the task's own. Also returns the folders of the task's own.

    The last to be registered is asked first. A module beside the task is put in `sources` when it is first read, and is
    run from there, because an agent may edit the file.
    """
    if not entry_points("prespawn") and not (task and task.plugins):
        return _shared_built_ins(), ()
    manager = _built_ins()
    for name, target in entry_points("prespawn").items():
        _register(manager, name, partial(_import, target), f'installed plugin "{name}"')
    if task is None or not task.plugins:
        return manager, ()
    return manager, _load_own_plugins(manager, task, sources)


def _built_ins() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("prespawn")
    manager.add_hookspecs(specs)
    for name in importlib.import_module(_BUILT_IN).PLUGINS:
        manager.register(importlib.import_module(f"{_BUILT_IN}.{name}"), name)
    return manager


# Registering the built-ins is half of a background gate's work on an event. This manager is shared, so never add to it.
_shared_built_ins = cache(_built_ins)


def _load_own_plugins(manager: pluggy.PluginManager, task: Task, sources: dict[Path, bytes]) -> Folders:
    searched = [*(source.parent for source in reversed(task.sources)), task.workdir, task.root]
    found = {name: _find_nearby(name, searched, sources) for name in task.plugins}
    # A built-in's name gives that built-in its options. It also names a file of the task's own, if that has hooks.
    own = {name: nearby for name, nearby in found.items() if nearby and _may_be_a_plugin(name, nearby.path, manager)}
    folders = tuple(dict.fromkeys(nearby.folder for nearby in own.values()))
    use_folders(folders)
    for name in task.plugins:
        subject = f'{task.origins.get(f"plugins.{name}", task.id)}: plugin "{name}"'
        if name in own:
            registered = f"{name}.py" if manager.has_plugin(name) else name
            _register(manager, registered, partial(_import_file, own[name].path, sources), subject)
        elif not manager.has_plugin(name):
            _register(manager, name, partial(_import, name), subject)
    return folders


def _may_be_a_plugin(name: str, path: Path, manager: pluggy.PluginManager) -> bool:
    if not manager.has_plugin(name):
        return True
    return name not in entry_points("prespawn") and path.is_file() and b"def prespawn_" in path.read_bytes()


def _register(manager: pluggy.PluginManager, name: str, load: Callable[[], object], subject: str) -> None:
    try:
        plugin = load()
        if isinstance(plugin, type):
            plugin = plugin()
        if manager.is_registered(plugin):  # installed, and also named by its module
            manager.unregister(plugin)
        manager.register(plugin, name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{subject} cannot be loaded: {type(error).__name__}: {error}") from error
    fault = _fault(manager, plugin)
    if fault:
        raise UsageError(f"{subject} {fault}")


def _fault(manager: pluggy.PluginManager, plugin: object) -> str | None:
    callers = manager.get_hookcallers(plugin) or []
    for caller in callers:
        if caller.name not in _HOOKS:
            return f'implements the unknown hook "{caller.name}"{suggestion(caller.name, _HOOKS)}'
        if any(impl.wrapper or impl.hookwrapper for impl in caller.get_hookimpls()):
            return f"wraps {caller.name}; wrappers are not supported, since one could hide another plugin's answer"
    for name in _HOOKS:
        if hasattr(plugin, name) and name not in {caller.name for caller in callers}:
            return f"defines {name} without @hookimpl"
    return None if callers else "implements no hook"


def _import(target: str) -> object:
    name, _, attribute = target.partition(":")
    module = importlib.import_module(name)
    return attrgetter(attribute)(module) if attribute else module


def _find_nearby(name: str, folders: Sequence[Path], sources: dict[Path, bytes]) -> _Nearby | None:
    stem = name.removesuffix(".py") if name.endswith(".py") else name.replace(".", "/")
    for folder in folders:
        for path in (folder / f"{stem}.py", folder / stem / "__init__.py"):
            if path in sources or os.path.isfile(path):
                return _Nearby(path, folder)
    return None


def _import_file(path: Path, sources: dict[Path, bytes]) -> object:
    if path not in sources:
        sources[path] = path.read_bytes()
    # Named for its path, since two tasks in one command may each have a `checks.py`.
    name = str(path).replace(".", "_")
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(sources[path], path, "exec"), vars(module))
    return module
