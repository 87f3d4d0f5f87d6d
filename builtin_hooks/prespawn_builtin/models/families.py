"""What a model's name alone tells, by the rules in families.txt."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from prespawn import canonical_model_name

Version = tuple[int, int]

_INPUTS = {"text": ("text",), "image": ("text", "image"), "pdf": ("text", "image", "pdf"), "?": None}
_ANY_MINOR = 999
_NUMBER = r"(?:[kmorv]|opus|sonnet|haiku|small)?(\d\d?)(?:\.(\d\d?))?(?:\.\d+)?(?:[nov]|vl)?"
# Words by which a fine-tune says that it has added images to a text-only model, and words that only hint at it.
_SIGN_OF_VISION = re.compile(r"(?:\w*llava\w*|\w*vlm?|vila|vision|visual|multimodal|idefics|joycaption)[\d.]*")
_HINT_OF_VISION = re.compile(r"v|mm|vit|clip|siglip\d?|ocr|omni")


class Family(NamedTuple):
    description: str
    input: tuple[str, ...]
    maker: str | None = None
    context_tokens: int | None = None

    @property
    def is_proprietary(self) -> bool:
        """Whether only its maker and their resellers can run it. The rules give PDFs to such models alone."""
        return "pdf" in self.input


class _FamilyRule(NamedTuple):
    versions: str
    variant: str
    input: str
    maker: str | None = None
    context_tokens: str | None = None

    def fits(self, name: str, version: Version | None) -> bool:
        return _in_range(version, self.versions) and (
            self.variant == "*" or re.search(rf"(?<![^-])(?:{self.variant})(?![^-])", name) is not None
        )


def family_of(name: str) -> Family | None:
    """None when no rule knows the name."""
    name = canonical_model_name(name)
    family = _by_rules(name)
    if family and "image" in family.input:
        return family
    words = name.split("-")
    for word in words:
        if _SIGN_OF_VISION.fullmatch(word):
            return Family(f'the "{word}" in its name', ("text", "image"))
    if any(_HINT_OF_VISION.fullmatch(word) for word in words):
        return None
    return family


def _by_rules(name: str) -> Family | None:
    words = name.split("-")
    rules = _rules()
    for place, word in enumerate(words):
        family = re.split(r"\d", word, maxsplit=1)[0]
        if family not in rules:
            continue
        version = _version([word.removeprefix(family), *words[place + 1 :]])
        for rule in rules["*"] + rules[family]:
            if rule.fits(name, version):
                return _apply(rule, family, version)
        break
    return None


def _apply(rule: _FamilyRule, family: str, version: Version | None) -> Family | None:
    takes = _INPUTS[rule.input]
    if takes is None:
        return None
    number = "" if version is None else " {}.{}".format(*version).removesuffix(".0")
    return Family(f"the rules for {family}{number}", takes, rule.maker, int(rule.context_tokens or 0) or None)


@cache
def _rules() -> dict[str, list[_FamilyRule]]:
    rules: dict[str, list[_FamilyRule]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            family, *columns = line.split()
            rules.setdefault(family, []).append(_FamilyRule(*columns))
    return rules


def _version(words: Sequence[str]) -> Version | None:
    """The first number that is not a size (`7b`) or a date (`2507`): `4o`, `k2.5`, `v3`, `small3.2`."""
    for word in words:
        found = re.fullmatch(_NUMBER, word)
        if found:
            major, minor = found.groups()
            if minor is None and int(major) > 20 and "0" not in major:
                major, minor = major[0], major[1]  # where a name may hold no dot: Azure's gpt-35-turbo
            return int(major), int(minor or 0)
        if re.match(r"\d+(?:x\d+)?b|\d{4}", word):
            break  # numbers after these are the revisions of a fine-tune
    return None


def _in_range(version: Version | None, versions: str) -> bool:
    if versions == "*":
        return True
    if version is None:
        return versions == "-"
    if versions == "-":
        return False
    low, high = versions.split("..")
    return _bound(low or "0", 0) <= version and (not high or version <= _bound(high, _ANY_MINOR))


def _bound(text: str, default_minor: int) -> Version:
    major, _, minor = text.partition(".")
    return int(major), int(minor or default_minor)
