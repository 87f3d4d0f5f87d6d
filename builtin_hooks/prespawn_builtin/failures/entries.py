"""Groups printed lines into entries, so that an error is one text however it was wrapped, boxed or pretty-printed."""

import re
from collections.abc import Iterator

from prespawn_builtin.failures.messages import without_colours

_MOST_LINES = 120  # enough for an SDK's dump of a response, and an end to a bracket that never closes
_NARROWEST_TERMINAL = 30

# What loggers, CI systems and `docker compose` put before each line, and the sides of a box.
_MARGIN = re.compile(
    r"""(?x)
    (?: [\w.-]{1,40}-\d\ {1,20}\|\ )?
    (?: \[? (?:\d{4}-\d\d-\d\d[T\ ])? \d\d:\d\d:\d\d [\d.,:+Z-]{0,16} \]? \ )?
    (?: \[(?!API\ Err|Google)[A-Za-z][\w:. /-]{0,30}\]\ ){0,3}
    (?: \ {0,8}[│┃║] )?
    """
)
_BULLETS = tuple("⎿⏺●✕✖✗■╭╰")
_FRAME = re.compile(r"at (?!\d)(?:.{0,400}[:(]|\S+$)")  # "at 3:00" is the rest of a wrapped sentence
_NEW_RECORD = re.compile(r"[A-Z][a-z]|[\[$>#=*-]|(?:API|INFO|WARN|ERROR|DEBUG|FATAL|FAIL|PASS)|\d{4}-|[\w.-]{1,40}: ")


class LogEntry:
    """A line and those that continue it. A stack trace's frames are kept apart, since they quote source code."""

    def __init__(self, line: str) -> None:
        self.lines: list[str] = []
        self.frames: list[str] = []
        self._indent = _indent_of(line)
        self._open_brackets = 0
        self._in_traceback = "Traceback (most recent call last)" in line
        self._in_headers = line.startswith(("HTTP/", "< HTTP/"))
        self.add(line)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def add(self, line: str) -> None:
        if self._in_traceback and self.frames and _indent_of(line) <= self._indent:
            self._in_traceback = False
        if self._in_traceback or _FRAME.match(line.lstrip()):
            self.frames.append(line)
        else:
            self.lines.append(line)
        if not self._in_traceback:
            self._open_brackets += line.count("{") - line.count("}")
            self._in_headers &= not line.startswith(("{", "["))

    def goes_on_with(self, line: str) -> bool:
        if self._in_traceback:
            return True
        if len(self.lines) >= _MOST_LINES or line.lstrip().startswith((*_BULLETS, "API Error", "Traceback (")):
            return False
        if self._in_headers or _indent_of(line) > self._indent:
            return True
        if not self.lines or not line.strip():
            return False
        return self._wraps_into(line.strip())

    def _wraps_into(self, line: str) -> bool:
        """Whether `line`, which is not indented, is the rest of the line before."""
        last = self.lines[-1]
        if self._open_brackets > 0:
            # An error that was cut short never closes its brackets, and must not swallow the log after it.
            return line[0] in "\"'{}]" or self._is_full(last) or last.endswith(("{", ","))
        if line[0] in "{[" and re.search(r"(?:[:-]|\d{3})$", last[-3:]):
            return True
        return self._is_full(last) and not last.endswith((".", "}", "]", ")")) and not _NEW_RECORD.match(line)

    def _is_full(self, line: str) -> bool:
        """Whether `line` may have reached the terminal's edge: wrapped lines are all about as long as the first."""
        return len(line) >= _NARROWEST_TERMINAL // 2 and abs(len(line) - len(self.lines[0])) < _NARROWEST_TERMINAL


def entries(text: str, *, skip_events: bool) -> Iterator[LogEntry]:
    """The entries of `text`, in order. `skip_events` leaves out the lines of a JSON event stream."""
    entry = None
    for line in _lines(text, skip_events):
        if entry and entry.goes_on_with(line):
            entry.add(line)
            continue
        if entry:
            yield entry
        entry = LogEntry(line) if line else None
    if entry:
        yield entry


def _lines(text: str, skip_events: bool) -> Iterator[str]:
    text = without_colours(text).replace("\N{NO-BREAK SPACE}", " ")
    # Not splitlines(), which also breaks at characters that JSON leaves unescaped inside an event.
    for line in re.split(r"\r{0,2}\n|\r", text):
        margin = _MARGIN.match(line)
        bare = line[margin.end() if margin else 0 :].rstrip(" \t│┃║")
        yield "" if skip_events and bare.lstrip("\ufeff [,").startswith('{"') else bare


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
