"""How the lists of a Word 97-2003 file are numbered. See [MS-DOC] 2.4.6.3."""

from prespawn_builtin.inputs.sidecars.office.doc_file import DocFile, number, properties_in
from prespawn_builtin.inputs.sidecars.office.numbering import Level, ListStyle
from prespawn_builtin.inputs.sidecars.office.numerals import FORMS
from prespawn_builtin.inputs.sidecars.symbols import as_shown

ASCII_FONT = 0x4A4F

_DEFINITIONS_AT, _LISTS_AT = 0x2E2, 0x2EA  # in the file's header
_DEFINITION_BYTES, _LIST_BYTES, _LEVEL_BYTES = 28, 16, 28
_FORMS = dict(enumerate(FORMS)) | {0xFF: "none"}
_PLACES = {depth: f"%{depth + 1}" for depth in range(9)}


def list_styles(file: DocFile) -> dict[int, ListStyle]:
    """By the number with which a paragraph refers to one."""
    definitions, table, styles = _definitions(file), file.table(_LISTS_AT), {}
    count = min(number(table), len(table) // _LIST_BYTES)
    at = 4 + count * _LIST_BYTES
    for index in range(count):
        identity, overrides = number(table, 4 + index * _LIST_BYTES), number(table, 16 + index * _LIST_BYTES, 1)
        levels, restarted = dict(definitions.get(identity, {})), set()
        at += 4
        for _ in range(overrides):
            start, flags = number(table, at), number(table, at + 4, 1)
            depth, has_start, has_level = flags & 0x0F, flags & 0x10, flags & 0x20
            at += 8
            if has_level:
                levels[depth], at = _level(file, table, at)
            elif has_start and depth in levels:
                levels[depth] = levels[depth]._replace(start=start)
            if has_start:
                restarted.add(depth)
        styles[index + 1] = ListStyle(identity, levels, frozenset(restarted))
    return styles


def _definitions(file: DocFile) -> dict[int, dict[int, Level]]:
    table = file.table(_DEFINITIONS_AT)
    count = min(number(table, 0, 2), len(table) // _DEFINITION_BYTES)
    at = number(file.main, _DEFINITIONS_AT) + 2 + count * _DEFINITION_BYTES  # the levels follow the table
    definitions: dict[int, dict[int, Level]] = {}
    for start in range(2, 2 + count * _DEFINITION_BYTES, _DEFINITION_BYTES):
        levels = definitions[number(table, start)] = {}
        has_one_level = table[start + 26] & 1
        for depth in range(1 if has_one_level else 9):
            levels[depth], at = _level(file, file.tables, at)
    return definitions


def _level(file: DocFile, data: bytes, at: int) -> tuple[Level, int]:
    """The level at this offset, and the offset after it."""
    header = data[at : at + _LEVEL_BYTES].ljust(_LEVEL_BYTES, b"\0")
    form, is_legal, has_own_restart = _FORMS.get(header[4], "decimal"), header[5] & 0x04, header[5] & 0x08
    formatting_at = at + _LEVEL_BYTES + header[25]
    text_at = formatting_at + header[24] + 2
    end = text_at + 2 * number(data, text_at - 2, 2)
    text = data[text_at:end].decode("utf-16-le", "replace").translate(_PLACES)
    if form == "bullet":
        font = properties_in(data[formatting_at : text_at - 2]).get(ASCII_FONT)
        text = as_shown(text, file.fonts.get(number(font)) if font else None)
    return Level(form, text, number(header), header[26] if has_own_restart else None, bool(is_legal)), end
