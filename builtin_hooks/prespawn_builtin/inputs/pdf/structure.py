"""Check a PDF: open it as a lenient reader would, and look closer when something hints at damage.

A strict parser refuses one good file in five, and a lenient one passes files that have lost their text.
"""

import io
import logging
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from prespawn import Finding, Inspection
from prespawn_builtin.inputs.faults import Fault, cause, pdf_password, reraise_out_of_memory
from prespawn_builtin.inputs.pdf import sweep
from prespawn_builtin.inputs.pdf.layout import check_end, has_hole, header_offset
from prespawn_builtin.remedies import by_converting

if TYPE_CHECKING:
    from pikepdf import Pdf

    from prespawn_builtin.inputs.pdf.streams import StreamCheck

# Most of qpdf's warnings are about good files. These say that content is gone.
_LOSSES = {
    "not found in file after regenerating": "some of its objects are missing",
    "unable to recover stream data": "a stream has no end",
    "Pages tree includes non-dictionary": "some of its pages are missing",
}
# An object that cannot be parsed may be one that nothing uses. In a file that is suspect already, it is damage.
_FURTHER_LOSSES = {
    "giving up on reading": "an object cannot be parsed",
    "dictionary ended prematurely": "an object cannot be parsed",
}
# Sloppy writers earn these too, so they count only in a file that has junk where its objects should be.
_GARBLED = dict.fromkeys(
    ("unknown token", "invalid character", "too many errors", "parse error", "expected dictionary key"),
    "an object is partly overwritten",
) | {"unable to find trailer": "its index is overwritten"}
# Offsets are wrong in many good files, but also in every file that gained or lost bytes on its way.
_REBUILT = "reconstruct cross-reference"
# qpdf inflates the streams that hold objects in memory. Real ones take a few megabytes.
_OBJECT_STREAM_BYTES = 64 * 1024**2

_RESTRICTED = Finding(
    "pdf-restricted",
    "is encrypted, though it opens without a password; a provider may refuse it",
    by_converting(),
)

for _parser in ("pikepdf", "pypdf"):
    logging.getLogger(_parser).setLevel(logging.CRITICAL)


def check_pdf(path: Path, deep: bool) -> Inspection:
    with path.open("rb") as file:
        check_end(file)
        return _parse(path, file, deep)


def _described(pages: int, is_encrypted: bool, facts: dict[str, bool]) -> Inspection:
    if not pages:
        return Inspection(pages=0, faults=(Finding("pdf-no-pages", "has no pages", "export it again, with its pages"),))
    return Inspection(pages=pages, faults=(_RESTRICTED,) if is_encrypted else (), facts=facts)


def _parse(path: Path, file: BinaryIO, deep: bool) -> Inspection:
    import pikepdf

    if hasattr(pikepdf.settings, "set_qpdf_limits"):  # the releases that older Macs have wheels for lack it
        pikepdf.settings.set_qpdf_limits(flate_max_memory=_OBJECT_STREAM_BYTES)
    with ExitStack() as stack:
        # By name is three times as fast, but pikepdf takes no name that is not UTF-8.
        source = path if str(path).isprintable() else stack.enter_context(open(os.open(path, os.O_RDONLY), "rb"))
        try:
            pdf = stack.enter_context(pikepdf.open(source, inherit_page_attributes=False))
            pages = len(pdf.pages)
        except pikepdf.PasswordError:
            raise pdf_password() from None
        except MemoryError:
            raise
        except Exception as error:  # PdfError mostly, but also ValueError and RuntimeError
            return _parse_with_pypdf(file, cause(_without_name(str(error), path)))
        _look_for_losses(pdf, path, file, deep)
        return _described(pages, pdf.is_encrypted, _beyond_the_pages(pdf) if deep else {})


def _beyond_the_pages(pdf: "Pdf") -> dict[str, bool]:
    """A model that is sent the PDF sees only its pages."""
    from prespawn_builtin.inputs.pdf.embedded import attachments_of, is_dynamic_form

    if is_dynamic_form(pdf):
        return {"xfa": True, "needs_sidecar": True}
    return {"needs_sidecar": True} if any(attachments_of(pdf)) else {}


def _look_for_losses(pdf: "Pdf", path: Path, file: BinaryIO, deep: bool) -> None:
    """Damage outside the pages counts when `deep`, and in a file that has gained or lost bytes."""
    from prespawn_builtin.inputs.pdf.streams import StreamCheck, page_contents

    page_contents(pdf)
    warnings = _without_name("\n".join(pdf.get_warnings()), path)
    loss = _loss_in(warnings, _LOSSES)
    if not (loss or deep or _REBUILT in warnings or pdf.is_encrypted) and sweep.is_clean(file):
        return
    streams = StreamCheck(pdf, file)
    if loss is None:
        is_suspect = _REBUILT in warnings or has_hole(file)
        problem = streams.first_problem()
        where = _by_page(pdf, streams) if problem else None
        if where or (problem and (deep or is_suspect or streams.has_damaged_objects())):
            raise Fault("pdf-malformed", f"is damaged: {where or f'it has data outside its pages that {problem}'}")
        warnings += _without_name("\n".join(pdf.get_warnings()), path)
        loss = _loss_in(warnings, _LOSSES | (_FURTHER_LOSSES if is_suspect else {}))
        if loss is None and _loss_in(warnings, _GARBLED) and sweep.has_junk(file):
            loss = _loss_in(warnings, _GARBLED)
    if loss:
        where = _by_page(pdf, streams)
        raise Fault("pdf-malformed", f"is damaged: {loss}; {where}" if where else f"is damaged: {loss}")


def _loss_in(warnings: str, losses: dict[str, str]) -> str | None:
    reraise_out_of_memory(warnings)
    for words, loss in losses.items():
        if words in warnings:
            return loss
    return None


def _by_page(pdf: "Pdf", streams: "StreamCheck") -> str | None:
    """Where a reader would meet the damage."""
    from prespawn_builtin.inputs.pdf.pages import damaged_pages

    damages = list(damaged_pages(pdf, streams))
    if not damages:
        return None
    if len(damages) == 1:
        return str(damages[0])
    return f"{damages[0]} ({len(damages):,} pages are damaged)"


def _parse_with_pypdf(file: BinaryIO, complaint: str) -> Inspection:
    """qpdf refuses a few files that every viewer shows. pypdf in strict mode takes those, and no damaged ones."""
    if "unsupported encryption" in complaint:
        raise Fault("pdf-encrypted", "is locked with a certificate or DRM", "ask for an unlocked copy")
    # pypdf reads no streams, so it could not vouch for a file that hints at damage.
    if not has_hole(file) and sweep.is_clean(file):
        import pypdf

        start = file.seek(header_offset(file))
        try:
            reader = pypdf.PdfReader(io.BytesIO(file.read()) if start else file, strict=True)
            if reader.pages:
                return _described(len(reader.pages), reader.is_encrypted, {})
        except Exception as error:
            reraise_out_of_memory(error)
    raise Fault("pdf-malformed", f"cannot be read as a PDF: {complaint}")


def _without_name(said: str, path: Path) -> str:
    """qpdf begins each message with the file's name and a place in it. The name must not be cached, nor misread."""
    return re.sub(r"^(stream <[^>]*>)?( \([^)]*\))?: ", "", said.replace(str(path), ""))
