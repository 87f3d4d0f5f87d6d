"""The phrases which say that a named file is not there to be read.

Each is a regular expression for text in lower case. NAME stands for the file, and OBJECT for what a verb acts on.
What comes before the first of the two is the phrase's opening, and must be a whole expression.
"""

import re
from functools import cache

MARK = "\0"  # takes the file's place in the sentence that is searched

# One clause, with no word that would claim the "to" or "as" after it for itself.
_OBJECT = r"""(?x:
    (?! \b(?: (?:and|then|or|but)\ (?!(?:the|an?|its)\ |\S+\.\w)
            | compar|accord|similar|refer|relative|respect|conform|adher|correspond
            | (?:such|same|well|next|saved|stored|known|attached|identical|equivalent|close|closely|faithful)\b
            | (?:reply|response|rebuttal|introduction)\ to\b ))
    (?: [^.;!?\n] | \.(?=\w) )
){0,80}?"""
_NAME = rf"""(?x:
    (?:\s+(?:an?|the|new|one|single|final|empty|output|files?|image|pdf|called|named|at))*+
    [\s:=*\uff1a]*+ (?:(?<=\n)(?:[-+\u2022]|\d\.)\ )? [`"'*\u201c\u201e\u00ab\u300a\u300c]*+
    {MARK} [`"'*\u201c\u201d\u00bb\u300b\u300d]*+
)"""
# Where a word begins that is neither negated nor a noun.
_VERB = r"(?<!not )(?<!n't )(?<!never )(?<!the )(?<!re-)"
_WORD_START = r"\b(?=\w)"
_RESULT = r"(?:it|them|your \w+|the (?:answer|result|output|chart|plot)s?)"


class Cues:
    """Compiling them all would take a fifth of a whole `check`, so each waits until its opening has been seen."""

    def __init__(self, words: tuple[str, ...], anywhere: tuple[str, ...]) -> None:
        """`words` are tried only where one begins, which is several times as fast."""
        self._cues = [(_opening(cue), cue) for cue in (*(_WORD_START + word for word in words), *anywhere)]
        openings = [f"{_WORD_START}(?:{'|'.join(map(_opening, words))})", *map(_opening, anywhere)]
        self._any_opening = f"(?={'|'.join(openings)})"

    def are_in(self, sentence: str) -> bool:
        return any(
            _compiled(opening).match(sentence, place.start()) and _compiled(cue).match(sentence, place.start())
            for place in _compiled(self._any_opening).finditer(sentence)
            for opening, cue in self._cues
        )


def _opening(cue: str) -> str:
    return cue.partition("OBJECT")[0].partition("NAME")[0]


@cache
def _compiled(cue: str) -> re.Pattern[str]:
    return re.compile(cue.replace("OBJECT", _OBJECT).replace("NAME", _NAME))


# The task makes the file, so whatever has its name now does not matter.
TO_BE_MADE = Cues(
    words=(
        rf"(?<!\bto )(?<!\bthat ){_VERB}(?:create|generate|overwrite|produce)NAME",
        r"(?:task|goal|job) is to (?:create|generate|produce|write)NAME",
        rf"{_VERB}(?:save|export|render|rename|store (?:it|them|the))(?=\s)OBJECT\s(?:as|to|into)NAME",
        r"(?<!not )be (?:saved|written|exported|stored)\bOBJECT\s(?:as|to|into)NAME",
        r"(?:create|generate|produce|write|make) \w+(?:(?! (?:the|this|my) )[\w ,-]){0,60} (?:called|named)NAME",
        r"(?:name|call) (?:it|the (?:result|output))NAME",
        r"(?:savefig|imwrite|to_excel|save)\(NAME",
        # "Save as" in German, French, Spanish, Italian, Portuguese and Russian.
        r"speicher[en]?\bOBJECT (?:als|unter)NAME",
        r"(?:als|unter)NAME (?:ab)?speichern",
        r"(?:enregistre|sauvegarde)[rz]?\bOBJECT sousNAME",
        r"(?:gu[aá]rd|salv)[ae](?:r|l[ao])?\bOBJECT com[eo]NAME",
        r"сохрани(?:те|ть)?\bOBJECT (?:как|в)\bNAME",
    ),
    anywhere=(
        r"-(?<!\S-)(?:o|-out(?:put|file)?)NAME",
        # And in Chinese, Japanese and Korean.
        r"(?:保存|另存|导出|输出)[为到成]NAME",
        rf"{MARK}」?\s?(?:(?:として|に)(?:保存|出力)して(?!あ|い)|으?로 저장[해하])",
    ),
)

# Probably no input, but the words may mislead, or the agent may look at the old file first.
PROBABLY_UNREAD = Cues(
    words=(
        r"(?:write|output|convert|merge|combine|compile|copy|plot|print|download)\bOBJECT\s(?:to|into)NAME",
        r"(?:move|turn)\b(?! (?:on |back |next |now )?to\b)OBJECT\s(?:to|into)NAME",
        r"(?:summari[sz]e|translate|extract|split)\bOBJECT\sintoNAME",
        r"(?:convert|translate)\bOBJECT\s(?:to|into) \w+,? asNAME",
        r"(?:save|export)\bOBJECT\sas (?:an? )?\w+ \(NAME",
        rf"(?:write|put) {_RESULT} inNAME(?! (?:to|into|as)\b)",
        r"(?:save|store)(?=\s)OBJECT inNAME(?! (?:to|into|as)\b)",
        r"(?:results?|output) (?:goes|go|should go) (?:to|into|in)NAME",
        rf"{_VERB}(?:creates?|(?:re-?)?generates?|build(?!:)|produces?|writes?|overwrite)NAME",
        r"(?:(?:must|should) output|add an? new)NAME",
        r"(?:create|generate|produce)(?: \w+){0,2} (?:files?|charts?|report)(?::| \()NAME",
        rf"{_VERB}re-?(?:creates?|build)NAME(?! (?:in|as)\b)",  # not "recreate mockup.png in HTML"
        rf"{_VERB}(?:make|draw|render|export)NAME (?:from|out of)\b",
        rf"{_VERB}(?:delete|remove|rm|ignore|skip)(?:(?: \w+){{0,2}} (?:files|assets|images):)?NAME",
        r"(?:except(?: for)?|excluding|ignoring|skipping|instead of)NAME",
        rf"{_VERB}replaceNAME (?:with|by)\b",
        r"(?:do not|don't|never) (?:open|read|use)NAME(?! (?:directly|itself|raw|with|as|in|until|before)\b)",
    ),
    anywhere=(
        r"(?:^|[\n.])[ #*]*+(?:output|deliverable)s?NAME",  # a heading or a label
        r">(?<=\w >)>?NAME",  # a redirect
    ),
)
