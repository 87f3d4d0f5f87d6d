"""The files behind a task, in the order in which they merge."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import prespawn_policies
from prespawn.core.text import suggestion
from prespawn.state.saved_text import read_saved_text
from prespawn.task.keys import KEYS
from prespawn.task.nodes import Node, parse
from prespawn.task.shapes import entries

MAX_FILE_BYTES = 8 * 1024**2
MAX_EXTENDS_DEPTH = 32

_PRESETS = Path(prespawn_policies.__file__).parent


class Layer(NamedTuple):
    node: Node  # a mapping
    path: Path | None = None  # None for flags

    def texts(self, key: str) -> list[Node]:
        """The items of a key that must be read before the others can be."""
        entry = entries(self.node, "a task file").get(key)
        if entry is None or entry.node.value is None:
            return []
        return [Node(text, entry.node.origin) for text in KEYS[key].read(entry.node, key)]


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_PRESETS.glob("*.yaml"))}


def find_policy(reference: Node, folders: Sequence[Path]) -> Path:
    """The file that an item of `extends` or a `--policy` means."""
    name = str(reference.value)
    if name in presets():
        return presets()[name]
    for path in (folder / os.path.expanduser(name) for folder in folders):
        if os.path.exists(path):
            return Path(os.path.abspath(path))
    hint = suggestion(name, presets()) or f"; the presets are {', '.join(presets())}"
    raise reference.error(f'"{name}" is neither a preset nor a file{hint}')


def layers_of(paths: Sequence[Path], root: Path) -> list[Layer]:
    """Each file after those that it extends. A file that is reached twice counts where it first was."""
    seen: set[Path] = set()

    def visit(path: Path, chain: tuple[Path, ...]) -> Iterator[Layer]:
        if _identity(path) in seen:
            return
        seen.add(_identity(path))
        layer, chain = _read(path), (*chain, path)
        for reference in layer.texts("extends"):
            parent = find_policy(reference, (path.parent, root))
            if _identity(parent) in map(_identity, chain):
                raise reference.error(f"extends forms a cycle: {' -> '.join(map(_name, (*chain, parent)))}")
            if len(chain) > MAX_EXTENDS_DEPTH:
                raise reference.error(f"extends goes deeper than the limit of {MAX_EXTENDS_DEPTH} files")
            yield from visit(parent, chain)
        yield layer

    return [layer for path in paths for layer in visit(path, ())]


def _identity(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _name(path: Path) -> str:
    if path.parent == _PRESETS:
        return f"preset {path.stem}"
    return str(path).removeprefix(f"{Path.cwd()}{os.sep}")


def _read(path: Path) -> Layer:
    name = _name(path)
    node = parse(read_saved_text(path, name, limit=MAX_FILE_BYTES), name)
    return Layer(Node({}, node.origin) if node.value is None else node, path)
