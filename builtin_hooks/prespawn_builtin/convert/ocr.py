"""Text from pictures: tesseract finds the words, and they are laid out as those of a PDF's page are."""

import csv
import io
import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import NamedTuple

from PIL import Image

from prespawn_builtin.convert import tesseract
from prespawn_builtin.convert.scans import erase, for_reading, straightened, without_rules
from prespawn_builtin.inputs.sidecars.page.geometry import Box, Rulings, around
from prespawn_builtin.inputs.sidecars.page.phrases import BREAK_HYPHEN, GAP, RIGHT_TO_LEFT, Word, word_apart
from prespawn_builtin.inputs.sidecars.page.text import laid_out

OCR_MARK = "[text by OCR, which may hold mistakes]"

_AS_A_PAGE, _AS_A_BLOCK = "3", "6"  # tesseract's page segmentation modes
_SHARE_OF_TIME = 0.8  # of the worker's cap, so that the pages that were read can still be handed in
# In a photo tesseract finds scraps, and is unsure of them. A short error dialog has about this many letters.
_SURE = 70
_FEWEST_LETTERS = 12
_LEAST_SURE_SHARE = 0.4
# Words are measured as if their type were of this size in points, of which their ink is usually this high.
_TYPE_SIZE, _INK_HEIGHT = 11, 7.5
_BEARING = 0.7  # points of blank that belong to a word at each end
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")  # Thai, Chinese and Japanese


class _SeenWord(NamedTuple):
    line: tuple[str, ...]
    text: str
    box: Box  # in pixels
    confidence: float

    @property
    def is_sideways(self) -> bool:
        return len(self.text) > 2 and self.box.height > 1.5 * self.box.width


class Ocr:
    """Reads pictures until most of `seconds` of CPU time is gone."""

    def __init__(self, seconds: float) -> None:
        self._limit = _cpu_time() + _SHARE_OF_TIME * seconds
        self._tried: dict[str, None] = {}  # languages

    @property
    def has_time(self) -> bool:
        return _cpu_time() < self._limit

    @property
    def found_nothing(self) -> str:
        return f"OCR found no text to speak of in {'+'.join(self._tried)}, of tesseract's installed languages"

    def read(self, picture: Image.Image) -> str | None:
        """The picture's text, which is empty if it has none to speak of. None if time ran out."""
        grey = for_reading(picture)
        try:
            if len(self._installed) > tesseract.MOST_LANGUAGES:
                turn, script = self._orientation(grey)
                languages = tesseract.languages_for(script, self._installed)
            else:
                turn, languages = None, self._installed
            words, rules = self._words(grey, languages)
            if words and (not _is_text(words) or 4 * sum(word.is_sideways for word in words) > len(words)):
                turn = self._orientation(grey)[0] if turn is None else turn
                if turn:
                    words, rules = self._words(grey.rotate(-turn, expand=True), languages)
        except tesseract.OutOfTime:
            return None
        return _laid_out(words, rules) if _is_text(words) else ""

    @cached_property
    def _installed(self) -> list[str]:
        return tesseract.installed_languages()

    def _orientation(self, grey: Image.Image) -> tuple[int, str | None]:
        """The degrees by which to turn it clockwise, and its script. tesseract fails to tell from very little text."""
        report = self._run(grey, "--psm", "0", may_fail=True)
        facts = dict(re.findall(r"(?m)^(Rotate|Script): (\w+)", report))
        return int(facts.get("Rotate", 0)), facts.get("Script")

    def _words(self, grey: Image.Image, languages: list[str]) -> tuple[list[_SeenWord], list[Box]]:
        self._tried.update(dict.fromkeys(languages))
        clean, rules = without_rules(straightened(grey))
        words = self._found(clean, languages, _AS_A_PAGE)
        if not _is_text(words):
            return words, rules
        # In looking for the page's blocks tesseract passes over lone numbers, whose cells would then seem empty.
        erase(clean, [word.box for word in words if word.confidence >= _SURE])
        missed = self._found(clean, languages, _AS_A_BLOCK)
        return _with_missed(words, [word for word in missed if word.confidence >= _SURE and _letters(word)]), rules

    def _found(self, grey: Image.Image, languages: list[str], mode: str) -> list[_SeenWord]:
        table = self._run(grey, "-l", "+".join(languages) or "eng", "--psm", mode, "-c", "tessedit_create_tsv=1")
        rows = csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [_seen(row) for row in rows if (row["text"] or "").strip(" |")]

    def _run(self, grey: Image.Image, *options: str, may_fail: bool = False) -> str:
        data = io.BytesIO()
        grey.save(data, "PPM")
        seconds = self._limit - _cpu_time()
        return tesseract.run(["stdin", "stdout", *options], seconds, data.getvalue(), may_fail=may_fail)


def _cpu_time() -> float:
    """Of this process and of the programs that it has run."""
    return sum(os.times()[:4])


def _seen(row: dict[str, str]) -> _SeenWord:
    left, top, width, height = (int(row[key]) for key in ("left", "top", "width", "height"))
    line = row["block_num"], row["par_num"], row["line_num"]
    return _SeenWord(line, row["text"].strip(" |"), Box(left, -top - height, left + width, -top), float(row["conf"]))


def _with_missed(words: list[_SeenWord], missed: list[_SeenWord]) -> list[_SeenWord]:
    """Where both readings have a word, the surer one stands, in the place that the first gave it."""
    words = list(words)
    unsure = {at: word for at, word in enumerate(words) if word.confidence < _SURE}
    for word in missed:
        rivals = [at for at, other in unsure.items() if other.box.overlaps(word.box)]
        if not rivals:
            words.append(word._replace(line=("missed", *word.line)))
        elif len(rivals) == 1 and unsure[rivals[0]].confidence < word.confidence:
            words[rivals[0]] = word._replace(line=unsure.pop(rivals[0]).line)
    return words


def _is_text(words: list[_SeenWord]) -> bool:
    """A lone letter is noise, but a lone ideograph is a word."""
    sure = [word for word in words if word.confidence >= _SURE and (len(word.text) > 1 or _UNSPACED.match(word.text))]
    return sum(map(_letters, sure)) >= max(_FEWEST_LETTERS, _LEAST_SURE_SHARE * sum(map(_letters, words)))


def _letters(word: _SeenWord) -> int:
    return sum(character.isalnum() for character in word.text)


def _laid_out(seen: list[_SeenWord], rules: list[Box]) -> str:
    scale = _INK_HEIGHT / max(median(word.box.height for word in seen), 1)
    in_points = (word._replace(box=word.box.scaled(scale)) for word in seen)
    words = [word for _, line in groupby(in_points, key=lambda word: word.line) for word in _words_of(list(line))]
    return laid_out(words, Rulings([rule.scaled(scale) for rule in rules]))


def _words_of(line: list[_SeenWord]) -> Iterator[Word]:
    """Each is given the height of its line, since that of its ink depends on its letters."""
    if any(word.is_sideways for word in line):
        yield word_apart(_text_of(line))
        return
    size = _TYPE_SIZE * max(1, median(word.box.height for word in line) / _INK_HEIGHT / 1.3)
    middle = median(word.box.y for word in line)
    # In these scripts tesseract's boxes overlap, or run leftwards, and so only wide gaps are kept.
    is_joined = any(_UNSPACED.search(word.text) or RIGHT_TO_LEFT.search(word.text) for word in line)
    groups: list[list[_SeenWord]] = []
    for word in line:
        if is_joined and groups and around(each.box for each in groups[-1]).grown(GAP * size).overlaps(word.box):
            groups[-1].append(word)
        else:
            groups.append([word])
    for group in groups:
        text, box = _text_of(group), around(word.box for word in group)
        if group is groups[-1] and text.endswith("-") and text[-2:-1].isalpha():
            text = text[:-1] + BREAK_HYPHEN
        yield Word(text, Box(box.left - _BEARING, middle - size / 2, box.right + _BEARING, middle + size / 2), size)


def _text_of(words: list[_SeenWord]) -> str:
    text = words[0].text
    for word in words[1:]:
        is_unspaced = _UNSPACED.match(text[-1]) and _UNSPACED.match(word.text)
        text += word.text if is_unspaced else f" {word.text}"
    return text
