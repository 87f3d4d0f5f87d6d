"""A shell script, reduced to the shapes that decide which files it touches."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

# Descriptors, positional parameters and indices are followed as far as one digit goes.
DIGITS = frozenset("0123456789")


class Word(Struct, frozen=True):
    """A word as it was typed, quotes and all. In `text`, NUL, an index and NUL stand for one of the `substitutions`."""

    text: str
    substitutions: tuple[Substitution, ...] = ()
    quoting: Literal["none", "heredoc", "literal"] = "none"
    elements: tuple[Word, ...] | None = None  # of the array in `name=(...)`


class Substitution(Struct, frozen=True):
    opener: str  # "$(", "<(" or ">("
    body: Script


class Redirect(Struct, frozen=True):
    descriptor: int | None
    operator: str
    target: Word  # for a here-document, its body


class Group(Struct, frozen=True):
    body: Script
    subshell: bool


class For(Struct, frozen=True):
    variable: str
    items: list[Word]
    body: Script


class While(Struct, frozen=True):
    condition: Script
    body: Script


class If(Struct, frozen=True):
    branches: list[tuple[Script, Script]]  # the condition of `else` is empty


class CaseCommand(Struct, frozen=True):
    subject: Word
    branches: list[tuple[list[Word], Script]]


class Function(Struct, frozen=True):
    name: str
    body: Script


Compound = Group | For | While | If | CaseCommand | Function


class SimpleCommand(Struct):
    """One stage of a pipeline: words, or a compound command."""

    words: list[Word] = []
    redirects: list[Redirect] = []
    compound: Compound | None = None


class Pipeline(Struct):
    after: str  # the operator before it: "&&", "||", or anything else for "always"
    stages: list[SimpleCommand]
    negated: bool = False
    background: bool = False


Script = list[Pipeline]
