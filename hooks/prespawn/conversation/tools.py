"""What a tool does, from its name and arguments. The gate and the loop guard both go by these tables."""

import os
import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from prespawn.core.events import ToolCall
from prespawn.core.task import ToolSettings

ToolInput = Mapping[str, Any]
DeclaredTools = Mapping[str, ToolSettings]

# What a tool does with the files that it names. With "none", it neither writes them nor shows their bytes to the model.
ArgumentUse = Literal["read", "search", "write", "patch", "none"]
Effect = Literal["look", "wait", "change"]


class ToolRole(NamedTuple):
    use: ArgumentUse
    effect: Effect


_READER = ToolRole("read", "look")
_WRITER = ToolRole("write", "change")
_WAITER = ToolRole("none", "wait")

# A tool is judged by the words of its name. In each column, the first row that has one of them and a value decides.
_BY_WORD: tuple[tuple[ArgumentUse | None, Effect | None, str], ...] = (
    (None, "look", "todo todos todowrite todoread plan think"),
    ("write", "change", "write edit editor create save append insert replace update modify patch overwrite"),
    ("write", "change", "delete remove move rename"),
    (None, "wait", "wait await sleep poll output monitor"),
    ("none", None, "convert extract parse ocr markdown upload"),
    ("none", "look", "info stat metadata size exists list count"),
    ("search", "look", "grep rg"),
    ("read", "look", "read view open cat show load display look zoom attach head tail get fetch"),
    (None, "look", "ls glob search find webfetch websearch"),
)
# The names, in lower case, whose words would mislead.
_BY_NAME = {
    "apply_patch": ToolRole("patch", "change"),
    "patch": ToolRole("patch", "change"),
    "multiedit": _WRITER,
    "notebookedit": _WRITER,
    "notebookread": _READER,
    "search_file_content": ToolRole("search", "look"),
    "webfetch": ToolRole("none", "look"),
    "web_fetch": ToolRole("none", "look"),
    "read_bash": _WAITER,  # fetches more of a running command's output
}
# A tool that asks for the status of one of these is polling: get_job_status.
_LONG_RUNNING = frozenset(("job", "build", "run", "task", "deploy", "deployment", "pipeline", "workflow"))
_CHANGES_A_STATUS = frozenset(("set", "update", "change"))
# A tool with such a name is a shell if it is given a command.
_SHELL_WORDS = re.compile(r"bash|shell|terminal|exec|command|\b(sh|zsh|run|cmd|process|monitor)\b")
# Anthropic's text editor tool, on which many agents are built, also shows files.
_EDITOR = re.compile(r"(?i)editor|based_edit_tool")
# An MCP tool that is named after a format parses it and returns text, which is just what a policy asks for.
_FORMAT_WORDS = frozenset(("pdf", "excel", "xlsx", "sheet", "spreadsheet", "workbook", "docx", "pptx"))

# Argument names, in lower case and without underscores.
_PATH_KEYS = (
    *("path", "filepath", "file", "filename", "absolutepath", "relativepath", "targetfile", "notebookpath"),
    *("image", "imagepath", "pdfpath", "paths", "filepaths", "files", "uri", "url"),
)
_READ_KEYS = (*_PATH_KEYS, "include")
_SEARCH_KEYS = (*_PATH_KEYS, "dirpath")
_WRITE_KEYS = (*_PATH_KEYS, "destination", "outputpath")
_PATCH_KEYS = ("command", "input", "patch", "patchtext")
_FOLDER_KEYS = ("workdir", "cwd", "dirpath", "directory", "workingdirectory", "workingdir")


def describe_call(
    tool: str,
    arguments: dict[str, Any],
    *,
    cwd: str | None = None,
    id: str | None = None,
    actor: str | None = None,
    batch: str | None = None,
) -> ToolCall:
    """The call, with the files that it reads and writes, or the shell command that it runs.

    They are guessed from the tool's name and arguments. The gate corrects the guess for a tool in the task's `tools`.
    """
    call = ToolCall(tool=tool, input=arguments, cwd=cwd, id=id, actor=actor, batch=batch)
    command = command_of(tool, arguments)
    if command:
        folder = folder_of(arguments)
        return replace(call, command=command, cwd=os.path.join(cwd or "", folder) if folder else cwd)
    match role_of(tool, arguments).use:
        case "read":
            return replace(call, reads=_local_paths(_under(_READ_KEYS, arguments)))
        case "search" if arguments.get("output_mode") not in ("files_with_matches", "count"):
            paths = _local_paths(_under(_SEARCH_KEYS, arguments))
            return replace(call, reads=tuple(p for p in paths if not os.path.isdir(os.path.join(cwd or "", p))))
        case "write":
            return replace(call, writes=_local_paths(_under(_WRITE_KEYS, arguments)))
        case "patch":
            patched = _patched_files("\n".join(_under(_PATCH_KEYS, arguments)))
            return replace(call, writes=(*_local_paths(_under(_WRITE_KEYS, arguments)), *patched))
    return call


def as_declared(call: ToolCall, tools: DeclaredTools) -> ToolCall:
    """`call` with the files and the command that the task's `tools` give it, in place of any that were guessed."""
    declared = declaration_of(call.tool, tools)
    if declared is None or call.attached:
        return call
    return replace(
        call,
        reads=_local_paths(_named(declared.reads, call.input)),
        writes=_local_paths(_named(declared.writes, call.input)),
        command=command_of(call.tool, call.input, declared),
    )


def declaration_of(tool: str, tools: DeclaredTools) -> ToolSettings | None:
    """An exact name wins, and then the last pattern that matches, since later layers of a task are more specific."""
    if not tools:
        return None
    names = (tool.lower(), _own_name(tool).lower())
    exact = [key for name in names for key in tools if key.lower() == name]
    matching = [key for key in reversed(list(tools)) if any(fnmatchcase(name, key.lower()) for name in names)]
    found = exact or matching
    return tools[found[0]] if found else None


def role_of(tool: str, arguments: object, declared: ToolSettings | None = None) -> ToolRole:
    """What a call that runs no shell command does."""
    if declared is not None:
        if declared.waits:
            return _WAITER
        return _WRITER if declared.writes or declared.command else _READER
    role = _role_by_name(tool)
    if isinstance(arguments, Mapping):
        if arguments.get("command") == "view" and _EDITOR.search(tool):
            return _READER
        if arguments.get("action") in ("wait", "poll"):  # a computer, browser or process tool
            return _WAITER
        if tool == "write_stdin":  # with nothing to type, it polls a running command
            return ToolRole("none", "change") if arguments.get("chars") else _WAITER
    return role


def command_of(tool: str, arguments: object, declared: ToolSettings | None = None) -> str | None:
    """The shell command that a call runs, if it runs one. `arguments` may be the command itself."""
    is_shell = _is_shell(tool) if declared is None else declared.command is not None
    if not is_shell:
        return None
    if isinstance(arguments, Mapping):
        if declared and declared.command:
            values = _at(arguments, declared.command)
            arguments = values[0] if len(values) == 1 else "\n".join(_texts(values))
        else:
            arguments = arguments.get("command") or arguments.get("cmd", arguments.get("command"))
    if isinstance(arguments, list | tuple):
        return shlex.join(_texts(arguments)) or None
    return arguments if isinstance(arguments, str) else None


def folder_of(arguments: object) -> str | None:
    """The folder in which a shell tool is told to run its command."""
    folders = _under(_FOLDER_KEYS, arguments) if isinstance(arguments, Mapping) else []
    return folders[0] if folders else None


@lru_cache(maxsize=256)
def _is_shell(tool: str) -> bool:
    return _SHELL_WORDS.search(" ".join(_words(tool))) is not None


@lru_cache(maxsize=256)
def _role_by_name(tool: str) -> ToolRole:
    """A tool with no known word may change anything, a guess that only makes the loop guard more patient."""
    if tool.lower() in _BY_NAME:
        return _BY_NAME[tool.lower()]
    words = set(_words(tool))
    if "status" in words and words & _LONG_RUNNING and not words & _CHANGES_A_STATUS:
        return _WAITER
    uses: list[ArgumentUse] = [use for use, _, known in _BY_WORD if use and words.intersection(known.split())]
    effects: list[Effect] = [effect for _, effect, known in _BY_WORD if effect and words.intersection(known.split())]
    role = ToolRole(uses[0] if uses else "none", effects[0] if effects else "change")
    if role.use == "read" and tool.startswith("mcp_") and words & _FORMAT_WORDS:
        return role._replace(use="none")
    return role


def _own_name(tool: str) -> str:
    return tool.rpartition("__")[2]  # mcp__SERVER__TOOL


def _words(tool: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", _own_name(tool))]


def _under(keys: tuple[str, ...], arguments: ToolInput) -> list[str]:
    """The texts of the arguments that have one of these names, however it is spelt."""
    return _texts([value for key, value in arguments.items() if str(key).replace("_", "").lower() in keys])


def _named(names: tuple[str, ...], arguments: ToolInput) -> list[str]:
    return _texts([value for name in names for value in _at(arguments, name)])


def _at(value: object, name: str) -> list[object]:
    """The values of an argument. `files.path` stands for the `path` of `files`, or of each item in it."""
    if isinstance(value, list | tuple):
        return [found for item in value for found in _at(item, name)]
    if not isinstance(value, Mapping):
        return []
    if name in value:
        return [value[name]]
    outer, _, inner = name.partition(".")
    return _at(value.get(outer), inner) if inner else []


def _texts(values: list[Any] | tuple[Any, ...]) -> list[str]:
    """The strings and paths among `values`, and in the lists among them."""
    flat = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    return [os.fsdecode(item) for item in flat if isinstance(item, str | os.PathLike) and item]


def _local_paths(names: list[str]) -> tuple[str, ...]:
    """The files behind paths and URLs. A URL that names no local file is left out."""
    paths = []
    for name in names:
        if name.startswith("file://"):
            paths.append(unquote(name.removeprefix("file://").removeprefix("localhost")))
        elif "://" not in name and not name.startswith("data:"):
            paths.append(name)
    return tuple(filter(None, paths))


def _patched_files(patch: str) -> list[str]:
    """The files that a patch in the `*** Begin Patch` format adds, changes, moves or deletes."""
    names = re.findall(r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", patch)
    return [name.strip() for name in names]
