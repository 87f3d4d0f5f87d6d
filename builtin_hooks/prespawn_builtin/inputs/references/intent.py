"""What the words round a name say about it. They can mislead: only `outputs` and `ignore_inputs` are exact."""

import re
from functools import lru_cache
from typing import Literal

from prespawn_builtin.inputs.references.cues import MARK, PROBABLY_UNREAD, TO_BE_MADE
from prespawn_builtin.inputs.references.mentions import Mention

# "unsure" is probably no input, so it is checked but never blocks.
Intent = Literal["input", "output", "unsure"]

_SENTENCE_CHARS = 120  # how far from a name its verb may be
_CHARS_AFTER = 16  # the word or two with which a cue goes on after the name

_LINK = re.compile(r"(?i)\b(?:to|into|as)\b")
_LIST = re.compile(
    r"""(?ix) [`"'\u201d*]*+
    (?: \s*,\s* | ,?\s+(?:and|or|&)\s+ | ,?\ *\r?\n\s*(?:[-*+\u2022]|\d+\.)\ )
    [`"'\u201c*]*+"""
)
# "Write report.pdf's summary", "create chart.png alt text" and "..., a.pdf is the source" are about the file.
_ABOUT = re.compile(
    r"(?i)['\u2019]s\b| (?:summary|notes|captions?|thumbnails?|alt|description|translation|out|is|has|contains)\b"
)
_PATTERN_TALK = re.compile(r"(?i)ignor|exclud|gitattributes|\blfs\b|support|pattern|glob")
_CODE = re.compile(
    r"""(?x) ^\.\w+$  # "the .pdf format"
    | [$%] | \{\w*\} | \[\w*[a-z]\w*\] | ^[_-] | (?:^|/)path/to/  # a template, or the end of one
    | ^(?:self|this|args|opts|options|config|page|req|res)\.  # an attribute
    | ^[\w.-]+\.(?:com|org|net|io|edu|gov|dev|ai)/  # an address without its scheme"""
)
_URL_ESCAPE = re.compile("%[0-9A-F]{2}")


def intent_of(mention: Mention, start: int, previous: tuple[int, Intent]) -> Intent:
    """`previous` is the end and the intent of the name before: "create a.png and b.png" holds for both."""
    text, (previous_end, previous_intent) = mention.text, previous
    if _ABOUT.match(text, mention.end):
        return "input"
    is_source = text.startswith((" to ", " into ", " as "), mention.end)  # "... to a.pdf and b.docx to b.pdf"
    if previous_end and not is_source and _LIST.fullmatch(text, previous_end, start):
        return previous_intent
    earliest = max(0, start - _SENTENCE_CHARS)
    # Only a cue such as "convert a.docx to" holds another name. For the rest, its last letter is enough.
    if previous_end > earliest and not _LINK.search(text, previous_end, start):
        earliest = previous_end - 1
    return _by_cue(text[earliest:start], text[mention.end : mention.end + _CHARS_AFTER])


@lru_cache(maxsize=1024)  # a long list of files says the same of each
def _by_cue(before: str, after: str) -> Intent:
    sentence = MARK.join(part.lower().replace(MARK, " ") for part in (before, after))
    if TO_BE_MADE.are_in(sentence):
        return "output"
    return "unsure" if PROBABLY_UNREAD.are_in(sentence) else "input"


def is_about_patterns(mention: Mention) -> bool:
    """Whether a glob's sentence is like "add **/*.png to .gitignore", which asks for no image to be read."""
    before = mention.text[max(0, mention.word - _SENTENCE_CHARS) : mention.word].rpartition("\n")[2]
    after = mention.text[mention.end : mention.end + _SENTENCE_CHARS].partition("\n")[0]
    return _PATTERN_TALK.search(f"{before.rpartition('. ')[2]} {after.partition('. ')[0]}") is not None


def is_code(mention: Mention) -> bool:
    """Whether a name that is not on disk was never meant to be."""
    is_used = mention.text.startswith(("(", "[", "=", " = "), mention.end)
    return is_used or _CODE.search(_URL_ESCAPE.sub("", mention.last_word)) is not None
