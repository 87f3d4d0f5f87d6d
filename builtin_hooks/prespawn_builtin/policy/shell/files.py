"""Programs that print, copy and write files."""

import os
from collections.abc import Sequence
from itertools import pairwise

from prespawn import describe_call
from prespawn_builtin.policy.shell.filters import PEEK_BYTES, is_at_most, run_filter
from prespawn_builtin.policy.shell.flow import ReadFile, Value
from prespawn_builtin.policy.shell.options import read_options
from prespawn_builtin.policy.shell.programs import COPIERS, FILTERS, WRITERS, Writer
from prespawn_builtin.policy.shell.state import Shell


def run_file_program(name: str, words: Sequence[Value], shell: Shell) -> None:
    # Homebrew installs the GNU tools as gsed, ghead and so on.
    program = FILTERS.get(name) or FILTERS.get(name.removeprefix("g"))
    if name in _OTHERS:
        _OTHERS[name](words, shell)
    elif program:
        run_filter(program, words, shell)
    elif name in COPIERS:
        _copy(words, shell)
    elif name in WRITERS:
        _write(WRITERS[name], words, shell)


def _write(program: Writer, words: Sequence[Value], shell: Shell) -> None:
    arguments = read_options(words, f"{program.valued} {program.output}")
    if arguments.has(program.inert):
        return
    named = arguments.value(program.output)
    if named:
        shell.open_to_write(named)
        return
    for operand in arguments.operands[: program.operands]:
        shell.open_to_write(operand.text)


def _copy(words: Sequence[Value], shell: Shell) -> None:
    arguments = read_options(words, "-t -m -S --target-directory --mode --exclude --include")
    files = [word.text for word in arguments.operands]
    target = arguments.value("-t --target-directory")
    if not target and len(files) > 1:
        target = files.pop()
    if target is None:
        return
    is_folder = target.endswith("/") or os.path.isdir(shell.path(target))
    for file in files:
        inside = os.path.join(target, os.path.basename(file))
        if not is_folder:
            shell.open_to_write(target).sources |= shell.open_to_read(file).sources
        elif os.path.exists(shell.path(inside)):  # a copy into a folder is a backup, unless it replaces something
            shell.open_to_write(inside)


def _tee(words: Sequence[Value], shell: Shell) -> None:
    for output in [shell.streams[1], *(shell.open_to_write(word.text) for word in read_options(words, "").operands)]:
        output.sources |= shell.streams[0].sources
        output.relay(shell.streams[0], shell.analysis.counted)


def _dd(words: Sequence[Value], shell: Shell) -> None:
    settings = dict(word.text.split("=", 1) for word in words if "=" in word.text)
    stream = shell.open_to_read(settings["if"]) if "if" in settings else shell.streams[0]
    output = shell.open_to_write(settings["of"]) if "of" in settings else shell.streams[1]
    size, count = settings.get("bs", "512"), settings.get("count")
    is_peek = is_at_most(size, PEEK_BYTES) and is_at_most(count, PEEK_BYTES // max(int(size), 1))
    output.sources |= {ReadFile(each.path, "peek" if is_peek else each.view) for each in stream.sources}


def _git(words: Sequence[Value], shell: Shell) -> None:
    git = read_options(words, "-C -c --git-dir --work-tree", permute=False)
    if not git.operands:
        return
    subcommand, arguments = git.operands[0].text, read_options(git.operands[1:], "")
    if subcommand == "ls-files":
        shell.streams[1].write_lines(word.text for word in arguments.operands)
    elif subcommand in ("show", "cat-file") and not arguments.has("-s -t -e --textconv"):
        paths = [word.text.rpartition(":")[2] for word in arguments.operands if ":" in word.text]
        shell.streams[1].sources |= {ReadFile(shell.path(os.path.join(git.value("-C") or "", path))) for path in paths}


def _openssl(words: Sequence[Value], shell: Shell) -> None:
    """Its options are words behind one dash."""
    if words and words[0].text in ("base64", "enc"):
        given = [f"{before.text[:2]}{word.text}" for before, word in pairwise(words) if before.text in ("-in", "-out")]
        run_filter(FILTERS["base64"], [Value(option) for option in given], shell)


def _rg(words: Sequence[Value], shell: Shell) -> None:
    """Under `--files` it lists names, for which its globs stand."""
    arguments = read_options(words, FILTERS["rg"].valued)
    if arguments.has("--files"):
        shell.streams[1].write_lines(glob for glob in arguments.values("-g --glob --iglob") if not glob.startswith("!"))
    run_filter(FILTERS["rg"], words, shell)


def _tar(words: Sequence[Value], shell: Shell) -> None:
    if words and not words[0].text.startswith("-"):  # `tar xOf`
        words = [Value(f"-{words[0].text}"), *words[1:]]
    arguments = read_options(words, "-f -C --file --directory --exclude")
    if arguments.has("-O --to-stdout"):
        _print_members(arguments.operands, shell)


def _unzip(words: Sequence[Value], shell: Shell) -> None:
    arguments = read_options(words, "-d -P -x")
    if arguments.has("-p -c"):
        _print_members(arguments.operands[1:], shell)


def _print_members(members: Sequence[Value], shell: Shell) -> None:
    shell.streams[1].sources |= {ReadFile(shell.path(member.text), "copy") for member in members}


def _apply_patch(words: Sequence[Value], shell: Shell) -> None:
    """Codex's editing tool, which its models also call through the shell."""
    patch = words[0].text if words else shell.streams[0].text()
    for name in describe_call("apply_patch", {"patch": patch}).writes:
        shell.open_to_write(name)


_OTHERS = {
    "apply_patch": _apply_patch,
    "dd": _dd,
    "git": _git,
    "openssl": _openssl,
    "rg": _rg,
    "tar": _tar,
    "tee": _tee,
    "unzip": _unzip,
}
