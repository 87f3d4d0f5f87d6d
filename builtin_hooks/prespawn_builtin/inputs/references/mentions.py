"""Where a text may name a file or folder. Prose does not say where a name begins, so the disk gets to choose."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

# A name's last word may be a whole path. The words before it are bounded by the length of a file's name.
_PATH_CHARS = 1024
_WORDS_CHARS = 255

# Scripts that put no space between a name and the words around it: Thai, kana, Han, and Hangul with its particles.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WIDE_PUNCTUATION = "\u2014\u2026\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"
_SEPARATORS = f"\"'`<>,;:=|!@\u00ab\u00bb\u2018\u2019\u201c\u201d{_WIDE_PUNCTUATION}"
_OPENERS = {
    '"': '"',
    "'": "'",
    "`": "`",
    ">": "<",
    **dict(zip("\u201d\u2019\u00bb\u300d\u300f\u300b", "\u201c\u2018\u00ab\u300c\u300e\u300a", strict=True)),
}

_REMOTE = re.compile(
    rf"""(?<![\w.+-])(?: (?!file:)[a-z][a-z0-9+]{{1,15}}:\\?/\\?/ | www\. | [\w.-]{{1,64}}@[\w.-]{{1,64}}:(?=\S) )
    (?: [^\s"'`<>()\[\]|{_WIDE_PUNCTUATION}] | \([^\s()]*\) )*""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_USUAL_ROOT = r"/(?:app|root|home|Users|tmp|mnt|workspace)/"  # any other slash may end a folder's name
# These two are slow to compile, and most descriptions never need them.
_UNSPACED_WORDS_BEFORE = rf"[^/]*[{_UNSPACED}](?=[A-Za-z*]{{2}}|\*|{_USUAL_ROOT})"
_UNSPACED_WORDS_AFTER = rf"(?<=[!-~])[{_UNSPACED}][^/]*$"
_ANY_FILE = re.compile(
    r"""(?: \.[A-Za-z0-9]{1,12} | (?<=[/`"']) [\w-]{1,255}+ ) (?! [A-Za-z0-9_/-] | \.(?![A-Z][a-z])\w )""", re.VERBOSE
)
_OTHERS_TRIED = 2000  # a description may hold a whole log
_PROGRAM = re.compile(r"\./[a-z_-]+ ")
_BOLD = re.compile(r"\*\*\w")
_BREAK = re.compile(rf"[\s{_SEPARATORS}]")
_FOLDER = re.compile(
    rf"""(?<![^\s{_SEPARATORS}]) (?P<path> [^\s/\\{_SEPARATORS}]*+ [/\\] [^\s{_SEPARATORS}]*+ )
    | (?<!\w) [`"'\u201c] (?= (?P<quoted> \w[^\n`"'\u201d]{{0,{_WORDS_CHARS}}}+ ) [`"'\u201d] )
    | (?<![\w./-]) (?P<before> [\w.-]++ ) (?=\ (?:folder|directory|dir)\b(?!\ (?:called|named)\b))
    | (?: \b(?:folder|directory|dir):?\ (?:called\ |named\ )? | (?<!\S)@ ) (?P<after> [\w.-]++ ) (?![/\\])""",
    re.VERBOSE,
)
# These make a quotation a sentence or a command. Without them it is one name.
_SENTENCE = re.compile(
    r"""(?ix) ^(?:please|read|open|see|use|check|review|summari[sz]e|describe|analy[sz]e|translate|extract|convert
    |compare|process|explain|look|load|parse|print|view|show|what|cat|python3?|node|run|pdf\w+|qpdf|file|ls|cp|mv)\s
    | \s(?:in|at|from|file|attached|read|open|see)\s$ | (?-i:^(?:[a-z]+\s){2,}$)
    | [^\w\s,.'\u2019()&+\#-] | (?:^|\s)--?\w | \w\.[a-z]{1,4}\s"""
)


class Mention(NamedTuple):
    text: str
    floor: int  # the name begins no earlier
    word: int  # where its last word begins
    end: int

    @property
    def last_word(self) -> str:
        return self.text[self.word : self.end]

    @property
    def earliest(self) -> int:
        return max(self.floor, self.word - _WORDS_CHARS)

    def name_from(self, start: int) -> str:
        return self.text[start : self.end]

    def starts(self, may_begin: Callable[[str], bool]) -> list[int]:
        """Each place where the name may begin, in order. `may_begin` is asked about the first letters there."""
        beginnings = _start_pattern(self.text.isascii()).finditer(self.text, self.earliest, self.end)
        starts = {found.start() for found in beginnings if may_begin(found[0])}
        return sorted({*starts, self.word, self.likeliest_start()})

    def likeliest_start(self) -> int:
        """Where the last word begins, without Markdown's emphasis and the words of an unspaced script before it."""
        word = self.last_word
        if self.text.startswith(("*", "_", "~~"), self.end) or _BOLD.match(word):
            word = word.lstrip("*_~")
        before = None if word.isascii() else re.match(_UNSPACED_WORDS_BEFORE, word)
        return self.end - len(word) + (before.end() if before else 0)

    def quoted_from(self) -> int | None:
        """Where the name begins, if quotes say that all of it is one name."""
        opener = _OPENERS.get(self.text[self.end : self.end + 1])
        if opener is None:
            return None
        at = self.text.rfind(opener, self.earliest, self.word)
        while opener == "'" and at > 0 and self.text[at - 1].isalnum():  # an apostrophe
            at = self.text.rfind("'", self.earliest, at)
        words = self.text[at + 1 : self.word] if at >= 0 else ""
        if not words.strip() or words[0].isspace() or "\n" in words or "/" in self.last_word:
            return None
        is_command = opener == "`" and words[0].islower() and "/" not in words
        is_command = is_command or _PROGRAM.match(words) is not None
        return None if is_command or _SENTENCE.search(words.rpartition("/")[2]) else at + 1


def without_urls(text: str) -> str:
    """What is elsewhere is never fetched, and must not be taken for a local file of the same name."""
    return _REMOTE.sub("<url>", text)


def file_mentions(text: str, extensions: Iterable[str]) -> Iterator[Mention]:
    known = "|".join(re.escape(extension[1:]) for extension in sorted(extensions, key=len, reverse=True))
    ending = re.compile(
        rf"""\.(?: (?:{known}) | \{{ (?=[\w,]{{0,99}}\b(?:{known})\b) [\w,]{{1,99}} \}} )
        (?! _?[a-z0-9]  # a.pdfx
          | \.(?-i:(?![A-Z][a-z]))[a-z0-9]  # a.pdf.bak, but not "a.pdf.Then"
          | \]\( )  # a link's label""",
        re.VERBOSE | re.IGNORECASE,
    )
    floor = previous = 0
    for found in ending.finditer(text):
        # One name may hold another, as "a.png - copy.png" does. Reaching no further keeps the cost linear.
        yield Mention(text, floor, _word_start(text, previous, found.end()), found.end())
        floor, previous = previous, found.end()


def other_mentions(text: str) -> Iterator[Mention]:
    """Whatever ends as a file of any type does, and any path or quoted word. Nearly all of these name no file."""
    floor = 0
    for found in islice(_ANY_FILE.finditer(text), _OTHERS_TRIED):
        yield Mention(text, floor, _word_start(text, floor, found.end()), found.end())
        floor = found.end()


def folder_mentions(text: str, extensions: tuple[str, ...]) -> Iterator[Mention]:
    """Anything in quotes, and anything that has a slash or is called a folder, unless it ends as a file does."""
    floor = 0
    for found in _FOLDER.finditer(text):
        start, end = found.span(found.lastgroup or 0)
        if found.lastgroup == "quoted":
            yield Mention(text, start, start, end)
            continue
        for name in _trimmed(text[start:end][:_PATH_CHARS]):
            if name.endswith(extensions):
                continue
            end = start + len(name)
            word = _word_start(text, start, end)
            if any(map(str.isalnum, text[word:end])):
                yield Mention(text, floor, word, end)
        floor = found.end()


def _trimmed(word: str) -> Iterable[str]:
    """Without the punctuation after it, then also without any words of an unspaced script that run on from it."""
    forms = [word] if word.isascii() else [word, re.sub(_UNSPACED_WORDS_AFTER, "", word)]
    return dict.fromkeys(form.rstrip(".?)]") for form in forms)


def _word_start(text: str, floor: int, end: int) -> int:
    """Go back to a space or a separator, over escaped spaces and over brackets that are part of the name."""
    depth, floor = 0, max(floor, end - _PATH_CHARS)
    for at in range(end - 1, floor - 1, -1):
        character = text[at]
        if character.isalnum() or character in "./-_":
            continue
        depth += (character in ")]}") - (character in "([{")
        is_kept = (depth and character in ",!") or (character == " " and text[at - 1 : at] == "\\")
        if depth < 0 or (not is_kept and _BREAK.match(character)):
            return at + 1
    # Straight after another name there is still what joins the two: "a.pdf/b.pdf".
    return floor + 1 if floor and text[floor - 1].isalnum() and text[floor] in "/&+" else floor


@cache
def _start_pattern(is_ascii: bool) -> re.Pattern[str]:
    """Where a name may begin, and its first run of letters. Whole scripts are slow to compile, and ASCII has none."""
    unspaced = _UNSPACED[0] if is_ascii else _UNSPACED
    return re.compile(
        rf"""(?: (?<![\w\u0300-\u036f/\\.~%*$+&-])(?<!\\\ )  # not inside a word or a path
        | (?<=[{unspaced}]) | (?<![/\\])(?=[{unspaced}])
        | (?<=\.\.\.) | (?<=\w--) | (?<=\\[nt]) | (?<=\*\*) | (?<=(?<!\S)[-+])  # after punctuation that names can hold
        | (?<=^\d\.)  # after the number of a list's item
        ) (?: [^\W_{unspaced}]++ | \S )""",
        re.VERBOSE | re.MULTILINE,
    )
