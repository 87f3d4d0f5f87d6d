"""Which files a shell command would print, write and name. Nothing is run."""

from collections.abc import Callable

from prespawn_builtin.policy.shell.flow import Effects
from prespawn_builtin.policy.shell.limits import MAX_CHARACTERS, TooComplex
from prespawn_builtin.policy.shell.programs import PRINTING_WORDS, WRITING_WORDS
from prespawn_builtin.policy.shell.state import Analysis, Shell

_WORD_BREAKS = {**dict.fromkeys(map(ord, ";|&()`{},=/$"), " "), ord("<"): " < ", ord(">"): " > "}
_QUOTES = "'\"\\"


def may_touch_files(command: str, *, writing: bool) -> bool:
    """False when `command` surely prints no file and, given `writing`, writes none. This needs no parser."""
    spaced = command.replace("\\\n", "").translate(_WORD_BREAKS)
    # A quote may be inside a word (c"a"t) or end one (-c'cat x'), and an escape may come before one ('ls\ncat x').
    unquoted = spaced.translate(dict.fromkeys(map(ord, _QUOTES)))
    broken = spaced.replace("\\n", " ").translate(dict.fromkeys(map(ord, f"{_QUOTES}-"), " "))
    words = {*unquoted.split(), *broken.split()}
    words |= {word.removeprefix("g") for word in words}
    return not words.isdisjoint(WRITING_WORDS if writing else PRINTING_WORDS)


def analyse(command: str, cwd: str, kind_of: Callable[[str], str | None]) -> Effects:
    """`kind_of` gives the extension for which a path is of interest, so that long loops can be sampled."""
    if len(command) > MAX_CHARACTERS:
        return Effects(doubt=f"is longer than {MAX_CHARACTERS:,} characters")

    from prespawn_builtin.policy.shell.interpreter import run

    analysis = Analysis(kind_of)
    effects = analysis.effects
    try:
        run(command, Shell(analysis, cwd))
    except TooComplex as limit:
        effects.doubt = str(limit)
    except RecursionError:  # the text of a very long pipeline
        effects.doubt = "has too many stages"
    effects.reads = analysis.conversation.sources
    # A search is let off: it prints nothing of a binary file, and whole trees are what it is for.
    printed = {source.path for source in effects.reads if source.view not in ("matches", "text")}
    if analysis.disk.unfinished & (printed | effects.writes):
        effects.doubt = "takes in more files than can be listed"
    return effects
