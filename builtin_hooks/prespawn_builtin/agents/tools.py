"""What a tool does with files, from its name and arguments."""

import os
import re
import shlex
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from prespawn import ToolCall
from prespawn_builtin.agents.fields import Json, text, texts
from prespawn_builtin.patches import patched_files

Kind = Literal["read", "search", "write", "patch", "shell", "editor", "other"]

# The clients' own tools, in lower case, as offered to the model by the versions in docs/agents.md and earlier ones.
_KNOWN: dict[Kind, str] = {
    "read": "read notebookread view_image read_file read_many_files",
    "search": "grep grep_search search_file_content",
    "write": "write edit multiedit notebookedit write_file replace",
    "patch": "apply_patch patch",
    "shell": "bash monitor exec_command shell shell_command local_shell run_shell_command",
    # Anthropic's text editor tool, on which many home-made agents are built: its `command` says what it does.
    "editor": "str_replace_editor str_replace_based_edit_tool text_editor file_editor",
    "other": "glob ls list list_directory webfetch web_fetch write_stdin",
}

# Any other tool is judged by the words of its name. The first row with one of them decides.
_VERBS: tuple[tuple[Kind, str], ...] = (
    ("write", "write edit create save append insert replace update modify patch overwrite delete remove move rename"),
    ("other", "info stat metadata size exists list count convert extract parse ocr markdown upload"),
    ("search", "grep"),
    ("read", "read view open cat show load display look attach head tail get fetch"),
)
_SHELL_WORDS = "bash sh zsh shell terminal exec execute run command cmd process"
# An MCP tool that is named after a format parses it and returns text, which is just what a policy asks for.
_FORMAT_WORDS = "pdf excel xlsx sheet spreadsheet workbook docx pptx"

# Argument names, in lower case and without underscores.
_PATH_KEYS = (
    *("path", "filepath", "file", "filename", "absolutepath", "relativepath", "targetfile", "notebookpath"),
    *("image", "imagepath", "pdfpath", "paths", "filepaths", "files", "uri", "url"),
)
_KEYS_BY_KIND = {
    "read": (*_PATH_KEYS, "include"),
    "search": (*_PATH_KEYS, "dirpath"),
    "write": (*_PATH_KEYS, "destination", "outputpath"),
}
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory", "working_directory", "working_dir")
_PATCH_KEYS = ("command", "input", "patch", "patchText")


def describe(
    tool: str,
    arguments: Json,
    *,
    cwd: str | None = None,
    id: str | None = None,
    actor: str | None = None,
    batch: str | None = None,
) -> ToolCall:
    """The call, with the files that it reads and writes, or the shell command that it runs."""
    call = ToolCall(tool=tool, input=arguments, cwd=cwd, id=id, actor=actor, batch=batch)
    command = _command(arguments)
    kind = _kind(tool, has_command=bool(command))
    if kind == "editor":
        kind = "read" if command == "view" else "write"
    match kind:
        case "shell":
            folder = next((arguments[key] for key in _FOLDER_KEYS if text(arguments.get(key))), None)
            return replace(call, command=command, cwd=os.path.join(cwd or "", folder) if folder else cwd)
        case "read":
            return replace(call, reads=_paths(kind, arguments))
        case "search" if arguments.get("output_mode") not in ("files_with_matches", "count"):
            paths = _paths(kind, arguments)
            return replace(call, reads=tuple(p for p in paths if not os.path.isdir(os.path.join(cwd or "", p))))
        case "write":
            return replace(call, writes=_paths(kind, arguments))
        case "patch":
            patch = "\n".join(part for key in _PATCH_KEYS for part in texts(arguments.get(key)))
            return replace(call, writes=(*_paths("write", arguments), *patched_files(patch)))
    return call


@lru_cache(maxsize=256)
def _kind(tool: str, *, has_command: bool) -> Kind:
    for kind, names in _KNOWN.items():
        if tool.lower() in names.split():
            return kind
    own_name = tool.rpartition("__")[2]  # mcp__SERVER__TOOL
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", own_name)}
    if has_command and words.intersection(_SHELL_WORDS.split()):
        return "shell"
    kind = next((kind for kind, verbs in _VERBS if words.intersection(verbs.split())), "other")
    parses = tool.startswith("mcp_") and words.intersection(_FORMAT_WORDS.split())
    return "other" if kind == "read" and parses else kind


def _command(arguments: Json) -> str:
    command = arguments.get("command") or arguments.get("cmd")
    return shlex.join(texts(command)) if isinstance(command, list) else text(command)


def _paths(kind: Kind, arguments: Json) -> tuple[str, ...]:
    paths: list[str | None] = []
    for key, value in arguments.items():
        if key.replace("_", "").lower() in _KEYS_BY_KIND[kind]:
            paths += map(local_path, texts(value))
    return tuple(filter(None, paths))


def local_path(name: str) -> str | None:
    """The file behind a path or a URL; None for a URL that names no local file."""
    if name.startswith("file://"):
        from urllib.parse import unquote

        return unquote(name.removeprefix("file://").removeprefix("localhost"))
    return None if "://" in name or name.startswith("data:") else name
