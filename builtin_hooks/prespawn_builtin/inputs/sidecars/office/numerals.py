"""The forms that a clause's number takes: iv, d, 4th, 四. They are named as in [ECMA-376] 17.18.59."""

# ruff: noqa: RUF001

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase, ascii_uppercase

_LARGEST = 3999  # Roman numerals end here, and no list is longer
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_HEBREW = dict(
    zip("תשרקצפעסנמלכיטחזוהדגבא", [*range(400, 99, -100), *range(90, 9, -10), *range(9, 0, -1)], strict=True)
)
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_KATAKANA = "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"
_IROHA = "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン"
_FULL_WIDTH = str.maketrans("ｱｲﾛ", "アイロ")
_CHINESE, _KOREAN = "〇一二三四五六七八九", "영일이삼사오육칠팔구"
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = dict(enumerate(f"{_UNITS} seventeen eighteen nineteen".split()))
_WORDS |= dict(zip(range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety".split(), strict=True))  # noqa: SIM905
_ORDINAL_ENDINGS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_ORDINAL_ENDINGS |= {"nine": "ninth", "twelve": "twelfth", "ty": "tieth", "": "th"}


def numeral(number: int, form: str) -> str:
    """In digits if the form is not known, or cannot write this number."""
    return FORMS.get(form, str)(number) if 0 < number <= _LARGEST else str(number)


def _summed(values: dict[str, int], number: int) -> str:
    signs = ""
    for sign, value in values.items():
        count, number = divmod(number, value)
        signs += sign * count
    return signs


def _repeated(alphabet: str, number: int) -> str:
    """After z, Word goes on with aa and bb."""
    repeats, letter = divmod(number - 1, len(alphabet))
    return alphabet[letter] * (repeats + 1)


def _carried(alphabet: str, number: int) -> str:
    """After z, OpenDocument goes on with aa and ab."""
    higher, letter = divmod(number - 1, len(alphabet))
    return (_carried(alphabet, higher) if higher else "") + alphabet[letter]


def _listed(signs: str, number: int) -> str:
    return signs[number - 1] if number <= len(signs) else str(number)


def _from(first: str, count: int) -> Callable[[int], str]:
    return partial(_listed, "".join(chr(ord(first) + step) for step in range(count)))


def _in_digits(digits: str, number: int) -> str:
    return "".join(digits[int(digit)] for digit in str(number))


def _counted(digits: str, ten: str, number: int) -> str:
    """Twenty-one is two, ten, one."""
    if number >= 100:
        return _in_digits(digits, number)
    tens, units = divmod(number, 10)
    return (digits[tens] if tens > 1 else "") + (ten if tens else "") + (digits[units] if units else "")


def _ordinal(number: int) -> str:
    is_a_teen = number // 10 % 10 == 1
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(0 if is_a_teen else number % 10, "th")


def _in_words(number: int) -> str:
    if number >= 100:
        return str(number)
    return (_WORDS.get(number) or f"{_WORDS[number - number % 10]}-{_WORDS[number % 10]}").capitalize()


def _in_ordinal_words(number: int) -> str:
    if number >= 100:
        return _ordinal(number)
    words = _in_words(number).lower()
    ending = next(ending for ending in _ORDINAL_ENDINGS if words.endswith(ending))
    return (words.removesuffix(ending) + _ORDINAL_ENDINGS[ending]).capitalize()


# In the order of their numbers in a Word 97-2003 file, by [MS-OSHARED] 2.2.1.3.
FORMS: dict[str, Callable[[int], str]] = {
    "decimal": str,
    "upperRoman": lambda number: _summed(_ROMAN, number).upper(),
    "lowerRoman": partial(_summed, _ROMAN),
    "upperLetter": partial(_repeated, ascii_uppercase),
    "lowerLetter": partial(_repeated, ascii_lowercase),
    "ordinal": _ordinal,
    "cardinalText": _in_words,
    "ordinalText": _in_ordinal_words,
    "hex": "{:X}".format,
    "chicago": partial(_repeated, "*†‡§"),
    "ideographDigital": partial(_in_digits, _CHINESE),
    "japaneseCounting": partial(_counted, _CHINESE, "十"),
    "aiueo": partial(_listed, _KATAKANA),
    "iroha": partial(_listed, _IROHA),
    "decimalFullWidth": str,
    "decimalHalfWidth": str,
    "japaneseLegal": partial(_counted, "〇壱弐参四伍六七八九", "拾"),
    "japaneseDigitalTenThousand": partial(_in_digits, _CHINESE),
    "decimalEnclosedCircle": _from("①", 20),
    "decimalFullWidth2": str,
    "aiueoFullWidth": partial(_listed, _KATAKANA),
    "irohaFullWidth": partial(_listed, _IROHA),
    "decimalZero": "{:02}".format,
    "bullet": str,
    "ganada": partial(_listed, "가나다라마바사아자차카타파하"),
    "chosung": partial(_listed, "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    "decimalEnclosedFullstop": _from("⒈", 20),
    "decimalEnclosedParen": _from("⑴", 20),
    "decimalEnclosedCircleChinese": _from("①", 20),
    "ideographEnclosedCircle": _from("㈠", 10),
    "ideographTraditional": partial(_listed, "甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": partial(_listed, "子丑寅卯辰巳午未申酉戌亥"),
    "ideographZodiacTraditional": str,
    "taiwaneseCounting": partial(_counted, _CHINESE, "十"),
    "ideographLegalTraditional": partial(_counted, "零壹貳參肆伍陸柒捌玖", "拾"),
    "taiwaneseCountingThousand": partial(_counted, _CHINESE, "十"),
    "taiwaneseDigital": partial(_in_digits, _CHINESE),
    "chineseCounting": partial(_counted, _CHINESE, "十"),
    "chineseLegalSimplified": partial(_counted, "零壹贰叁肆伍陆柒捌玖", "拾"),
    "chineseCountingThousand": partial(_counted, _CHINESE, "十"),
    "unused": str,
    "koreanDigital": partial(_in_digits, _KOREAN),
    "koreanCounting": partial(_counted, _KOREAN, "십"),
    "koreanLegal": str,
    "koreanDigital2": partial(_in_digits, _CHINESE),
    "hebrew1": lambda number: _summed(_HEBREW, number).replace("יה", "טו").replace("יו", "טז"),
    "arabicAlpha": partial(_listed, "أبتثجحخدذرزسشصضطظعغفقكلمنهوي"),
    "hebrew2": partial(_listed, "".join(reversed(_HEBREW))),
    "arabicAbjad": partial(_listed, "ابجدهوزحطيكلمنسعفصقرشتثخذضظغ"),
    "hindiVowels": _from("क", 37),
    "hindiConsonants": str,
    "hindiNumbers": partial(_in_digits, "०१२३४५६७८९"),
    "hindiCounting": str,
    "thaiLetters": partial(_listed, "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ"),
    "thaiNumbers": partial(_in_digits, "๐๑๒๓๔๕๖๗๘๙"),
    "thaiCounting": str,
    "vietnameseCounting": str,
    "numberInDash": "- {} -".format,
    "russianLower": partial(_repeated, _RUSSIAN),
    "russianUpper": partial(_repeated, _RUSSIAN.upper()),
    # These have no number.
    "001": "{:03}".format,
    "0001": "{:04}".format,
    "α": partial(_repeated, "αβγδεζηθικλμνξοπρστυφχψω"),
    "a": partial(_carried, ascii_lowercase),
    "A": partial(_carried, ascii_uppercase),
}


def form_like(sample: str) -> str:
    """The form of a list that is described by its first numbers: "i", or "01, 02, 03, ..."."""
    beginning = [each.strip() for each in sample.translate(_FULL_WIDTH).split(",")]
    for count in (2, 1):  # a sample's second entry may be its tenth number
        fitting = [name for name in FORMS if [FORMS[name](1), FORMS[name](2)][:count] == beginning[:count]]
        if fitting:
            return min(fitting, key=lambda name: "Digital" in name)
    return "decimal"
