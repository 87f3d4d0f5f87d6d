"""A page's words and their places, with superscripts, fractions and struck-out or unseen text marked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby
from statistics import median_high

from prespawn_builtin.inputs.sidecars.marks import HIDDEN, STRUCK
from prespawn_builtin.inputs.sidecars.page.geometry import Box, Rule, Rulings, around
from prespawn_builtin.inputs.sidecars.page.phrases import GAP, RIGHT_TO_LEFT, Word, word_apart
from prespawn_builtin.inputs.sidecars.pdf.characters import Characters, Span, cleaned
from prespawn_builtin.inputs.sidecars.pdf.fractions import with_fractions
from prespawn_builtin.inputs.sidecars.pdf.overprint import in_place
from prespawn_builtin.inputs.sidecars.pdf.runs import WIDE_SPACE, Run, runs_of

# These are shares of the height of the type.
_SPACE = 0.12
_GAP_BETWEEN_DIGITS = 0.45  # no letter spacing is so wide
_ABOVE_AN_UNDERLINE = 0.3

_ASKEW = 0.1  # of a quarter turn; text at a greater slant is a watermark, or a label in a figure
_IDEOGRAPH = re.compile("[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]")
# The ligatures that have a code of their own, which pdfium spells out in the right order: lam-alef, and Allah.
_IN_ORDER = re.compile("\u0644[\u0622\u0623\u0625\u0627]|\u0627\u0644\u0644\u0647")


class _Way(Enum):
    """In which a line is written, once it has been turned upright."""

    RIGHTWARDS = auto()
    LEFTWARDS = auto()
    SLANTING = auto()


class WordReader:
    def __init__(self, characters: Characters, rulings: Rulings, unseen: set[int]) -> None:
        self._characters, self._text = characters, characters.text
        self._rulings, self._unseen = rulings, unseen
        self._struck: set[int] = set()

    def words(self, lines: list[Span]) -> list[Word]:
        words: list[Word] = []
        for (turns, way), group in groupby(self._by_direction(lines), key=lambda found: found[1]):
            spans = [span for span, _ in group]
            level, upright = self._rulings[turns]
            if way is _Way.SLANTING:
                words += (word_apart(self._marked(*span)) for span in spans)
            elif way is _Way.LEFTWARDS:
                words += (word for line in self._lines(spans, turns) for word in self._leftwards(line, turns))
            else:
                runs = runs_of(self._characters, spans, turns, upright)
                self._find_struck(runs, turns)
                runs = list(in_place(runs, self._characters, turns, self._unseen))
                words += with_fractions(list(self._joined(runs, turns)), level)
        return [word for word in words if word.text.strip()]

    def _by_direction(self, lines: list[Span]) -> Iterator[tuple[Span, tuple[int, _Way]]]:
        """pdfium may put text that is turned on one line with text that is not."""
        angle_of = self._characters.quarter_turns
        for start, end in lines:
            angle = angle_of(start)
            if angle == angle_of(end - 1):
                yield (start, end), self._direction(start, end, angle)
                continue
            indexes = (at for at in range(start, end) if not self._text[at].isspace())
            for _, group in groupby(indexes, key=lambda at: round(angle_of(at)) % 4):
                part = list(group)
                yield (part[0], part[-1] + 1), self._direction(part[0], part[-1] + 1, angle_of(part[0]))

    def _direction(self, start: int, end: int, angle: float) -> tuple[int, _Way]:
        turns, text = round(angle) % 4, self._text[start:end]
        is_askew = abs(angle - round(angle)) > _ASKEW  # as is an italic that is made by shearing
        if is_askew or (not text.isascii() and _IDEOGRAPH.search(text)):
            boxes = self._characters.boxes([start, end - 1], turns)
            first, last = boxes[start], boxes[end - 1]
            if is_askew and abs(first.y - last.y) > first.height:
                return turns, _Way.SLANTING
            if first.y - last.y > 2 * abs(first.x - last.x) + 1:  # it is written downwards
                return (turns + 1) % 4, _Way.RIGHTWARDS
        return turns, _Way.LEFTWARDS if not text.isascii() and RIGHT_TO_LEFT.search(text) else _Way.RIGHTWARDS

    def _joined(self, runs: list[Run], turns: int) -> Iterator[Word]:
        groups: list[list[Run]] = []
        for run in runs:
            if groups and self._is_attached(groups[-1][-1], run):
                groups[-1].append(run)
            else:
                groups.append([run])
        for group in groups:
            main = group[0]
            if len(group) == 1 and not main.shift:
                text, right = cleaned(main.spelling) or self._marked(main.start, main.end), main.right
            else:
                main = max(group, key=lambda run: (not run.shift, run.end - run.start))
                text, right = self._text_of(group), max(run.right for run in group)
            yield Word(text, Box(group[0].left, main.bottom, right, main.top), main.size, turns)

    def _is_attached(self, before: Run, run: Run) -> bool:
        between = self._text[before.end : run.start]
        if (" " in between and not run.shift) or before.spelling or run.spelling or run.start < before.end:
            return False
        size = max(before.size, run.size)
        gap = (run.left - before.right) / size
        if not -1 < gap < GAP:
            return False
        if before.end - 1 in self._unseen and run.start not in self._unseen and gap < -_SPACE:
            return False  # a cell's text that runs on under the next cell's
        if run.shift and gap < WIDE_SPACE:
            return True
        overlap = (min(before.top, run.top) - max(before.bottom, run.bottom)) / size
        if between:  # pdfium breaks some lines at a superscript
            return overlap > _SPACE and -2 * _SPACE < gap < _SPACE
        pair = self._text[before.end - 1 : run.start + 1]
        if pair.isascii() and pair.isalnum():  # an accent overlaps its letter, but these only do from another cell
            return -WIDE_SPACE < gap < (_GAP_BETWEEN_DIGITS if pair.isdigit() else GAP)
        return overlap > -0.5

    def _text_of(self, runs: list[Run]) -> str:
        text, end = "", runs[0].start
        for run in runs:
            piece = self._marked(run.start, run.end)
            if " " in self._text[end : run.start]:
                text += " "
            text += run.shift.around(piece) if run.shift else piece
            end = run.end
        return text

    def _marked(self, start: int, end: int) -> str:
        text, struck = self._text, self._struck
        if not (struck or self._unseen) or all(each.isdisjoint(range(start, end)) for each in (struck, self._unseen)):
            return cleaned(text[start:end])
        words = []
        for word in re.finditer(r"\S+", text[start:end]):
            indexes = range(start + word.start(), start + word.end())
            # A number that has lost a digit is another number, but a word that is cut short is the same word.
            lost = "".join(text[at] for at in indexes if at in self._unseen)
            is_marked = lost == word[0] or (not lost.isalpha() and any(map(str.isdigit, word[0])))
            marks = [(at in struck, is_marked and at in self._unseen) for at in indexes]
            pieces = []
            for (is_struck, is_unseen), group in groupby(zip(marks, word[0], strict=True), key=lambda each: each[0]):
                piece = cleaned("".join(character for _, character in group))
                piece = STRUCK.around(piece) if is_struck else piece
                pieces.append(HIDDEN.around(piece) if is_unseen else piece)
            words.append("".join(pieces))
        return " ".join(words)

    def _find_struck(self, runs: list[Run], turns: int) -> None:
        """A line strikes text out if it runs through its middle and ends where the text does, as no grid line would.

        It must also lie above the baseline, since the boxes of mathematical fonts reach into the line below.
        """
        level = self._rulings[turns].level
        crossed: dict[Rule, dict[int, Box]] = defaultdict(dict)
        for run in runs if level.all else ():
            margin = _ABOVE_AN_UNDERLINE * run.size
            for rule in level.between(run.bottom + margin, run.top - margin):
                if rule.end < run.left or run.right < rule.start:
                    continue
                if self._characters.baseline(run.start, turns) + _SPACE * run.size < rule.at:
                    boxes = self._characters.boxes(list(range(run.start, run.end)), turns)
                    crossed[rule].update({at: box for at, box in boxes.items() if rule.start < box.x < rule.end})
        for rule, boxes in crossed.items():
            if boxes:
                whole, inked = around(boxes.values()), sum(box.width for box in boxes.values())
                if rule.end - rule.start < whole.width + whole.height and inked > whole.width / 2:
                    self._struck.update(boxes)

    def _lines(self, spans: list[Span], turns: int) -> list[dict[int, Box]]:
        """The boxes of each line's characters. pdfium does not end every line that is written leftwards."""
        # The strokes that stretch Arabic words to fill a line have no character.
        indexes = [at for span in spans for at in range(*span) if self._text[at].strip() not in ("", "\ufffd")]
        lines: list[dict[int, Box]] = []
        before = None
        for at, box in self._characters.boxes(indexes, turns).items():
            if before is None or abs(box.y - before.y) > 0.7 * max(box.height, before.height):
                lines.append({})
            lines[-1][at] = before = box
        return lines

    def _leftwards(self, boxes: dict[int, Box], turns: int) -> Iterator[Word]:
        """pdfium gives such a line in the order of reading, so only its wide gaps are looked for."""
        size = median_high(box.height for box in boxes.values()) or 1
        upright = self._rulings[turns].upright
        groups: list[list[int]] = []
        reach = float("-inf")
        for at, box in sorted(boxes.items(), key=lambda each: each[1].left):
            if box.left - reach > GAP * size or upright.crossing(reach, box.left, box.y):
                groups.append([])
            groups[-1].append(at)
            reach = max(reach, box.right)
        for group in sorted(map(sorted, groups)):
            text = ""
            for _, glyph in groupby(group, key=boxes.__getitem__):
                indexes = list(glyph)
                letters = self._text[indexes[0] : indexes[-1] + 1]
                # pdfium reverses the letters of a ligature along with the rest of the line.
                if RIGHT_TO_LEFT.match(letters) and not _IN_ORDER.fullmatch(letters):
                    letters = letters[::-1]
                text += f" {letters}" if text and self._text[indexes[0] - 1].isspace() else letters
            text = cleaned(text)
            box = around(boxes[at] for at in group)
            yield Word(HIDDEN.around(text) if self._unseen.issuperset(group) else text, box, size, turns)
