"""The forms that every sidecar shares: marked pages, and tables."""

from collections.abc import Iterable

from prespawn import Extract


def paged(texts: Iterable[str], unit: str) -> Extract:
    """Each text under a marker such as `--- page 2 ---`."""
    sections, empty = [], []
    for number, text in enumerate(texts, 1):
        if not text.strip():
            empty.append(number)
        sections.append(f"--- {unit} {number} ---\n{text.strip() or '[no text]'}\n")
    return Extract("\n".join(sections), has_text=len(empty) < len(sections), pages_without_text=tuple(empty))


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join("<br>".join(cell.strip().splitlines()).replace("|", "\\|") for cell in cells) + " |"


def table(rows: list[list[str]]) -> str:
    """A Markdown table, whose first row is taken for its heading."""
    if not any(cell.strip() for row in rows for cell in row):
        return ""
    return "\n".join(map(table_row, [rows[0], ["---"] * len(rows[0]), *rows[1:]]))
