"""Screening the media inside a value: a tool's result, or the messages of a request."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from prespawn.conversation.blocks import Media
from prespawn.core.allowance import TOTALS
from prespawn.core.events import Replacement, ToolCall
from prespawn.core.files import Reached
from prespawn.core.findings import Finding, Severity
from prespawn.media.editor import MediaEditor
from prespawn.media.embedded import Substitute, digest_of
from prespawn.media.strip import subject_of
from prespawn.media.tool_results import ResultEditor
from prespawn.preflight.session import Session
from prespawn.preflight.stand_ins import REFUSED, MediaVerdict, judge_media
from prespawn.preflight.tally import Tally

_FINDINGS_KEPT = 200
_WITHOUT = "Asking for it again will not help. Get what you need as text with a tool, or go on without it and say so."


class Screener:
    """Remembers each verdict of one attempt, so that the same media always gets the same words."""

    def __init__(self, shown: set[str]) -> None:
        self._shown = shown  # it adds the modalities of what it lets through
        self.delivered: dict[str, set[Reached]] = {}  # by a digest of media: each way in which it has been passed on
        self._digests: dict[object, str] = {}
        self._findings: dict[object, Finding] = {}
        self._verdicts: dict[tuple[object, ...], MediaVerdict] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def screen_result(self, session: Session, call: ToolCall, output: Any, tally: Tally) -> Replacement | None:
        copies: list[str] = []
        counted = iter(range(tally.counted_for(call)))

        def choose(media: Media) -> Substitute | None:
            verdict = self._verdict_in_result(session, media, call)
            if verdict.file and verdict.sent and next(counted, None) is None:
                verdict = _within(tally, session, verdict)
            copies.extend(verdict.copy_paths)
            return self._carry_out(session, media, verdict, f"from {call.tool}")

        # The text of a file that is read or edited must reach the agent as it is.
        edited = ResultEditor(choose, session.file_types, reads_text=not (call.reads or call.writes)).edit(output)
        return None if edited is output else Replacement(edited, tuple(copies))

    def screen_messages(
        self, session: Session, messages: list[Any], stale_signatures: Collection[str]
    ) -> tuple[list[Any], list[str]]:
        """The messages to send, and the digests of the media in them."""
        sent: list[str] = []
        tally = Tally("request")
        # A provider's totals are not applied here. If they are passed it refuses the request, which is recovered from.
        has_totals = any(getattr(session.task.limits, key) is not None for key in TOTALS)

        def choose(media: Media) -> Substitute | None:
            verdict = self._verdict(session, media)
            if has_totals:
                verdict = _within(tally, session, verdict)
            sent.extend(verdict.digests)
            return self._carry_out(session, media, verdict, "in a request")

        return MediaEditor(choose, stale_signatures=stale_signatures).history(messages), sent

    def note_crash(self, session: Session, finding: Finding) -> None:
        """The run goes on without the result that could not be checked."""
        self._note(session, finding.message, replace(finding, severity="warn"))

    def _verdict(self, session: Session, media: Media) -> MediaVerdict:
        model = session.model
        key = (model.name, model.provider, model.refuses(media.modality), media.most_copies, _identity(media))
        if key not in self._verdicts:
            self._verdicts[key] = judge_media(session, media)
        verdict = self._verdicts[key]
        digests = (*verdict.digests, verdict.file.sha256 or "") if verdict.file else verdict.digests
        if verdict.cause != REFUSED and any(session.refusals.holds(digest, model) for digest in digests):
            verdict = self._verdicts[key] = judge_media(session, media, was_refused=True)
        return verdict

    def _verdict_in_result(self, session: Session, media: Media, call: ToolCall) -> MediaVerdict:
        verdict = self._verdict(session, media)
        if verdict.cause and not verdict.copies:
            return verdict
        # A refused file is denied by its content, so that a fixed one may be read. Media with no file, such as a
        # screenshot, differs each time, so all of its modality is withheld.
        if media.modality in session.refusals.modalities and not any(map(session.head_of, call.reads)):
            return MediaVerdict("the provider has refused such media in this run")
        return verdict

    def _carry_out(self, session: Session, media: Media, verdict: MediaVerdict, place: str) -> Substitute | None:
        is_enforced = session.task.enforce != "observe"
        if verdict.copies or not (verdict.cause and is_enforced):
            self._shown.add(media.modality)
        self._note_delivery(media, _delivery(verdict) if is_enforced else "original")
        if not verdict.cause:
            return None
        subject = subject_of(media)
        key = (_identity(media), verdict.cause)
        if key not in self._findings:
            self._note(session, key, _finding(f"{subject} {place}", verdict, is_enforced))
        return _substitute(subject, verdict) if is_enforced else None

    def _note_delivery(self, media: Media, how: Reached) -> None:
        if _identity(media) not in self._digests:
            self._digests[_identity(media)] = digest_of(media)
        self.delivered.setdefault(self._digests[_identity(media)], set()).add(how)

    def _note(self, session: Session, key: object, finding: Finding) -> None:
        for graded in session.graded([finding]):
            if len(self._findings) < _FINDINGS_KEPT or graded.severity == "block":
                self._findings[key] = graded
                session.say(f"{graded.code}: {graded.message}")


def _within(tally: Tally, session: Session, verdict: MediaVerdict) -> MediaVerdict:
    """Media is admitted in order, so what an earlier request of the conversation held stays."""
    excess = tally.admit(verdict.sent, session.allowance)
    return MediaVerdict(f"{excess} (request-too-large)", verdict.file) if excess else verdict


def _identity(media: Media) -> tuple[object, ...]:
    """Python's own hash is keyed, and several times as quick as decoding the data for a SHA-256."""
    content = media.data or media.address or ""
    return media.modality, media.media_type, len(content), hash(content)


def _delivery(verdict: MediaVerdict) -> Reached:
    if not verdict.cause or verdict.is_same_bytes:
        return "original"
    if verdict.copies:
        return "copy"
    return "text" if verdict.text else "no"


def _substitute(subject: str, verdict: MediaVerdict) -> Substitute:
    if verdict.is_same_bytes:
        return Substitute("", verdict.copies)
    if verdict.is_converted:
        lines = [f"[{subject} converted: {verdict.cause}.]", verdict.text]
        return Substitute("\n".join(filter(None, lines)), verdict.copies)
    if verdict.text:
        return Substitute(f"[{subject} replaced by its text: {verdict.cause}.]\n{verdict.text}")
    return Substitute(f"[{subject} withheld: {verdict.cause}. {_WITHOUT}]")


def _finding(subject: str, verdict: MediaVerdict, is_enforced: bool) -> Finding:
    was = "was" if is_enforced else "would have been"
    severity: Severity | None = None if is_enforced else "warn"
    if verdict.is_converted:
        return Finding("input-converted", f"{subject} {was} converted: {verdict.cause}", severity=severity)
    outcome = "replaced by its text" if verdict.text else "kept from the model"
    fix = "don't trust what the run says of it; fix its source, or use a model that takes it"
    return Finding("input-dropped", f"{subject} {was} {outcome}: {verdict.cause}", fix, severity=severity)
