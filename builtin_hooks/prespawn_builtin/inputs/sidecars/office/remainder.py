"""Finding what a converter dropped, by comparing its output with the text in the container itself."""

import re
from collections.abc import Iterable, Iterator

from prespawn_builtin.inputs.archive import Link
from prespawn_builtin.inputs.sidecars.marks import NEW_LINE, spelled_out
from prespawn_builtin.inputs.sidecars.office.package import Element, below, is_inside, link_id
from prespawn_builtin.inputs.sidecars.office.word_text import plainer

OTHER_TEXT = "other text"

# Spaces, the characters that a converter drops, and the mark-up that it adds.
_NOT_COMPARED = re.compile(r"<br>|mailto:|\[(hidden|inserted|deleted): |[][{}^_~\\]|[\s\0-\x1f\x7f-\x9f\ufdd0-\ufdef]")
_MARK = re.compile("[\ufdd0-\ufdef]")

Passage = list[str]  # the pieces of one paragraph; a converter may put marks between them, but not inside one


def _squeezed(text: str) -> str:
    """Without mark-up and line breaks. Signs and punctuation stay, since 10-20 is not 1020."""
    return _NOT_COMPARED.sub("", plainer(text))


def _pieces(passage: Passage) -> list[str]:
    """A sign is joined to the number after it, since by itself it would be found anywhere."""
    pieces: list[str] = []
    for piece in filter(None, map(_squeezed, _MARK.split(NEW_LINE.join(passage)))):
        if pieces and piece[0].isdigit() and not any(map(str.isalnum, pieces[-1])):
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return pieces


def missing(passages: Iterable[Passage], text: str) -> list[str]:
    """Each passage of which `text` lacks a piece, whole and once."""
    whole = _squeezed(text)
    lost: dict[str, None] = {}
    position = 0  # most pieces come in order, and searching on from the last one keeps the time linear
    for passage in passages:
        for piece in _pieces(passage):
            found = whole.find(piece, position)
            if found < 0:
                found = whole.find(piece)
            if found < 0:
                lost[spelled_out("".join(passage)).strip()] = None
                break
            position = found
    return list(lost)


def ooxml_passages(root: Element) -> Iterator[Passage]:
    """The paragraphs of DrawingML's text. An equation is not compared, since it is written as LaTeX."""
    passages: dict[Element, Passage] = {}
    for piece in below(root, "t"):
        if piece.text and not is_inside(piece, "oMath"):
            paragraph = next(piece.iterancestors("{*}p"), piece)
            passages.setdefault(paragraph, []).append(piece.text)
    return iter(passages.values())


def ooxml_addresses(root: Element, links: dict[str, Link]) -> Iterator[Passage]:
    """The addresses to which text and shapes link."""
    for element in below(root, "hlinkClick"):
        link = links.get(link_id(element))
        if link and link.is_external:
            yield [link.target]
