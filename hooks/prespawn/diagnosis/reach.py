"""How each input reached the model in one attempt, by the record of its calls and of the media that was screened."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.files import InputFile, Reached
from prespawn.core.records import Attempt
from prespawn.diagnosis.calls import Entry
from prespawn.diagnosis.openings import Opening
from prespawn.diagnosis.summary import Drop, EventSummary
from prespawn.plugins.agent import Agent
from prespawn.preflight.session import Session

WAYS: tuple[Reached, ...] = ("original", "copy", "text")  # the fullest first
# Clients put these in the prompt by themselves.
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", "SKILL.md", "copilot-instructions.md")

_Call = tuple[Opening, Entry]


class Sight(NamedTuple):
    """How much was seen of what went to the model. Only with all of it is "nothing opened this file" a proof."""

    is_whole: bool = False
    apart_from: Collection[str] = ()  # the modalities that may have gone unseen all the same

    @classmethod
    def of_stream(cls, dialect: Agent | None) -> "Sight":
        return cls(dialect.streams_calls, dialect.unseen_in_stream) if dialect else cls()


class Evidence(NamedTuple):
    """What an attempt has left, to judge it by."""

    summary: EventSummary
    delivered: Mapping[str, Collection[Reached]]  # by a digest of screened media: how it was passed on
    sight: Sight
    earlier: Sequence[Attempt]  # at the same task, the latest first


class Arrival(NamedTuple):
    """How one input got to the model. If it did not, there may be a cause."""

    file: InputFile
    drop: Drop | None = None  # the provider refused it
    obstacle: Entry | None = None  # the agent tried to read it, in vain


def arrivals(session: Session, attempt: Attempt, evidence: Evidence, in_prompt: Collection[str]) -> list[Arrival]:
    """`in_prompt` are the inputs that may have gone out with the prompt."""
    tracer = _Tracer(session, attempt, evidence, in_prompt)
    arrived = {file.path: tracer.trace(file) for file in attempt.inputs}
    for file in reversed(attempt.inputs):  # members follow their container
        container = arrived.get(file.container or "")
        if container:
            arrived[container.file.path] = _with_member(container, arrived[file.path].file)
    return list(arrived.values())


def _with_member(container: Arrival, member: InputFile) -> Arrival:
    """An archive is nothing but its members. Of a mail or a document, a member may be all that matters."""
    if container.file.reached in WAYS or container.drop or member.reached == "no":
        return container
    is_copy = container.file.kind == "archive" and member.reached in WAYS
    return Arrival(_as(container.file, "copy" if is_copy else "unknown"))


def is_asked_for(file: InputFile) -> bool:
    is_named = file.origin == "description" or bool(file.container)
    return file.origin == "attachment" or (file.must_read is True and is_named)


def is_only_mentioned(file: InputFile) -> bool:
    return file.origin == "folder" or (file.origin == "description" and file.must_read is False)


class _VagueCalls:
    """The calls that may have opened more than they show, summed up once for all the inputs."""

    def __init__(self, calls: Sequence[_Call]) -> None:
        self.stopped = [
            (opening, entry) for opening, entry in calls if opening.scope == "any" and not entry.may_have_run
        ]
        ran = [(opening, entry) for opening, entry in calls if entry.may_have_run]
        self.words = "\n".join(opening.words for opening, _ in ran)
        self.words_of_readers = "\n".join(opening.words for opening, _ in ran if opening.scope != "named")
        self.last_of_any = self.last_of_text = 0  # the order of the last that may have opened any file, or any text
        for opening, entry in ran:
            if opening.scope != "named":
                self.last_of_text = max(self.last_of_text, entry.order)
            if opening.scope in ("any", "delegate") or (opening.scope == "text" and "sidecars" in opening.words):
                self.last_of_any = max(self.last_of_any, entry.order)


class _Tracer:
    def __init__(self, session: Session, attempt: Attempt, evidence: Evidence, in_prompt: Collection[str]) -> None:
        self._session, self._evidence, self._log = session, evidence, evidence.summary.calls
        self._in_prompt = frozenset(in_prompt)
        self._known = {path for file in attempt.inputs for path in self._forms(file)}
        self._showing: dict[str, list[_Call]] = defaultdict(list)  # by a file's real path
        self._others_by_size: dict[int | None, list[tuple[str, _Call]]] = defaultdict(list)
        self._absent_by_name: dict[str, list[_Call]] = defaultdict(list)
        self._vague = _VagueCalls([vague for call in self._log.entries.items() for vague in self._index(call)])
        self._drops: dict[str, list[Drop]] = defaultdict(list)
        for drop in evidence.summary.drops:
            self._drops[self._real(drop.failure.path or "")].append(drop)
        self._inherited = _reached_in([each for each in evidence.earlier if _goes_on_from(attempt, each)][:1])
        # An agent that reads anything may be reading the notes that an earlier attempt made of an input.
        has_read = any(opening.shown and entry.successes for opening, entry in self._log.entries.items())
        self._read_before = _reached_in(evidence.earlier) if has_read else {}

    def trace(self, file: InputFile) -> Arrival:
        forms = self._forms(file)
        drops = [drop for path in forms for drop in self._drops.get(path, ())]
        inherited = None if drops else self._inherited.get((file.path, file.sha256))
        ways = {inherited, *(way for path, how in forms.items() for way in self._ways(file, path, how))}
        best = next((way for way in WAYS if way in ways), None)
        if best:
            return Arrival(_as(file, best))
        obstacle = self._obstacle(file, forms)
        setbacks = [each.order for each in (*drops, obstacle) if each]
        if "unknown" in ways or self._may_have_opened(file, forms, min(setbacks, default=0), bool(drops)):
            return Arrival(_as(file, "unknown"))
        if not setbacks and self._may_have_gone_unseen(file):
            return Arrival(_as(file, "unknown"))
        return Arrival(_as(file, "no"), drops[-1] if drops else None, obstacle)

    def _index(self, call: _Call) -> Iterator[_Call]:
        """File it under what it shows, and yield it if it may have opened more."""
        opening, entry = call
        if opening.scope is not None and not (opening.scope == "delegate" and self._log.shows_sub_agents):
            yield call
        for path in map(self._real, opening.shown):
            if path in self._known:
                self._showing[path].append(call)
            elif _is_in_cache(path):  # made since the check
                yield Opening(scope="any"), entry
            elif (size := _size_of(path)) is not None:
                self._others_by_size[size].append((path, call))
            else:
                self._absent_by_name[os.path.basename(path)].append(call)

    def _forms(self, file: InputFile) -> dict[str, Reached]:
        """The real paths of the file and of all that stands in for it."""
        forms: dict[str, Reached] = {self._real(copy): "copy" for copy in file.copies}
        if file.sidecar:
            forms[self._real(file.sidecar)] = "text"
        if file.container and len(file.copies) == 1 and self._digest(file.copies[0]) == file.sha256:
            forms[self._real(file.copies[0])] = "original"  # a member has no other place on disk
        return forms | {self._real(file.path): "original"}

    def _calls_on(self, path: str) -> list[_Call]:
        """The same bytes elsewhere count too, as in a worktree. So does its name in a path that is not on this disk."""
        calls = list(self._showing.get(path, ()))
        for other, call in self._others_by_size.get(_size_of(path), ()):
            if self._digest(other) == self._digest(path):
                calls.append(call)
        return calls + [call for call in self._absent_by_name.get(os.path.basename(path), ()) if call[1].successes]

    def _ways(self, file: InputFile, path: str, how: Reached) -> Collection[Reached]:
        """How one form of a file has arrived. Screening knows best, since it may have put text in its place."""
        drops = self._drops.get(path, ())
        screened = set(self._evidence.delivered.get(file.sha256, ())) if file.sha256 and how == "original" else set()
        if screened and not (drops and screened == {"original"}):
            return screened - {"original"} if drops else screened
        calls = self._calls_on(path)
        successes = sum(entry.successes for opening, entry in calls if self._is_legible(path, opening))
        if successes > sum(drop.order > 0 for drop in drops):  # a drop before any call is an earlier attempt's
            return [how]
        for opening, entry in calls:
            has_half_failed = opening.is_command and entry.fate == "failed"
            is_illegible = entry.successes and not self._is_legible(path, opening)
            if is_illegible or has_half_failed or (entry.fate == "open" and not drops):
                return ["unknown"]
        return []

    def _is_legible(self, path: str, opening: Opening) -> bool:
        """Whether such a call gives the model more than raw bytes."""
        modality = self._modality(path)
        if modality == "text":
            return True
        return modality is not None and not opening.is_command and not self._session.opens.refuses(modality)

    def _modality(self, path: str) -> str | None:
        """None for a binary format that no model takes."""
        file_type = self._session.file_type(path)
        if file_type and file_type.modality in ("image", "pdf", "audio", "video"):
            return file_type.modality
        return None if file_type and file_type.opaque else "text"

    def _obstacle(self, file: InputFile, forms: Collection[str]) -> Entry | None:
        """The call that failed to read it. One that the client refused comes first, since a setting can cure that."""
        tried = [entry for path in forms for _, entry in self._calls_on(path)]
        if is_asked_for(file):
            tried += [entry for opening, entry in self._vague.stopped if _names(opening.words, forms)]
        failed = [entry for entry in tried if entry.fate not in ("open", "ok")]
        return min(failed, key=lambda entry: (entry.fate != "refused", entry.order), default=None)

    def _may_have_opened(self, file: InputFile, forms: Collection[str], since: int, was_dropped: bool) -> bool:
        """What ran before a read that failed was not in its place, unless it names the file.

        Once the provider has refused a file, a call that only writes, measures or commits it makes up for nothing.
        """
        is_within_a_search = self._modality(file.path) == "text" or (file.sidecar and not _is_in_cache(file.sidecar))
        latest = self._vague.last_of_text if is_within_a_search else self._vague.last_of_any
        return latest > since or _names(self._vague.words_of_readers if was_dropped else self._vague.words, forms)

    def _may_have_gone_unseen(self, file: InputFile) -> bool:
        sight = self._evidence.sight
        if not (sight.is_whole and self._log.is_whole) or file.path in self._in_prompt:
            return True
        if any(self._modality(path) in sight.apart_from for path in (file.path, *file.copies)):
            return True
        return os.path.basename(file.path) in _INSTRUCTIONS or (file.path, file.sha256) in self._read_before

    def _digest(self, path: str) -> str | None:
        return self._session.inspector.identify(path).contents.sha256

    def _real(self, path: str) -> str:
        return os.path.realpath(self._session.task.workdir / path)


def _is_in_cache(path: str) -> bool:
    """Whether it lies where texts and copies go, unless `--sidecar-dir` says otherwise."""
    return os.path.basename(os.path.dirname(os.path.dirname(path))) == "sidecars"


def _size_of(path: str) -> int | None:
    return os.path.getsize(path) if os.path.isfile(path) else None


def _names(words: str, paths: Collection[str]) -> bool:
    return any(os.path.basename(path) in words for path in paths)


def _goes_on_from(attempt: Attempt, earlier: Attempt) -> bool:
    return attempt.resumed or (attempt.session_id is not None and attempt.session_id == earlier.session_id)


def _reached_in(attempts: Sequence[Attempt]) -> dict[tuple[str, str | None], Reached]:
    files = [file for attempt in reversed(attempts) for file in attempt.inputs]
    return {(file.path, file.sha256): file.reached for file in files if file.reached and file.reached != "no"}


def _as(file: InputFile, reached: Reached) -> InputFile:
    return replace(file, reached=reached)
