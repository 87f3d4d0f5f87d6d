"""What a sidecar lacks: in short phrases for its header, and in full for reports."""

import json
import re
from collections import defaultdict
from typing import Any

from prespawn_builtin.ranges import ranges

Location = int | str  # the number of a page or slide, or the name of a sheet

# Why a page has no text, said of one page and of several.
_REASONS = {
    "scan": ("is a scan", "are scans"),
    "picture only": ("is only a picture", "are only pictures"),
    "garbled": ("is in a font that cannot be decoded", "are in a font that cannot be decoded"),
    "damaged": ("is damaged", "are damaged"),
}
_MOST_NAMES = 5
_LONGEST_NAME = 60


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_in_text(name: str) -> str:
    """A name that a document chose. Any but the plainest is quoted, so that it cannot pass for prespawn's words."""
    name = name[:_LONGEST_NAME]
    return name if re.fullmatch(r"[\w.-]+", name) else json.dumps(name, ensure_ascii=False)


class Omissions:
    def __init__(self, unit: str | None) -> None:
        self._unit = unit
        self._things: dict[str, list[Location | None]] = defaultdict(list)
        self._pages: dict[str, list[int]] = defaultdict(list)
        self._attachments: list[str] = []
        self._remarks: list[str] = []

    def thing(self, noun: str, place: Location | None = None, count: int = 1) -> None:
        """Something that is counted, such as a "picture"."""
        if count:
            self._things[noun] += [place] * count

    def page(self, number: int, reason: str) -> None:
        """A page or slide that shows something, but has no text to give."""
        self._pages[reason].append(number)

    def attachment(self, name: str) -> None:
        self._attachments.append(name)

    def remark(self, phrase: str) -> None:
        if phrase not in self._remarks:
            self._remarks.append(phrase)

    @property
    def unread_pages(self) -> list[int]:
        return sorted(number for numbers in self._pages.values() for number in numbers)

    def phrases(self) -> list[str]:
        """Remarks come first, since they tell of the largest losses."""
        phrases = list(self._remarks)
        for noun, places in self._things.items():
            where = self._where(_distinct(places))
            phrases.append(counted(len(places), noun) + (f" ({where})" if where else ""))
        for reason, numbers in self._pages.items():
            of_one, of_several = _REASONS[reason]
            phrases.append(f"{self._where(list(numbers))} {of_one if len(numbers) == 1 else of_several}")
        if self._attachments:
            noun = "attachment" if len(self._attachments) == 1 else "attachments"
            phrases.append(f"the {noun} {_names(self._attachments)}")
        return phrases

    def facts(self) -> list[dict[str, Any]]:
        facts: list[dict[str, Any]] = [{"what": "other", "detail": remark} for remark in self._remarks]
        for noun, places in self._things.items():
            where = {f"{self._unit}s": _distinct(places)} if _distinct(places) else {}
            facts.append({"what": noun, "count": len(places), **where})
        for reason, numbers in self._pages.items():
            facts.append({"what": reason, "count": len(numbers), f"{self._unit}s": numbers})
        return facts + [{"what": "attachment", "name": name} for name in self._attachments]

    def _where(self, places: list[Location]) -> str:
        if not places:
            return ""
        unit = self._unit if len(places) == 1 else f"{self._unit}s"
        numbers = [place for place in places if isinstance(place, int)]
        return f"{unit} {ranges(numbers) if numbers else _names(list(map(str, places)))}"


def _distinct(places: list[Location | None]) -> list[Location]:
    return [place for place in dict.fromkeys(places) if place is not None]


def _names(names: list[str]) -> str:
    shown = ", ".join(map(name_in_text, names[:_MOST_NAMES]))
    rest = len(names) - _MOST_NAMES
    return f"{shown} and {rest:,} more" if rest > 0 else shown
