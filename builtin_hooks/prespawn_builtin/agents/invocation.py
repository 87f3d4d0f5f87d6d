"""One command that starts a client: what it says, and how to arm or resume it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from prespawn import Arming, Candidate, Launch
from prespawn_builtin.agents.arguments import Arguments, Grammar
from prespawn_builtin.agents.wrappers import unwrap


class Invocation(ABC):
    """Where a method has a namesake in `prespawn.Agent`, it answers that one."""

    grammar: ClassVar[Grammar]

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._unwrapped = unwrap(launch.command)
        self._head = launch.command[: self._unwrapped.program_end()]
        self.arguments = Arguments(self.grammar, launch.command[len(self._head) :])
        self.env = {name: value for name, value in (launch.env | self._unwrapped.variables).items() if value}

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def piped_text(self) -> str:
        return (self.launch.stdin or b"").decode(errors="replace")

    def folder(self, variable: str, default: Path) -> Path:
        return self.launch.cwd / self.env.get(variable, default)

    def with_arguments(self, words: Sequence[str], **variables: str) -> Launch:
        """The same launch, with these as the client's arguments and with more variables."""
        head = list(self._head)
        if (place := self._unwrapped.last_env) is not None:  # `env` may clear or replace what it inherits
            head[place:place] = [f"{name}={value}" for name, value in variables.items()]
        return replace(self.launch, command=(*head, *words), env=self.launch.env | variables)

    def going_on(self, words: Sequence[str]) -> Launch:
        """A launch that resumes a session: the first prompt must not be piped in again."""
        return replace(self.with_arguments(words), stdin=b"")

    @abstractmethod
    def model(self, name: str | None) -> Candidate: ...

    @abstractmethod
    def prompt(self) -> str: ...

    @abstractmethod
    def attachments(self) -> Sequence[str]: ...

    @abstractmethod
    def interactive(self) -> bool: ...

    @abstractmethod
    def obstacle(self) -> str | None: ...

    def takes_addendum(self) -> bool:
        """Whether `armed` gets the addendum to the main agent. If not, the hook at the session's start does."""
        return True

    @abstractmethod
    def armed(self, arming: Arming, addendum: str) -> Launch: ...

    def transcript(self, session_id: str) -> Path | None:
        """Where the session is kept, for when no hook has said."""
        return None

    def resumed(self, session_id: str, prompt: str) -> Launch | None:
        return None


def is_on(value: object) -> bool:
    """Whether a variable's value means yes."""
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def newest(folder: Path, pattern: str) -> Path | None:
    return max(folder.glob(pattern), key=lambda path: path.stat().st_mtime, default=None)


def from_git_root(folder: Path) -> list[Path]:
    """The folders from the root of the repository down to this one, or this one alone if it is in none."""
    upward = [folder, *folder.parents]
    depth = next((n for n, each in enumerate(upward) if os.path.exists(each / ".git")), 0)
    return upward[depth::-1]
