"""Check a PDF: open it as a lenient reader would, and look closer when something hints at damage.

A strict parser refuses one good file in five, and a lenient one passes files that have lost their text.
"""

import logging
import os
import re
from pathlib import Path
from typing import BinaryIO

from prespawn import Finding, Inspection

from ..faults import Fault, cause, reraise_out_of_memory
from .layout import check_end, has_hole

# Most of qpdf's warnings are about good files. These say that content is gone.
_LOSSES = {
    "not found in file after regenerating": "some of its objects are missing",
    "unable to recover stream data": "a stream has no end",
    "Pages tree includes non-dictionary": "some of its pages are missing",
}
# Offsets are wrong in many good files, but also in every file that gained or lost bytes on its way.
_REBUILT = "reconstruct cross-reference"
# qpdf inflates the streams that hold objects in memory. Real ones take a few megabytes.
_OBJECT_STREAM_BYTES = 64 * 1024**2

_RESTRICTED = Finding(
    "pdf-restricted",
    "is encrypted, though it opens without a password; a provider may refuse it",
    "qpdf --decrypt {path} unlocked.pdf",
)

for _parser in ("pikepdf", "pypdf"):
    logging.getLogger(_parser).setLevel(logging.CRITICAL)


def check_pdf(path: Path, deep: bool) -> Inspection:
    with path.open("rb") as file:
        check_end(file)
        pages, encrypted = _parse(path, file, deep)
    if not pages:
        return Inspection(pages=0, faults=(Finding("pdf-no-pages", "has no pages", "export it again, with its pages"),))
    return Inspection(pages=pages, faults=(_RESTRICTED,) if encrypted else ())


def _parse(path: Path, file: BinaryIO, deep: bool) -> tuple[int, bool]:
    """The number of pages, and whether the file is encrypted."""
    import pikepdf

    from .streams import StreamCheck

    pikepdf.settings.set_qpdf_limits(flate_max_memory=_OBJECT_STREAM_BYTES)
    try:
        # By descriptor: qpdf would repeat the file's name in its messages, where it could pass for one of them.
        with (
            open(os.open(path, os.O_RDONLY), "rb") as source,
            pikepdf.open(source, inherit_page_attributes=False) as pdf,
        ):
            pages = len(pdf.pages)
            rebuilt = _weigh(pdf.get_warnings())
            if deep or rebuilt or has_hole(file):
                StreamCheck(pdf, file, deep).run()
                _weigh(pdf.get_warnings())
            return pages, pdf.is_encrypted
    except Fault:
        raise
    except pikepdf.PasswordError:
        fix = "qpdf --decrypt --password=... {path} unlocked.pdf"
        raise Fault("pdf-encrypted", "needs a password", fix) from None
    except Exception as error:  # PdfError mostly, but also ValueError and RuntimeError
        reraise_out_of_memory(error)
        if "unsupported encryption" in str(error).lower():
            raise Fault("pdf-encrypted", "is locked with a certificate or DRM", "ask for an unlocked copy") from None
        if opinion := _second_opinion(file):
            return opinion
        raise Fault("pdf-malformed", f"cannot be read as a PDF: {_complaint(error)}") from None


def _weigh(warnings: list[str]) -> bool:
    """Refuse a file that has lost content, and say whether qpdf had to rebuild its index."""
    text = "\n".join(warnings)
    reraise_out_of_memory(text)
    for words, loss in _LOSSES.items():
        if words in text:
            raise Fault("pdf-malformed", f"is damaged: {loss}")
    return _REBUILT in text


def _second_opinion(file: BinaryIO) -> tuple[int, bool] | None:
    """qpdf refuses a few files that every viewer shows. pypdf in strict mode takes those, and no damaged ones."""
    import pypdf

    try:
        reader = pypdf.PdfReader(file, strict=True)
        return (len(reader.pages), reader.is_encrypted) if reader.pages else None
    except Exception as error:
        reraise_out_of_memory(error)
        return None


def _complaint(error: Exception) -> str:
    """qpdf begins with the file's name and an offset."""
    return cause(Exception(re.sub(r"(?s)^stream <.*>[^:]*: ", "", str(error))))
