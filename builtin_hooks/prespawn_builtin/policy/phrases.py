"""Phrases that the addendum and the denials share: quoted names, and what stands in for a file."""

import json
import os
import shutil
import sys
from collections.abc import Sequence

from prespawn import Context, Converted, Sidecar, printable, shell_word
from prespawn_builtin.ranges import numbered

WITHOUT_SEEING = (
    "Work on images with command-line tools that print text (`file`, `identify`, `tesseract`, a script), "
    "and say so if the task cannot be done without seeing one."
)
_LONGEST_NAME = 1024  # macOS's longest path; only a made-up name is cut
_PATHS_IN_FULL = 30
_LONGEST_REMARK = 300  # on what one sidecar lacks


def quoted(name: str) -> str:
    """`name` as a JSON string, which it cannot end, and in which it can neither open a tag nor hide characters."""
    if len(name) > _LONGEST_NAME:
        name = f"...{name[-_LONGEST_NAME:]}"
    return "".join(map(_escaped, json.dumps(name, ensure_ascii=False)))


def _escaped(character: str) -> str:
    if character.isprintable() and character not in "<>`":
        return character
    if character.isascii():
        return f"\\u{ord(character):04x}"
    return json.dumps(character)[1:-1]


def files_called(endings: Sequence[str]) -> str:
    """What a rule covers, such as ".lock, go.sum files"."""
    return f"{printable(', '.join(ending.removeprefix('/') for ending in endings))} files"


def stand_in(converted: Converted) -> str:
    """What was done to a file, and what to read in its place. It reads on from "it"."""
    parts = [printable(converted.summary)]
    if converted.sidecar:
        parts.append(f"read its text in {quoted(converted.sidecar.path)}{gaps(converted.sidecar)}")
    if converted.shown:
        verb = "view" if converted.sidecar else "read"
        parts.append(f"{verb} {_paths(converted.shown)}")
    if converted.withheld:
        parts.append(f"programs can use {quoted(converted.withheld[0])}")
    said = converted.sidecar.left_out if converted.sidecar else ()
    unsaid = [lack for lack in converted.lacks if lack not in said]
    if unsaid:
        parts.append(f"lost: {_brief(unsaid)}")
    return "; ".join(parts)


def _paths(paths: Sequence[str]) -> str:
    """Every request pays for them, so what many share is said once."""
    if len(paths) <= _PATHS_IN_FULL:
        return ", ".join(map(quoted, paths))
    start = paths[0]
    while not all(path.startswith(start) for path in paths):
        start = start.rpartition("-")[0]
    return f"{quoted(start)} followed by each of {', '.join(path.removeprefix(start) for path in paths)}"


def page_pictures(sidecar_path: str, context: Context) -> str:
    """How a model that has only a PDF's text can see one of its pages. It is empty for a model that cannot see."""
    if context.model.refuses("image") or context.opens.refuses("image"):
        return ""
    is_on_path = shutil.which("prespawn", path=context.env.get("PATH")) is not None
    program = "prespawn" if is_on_path else f"{shell_word(sys.executable)} -m prespawn"
    command = f"{program} convert FILE --pages N"
    remark = ""
    if context.task.password_env:  # a locked file's pages must be removed with its open copy
        command += f" --to {shell_word(os.path.dirname(sidecar_path))}"
        remark = " For a locked PDF, FILE is its open copy."
    return f"To see page N of a PDF, run `{command}` and view the picture whose path it prints.{remark}"


def no_text(sidecar: Sidecar) -> str:
    """What to say of a document that has none. It reads on from "it"."""
    if sidecar.members:
        return f"holds no text, only the files that {quoted(sidecar.path)} lists"
    if "left_out" in sidecar.facts and not any("scan" in phrase for phrase in sidecar.left_out):
        return f"holds no text{gaps(sidecar)}"
    return f"holds no text, so it is probably a scan{gaps(sidecar)}"


def gaps(sidecar: Sidecar) -> str:
    """A remark to follow a sidecar's name: what it lacks, and how to read it if it is long."""
    remarks = []
    pages = sidecar.pages_without_text
    if pages and sidecar.has_text:
        remarks.append(f"no text on {numbered('page', pages)}")
    if sidecar.left_out:
        remarks.append(f"left out: {_brief(sidecar.left_out)}")
    if sidecar.members:
        remarks.append("its end says where to read the files inside it")
    if "index_lines" in sidecar.facts:
        remarks.append(f"it is long, so start with the index in its first {sidecar.facts['index_lines']} lines")
    return f" ({'; '.join(remarks)})" if remarks else ""


def _brief(phrases: Sequence[str]) -> str:
    """The phrases may hold names that a document chose, so nothing in them may open a tag or hide characters."""
    shown: list[str] = []
    for phrase in phrases:
        if sum(map(len, shown)) + len(phrase) > _LONGEST_REMARK:
            shown.append("more that its first line names")
            break
        shown.append(phrase)
    return "".join(map(_escaped, "; ".join(shown)))
