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
BUILT_IN |= dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd")
BUILT_IN |= {18: "h:mm", 19: "h:mm:ss", 20: "h:mm", 21: "h:mm:ss", 32: "h:mm", 33: "h:mm:ss"}

_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|(?i:general|e[-+])|.', re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d*\.?\d+)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_LONGEST_CODE = 255  # as in Excel
_DECIMALS = Context(prec=1000, rounding=ROUND_HALF_UP)  # wide enough for any float in any format


def general(value: float | Decimal) -> str:
    """To Excel's own precision: 0.3, not 0.30000000000000004."""
    return f"{float(value):.15g}"


def _as_saved(saved: str) -> str:
    if len(saved) <= 15:  # as most are, and this runs for every cell
        return saved.removesuffix(".0")
    if saved.removesuffix(".0").isdecimal():  # an account number, whose last digit matters as much as its first
        return saved.removesuffix(".0")
    try:
        return general(float(saved))
    except ValueError:
        return saved


@cache
def formatter(code: str, from_1904: bool = False) -> Callable[[str], str]:
    """A function from a number, written as XML saves it, to its text."""
    if code.lower() in ("", "general", "@") or len(code) > _LONGEST_CODE:
        return _as_saved
    sections = _sections(code)

    def show(saved: str) -> str:
        try:
            value = float(saved)
            return _show(sections, value, from_1904) if math.isfinite(value) else saved
        except (ValueError, ArithmeticError):  # no number, or no date in any calendar
            return _as_saved(saved)

    return show


def _sections(code: str) -> list["_Section"]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return [_Section(tokens) for tokens in groups[:3] if "@" not in tokens] or [_Section(["General"])]


def _show(sections: list["_Section"], value: float, from_1904: bool) -> str:
    section, is_for_negatives = _choose(sections, value)
    if section.date_code:
        return dates.shown(value, section.date_code, from_1904)
    text, is_exact = section.show(Decimal(general(abs(value))))
    if not text:
        return f"[hidden: {general(value)}]"
    if value < 0 and not is_for_negatives:
        text = f"-{text}"
    elif value < 0 and not re.search("[-(\u2212]", text):  # only its colour says that it is negative
        is_exact = False
    if is_exact:
        return text
    return f"{text} ({general(value * 100)}%)" if section.percents else f"{text} ({general(value)})"


def _choose(sections: list["_Section"], value: float) -> tuple["_Section", bool]:
    """The section for this value, and whether it is the one that writes a negative sign in its own way."""
    if any(section.condition for section in sections):
        fitting = [section for section in sections if section.takes(value)]
        chosen = fitting[0] if fitting else _Section(["General"])
        return chosen, "-" in chosen.tokens
    if value < 0 and len(sections) > 1:
        return sections[1], True
    return sections[2 if value == 0 and len(sections) > 2 else 0], False


class _Section:
    """One of the parts of a format, which are for positive numbers, negative ones and zero."""

    def __init__(self, tokens: list[str]) -> None:
        self.condition = _CONDITION.search("".join(token for token in tokens if token.startswith("[")))
        self.date_code = dates.code_of(tokens)
        self.percents = tokens.count("%")
        self.tokens = list(tokens)
        self._scale = Decimal(100) ** self.percents
        self._has_separators = False
        self._take_commas()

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
        elif "/" in tokens and "?" in tokens:
            text, is_exact = _fraction(tokens, scaled)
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


def _fixed(tokens: list[str], value: Decimal, has_separators: bool = False) -> tuple[str, bool]:
    point = tokens.index(".") if "." in tokens else len(tokens)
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


def _fraction(tokens: list[str], value: Decimal) -> tuple[str, bool]:
    slash = tokens.index("/")
    below = "".join(token for token in tokens[slash + 1 :] if token.isdigit() or token in _DIGITS)
    if below.isdigit() and int(below):
        denominator = int(below)
    else:
        denominator = Fraction(value).limit_denominator(max(10 ** len(below) - 1, 1)).denominator
    numerator = round(value * denominator)
    has_whole_part = re.search(r"[0#?]\\? +[0#?]", "".join(tokens[:slash]))
    whole, rest = divmod(numerator, denominator) if has_whole_part else (0, numerator)
    text = f"{whole or ''} {rest}/{denominator}" if rest else str(whole)
    return text, Fraction(numerator, denominator) == Fraction(value)
