"""The inputs plugin: which files a task refers to, whether they are sound, and what text they hold."""

from collections.abc import Iterator
from pathlib import Path

from prespawn import (
    Context,
    Extract,
    FileType,
    Finding,
    FindingCode,
    Inspection,
    Presentation,
    Reference,
    hookimpl,
)
from prespawn_builtin.inputs.faults import CODES
from prespawn_builtin.inputs.formats import FORMATS, RECORDINGS, SIGNATURES, UNMISTAKABLE, WITH_TEXT, WRITTEN_AS_TEXT
from prespawn_builtin.inputs.lack_of_text import XFA_FORM, judge_text

_PARSERS = {
    "pdf": (f"{__name__}.inspection", f"{__name__}.pdf.structure", f"{__name__}.pdf.streams"),
    "image": (f"{__name__}.inspection", f"{__name__}.images", "PIL.JpegImagePlugin"),
}


@hookimpl
def prespawn_file_types() -> Iterator[FileType]:

    for row in FORMATS.values():
        yield FileType(
            kind=row.kind,
            extensions=row.extensions,
            modality=row.kind if row.kind in ("pdf", "image", *RECORDINGS) else None,
            has_text=row.kind in WITH_TEXT,
            signature=SIGNATURES[row.name] if row.name in UNMISTAKABLE else None,
            opaque=row.kind in ("office", "archive", "mail") and row.name not in WRITTEN_AS_TEXT,
            shared_with_text=row.name == "msg",  # ROS and Tcl keep messages of their own in such files
            parsers=_PARSERS.get(row.kind, ()),
        )


@hookimpl
def prespawn_finding_codes() -> tuple[FindingCode, ...]:

    return CODES


@hookimpl
def prespawn_find_references(context: Context) -> Iterator[Reference | Finding]:
    if context.task.attachments:
        from prespawn_builtin.inputs.references.attachments import declared

        yield from declared(context)
    if context.task.description and context.task.references != "off":
        from prespawn_builtin.inputs.references.description import Description

        yield from Description(context).references()


@hookimpl
def prespawn_inspect_file(path: Path, deep: bool) -> Inspection | None:

    from prespawn_builtin.inputs.inspection import inspect

    return inspect(path, deep)


@hookimpl
def prespawn_make_sidecar(path: Path, seconds: float, memory: float) -> Extract | Finding | None:

    from prespawn_builtin.inputs.sidecars import extract

    return extract(path, seconds, memory)


@hookimpl
def prespawn_judge_file(presentation: Presentation, context: Context) -> Iterator[Finding]:
    kind = presentation.file.kind
    if presentation.file.facts.get("xfa"):
        yield XFA_FORM
    if presentation.text and (kind == "office" or (kind == "pdf" and presentation.withheld)):
        yield from judge_text(presentation, presentation.text, context)
