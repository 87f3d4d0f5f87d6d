"""Files that a client sends along with a prompt because the prompt says `@file`."""

import os
import re

# Neither Claude Code nor Gemini CLI inlines these, whatever they hold.
_BINARY = (".pdf", ".xlsx", ".xls", ".docx", ".doc", ".pptx", ".ppt", ".odt", ".ods", ".odp", ".bmp", ".tif", ".tiff")
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def sent_by_claude(prompt: str, cwd: str) -> tuple[str, ...]:
    """Images and text. For a PDF it sends only a pointer, and the Read that follows is gated."""
    mentions = re.findall(r'(?:^|\s)@(?:"([^"\n]+)"|(\S*\w))', prompt)
    paths = dict.fromkeys(os.path.expanduser((quoted or bare).partition("#")[0]) for quoted, bare in mentions)
    return tuple(path for path in paths if _is_text(path, cwd) or _is_image(path, cwd))


def sent_by_gemini(prompt: str, cwd: str) -> tuple[str, ...]:
    """Text alone."""
    mentions = re.findall(r"""(?<!\\)@(?:"([^"\n]+)"|((?:\\.|[^\s,;!?()\[\]{}"'`\\])+))""", prompt)
    paths = dict.fromkeys(quoted or re.sub(r"\\(.)", r"\1", bare.rstrip(".")) for quoted, bare in mentions)
    return tuple(path for path in paths if _is_text(path, cwd))


def inlined_by_gemini(prompt: str) -> tuple[str, ...]:
    """By the time that its hook sees a prompt, Gemini CLI has put each file under a heading."""
    contents = prompt.partition("\n--- Content from referenced files ---")[2]
    return tuple(re.findall(r"(?m)^Content from @(.+):$", contents))


def _is_image(path: str, cwd: str) -> bool:
    return path.lower().endswith(_IMAGES) and os.path.isfile(os.path.join(cwd, path))


def _is_text(path: str, cwd: str) -> bool:
    located = os.path.join(cwd, path)
    if path.lower().endswith(_BINARY + _IMAGES) or not os.path.isfile(located):
        return False
    try:
        with open(located, "rb") as file:
            return b"\0" not in file.read(4096)
    except OSError:
        return False
