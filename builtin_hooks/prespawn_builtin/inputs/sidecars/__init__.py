"""The text of documents, laid out for a model to read, with an account of what it lacks."""

from pathlib import Path

from prespawn import Extract, Finding, printable
from prespawn_builtin.inputs.faults import Fault, cause
from prespawn_builtin.inputs.formats import WITH_TEXT, Format
from prespawn_builtin.inputs.inspection import format_of
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.notebook import read_notebook

_FIX = "open it and save it again, or let the agent use a program that reads it"


def extract(path: Path, seconds: float, memory: float) -> Extract | Finding | None:
    """None for a format that has no text."""
    budget = Budget(seconds, memory)
    code = "office-no-text"
    try:
        actual = format_of(path)
        if actual is None or actual.kind not in WITH_TEXT:
            return None
        if actual.kind == "pdf":
            code = "pdf-no-text"
        return _read(path, actual, budget).finish(path.name)
    except Fault as fault:
        return Finding(code, f"it {fault.finding.message}", fault.finding.fix)
    except Exception as error:  # the parsers raise errors of every kind on a file that they do not understand
        return Finding(code, printable(cause(error)), _FIX)


def _read(path: Path, actual: Format, budget: Budget) -> Draft:
    if actual.kind == "pdf":
        from prespawn_builtin.inputs.sidecars.pdf.document import read_pdf

        return read_pdf(path, budget)
    if actual.kind == "notebook":
        return read_notebook(path)
    from prespawn_builtin.inputs.sidecars.office.readers import read_office

    return read_office(path, actual, budget)
