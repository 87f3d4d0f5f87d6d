"""What tells one failure from another: its error lines, without whatever changes from run to run."""

import re
from typing import NamedTuple

from prespawn.core.secrets import mask_secrets

# Of a long output only the two ends are read. Compilers put the cause first, test runners last.
_HEAD_LINES, _HEAD_CHARACTERS = 200, 32_000
_TAIL_LINES, _TAIL_CHARACTERS = 1_000, 128_000
_LONGEST_LINE = 4_000
_DETAIL_LINES = 12  # enough for a diff of two values, or the top of a stack
_LAST_LINES = 5


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|</?(?:tool_use_error|untrusted_context)>|^Output: ?", re.MULTILINE)
_CUT_WORD = re.compile(r"\A\S{0,4000}")

# What clients and shells say round every failure.
_FRAMING = _any_of(
    r"(?i:\W{0,3}(error: )?((the )?(command|process|script) )?(failed with |exited with |finished with )?"
    r"(non-zero )?(exit(ed)? ?)?(code|status)[:= ]{0,2}-?\d+\W{0,3}$)",
    r"(Chunk ID|Wall time|Original token count|Process Group PGID|Background PIDs|Signal|Directory|Command):",
    r"(Error: |Std(out|err): )?\((empty|none|no output)\)$",
)

# Errors that Python prints at every start or exit of a broken installation, and then ignores.
_IGNORED_BY_PYTHON = _any_of(
    r"(?m:^Error processing line \d+ of .*\.pth:\n(?:.*\n){1,60}?Remainder of file ignored)",
    r"(?m:^Error in (?:site|user)customize.*\n.*)",
    r"(?m:^(?:Exception ignored |ERROR:root:code for hash ).*\nTraceback .*\n(?: .*\n){1,200}.*)",
)

_PYTHON_FRAME = re.compile(r'File "[^"]+", line \d')
_LABELLED = re.compile(r"\b(ERROR|FATAL)\b|\b([Ee]rror|[Ff]atal):")
_EXCEPTION = re.compile(r"\w(Error|Exception)\b")
# Lines that say where or what exactly, so that they mean the same whatever call produced them.
_SPECIFIC = _any_of(
    _PYTHON_FRAME.pattern,
    _EXCEPTION.pattern,
    r"^E {2,}\S",  # pytest
    r"^(FAILED|ERROR) \S+::",
    r"\.[A-Za-z]{1,5}(:\d+:|:\d+$|\(\d+,\d+\)|:\[\d+,\d+\])",  # gcc, go, rustc; tsc; Maven
    r"^\s*(--- FAIL|●|✕|not ok \d|panic:|error\[E\d)",  # go test, jest, TAP, go, rustc
    r"command not found|: not found$",
)
_ERROR = _any_of(
    r"(?i:\b(errors?|err!|fail(s|ed|ures?|ing)?|fatal|panic(ked)?|exception|abort(ed)?|denied|refused|invalid|missing"
    r"|cannot|can't|could not|couldn't|unable to|not found|no such|undefined|timed out|segmentation fault|killed"
    r"|assert(ion)?|(un)?expected|received|mismatch)(?![\w/-]|\.\w))",
    r"^\s*[✗✖×]",  # noqa: RUF001
)
# Routine lines, whatever words they hold.
_CHATTER = _any_of(
    r"^(?!.*(Error|Exception|ERROR)).{0,48}?\b(INFO|DEBUG|TRACE|NOTICE|WARN|WARNING)\b",
    r"(?i:^\W{0,3}(npm )?(info|debug|notice|tip|warn|warning)\b)",
    r"\wWarning: |: warning: ",
    r"^\s*(✓|✔|PASS\b|ok\b|--- PASS|=== RUN)| PASSED\b| \.\.\. ok$",
)
# What shells, build tools and test runners end on. It may give the number of failures, but no cause.
_VERDICT = _any_of(
    r"^g?make(\[\d+\])?: \*\*\* \[|^ninja: build stopped|^collect2:|ELIFECYCLE|Segmentation fault|\b(Killed|Aborted)\b",
    r"^npm (ERR!|error) ?($|code \d|errno|path|command|Lifecycle|Test failed|Failed at|This is|A complete|workspace)",
    r"(?i:^\W*(error\W+)?(\w+ )?(fail|failed|failure)[\s!.=]*$|\b\d+ (\w+ )?(failed|failing|failures?|errors?)\b)",
)

_NOISE = _any_of(
    r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d([:_-]\d\d([.,_]\d+)?)?(Z|[+-]\d\d:?\d\d)?",  # times
    r"(?<![\w.])(?<!\w:)\d\d?:\d\d:\d\d([.,]\d+)?",
    r"\b1[6-9]\d{8}(\d{3}|\d{6}|\d{9}|\.\d+)?\b",  # since 1970
    r"(?<![\w.])(\d+[hm] ?){0,2}\d+(\.\d+)? ?([nuµm]?s|secs?|(milli)?seconds?|mins?|minutes?)\b",  # durations
    r"(?i:\b(p?pid|pgid|tid|process|thread|goroutine|worker|attempt|seed|elapsed|duration(_ms)?)\W{1,3}\d+(\.\d+)?)",
    r"(?<=\w)\[\d+\](?=:)|^\[ ?\d+(\.\d+)?\]|(?<=[]\dZ] )\[\d+\]|\(node:\d+\)|==\d+==|(?<=' )\(\d+\)",  # more pids
    r"\b\d+ +(?=Segmentation fault|Killed|Aborted|Bus error)",
    r"\[gw\d+\]|\[ *\d+%\]",  # the worker that took a test, and when
    r"\b0x[0-9a-fA-F]{6,}|(?<=at )0x\w+|(?<=\w)@[0-9a-f]{5,8}\b",  # addresses
    r"(?:(?<=localhost)|(?<=\.\d)|(?<=\.\d\d)|(?<=\.\d\d\d)|(?<=\])):[3-6]\d{4}\b",  # ports that the system picked
    r"\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|\b(?=\d*[a-f])[0-9a-f]{12,64}\b",  # ids
    r"(?i:\b(request|trace|run|session|job|build|correlation)[ _-]?id\W{1,4}[\w-]+)|\breq_\w{8,}",
)
_TEMPORARY_PATH = re.compile(
    r"(?:(?<![\w.])(?:/private)?(?:/tmp|/var/tmp|/dev/shm|/var/folders/[^/\s]+/[^/\s]+/T)|\\Temp)[/\\]([\w.@+/\\-]+)"
)
# Projects live under /tmp too, so only the part of a name that looks generated is dropped.
_GENERATED_NAME = _any_of(
    r"(?<![^/\\])\.?(tmp[.-]?|temp[._-])\w{6,}",
    r"^[^/\\]+(?=[/\\])",
    r"pytest-\d+|popen-gw\d+",
    r"(?<![A-Za-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![A-Za-z0-9])",
    r"^[\w-]*(\d{4}|\d[A-Za-z]+\d)[\w-]*",
)


class FailureSignature(NamedTuple):
    lines: frozenset[str]  # in no order, since parallel tests finish in any
    summary: str  # the most telling line, as it was printed
    specific: bool  # False for "File does not exist", which says nothing without the call
    aftermath: tuple[str, ...] = ()  # the last lines below a traceback: buffered stdout, or the call's real result


def signature_of(output: str) -> FailureSignature:
    """The error lines of `output` with their details or, when it has none, its last lines."""
    lines = _significant_lines(output)
    lines = [line for line in lines if not _CHATTER.search(line) or line.startswith("E  ")] or lines
    specific: list[int] = []
    errors: list[int] = []
    verdicts: list[int] = []
    for number, line in enumerate(lines):
        if _SPECIFIC.search(line):
            specific.append(number)
        elif _ERROR.search(line):
            (verdicts if _VERDICT.search(line) else errors).append(number)
    causes = sorted(specific + errors)
    chosen = {*verdicts, *causes, *(detail for number in causes for detail in _details(lines, number))}
    below = [number for number in range(causes[-1] if causes else 0, len(lines)) if number not in chosen]
    aftermath: tuple[str, ...] = ()
    if any(_PYTHON_FRAME.search(lines[number]) for number in causes):
        aftermath = tuple(_without_noise(lines[number]) for number in below[-_LAST_LINES:])
    elif not _is_conclusive([lines[number] for number in causes], len(below)):
        chosen.update(below[-_LAST_LINES:])
    summary = _summary([lines[number] for number in specific or errors or sorted(chosen - {*verdicts}) or verdicts])
    normal = frozenset(_without_noise(lines[number]) for number in chosen)
    return FailureSignature(normal, summary, bool(specific), aftermath)


def _is_conclusive(errors: list[str], lines_below: int) -> bool:
    """Whether the last lines can be ignored. A vague or early error may be part of a banner, above the real cause."""
    return lines_below <= _LAST_LINES and any(_SPECIFIC.search(line) or _LABELLED.search(line) for line in errors)


def _summary(candidates: list[str]) -> str:
    """The last of them that puts the failure in words, which a stack frame does not."""
    worded = [line for line in candidates if _EXCEPTION.search(line) or _ERROR.search(line)]
    return (worded or candidates or [""])[-1].strip()


def _significant_lines(output: str) -> list[str]:
    text = _ESCAPES.sub("", _both_ends(output))
    text = _IGNORED_BY_PYTHON.sub("", text)
    lines = [line.rstrip() for line in text.splitlines()]
    del lines[_HEAD_LINES:-_TAIL_LINES]
    return [_shortened(line) for line in lines if line and not _FRAMING.match(line)]


def _both_ends(output: str) -> str:
    """The words that the cuts run through are dropped, since half of a key could no longer be masked."""
    if len(output) <= _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        return output
    head = _CUT_WORD.sub("", output[:_HEAD_CHARACTERS][::-1])[::-1]
    tail = _CUT_WORD.sub("", output[-_TAIL_CHARACTERS:])
    return f"{head}\n{tail}"


def _shortened(line: str) -> str:
    if len(line) > _LONGEST_LINE:
        line = mask_secrets(line)
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else line[:half] + line[-half:]


def _details(lines: list[str], error: int) -> range:
    """The lines that go on with an error: those it announces, those indented under it, a diff, a list of fields."""
    margin = _indent(lines[error])
    limit = min(len(lines), error + 1 + _DETAIL_LINES)
    for number in range(error + 1, limit):
        indented = any(_indent(line) > margin for line in lines[number : number + 2])
        if not (indented or lines[number - 1].endswith(":") or lines[number].startswith(("- ", "+ ", "? "))):
            return range(error + 1, number)
    return range(error + 1, limit)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _without_noise(line: str) -> str:
    line = _TEMPORARY_PATH.sub(lambda path: "/tmp/" + _GENERATED_NAME.sub("#", path[1]), line)
    return " ".join(_NOISE.sub("#", line).strip("=_ ").split())  # rulers stretch to fit the text between them
