"""A new index for a PDF that has lost its own, but only when every page is shown to be whole.

qpdf rebuilds nearly anything, and what it saves then passes every check, however much is gone.
"""

import io
import re
from pathlib import Path

import pikepdf

from prespawn import Conversion, Copy
from prespawn_builtin.convert.revisions import may_have_been_edited
from prespawn_builtin.inputs.faults import Fault, reraise_out_of_memory
from prespawn_builtin.inputs.pdf.layout import hole_for
from prespawn_builtin.inputs.pdf.pages import damaged_pages
from prespawn_builtin.inputs.pdf.streams import StreamCheck

# qpdf's warnings that it has guessed at a part of an object, or has dropped or patched a page.
_GUESSES = re.compile(
    r"unknown token|unexpected|prematurely|expected endobj|expected dictionary key|Pages tree|MediaBox"
)


def rebuild_pdf(path: Path) -> Conversion:
    data = path.read_bytes()
    data = data[max(0, data.find(b"%PDF-")) :]
    if may_have_been_edited(data):
        raise Fault("pdf-truncated", "it may have been edited, and a rebuilt one could lack the last changes")
    if _has_lost_a_block(data):
        raise Fault("pdf-malformed", "a part of it has been overwritten with zeros")
    has_every_object = re.search(rb"\bxref\b|startxref", data[data.rfind(b"endobj") :]) is not None
    out = io.BytesIO()
    try:
        # qpdf drops an object that nothing follows, so something is added after the last.
        with pikepdf.open(io.BytesIO(data + b"\nnull\n"), inherit_page_attributes=False) as pdf:
            pages = _count_whole_pages(pdf, data)
            pdf.save(out)
    except pikepdf.PasswordError:
        raise Fault("pdf-encrypted", "it also needs a password") from None
    except (pikepdf.PdfError, ValueError, RuntimeError) as error:
        reraise_out_of_memory(error)
        raise Fault("pdf-malformed", "too little is left of it to rebuild") from None
    return Conversion(
        summary=f"was rebuilt with a new index, and each of its pages ({pages:,}) is whole",
        copies=(Copy("rebuilt.pdf", out.getvalue()),),
        lacks=() if has_every_object else ("perhaps what stood outside its pages, such as bookmarks",),
    )


def _has_lost_a_block(data: bytes) -> bool:
    """Whether a file that has its end has zeros among its objects. They may lie in a picture that no check decodes."""
    objects, _, tail = data.rpartition(b"endobj")
    return b"%%EOF" in tail and hole_for(len(data)) in objects


def _count_whole_pages(pdf: pikepdf.Pdf, data: bytes) -> int:
    pages = len(pdf.pages)
    if not pages or pdf.Root.Pages.get("/Count") != pages:
        raise Fault("pdf-malformed", "some of its pages are gone")
    for damage in damaged_pages(pdf, StreamCheck(pdf, io.BytesIO(data))):
        raise Fault("pdf-malformed", str(damage))
    if any(map(_GUESSES.search, pdf.get_warnings())):
        raise Fault("pdf-malformed", "its pages cannot all be shown to be whole")
    return pages
