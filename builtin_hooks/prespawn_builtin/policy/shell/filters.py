"""Programs that print the files they are given: which files those are, where they go, and how much of them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from prespawn_builtin.policy.shell.flow import ReadFile, Stream, Value, View
from prespawn_builtin.policy.shell.options import ParsedWords, read_options
from prespawn_builtin.policy.shell.patterns import LONGEST_NAME, name_pattern
from prespawn_builtin.policy.shell.programs import Filter
from prespawn_builtin.policy.shell.state import Shell

PEEK_BYTES = 512  # enough to tell a web page from a PDF
_PEEK_LINES = 32  # in a hex dump, at 16 bytes a line, these hold PEEK_BYTES
_PACKED = (".gz", ".bz2", ".xz", ".zst")


def run_filter(program: Filter, words: Sequence[Value], shell: Shell) -> None:
    valued = (program.valued, program.script or "", program.limit, program.lines, program.input, program.output)
    arguments = read_options(words, " ".join(valued), suffixed=program.in_place)
    script, files = _script_and_files(program, arguments)
    if arguments.has(program.in_place):
        for file in files:
            shell.open_to_write(file)
    elif _prints(program, arguments, script):
        target = files.pop() if program.second_is_output and len(files) == 2 else arguments.value(program.output)
        output = shell.open_to_write(target) if target and target != "-" else shell.streams[1]
        if not files or (program.stdin_only and not arguments.has(program.to_stdout)):
            files = ["-"]
        for file in files:
            stream = shell.streams[0] if file == "-" else shell.open_to_read(file)
            shell.analysis.spend(len(stream.sources), steps=0)
            output.sources |= set(_printed(program, arguments, stream))
            if program.keeps_lines:
                output.relay(stream, shell.analysis.counted)
            elif program.view == "matches":
                output.relay(stream, partial(_grep, script, arguments))


def _script_and_files(program: Filter, arguments: ParsedWords) -> tuple[str, list[str]]:
    files = [word.text for word in arguments.operands if word.text]  # BSD's `sed -i ''` leaves an empty one
    scripts = arguments.values(program.script or "")
    if program.script is not None and not scripts and files:
        scripts = [files.pop(0)]
    if program.takes_settings:
        files = [file for file in files if not re.match(r"\w+=", file)]
    named = arguments.value(program.input)
    if named:
        files.insert(0, named)
    return "\n".join(scripts), files


def _prints(program: Filter, arguments: ParsedWords, script: str) -> bool:
    if arguments.has(program.quiet) or (program.needs and not arguments.has(program.needs)):
        return False
    return re.match(program.prints, script) is not None


def _printed(program: Filter, arguments: ParsedWords, stream: Stream) -> Iterator[ReadFile]:
    keeps_few_lines = _keeps_few_lines(program, arguments) and not arguments.has(program.limit)
    sifts = program.sifts or program.unpacks or program.script is not None or keeps_few_lines
    for source in stream.sources:
        yield ReadFile(source.path, _view(program, arguments, source.view), source.sifted or sifts)
        if program.unpacks and source.path.endswith(_PACKED):
            yield ReadFile(source.path.rpartition(".")[0], "copy")


def _view(program: Filter, arguments: ParsedWords, before: View) -> View:
    """How much of a file is left after this filter."""
    if before == "peek" or is_at_most(arguments.value(program.limit), PEEK_BYTES):
        return "peek"
    if before == "hex" and program.lines:
        return "peek" if _keeps_few_lines(program, arguments) else "hex"
    if before != "bytes" or arguments.has(program.as_text):
        return before
    return program.view


def _keeps_few_lines(program: Filter, arguments: ParsedWords) -> bool:
    if not program.lines:
        return False
    digits = "".join(name[1] for name, _ in arguments.options if name[1:].isdigit())  # `head -20`
    return is_at_most(arguments.value(program.lines) or digits or "10", _PEEK_LINES)


def is_at_most(count: str | None, most: int) -> bool:
    return count is not None and count.isdecimal() and len(count) < 10 and int(count) <= most


def _grep(patterns: str, arguments: ParsedWords, text: str) -> str:
    """What is left of a list of names. After a pattern that is not understood, nothing is known."""
    wanted = name_pattern(patterns.replace("\n", "|"), arguments.has("-i --ignore-case"))
    inverted = arguments.has("-v --invert-match")
    names = (name for name in text.splitlines() if len(name) <= LONGEST_NAME)
    return "".join(f"{name}\n" for name in names if wanted and bool(wanted.search(name)) != inverted)
