"""The text of documents, laid out for a model to read, with an account of what it lacks."""

from pathlib import Path

from prespawn import Extract, Finding, printable
from prespawn_builtin.inputs.faults import Fault, cause
from prespawn_builtin.inputs.formats import WITH_TEXT, Format, claimed_by
from prespawn_builtin.inputs.inspection import format_of
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.members import finish_with_members
from prespawn_builtin.inputs.sidecars.notebook import read_notebook

_FIX = "open it and save it again, or let the agent use a program that reads it"
_CODES = {"pdf": "pdf-no-text", "archive": "archive-malformed", "mail": "mail-malformed"}


def extract(path: Path, seconds: float, memory: float) -> Extract | Finding | None:
    """None for a format that has no text."""
    budget = Budget(seconds, memory)
    code = "office-no-text"
    try:
        actual = format_of(path)
        if actual is None:
            return _read_export(path)
        if actual.kind not in WITH_TEXT:
            return None
        code = _CODES.get(actual.kind, code)
        if actual.kind in ("archive", "mail"):
            from prespawn_builtin.inputs.sidecars.containers import read_mail, read_zip

            return read_zip(path) if actual.kind == "archive" else read_mail(path, actual)
        return finish_with_members(_read(path, actual, budget), path, actual, budget)
    except Fault as fault:
        return Finding(code, f"it {fault.finding.message}", fault.finding.fix)
    except Exception as error:  # the parsers raise errors of every kind on a file that they do not understand
        return Finding(code, printable(cause(error)), _FIX)


def _read_export(path: Path) -> Extract | None:
    """Programs export HTML and XML under the old office extensions. Nothing else of another type gets this far."""
    claimed = claimed_by(path)
    if claimed is None or claimed.name not in ("doc", "xls"):
        return None
    from prespawn_builtin.inputs.sidecars.web_page import text_of_page

    draft, text = Draft(), text_of_page(path.read_bytes())
    draft.add(text)
    draft.has_text = bool(text)
    return draft.finish(path.name)


def _read(path: Path, actual: Format, budget: Budget) -> Draft:
    if actual.kind == "pdf":
        from prespawn_builtin.inputs.sidecars.pdf.document import read_pdf

        return read_pdf(path, budget)
    if actual.kind == "notebook":
        return read_notebook(path)
    if actual.name in ("rtf", "epub", "csv"):
        from prespawn_builtin.inputs.sidecars.plain_formats import read_by_anydoc

        return read_by_anydoc(path, actual)
    from prespawn_builtin.inputs.sidecars.office.readers import read_office

    return read_office(path, actual, budget)
