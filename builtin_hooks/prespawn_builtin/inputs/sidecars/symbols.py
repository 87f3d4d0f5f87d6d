"""Fonts that show another character than the one that is stored: in Symbol, "m" is µ."""

# Adobe's Symbol encoding, from code 0x20 and from code 0xA0.
_SYMBOL_LOW = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"  # noqa: RUF001
_SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"  # noqa: RUF001
_SYMBOL = dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0)) | {0xF1: "〉", 0xF2: "∫"}
# Of these fonts, the characters that carry a meaning. Their others are ornaments.
_WINGDINGS = dict(zip(b" JKLlnopqrx\xa7\xa8\xfb\xfc\xfd\xfe", " ☺😐☹●■☐☐☐☐☒▪☐✗✓☒☑", strict=True))
_WINGDINGS |= dict(enumerate("←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳", 0xDF)) | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0x80))
_WINGDINGS_2 = dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True))
_WINGDINGS_3 = dict(zip(b" fghipqrstu", " ←→↑↓▲▼△▽◀▶", strict=True))
_WEBDINGS = dict(zip(b" 3456ar", " ◀▶▲▼✓✗", strict=True))
_FONTS = {"symbol": _SYMBOL, "wingdings": _WINGDINGS, "wingdings 2": _WINGDINGS_2, "wingdings 3": _WINGDINGS_3}
_FONTS |= {"webdings": _WEBDINGS}
_PRIVATE = 0xF000  # Office stores a symbol's code either as it is, or with this added


def is_symbolic(font: str | None) -> bool:
    return (font or "").lower() in _FONTS


def as_shown(text: str, font: str | None, *, private_only: bool = False) -> str:
    """`text` in real characters. With `private_only`, the font is used only for codes in the private use area."""
    table = _FONTS.get((font or "").lower())
    if table is None:
        return text
    shown = []
    for character in text:
        code = ord(character)
        is_private = _PRIVATE <= code <= _PRIVATE + 0xFF
        if is_private or (0x20 < code <= 0xFF and not private_only):
            character = table.get(code & 0xFF, "[symbol]")
        shown.append(character)
    return "".join(shown)
