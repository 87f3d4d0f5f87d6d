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
_HANDLES_THE_FILE = re.compile(
    r"\b(?:move|rename|copy|add|put|insert|embed|upload|attach|commit|link to)(?: (?:the|this|file|image))* \W{0,2}\Z"
)
# In "change the loader to read a.csv", it is the program that is to read.
_SPECIFIES_A_PROGRAM = re.compile(
    r"\b(?:change|update|modify|fix|edit|refactor|(?:re)?write|add|implement|create|extend)\b"
    r"[^,;]* to (?:read|open|extract)\b[^,;]*\Z"
)
# In "explain how logo.png is served", the file is what the question is about.
_IS_A_SUBJECT = re.compile(r"\W{0,2} (?:is|are|was|gets|does|fails|exists)\b")


def asks_for_content(text: str, start: int, end: int) -> bool:
    """`start` and `end` are those of the file's name."""
    before = _words_before(text, start)
    after = text[end : end + _CHARS_AFTER]
    if orders_reading(before, after):
        return True
    clause = parse(before.rstrip("`\"'*@"))
    if not NEGATIONS.isdisjoint([*clause.lead[-2:], *clause.middle, *clause.phrase]):
        return False
    if _IS_A_SUBJECT.match(after) or _SPECIFIES_A_PROGRAM.search(before):
        return False
    if clause.link == "for":  # "look for a.pdf"
        return False
    return bool(_READING_VERB.fullmatch(clause.verb or "") or _LEADS_TO_CONTENT.search(before))


def only_handles(text: str, start: int, end: int) -> bool:
    """Whether the file is to be put somewhere, and nothing soon after is to be read: "move a.pdf to old/"."""
    later_words = re.findall(r"\w+", text[end : end + _CHARS_BEFORE].lower())
    is_handled = _HANDLES_THE_FILE.search(_words_before(text, start)) is not None
    return is_handled and not any(map(_READING_VERB.fullmatch, later_words))


def _words_before(text: str, start: int) -> str:
    return last_sentence(text[max(0, start - _CHARS_BEFORE) : start].lower())
