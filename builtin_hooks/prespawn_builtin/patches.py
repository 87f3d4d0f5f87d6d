"""The patch format of Codex's and OpenCode's editing tool."""

import re


def patched_files(patch: str) -> list[str]:
    """The files that a patch adds, changes, moves or deletes."""
    return re.findall(r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): +(\S(?:.*\S)?)", patch)
