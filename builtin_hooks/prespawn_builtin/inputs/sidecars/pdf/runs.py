"""A page's characters gathered into runs, which have one size and baseline and no gap wider than a space."""

import re
from collections.abc import Iterator
from itertools import pairwise

from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, Mark
from prespawn_builtin.inputs.sidecars.page.geometry import Rules
from prespawn_builtin.inputs.sidecars.pdf.characters import Characters, Span

# These are shares of the height of the type.
WIDE_SPACE = 0.34
_WIDEST_LETTERS = 0.65  # on average; a line that is wider than that has gaps
_SMALLER, _DROP_CAP = 0.88, 0.4
_RAISE, _DROP, _OTHER_LINE = 0.15, 0.06, 0.7

_LONGEST_FOOTNOTE_MARK = 3  # characters
_SPACE = re.compile(r"\s+")
_SPACE_BY_A_NUMBER = re.compile(r" (?:(?<=\d )\s*|(?=[-(+$\u2212.]?\d))")
_LIKE_A_ROW = re.compile(r"  |\d\W*(?: \W*\d|$)")


class Run:
    __slots__ = ("bottom", "end", "left", "right", "shift", "size", "spelling", "start", "top")

    def __init__(self, start: int, end: int, left: float, bottom: float, right: float, top: float) -> None:
        self.start, self.end = start, end
        self.left, self.bottom, self.right, self.top = left, bottom, right, top
        self.size = top - bottom if top > bottom else 1
        self.shift: Mark | None = None
        self.spelling = ""  # if its text is not that from `start` to `end`


def runs_of(characters: Characters, lines: list[Span], turns: int, upright: Rules) -> list[Run]:
    """Placing every character takes longer than all that pdfium does, so a line amid plain ones is one run."""
    is_plain = [True, *(not turns and _is_plain(characters, line, upright) for line in lines), True]
    plain = [line for at, line in enumerate(lines) if all(is_plain[at : at + 3])]
    ends = characters.sides([at for start, end in plain for at in (start, end - 1)], turns)
    runs = [
        Run(start, end, left, bottom, right, top)
        for (start, end), (left, top, _, bottom), (_, _, right, _) in zip(plain, ends[::2], ends[1::2], strict=True)
    ]
    runs += _by_character(characters, sorted(set(lines).difference(plain)), turns, upright)
    runs.sort(key=lambda run: run.start)
    _find_shifts(characters, runs, turns)
    return runs


def _is_plain(characters: Characters, line: Span, upright: Rules) -> bool:
    """Whether it is drawn in one piece, with no room for a gap and no rule through it."""
    start, end = line
    box = characters.outline(start, end)
    if box is None or box.right - box.left > _WIDEST_LETTERS * (box.top - box.bottom) * (end - start):
        return False
    if _LIKE_A_ROW.search(characters.text, start, end):
        return False
    return not upright.crossing(box.left, box.right, box.y)


def _by_character(characters: Characters, lines: list[Span], turns: int, upright: Rules) -> Iterator[Run]:
    """A run goes on over an ordinary space, unless a cell may end there."""
    text = characters.text
    indexes = [at for start, end in lines for at in range(start, end) if text[at] not in " \xa0\t"]
    if not indexes:
        return
    spaces = _SPACE if upright.all else _SPACE_BY_A_NUMBER
    starts = {space.end() for line in lines for space in spaces.finditer(text, *line)}
    starts.update(start for start, _ in lines)
    sides = characters.sides(indexes, turns)
    first = last = indexes[0]
    run_left, run_top, run_right, run_bottom = sides[0]
    reach = WIDE_SPACE * (run_top - run_bottom)
    for at, (left, top, right, bottom) in zip(indexes[1:], sides[1:], strict=True):
        follows = -reach < left - run_right < reach or right == run_right  # the letters of a ligature share one box
        if top != run_top or bottom != run_bottom or not follows or at in starts:
            yield Run(first, last + 1, run_left, run_bottom, run_right, run_top)
            first, run_left, run_top, run_bottom = at, left, top, bottom
            reach = WIDE_SPACE * (top - bottom)
        last, run_right = at, right
    yield Run(first, last + 1, run_left, run_bottom, run_right, run_top)


def _find_shifts(characters: Characters, runs: list[Run], turns: int) -> None:
    """The superscripts and subscripts: smaller than the full-size characters beside them, and off their baseline."""

    def shift_of(run: Run, full: Run) -> Mark | None:
        if not _DROP_CAP * full.size < run.size < _SMALLER * full.size:
            return None
        # The boxes of two fonts differ at one size of type.
        if characters.type_size(run.start) >= _SMALLER * characters.type_size(full.start):
            return None
        shift = (characters.baseline(run.start, turns) - characters.baseline(full.start, turns)) / full.size
        if _RAISE < shift < _OTHER_LINE:
            return RAISED
        return LOWERED if _DROP < -shift < _OTHER_LINE / 2 else None

    full = runs[0] if runs else Run(0, 0, 0, 0, 0, 0)
    for before, run in pairwise(runs):
        size = max(full.size, run.size)
        if run.size != full.size and -size < run.left - before.right < WIDE_SPACE * size:
            run.shift = shift_of(run, full)
            is_short = before.end - before.start <= _LONGEST_FOOTNOTE_MARK
            if is_short and not run.shift and not before.shift and shift_of(before, run) is RAISED:
                before.shift = RAISED
        if not run.shift:
            full = run
