"""One page of a PDF: its words, fields and check boxes, laid out by position."""

import re
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

import pypdfium2

from prespawn_builtin.inputs.sidecars.page.geometry import Box, Rulings
from prespawn_builtin.inputs.sidecars.page.phrases import Word, word_apart
from prespawn_builtin.inputs.sidecars.page.text import laid_out
from prespawn_builtin.inputs.sidecars.pdf.characters import Characters, cleaned
from prespawn_builtin.inputs.sidecars.pdf.contents import PageContents, Paint
from prespawn_builtin.inputs.sidecars.pdf.drawings import Drawings
from prespawn_builtin.inputs.sidecars.pdf.nonsense import UNREADABLE, length, nonsense_in
from prespawn_builtin.inputs.sidecars.pdf.objects import Note, Objects
from prespawn_builtin.inputs.sidecars.pdf.surface import Surface
from prespawn_builtin.inputs.sidecars.pdf.unseen import SCAN_SHARE, Sight
from prespawn_builtin.inputs.sidecars.pdf.words import WordReader

_READABLE_SHARE = 0.1  # of its text; a page with less is all nonsense but for a number or a heading
_WORDS_OF_A_STAMP = 25  # a scanner's name, a date, a case number
_MARGIN_SHARE = 0.12
_TALLEST_LINE = 26  # points; a taller field has several lines, and its text begins at the top
_SIZE_OF_A_VALUE = 14  # points


class Reading(NamedTuple):
    text: str
    notes: list[Note]  # those that have a place are in the text too
    has_words: bool
    undecodable: int  # passages
    is_garbled: bool
    is_a_scan: bool  # with no layer of OCR text
    pictures: int
    has_figure: bool


def read_page(page: pypdfium2.PdfPage, objects: Objects, index: int, *, closely: bool) -> Reading:
    """Without `closely`, the lines are only given as they were drawn."""
    contents = PageContents(page, has_layers_off=objects.has_layers_off)
    surface = Surface(contents.box, contents.paints + [Paint(area, None) for area in objects.covers(index)])
    sight = Sight(contents, surface)
    rulings = Rulings([*contents.rules, *surface.edges(), *objects.strike_outs(index)])
    with closing(sight.text_page(page)) as text_page:
        characters = Characters(text_page)
        nonsense = nonsense_in(characters)
        is_garbled = length(nonsense) > (1 - _READABLE_SHARE) * length(characters.lines)
        reader = WordReader(characters, rulings, sight.unseen(page, text_page) if closely else set())
        words: list[Word] = []
        undecodable = 0
        for is_nonsense, lines in groupby(characters.lines, key=nonsense.__contains__):
            if is_nonsense:
                undecodable += 1
                words += [] if is_garbled else [word_apart(UNREADABLE)]
            elif closely:
                words += reader.words(list(lines))
            else:
                words += (word_apart(cleaned(characters.text[start:end])) for start, end in lines)
        notes = list(objects.notes(index, lambda area: "" if nonsense else text_page.get_text_bounded(*area)))
        is_a_picture = contents.picture_share > SCAN_SHARE and not sight.has_ocr
        is_a_scan = is_a_picture and _is_only_a_stamp(text_page, contents.box)
    drawings = Drawings(contents, words, [note.place for note in notes if note.place])
    values = [(note.place, note.text) for note in notes if note.place] + drawings.check_boxes
    turns = -page.get_rotation() // 90 % 4
    words = drawings.other_words + [_loose(text, place, turns) for place, text in values]
    return Reading(
        text=laid_out(words, rulings),
        notes=notes,
        has_words=bool(characters.lines),
        undecodable=undecodable,
        is_garbled=is_garbled,
        is_a_scan=is_a_scan,
        pictures=len(contents.pictures),
        has_figure=drawings.has_figure,
    )


def _is_only_a_stamp(text_page: pypdfium2.PdfTextPage, page: Box) -> bool:
    """Whether the text on a page-sized picture is too little to be its content. A slide may have as few words."""
    if len(re.findall(r"\w{1,12}", text_page.get_text_bounded())) > _WORDS_OF_A_STAMP:
        return False
    margin = _MARGIN_SHARE * page.height
    in_the_middle = text_page.get_text_bounded(page.left, page.bottom + margin, page.right, page.top - margin)
    return page.height > page.width or not in_the_middle.strip()


def _loose(text: str, place: Box, turns: int) -> Word:
    box = place.turned(turns)
    if box.height > _TALLEST_LINE:
        box = box._replace(bottom=box.top - _SIZE_OF_A_VALUE)
    return Word(text, box, _SIZE_OF_A_VALUE, turns, is_loose=True)
