"""Writing a page out: tables as Markdown, other text with gaps as it is spaced, and prose as it was drawn."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.page.cells import Cell, Cells, Row
from prespawn_builtin.inputs.sidecars.page.geometry import TOUCHING, Box, Rules, Ruling, Rulings, ruling_of
from prespawn_builtin.inputs.sidecars.page.phrases import (
    BREAK_HYPHEN,
    RIGHT_TO_LEFT,
    Line,
    Phrase,
    Word,
    box_of,
    phrases_of,
    strokes_of,
    written,
)
from prespawn_builtin.inputs.sidecars.page.regions import Region, regions_of
from prespawn_builtin.inputs.sidecars.page.rows import Body

_FROM_ABOVE, _FROM_THE_LEFT = "↑", "←"  # in the places that a merged cell covers
_OWN_DIRECTION_SHARE = 0.25  # of a page's text; less that is turned is laid out with the rest, like upright headings
_MOST_COLUMNS = 100
_MOST_LABELS = 100  # that are considered for one value
_WIDE_GAP = 2  # times the height of the type
_WIDEST_LINE = 250  # characters
_IN_PLACE_SHARE = 0.75  # of cells, which must lie in one column each
_ALIGNED_SHARE = 0.6
_OPERATORS = frozenset("=+()[]{}<>|,.≤≥∈→⇒∑∫")
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]+){BREAK_HYPHEN}\n?([\w-]+)")

Block = tuple[float, str]  # its place in the order of drawing, and its text


def laid_out(words: list[Word], rulings: Rulings) -> str:
    """`words` are in the order of drawing."""
    blocks: list[Block] = []
    directions: dict[int, list[tuple[int, Word]]] = defaultdict(list)
    for order, word in enumerate(words):
        if word.is_apart:
            blocks.append((order, written(word.text)))
        else:
            directions[word.turns].append((order, word))
    lengths = Counter({turns: sum(len(word.text) for _, word in found) for turns, found in directions.items()})
    minor = [turns for turns, length in lengths.most_common()[1:] if length < _OWN_DIRECTION_SHARE * lengths.total()]
    for turns, _ in lengths.most_common():
        if turns not in directions:
            continue
        ruling = rulings[turns]
        phrases = phrases_of(directions[turns], ruling.upright)
        while minor:
            phrases += _turned(directions.pop(minor.pop()), turns)
        phrases.sort(key=lambda phrase: phrase.order)
        if _reads_leftwards(phrases):
            phrases = [_moved(phrase, phrase.box.mirrored()) for phrase in phrases]
            ruling = ruling_of([line.turned(turns).mirrored() for line in rulings.lines])
        phrases = _with_loose_placed(phrases, ruling)
        ruling = _without_underlines(ruling, phrases)
        for region in regions_of(phrases, ruling):
            blocks += _blocks(region, ruling)
    blocks.sort(key=lambda block: block[0])
    return _with_whole_words("\n".join(text for _, text in blocks))


def _with_whole_words(text: str) -> str:
    """Join each word that a line's end has broken. A compound keeps its hyphen, where that can be told."""
    if BREAK_HYPHEN not in text:
        return text
    compounds = set(re.findall(r"\b\w+-\w+", text.lower()))

    def joined(found: re.Match[str]) -> str:
        start, end = found.groups()
        compound = f"{start}-{end}"
        is_one_word = start[-1].islower() and end[0].islower() and "-" not in start + end
        return start + end if is_one_word and compound.lower() not in compounds else compound

    return _BROKEN_WORD.sub(joined, text).replace(BREAK_HYPHEN, "-")


def _turned(words: list[tuple[int, Word]], turns: int) -> Iterator[Phrase]:
    for phrase in phrases_of(words, Rules([])):
        yield _moved(phrase, phrase.box.turned(turns - phrase.words[0].turns))


def _moved(phrase: Phrase, box: Box) -> Phrase:
    return Phrase([Word(phrase.text, box, phrase.size, is_loose=phrase.is_loose)], phrase.order)


def _reads_leftwards(phrases: list[Phrase]) -> bool:
    text = "".join(phrase.text for phrase in phrases)
    return not text.isascii() and len(RIGHT_TO_LEFT.findall(text)) > len(re.findall("[A-Za-z]", text))


def _with_loose_placed(phrases: list[Phrase], ruling: Ruling) -> list[Phrase]:
    """Each loose phrase comes after the nearest text that is beside it or above it. A check box joins its label."""
    loose = sorted((each for each in phrases if each.is_loose), key=lambda each: (-round(each.y), each.left))
    if not loose:
        return phrases
    fixed = sorted((phrase for phrase in phrases if not phrase.is_loose), key=lambda phrase: phrase.y)
    heights = [phrase.y for phrase in fixed]
    placed, labels = [], set()
    for number, phrase in enumerate(loose, 1):
        start = bisect_left(heights, phrase.y - phrase.size / 2)
        label = min(fixed[start : start + _MOST_LABELS], key=lambda other: _remoteness(other, phrase), default=None)
        if label and label not in labels and _is_box_of(phrase, label, ruling.upright):
            labels.add(label)
            left, right = sorted((phrase, label), key=lambda each: each.x)
            box = label.box._replace(left=left.left, right=right.right)
            placed.append(Phrase([Word(f"{left.text} {right.text}", box, label.size)], label.order))
        else:
            placed.append(Phrase(phrase.words, (label.order if label else -1) + number / (len(loose) + 1)))
    return sorted(placed + [phrase for phrase in fixed if phrase not in labels], key=lambda phrase: phrase.order)


def _gap(one: Phrase, other: Phrase) -> float:
    return max(one.left - other.right, other.left - one.right, 0)


def _remoteness(label: Phrase, value: Phrase) -> float:
    """A label on the same line is nearer than any but one just above."""
    if label.is_level_with(value):
        return _gap(label, value) / 20
    return _gap(label, value) + abs(label.y - value.y)


def _is_box_of(box: Phrase, label: Phrase, upright: Rules) -> bool:
    if box.right - box.left > 2 * box.size or not label.is_level_with(box) or _gap(box, label) > box.size:
        return False
    between = (box.right + TOUCHING, label.left) if box.x < label.x else (label.right, box.left - TOUCHING)
    return not upright.crossing(*between, box.y)


def _without_underlines(ruling: Ruling, phrases: list[Phrase]) -> Ruling:
    if not ruling.level.all:
        return ruling
    underlines = {
        rule
        for phrase in phrases
        for rule in ruling.level.between(phrase.bottom - 1, phrase.top)
        if phrase.left - phrase.size / 3 < rule.start and rule.end < phrase.right + phrase.size / 3
    }
    return Ruling(Rules(set(ruling.level.all) - underlines), ruling.upright) if underlines else ruling


def _blocks(region: Region, ruling: Ruling) -> list[Block]:
    lines = region.lines
    if len(lines) == 1 and len(lines[0].phrases) == 1:
        return [(lines[0].phrases[0].order, written(lines[0].phrases[0].text))]
    order = min(line.order for line in lines)
    strokes = strokes_of(sorted((each for line in lines for each in line.phrases), key=lambda each: each.order))
    as_drawn = [(stroke.order, _unspaced(stroke)) for stroke in strokes if not region.walls]
    if as_drawn and _are_passages(lines, strokes):
        return as_drawn
    if len(lines) == 1:
        return [(order, _unspaced(lines[0]))]
    if max(len(line.phrases) for line in lines) <= _MOST_COLUMNS:
        cells = Cells(region, ruling)
        body = Body(cells).rows()
        if _is_sure(cells, body):
            return [(order, _markdown(cells, body))]
    gaps = (_gap(*pair) / line.size for line in lines for pair in pairwise(line.phrases))
    if as_drawn and max(gaps, default=0) < _WIDE_GAP and not any(line.has_value for line in lines):
        return as_drawn  # prose that is loosely justified
    return [(order, _spaced(lines))]


def _are_passages(lines: list[Line], strokes: list[Line]) -> bool:
    """Whether these are short passages that stand side by side, and were drawn one after the other."""
    if any(line.has_value or any(phrase.is_loose for phrase in line.phrases) for line in lines):
        return False
    returns = sum(stroke.y > before.y for before, stroke in pairwise(strokes))
    if returns >= max(len(line.phrases) for line in lines) or any(len(stroke.phrases) > 2 for stroke in strokes):
        return False
    wordy = [stroke for stroke in strokes if stroke.phrases[-1].is_wordy and not stroke.is_row]
    if len(lines) == 1 and any(stroke.phrases[0].text[0].islower() for stroke in wordy):
        return True  # a note in the margin, beside a line of a paragraph
    return 3 * len(wordy) >= 2 * len(strokes)


def _is_sure(cells: Cells, body: list[Row]) -> bool:
    """Formulas and loosely set prose have wide gaps too, but theirs fall anywhere."""
    rows = [row for row in cells.headings + body if len(row) > 1]
    width = len(cells.columns)
    if len(rows) < 2 or width > _MOST_COLUMNS:
        return False
    spans = [len(cell.span) for row in body if len(row) > 1 for cell in row.values()]
    if spans.count(1) < _IN_PLACE_SHARE * len(spans):
        return False
    if cells.is_grid:
        return True
    later = [(at, cell.first) for row in rows for at, cell in row.items() if at]
    if width > 1.5 * max(map(len, rows)) or sum(phrase.text in _OPERATORS for _, phrase in later) > len(later) / 8:
        return False
    if cells.headings and len(rows[0]) == width > 2 and set(spans) == {1}:
        return True  # each column has its heading, with which its cells need not line up
    edges = Counter((at, side, place) for at, phrase in later for side, place in enumerate(_edges(phrase)))

    def is_aligned(at: int, phrase: Phrase) -> bool:
        near = (sum(edges[at, side, place + off] for off in (-1, 0, 1)) for side, place in enumerate(_edges(phrase)))
        return max(near) > 1

    return sum(is_aligned(*each) for each in later) >= _ALIGNED_SHARE * len(later)


def _edges(phrase: Phrase) -> tuple[int, int, int]:
    """Rounded to whole points."""
    return round(phrase.left), round(phrase.x), round(phrase.right)


def _markdown(cells: Cells, body: list[Row]) -> str:
    rows = cells.headings + body
    texts = [[""] * len(cells.columns) for _ in rows]
    for number, row in enumerate(rows):
        is_heading = number < len(cells.headings)
        for at, cell in row.items():
            if len(row) > 1 or is_heading:
                for covered in cell.span[1:]:
                    texts[number][covered] = texts[number][covered] or _FROM_THE_LEFT
            for below in texts[number + 1 : number + cell.depth]:
                below[at] = _FROM_ABOVE
        for at, cell in row.items():
            texts[number][at] = _cell_text(cell, is_heading=is_heading)
    return layout.table(texts)


def _cell_text(cell: Cell, *, is_heading: bool) -> str:
    """A line break stays unless the text plainly goes on, so that two numbers never read as one."""
    text = ""
    for line in cell.lines:
        words = written(" ".join(phrase.text for phrase in line))
        if text[-2:-1].isalpha() and text.endswith("-"):
            text = text[:-1] + BREAK_HYPHEN
        if text and not text.endswith(BREAK_HYPHEN):
            joins_digits = words[0].isdigit() and text.rstrip("-.,")[-1:].isdigit()
            goes_on = words[0].islower() or (is_heading and not joins_digits)
            text += " " if goes_on else "\n"
        text += words
    return text


def _unspaced(line: Line) -> str:
    text = line.phrases[0].text
    for before, phrase in pairwise(line.phrases):
        is_wide = phrase.left - before.right > _WIDE_GAP * line.size and not line.is_list_item
        text += "  " if is_wide or (before.text[-1].isdigit() and phrase.text[0].isdigit()) else " "
        text += phrase.text
    return written(text)


def _spaced(lines: list[Line]) -> str:
    """Each phrase starts as far along its line as it does on the page."""
    box = box_of(lines)
    pairs = [pair for line in lines for pair in pairwise(line.phrases)]
    roomy = min(((after.left - before.left) / (len(before.text) + 2) for before, after in pairs), default=box.width)
    size = median(line.size for line in lines)
    letter = max(min(roomy, size / 2), size / 3, box.width / _WIDEST_LINE)
    texts = []
    for line in lines:
        text = ""
        for phrase in line.phrases:
            start = round((phrase.left - box.left) / letter)
            text = (f"{text}  " if text else "").ljust(start) + written(phrase.text)
        texts.append(text)
    return "\n".join(texts)
