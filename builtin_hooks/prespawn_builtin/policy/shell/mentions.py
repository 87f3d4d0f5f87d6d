"""Which of a command's words name files, as against prose and patterns that leave files out."""

import os
import re
from collections.abc import Iterator, Sequence

from prespawn_builtin.policy.shell.disk import is_pattern
from prespawn_builtin.policy.shell.flow import Value
from prespawn_builtin.policy.shell.programs import INTERPRETERS
from prespawn_builtin.policy.shell.state import Shell

_EXCLUDERS = {"!", "-not", "-v", "-x", "-I", "--exclude", "--ignore", "echo", "printf"}
_TOKEN = r"""[^\s'"`;|&<>(),=:]+"""
_STRING = r"""(['"])([^'"\n]{1,1000})\1"""


def note_names(words: Sequence[Value], shell: Shell) -> None:
    """Record the files that one command's words name."""
    texts = [word.text for word in words]
    for index, text in enumerate(texts):
        if not _is_exclusion(text, texts[max(index - 2, 0) : index]):
            _note(_spellings(text), shell)
    if any(os.path.basename(text).rstrip("0123456789.") in INTERPRETERS for text in texts):
        for code in [*texts, shell.streams[0].text()]:
            _note((found[2] for found in re.finditer(_STRING, code)), shell)
            # Outside quotes, `self.lock` is an attribute unless there is such a file.
            _note((token for token in tokens(code) if _exists(token, shell)), shell)


def tokens(text: str) -> set[str]:
    """Everything in `text` that could be a file's name, for when its syntax is not understood."""
    return set(re.findall(_TOKEN, text))


def _is_exclusion(text: str, before: Sequence[str]) -> bool:
    if not is_pattern(text) and "\\" not in text:
        return False
    return text.startswith(("!", ":!", "--exclude", "--ignore")) or not _EXCLUDERS.isdisjoint(before)


def _spellings(text: str) -> Iterator[str]:
    """The word, and the path in `--db=PATH`, `file=@PATH`, `REV:PATH`, `PATH:/mount` and `file:PATH?mode=ro`."""
    bare = text.partition("?")[0] if ":" in text else text
    yield bare
    if "://" not in text:
        value = bare.rpartition("=")[2]
        yield value.partition(":/")[0]
        yield value.rpartition(":")[2].removeprefix("@")


def _note(names: Iterator[str], shell: Shell) -> None:
    for name in names:
        # "drop x.pdf" is a sentence and ".pdf" an extension, unless there is such a file.
        is_doubtful = len(name.split()) != 1 or name.rfind(".") == 0
        if name and (not is_doubtful or _exists(name, shell)):
            shell.analysis.effects.names.add(shell.path(name))


def _exists(name: str, shell: Shell) -> bool:
    return os.path.lexists(shell.path(name))
