"""Telling a sub-agent's hook events from the main agent's, which Gemini CLI does not."""

DELEGATING_TOOL = "invoke_agent"


class Delegations:
    """Once the model is asked while a delegation is open, everything until its end is the sub-agent's."""

    def __init__(self) -> None:
        self._begun = self._open = 0
        self._underway = False

    def begin(self) -> None:
        self._begun += 1
        self._open += 1

    def actor(self, event: str, tool: str) -> str | None:
        """Whose event this is. To be asked about each, in order."""
        if event == "BeforeAgent":  # a new prompt; a delegation that the user cancelled has had no AfterTool
            self._open = 0
        elif event == "AfterTool" and tool == DELEGATING_TOOL:
            self._open = max(0, self._open - 1)
        self._underway = self._open > 0 and (self._underway or event == "BeforeModel")
        return f"sub-agent-{self._begun}" if self._underway and tool != DELEGATING_TOOL else None
