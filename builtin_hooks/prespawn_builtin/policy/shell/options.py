"""Options and operands, told apart as getopt would."""

from collections.abc import Sequence

from msgspec import Struct

from prespawn_builtin.policy.shell.flow import Value


class Arguments(Struct):
    options: dict[str, str] = {}  # the last value of each; "" for a flag
    operands: list[Value] = []

    def has(self, names: str) -> bool:
        return self.value(names) is not None

    def value(self, names: str) -> str | None:
        return next((self.options[name] for name in names.split() if name in self.options), None)


def read_options(words: Sequence[Value], valued: str, *, suffixed: str = "", permute: bool = True) -> Arguments:
    """`valued` options take a value, and `suffixed` ones may have one attached.

    Without `permute` the first operand ends the options, as it does for a program that runs another.
    """
    takes_value, takes_suffix = valued.split(), suffixed.split()
    parsed = Arguments()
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
            parsed.options[text] = ""  # so that `has` can ask for one value
            parsed.options[name] = next(rest, Value("")).text if name in takes_value and not equals else value
        else:
            for end, letter in enumerate(text[1:], 2):
                name = f"-{letter}"
                parsed.options[name] = ""
                if name in takes_value:
                    parsed.options[name] = text[end:] or next(rest, Value("")).text
                if name in takes_value or name in takes_suffix:
                    break
    parsed.operands += rest
    return parsed
