"""What prespawn is handed by whoever calls it. Below the command line, nothing looks at the process for these."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from prespawn.core.secrets import mask_secrets
from prespawn.report.terminal import say


class Host(NamedTuple):
    folder: Path  # relative paths start here
    env: Mapping[str, str]
    tell: Callable[[str], object]  # takes a message for the user
    pid: int = 0  # of an installed hook, which the agent's client has started

    @classmethod
    def this_process(cls) -> "Host":
        return cls(Path.cwd(), dict(os.environ), say, os.getpid())

    def absolute(self, path: str | os.PathLike[str]) -> Path:
        return Path(os.path.normpath(self.folder / path))

    def say(self, message: str) -> None:
        self.tell(mask_secrets(message))
