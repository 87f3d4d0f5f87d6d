"""Options and operands, told apart as getopt would."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from prespawn_builtin.policy.shell.flow import Value


class ParsedWords(Struct):
    options: list[tuple[str, str]] = []  # each with its value; "" for a flag
    operands: list[Value] = []

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def value(self, names: str) -> str | None:
        return next(reversed(self.values(names)), None)

    def values(self, names: str) -> list[str]:
        """A name may hold the one value that is wanted: `--binary-files=text`."""
        wanted = names.split()
        return [value for name, value in self.options if name in wanted or f"{name}={value}" in wanted]


def read_options(words: Sequence[Value], valued: str, *, suffixed: str = "", permute: bool = True) -> ParsedWords:
    """`valued` options take a value, and `suffixed` ones may have one attached.

    Without `permute` the first operand ends the options, as it does for a program that runs another.
    """
    takes_value, takes_suffix = valued.split(), suffixed.split()
    parsed = ParsedWords()
    rest = iter(words)
    for word in rest:
        text = word.text
        if text == "--":
            break
        if text == "-" or not text.startswith("-"):
            parsed.operands.append(word)
            if not permute:
                break
        elif text.startswith("--"):
            name, equals, value = text.partition("=")
            if name in takes_value and not equals:
                value = next_text(rest)
            parsed.options.append((name, value))
        else:
            for end, letter in enumerate(text[1:], 2):
                name = f"-{letter}"
                if name in takes_value:
                    parsed.options.append((name, text[end:] or next_text(rest)))
                    break
                parsed.options.append((name, ""))
                if name in takes_suffix:
                    break
    parsed.operands += rest
    return parsed


def next_text(words: Iterator[Value]) -> str:
    return next(words, Value("")).text
