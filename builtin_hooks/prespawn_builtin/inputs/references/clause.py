"""A shallow parse of the words before a name: the verb that governs it, and the preposition between the two."""

import re
from typing import NamedTuple

from prespawn_builtin.inputs.references import words
from prespawn_builtin.inputs.references.words import VerbAction

OTHER_FILE = "<file>"

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)[.!?;](?=\s)|[\u3002\uff01\uff1f\uff1b]|\n\s*\n")
_TOKEN = re.compile(r"<url>|(?P<file>[\w/~-]*+(?:\.[a-z]\w*+)++)|\w++(?:['-]\w++)*+|[,:(\n]")
_DASH = re.compile(r"[\u2013\u2014]|(?<=\S) --? ")
PUNCTUATION = frozenset(",:(\n")


class Clause(NamedTuple):
    """In "we must save the chart as a file named", the parts are "we must", "save", "the chart", "as" and the rest."""

    lead: list[str]
    verb: str | None  # as it is written
    middle: list[str]
    link: str | None  # the last preposition
    phrase: list[str]  # the noun phrase that the name ends

    @property
    def action(self) -> VerbAction | None:
        if self.verb is None:
            return None
        return words.ACTIONS.get(words.verb_of(self.verb) or "", VerbAction.READ)

    @property
    def has_a_listed_verb(self) -> bool:
        return words.verb_of(self.verb or "") is not None

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing in it but punctuation, numbers and other files."""
        if self.verb or self.link:
            return False
        return all(word in PUNCTUATION or word.isdigit() or word == OTHER_FILE for word in self.phrase)

    @property
    def is_set_off(self) -> bool:
        """Whether punctuation comes just before the name, as in "a chart of the sales (a.png)"."""
        return bool(self.phrase) and self.phrase[-1] in PUNCTUATION

    @property
    def has_an_object(self) -> bool:
        """Whether a verb is followed by a noun phrase, as in "create a report" but not in "output format"."""
        return self.verb is not None and not words.DETERMINERS.isdisjoint([*self.middle, *self.phrase])

    @property
    def is_negated(self) -> bool:
        return not words.NEGATIONS.isdisjoint(self.lead[-2:])

    @property
    def is_a_forecast(self) -> bool:
        """Whether it says what someone else will do later: "the tests will check it"."""
        return "will" in self.lead[-4:] and {"you", "i", "we"}.isdisjoint(self.lead)

    @property
    def is_an_order(self) -> bool:
        """Unlike "the job that writes it" and "I tried to create it", which only tell of it."""
        if self.lead[-1:] == ["be"]:
            return True
        if self.lead[-1:] == ["to"]:
            return not {"is", "need", "have", "you"}.isdisjoint(self.lead[-2:])
        return self.verb in words.ACTIONS and words.RELATIVES.isdisjoint(self.lead[-1:])


def last_sentence(text: str) -> str:
    return _SENTENCE_END.split(text)[-1]


def tokens_of(text: str) -> list[str]:
    text = text.replace("\u2019", "'").replace("e.g.", "eg").replace("re-", "re").replace(" all of ", " ")
    return [OTHER_FILE if token["file"] else token[0] for token in _TOKEN.finditer(_DASH.sub(":", text))]


def parse(before: str) -> Clause:
    """`before` is the text that comes before the name, in lower case."""
    tokens = tokens_of(last_sentence(before))
    verbs = [at for at in range(len(tokens)) if _is_verb(tokens, at)]
    if verbs:
        lead, verb, rest = tokens[: verbs[-1]], tokens[verbs[-1]], tokens[verbs[-1] + 1 :]
    else:
        lead, verb, rest = [], None, tokens
    links = [at for at in range(len(rest)) if _is_link(rest, at)]
    if not links:
        return Clause(lead, verb, [], None, rest)
    return Clause(lead, verb, rest[: links[-1]], rest[links[-1]], rest[links[-1] + 1 :])


def _is_link(tokens: list[str], at: int) -> bool:
    """A participle links as a preposition does: "slides summarising a.pdf"."""
    word = tokens[at]
    if word.endswith("ing") and at and tokens[at - 1] not in words.DETERMINERS | words.PREPOSITIONS:
        return at == len(tokens) - 1 or tokens[at + 1] in words.DETERMINERS or word == "using"
    return word in words.PREPOSITIONS


def _is_verb(tokens: list[str], at: int) -> bool:
    """Most English verbs are nouns too, so its place decides."""
    word = tokens[at]
    previous = tokens[at - 1] if at else "\n"
    following = tokens[at + 1] if at + 1 < len(tokens) else None
    begins_clause = previous in PUNCTUATION or previous in words.BEFORE_A_VERB or previous.endswith("ly")
    if previous in ("me", "us") and at > 1:
        begins_clause = tokens[at - 2] in ("help", "let")
    if previous == OTHER_FILE:  # "from b.xlsx write a memo"
        begins_clause = word in words.ACTIONS and following in words.DETERMINERS
    verb = words.verb_of(word)
    if verb is None:
        return begins_clause and _is_unlisted_verb(word, previous, tokens[at + 1 : at + 3], is_first=not at)
    if word == verb:
        is_label = verb in ("output", "name", "title") and following in (*words.FILE_NOUNS, *words.MODALS, ":")
        if word == "output" and not at and following:  # "Output format"
            is_label = following not in words.DETERMINERS and following not in words.PRONOUNS
        return (begins_clause or previous == "be" or previous.isdigit()) and not is_label
    if word.endswith("ing"):
        return begins_clause or previous in ("by", "before", "after")
    if word.endswith("s"):  # "the job writes", but "two plots"
        is_seldom_a_noun = words.ACTIONS[verb] in (VerbAction.CREATE, VerbAction.READ) or verb in (
            "write",
            "save",
            "go",
        )
        has_an_object = following in words.DETERMINERS or following in words.PRONOUNS
        return is_seldom_a_noun or has_an_object or previous in words.RELATIVES
    return previous == "be" or previous in ("i", "i've", "we")


def _is_unlisted_verb(word: str, previous: str, rest: list[str], *, is_first: bool) -> bool:
    following = rest[0] if rest else None
    has_an_object = following in words.DETERMINERS or following in words.PRONOUNS
    if is_first and word in words.FILE_NOUNS:  # "report your findings"
        return following in words.DETERMINERS
    is_grammar = any(word in group for group in _GRAMMAR_WORDS)
    if is_grammar or not (word.isascii() and word.isalpha()) or word.endswith("ly"):
        return False
    if is_first:
        is_label = ":" in rest or following == "(" or following in words.OUTPUT_NOUNS  # "Final video:"
        return not word.endswith("ed") and (has_an_object or not is_label)
    if previous in words.RELATIVES:
        return True
    if previous == "to" and following is None:  # "a script to transcribe a.pdf"
        return True
    return has_an_object


_GRAMMAR_WORDS = (
    words.BEFORE_A_VERB,
    words.NO_VERBS,
    words.DETERMINERS,
    words.PREPOSITIONS,
    words.EXCEPTIONS,
    words.COMPARING,
    words.FORMS_OF_BE,
    words.FILE_NOUNS,
    words.INPUT_NOUNS,
    words.OUTPUT_NOUNS,
    words.NAMING,
    {"be", "eg", "expected", "example", "result", "results"},
)
