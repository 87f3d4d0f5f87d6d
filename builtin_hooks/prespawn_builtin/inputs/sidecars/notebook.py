"""The text of a Jupyter notebook."""

from pathlib import Path

from prespawn_builtin.inputs.notebooks import Json, forms_of, is_picture, mappings_in, parse_notebook
from prespawn_builtin.inputs.sidecars.draft import Draft

_TEXTS = ("text/markdown", "text/plain", "text/html")  # the forms of one output, the most readable first


def read_notebook(path: Path) -> Draft:
    draft = Draft("cell")
    for number, cell in enumerate(mappings_in((parse_notebook(path) or {}).get("cells")), 1):
        parts = [_joined(cell.get("source"))]
        for output in mappings_in(cell.get("outputs")):
            draft.left_out.thing("picture", number, is_picture(output))
            parts.append("[picture]" if is_picture(output) else f"[output]\n{_text_of(output)}")
        draft.add_section(f"cell {number} ({cell.get('cell_type')})", "\n".join(parts))
        draft.count, draft.has_text = number, True
    return draft


def _text_of(output: Json) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    for form in _TEXTS:
        if form in forms_of(output):
            return _joined(forms_of(output)[form])
    return _joined(output.get("text"))


def _joined(text: object) -> str:
    """A notebook keeps a text whole, or as a list of its lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text or "")
