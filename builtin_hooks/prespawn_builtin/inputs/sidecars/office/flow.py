"""From a converter's blocks to a draft: as one flow of text, or cut into slides."""

from collections.abc import Iterable

import anydoc

from prespawn import printable
from prespawn_builtin.inputs.faults import cause
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.layout import one_line
from prespawn_builtin.inputs.sidecars.marks import NEW_PAGE
from prespawn_builtin.inputs.sidecars.office.blocks import TextBlock, has_words
from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText
from prespawn_builtin.inputs.sidecars.office.remainder import OTHER_TEXT, Passage, missing
from prespawn_builtin.ranges import ranges


def convert(data: bytes, format_name: anydoc.Format, draft: Draft) -> ConvertedText | None:
    """None if the converter refuses the file. All its text is then found to be missing, and is added as plain text."""
    try:
        return ConvertedText(data, format_name)
    except anydoc.ConvertError as error:
        draft.left_out.remark(f"the layout of tables and lists, which could not be read ({printable(cause(error))})")
        return None


def _sections(converted: ConvertedText | None) -> list[tuple[str, list[TextBlock]]]:
    """Cut at each paragraph that is NEW_PAGE and a title. The first section has no title."""
    sections: list[tuple[str, list[TextBlock]]] = [("", [])]
    for block in converted.blocks if converted else ():
        if NEW_PAGE in block.text:
            sections.append((block.text.partition(NEW_PAGE)[2], []))
        else:
            sections[-1][1].append(block)
    return sections


def _joined(blocks: Iterable[TextBlock]) -> str:
    return "\n\n".join(block.text for block in blocks)


def add_flow(draft: Draft, converted: ConvertedText | None, passages: Iterable[Passage]) -> None:
    """The body, the notes, the titled sections, and the passages that none of them holds."""
    (_, body), *titled = _sections(converted)
    sections = [(kind, "\n".join(notes)) for kind, notes in converted.notes.items()] if converted else []
    sections += [(title, _joined(blocks)) for title, blocks in titled]
    lost = "\n\n".join(missing(passages, "\n".join([_joined(body), *(text for _, text in sections)])))
    for block in body:
        draft.add(block.text, block.chapter)
    for title, text in [*sections, (OTHER_TEXT, lost)]:
        draft.add_section(title, text)
    draft.has_text = has_words(_joined(body) + lost)


def add_slides(draft: Draft, converted: ConvertedText | None, slides: list[list[Passage]]) -> None:
    """Each slide, with those of its passages that the converter dropped. A slide's title is its number."""
    texts = {title: _joined(blocks) for title, blocks in _sections(converted)}
    for number, passages in enumerate(slides, 1):
        text = texts.get(str(number), "")
        lost = missing(passages, text)
        has_text = has_words("".join([text, *lost]))
        if lost:
            text = "\n".join([text, "", f"{OTHER_TEXT.capitalize()}:", *lost])
        if not has_text and "[picture" in text:
            draft.left_out.page(number, "picture only")
        draft.add_page(text, has_text=has_text)


def add_shared_text(draft: Draft, slides: list[list[str]]) -> None:
    """What each slide shows of its master and its layout, such as "Amounts in thousands". Each text is given once."""
    numbers: dict[str, list[int]] = {}
    for number, texts in enumerate(slides, 1):
        for text in dict.fromkeys(map(one_line, texts)):
            numbers.setdefault(text, []).append(number)
    lines = (f"{text} (slide{'s' * (len(on) > 1)} {ranges(on)})" for text, on in numbers.items() if has_words(text))
    draft.add_section("in the background of slides", "\n".join(lines))
