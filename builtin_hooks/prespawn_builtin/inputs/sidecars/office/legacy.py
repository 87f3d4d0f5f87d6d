"""Word and PowerPoint 97-2003 files. They cannot be edited for the converter, so marks are put into its output."""

import re
from pathlib import Path
from typing import NamedTuple

import olefile

from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.marks import spelled_out
from prespawn_builtin.inputs.sidecars.office import doc_fields
from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText, TextBlock
from prespawn_builtin.inputs.sidecars.office.doc_stories import Run, read_stories
from prespawn_builtin.inputs.sidecars.office.flow import add_flow, convert

_CONVERTED_STORIES = ("body", "footnotes", "endnotes")
_CONTROL = re.compile("([\0-\x08\x0c-\x1d\x1f])")
_FIELD_BEGINS, _FIELD_RESULT, _FIELD_ENDS = "\x13\x14\x15"
_PICTURE, _DRAWING = "\x01\x08"
_ENDS_A_PARAGRAPH = ("\r", "\x07", "\x0c")
_PUNCTUATION = str.maketrans("\t\x0b\x1e", " \n-")  # as the converter writes them
_BETWEEN_BLOCKS = "\0"
_FORM_FIELDS = ("FORMCHECKBOX", "FORMDROPDOWN")
_LONGEST_CODE = 20  # runs; at worst each character of a form field's code has its own
_FARTHEST = 2000  # characters that the converter may add between two paragraphs, such as a link's address


class _LegacyPassage(NamedTuple):
    """A paragraph or a part of one, as the converter gives it and as it should read."""

    saved: list[str]
    marked: list[str]

    @property
    def saved_text(self) -> str:
        return "".join(self.saved).strip()

    @property
    def text(self) -> str:
        return spelled_out("".join(self.marked)).strip()


class _Paragraph:
    """It is cut into parts wherever the converter may add something, such as a link's address or a note's number."""

    def __init__(self) -> None:
        self.whole = _LegacyPassage([], [])
        self.parts = [_LegacyPassage([], [])]
        self.has_field = False  # a check box or a drop-down

    def add(self, saved: str, marked: str) -> None:
        for passage in (self.whole, self.parts[-1]):
            passage.saved.append(saved)
            passage.marked.append(marked)

    def cut(self) -> None:
        self.parts.append(_LegacyPassage([], []))


def read_ppt(path: Path) -> Draft:
    draft = Draft()
    add_flow(draft, ConvertedText(path.read_bytes(), "ppt", mark_pictures=True), [])
    draft.left_out.remark("slide numbers, and any pictures, charts, comments, symbols and superscripts")
    return draft


def read_doc(path: Path) -> Draft:
    draft = Draft()
    with path.open("rb") as file, olefile.OleFileIO(file) as container:
        stories = {name: _Story(name, runs) for name, runs in read_stories(container).items()}
        objects = {stream[1] for stream in container.listdir() if stream[0] == "ObjectPool"}
    if not stories:
        raise Fault("office-no-text", "is in the format of Word 95 or earlier", "open it and save it as docx")
    converted = convert(doc_fields.with_stand_ins(path.read_bytes()), "doc", draft, mark_pictures=True)
    unplaced = _put_marks(converted, stories["body"]) if converted else []
    add_flow(draft, converted, [each.whole.marked for name in _CONVERTED_STORIES for each in stories[name].paragraphs])
    draft.add_section("passages from above, with their marks", "\n".join(unplaced))
    for name, story in stories.items():
        if name not in _CONVERTED_STORIES:
            draft.add_section(name, "\n".join(dict.fromkeys(each.whole.text for each in story.paragraphs)))
    draft.has_text |= bool(stories["text boxes"].paragraphs)
    controls = [control for story in stories.values() for control in story.controls]
    draft.left_out.thing("picture", count=controls.count(_PICTURE))
    draft.left_out.thing("drawing", count=controls.count(_DRAWING))
    draft.left_out.thing("embedded object", count=len(objects))
    unread = sum(story.form_fields - len(story.field_states) for story in stories.values())
    draft.left_out.thing("check box or drop-down state", count=max(unread, 0))
    return draft


class _Story:
    """The paragraphs that a story shows. Of a field, that is its result and not its code."""

    def __init__(self, name: str, runs: list[Run]) -> None:
        self._marks_pictures = name not in _CONVERTED_STORIES  # in those, the converter does
        self.controls: list[str] = []  # the characters that stand for pictures and the like
        self.field_states: list[str] = []  # of its check boxes and drop-downs, in order
        self._codes: list[str] = []
        self._in_code: list[bool] = []  # for each field that is open
        self._all = [_Paragraph()]
        for run in runs:
            for piece in filter(None, _CONTROL.split(run.text)):
                if _CONTROL.match(piece):
                    self._take_control(piece, run)
                elif any(self._in_code):
                    self._codes.append(piece)
                else:
                    text = piece.translate(_PUNCTUATION)
                    self._all[-1].add(text, run.shown(text))
        self.paragraphs = [paragraph for paragraph in self._all if paragraph.whole.text]
        self.form_fields = sum(map("".join(self._codes).count, _FORM_FIELDS))

    def _codes_end_in_a_form_field(self) -> bool:
        """A link has a record in the Data stream too, which must not be read as a state."""
        return "".join(self._codes[-_LONGEST_CODE:]).rstrip().endswith(_FORM_FIELDS)

    def _take_control(self, control: str, run: Run) -> None:
        paragraph = self._all[-1]
        paragraph.cut()
        if control == _FIELD_BEGINS:
            self._in_code.append(True)
        elif control == _FIELD_RESULT:
            self._in_code[-1:] = [False]
        elif control == _FIELD_ENDS:
            del self._in_code[-1:]
        elif control in _ENDS_A_PARAGRAPH:
            self._all.append(_Paragraph())
        elif not any(self._in_code):
            self.controls.append(control)
            if control == _PICTURE and self._marks_pictures:
                paragraph.add("", "[picture]")
        elif run.field_state and self._codes_end_in_a_form_field():
            self.field_states.append(run.field_state)
            paragraph.add(run.field_state, run.field_state)
            paragraph.has_field = True


def _put_marks(converted: ConvertedText, body: _Story) -> list[str]:
    """Replace each paragraph in the converter's blocks with its marked form. Returns those that were not found."""
    whole = _BETWEEN_BLOCKS.join(block.text.replace(_BETWEEN_BLOCKS, "") for block in converted.blocks)
    whole = _with_field_states(whole, body.field_states)
    pieces, unplaced = [], []
    done = reach = 0
    for paragraph in body.paragraphs:
        saved, text = paragraph.whole.saved_text, paragraph.whole.text
        reach += len(saved) + _FARTHEST
        places = _places([paragraph.whole], whole, done, reach) or _places(paragraph.parts, whole, done, reach)
        for start, passage in places:
            pieces += [whole[done:start], passage.text]
            done, reach = start + len(passage.saved_text), 0
        if not places and (text != saved or paragraph.has_field) and text not in whole:
            unplaced.append(text)
    texts = "".join([*pieces, whole[done:]]).split(_BETWEEN_BLOCKS)
    converted.blocks = [TextBlock(text, block.chapter) for text, block in zip(texts, converted.blocks, strict=False)]
    return unplaced


def _places(passages: list[_LegacyPassage], whole: str, start: int, reach: int) -> list[tuple[int, _LegacyPassage]]:
    """Where each passage begins in `whole`. Empty unless all are there, in order."""
    places = []
    for passage in passages:
        if not passage.saved_text:
            continue
        found = whole.find(passage.saved_text, start, start + reach)
        if found < 0:
            return []
        places.append((found, passage))
        start = found + len(passage.saved_text)
    return places


def _with_field_states(whole: str, states: list[str]) -> str:
    """Unless each field has its stand-in, none is filled in: a state in the wrong place would be a wrong value."""
    first, *rest = whole.split(doc_fields.STAND_IN)
    if len(rest) != len(states):
        return whole
    return first + "".join(state + text for state, text in zip(states, rest, strict=True))
