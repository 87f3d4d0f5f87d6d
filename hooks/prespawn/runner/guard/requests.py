"""The requests of an agent in this process: screening their media, and learning from what the provider refuses."""

import dataclasses
from typing import Any

from msgspec.structs import replace

from prespawn.conversation.blocks import Media
from prespawn.core.events import ApiError
from prespawn.core.failures import Failure, Outcome
from prespawn.core.model import Candidate, Model
from prespawn.core.model_names import is_same_model
from prespawn.core.records import Report
from prespawn.core.secrets import as_evidence
from prespawn.core.text import plural
from prespawn.diagnosis.exceptions import error_of
from prespawn.diagnosis.failure import REFUSED_MEDIA, ask_classifiers
from prespawn.diagnosis.reach import Sight
from prespawn.diagnosis.recording import learn_text_only
from prespawn.gate.gate import Gate
from prespawn.history_repair.faults import complaint_in
from prespawn.history_repair.repair import repair_history
from prespawn.media.editor import MediaEditor
from prespawn.media.embedded import Substitute, digest_of
from prespawn.preflight.routing import candidate_named
from prespawn.preflight.session import Session
from prespawn.runner.guard.request_forms import Request


class Requests:
    def __init__(self, gate: Gate, report: Report) -> None:
        self.warnings: list[str] = []  # for the record, and not for the model
        self._gate = gate
        self._own_words = f"{gate.session.task.description}\n{report.addendum}"
        self._inputs = {file.sha256 or "": file for file in report.files if file.origin != "folder"}
        self._has_only_own_words: bool | None = None  # of the requests before the first tool call; None with none
        self._models: dict[tuple[str | None, str | None], Model] = {}  # by name and address
        self._first_sent: dict[str, int] = {}  # by digest: the length of the history in which it first went out
        self._stale_signatures: set[str] = set()
        self._repairs = HistoryRepairs()

    @property
    def sight(self) -> Sight:
        """The program may put a file into its prompt in any form, so only a prompt with nothing added is a proof."""
        return Sight(is_whole=bool(self._has_only_own_words))

    def screen(self, given: Any, model: str | None, base_url: str | None) -> Any:
        request = Request(given)
        messages, model = request.messages, model or request.model
        session, screener = self._session_for(model, base_url), self._gate.watch.screener
        variables, in_variables = screener.screen_messages(session, request.variables, ())
        edited, in_messages = screener.screen_messages(session, messages, self._stale_signatures)
        sent = [*in_variables, *in_messages]
        if self._inputs and self._has_only_own_words is not False and not self._gate.watch.summary.calls.has_calls:
            self._has_only_own_words = not sent and request.says_only(self._own_words)
        for digest in sent:
            self._first_sent.setdefault(digest, len(messages))
        return request.with_messages(self._repairs.apply(edited, model, continued=request.is_continued), variables)

    def note_refusal(
        self, given: Any, status: int | None, error: object, model: str | None, base_url: str | None
    ) -> bool:
        task = self._gate.session.task
        if not task.recover or task.enforce == "observe":
            return False
        request = Request(given)
        model, report = model or request.model, error_of(status, error)
        if self._refuses_own_recordings(request, report):
            return False
        if self._learn_of_structure(request, report, model):
            return True
        return self._learn_of_media(request, report, self._session_for(model, base_url))

    def _refuses_own_recordings(self, request: Request, report: ApiError) -> bool:
        """A repair would leave them out, and nothing can stand in for them. They are known only by their kind."""
        modalities = complaint_in(report.message).recordings
        held = {media.modality for media in _media_in(request.messages)} if modalities else set()
        own = {digest for digest, file in self._inputs.items() if file.kind in held.intersection(modalities)}
        self._note_refused(own, Failure("api-error-400-document", as_evidence(report.message)))
        return bool(own)

    def _learn_of_structure(self, request: Request, report: ApiError, model: str | None) -> bool:
        count = self._repairs.learn(request.messages, model, report.message, continued=request.is_continued)
        if count:
            warning = f"fixed {plural(count, 'fault')} in the conversation, after this: {as_evidence(report.message)}"
            self.warnings.append(warning)
            self._gate.session.say(warning)
        return count > 0

    def _learn_of_media(self, request: Request, report: ApiError, session: Session) -> bool:
        messages = request.messages
        held = _media_in([*request.variables, *messages])
        outcome = Outcome(exit_code=1, errors=(report,), media=frozenset(media.modality for media in held))
        failure = ask_classifiers(session, outcome)
        modalities = REFUSED_MEDIA.get(failure.failure_class, ()) if failure else ()
        suspects = [media for media in held if media.modality in modalities]
        if not (failure and suspects):
            return False
        evidence, refused = as_evidence(failure.evidence), set(map(digest_of, suspects))
        own_images = {digest for digest in refused & self._inputs.keys() if self._inputs[digest].kind == "image"}
        if failure.failure_class == "api-error-unsupported-image":
            learn_text_only(session, replace(session.candidate, name=session.model.name), evidence)
            if own_images:
                self._note_refused(own_images, failure)
                return False
            session.refusals.note_images(session.model, evidence)
        else:
            newest = self._newest(refused, len(messages))
            refused = newest - own_images  # nothing can stand in for these, as its text does for a document
            self._note_refused(refused or newest, failure)
            if not refused:
                return False
            session.refusals.note_files(session.model, refused, evidence)
        self._stale_signatures.update(_signatures_after(refused, messages))
        return True

    def _note_refused(self, digests: set[str], failure: Failure) -> None:
        watch = self._gate.watch
        with watch.lock:
            for digest in digests & self._inputs.keys():
                file = self._inputs[digest]
                watch.summary.note_drop(file.kind or "", replace(failure, path=file.path))

    def _session_for(self, name: str | None, base_url: str | None) -> Session:
        """A request need not name the task's model, and its address tells who serves that, unless the task does."""
        session = self._gate.session
        if name is None or is_same_model(name, session.model.name):
            candidate = session.candidate
            if base_url is None or candidate.endpoint or candidate.provider:
                return session
            candidate = replace(candidate, name=session.model.name)
        else:
            candidate = candidate_named(session.task, name) or Candidate(name=name)
        candidate, key = replace(candidate, base_url=base_url), (candidate.name, base_url)
        if key not in self._models:
            self._models[key] = session.resolve(candidate)
        return dataclasses.replace(session.with_model(self._models[key]), candidate=candidate)

    def _newest(self, digests: set[str], length: int) -> set[str]:
        """Errors seldom name the file. What earlier requests have carried is not to blame, unless nothing is new."""
        return {digest for digest in digests if self._first_sent.get(digest, length) >= length} or digests


def _media_in(messages: list[Any]) -> list[Media]:
    found: list[Media] = []
    MediaEditor(found.append).history(messages)
    return found


def _signatures_after(refused: set[str], messages: list[Any]) -> list[str]:
    """The signatures of the thinking that was signed together with media that will no longer be sent."""
    editor = MediaEditor(lambda media: Substitute("-") if digest_of(media) in refused else None, drops_thinking=True)
    editor.history(messages)
    return editor.dropped_signatures


class HistoryRepairs:
    """The same error always leads to the same edits in the same words, so only the errors are kept."""

    def __init__(self) -> None:
        self._errors: dict[str | None, list[str]] = {}  # by model

    def apply(self, messages: list[Any], model: str | None, *, continued: bool) -> list[Any]:
        """`messages` with every repair that this model has needed, or the very same list."""
        for error in self._errors.get(model, ()):
            repaired, count = repair_history(messages, error=error, continued=continued)
            if count:
                messages = repaired
        return messages

    def learn(self, messages: list[Any], model: str | None, error: str, *, continued: bool) -> int:
        """The number of faults that will now be fixed. It is 0 unless the error names a kind of fault."""
        count = repair_history(messages, error=error, continued=continued).count
        if count:
            self._errors.setdefault(model, []).append(error)
        return count
