"""The part that a clause gives to the file that it names."""

import re
from enum import Enum, auto

from prespawn_builtin.inputs.references import words
from prespawn_builtin.inputs.references.clause import OTHER_FILE, PUNCTUATION, Clause
from prespawn_builtin.inputs.references.words import VerbAction


class Role(Enum):
    """What a sentence says is done with a file, in order from surely an input to surely none."""

    READ = auto()  # "summarise a.pdf"
    NAMED = auto()  # the words do not say, or it is an example, or it is on a server
    READ_OR_MADE = auto()  # "write a note on the dates in a.docx"
    TOLD_AS_MADE = auto()  # "the results are written to a.pdf", which may have happened or be the task
    LIKELY_MADE = auto()  # "put the totals into a.xlsx"
    UNREAD = auto()  # "convert it to a.pdf", "delete a.pdf"; the agent may still look at the old one
    MADE = auto()  # "create a.pdf"


OUTPUT_ROLES = (Role.LIKELY_MADE, Role.UNREAD, Role.MADE)
_MAKERS = (VerbAction.CREATE, VerbAction.WRITE, VerbAction.DESIGN)
_MOVERS = (VerbAction.SAVE, VerbAction.CONVERT, VerbAction.PUT)
_SIGNS_OF_A_GIVEN_FILE = (words.INPUT_NOUNS - {"files", "have"}) | words.PRECEDENTS
_SIGNS_OF_A_RESULT = {"final", "expected", "result", "resulting"}
_GOES_ON = re.compile(r" (?:to|into|as)\b")  # then the file is where something comes from
_SAYS_HOW = re.compile(r" (?:directly|itself|raw|with|as|in|until|before)\b")
_LISTS_CONTENTS = re.compile(r",? (?:with|containing|listing|showing)\b")
_HAS_A_SOURCE = re.compile(r" (?:from|out of)\b")
_EXISTS = re.compile(r":? \(?(?:is|are|was|has|have|contains?|holds?|shows?|lists?)\b")
_IS_SPECIFIED = re.compile(r"(?: file)? (?:should|must|shall) (?:have|contain|include|show|list|exist|be an?)\b")
_HAS_A_MODAL = re.compile(r"(?: file)? (?:should|must|shall|will|needs to)\b")
_COMES_TO_BE = re.compile(r"(?: file)? (?:exists\b|(?:is|gets|will be) (?:created|generated|produced|built)\b)")
_IS_LABELLED = re.compile(r" (?:as (?:the |an? |its )?(input|output)\b|[|(] ?(input|output) ?[|)])")


def role_in(clause: Clause, after: str) -> Role:
    """`after` is the text that follows the name, in lower case."""
    if not words.EXCEPTIONS.isdisjoint([*clause.middle[-1:], *clause.phrase[-2:]]):
        return Role.UNREAD
    if _IS_SPECIFIED.match(after) and clause.phrase[-1:] in ([","], ["and"], ["that"]):  # it begins a new clause
        return Role.TOLD_AS_MADE
    if clause.action in (None, VerbAction.READ) and _is_called_a_product(clause):
        return Role.READ_OR_MADE
    if clause.action is None:
        return _without_a_verb(clause, after)
    if clause.action is VerbAction.FETCH:
        return Role.LIKELY_MADE if clause.verb == "upload" and clause.link in words.GOALS else Role.NAMED
    if clause.is_negated:
        is_banned = clause.verb in ("open", "read", "use") and not clause.link and not _SAYS_HOW.match(after)
        return Role.UNREAD if is_banned else Role.NAMED
    if _gives_a_name(clause):
        return _as_new_name(clause)
    if _names_an_earlier_product(clause):
        return Role.LIKELY_MADE
    if clause.action is VerbAction.READ and clause.is_a_forecast:
        return Role.READ_OR_MADE
    if clause.action is not VerbAction.READ and _holds_another_noun(clause.phrase):
        return Role.READ_OR_MADE
    if clause.link == "of" and clause.is_set_off and not words.INDEFINITE.isdisjoint(clause.middle[:1]):
        return Role.READ_OR_MADE  # in "take a picture of the page (a.png)", it may be the picture or the page
    if clause.link is None:
        return _as_object(clause, after)
    if clause.link in words.GOALS and words.COMPARING.isdisjoint(clause.middle[-3:]):
        return _as_goal(clause)
    if clause.link in words.PLACES and not _GOES_ON.match(after):
        return _as_place(clause)
    if clause.link in words.PLACES and clause.action in (VerbAction.PUT, VerbAction.WRITE) and after.startswith(" as "):
        return Role.READ_OR_MADE  # "put the totals in a.xlsx as a table"
    return Role.READ


def role_by_what_follows(after: str) -> Role | None:
    """Some words after a name hold whatever came before it: "is created", "as input", "(output)"."""
    if _COMES_TO_BE.match(after):
        return Role.TOLD_AS_MADE
    label = _IS_LABELLED.match(after)
    if label is None:
        return None
    return Role.READ if "input" in label.groups() else Role.TOLD_AS_MADE


def settles_the_role(clause: Clause) -> bool:
    """Whether a clause says what its file is for. "A chart at" does not, and "based on" or "inputs:" does."""
    if clause.verb or (clause.link and clause.link not in words.PLACES and not clause.is_set_off):
        return True
    return not (_SIGNS_OF_A_GIVEN_FILE | words.OUTPUT_NOUNS).isdisjoint([*clause.middle, *clause.phrase])


def _without_a_verb(clause: Clause, after: str) -> Role:
    """A label, as in "Output: a.pdf"; a statement, as in "the data is in a.pdf"; or the name begins its sentence."""
    said = {*clause.middle, *clause.phrase}
    may_be_given = bool(said & _SIGNS_OF_A_GIVEN_FILE)
    if said & words.OUTPUT_NOUNS:
        is_there_now = clause.link in words.PLACES and not words.FORMS_OF_BE.isdisjoint(clause.middle[-1:])
        if may_be_given or is_there_now or _EXISTS.match(after.removeprefix(",")):
            return Role.READ_OR_MADE
        return Role.TOLD_AS_MADE if "expected" in said else Role.UNREAD
    if _tells_of_making(clause, after):
        return Role.READ_OR_MADE if may_be_given else Role.TOLD_AS_MADE
    is_passive = clause.link in words.GOALS and any(map(words.verb_of, clause.middle[-1:]))
    if is_passive or said & words.MODALS or _HAS_A_MODAL.match(after):
        return Role.READ_OR_MADE
    if said & _SIGNS_OF_A_RESULT and not may_be_given:
        return Role.READ_OR_MADE
    if said & words.INPUT_NOUNS or _EXISTS.match(after) or clause.middle[-1:] == ["based"]:
        return Role.READ
    return Role.READ if clause.link in words.PLACES | {"from", "of", "to"} else Role.NAMED


def _tells_of_making(clause: Clause, after: str) -> bool:
    """Whether a clause with no active verb says what the file must be, or what is written to it."""
    if _IS_SPECIFIED.match(after):
        return True
    if clause.link is None and clause.phrase[-1:] == [":"]:
        return not {"result", "destination"}.isdisjoint(clause.phrase[-3:])
    if clause.link in words.SOURCES:
        return False
    if not words.OBLIGATIONS.isdisjoint([*clause.middle[-3:], *clause.phrase[-4:]]):
        return (words.COMPARING | words.FORMS_OF_BE).isdisjoint(clause.middle[-3:])
    if len(clause.middle) < 2 or not {"was", "were", "been"}.isdisjoint(clause.middle[-3:]):
        return False
    participle = clause.middle[-1]
    if words.ACTIONS.get(words.verb_of(participle) or "") not in (*_MAKERS, *_MOVERS):
        return participle == "expected"
    # "The data is stored in" says where it lies, and "the data is saved to" says where it goes.
    is_of_a_result = not {"result", "results", "gets"}.isdisjoint(clause.middle[-3:])
    return clause.link in ("to", "into") or is_of_a_result or participle in ("created", "generated")


def _is_called_a_product(clause: Clause) -> bool:
    """As in "check the generated a.pdf", where an earlier step of the task may make it."""
    return len(clause.phrase) > 1 and clause.phrase[-1] in ("generated", "saved", "resulting", "produced", "exported")


def _gives_a_name(clause: Clause) -> bool:
    """Whether it names a new file: "a chart of the sales named", but not "a summary of the file called"."""
    if clause.action is VerbAction.NAME:
        return clause.link in (None, "as")
    if clause.verb == "use" and clause.link is None:
        return clause.phrase[-1:] in (["name"], ["filename"])
    if clause.action not in (*_MAKERS, *_MOVERS) or words.NAMING.isdisjoint(_nouns(clause.phrase)[-2:]):
        return False
    is_indefinite = not words.INDEFINITE.isdisjoint(clause.phrase)
    if clause.link in words.GOALS or (clause.link in words.PLACES and is_indefinite):
        return True
    if clause.link is None:
        return clause.action in _MAKERS
    if clause.link == "with" and clause.phrase[-1] in ("name", "filename", "filenames"):
        return True
    return clause.action in _MAKERS and words.FILE_NOUNS.isdisjoint(clause.phrase)


def _names_an_earlier_product(clause: Clause) -> bool:
    """The comma closes the inner clause in "create a form that we can use each year, named a.docx"."""
    ending = [*clause.middle, *clause.phrase][-2:]
    if ending[:1] != [","] or ending[-1] not in words.NAMING:
        return False
    return any(words.ACTIONS.get(word) in _MAKERS for word in clause.lead)


def _as_new_name(clause: Clause) -> Role:
    """The role of a name that the clause gives to something: "call it a.pdf"."""
    if clause.action is VerbAction.NAME:
        is_sure = not words.RESULT_NOUNS.isdisjoint([*clause.middle, *clause.phrase])
        if clause.verb == "call" and not is_sure:  # "call the parser on it"
            return Role.NAMED
    elif clause.link in words.GOALS and clause.action in (VerbAction.WRITE, VerbAction.CONVERT):
        return Role.UNREAD
    else:
        is_sure = clause.action in (VerbAction.CREATE, VerbAction.WRITE, VerbAction.SAVE) or clause.verb == "make"
        is_sure = is_sure and clause.link not in words.SOURCES
    return Role.MADE if is_sure and clause.is_an_order else Role.LIKELY_MADE


def _as_object(clause: Clause, after: str) -> Role:
    """The role of a name that follows its verb with no preposition: "create a.pdf"."""
    action, nouns = clause.action, _nouns(clause.phrase)
    is_direct = words.FILLERS.issuperset(nouns)
    # After a colon or a comma the name may be anything's, unless what came before was called a file or points to it.
    is_announced = is_direct or nouns[-1] in words.FILE_NOUNS or not words.POINTERS.isdisjoint(nouns)
    is_the_object = is_announced or nouns == clause.phrase
    if _EXISTS.match(after):
        return Role.READ if action not in _MAKERS else Role.READ_OR_MADE
    if clause.verb == "download" and is_the_object:
        return Role.NAMED
    if action is VerbAction.DROP:
        return Role.UNREAD if is_direct or nouns[-1] in words.FILE_NOUNS else Role.READ
    if clause.verb == "replace" and is_direct and after.startswith((" with ", " by ")):
        return Role.UNREAD
    if action is not VerbAction.CREATE and nouns[:2] == ["a", "new"] and is_the_object:
        return Role.UNREAD
    if clause.verb == "recreate" and _SAYS_HOW.match(after):  # "recreate mockup.png in HTML"
        return Role.READ
    if action in (VerbAction.CREATE, VerbAction.WRITE):
        if action is VerbAction.CREATE and is_direct and clause.is_an_order:
            return Role.MADE
        if is_direct or nouns[-1] in words.FILE_NOUNS:
            return Role.UNREAD
        return Role.LIKELY_MADE if is_the_object else Role.READ_OR_MADE
    if action in (VerbAction.DESIGN, VerbAction.SAVE):
        if is_direct and _HAS_A_SOURCE.match(after):
            return Role.UNREAD
        if not words.INDEFINITE.isdisjoint(nouns[:2]) and is_the_object and not _is_given(clause):
            return Role.LIKELY_MADE
        if is_direct and clause.verb in ("make", "prepare", "draft", "compose") and _LISTS_CONTENTS.match(after):
            return Role.TOLD_AS_MADE
        if _GOES_ON.match(after):
            return Role.READ
        lists_its_objects = clause.phrase[-1:] == [":"] and clause.verb in ("save", "submit", "return")
        return Role.LIKELY_MADE if lists_its_objects else Role.READ_OR_MADE
    may_make = action is VerbAction.PUT or not clause.has_a_listed_verb
    if may_make and not words.INDEFINITE.isdisjoint(nouns[:2]):  # "set up a workbook named a.xlsx"
        return Role.READ_OR_MADE
    return Role.READ


def _as_goal(clause: Clause) -> Role:
    """The role of a name after "to", "into" or "as"."""
    action = clause.action
    if _is_given(clause) or (clause.middle[-1:] in (["saved"], ["stored"]) and _ends_in_a_participle(clause)):
        return Role.READ_OR_MADE  # "a summary of the scan saved as a.pdf"
    if action is VerbAction.CONVERT and _may_list_its_objects(clause):
        return Role.READ_OR_MADE
    if action is VerbAction.READ:
        is_new = "new" in clause.phrase or (clause.link == "into" and not clause.has_a_listed_verb)
        return Role.LIKELY_MADE if is_new else _read_unless_made(clause)
    if clause.verb in ("move", "turn", "go") and set(clause.middle) <= {"on", "back", "next", "now"}:
        return Role.READ if not set(clause.lead[-1:]) & words.MODALS else Role.UNREAD
    if action is VerbAction.DROP:
        return Role.READ_OR_MADE
    if action is VerbAction.PUT:
        return Role.UNREAD if clause.verb == "goes" else Role.LIKELY_MADE
    if action in (VerbAction.CREATE, VerbAction.DESIGN) and clause.verb != "plot":
        is_a_change = clause.link == "to" and clause.middle[-1:] != ["saved"]  # "make these changes to a.docx"
        return Role.READ_OR_MADE if is_a_change else Role.LIKELY_MADE
    if clause.verb == "store" and len(clause.middle) > 1 and clause.middle[0] not in words.DEFINITE | words.PRONOUNS:
        return Role.READ_OR_MADE  # it may be the noun
    if action is VerbAction.SAVE and clause.is_an_order and "(" not in clause.phrase:
        return Role.MADE
    return Role.UNREAD


def _may_list_its_objects(clause: Clause) -> bool:
    """As "merge these into one file:" does, but not "split it into two files:" or "merge them into:"."""
    if len(clause.phrase) < 2 or clause.phrase[-1] != ":":
        return False
    return words.PRONOUNS.isdisjoint(clause.middle) and words.POINTERS.isdisjoint(clause.phrase)


def _as_place(clause: Clause) -> Role:
    """The role of a name after a word such as "in", which may say where a thing is or where it is to go."""
    action = clause.action
    if _is_given(clause):
        return Role.READ
    if _ends_in_a_participle(clause):  # "save the names listed in a.pdf", but also "save the rows deleted in a.xlsx"
        return Role.READ_OR_MADE if action is VerbAction.SAVE else Role.READ
    if "new" in clause.phrase or not words.OUTPUT_NOUNS.isdisjoint(clause.phrase[-2:]):
        return Role.LIKELY_MADE if action is not VerbAction.READ else Role.READ_OR_MADE
    if action in (VerbAction.READ, VerbAction.CONVERT, VerbAction.DROP):
        return _read_unless_made(clause)
    # In "a summary of the findings in", the place may be that of the findings.
    has_inner_noun = not words.PREPOSITIONS.isdisjoint(clause.middle) or _holds_another_noun(clause.middle)
    is_of_a_result = not words.RESULT_NOUNS.isdisjoint(clause.middle[:2])
    if action is VerbAction.SAVE or clause.verb == "goes":
        return Role.UNREAD if clause.verb not in ("render", "export", "rename") else Role.READ_OR_MADE
    if has_inner_noun:
        return Role.READ_OR_MADE
    if is_of_a_result and clause.verb in ("write", "put"):
        return Role.UNREAD
    if action is VerbAction.PUT or is_of_a_result or not clause.middle or clause.middle[0] in words.INDEFINITE:
        return Role.LIKELY_MADE
    return Role.READ_OR_MADE


def _read_unless_made(clause: Clause) -> Role:
    """A verb that is not listed may be one of writing: "log them to a.xlsx", "note your answer in a.docx"."""
    is_unlisted = not clause.has_a_listed_verb
    is_indefinite = not words.INDEFINITE.isdisjoint(clause.phrase[:1])
    is_of_a_pronoun = is_unlisted and clause.middle in (["it"], ["them"])  # what an earlier step has made
    is_a_new_file = is_indefinite and clause.action is VerbAction.CONVERT and "file" in clause.phrase
    if is_a_new_file or (is_of_a_pronoun and clause.link == "as"):
        return Role.TOLD_AS_MADE
    is_sent = is_unlisted and clause.link in words.GOALS
    is_recast = clause.action is VerbAction.CONVERT and not words.PRONOUNS.isdisjoint(clause.middle[:1])
    may_write = is_sent or is_recast or is_of_a_pronoun or is_indefinite or "your" in clause.middle
    return Role.READ_OR_MADE if may_write else Role.READ


def _holds_another_noun(phrase: list[str]) -> bool:
    """Whether the verb may govern an earlier noun than the name: "create a page showing image a.png"."""
    if OTHER_FILE in phrase or not words.DEFINITE.isdisjoint(phrase[2:]):
        return True
    return any(word.endswith("ing") for word in phrase[2:])


def _is_given(clause: Clause) -> bool:
    """Whether the writer has done it already, or hands the file over: "I saved it in", "we provide"."""
    is_the_writer = not {"i", "i've", "we"}.isdisjoint(clause.lead[-2:])
    return is_the_writer and (clause.verb not in words.ACTIONS or clause.verb in ("put", "give", "provide"))


def _ends_in_a_participle(clause: Clause) -> bool:
    if words.DEFINITE.isdisjoint(clause.middle[-4:-1]):
        return False
    return clause.middle[-1].endswith(("ed", "shown", "found", "given", "visible"))


def _nouns(phrase: list[str]) -> list[str]:
    return [word for word in phrase if word not in PUNCTUATION]
