"""What the words before a name say about it. English only: `outputs` and `ignore_inputs` work in any language."""

import re
from typing import Literal

from prespawn_builtin.inputs.references.mentions import Mention

# "unsure" is probably no input, so it is checked but never blocks.
Intent = Literal["input", "output", "unsure"]

_CUE_CHARS = 120

# Between a verb and its "to": one clause, with no word that would claim the "to" or "as" for itself.
_OBJECT = r"""(?:
    (?! \b(?:and|then|or|but)\ (?!(?:the|an?|its)\ |\S+\.\w) | \b(?:compar|accord|similar|refer|relative|respect)
      | \b(?:such|same|well|next|saved|stored|known|attached)\b | \b(?:reply|response|rebuttal|introduction)\ to\b )
    (?: [^.;!?\n] | \.(?=\w) )
){0,80}?"""
# Between the cue and the name.
_FILLER = r"""(?:\s+(?:an?|the|new|one|single|final|empty|output|file|image|pdf|called|named|at))*
    [\s:=]* [`"'\u201c*]* $"""
# Where a word begins that is neither negated nor a noun.
_VERB = r"\b(?<!not\ )(?<!n't\ )(?<!never\ )(?<!the\ )"

_OUTPUT = re.compile(
    rf"""(?ix) (?:
      (?<!\bto\ )(?<!\bthat\ ) {_VERB}(?: (?:re-?)?(?:create|generate) | re-?build | overwrite | produce )
    | \b(?:task|goal|job)\ is\ to\ (?:create|generate|produce|write)
    | {_VERB}(?: save | export | store | render | rename | be\ (?:saved|written|exported|stored) )\b
      {_OBJECT} \s(?:as|to|into)
    | \b(?:create|generate|produce|write|make)\ \w+ (?:(?!\ (?:the|this|my)\ )[\w ,-]){{0,60}} \ (?:called|named)
    | \b(?:name|call)\ (?:it|the\ (?:result|output))
    | (?<!\S)(?:-o|--out(?:put|file)?) | \b(?:savefig|imwrite|to_excel|save)\(
    ){_FILLER}"""
)
_UNSURE = re.compile(
    rf"""(?ix) (?:
      \b(?:write|output|convert|merge|combine|compile|copy|move|turn|plot|print|download)\b {_OBJECT} \s(?:to|into)
    | \b(?:summari[sz]e|translate|extract|split)\b {_OBJECT} \sinto
    | {_VERB}(?: creates? | (?:re-?)?generates? | (?:re-?)?build(?!:) | produces? | writes? | overwrite | delete | rm )
    | (?:^|[\n.]\ *)outputs?
    | (?<=\w\ )>>?
    ){_FILLER}"""
)
_LIST = re.compile(r"""(?i)[`"'\u201d*]*(?:\s*,\s*|,?\s+(?:and|or|&)\s+)[`"'\u201c*]*""")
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


def intent_of(mention: Mention, start: int, previous: tuple[int, Intent]) -> Intent:
    """`previous` is the end and the intent of the name before: "create a.png and b.png" holds for both."""
    text, (previous_end, previous_intent) = mention.text, previous
    if _ABOUT.match(text, mention.end):
        return "input"
    is_source = text.startswith((" to ", " into ", " as "), mention.end)  # "... to a.pdf and b.docx to b.pdf"
    if previous_end and not is_source and _LIST.fullmatch(text, previous_end, start):
        return previous_intent
    # A cue lies after the name before, unless it ends in "to" or "as": "convert a.docx to a.pdf".
    reaches_back = re.search(r"(?i)\b(?:to|into|as)\b", text[max(previous_end, start - _CUE_CHARS) : start])
    cue = (text, max(0 if reaches_back else previous_end, start - _CUE_CHARS), start)
    return "output" if _OUTPUT.search(*cue) else "unsure" if _UNSURE.search(*cue) else "input"


def is_about_patterns(mention: Mention) -> bool:
    """Whether a glob's sentence is like "add **/*.png to .gitignore", which asks for no image to be read."""
    before = mention.text[max(0, mention.word - _CUE_CHARS) : mention.word].rpartition("\n")[2]
    after = mention.text[mention.end : mention.end + _CUE_CHARS].partition("\n")[0]
    return _PATTERN_TALK.search(f"{before.rpartition('. ')[2]} {after.partition('. ')[0]}") is not None


def is_code(mention: Mention) -> bool:
    """Whether a name that is not on disk was never meant to be."""
    is_used = mention.text.startswith(("(", "[", "=", " = "), mention.end)
    return is_used or _CODE.search(re.sub(r"%[0-9A-F]{2}", "", mention.last_word)) is not None
