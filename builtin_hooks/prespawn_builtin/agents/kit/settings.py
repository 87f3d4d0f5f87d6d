"""Clients' JSON settings: reading the user's, and writing those of one run."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in

HOOK_SECONDS = 600  # longer than the gate takes to give up, since most clients let a call pass when its hook times out

# A denial of one of these sends the model back to work, so a gate that is gone would keep it going for ever.
_ENDING_EVENTS = ("Stop", "SubagentStop", "AfterAgent")
BEFORE_TOOL_EVENTS = ("PreToolUse", "BeforeTool", "tool.execute.before")
OR_DENY = " || exit 2"  # some clients let a call pass on any other exit code, such as 127 for a program that is gone
_STRING = r'("(?:[^"\\]|\\.)*+")'


def parse_leniently(source: str) -> Json:
    """JSON that may hold comments and trailing commas. What cannot be parsed sets nothing."""
    if not source:
        return {}
    with suppress(ValueError, RecursionError):  # a hook reads the settings for each call, and most are strict JSON
        return object_at(json.loads(source))
    uncommented = re.sub(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", r"\1", source, flags=re.DOTALL)
    try:
        return object_at(json.loads(re.sub(rf"{_STRING}|,(?=\s*[\]}}])", r"\1", uncommented)))
    except (ValueError, RecursionError):
        return {}


def read_text(path: Path) -> str | None:
    """None unless it is a regular file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return None


def read_settings(path: Path) -> Json:
    return parse_leniently(read_text(path) or "")


def read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(read_text(path) or "")
    except ValueError:
        return {}


def from_git_root(folder: Path) -> list[Path]:
    """The folders from the root of the repository down to this one, or this one alone if it is in none."""
    upward = [folder, *folder.parents]
    for depth, candidate in enumerate(upward):
        if os.path.isfile(candidate / ".git") or os.path.exists(candidate / ".git/HEAD"):
            return upward[depth::-1]
    return [folder]


def merged(*layers: Json) -> Json:
    """Settings from several places. Objects merge by key, and otherwise the later layer wins."""
    result: Json = {}
    for layer in layers:
        for key, value in layer.items():
            result[key] = merged(object_at(result, key), value) if isinstance(value, dict) else value
    return result


def write_files(folder: Path, files: Mapping[str, str | Json]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        source = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_text(source, encoding="utf-8", errors="replace")
    return folder


def with_hooks(settings: Json, ours: Json) -> Json:
    """`settings` with our groups of hooks after those that it has for each event."""
    own = object_at(settings, "hooks")
    return settings | {"hooks": own | {event: [*objects_in(own.get(event)), *groups] for event, groups in ours.items()}}


def hook_groups(command: Sequence[str], events: Mapping[str, Json | list[Json]], *, installed: bool = False) -> Json:
    """A `hooks` setting that runs `command` on each event, with that event's options or with each of several.

    The option `matcher` names the only tools for which it runs. An `installed` command may be gone one day.
    """
    groups: Json = {}
    for event, choices in events.items():
        for options in choices if isinstance(choices, list) else [choices]:
            script = shlex.join(command) + (" || true" if event in _ENDING_EVENTS else "")
            if installed and event in BEFORE_TOOL_EVENTS:
                script += OR_DENY
            handler = {"type": "command", "command": script, **options}
            group = {"matcher": handler.pop("matcher")} if "matcher" in handler else {}
            groups.setdefault(event, []).append(group | {"hooks": [handler]})
    return groups
