"""Programs that print, copy and write files."""

import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from prespawn_builtin.policy.shell.flow import Source, Value, View
from prespawn_builtin.policy.shell.options import Arguments, read_options
from prespawn_builtin.policy.shell.patterns import LONGEST_NAME, name_pattern
from prespawn_builtin.policy.shell.programs import COPIERS, FILTERS, WRITERS, Filter
from prespawn_builtin.policy.shell.state import Shell

PEEK_BYTES = 512  # enough to tell a web page from a PDF
_PEEK_LINES = 32  # of a hex dump, at 16 bytes a line


def run_file_program(name: str, words: Sequence[Value], shell: Shell) -> None:
    # Homebrew installs the GNU tools as gsed, ghead and so on.
    if program := FILTERS.get(name) or FILTERS.get(name.removeprefix("g")):
        _filter(name, program, words, shell)
    elif name in COPIERS:
        _copy(words, shell)
    elif name in WRITERS:
        arguments = read_options(words, WRITERS[name] or "-s -r --size --reference")
        targets = [arguments.value(WRITERS[name])] if WRITERS[name] else [word.text for word in arguments.operands]
        for target in filter(None, targets):
            shell.open_to_write(target)
    elif name in _OTHERS:
        _OTHERS[name](words, shell)


def _filter(name: str, program: Filter, words: Sequence[Value], shell: Shell) -> None:
    valued = " ".join((program.valued, program.script or "", program.limit, program.input, program.output))
    arguments = read_options(words, valued, suffixed=program.in_place)
    files = [word.text for word in arguments.operands if word.text]  # BSD's `sed -i ''` leaves an empty one
    script = arguments.value(program.script or "")
    if program.script is not None and script is None:
        script = files.pop(0) if files else ""
    if arguments.has(program.in_place):
        for file in files:
            shell.open_to_write(file)
        return
    if arguments.has(program.quiet) or (program.needs and not arguments.has(program.needs)):
        return
    if program.prints and not re.match(program.prints, script or ""):
        return
    if named := arguments.value(program.input):
        files.insert(0, named)
    target = files.pop() if program.second_is_output and len(files) == 2 else arguments.value(program.output)
    output = shell.open_to_write(target) if target and target != "-" else shell.streams[1]
    for file in files if files and (not program.stdin_only or arguments.has(program.to_stdout)) else ["-"]:
        stream = shell.streams[0] if file == "-" else shell.open_to_read(file)
        shell.analysis.spend(len(stream.sources), steps=0)
        output.sources |= {Source(each.path, _view(name, program, arguments, each.view)) for each in stream.sources}
        if program.keeps_lines:
            output.relay(stream, shell.analysis.counted)
        elif program.view == "matches":
            output.relay(stream, partial(_grep, script or "", arguments))


def _view(name: str, program: Filter, arguments: Arguments, before: View) -> View:
    """How much of a file is left after this filter."""
    if before == "peek" or _is_at_most(arguments.value(program.limit), PEEK_BYTES):
        return "peek"
    if before == "hex" and name in ("head", "tail"):
        digits = "".join(option[1] for option in arguments.options if option[1:].isdigit())  # `head -20`
        return "peek" if _is_at_most(arguments.value("-n --lines") or digits or "10", _PEEK_LINES) else "hex"
    if before != "bytes" or arguments.has(program.as_text):
        return before
    return program.view


def _is_at_most(count: str | None, most: int) -> bool:
    return count is not None and count.isdecimal() and len(count) < 10 and int(count) <= most


def _grep(pattern: str, arguments: Arguments, text: str) -> str:
    """What is left of a list of names. After a pattern that is not understood, nothing is known."""
    wanted = name_pattern(pattern, arguments.has("-i --ignore-case"))
    inverted = arguments.has("-v --invert-match")
    names = (name for name in text.splitlines() if len(name) <= LONGEST_NAME)
    return "".join(f"{name}\n" for name in names if wanted and bool(wanted.search(name)) != inverted)


def _copy(words: Sequence[Value], shell: Shell) -> None:
    arguments = read_options(words, "-t -m -S --target-directory --mode --exclude --include")
    files = [word.text for word in arguments.operands]
    target = arguments.value("-t --target-directory") or (files.pop() if len(files) > 1 else None)
    if target is None:
        return
    for file in files:
        if not target.endswith("/") and not os.path.isdir(shell.path(target)):
            shell.open_to_write(target).sources |= shell.open_to_read(file).sources
        # A copy into a folder is a backup, unless it replaces something.
        elif os.path.exists(shell.path(replaced := os.path.join(target, os.path.basename(file)))):
            shell.open_to_write(replaced)


def _tee(words: Sequence[Value], shell: Shell) -> None:
    for output in [shell.streams[1], *(shell.open_to_write(word.text) for word in read_options(words, "").operands)]:
        output.sources |= shell.streams[0].sources
        output.relay(shell.streams[0], shell.analysis.counted)


def _dd(words: Sequence[Value], shell: Shell) -> None:
    settings = dict(word.text.split("=", 1) for word in words if "=" in word.text)
    stream = shell.open_to_read(settings["if"]) if "if" in settings else shell.streams[0]
    output = shell.open_to_write(settings["of"]) if "of" in settings else shell.streams[1]
    size, count = settings.get("bs", "512"), settings.get("count")
    is_peek = _is_at_most(size, PEEK_BYTES) and _is_at_most(count, PEEK_BYTES // max(int(size), 1))
    output.sources |= {Source(each.path, "peek" if is_peek else each.view) for each in stream.sources}


def _git(words: Sequence[Value], shell: Shell) -> None:
    git = read_options(words, "-C -c --git-dir --work-tree", permute=False)
    if not git.operands:
        return
    subcommand, arguments = git.operands[0].text, read_options(git.operands[1:], "")
    if subcommand == "ls-files":
        shell.streams[1].write("".join(f"{word.text}\n" for word in arguments.operands))
    elif subcommand in ("show", "cat-file") and not arguments.has("-s -t -e --textconv"):
        paths = [word.text.rpartition(":")[2] for word in arguments.operands if ":" in word.text]
        shell.streams[1].sources |= {Source(shell.path(os.path.join(git.value("-C") or "", path))) for path in paths}


def _openssl(words: Sequence[Value], shell: Shell) -> None:
    """Its options are words behind one dash."""
    if words and words[0].text in ("base64", "enc"):
        given = [f"{before.text[:2]}{word.text}" for before, word in pairwise(words) if before.text in ("-in", "-out")]
        _filter("base64", FILTERS["base64"], [Value(option) for option in given], shell)


_OTHERS = {"openssl": _openssl, "tee": _tee, "dd": _dd, "git": _git}
