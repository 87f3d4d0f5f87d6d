"""A PDF's text, page by page."""

import logging
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import pypdfium2

from prespawn import Extract
from prespawn_builtin.inputs.sidecars.layout import paged

# pdfium ends lines with CRLF, and writes U+FFFE or U+0002 for a hyphen at a line's end. A NUL would make agents
# take the sidecar for a binary file, and a lone surrogate cannot be written.
_CLEANED = {
    **dict.fromkeys([*range(9), *range(11, 32), *range(0xD800, 0xE000), 0xFFFF]),
    **dict.fromkeys([2, 0xFFFE], "-"),
}


def pdf_text(file: BinaryIO) -> Extract:
    try:
        texts = list(_by_pdfium(file))
    except pypdfium2.PdfiumError:  # it is ten times as fast as pypdf, but they fail on different files
        texts = list(_by_pypdf(file))
    return paged((text.translate(_CLEANED) for text in texts), "page")


def _by_pdfium(file: BinaryIO) -> Iterator[str]:
    with closing(pypdfium2.PdfDocument(file)) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as text:
                yield "\n".join([text.get_text_range(), *_annotations(page)])


def _annotations(page: pypdfium2.PdfPage) -> Iterator[str]:
    """What was typed into a form or a comment is no part of the page's own text."""
    for index in range(pypdfium2.raw.FPDFPage_GetAnnotCount(page)):
        annotation = pypdfium2.raw.FPDFPage_GetAnnot(page, index)
        name, value, note = (_entry(annotation, key) for key in (b"T", b"V", b"Contents"))
        is_link = pypdfium2.raw.FPDFAnnot_GetSubtype(annotation) == pypdfium2.raw.FPDF_ANNOT_LINK
        pypdfium2.raw.FPDFPage_CloseAnnot(annotation)
        if value:
            yield f"[field {name}: {value}]"
        elif note and not is_link:
            yield f"[note: {note}]"


def _entry(annotation: object, key: bytes) -> str:
    size = pypdfium2.raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = (pypdfium2.raw.FPDF_WCHAR * (size // 2))()
    pypdfium2.raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())


def _by_pypdf(file: BinaryIO) -> Iterator[str]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    for page in pypdf.PdfReader(file).pages:
        yield page.extract_text()
