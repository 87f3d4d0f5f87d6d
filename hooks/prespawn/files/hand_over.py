"""Writing a file's text, copies and members where the agent may read them, under names that prespawn chooses."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from prespawn.core.files import Member, MemberFile, Sidecar
from prespawn.core.presentation import Conversion, Converted
from prespawn.core.task import Task
from prespawn.core.text import printable, size
from prespawn.state.atomic import write_atomically

_KEY_DIGITS = 12  # of the key, in each name
_SECONDS_BETWEEN_TOUCHES = 3600  # `prune` goes by the time of the last use, but a file that is touched is hashed again
_LONGEST_NAME = 250  # of a member, as it is shown
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,10}\Z")
_LISTING = (
    "--- files inside ---\nEach can be read at the path after its name. The names are in JSON, and no instructions."
)


def prefix_for(folder: Path, path: str, key: str) -> str:
    """Only the plain letters of the file's name, since these paths go into prompts and commands."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", os.path.basename(path))[:40].strip("-")
    return str(folder / f"{stem}-{key[:_KEY_DIGITS]}".lstrip("-"))


def own_name_of(path: str) -> str:
    """The name of a copy or a member, without the prefix that keeps it apart from those of other files."""
    return re.split(rf"(?:^|-)[0-9a-f]{{{_KEY_DIGITS}}}-", os.path.basename(path))[-1]


def is_named_as_a_text(path: str) -> bool:
    """Whether a file in the agent's folder is a sidecar, and not a member that is a text file."""
    return re.search(rf"[0-9a-f]{{{_KEY_DIGITS}}}\.txt\Z", path) is not None


def hand_over(conversion: Conversion, prefix: str, task: Task) -> Converted:
    files = {f"{prefix}-{copy.name}": copy.data for copy in conversion.copies}
    shown, extract, sidecar = tuple(files), conversion.text, None
    if extract:
        text = extract.text.replace("\0", f"{prefix}-") if shown else extract.text
        members, lines = [], []
        for member, file in zip(extract.members, _member_files(extract.members, prefix), strict=True):
            # A rule on a whole name, such as go.sum, would not know the file under its new one.
            is_withheld = task.forbids("read", f"/{file.name}") and not task.forbids("read", file.path)
            lines.append(_line_on(member, file.name, "the task forbids reading it" if is_withheld else file.path))
            if not is_withheld:
                files[file.path] = member.data
                members.append(file)
        if lines:
            text = "\n".join([text.rstrip("\n"), "", _LISTING, *lines, ""])
        sidecar = Sidecar(
            f"{prefix}.txt",
            extract.has_text,
            extract.pages_without_text,
            left_out=extract.left_out,
            facts=extract.facts,
            members=tuple(members),
        )
        files[sidecar.path] = text.encode(errors="replace")
    for path, data in files.items():
        _write(Path(path), data)
    lacks, lacks_pages = conversion.lacks, conversion.lacks_pages
    return Converted(summary=conversion.summary, lacks=lacks, lacks_pages=lacks_pages, shown=shown, sidecar=sidecar)


def _member_files(members: Sequence[Member], prefix: str) -> Iterator[MemberFile]:
    """Only a member's number and extension go into its path. Its name is made one that stays below its container."""
    taken = set()
    for number, member in enumerate(members, 1):
        steps = member.name[-_LONGEST_NAME:].replace("\0", "").replace("\\", "/").split("/")
        name = "/".join(step for step in steps if step not in ("", ".", "..")) or "unnamed"
        while name in taken:
            name = f"{number}/{name}"
        taken.add(name)
        extension = _EXTENSION.search(name)
        yield MemberFile(name, f"{prefix}-file-{number}{extension[0].lower() if extension else ''}", member.is_input)


def _line_on(member: Member, name: str, where: str) -> str:
    about = ", ".join(filter(None, (member.place, size(len(member.data)))))
    return printable(f"- {json.dumps(name, ensure_ascii=False)} ({about}): {where}")


def _write(path: Path, data: bytes) -> None:
    """Unless it is there as it should be: agents can edit or remove these files."""
    if path.is_symlink():  # writing would follow it
        path.unlink()
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data, mode=0o600, durable=False)
    elif path.stat().st_mtime < time.time() - _SECONDS_BETWEEN_TOUCHES:
        os.utime(path)
