"""Which files a client's own permissions let the agent read unasked. Every doubt counts against a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.settings import read_text

EVERYTHING = "*"
_OUR_HOOK = re.compile(r"prespawn'? hook |gate/relay\.py")


class ReadRules(NamedTuple):
    folders: Sequence[str | Path] = ()  # that it may read in, besides the one that it works in
    refused: Sequence[str] = ()  # globs for what it refuses or asks about, wherever that lies

    def allow(self, path: Path, cwd: Path, home: Path) -> bool:
        real = path.resolve()
        folders = [cwd / re.sub(r"^~(?=/|$)", lambda _: str(home), str(folder)) for folder in (".", *self.folders)]
        if not any(real.is_relative_to(folder.resolve()) for folder in folders):
            return False
        return not any(_may_cover(glob, name, cwd, home) for glob in self.refused for name in {path, real})


def _may_cover(glob: str, path: Path, cwd: Path, home: Path) -> bool:
    """Clients anchor globs in many ways. Here one matches at any depth and in any case, so it errs towards too much."""
    glob = re.sub(r"^(~|\$HOME)(?=/)", lambda _: str(home), glob.strip())
    is_absolute = glob.startswith(("/", "../"))
    pattern = re.sub(r"\*\*/?|\{[^}]*\}|\\.", "*", re.sub(r"^(\.{0,2}/)+", "", glob)).rstrip("/").lower() or EVERYTHING
    inside = next((path.relative_to(top) for top in (cwd, cwd.resolve()) if path.is_relative_to(top)), None)
    # A glob such as `tmp/**` must not cover a whole project that lies below /tmp, unless it may start above that.
    name = f"/{path if is_absolute or inside is None or '/' in pattern.rstrip('/*') else inside}".lower()
    return fnmatchcase(name, f"*/{pattern}") or fnmatchcase(name, f"*/{pattern}/*")


def globs_in_rules(rules: Iterable[str], tools: Sequence[str]) -> Iterator[str]:
    """What rules such as `Read(./hr/**)` refuse to these tools. One text may hold several, with commas or spaces."""
    for listed in rules:
        for tool, glob in re.findall(r"([\w*]+)(?:\((.*?)\)(?=[\s,]|$))?", listed):
            if any(fnmatchcase(name.lower(), tool.lower()) for name in tools):
                yield glob or EVERYTHING


def globs_in_files(folders: Iterable[Path], *names: str) -> Iterator[str]:
    """The lines of ignore files. One that takes a match back is left out."""
    for folder in folders:
        for name in names:
            lines = (read_text(folder / name) or "").splitlines()
            yield from (line.lstrip("/") for line in lines if line.strip() and not line.startswith(("#", "!")))


def globs_for_hooks(layers: Iterable[Json], event: str, tools: Sequence[str]) -> Iterator[str]:
    """A hook of the user's own that is asked about these tools might refuse any file."""
    for settings in layers:
        for group in objects_in(object_at(settings, "hooks").get(event)):
            commands = [text(handler.get("command")) for handler in objects_in(group.get("hooks", [group]))]
            if not all(map(_OUR_HOOK.search, commands)) and _may_match(text(group.get("matcher")), tools):
                yield EVERYTHING


def _may_match(matcher: str, tools: Sequence[str]) -> bool:
    try:
        return any(re.search(matcher.replace(",", "|"), tool) for tool in tools)
    except re.error:  # such as "*"
        return True
