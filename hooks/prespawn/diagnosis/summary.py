"""What is worth remembering of a run's events, however many there are."""

import os
from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from prespawn.core.events import Answered, ApiError, Dropped, Event, Finished, Round, Spent, ToolCall, ToolResult
from prespawn.core.failures import Outcome
from prespawn.core.files import FileType
from prespawn.core.task import Task
from prespawn.plugins.agent import Agent

_ERRORS_KEPT = 20
_READS_KEPT = 200
_COMMAND_CHARS_READ = 4096  # a longer command is mostly a script or a file's contents


class _Read(NamedTuple):
    round: int
    path: str
    modality: str
    certain: bool  # False when a shell command only names the file


class EventSummary:
    def __init__(self, task: Task, file_types: Iterable[FileType]) -> None:
        self._task = task
        self._errors: deque[ApiError] = deque(maxlen=_ERRORS_KEPT)
        self._finished: Finished | None = None
        self._answer: str | None = None
        self._reads: deque[_Read] = deque(maxlen=_READS_KEPT)
        self._media = {ending: kind.modality for kind in file_types if kind.modality for ending in kind.extensions}
        self._endings = tuple(self._media)
        self.denied: set[str] = set()  # a stream shows these calls as if they had run
        self.media_shown: set[str] = set()  # the modalities of media with no file
        self.rounds = 0
        self.cost: float | None = None
        self.dropped: dict[tuple[str, str | None], Dropped] = {}  # by modality and, where known, path

    def note(self, event: Event, *, in_stream: bool) -> None:
        """A hook may report a result late, so only a result in the stream shows that an error was got over."""
        if isinstance(event, ToolCall):
            self._note_reads(event)
            if not (event.actor or event.attached):
                self._note_work(in_stream=in_stream)
        elif isinstance(event, (Round, ToolResult)):
            if isinstance(event, Round):
                self.rounds += 1
            if in_stream:
                self._errors.clear()
                self._finished = None
        elif isinstance(event, Answered):
            self._answer = event.text.strip()
            if self._answer:
                self._errors.clear()
        elif isinstance(event, ApiError):
            self._errors.append(event)
        elif isinstance(event, Finished):
            self._finished = event
        elif isinstance(event, Spent):
            self.cost = (self.cost or 0) + event.usd
        elif isinstance(event, Dropped) and len(self.dropped) < _READS_KEPT:
            suspects = self.last_read([event.modality])
            self.dropped[event.modality, suspects[-1] if suspects else None] = event

    @property
    def media(self) -> frozenset[str]:
        """The modalities of what the model is known to have been sent."""
        read = (read.modality for read in self._reads if read.certain and read.path not in self.denied)
        return frozenset((*read, *self.media_shown))

    def last_read(self, modalities: Collection[str]) -> list[str]:
        """The files of these modalities that were read in the latest round that read any."""
        reads = [read for read in self._reads if read.modality in modalities and read.path not in self.denied]
        reads = [read for read in reads if read.certain] or reads
        return list(dict.fromkeys(read.path for read in reads if read.round == reads[-1].round))

    def outcome(
        self, exit_code: int, dialect: Agent | None, streams: tuple[Path, ...], *, must_answer: bool = False
    ) -> Outcome:
        """`dialect` is the adapter that recognised the stream. `must_answer` is for a known client's run."""
        shows_answers = dialect is None or dialect.reports_answers
        answer = self._answer if shows_answers else None
        return Outcome(
            exit_code=exit_code,
            agent=dialect.name if dialect else None,
            errors=tuple(self._errors),
            finished=self._finished,
            answer=answer,
            expects_answer=must_answer or (dialect is not None and answer is not None),
            media=self.media,
            streams=streams,
            exits_with_status=dialect is not None and dialect.exits_with_status,
        )

    def _note_work(self, *, in_stream: bool) -> None:
        """The main agent calls a tool, so nothing that it said before was its last word."""
        self._finished = None
        self._errors.clear()
        if in_stream:
            self._answer = ""
        elif self._answer:
            self._answer = None  # hooks may not tell of the answer that follows

    def _note_reads(self, call: ToolCall) -> None:
        named = [word.strip("\"'") for word in (call.command or "")[:_COMMAND_CHARS_READ].split()]
        for names, certain in ((call.reads, True), (named, False)):
            for name in names:
                if name.lower().endswith(self._endings):
                    modality = next(kind for ending, kind in self._media.items() if name.lower().endswith(ending))
                    self._reads.append(_Read(self.rounds, self.path_of(name, call), modality, certain))

    def path_of(self, name: str, call: ToolCall) -> str:
        task = self._task
        return task.display(os.path.normpath(os.path.join(task.workdir, call.cwd or "", name)))
