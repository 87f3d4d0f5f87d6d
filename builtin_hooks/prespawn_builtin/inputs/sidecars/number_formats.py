"""A cell's value as its number format shows it, followed by the full value where the format rounds or hides it."""

import math
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cache

from prespawn_builtin.inputs.sidecars import dates

# [ECMA-376] 18.8.30: the formats that a workbook names only by number. Their currency depends on the reader's country.
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 48: "##0.0E+0"}
BUILT_IN |= {12: "# ?/?", 13: "# ??/??", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}
BUILT_IN |= dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)")
BUILT_IN |= dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)")
BUILT_IN |= dict.fromkeys([*range(14, 18), *range(27, 32), 36, *range(50, 59), *range(71, 75), 81], "yyyy-mm-dd")
BUILT_IN |= dict.fromkeys([22, 34, 35, 55, 56, 77], "yyyy-mm-dd h:mm")  # in East Asia some are either
BUILT_IN |= dict.fromkeys([18, 20, 32, 75], "h:mm") | dict.fromkeys([19, 21, 33, 76], "h:mm:ss")
# Thailand has its own numbers for the same formats.
BUILT_IN |= {thai: BUILT_IN[usual] for thai, usual in {59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12}.items()}
BUILT_IN |= {thai: BUILT_IN[usual] for thai, usual in {70: 13, 78: 45, 79: 46, 80: 47}.items()}

_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|(?i:general|e[-+]|a{3,4}|g{1,3}e|bbbb|bb)|.', re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d*\.?\d+)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "<>": operator.ne}
# The ways to show that a number is negative. A hyphen between digits, or a unit in brackets, is none.
NEGATIVE = re.compile(r"^[^\d#?]*[-(\u2212]|[-\u2212]\s*$")
_DIGITS = ("0", "#", "?")
_FRACTION = re.compile(r"(?:([#0?]+)\D+?)?[#0?]+ */ *([1-9]\d*|[#?][#?0]*)")  # its whole part and its denominator
_MOST_WHOLE_DIGITS = 21  # a longer number is a measurement, and is easier to read with its exponent
_LONGEST_CODE = 255  # as in Excel
_DECIMALS = Context(prec=1000, rounding=ROUND_HALF_UP)  # wide enough for any float in any format


def general(value: float | Decimal) -> str:
    """To Excel's own precision: 0.3, not 0.30000000000000004."""
    return f"{float(value):.15g}"


def in_full(saved: str) -> str:
    """A number, written as XML saves it, without a format."""
    if len(saved) <= 15 and "E" not in saved and "e" not in saved:  # as most are, and this runs for every cell
        return saved.removesuffix(".0")
    try:
        value = float(saved)
        is_long_and_whole = 1e15 <= abs(value) < 10**_MOST_WHOLE_DIGITS or saved.isdecimal()
        # The last digit of an account number matters as much as its first.
        return str(round(Decimal(saved))) if is_long_and_whole else general(value)
    except ValueError:
        return saved


@cache
def formatter(code: str, from_1904: bool = False) -> Callable[[str], str]:
    """A function from a number, written as XML saves it, to its text."""
    if code.lower() in ("", "general", "@") or len(code) > _LONGEST_CODE:
        return in_full
    sections = [_Section(tokens) for tokens in _sections(code)[:3] if "@" not in tokens] or [_Section(["General"])]

    def show(saved: str) -> str:
        try:
            return _show(sections, saved, from_1904)
        except (ValueError, ArithmeticError):  # no number, or no date in any calendar
            return in_full(saved)

    return show


@cache
def text_formatter(code: str) -> Callable[[str], str] | None:
    """What a format does to text, as `"INV-"@` does. None if it leaves text as it is."""
    sections = _sections(code[:_LONGEST_CODE])
    tokens = sections[-1]
    if len(sections) < 4 and "@" not in tokens:
        return None
    pieces = [None if token == "@" or token.lower() == "general" else _literal(token) for token in tokens]
    words = "".join(filter(None, pieces)).strip()
    if None not in pieces:
        return lambda text: f"{words} [hidden: {text}]".lstrip()
    return (lambda text: "".join(text if piece is None else piece for piece in pieces).strip()) if words else None


def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _show(sections: list["_Section"], saved: str, from_1904: bool) -> str:
    value = float(saved)
    if not math.isfinite(value):
        return saved
    section, is_for_negatives = _choose(sections, value)
    if section.date_code:
        return section.around_date.format(dates.shown(value, section.date_code, from_1904))
    full = in_full(saved)
    text, is_exact = section.show(Decimal(full).copy_abs())
    if not text:
        return f"[hidden: {full}]"
    if value < 0 and not is_for_negatives:
        text = f"-{text}"
    elif value < 0 and not NEGATIVE.search(text):  # only its colour says that it is negative
        is_exact = False
    if is_exact:
        return text
    return f"{text} ({general(value * 100)}%)" if section.percents else f"{text} ({full})"


def _choose(sections: list["_Section"], value: float) -> tuple["_Section", bool]:
    """The section for this value, and whether it is the one that writes a negative sign in its own way."""
    if any(section.condition for section in sections):
        fitting = [section for section in sections if section.takes(value)]
        chosen = fitting[0] if fitting else _Section(["General"])
        return chosen, bool(NEGATIVE.search("".join(map(_literal, chosen.tokens))))
    if value < 0 and len(sections) > 1:
        return sections[1], True
    return sections[2 if value == 0 and len(sections) > 2 else 0], False


class _Section:
    """One of the parts of a format, which are for positive numbers, negative ones and zero."""

    def __init__(self, tokens: list[str]) -> None:
        self.condition = _CONDITION.search("".join(token for token in tokens if token.startswith("[")))
        self.date_code = dates.code_of(tokens)
        self.around_date = _words_around_date(tokens)
        self.percents = tokens.count("%")
        self.tokens = list(tokens)
        self._scale = Decimal(100) ** self.percents
        self._has_separators = False
        self._take_commas()
        self._fraction = _FRACTION.search("".join(map(_one_character, self.tokens)))

    def takes(self, value: float) -> bool:
        if self.condition is None:
            return True
        return bool(_COMPARISONS.get(self.condition[1], operator.eq)(value, float(self.condition[2])))

    def show(self, value: Decimal) -> tuple[str, bool]:
        """The text of a value that is not negative, and whether the value can be read from it exactly."""
        tokens, scaled = self.tokens, value * self._scale
        exponents = [at for at, token in enumerate(tokens) if token.upper() in ("E+", "E-")]
        if not any(token in _DIGITS for token in tokens):
            words = [general(value) if token.lower() == "general" else _literal(token) for token in tokens]
            return "".join(words).strip(), any(token.lower() == "general" for token in tokens)
        if exponents:
            text, is_exact = _scientific(tokens[: exponents[0]], tokens[exponents[0] + 1 :], scaled)
        elif self._fraction:
            text, is_exact = _fraction(tokens, self._fraction, scaled)
        else:
            text, is_exact = _fixed(tokens, scaled, self._has_separators)
        text = text.strip() or "0"  # which # leaves out
        is_written_out = self._scale >= 1 and any(map(str.isdigit, text))  # and not as 1.2M, or as a dash
        return text, is_exact and is_written_out

    def _take_commas(self) -> None:
        """A comma between digits separates thousands, and one after them divides by a thousand."""
        kept: list[str] = []
        for at, token in enumerate(self.tokens):
            if token != "," or not kept or kept[-1] not in _DIGITS:
                kept.append(token)
            elif "".join(self.tokens[at + 1 : at + 2]) in _DIGITS:
                self._has_separators = True
            else:
                self._scale /= 1000
        self.tokens = kept


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and a country: [$€-407]
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # colours and padding
        return ""
    return token[1:] if token.startswith("\\") else token.strip('"')


def _one_character(token: str) -> str:
    """So that a pattern can be matched against a list of tokens."""
    return token if len(token) == 1 else " "


def _words_around_date(tokens: list[str]) -> str:
    """A template with the words before and after a date, as in `"As of "d mmm yyyy`."""
    places = [at for at, token in enumerate(tokens) if dates.code_of([token])]
    if not places:
        return "{}"
    before, inside, after = (
        "".join(_literal(token) for token in part if token[0] in '"\\').strip().replace("{", "{{").replace("}", "}}")
        for part in (tokens[: places[0]], tokens[places[0] : places[-1]], tokens[places[-1] :])
    )
    is_a_date = re.search("[yd]", dates.code_of(tokens))
    if not is_a_date or re.search(r"\w", inside):  # what follows is the unit of its last part, as in 5 h 30 min
        after = ""
    return " ".join(words for words in (before, "{}", after) if re.search(r"\w\w|{", words))


@cache
def _decimal_point(tokens: tuple[str, ...]) -> int:
    """Its index, or the number of tokens. A full stop that is beside no digit belongs to a word, such as Fr."""
    point = re.search(r"(?<=[#0?])\.|(?<![a-zA-Z])\.(?=[#0?])", "".join(map(_one_character, tokens)))
    return point.start() if point else len(tokens)


def _fixed(tokens: list[str], value: Decimal, has_separators: bool = False) -> tuple[str, bool]:
    point = _decimal_point(tuple(tokens))
    before, after = tokens[:point], tokens[point + 1 :]
    places = [token for token in after if token in _DIGITS]
    rounded = value.quantize(Decimal(1).scaleb(-len(places)), context=_DECIMALS)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    decimals = decimals.rstrip("0").ljust(places.count("0"), "0")
    if has_separators and whole:
        whole = f"{int(whole):,}"
    digits = iter(decimals)
    tail = "".join(next(digits, "") if token in _DIGITS else _literal(token) for token in after)
    return _filled_from_the_right(before, whole) + ("." if decimals else "") + tail, rounded == value


def _filled_from_the_right(tokens: list[str], digits: str) -> str:
    """As in 000-00-0000. The leftmost place takes all the digits that are left."""
    places = sum(token in _DIGITS for token in tokens)
    if places == len(tokens):  # as in most formats
        return digits
    pieces = [] if places else [digits]
    for token in reversed(tokens):
        if token in _DIGITS:
            places -= 1
            cut = max(len(digits) - 1, 0) if places else 0
            pieces.append(digits[cut:])
            digits = digits[:cut]
        else:
            pieces.append(_literal(token))
    return "".join(reversed(pieces))


def _scientific(mantissa: list[str], exponent: list[str], value: Decimal) -> tuple[str, bool]:
    step = "".join(mantissa).partition(".")[0].count("#") + 1  # ##0.0E+0 keeps to multiples of three
    power = value.adjusted() // step * step if value else 0
    text, is_exact = _fixed(mantissa, value.scaleb(-power))
    return f"{text}E{'-' if power < 0 else '+'}{_fixed(exponent, Decimal(abs(power)))[0]}", is_exact


def _fraction(tokens: list[str], places: re.Match[str], value: Decimal) -> tuple[str, bool]:
    has_whole_part, below = places.groups()
    nearest = Fraction(value).limit_denominator(10 ** len(below) - 1)
    denominator = int(below) if below.isdigit() else nearest.denominator
    numerator = round(value * denominator)
    whole, rest = divmod(numerator, denominator) if has_whole_part else (0, numerator)
    number = f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)
    text = "".join([*map(_literal, tokens[: places.start()]), number, *map(_literal, tokens[places.end() :])])
    return text, Fraction(numerator, denominator) == Fraction(value)
