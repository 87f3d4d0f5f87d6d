"""Which files a tool call can show the model. A run may fail on this, so in doubt a call can open anything."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from prespawn.conversation.tools import DeclaredTools, declaration_of, role_of
from prespawn.core.events import ToolCall
from prespawn.loop_guard.effects import script_of

_LONGEST_COMMAND = 4000  # without its here-documents; a longer one is a script

# Clients' own tools that open no file. The calls that a script of Codex's makes are reported one by one.
_INERT_TOOLS = (
    r"ls|list|list_dir(ectory)?|glob|find|todo_?(read|write)|write_todos|update_(plan|topic|todo)|(google_)?web_?search"
    r"|task(create|update|list|get)|tool_?search|(enter|exit)_?plan_?mode|structuredoutput|report_intent|task_complete"
    r"|exec_script"
)
_DELEGATING_TOOLS = r"agent|task|invoke_agent|(multi_agent\w*)?(spawn|wait|close)_agent"

_INERT_PROGRAMS = (
    r"(?s)(ls|tree|pwd|cd|echo|printf|tee|mkdir|touch|sleep|true|false|exit|date|which|whoami"
    r"|find(?!.* -(exec|ok|delete))|git (status(?!.* -(v|-verbose))|ls-files|rev-parse|branch))( .*)?"
)
# These show nothing of what a file holds, though that may be all that a task wants of it.
_HANDLERS = r"(?s)(file|stat|du|wc|chmod|git (add|commit|push))( .*)?"
_PRINTERS = r"(?s)(cat|head|tail|nl|sed -n \S+p)( .*)?"
_SEARCHERS = ("grep", "rg")
# The body of a here-document is only text, unless the shell runs commands in it.
_HERE_DOCUMENT = r"""(?sm)<<-? ?(['"]?)(\w+)\1([^\n]*)\n(.*?)^\t*\2$"""
_SUBSTITUTION = r"[$<>]\(|`"
_EXPANDED = r"[*?{$[]"
_SILENCED = r"\d?>(&\d| ?/dev/null)"


class Opening(NamedTuple):
    """What one call can bring before the model."""

    shown: tuple[str, ...] = ()  # the absolute paths of the files that it shows if it succeeds
    # What else it may open: "any" file, any that is plain "text", those "named" in `words`, or what a "delegate" does.
    scope: Literal["any", "text", "named", "delegate"] | None = None
    words: str = ""
    is_command: bool = False


def opening_of(call: ToolCall, workdir: str, tools: DeclaredTools) -> Opening:
    cwd = os.path.join(workdir, call.cwd or "")
    if call.command is not None:
        return _of_command(script_of(call.command), cwd)
    name, role = call.tool.lower(), role_of(call.tool, call.input, declaration_of(call.tool, tools))
    if role.use == "search" and not call.attached:
        return Opening(scope="text", words=_words_in(call))
    paths = tuple(_located(cwd, path) for path in call.reads)
    if paths and all(map(_is_one_file, paths)):
        return Opening(paths)
    if call.writes:  # it may edit or move an input, but the text that it writes opens nothing
        return Opening(scope="named", words="\n".join([*call.writes, *_places_in(call, cwd)])[:_LONGEST_COMMAND])
    if re.fullmatch(_INERT_TOOLS, name):
        return Opening()
    return Opening(scope="delegate" if re.fullmatch(_DELEGATING_TOOLS, name) else "any", words=_words_in(call))


def _is_one_file(path: str) -> bool:
    """What is not on disk may be a pattern, or a title or an id by which a tool finds any document."""
    if os.path.exists(path):
        return not os.path.isdir(path)
    return "*" not in path and "." in os.path.basename(path)


def _places_in(call: ToolCall, cwd: str) -> Iterator[str]:
    """The arguments that may be paths."""
    for value in call.input.values():
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str) and (len(text.split()) == 1 or os.path.isfile(os.path.join(cwd, text))):
                yield text


def _of_command(script: str, cwd: str) -> Opening:
    plain = re.sub(_SILENCED, "", re.sub(_HERE_DOCUMENT, _without_body, script))
    anything = Opening(scope="any", words=script[:_LONGEST_COMMAND], is_command=True)
    if len(plain) > _LONGEST_COMMAND or re.search(_SUBSTITUTION, re.sub(r"""("[^"]*")|'[^']*'""", r"\1", plain)):
        return anything
    shown: list[str] = []
    handled: list[str] = []
    scopes = set()
    try:
        for pipeline in _pipelines(plain):
            printed, scope = _of_pipeline(pipeline)
            shown += [_located(cwd, name) for name in printed]
            handled += [name for words in pipeline for name in _handled_by(words)]
            scopes.add(scope)
            if pipeline[0][0] == "cd":
                cwd = _located(cwd, pipeline[0][-1])
    except ValueError:  # a quote is never closed
        return anything
    if "any" in scopes:
        return anything._replace(shown=tuple(shown))
    if "text" in scopes:
        return anything._replace(shown=tuple(shown), scope="text")
    return Opening(tuple(shown), "named" if handled else None, "\n".join(handled), is_command=True)


def _handled_by(words: list[str]) -> list[str]:
    """In "Describe the design in notes.md", that file is taken for an input, and writing it is all that is asked."""
    if words[0] in ("tee", "touch") or _is_a_handler(words):
        return words[1:]
    return [name for sign, name in pairwise(words) if sign.startswith(">")]


def _is_a_handler(words: list[str]) -> bool:
    """Only if its words show which files it takes."""
    line = " ".join(words)
    return bool(re.fullmatch(_HANDLERS, line)) and not re.search(_EXPANDED, line)


def _of_pipeline(commands: list[list[str]]) -> tuple[list[str], Literal["any", "text"] | None]:
    """The files that it prints, and what else it may open."""
    printed: list[str] = []
    for words in commands:
        line = " ".join(words)
        if "<" in words or "--pre" in words or (words[0] == "cd" and "$" in line):
            return [], "any"
        if re.fullmatch(_PRINTERS, line):
            operands = words[1 : next((at for at, word in enumerate(words) if word.startswith(">")), None)]
            printed += [word for word in operands if not word.startswith("-")]
        elif words[0] not in _SEARCHERS and not re.fullmatch(_INERT_PROGRAMS, line) and not _is_a_handler(words):
            return [], "any"
    every_word = [word for words in commands for word in words]
    is_redirected = any(word.startswith(">") for word in every_word) or any(map(_is_a_handler, commands))
    if printed and (is_redirected or re.search(_EXPANDED, "".join(printed))):
        return [], "any"
    return printed, "text" if any(words[0] in _SEARCHERS for words in commands) else None


def _pipelines(script: str) -> Iterator[list[list[str]]]:
    """The words of each command of each pipeline."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    pipeline: list[list[str]] = [[]]
    for word in [*lexer, ";"]:
        if word.strip() == "|":
            pipeline.append([])
        elif word and not word.strip(";&|\n"):
            if any(pipeline):
                yield [words for words in pipeline if words]
            pipeline = [[]]
        else:
            pipeline[-1].append(word)


def _without_body(found: re.Match[str]) -> str:
    is_quoted, rest_of_line, body = found[1], found[3], found[4]
    return rest_of_line if is_quoted or not re.search(_SUBSTITUTION, body) else found[0]


def _located(cwd: str, name: str) -> str:
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(name.partition("\0")[0])))


def _words_in(call: ToolCall) -> str:
    return f"{call.tool} {call.input}"[:_LONGEST_COMMAND]
