"""Copilot CLI under `--acp`, where it passes its own notices off as the model's words."""

from collections.abc import Iterator

from prespawn import Event
from prespawn_builtin.agents.kit.acp import Acp
from prespawn_builtin.agents.kit.fields import Json


class CopilotAcp(Acp):
    def end_turn(self, result: Json, error: Json) -> Iterator[Event]:
        """A failed turn ends as any other does, after one piece that holds the whole error."""
        if not error and self.last_piece.startswith("Error: "):
            error = {"message": self.last_piece}
        return super().end_turn(result, error)
