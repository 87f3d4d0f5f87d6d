"""The text of documents, laid out for a model to read."""

import warnings
from importlib.util import find_spec
from pathlib import Path

from prespawn import Extract
from prespawn_builtin.inputs.formats import claimed_by, signature_of


def extract(path: Path) -> Extract | None:
    """None for a format without text, and for docx and pptx without the `office` extra."""
    claimed = claimed_by(path)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        name = claimed.name if claimed else signature_of(file.read(1024))
        file.seek(0)
        if name == "pdf":
            from prespawn_builtin.inputs.sidecars.pdf import pdf_text

            return pdf_text(file)
        if name == "xlsx":
            from prespawn_builtin.inputs.sidecars.workbook import workbook_text

            return workbook_text(file)
        if name == "docx" and find_spec("docx"):
            from prespawn_builtin.inputs.sidecars.document import document_text

            return document_text(file)
        if name == "pptx" and find_spec("pptx"):
            from prespawn_builtin.inputs.sidecars.slides import slides_text

            return slides_text(file)
    return None
