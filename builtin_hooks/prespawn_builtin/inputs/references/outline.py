"""The outline of a text in Markdown: its paragraphs and items, and the lines and headings that lead to each."""

import re
from bisect import bisect
from dataclasses import dataclass

# A block belongs to the last one before it that has a lower rank. A heading's rank is its level.
_LEAD_IN = 7  # a paragraph that ends in a colon
_PARAGRAPH = 8
_ITEM = 9  # plus its indent
_CODE = 1000

_HEADING = re.compile(r"#{1,6}(?= )")
_BULLET = re.compile(r"(?:[-*+\u2022]|\d+[.)])\s|\|")  # a table's rows count as items
# A line that is only wrapped begins with neither a capitalised word nor a label.
_NEW_STATEMENT = re.compile(r"\**(?:[A-Z][\w']*+\**[ ,]|[\w ]{1,24}\**:)")
_ENDS_IN_A_COLON = re.compile(r"[:\uff1a][*\s]*\Z")


@dataclass
class OutlineBlock:
    """A heading, a paragraph, a list's item or a line of code."""

    start: int
    end: int
    rank: int
    parent: "OutlineBlock | None" = None

    @property
    def is_heading(self) -> bool:
        return self.rank < _LEAD_IN

    @property
    def is_paragraph(self) -> bool:
        return self.rank in (_LEAD_IN, _PARAGRAPH)

    @property
    def is_code(self) -> bool:
        return self.rank == _CODE


class Outline:
    def __init__(self, text: str) -> None:
        self._blocks = _blocks_of(text)
        above: list[OutlineBlock] = []
        for block in self._blocks:
            while above and above[-1].rank >= block.rank:
                above.pop()
            block.parent = above[-1] if above else None
            above.append(block)

    def block_at(self, position: int) -> OutlineBlock:
        return self._blocks[bisect(self._blocks, position, key=lambda block: block.start) - 1]


def _blocks_of(text: str) -> list[OutlineBlock]:
    blocks: list[OutlineBlock] = []
    end = 0
    is_in_code = may_go_on = False
    for line in text.splitlines(keepends=True):
        start, end = end, end + len(line)
        is_fence = line.lstrip().startswith("```") and line.count("```") == 1
        if is_fence:
            is_in_code = not is_in_code
        words = line.strip()
        if not words or (is_fence and "." not in words):
            may_go_on = False
            continue
        is_plain = not (is_in_code or _HEADING.match(words) or _BULLET.match(words))
        if may_go_on and is_plain and not _NEW_STATEMENT.match(words):
            blocks[-1].end = end
        else:
            blocks.append(OutlineBlock(start, end, _CODE if is_in_code else _rank_of(line)))
        ends_in_a_colon = _ENDS_IN_A_COLON.search(words) is not None
        if ends_in_a_colon and blocks[-1].is_paragraph:
            blocks[-1].rank = _LEAD_IN
        may_go_on = not (ends_in_a_colon or blocks[-1].is_heading)
    return blocks


def _rank_of(line: str) -> int:
    words = line.lstrip()
    indent = len(line) - len(words)
    heading = _HEADING.match(words)
    if heading:
        return len(heading[0])
    return _ITEM + indent if indent or _BULLET.match(words) else _PARAGRAPH
