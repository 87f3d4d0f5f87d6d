"""Filling in placeholders such as `{file}`, so that a value stays text in a prompt, a command and a shell's script."""

import re
import shlex
from collections.abc import Mapping, Sequence

from prespawn.core.errors import UsageError

Values = Mapping[str, str]  # by the placeholder's name

_PLACEHOLDER = r"(?<!\$)\{(?P<name>\w+)\}"  # `${file}` is a shell's own variable
_STARTS_WITH_A_NAME = ("{file}", "{stem}")

# What stands before a word that is the source of a program: for a shell, and in any other language.
_BEFORE_A_SCRIPT = r"(?<![\w.-])(?:ba|da|z|k|a)?sh(?: +(?:[-+][\w-]+|pipefail))*? +-\w*c\w*(?: +--)? +"
_BEFORE_OTHER_SOURCE = (
    r"(?<![\w.-])(?:(?:python|pypy|node|bun|perl|ruby|php|Rscript|osascript|pwsh|fish)[\d.]*(?: +-[\w=-]+)*?"
    r" +(?:-\w*[cepr]|--eval|-Command)|(?:[gm]?awk|sed)(?: +-\S+)*|ssh +\S+|eval) +"
)
_WORD = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])++"""
_TOKEN = "|".join(
    (
        _PLACEHOLDER,
        rf"(?P<shell>{_BEFORE_A_SCRIPT})(?P<script>{_WORD})",
        rf"(?P<source>{_BEFORE_OTHER_SOURCE}{_WORD}|<<.*)",  # a here-document may feed any program
        r"(?<!\S)#[^\n]*",
        r"\\.",
        r"""\$\(|['"()`]""",
    )
)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")", "$(": ")"}


def placeholders_in(text: str) -> set[str]:
    """With their braces."""
    return {found[0] for found in re.finditer(_PLACEHOLDER, text)}


def fill_text(text: str, values: Values) -> str:
    """In one pass, so that a placeholder inside a value stays as it is."""
    return re.sub(_PLACEHOLDER, lambda found: values.get(found["name"], found[0]), text)


def fill_command(words: Sequence[str], values: Values) -> list[str]:
    """The arguments of a command. One of them may be a script, as after `sh -c`."""
    if not any(map(placeholders_in, words)):
        return list(words)
    filled = []
    takes_flags = True
    for at, word in enumerate(words):
        before = " ".join([*("_" if " " in each else each for each in words[:at]), ""])  # prose starts no program
        if re.search(rf"{_BEFORE_A_SCRIPT}\Z", before):
            filled.append(fill_script(word, values))
            takes_flags = False
        elif re.search(rf"{_BEFORE_OTHER_SOURCE}\Z", before):
            filled.append(_fill_source(word, values))
        else:
            text = fill_text(word, values)
            is_like_a_flag = takes_flags and word.startswith(_STARTS_WITH_A_NAME) and text.startswith("-")
            filled.append(f"./{text}" if is_like_a_flag else text)
        takes_flags = takes_flags and word != "--"
    return filled


def fill_script(script: str, values: Values) -> str:
    """A line for a shell. A value that it could misread goes into a variable, which a shell never takes for code."""
    variables: dict[str, str] = {}
    open_quotes: list[str] = []  # what would close each
    filled, position = "", 0
    tokens = re.compile(_TOKEN, re.DOTALL)
    while token := tokens.search(script, position):
        filled += script[position : token.start()]
        text, position = token[0], token.end()
        inside = open_quotes[-1] if open_quotes else ""
        is_quoted = inside in ("'", '"')
        if token["name"] in values:
            text = values[token["name"]]
            word_start = filled.removesuffix(inside) if is_quoted else filled
            begins_a_word = (not is_quoted or filled.endswith(inside)) and word_start[-1:].isspace()
            if begins_a_word and token[0] in _STARTS_WITH_A_NAME and text.startswith("-"):
                filled += "./"
            if shlex.quote(text) != text:
                variable = f"prespawn_{token['name']}"
                variables[variable] = text
                # This form is one word both inside double quotes and outside them.
                text = f'${{{variable}+"${variable}"}}'
                text = f"'{text}'" if inside == "'" else text
        elif text == inside:
            open_quotes.pop()
        elif text in _CLOSERS and (not is_quoted or (inside == '"' and text in ("$(", "`"))):
            open_quotes.append(_CLOSERS[text])
        elif is_quoted and not (inside == '"' and text.startswith("\\")):  # it only looked like the shell's syntax
            text, position = text[0], token.start() + 1
        elif token["script"] and not re.search(r"[$`]", re.sub(r"'[^']*'", "", token["script"])):
            text = token["shell"] + _fill_quoted_script(token["script"], values)
        elif token["script"] or token["source"]:
            text = _fill_source(text, values)
        filled += text
    assignments = "".join(f"{name}={shlex.quote(value)}; " for name, value in variables.items())
    return assignments + filled + script[position:]


def _fill_quoted_script(word: str, values: Values) -> str:
    if fill_text(word, values) == word:
        return word
    return shlex.quote(fill_script(shlex.split(word)[0], values))


def _fill_source(source: str, values: Values) -> str:
    """Each language has its own quotes, so only a value that needs none can stand in a program's source."""
    for name in re.findall(_PLACEHOLDER, source):
        if not re.fullmatch(r"[\w./+-]*", values.get(name, "")):
            raise UsageError(
                f"{{{name}}} stands in the source of a program, where its value could be taken for code;"
                f" pass it as an argument, as in `python -c '... sys.argv[1] ...' {{{name}}}`"
            )
    return fill_text(source, values)
