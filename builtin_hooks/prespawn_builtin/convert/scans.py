"""Making a picture of a page ready for OCR: grey, of the right size, straight, and without its ruling lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from PIL import Image, ImageDraw

from prespawn_builtin.convert.encoding import on_background
from prespawn_builtin.inputs.sidecars.page.geometry import Box

_SMALL_SIDE = 1600  # a screen's letters are half the size that tesseract reads best, so such a picture is doubled
_MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 32_000  # tesseract takes no more
_SIDE_OF_A_SKETCH = 800
_SLANTS = [tenths / 10 for tenths in sorted(range(-40, 41, 2), key=abs)]  # in degrees
_INK = 170  # of 255; anything darker
_RULE = re.compile(b"\0" * 150 + b"+")
_RULE_TO_THICKNESS = 40  # no stroke of a letter is so slender
_THICKEST_RULE = 9
_BLUR = 2  # pixels


def for_reading(picture: Image.Image) -> Image.Image:
    grey = on_background(picture).convert("L")
    wanted = 2 if min(grey.size) < _SMALL_SIDE else 1
    scale = min(wanted, (_MOST_PIXELS / (grey.width * grey.height)) ** 0.5, _LONGEST_SIDE / max(grey.size))
    size = (max(1, int(grey.width * scale)), max(1, int(grey.height * scale)))
    return grey.resize(size, Image.Resampling.BICUBIC)


def straightened(grey: Image.Image) -> Image.Image:
    """On a page that is askew by one degree, an amount is level with the label of the next row."""
    sketch = grey.reduce(max(1, max(grey.size) // _SIDE_OF_A_SKETCH))
    counts = sketch.histogram()
    paper = counts.index(max(counts))

    def sharpness(slant: float) -> int:
        """How abruptly lines of text and the space between them alternate."""
        turned = sketch.rotate(slant, fillcolor=paper)
        rows = turned.resize((1, turned.height), Image.Resampling.BOX).tobytes()
        return sum((upper - lower) ** 2 for upper, lower in pairwise(rows))

    slant = max(_SLANTS, key=sharpness)
    if sharpness(slant) < 1.1 * sharpness(0):
        return grey
    return grey.rotate(slant, Image.Resampling.BILINEAR, expand=max(grey.size) < _LONGEST_SIDE / 2, fillcolor=paper)


def without_rules(grey: Image.Image) -> tuple[Image.Image, list[Box]]:
    """tesseract misses much of the text in ruled cells. The rules are returned too, since they show the cells."""
    ink = grey.point(lambda shade: 0 if shade < _INK else 255)
    rules = [Box(start, -at, end, -at) for at, start, end in _level_rules(ink)]
    rules += [Box(at, -end, at, -start) for at, start, end in _level_rules(ink.transpose(Image.Transpose.TRANSPOSE))]
    clean = grey.copy()
    erase(clean, rules)
    return clean, rules


def erase(grey: Image.Image, areas: list[Box]) -> None:
    """Boxes are in pixels from the top left corner, and so their heights are negative."""
    drawing = ImageDraw.Draw(grey)
    for left, bottom, right, top in (area.grown(_BLUR) for area in areas):
        drawing.rectangle((left, -top, right, -bottom), fill=255)


def _level_rules(ink: Image.Image) -> Iterator[tuple[int, int, int]]:
    """Each long row of dark pixels with light ones a little above and below, as its height, start and end."""
    pixels, width = ink.tobytes(), ink.width
    for at in range(ink.height):
        for found in _RULE.finditer(pixels, at * width, (at + 1) * width):
            start, end = found.span()
            step = width * min((end - start) // _RULE_TO_THICKNESS, _THICKEST_RULE)
            dark = (pixels.count(0, max(start + off, 0), max(end + off, 0)) for off in (-step, step))
            if max(dark) < (end - start) / 3:
                yield at, start - at * width, end - at * width
