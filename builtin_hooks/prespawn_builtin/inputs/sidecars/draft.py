"""A sidecar while it is being put together: its header, its index and its blocks of text."""

import re
from typing import Any

from prespawn import Extract, printable
from prespawn_builtin.inputs.sidecars.omissions import Omissions, counted

# One read gives 2,000 lines in Claude Code and Gemini CLI, and 50 KB in Pi and OpenCode.
_LINES_IN_ONE_READ = 2000
_BYTES_IN_ONE_READ = 50_000
# Past this many entries the index has ten on a line, or it would itself be too long to read.
_MOST_INDEX_LINES = 200
_LONGEST_ENTRY = 80
# A NUL would make agents take the sidecar for a binary file, and a line must end where the index counts it to.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x85\u2028\u2029\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


class Draft:
    def __init__(self, unit: str | None = None) -> None:
        """`unit` is "page", "slide" or "sheet", or None for a text that has no such parts."""
        self.left_out = Omissions(unit)
        self.has_text = False
        self.count = 0  # of pages, slides or sheets
        self._unit = unit
        self._blocks: list[tuple[str, str | None]] = []
        self._pages_without_text: list[int] = []

    def add(self, text: str, entry: str | None = None) -> None:
        """A block of text. `entry` is its name in the index."""
        if text.strip():
            self._blocks.append((_CONTROLS.sub("", text), entry))

    def add_section(self, title: str, text: str) -> None:
        """Text under a marker such as `--- comments ---`. A section with no text is not added."""
        if text.strip():
            self.add(f"--- {printable(title)} ---\n{text}", title)

    def add_page(self, text: str, *, has_text: bool) -> None:
        """The next page or slide. One without text may still have marks to show, such as `[picture]`."""
        self.count += 1
        self.has_text |= has_text
        if not has_text:
            self._pages_without_text.append(self.count)
            text = f"[no text]\n{text}"
        self.add_section(f"{self._unit} {self.count}", text.strip())

    def finish(self, name: str) -> Extract:
        phrases = self.left_out.phrases()
        extent = f", {counted(self.count, self._unit)}" if self._unit else ""
        lacks = f" Left out: {'; '.join(phrases)}." if phrases else ""
        header = printable(f"Text of {name}{extent}.{lacks}")
        body = "\n\n".join(text for text, _ in self._blocks)
        index = self._index() if _is_long(body) else []
        text = "\n".join([header, *index, "", body, ""])
        return Extract(text, self.has_text, tuple(self._pages_without_text), tuple(phrases), self._facts(index))

    def _facts(self, index: list[str]) -> dict[str, Any]:
        facts: dict[str, Any] = {"left_out": self.left_out.facts()}
        with_text = self.count - len(self._pages_without_text)
        if not self.has_text or len(self.left_out.unread_pages) > with_text:
            facts["mostly_without_text"] = True
        if index:
            facts["index_lines"] = 1 + len(index)
        return facts

    def _index(self) -> list[str]:
        """The lines of the index, which follow the header."""
        starts, line = [], 0
        for text, entry in self._blocks:
            if entry:
                starts.append((printable(entry[:_LONGEST_ENTRY]), line))
            line += text.count("\n") + 2
        if not starts:
            return []
        width = 1 if len(starts) <= _MOST_INDEX_LINES else 10
        rows = [starts[at : at + width] for at in range(0, len(starts), width)]
        first_line = len(rows) + 4  # after the header, the index's title, its rows and an empty line
        title = f"Index of this text, which runs from line {first_line} to line {first_line + line - 2}:"
        return [title, *("; ".join(f"{entry}: line {first_line + start}" for entry, start in row) for row in rows)]


def _is_long(body: str) -> bool:
    return body.count("\n") > _LINES_IN_ONE_READ or len(body[: _BYTES_IN_ONE_READ + 1].encode()) > _BYTES_IN_ONE_READ
