"""From a file to the converter for its kind."""

from pathlib import Path

from prespawn import Conversion, Finding, Target, printable
from prespawn_builtin.convert.locked import unlock_office, unlock_pdf
from prespawn_builtin.inputs.faults import Fault, cause
from prespawn_builtin.inputs.inspection import format_of


def convert(
    path: Path, target: Target, password: str | None, seconds: float, memory: int
) -> Conversion | Finding | None:
    try:
        return _by_kind(path, target, password, seconds, memory)
    except Fault as fault:
        return fault.finding
    except Exception as error:  # decoders raise errors of every kind on a file that they do not understand
        return Finding("check-crashed", printable(cause(error)), "open it in a program that reads it, and export it")


def _by_kind(path: Path, target: Target, password: str | None, seconds: float, memory: int) -> Conversion | None:
    if password is not None:
        if "pdf-encrypted" in target.codes:
            return unlock_pdf(path, password)
        return unlock_office(path, password)
    if "pdf-truncated" in target.codes or "pdf-malformed" in target.codes:
        from prespawn_builtin.convert.rebuild import rebuild_pdf

        return rebuild_pdf(path)
    if "pdf-restricted" in target.codes:
        return unlock_pdf(path, "")
    actual = format_of(path)
    if actual and actual.kind == "image":
        from prespawn_builtin.convert.images import convert_image

        return convert_image(path, actual, target, seconds)
    if actual and actual.kind == "pdf":
        from prespawn_builtin.convert.pdfs import convert_pdf

        return convert_pdf(path, target, seconds, memory)
    return None
