"""For clients that load JavaScript instead of running hooks: a script that hands their events to the gate."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from prespawn import printable, write_atomically
from prespawn_builtin.agents.kit.fields import texts
from prespawn_builtin.agents.kit.project_settings import is_resident, portable, refusal, remove_empty_folders
from prespawn_builtin.agents.kit.settings import HOOK_SECONDS, parse_leniently, read_text

_FIRST_LINE = "// Written by prespawn. `prespawn install` replaces this file, and `prespawn uninstall` removes it.\n"
_HEAD = f"{_FIRST_LINE}const settings = "


def gate_script(source: Path, gate: Sequence[str], **settings: object) -> str:
    """One module that needs no other file: the constant `settings`, the function `ask` of gate.js, then `source`."""
    constants = json.dumps({"gate": list(gate), "seconds": HOOK_SECONDS, **settings})
    parts = [path.read_text(encoding="utf-8") for path in (Path(__file__).with_name("gate.js"), source)]
    return "\n".join([f"{_HEAD}{constants};\n", *parts])


class ProjectScript(NamedTuple):
    """The file from which one client loads a project's script."""

    source: Path
    file: str
    next_step: str

    def install(self, root: Path, hook: Sequence[str], sidecars: Path) -> str:
        path = root / self.file
        script = gate_script(
            self.source, hook, installed=True, resident=is_resident(hook), sidecars=portable(sidecars, root)
        )
        if self._read(path) == script:
            return f"The hook is already in {printable(str(path))}. {self.next_step}"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, script.encode())
        except OSError as error:
            raise refusal(path, f"cannot be written ({error.strerror})") from error
        return f"Installed the hook in {printable(str(path))}. {self.next_step}"

    def installed_hook(self, root: Path) -> str | None:
        script = read_text(root / self.file) or ""
        if not script.startswith(_HEAD):
            return None
        settings = parse_leniently(script.removeprefix(_HEAD).partition(";\n")[0])
        return shlex.join(texts(settings.get("gate")))

    def uninstall(self, root: Path, sidecars: Path) -> str:
        path = root / self.file
        if self._read(path) is None:
            return f"No hook of prespawn's is in {printable(str(path))}."
        try:
            path.unlink()
        except OSError as error:
            raise refusal(path, f"cannot be removed ({error.strerror})") from error
        remove_empty_folders(root, self.file)
        return f"Removed the hook from {printable(str(path))}."

    def _read(self, path: Path) -> str | None:
        """Our script as it stands, or None if there is no file. Anyone else's file is refused."""
        if not path.exists():
            return None
        script = read_text(path) or ""
        if not script.startswith(_FIRST_LINE):
            raise refusal(path, "was not written by prespawn")
        return script
