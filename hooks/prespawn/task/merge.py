"""How one layer's values go on top of another's."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from prespawn.core.errors import UsageError
from prespawn.task.keys import KEYS
from prespawn.task.layers import Layer
from prespawn.task.nodes import Node
from prespawn.task.shapes import entries, read_fields

# A flag that names one more file is not meant to drop those that the task declares.
_FLAGS_THAT_ADD = ("attachments", "ignore_inputs")


class Merged:
    """The values so far, and for each the file and line that it came from."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.origins: dict[str, str] = {}
        self.forbidden: dict[str, dict[str, None]] = {}  # the inner one is an ordered set
        self.addenda: list[str] = []
        self.candidates: list[dict[str, Any]] = []
        self.for_any_model: dict[str, Any] = {}

    def add(self, layer: Layer, ignored: Collection[str]) -> None:
        values = read_fields(KEYS, layer.node, "", ignored)
        # In the table's order, so that a layer's `allow` follows its `forbid`.
        for key in (key for key in KEYS if key in values):
            value, entry = values[key], entries(layer.node, "")[key]
            if key in ("forbid_tool_on_extension", "allow_tool_on_extension"):
                self._add_rules(value, entry.key.origin, forbid=key.startswith("forbid"))
            elif key == "system_prompt_addendum":
                self._add_addendum(value.strip(), entry.key.origin)
            elif isinstance(value, dict):
                self.values[key] = _deep_merge(self.values.get(key, {}), value)
                self.origins |= {f"{key}.{name}": _origin_of(name, entry.node) for name in value}
            else:
                self._set(key, value, layer, entry.node)
                self.origins[key] = entry.key.origin

    def _set(self, key: str, value: Any, layer: Layer, node: Node) -> None:
        if key == "model":
            self._add_models(value, node)
        elif key == "workdir":
            self.values[key] = Path(os.path.normpath(layer.folder / os.path.expanduser(value)))
        elif key in _FLAGS_THAT_ADD and layer.is_flag:
            self.values[key] = [*self.values.get(key, ()), *value]
        elif key not in ("extends", "ignore_keys"):
            self.values[key] = value

    def _add_rules(self, rules: dict[str, list[str]], origin: str, *, forbid: bool) -> None:
        for tool, extensions in rules.items():
            for extension in extensions:
                if forbid:
                    self.forbidden.setdefault(tool, {})[extension] = None
                    self.origins[f"forbidden.{tool}.{extension}"] = origin
                elif tool != tool.lower() and extension in self.forbidden.get(tool.lower(), ()):
                    raise UsageError(
                        f'{origin}: this lifts nothing, since the rule is for "{tool.lower()}", not "{tool}"'
                    )
                else:
                    self.forbidden.get(tool, {}).pop(extension, None)

    def _add_addendum(self, text: str, origin: str) -> None:
        if text and text not in self.addenda:
            self.addenda.append(text)
            earlier = self.origins.get("system_prompt_addendum")
            self.origins["system_prompt_addendum"] = f"{earlier}, {origin}" if earlier else origin

    def _add_models(self, models: list[dict[str, Any]], node: Node) -> None:
        """Mappings merge by key, but what was said of one model by name is never carried over to another."""
        if len(models) == 1 and "name" not in models[0]:
            self.for_any_model = _deep_merge(self.for_any_model, models[0])
            self.candidates = [_deep_merge(candidate, models[0]) for candidate in self.candidates]
            return
        if not all(model.get("name") for model in models):
            raise node.error("each model in the list needs a name")
        known = {} if isinstance(node.value, list) else {c["name"]: c for c in reversed(self.candidates)}
        self.candidates = [_deep_merge(known.get(model["name"], self.for_any_model), model) for model in models]


def _origin_of(name: str, node: Node) -> str:
    return node.value[name].key.origin if isinstance(node.value, dict) and name in node.value else node.origin


def _deep_merge(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    both = {key for key, value in top.items() if isinstance(value, dict) and isinstance(base.get(key), dict)}
    return base | top | {key: _deep_merge(base[key], top[key]) for key in both}
