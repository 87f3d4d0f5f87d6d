"""Leaving out text whose font does not say which characters it draws, such as `5HYHQXH` for "Revenue"."""

import re
from collections.abc import Iterable

from prespawn_builtin.inputs.sidecars.pdf.characters import Characters, Span

UNREADABLE = "[text in a font that cannot be decoded]"

# Shares of a line's characters that have no Unicode value. Formulas have a few, so a line is nonsense only with nearly
# all, unless most of its page is nonsense too.
_NEARLY_ALL, _SOME = 0.9, 0.3
_SHORTEST_NONSENSE = 12  # characters; a shorter line on a readable page is part of a formula

_WORD_OR_NUMBER = re.compile(r"[-(\"'`]*([A-Z]?[a-z]*[aeiouy][a-z]*|[AIOUE][a-z]*|\d[\d.,]*%?)[-.,:;?!)\"']*")
_PLAUSIBLE_SHARE = 0.6  # of the words of a real text; the rest are formulas and abbreviations
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
_CONTROL_SHARE = 0.03  # a real text has a few, for ligatures and symbols


def nonsense_in(characters: Characters) -> set[Span]:
    """The lines that are nonsense."""
    shares = {line: characters.unmapped_share(*line) for line in characters.lines}
    unmapped = [line for line, share in shares.items() if share > _NEARLY_ALL]
    if not unmapped or _reads_well(" ".join(characters.text[start:end] for start, end in unmapped)):
        return set()
    if 2 * length(unmapped) > length(shares):
        return {line for line, share in shares.items() if share > _SOME}
    return {(start, end) for start, end in unmapped if end - start >= _SHORTEST_NONSENSE}


def length(lines: Iterable[Span]) -> int:
    return sum(end - start for start, end in lines)


def _reads_well(text: str) -> bool:
    """Whether the text reads as words. Many fonts with no Unicode map keep to ASCII all the same."""
    words = text.split()
    plausible = sum(bool(_WORD_OR_NUMBER.fullmatch(word)) for word in words)
    return plausible > _PLAUSIBLE_SHARE * len(words) and len(_CONTROL.findall(text)) < _CONTROL_SHARE * len(text)
