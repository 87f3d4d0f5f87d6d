"""What the adapters for known clients share: each hands questions about a command to its own Invocation."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from prespawn import ToolCall
from prespawn_builtin.agents.hooked import HookedAgent

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from pathlib import Path

    from prespawn import Arming, Candidate, Launch
    from prespawn_builtin.agents.invocation import Invocation
    from prespawn_builtin.agents.project_settings import ProjectSettings

# Far more than a model calls at once. It bounds the memory for a stream whose calls get no results.
_MOST_OPEN_CALLS = 1000


class Client(HookedAgent):
    confirms_start = True
    programs: ClassVar[tuple[str, ...]]  # its executables and npm packages

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._open_calls: dict[str | None, ToolCall] = {}

    def invocation(self, launch: Launch) -> Invocation:
        """Import the client's subclass here, not above: `prespawn hook` loads every adapter for every tool call."""
        raise NotImplementedError

    @classmethod
    def project_settings(cls) -> ProjectSettings | None:
        """Where a project can install the hook, if anywhere."""
        return None

    @classmethod
    def install(cls, root: Path, hook: Sequence[str], sidecars: Path) -> str:
        if settings := cls.project_settings():
            return settings.install(root, hook, sidecars)
        return super().install(root, hook, sidecars)

    @classmethod
    def uninstall(cls, root: Path, sidecars: Path) -> str:
        if settings := cls.project_settings():
            return settings.uninstall(root, sidecars)
        return super().uninstall(root, sidecars)

    @classmethod
    def runs(cls, command: Sequence[str]) -> bool:
        from prespawn_builtin.agents.wrappers import unwrap

        return unwrap(command).runs(cls.programs)

    def model(self, launch: Launch, name: str | None) -> Candidate:
        return self.invocation(launch).model(name)

    def prompt(self, launch: Launch) -> str:
        return self.invocation(launch).prompt()

    def attachments(self, launch: Launch) -> Iterable[str]:
        return self.invocation(launch).attachments()

    def interactive(self, launch: Launch) -> bool | None:
        return self.invocation(launch).interactive()

    def obstacle(self, launch: Launch) -> str | None:
        return self.invocation(launch).obstacle()

    def arm(self, launch: Launch, arming: Arming) -> Launch:
        invocation = self.invocation(launch)
        addendum = "" if arming.addendum_sent else self.addendum
        self.addendum_in_prompt = arming.addendum_sent or invocation.takes_addendum()
        arming.sidecars.mkdir(parents=True, exist_ok=True)  # clients ignore or refuse a folder that is not there yet
        return invocation.armed(arming, addendum)

    def transcript(self, launch: Launch) -> Path | None:
        if self.transcript_path and self.transcript_path.is_file():
            return self.transcript_path
        return self.invocation(launch).transcript(self.session_id) if self.session_id else None

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        return self.invocation(launch).resumed(self.session_id, prompt) if self.session_id else None

    def open_call(self, call: ToolCall) -> ToolCall:
        """Keep a call until its result comes, which gives only its id."""
        if len(self._open_calls) >= _MOST_OPEN_CALLS:
            self._open_calls.clear()
        self._open_calls[call.id] = call
        return call

    def close_call(self, call_id: str) -> ToolCall | None:
        return self._open_calls.pop(call_id or None, None)
