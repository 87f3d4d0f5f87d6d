"""A sheet as a table, with the row numbers and column letters that formulas use."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.number_formats import formatter, text_formatter
from prespawn_builtin.inputs.sidecars.omissions import name_in_text
from prespawn_builtin.inputs.sidecars.symbols import as_shown, is_symbolic

_READING_SHARE = 0.5  # of the caps; the rest is for laying the rows out and handing them over
_ROWS_IN_ANY_CASE = 50  # of each sheet, so that a huge first sheet does not push out the others
_BYTES_PER_CELL = 200
_COPIES_OF_TEXT = 8  # as cells, lines, the whole and its encodings, some at several bytes a character
_MOST_MERGED = 200
_COLOUR = re.compile(r"\[[a-z]{3}", re.IGNORECASE)  # a format's own, such as [Red], overrides the font's
_OWN_FONT = "\ufdec"  # a draft drops it, as it does every noncharacter
LAST_COLUMN = 16_384
UNCOMPUTED = "uncomputed formula result"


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
    code: str = "General"  # its number format
    from_1904: bool = False
    font: str | None = None
    is_struck: bool = False
    is_unseen: bool = False  # its font has the colour of its fill

    def number_reader(self) -> Callable[[str], str]:
        """A function from a number, written as XML saves it, to the cell's text. It is called for every cell."""
        show = formatter(self.code, self.from_1904)
        if "|" in self.code or "\n" in self.code or self.is_struck or self.is_unseen:
            return lambda saved: self.marked(layout.table_cell(show(saved)))
        return show

    def text_reader(self, read: Callable[[str], str]) -> Callable[[str], str]:
        """`read`, which gives text that is fit for a table, with whatever this style does to text."""
        if text_formatter(self.code) or is_symbolic(self.font) or self.is_struck or self.is_unseen:
            return lambda saved: self.text(read(saved))
        return read

    def text(self, text: str) -> str:
        plain, seam, rest = text.partition(_OWN_FONT)
        if is_symbolic(self.font):
            plain = "<br>".join(as_shown(line, self.font) for line in plain.split("<br>"))
        text = plain + rest.replace(_OWN_FONT, "")
        show = text_formatter(self.code)
        if show and text:
            text = show(text)
        return self._replace(is_unseen=False).marked(text) if seam and self.is_unseen else self.marked(text)

    def marked(self, text: str) -> str:
        if text and self.is_struck:
            text = f"~~{text}~~"
        if text and self.is_unseen and not _COLOUR.search(self.code):
            text = f"[hidden: {text}]"
        return text


def in_own_font(run: str) -> str:
    """Note that from this run on, a cell's text does not have the cell's font."""
    words = run.lstrip()
    return run.replace(words, _OWN_FONT + words, 1) if words else run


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
    last = 0
    for count, row in enumerate(sheet.rows):  # empty ones take time too
        is_time_to_look = count > 0 and count % _ROWS_IN_ANY_CASE == 0
        cap = budget.exceeded(_READING_SHARE) if is_time_to_look else None
        if cap:
            rest = f"the rows after {last} of the sheet {name_in_text(sheet.name)}, which is too big for {cap}"
            draft.left_out.remark(rest)
            sheet.remarks.insert(0, f"[left out: {rest}]")
            return
        last = row.number
        if row.cells:
            budget.hold(_BYTES_PER_CELL * len(row.cells) + _COPIES_OF_TEXT * sum(map(len, row.cells.values())))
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
