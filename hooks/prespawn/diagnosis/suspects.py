"""Which files a provider's refusal is about. Its error seldom says, so they are the ones that were sent last."""

import os
from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from prespawn.core.events import Dropped, ToolCall
from prespawn.core.files import FileType
from prespawn.core.task import Task
from prespawn.diagnosis.openings import opening_of

_READS_KEPT = 200
_COMMAND_CHARS_READ = 4096  # a longer command is mostly a script or a file's contents


class _Read(NamedTuple):
    round: int
    call: ToolCall
    path: str | None  # None for a tool that may return media with no file, such as a screenshot
    modality: str | None
    certain: bool  # False when a shell command only names the file

    @property
    def batch(self) -> object:
        return self.call.actor, self.call.batch or self.round


class Suspects:
    """The hooks and the stream each have their own list, since one may be ahead of the other."""

    def __init__(self, task: Task, file_types: Iterable[FileType]) -> None:
        self.denied: set[str] = set()  # a stream shows these calls as if they had run
        self._task = task
        self._media = {ending: kind.modality for kind in file_types if kind.modality for ending in kind.extensions}
        self._endings = tuple(self._media)
        self._by_hooks: deque[_Read] = deque(maxlen=_READS_KEPT)
        self._in_stream: deque[_Read] = deque(maxlen=_READS_KEPT)
        self._is_hooked = False

    def note(self, call: ToolCall, rounds: int, *, in_stream: bool) -> None:
        self._is_hooked |= not (in_stream or call.attached)
        reads = self._reads_of(call, rounds)
        if in_stream or call.attached:
            self._in_stream += reads
        if not in_stream:
            self._by_hooks += reads

    def modalities(self, since_round: int = 0) -> set[str]:
        """Of the files that the model is known to have been sent."""
        reads = [read for read in self._reads if read.certain and read.round >= since_round]
        return {read.modality for read in reads if read.modality and read.path not in self.denied}

    def last_read(self, modalities: Collection[str]) -> list[str]:
        """The files of these modalities in the latest batch of calls that may have brought such media."""
        return [read.path for read in self._last_batch(self._reads, modalities) if read.path]

    def has_other_source(self, modalities: Collection[str]) -> bool:
        """Whether that batch has a tool that may return media with no file."""
        return any(read.path is None for read in self._last_batch(self._reads, modalities))

    def of_drop(self, dropped: Dropped, *, in_stream: bool) -> list[str]:
        """A client drops all that the last batch has brought of that modality. It may send a PDF's pages as images."""
        reads = [read for read in (self._in_stream if in_stream else self._reads) if read.call.actor == dropped.actor]
        batch = self._last_batch(reads, (dropped.modality, "pdf"))
        return [
            read.path for read in [each for each in batch if each.modality == dropped.modality] or batch if read.path
        ]

    def calls_that_read(self, paths: Collection[str]) -> set[str]:
        """The ids of those calls."""
        return {read.call.id for read in self._reads if read.path in paths and read.certain and read.call.id}

    def path_of(self, name: str, call: ToolCall) -> str:
        task = self._task
        return task.display(os.path.normpath(os.path.join(task.workdir, call.cwd or "", os.path.expanduser(name))))

    @property
    def _reads(self) -> deque[_Read]:
        return self._by_hooks if self._is_hooked else self._in_stream

    def _last_batch(self, reads: Iterable[_Read], modalities: Collection[str]) -> list[_Read]:
        """Each file once. A command that names a file counts only if no tool has read one."""
        reads = [read for read in reads if read.modality in (*modalities, None) and read.path not in self.denied]
        if any(read.certain and read.path for read in reads):
            reads = [read for read in reads if read.certain]
        return list({read.path: read for read in reads if read.batch == reads[-1].batch}.values())

    def _reads_of(self, call: ToolCall, rounds: int) -> list[_Read]:
        if call.command is None and not (call.reads or call.writes):
            is_unknown = opening_of(call, "", self._task.tools).scope == "any"
            return [_Read(rounds, call, None, None, certain=True)] if is_unknown else []
        named = [word.strip("\"'") for word in (call.command or "")[:_COMMAND_CHARS_READ].split()]
        reads = []
        for names, certain in ((call.reads, True), (named, False)):
            for name in names:
                if name.lower().endswith(self._endings):
                    modality = next(kind for ending, kind in self._media.items() if name.lower().endswith(ending))
                    reads.append(_Read(rounds, call, self.path_of(name, call), modality, certain))
        return reads
