"""What is worth remembering of a run's events, however many there are."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from prespawn.core.events import (
    Answered,
    ApiError,
    Dropped,
    Event,
    Finished,
    Refused,
    Replied,
    Round,
    Spent,
    Started,
    Stop,
    Tokens,
    ToolCall,
    ToolResult,
    Trouble,
    Waiting,
)
from prespawn.core.failures import Failure, Outcome
from prespawn.core.files import FileType
from prespawn.core.secrets import as_evidence
from prespawn.core.task import Task
from prespawn.diagnosis.calls import CallLog, subject_of
from prespawn.diagnosis.suspects import Suspects
from prespawn.plugins.agent import Agent

_ERRORS_KEPT = 20
_DROPS_KEPT = 200
_TROUBLES_KEPT = 50
_REFUSAL_OF = {"pdf": "api-error-400-document", "image": "api-error-400-image"}


class Drop(NamedTuple):
    """Media that the provider refused, and that was taken out of the conversation."""

    modality: str
    failure: Failure  # its `path` is the file, where that is known
    order: int  # among the news of calls


class EventSummary:
    """`for_inputs` also keeps what tells whether the inputs were read."""

    def __init__(self, task: Task, file_types: Iterable[FileType], *, for_inputs: bool = False) -> None:
        self.calls = CallLog(task, for_inputs=for_inputs)
        self.suspects = Suspects(task, file_types)
        self.started: Started | None = None
        self.has_replied = False  # the model has answered a request
        self.rounds = 0
        self.answer: str | None = None
        self.cost: float | None = None
        self.tokens: Tokens | None = None
        self.drops: list[Drop] = []
        self.media_shown: set[str] = set()  # the modalities of media with no file
        self._media_before_round: frozenset[str] = frozenset()
        self._errors: deque[ApiError] = deque(maxlen=_ERRORS_KEPT)
        self._finished: Finished | None = None
        self._jobs: tuple[str, ...] = ()
        self._troubles: dict[str, None] = {}

    def note(self, event: Event, *, in_stream: bool) -> None:
        """A hook may report a result late, so only a result in the stream shows that an error was got over."""
        match event:
            case ToolCall():
                self._note_call(event, in_stream=in_stream)
            case ToolResult():
                self.calls.note_result(event)
                self._note_progress(in_stream=in_stream)
            case Round() | Replied(actor=None):
                self.rounds += 1
                self._media_before_round = frozenset(self.media_shown)
                self._note_progress(in_stream=in_stream)
            case Answered():
                self.answer = event.text.strip()
                if self.answer:
                    self.has_replied = True
                    self._errors.clear()
            case Refused():
                self.calls.note_refusal(event)
            case Dropped():
                failure_class = _REFUSAL_OF.get(event.modality, _REFUSAL_OF["pdf"])
                paths = self.suspects.of_drop(event, in_stream=in_stream)
                for path in paths or (None,):
                    self.note_drop(event.modality, Failure(failure_class, event.message, path=path))
            case Trouble() if len(self._troubles) < _TROUBLES_KEPT:
                self._troubles[as_evidence(event.message)] = None
            case ApiError():
                self._errors.append(event)
            case Started():
                self.started = event
            case Waiting():
                self._jobs = event.jobs
            case Finished():
                self._finished = event
            case Spent():
                self.cost = (self.cost or 0) + event.usd
            case Tokens():
                self.tokens = (self.tokens or Tokens(0, 0)) + event

    def note_drop(self, modality: str, failure: Failure) -> None:
        if len(self.drops) < _DROPS_KEPT:
            self.drops.append(Drop(modality, failure, self.calls.order))

    @property
    def has_finished(self) -> bool:
        """Whether the agent has said its last word, and done nothing since."""
        return self._finished is not None

    @property
    def media(self) -> frozenset[str]:
        """The modalities of what the model is known to have been sent."""
        return frozenset(self.suspects.modalities() | self.media_shown)

    @property
    def warnings(self) -> list[str]:
        """The trouble that the client has survived."""
        calls = [f"{each.call.tool} {subject_of(each.call)}" for each in self.calls.refusals.values()]
        refusals = [f"the client's own permissions refused {as_evidence(call, length=200)}" for call in calls]
        return [*self._troubles, *refusals]

    def outcome(
        self, exit_code: int, dialect: Agent | None, streams: tuple[Path, ...], *, is_hooked: bool = False
    ) -> Outcome:
        """`dialect` is the adapter that recognised the stream. With `is_hooked`, the client's hooks should be on."""
        shows_answers = dialect is None or dialect.reports_answers
        answer = self.answer if shows_answers else None
        shows_replies = bool(dialect and dialect.streams_calls) or (is_hooked and self.started is not None)
        has_started = self.has_replied or self.started is not None
        return Outcome(
            exit_code=exit_code,
            agent=dialect.name if dialect else None,
            errors=tuple(self._errors),
            finished=self._last_word(),
            answer=answer,
            expects_answer=dialect is not None and answer is not None,
            media=self.media,
            new_media=frozenset(self.suspects.modalities(self.rounds) | self.media_shown - self._media_before_round),
            has_started=has_started if has_started or is_hooked else None,
            has_replied=self.has_replied if self.has_replied or shows_replies else None,
            jobs=self._jobs,
            streams=streams,
            exits_with_status=dialect is not None and dialect.exits_with_status,
        )

    def _last_word(self) -> Finished | None:
        """A client whose sandbox is dead reports success all the same."""
        complaint = self.calls.dead_sandbox
        if complaint and not self._errors and (self._finished is None or self._finished.ok):
            return Finished(ok=False, cause=Stop("agent-setup", f"no command could run in the sandbox: {complaint}"))
        return self._finished

    def _note_call(self, call: ToolCall, *, in_stream: bool) -> None:
        """When the main agent calls a tool, nothing that it said before was its last word."""
        self.calls.note_call(call, in_stream=in_stream)
        self.suspects.note(call, self.rounds, in_stream=in_stream)
        if call.actor or call.attached:
            return
        self._note_progress(in_stream=True)
        if in_stream:
            self.answer = ""
        elif self.answer:
            self.answer = None  # hooks may not tell of the answer that follows

    def _note_progress(self, *, in_stream: bool) -> None:
        self.has_replied = True
        if in_stream:
            self._errors.clear()
            self._finished = None
