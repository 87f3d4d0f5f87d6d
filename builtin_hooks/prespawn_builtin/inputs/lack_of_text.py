"""Warning of a document that the model gets only as text, when most of it has none or its end is missing."""

import re
from collections.abc import Iterator

from prespawn import Context, Finding, InputFile, Presentation, Sidecar
from prespawn_builtin.ranges import ranges
from prespawn_builtin.remedies import by_converting

_EXPORT = "if its pictures matter, export it as a PDF for a model that takes those"
XFA_FORM = Finding(
    "pdf-no-text",
    "is an XFA form, whose pages are only a placeholder; its text has the values, but not their labels",
    "if the labels matter, print it to a new PDF from Adobe Reader",
)


def judge_text(shown: Presentation, sidecar: Sidecar, context: Context) -> Iterator[Finding]:
    file = shown.file
    yield from _cut_short(sidecar)
    if not sidecar.has_text and file.kind == "pdf" and context.model.refuses("pdf"):
        return  # that is worse than a warning, and the models plugin says so
    fix = by_converting(context) if file.kind == "pdf" else _EXPORT
    is_up_to_the_client = context.opens.modalities is not None and shown.cause != "rule"
    if file.kind == "office" and sidecar.members and not context.model.refuses("image"):
        if not sidecar.has_text or sidecar.facts.get("mostly_without_text"):
            yield Finding("office-no-text", f"{_lack(file, sidecar)}, so its pictures are given one by one", fix)
    elif not sidecar.has_text and context.agent and is_up_to_the_client:
        yield Finding("agent-cannot-read", f"{_lack(file, sidecar)}, and {context.agent.name} cannot open it", fix)
    elif not sidecar.has_text or sidecar.facts.get("mostly_without_text"):
        yield Finding(f"{file.kind}-no-text", f"{_lack(file, sidecar)}, and the model is given only its text", fix)


def _cut_short(sidecar: Sidecar) -> Iterator[Finding]:
    """A reader stops before its worker would be ended, and names the cap among what it has left out."""
    for phrase in sidecar.left_out:
        cap = re.search(r"too \w+ for (limits\.\w+)$", phrase)
        if cap:
            message = f"its text could not be extracted in full, and lacks {phrase}"
            yield Finding("check-timeout", message, f"raise {cap[1]}, or split the file", severity="warn")
            return


def _lack(file: InputFile, sidecar: Sidecar) -> str:
    pages = sidecar.pages_without_text
    unit = "page" if file.kind == "pdf" else "slide"
    if len(pages) > 1:
        unit += "s"
    where = f" on {unit} {ranges(pages)}" if pages else ""
    why = f" (left out: {'; '.join(sidecar.left_out)})" if sidecar.left_out else ""
    return f"has no text{where}{why}"
