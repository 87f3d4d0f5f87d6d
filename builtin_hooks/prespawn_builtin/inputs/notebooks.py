"""Jupyter notebooks: JSON whose outputs may hold pictures, which some clients send to the model as images."""

import json
from pathlib import Path
from typing import Any

from prespawn import Finding, Inspection

_PICTURES = ("image/png", "image/jpeg", "image/gif")
_BROKEN = Finding("notebook-malformed", "is not valid JSON", "see where it breaks: python -m json.tool {path}")

Json = dict[str, Any]


def is_notebook(path: Path, head: bytes) -> bool:
    """Broken JSON, as after a merge conflict, still counts: an agent must be able to read the file to fix it."""
    if not head.decode("utf-8-sig", "replace").lstrip().startswith(("{", "<<<<<<<")):
        return False
    notebook = parse_notebook(path)
    return notebook is None or "cells" in notebook or "nbformat" in notebook


def check_notebook(path: Path) -> Inspection:
    notebook = parse_notebook(path)
    if notebook is None:
        return Inspection(faults=(_BROKEN,))
    cells = mappings_in(notebook.get("cells"))
    pictures = sum(is_picture(output) for cell in cells for output in mappings_in(cell.get("outputs")))
    return Inspection(facts={"pictures": pictures})


def parse_notebook(path: Path) -> Json | None:
    try:
        notebook = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return None
    return notebook if isinstance(notebook, dict) else {}


def mappings_in(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def forms_of(output: Json) -> Json:
    data = output.get("data")
    return data if isinstance(data, dict) else {}


def is_picture(output: Json) -> bool:
    return any(form in forms_of(output) for form in _PICTURES)
