"""Follows a script without running it: every branch that may be taken, and each loop's body for a sample of items."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from prespawn_builtin.policy.shell.commands import execute
from prespawn_builtin.policy.shell.flow import Stream, Value
from prespawn_builtin.policy.shell.mentions import note_names, tokens
from prespawn_builtin.policy.shell.patterns import LONGEST_NAME, name_pattern
from prespawn_builtin.policy.shell.state import Shell
from prespawn_builtin.policy.shell.syntax import parse
from prespawn_builtin.policy.shell.tree import (
    DIGITS,
    CaseCommand,
    Compound,
    For,
    Function,
    Group,
    If,
    Pipeline,
    Redirect,
    Script,
    SimpleCommand,
    While,
    Word,
)
from prespawn_builtin.policy.shell.words import Expander

_DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")


def run(script: Script | str, shell: Shell) -> None:
    if isinstance(script, str):
        script = _parse(script, shell)
    with shell.analysis.nested():
        for pipeline in script:
            if shell.skipping:
                return
            if pipeline.after not in ("&&", "||"):
                _run_pipeline(pipeline, shell)
            elif shell.succeeded is None:
                _run_pipeline(pipeline, shell)
                shell.succeeded, shell.skipping = None, False
            elif shell.succeeded == (pipeline.after == "&&"):
                _run_pipeline(pipeline, shell)


def _parse(text: str, shell: Shell) -> Script:
    shell.analysis.spend(len(text))
    script, is_whole = parse(text, shell.analysis.deadline)
    if not is_whole:
        for token in tokens(text) | tokens(re.sub(r"""['"\\]""", "", text)):
            shell.analysis.effects.guessed.add(shell.path(token))
    return script


def _run_pipeline(pipeline: Pipeline, shell: Shell) -> None:
    shell.succeeded = None
    if len(pipeline.stages) == 1 and not pipeline.background:
        _run_command(pipeline.stages[0], shell)
        if pipeline.negated and shell.succeeded is not None:
            shell.succeeded = not shell.succeeded
        return
    stdin = shell.streams[0]
    for stage in pipeline.stages:
        stdout = shell.streams[1] if stage is pipeline.stages[-1] else Stream()
        _run_command(stage, shell.fork(stdin, stdout))
        stdin = stdout


def _run_command(command: SimpleCommand, shell: Shell) -> None:
    shell.analysis.spend()
    expander = Expander(shell, run)
    words = _expand(command.words, expander)
    outer = shell.streams
    shell.streams = dict(outer)
    for redirect in command.redirects:
        _redirect(redirect, expander)
    if command.compound:
        _run_compound(command.compound, expander)
    elif words:
        execute(words, shell, run)
        shell.succeeded = _test(command.words, expander)
    elif not command.words and shell.streams[1] is not shell.analysis.conversation:  # `$(< file)`
        shell.streams[1].sources |= shell.streams[0].sources
    if [word.text for word in words] != ["exec"]:  # whose redirects last
        shell.streams = outer
    for body, stream in expander.feeds:
        run(body, shell.fork(stdin=stream))


def _expand(words: Sequence[Word], expander: Expander) -> list[Value]:
    """Carry out a command's assignments, and give the rest of its words."""
    if words and words[0].text == "[[":
        return [Value("[["), *(value for value in map(expander.single, words[1:]) if "*" not in value.text)]
    values: list[Value] = []
    for word in words:
        may_assign = not values or values[0].text in _DECLARATIONS
        assignment = _ASSIGNMENT.match(word.text)
        if may_assign and assignment:
            _assign(assignment, word, expander)
        else:
            values += expander.fields(word)
    return values


def _assign(assignment: re.Match[str], word: Word, expander: Expander) -> None:
    shell, name = expander.shell, assignment[1]
    before = shell.variables.get(name, []) if assignment[2] else []
    if word.elements is not None:
        values = [*before, *(value for element in word.elements for value in expander.fields(element))]
    else:
        value = expander.single(Word(word.text[assignment.end() :], word.substitutions))
        if before:
            value = Value(before[0].text + value.text, before[0].carries | value.carries)
        values = [value]
    shell.variables[name] = values
    if _is_from_loop(word, shell):  # as in `ext=${f##*.}`
        shell.loop_variables |= {name}
    note_names(values, shell)


def _redirect(redirect: Redirect, expander: Expander) -> None:
    shell, operator = expander.shell, redirect.operator
    usual = 0 if operator[0] == "<" else 1
    descriptor = usual if redirect.descriptor is None else redirect.descriptor
    if operator in ("<<", "<<<"):
        body = expander.single(redirect.target)
        shell.streams[descriptor] = Stream(body.text, body.carries)
        return
    for target in expander.fields(redirect.target):
        note_names([target], shell)
        if operator in ("<&", ">&") and target.text == "-":
            shell.streams[descriptor] = Stream()
        elif operator in ("<&", ">&") and target.text in DIGITS:
            shell.streams[descriptor] = shell.streams.get(int(target.text), Stream())
        elif operator[0] == "<":
            shell.streams[descriptor] = shell.open_to_read(target.text)
        else:
            shell.streams[descriptor] = shell.open_to_write(target.text)
            if "&" in operator:
                shell.streams[2] = shell.streams[descriptor]


def _test(words: Sequence[Word], expander: Expander) -> bool | None:
    """The result of `[[ $f == *.pdf ]]` and the like, by which a loop tells its files apart."""
    if len(words) != 5 or words[0].text not in ("[", "[[") or words[2].text not in ("=", "==", "!=", "=~"):
        return None
    result = _compare(words[1], words[3], expander, is_regex=words[2].text == "=~")
    if result is not None and words[2].text == "!=":
        return not result
    return result


def _compare(subject: Word, pattern: Word, expander: Expander, is_regex: bool = False) -> bool | None:
    """Whether a pattern matches a loop's item. Other variables may have changed in ways that are not followed."""
    if not _is_from_loop(subject, expander.shell):
        return None
    text = expander.single(subject).text
    if "$" in text or len(text) > LONGEST_NAME:
        return None
    if is_regex:
        return _search(pattern.text, text)
    glob = expander.pattern(pattern)
    if "$" in glob or "(" in glob:
        return None
    return fnmatchcase(text, glob)


def _search(pattern: str, text: str) -> bool | None:
    """Whether the regular expression after `=~` matches. None if it is quoted, or is not understood."""
    if "'" in pattern or '"' in pattern:
        return None
    regex = name_pattern(pattern)
    return bool(regex.search(text)) if regex else None


def _is_from_loop(word: Word, shell: Shell) -> bool:
    return bool(shell.loop_variables) and not shell.loop_variables.isdisjoint(re.findall(r"\$\{?(\w+)", word.text))


def _run_compound(compound: Compound, expander: Expander) -> None:
    shell = expander.shell
    match compound:
        case Group(body, subshell):
            run(body, shell.fork() if subshell else shell)
        case Function(name, body):
            shell.functions[name] = body
        case For(variable, words, body):
            items = shell.sample(value for word in words for value in expander.fields(word))
            shell.loop_variables |= {variable}
            for item in items:
                shell.variables[variable] = [item]
                run(body, shell)
                shell.skipping = False
        case While():
            _run_while(compound, shell)
        case If(branches):
            _choose([(_holds(condition, shell), body) for condition, body in branches], shell)
        case CaseCommand(subject, arms):
            _choose([(_any_matches(subject, patterns, expander), body) for patterns, body in arms], shell)
    shell.succeeded = None


def _run_while(loop: While, shell: Shell) -> None:
    stdin = shell.streams[0]
    reads = any(word.text == "read" for pipeline in loop.condition for word in pipeline.stages[0].words)
    lines = shell.sample(map(Value, stdin.text().splitlines())) if reads else []
    for line in lines or [Value("")]:
        shell.streams[0] = Stream(line.text, stdin.sources) if reads else stdin
        run(loop.condition, shell)
        run(loop.body, shell)
        shell.skipping = False


def _holds(condition: Script, shell: Shell) -> bool | None:
    shell.succeeded = True
    run(condition, shell)
    return shell.succeeded


def _any_matches(subject: Word, patterns: Sequence[Word], expander: Expander) -> bool | None:
    results = {_compare(subject, pattern, expander) for pattern in patterns}
    if True in results:
        return True
    if None in results:
        return None
    return False


def _choose(branches: Sequence[tuple[bool | None, Script]], shell: Shell) -> None:
    """Follow each branch that may be taken. A `continue` counts only in one that is sure to be."""
    is_certain = True
    for holds, body in branches:
        if holds is False:
            continue
        is_certain = is_certain and holds is True
        run(body, shell)
        shell.skipping = shell.skipping and is_certain
        if holds:
            return
