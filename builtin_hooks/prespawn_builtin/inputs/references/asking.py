"""Whether a sentence asks for what a file holds. A run can fail for not reading such a file, so doubt means no."""

import re

from prespawn_builtin.inputs.references.clause import last_sentence, parse
from prespawn_builtin.inputs.references.languages import orders_reading
from prespawn_builtin.inputs.references.words import NEGATIONS

_CHARS_BEFORE = 200
_CHARS_AFTER = 40

# None of these can be done without the file's content, unlike "add", "move", "fix" or "use".
_READING_VERB = re.compile(
    r"(read|reread|summari[sz]|describ|analy[sz]|review|proofread|translat|transcrib|extract|compar|explain|examin"
    r"|inspect|study|audit|assess|evaluat|critiqu|grad|interpret|classify|caption|look|view|open|consult)(e|ing)?"
)
_LEADS_TO_CONTENT = re.compile(
    r"""(?x) (?: \b(?:summar(?:y|ies)|translation|transcript|analysis|review|description|contents?|text)\ of
                | \b(?:based\ on|according\ to)
                | \b(?:summari[sz]|describ|translat|transcrib|analy[sz])(?:es|ing)
                | (?: \A\W* | \b(?:please|and|then|you|out)\  ) (?:what|which|who|how\ (?:many|much)|tell\ me|list)\b
                  [\w\ ',]{0,80} \ (?:in|does|from) )
             (?:\ (?:the|this|attached|file|document|image|report))* \ \W{0,2} \Z"""
)
# In "explain how logo.png is served", the file is what the question is about.
_IS_A_SUBJECT = re.compile(r"\W{0,2} (?:is|are|was|gets|does|fails|exists)\b")


def asks_for_content(text: str, start: int, end: int) -> bool:
    """`start` and `end` are those of the file's name."""
    before = last_sentence(text[max(0, start - _CHARS_BEFORE) : start].lower())
    after = text[end : end + _CHARS_AFTER]
    if orders_reading(before, after):
        return True
    clause = parse(before.rstrip("`\"'*@"))
    if not NEGATIONS.isdisjoint([*clause.lead[-2:], *clause.middle, *clause.phrase]):
        return False
    if _IS_A_SUBJECT.match(after):
        return False
    if clause.link == "for":  # "look for a.pdf"
        return False
    return bool(_READING_VERB.fullmatch(clause.verb or "") or _LEADS_TO_CONTENT.search(before))
