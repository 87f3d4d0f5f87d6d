"""A sheet as a table, with the row numbers and column letters that formulas use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.number_formats import formatter
from prespawn_builtin.inputs.sidecars.omissions import name_in_text

_READING_SHARE = 0.5  # of the caps; the rest is for laying the rows out and handing them over
_ROWS_IN_ANY_CASE = 50  # of each sheet, so that a huge first sheet does not push out the others
_BYTES_PER_CELL = 200
_COPIES_OF_TEXT = 8  # as cells, lines, the whole and its encodings, some at several bytes a character
_MOST_MERGED = 200
LAST_COLUMN = 16_384


class Row(NamedTuple):
    number: int
    cells: dict[int, str]  # by column, from 1; only filled ones, and already fit for a table
    is_hidden: bool = False


@dataclass
class Sheet:
    """`rows` may be a generator that fills in the other fields as it is read."""

    name: str
    is_hidden: bool = False
    rows: Iterable[Row] = ()
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # comments, links, charts and pictures, to follow the table


class CellStyle(NamedTuple):
    show: Callable[[str], str] = formatter("General")
    is_struck: bool = False


def struck(text: str) -> str:
    return f"~~{text}~~" if text else ""


@cache
def column_letters(number: int) -> str:
    higher, letter = divmod(number - 1, 26)
    return (column_letters(higher) if higher else "") + chr(ord("A") + letter)


@cache
def column_number(letters: str) -> int:
    return 26 * column_number(letters[:-1]) + ord(letters[-1]) - ord("A") + 1 if letters else 0


def cell_name(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def add_sheet(draft: Draft, sheet: Sheet, budget: Budget) -> None:
    rows = list(_within_budget(draft, sheet, budget))
    blocks = [_table(rows, sheet.hidden_columns), _merged(sheet.merged), *sheet.remarks]
    text = "\n".join(block for block in blocks if block)
    draft.count += 1
    draft.has_text |= bool(rows) or any(not remark.startswith("[picture") for remark in sheet.remarks)
    draft.add_section(f"sheet {sheet.name}{' (hidden)' if sheet.is_hidden else ''}", text or "[empty]")


def _within_budget(draft: Draft, sheet: Sheet, budget: Budget) -> Iterator[Row]:
    """The rows that are not empty, as far as the task's caps allow."""
    count = last = 0
    for row in sheet.rows:
        if not row.cells:
            continue
        is_time_to_look = count > 0 and count % _ROWS_IN_ANY_CASE == 0
        cap = budget.exceeded(_READING_SHARE) if is_time_to_look else None
        if cap:
            rest = f"the rows after {last} of the sheet {name_in_text(sheet.name)}, which is too big for {cap}"
            draft.left_out.remark(rest)
            sheet.remarks.insert(0, f"[left out: {rest}]")
            return
        budget.hold(_BYTES_PER_CELL * len(row.cells) + _COPIES_OF_TEXT * sum(map(len, row.cells.values())))
        count, last = count + 1, row.number
        yield row


def _table(rows: list[Row], hidden_columns: set[int]) -> str:
    """Empty rows and columns are left out, so that one stray cell far away costs nothing."""
    columns = sorted(set().union(*(row.cells for row in rows)))
    if not columns:
        return ""
    widths = {column: width for width, column in enumerate(columns, 1)}
    names = [column_letters(column) + (" (hidden)" if column in hidden_columns else "") for column in columns]
    lines = [layout.table([["row", *names]])]
    for number, cells, is_hidden in rows:
        texts = map(cells.get, columns[: widths[max(cells)]], repeat(""))
        lines.append(layout.table_row([f"{number} (hidden)" if is_hidden else str(number), *texts]))
    return "\n".join(lines)


def _merged(areas: list[str]) -> str:
    more = f" and {len(areas) - _MOST_MERGED:,} more" if len(areas) > _MOST_MERGED else ""
    return layout.labelled("merged cells", ", ".join(areas[:_MOST_MERGED]) + more) if areas else ""
