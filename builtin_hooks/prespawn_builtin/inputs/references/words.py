"""The classes of English words from which a file's part in a sentence follows. They hold no phrases."""

from enum import Enum, auto


class VerbAction(Enum):
    """What a verb does to its object, and to a file after "to", "into" or "as"."""

    CREATE = auto()  # its object is new: "create a.pdf"
    WRITE = auto()  # the same, but it may be about the old one: "rebuild a.pdf"
    DESIGN = auto()  # its object is new if it is "a" something: "draw a chart", but "draw the data"
    SAVE = auto()  # its object exists, and the file that it goes to is new: "save it as a.pdf"
    CONVERT = auto()  # the same, but the file that it goes to may be added to: "merge them into a.pdf"
    PUT = auto()  # the same, and "in" says where it goes too: "put it in a.pdf"
    NAME = auto()  # "call it a.pdf"
    READ = auto()  # any file in its clause is there already; so it is with every verb that is not listed
    DROP = auto()  # its object is not read: "delete a.pdf"
    FETCH = auto()  # its files are somewhere else


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VERBS = {
    VerbAction.CREATE: "create generate produce overwrite",
    VerbAction.WRITE: "write build rebuild regenerate recreate output emit deliver yield",
    VerbAction.DESIGN: """make draw plot visualise visualize design compose prepare draft develop construct gather
        collect return submit provide give leave hand want""",
    VerbAction.SAVE: "save export render rename store",
    VerbAction.CONVERT: """convert merge combine compile copy move turn print download summarise summarize translate
        extract split concatenate transform""",
    VerbAction.PUT: "put place record dump go belong",
    VerbAction.NAME: "name call title",
    VerbAction.READ: """read open see use check review describe analyse analyze compare parse load inspect examine look
        refer consult process find follow match conform adhere edit update modify fill fix add append insert replace""",
    VerbAction.DROP: "delete remove rm ignore skip",
    VerbAction.FETCH: "upload fetch navigate visit ask",
}
_IRREGULAR = {"written": "write", "built": "build", "made": "make", "drawn": "draw", "given": "give", "goes": "go"}
ACTIONS = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}


def verb_of(word: str) -> str | None:
    """The listed verb of which `word` is a form."""
    if word in ACTIONS:
        return word
    for ending in ("s", "ed", "ing"):
        stem = word.removesuffix(ending)
        if stem != word:
            for verb in (stem, f"{stem}e", stem[:-1]):  # printed, saved, plotted
                if verb in ACTIONS and (ending != "s" or verb == stem):
                    return verb
    return _IRREGULAR.get(word)


INDEFINITE = _words("a an one two three four five another some")
DEFINITE = _words("the this these those my our your their its his her each every all both")
DETERMINERS = INDEFINITE | DEFINITE
POINTERS = _words("these both following")  # each says that a list comes next
PRONOUNS = _words("it them everything me us")
NEGATIONS = _words("not never don't doesn't didn't cannot can't won't shouldn't mustn't without")
OBLIGATIONS = _words("should must shall needs")
MODALS = OBLIGATIONS | _words("will would can could may need")
FORMS_OF_BE = _words("is are was were been")
RELATIVES = _words("that which who")
# A verb may follow any of these.
BEFORE_A_VERB = MODALS | NEGATIONS | RELATIVES | _words("and or but then to please also now first next just i you we")
# These begin a sentence and are no verb, as any other first word is taken to be.
NO_VERBS = _words("""when if while once after before where what how why there here so
    i i've i'm you you're we it they he she""")

GOALS = _words("to into onto as")
PLACES = _words("in at under inside within")
SOURCES = _words("from of on with using by for about per against via than like between over through around among")
PREPOSITIONS = GOALS | PLACES | SOURCES
EXCEPTIONS = _words("except excluding ignoring skipping instead")
# Each claims the "to" or "as" after it, which then leads to something that exists: "according to a.pdf".
COMPARING = _words("""according similar identical equivalent relative respect close closely faithful corresponding
    compared same such well next possible reply response rebuttal introduction known attached""")

# After one of these, "in" may say where a thing is or where to write it down: "list the names in a.docx".
VERBS_OF_TELLING = _words("list note report document answer present outline describe explain summarise summarize")
NAMING = _words("called named titled name filename filenames")
FILE_NOUNS = _words("""file files document documents image images picture photo pdf png spreadsheet workbook sheet
    excel word report chart charts plot plots figure figures deck presentation
    video audio clip notebook assets path copy""")
# With only these between a verb and a name, the name is surely the verb's object.
FILLERS = NAMING | _words("a an one the new single final empty output file files image pdf at")
OUTPUT_NOUNS = _words("output outputs deliverable deliverables submission")
INPUT_NOUNS = _words("input inputs source sources attachment attachments attached given provided files have")
PRECEDENTS = _words("sample example reference previous template original")
RESULT_NOUNS = OUTPUT_NOUNS | _words("it them your answer answers result results")
