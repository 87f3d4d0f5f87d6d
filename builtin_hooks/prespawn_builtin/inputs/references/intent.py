"""What the text round a name says about it. Words can mislead: only `outputs` and `ignore_inputs` are exact."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from prespawn_builtin.inputs.references.clause import Clause, last_sentence, parse
from prespawn_builtin.inputs.references.languages import role_in_other_language
from prespawn_builtin.inputs.references.mentions import Mention
from prespawn_builtin.inputs.references.outline import Outline, OutlineBlock
from prespawn_builtin.inputs.references.roles import OUTPUT_ROLES, Role, role_by_what_follows, role_in, settles_the_role
from prespawn_builtin.inputs.references.words import VERBS_OF_TELLING

_CHARS_BEFORE = 200  # how far from a name its verb may be
_CHARS_AFTER = 40
_LEADS_TRIED = 6  # how many lines and headings above a name may give it a role

_EDITABLE = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp")
_QUOTES = "`\"'*_\u201c\u201d\u201e\u2018\u00ab\u00bb\u300a\u300b\u300c\u300d"
_BETWEEN_ITEMS = re.compile(
    r"""(?ix) [`"'\u201d*]*+
    (?: \ + | \s*[,\u3001]\s* | ,?\s+(?:and|or|&)\s+ | ,?\ *\r?\n\s*(?:[-*+\u2022]|\d+\.)\ )
    [`"'\u201c*]*+"""
)

# "Write report.pdf's summary", "create chart.png alt text" and "..., a.pdf is the source" are about the file.
_ABOUT = re.compile(
    r"(?i)['\u2019]s\b"
    r"| (?:summary|notes|captions?|thumbnails?|alt|description|translation|out(?! of)|is|has|contains)\b"
)
_IS_A_SUBJECT = re.compile(r" (?:is|[a-z]+s (?:the|an?|each|all|how|what))\b")  # "a.pdf describes the rules"
_OUTPUT_IN_CODE = re.compile(r"(?:(?<!\S)(?:-o|--out(?:put|file)?)[ =]+|(?:savefig|imwrite|to_excel|save)\()\Z")
# Where the words leave it open, the name may not: out/a.pdf, output.png.
_OUTPUT_BY_NAME = re.compile(r"(?i)(?:^|/)(?:out|outputs?)[/.]")
_REDIRECT = re.compile(r"\w >>? ?\Z")
_ARROW = re.compile(r"(?:[-=]>|\u2192) ?\Z")
_ARGUMENT = re.compile(r"[\w\]][(=]\Z")
_EXAMPLE = re.compile(r"\b(?:e\.g|eg|for (?:example|instance)|examples?|such as|like|say|if)\b.{0,60}\Z")
_PLACEHOLDER = re.compile(r"YYYY|XX|NN|##|(?<![A-Za-z])[NXi]\.\w+$")
_FILE_STORE = r"(?:\w+cloud|(?:google |one|shared |cloud )drive|dropbox|sharepoint)"
_SERVER = rf"(?:<url>|\b(?:{_FILE_STORE}|git(?:hub|lab)|server|website)\b)"
# A task that takes one file from a store is apt to name others there without saying so again.
_FROM_A_STORE = re.compile(rf"(?i)\b(?:on|in|at|from) (?:\w+ ){{0,2}}{_FILE_STORE}\b")
_ON_A_SERVER = re.compile(rf"{_SERVER}|\b(?:navigate to|log ?in(?:to| to)|sign in to)\b")
_HOLDER = r"\b(?:bucket|e-?mail|inbox|archive)\b(?! (?:folder|directory))"  # it has to be taken out of these first
_THEN_A_SERVER = re.compile(
    rf"(?: file)? (?:there\b|inside it\b|\(?(?:on|in|at|from) [\w' ]{{0,24}}(?:{_SERVER}|{_HOLDER}))"
)
_PATTERN_TALK = re.compile(r"(?i)ignor|exclud|gitattributes|\blfs\b|support|pattern|glob")
_CODE = re.compile(
    r"""(?x) ^\.\w+$  # "the .pdf format"
    | [$%] | \{\w*\} | ^\w+\} | \[\w*[a-z]\w*\] | ^[_-] | (?:^|/)path/to/  # a template, or the end of one
    | ^(?:self|this|args|opts|options|config|req|res|e|err|error|exc|address|user)\.  # an attribute
    | ^[\w.-]+\.(?:com|org|net|io|edu|gov|dev|ai)/  # an address without its scheme"""
)
_URL_ESCAPE = re.compile("%[2-9A-F][0-9A-F]")  # no name holds a control character, so %03d is a format


class IntentReader:
    """Gives each name of one text its role. Ask in the order of the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._uses_a_store = _FROM_A_STORE.search(text) is not None
        self._has_a_url = "<url>" in text
        self._previous_end = 0
        self._previous_role = Role.NAMED

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self._text)

    def role_of(self, start: int, end: int) -> Role:
        role = self._find_role(start, end)
        self._previous_end, self._previous_role = end, role
        return role

    def _find_role(self, start: int, end: int) -> Role:
        after = self._text[end : end + _CHARS_AFTER].lower().lstrip(_QUOTES)
        stated = role_by_what_follows(after)
        if stated:
            return stated
        if _ABOUT.match(self._text, end):
            return Role.READ
        if self._continues_a_list(start, end):
            return self._previous_role
        block = self._outline.block_at(start)
        role = self._role_by_words(block, start, end, after)
        if role in (Role.NAMED, Role.READ_OR_MADE) and _OUTPUT_BY_NAME.search(self._text[start:end]):
            return Role.TOLD_AS_MADE
        may_be_remote = self._uses_a_store or (self._has_a_url and self._text.startswith("/", start))
        if role is Role.READ and (block.is_code or may_be_remote or _PLACEHOLDER.search(self._text, start, end)):
            return Role.NAMED
        return role

    def _continues_a_list(self, start: int, end: int) -> bool:
        """As in "create a.png and b.png", but not in "convert a.docx to a.pdf and b.docx to b.pdf"."""
        if not self._previous_end or self._text.startswith((" to ", " into ", " as "), end):
            return False
        return _BETWEEN_ITEMS.fullmatch(self._text, self._previous_end, start) is not None

    def _role_by_words(self, block: OutlineBlock, start: int, end: int, after: str) -> Role:
        """The words before the name decide. Where they leave it open, the lines that lead to its block do."""
        earliest = max(0, start - _CHARS_BEFORE)
        before = self._text[max(earliest, block.start) : start]
        if earliest < block.start:
            before = f"{self._text[earliest : block.start]}\n\n{before}"
        role, clause = _role_between(before, after), _clause_of(before)
        is_told_in = clause.link == "in" and clause.verb in VERBS_OF_TELLING
        if role is Role.READ and is_told_in and self._text.endswith(_EDITABLE, start, end):
            return Role.READ_OR_MADE
        if settles_the_role(clause) or role in OUTPUT_ROLES:
            return role
        return self._role_from_above(block, clause, role, after)

    def _role_from_above(self, block: OutlineBlock, clause: Clause, role: Role, after: str) -> Role:
        """`clause` and `role` are what the name's own words say. A bare or labelled name goes on from its lead."""
        is_a_subject = _IS_A_SUBJECT.match(after) is not None
        is_labelled = role is Role.NAMED and clause.phrase[-1:] == [":"] and not block.is_paragraph
        leads = list(self._leads(block))
        if leads and (clause.is_empty or is_labelled):
            role = _role_between(leads[0], after)
            if settles_the_role(_clause_of(leads[0])) and not (is_a_subject and role in OUTPUT_ROLES):
                return role
        if not _announce_outputs(leads):
            return Role.READ_OR_MADE if block.is_heading else role
        heads_its_block = clause.is_empty or (not block.is_paragraph and clause.link in (None, "at"))
        return Role.LIKELY_MADE if heads_its_block and not is_a_subject else Role.READ_OR_MADE

    def _leads(self, block: OutlineBlock) -> Iterator[str]:
        """The lines and headings that a block is under, nearest first, each ready for a name to follow it."""
        for _ in range(_LEADS_TRIED):
            if block.parent is None:
                return
            block = block.parent
            lead = self._text[max(block.start, block.end - _CHARS_BEFORE) : block.end].rstrip()
            if not block.is_heading:
                yield f"{lead} "
            elif not _clause_of(lead).has_an_object or lead.endswith(":"):  # a title says nothing of one file
                yield f"{lead.rstrip(':')}: "


def _announce_outputs(leads: list[str]) -> bool:
    """Whether the nearest lead that says what its files are has them made."""
    for lead in leads:
        if settles_the_role(_clause_of(lead)):
            return _role_between(lead, "") in (*OUTPUT_ROLES, Role.TOLD_AS_MADE)
    return False


@lru_cache(maxsize=1024)
def _clause_of(before: str) -> Clause:
    return parse(before.lower().rstrip(_QUOTES))


@lru_cache(maxsize=1024)  # a long list of files says the same of each
def _role_between(before: str, after: str) -> Role:
    before = before.lower().rstrip(_QUOTES)
    ending = before[-20:]
    if _OUTPUT_IN_CODE.search(ending):
        return Role.MADE
    if _REDIRECT.search(ending):
        return Role.UNREAD
    if _ARROW.search(ending):
        return Role.READ_OR_MADE
    if _ARGUMENT.search(ending) and not ending.endswith("]("):
        return Role.NAMED
    sentence = last_sentence(before)
    role = role_in_other_language(sentence, after) or role_in(_clause_of(before), after)
    if role is Role.NAMED and (not before or before.endswith("@")):  # it is all that the text says, or a mention
        return Role.READ
    if role is Role.READ and (_EXAMPLE.search(sentence) or _ON_A_SERVER.search(before) or _THEN_A_SERVER.match(after)):
        return Role.NAMED
    return role


def is_about_patterns(mention: Mention) -> bool:
    """Whether a glob's sentence is like "add **/*.png to .gitignore", which asks for no image to be read."""
    before = mention.text[max(0, mention.word - _CHARS_BEFORE) : mention.word].rpartition("\n")[2]
    after = mention.text[mention.end : mention.end + _CHARS_BEFORE].partition("\n")[0]
    return _PATTERN_TALK.search(f"{before.rpartition('. ')[2]} {after.partition('. ')[0]}") is not None


def is_code(mention: Mention) -> bool:
    """Whether a name that is not on disk was never meant to be."""
    is_used = mention.text.startswith(("(", "[", "=", " = "), mention.end)
    return is_used or _CODE.search(_URL_ESCAPE.sub("", mention.last_word)) is not None
