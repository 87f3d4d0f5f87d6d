"""The patch format of Codex's and OpenCode's editing tool."""

import re


def patched_files(patch: str) -> list[str]:
    """The files that a patch adds, changes, moves or deletes."""
    names = re.findall(r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", patch)
    return [name.strip() for name in names]
