"""A guess at what a tool call does, from its name or its command: look, wait, or change something.

The guess errs towards "change", which only makes the loop guard more patient.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

Effect = Literal["look", "wait", "change"]

_LONGEST_COMMAND = 8_000  # anything longer is a script

# The first row that shares a word with a tool's name decides.
_TOOL_WORDS: tuple[tuple[Effect, str], ...] = (
    ("look", "todo todos todowrite todoread plan think"),
    ("change", "write edit editor patch replace create save append insert update modify delete remove move rename"),
    ("wait", "wait sleep poll output monitor"),
    ("look", "read view cat ls list glob grep search find fetch get show webfetch websearch"),
)
_SHELL_TOOL = re.compile(r"(?i)bash|shell|terminal|exec|command|^(run|sh|cmd)$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_IN_A_SHELL = re.compile(r"""(?:\S*/)?(?:ba|z)?sh -l?c (['"])((?:(?!\1).)*)\1""", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\$`]|\\.|\$(?!\())*+\"""", re.DOTALL)
_HARMLESS_REDIRECT = re.compile(r"[\d&]?>>? ?(&[\d-]|/dev/(null|stderr|stdout))")
_LIST_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_ANY_SEPARATOR = re.compile(r"[;\n|&()`]")
_PREFIX = re.compile(
    r"(\s|[{}!]|\w+=\S*|(if|then|else|elif|do|while|until|time|sudo|env|xargs|timeout \S+)\s|/\S*bin/)*+"
)
_WAITS = re.compile(
    r"(sleep|wait|watch|wait-on|wait-for-it\S*|pg_isready|gh (pr checks|run watch)|kubectl (wait|rollout status))(\s|$)"
)
_LOOKS = re.compile(
    r"(ls|cat|head|tail|less|more|nl|wc|[ef]?grep|rg|ag|tree|file|stat|du|df|pwd|cd|echo|printf|which|type|command -v"
    r"|whoami|id|date|uname|ps|pgrep|lsof|env|printenv|export|set|source|\.|test|\[\[?|true|false|exit|fi|done|for|diff"
    r"|cmp|sort|uniq|cut|tr|jq|awk|od|xxd|strings|basename|dirname|realpath|readlink|\w+sum|pdfinfo"
    r"|sed(?!.* (-[a-zA-Z]*i|--in-place))|find(?!.* -(delete|exec))|\S+ --(version|help)|pip3? (list|show|freeze)"
    r"|git( --no-pager| -C \S+)* (status|diff|log|show|blame|grep|ls-files|rev-parse))(\s|$)"
)


def command_of(tool: str, arguments: object) -> str | None:
    """The shell command that a call runs, if it runs one."""
    if not _is_shell(tool):
        return None
    if isinstance(arguments, Mapping):
        arguments = arguments.get("command", arguments.get("cmd"))
    if isinstance(arguments, list | tuple) and arguments:
        words = [str(word) for word in arguments]
        return words[-1] if words[-2:-1] in (["-c"], ["-lc"]) else " ".join(words)
    return arguments if isinstance(arguments, str) else None


def effects_of(tool: str, arguments: object) -> set[Effect]:
    if (command := command_of(tool, arguments)) is not None:
        return _command_effects(_bare(command)) if len(command) <= _LONGEST_COMMAND else {"change"}
    if isinstance(arguments, Mapping):
        if arguments.get("command") == "view":  # Anthropic's editor tool
            return {"look"}
        if tool == "write_stdin" and not arguments.get("chars"):  # how Codex polls a running command
            return {"wait"}
    return {_effect_by_name(tool)}


@lru_cache(maxsize=256)
def _is_shell(tool: str) -> bool:
    return _SHELL_TOOL.search(tool) is not None


@lru_cache(maxsize=256)
def _effect_by_name(tool: str) -> Effect:
    own_name = tool.rpartition("__")[2]  # mcp__SERVER__TOOL
    words = {word.lower() for word in _WORD.findall(own_name)}
    return next((effect for effect, known in _TOOL_WORDS if words.intersection(known.split())), "change")


def changes_first(command: str) -> bool:
    """Whether `command` may change something before its last step, as in `sed -i ... && pytest`."""
    if len(command) > _LONGEST_COMMAND:
        return True
    steps = _LIST_SEPARATOR.split(_bare(command).strip())
    return "change" in _command_effects(";".join(steps[:-1]))


def _bare(command: str) -> str:
    """`command` less the text and the redirects that could be mistaken for more commands."""
    if wrapped := _IN_A_SHELL.fullmatch(command):
        command = wrapped[2]
    return _HARMLESS_REDIRECT.sub("", _QUOTED.sub("_", command))


def _command_effects(command: str) -> set[Effect]:
    effects: set[Effect] = {"change"} if ">" in command else set()
    for step in _ANY_SEPARATOR.split(command):
        if step := _PREFIX.sub("", step, count=1):
            effects.add("wait" if _WAITS.match(step) else "look" if _LOOKS.match(step) else "change")
    return effects
