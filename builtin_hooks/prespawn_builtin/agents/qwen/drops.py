"""After a 400, Qwen Code asks again without the media. Only its debug log says so."""

from collections.abc import Iterator
from pathlib import Path

from prespawn import Dropped, ToolCall
from prespawn_builtin.agents.kit.following import Follower

LOG_VARIABLE = "QWEN_DEBUG_LOG_FILE"
_RETRY = b"Media-bearing request rejected with 400"
_MESSAGE = "the provider refused a request with media (400), and Qwen Code asked again without it"


class Drops:
    """The log lies in `debug/`, beside the folder `projects/` that holds the transcript."""

    def __init__(self, transcript: Path) -> None:
        runtime = next((folder.parent for folder in transcript.parents if folder.name == "projects"), transcript.parent)
        self._log = Follower(str(runtime / "debug" / f"{transcript.stem}.txt"))
        self._modality = "image"
        self._is_known = False

    def note(self, call: ToolCall) -> None:
        if any(name.lower().endswith(".pdf") for name in call.reads):
            self._modality = "pdf"

    def new(self) -> Iterator[Dropped]:
        """The media stays in its history, so every later request is refused and sent again in the same way."""
        if not self._is_known and any(self._log.new_lines(_RETRY)):
            self._is_known = True
            yield Dropped(modality=self._modality, message=_MESSAGE)
