"""Between a host and the client that it drives: each prompt is checked on its way in, and a block is said in the
host's own protocol."""

import dataclasses
import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from prespawn.core.findings import Finding, blocks
from prespawn.core.records import Record
from prespawn.core.secrets import mask_secrets
from prespawn.core.task import Task
from prespawn.core.text import printable
from prespawn.gate.translator import Translator
from prespawn.plugins.agent import Agent, Json, Launch, Prompt
from prespawn.preflight.created import created_since
from prespawn.preflight.prompts import check_prompt, media_of, with_prompt
from prespawn.preflight.routing import Choice
from prespawn.process.stdin import first_line_of_stdin
from prespawn.report.terminal import tell
from prespawn.report.text import finding_lines
from prespawn.runner.attempt import LiveAttempt
from prespawn.task.load import named

_FINDINGS_TOLD = 10


class HostDialogue:
    """Serves one session. `admit` and `interjection` are each called on a thread of their own."""

    def __init__(self, live: LiveAttempt, translator: Translator, launch: Launch) -> None:
        self.has_prompted = False  # a prompt has gone on to the client
        self._live, self._translator, self._launch = live, translator, launch
        self._errors: list[Json] = []  # that the host has yet to be given
        self._lock = threading.Lock()

    def admit(self, line: bytes) -> bytes:
        """What goes on to the client for this line of the host's. A check that crashed is no pass."""
        message = _message_in(line)
        try:
            prompt = self._translator.read_host(message)
            if prompt is None:
                return line
            findings, note = self._check(prompt)
        except Exception as error:
            cause = f"the prompt could not be checked: {error}"
            prompt, findings, note = None, [Finding("check-crashed", cause, severity="block")], ""
        self._note_verdict(findings)
        if prompt is None or blocks(findings):
            self._refuse(message, findings)
            return b""
        self.has_prompted = True
        self._translator.activity.is_in_a_turn |= prompt.starts_turn
        noted = self._translator.pass_note_on(message, prompt, note) if note else None
        return _as_lines([noted]) if noted else line

    def interjection(self, is_last: bool) -> bytes:
        """Lines for the host. An error with no id would be taken for the end of a running turn, so it waits."""
        with self._lock:
            must_wait = self._translator.activity.is_in_a_turn and not is_last
            due = [error for error in self._errors if "id" in error or not must_wait]
            self._errors = [error for error in self._errors if error not in due]
        lines = _as_lines(due)
        self._live.stdout.add(lines)
        return lines

    def _check(self, prompt: Prompt) -> tuple[Sequence[Finding], str]:
        """The findings, and a note that tells the model of sidecars and copies."""
        live, session = self._live, self._live.gate.session_for(None)
        if session.is_unnamed:
            session = dataclasses.replace(session, task=_named_by(prompt, session.task))
        with live.gate.watch.lock:
            calls = list(live.gate.watch.summary.calls.possible_writes)
        own_work = created_since(session, live.choice.checked.watched, calls)
        choice = check_prompt(session, prompt, force=live.choice.is_forced)
        findings = [_unless_own_work(finding, choice, own_work) for finding in choice.report.findings]
        warnings = [each for each in findings if not blocks([each]) and each not in live.choice.report.findings]
        live.follow(with_prompt(live.choice, session.task, choice, warnings))
        tell(finding_lines(warnings))
        return findings, choice.report.addendum

    def _note_verdict(self, findings: Sequence[Finding]) -> None:
        """The last prompt decides the session's status, so an earlier block becomes a warning."""
        live = self._live
        for each in live.refusals:
            live.gate.warn(f"an earlier prompt was blocked: {each.code}: {each.said_of(each.path or 'it')}")
        live.refusals = [finding for finding in findings if blocks([finding])]
        live.gate.watch.refused_prompt.clear()

    def _refuse(self, request: Json, findings: Sequence[Finding]) -> None:
        reason = _reason(self._live.session.task.id, "blocked_on_input", findings)
        with self._lock:
            self._errors += self._translator.host_error(self._launch, reason, request)


def tell_host(agent: Agent, launch: Launch, record: Record, stdout: int) -> None:
    """Say why the client was not started. A session's host speaks first, and listens only for an answer to that."""
    reader = agent.session_reader(launch) if agent.is_session(launch) else None
    request: Json = {}
    if reader:
        agent = reader()
        request = _message_in(first_line_of_stdin() if launch.stdin is None else launch.stdin.partition(b"\n")[0])
    lines = _as_lines(agent.host_error(launch, _reason(record.task, record.status, record.findings), request))
    with suppress(OSError), open(stdout, "wb", closefd=False) as stream:  # the host may have left
        stream.write(lines)


def _named_by(prompt: Prompt, task: Task) -> Task:
    """As a task with the same description is. A prompt with no text is known by its files."""
    carried = (*prompt.attachments, *(str(media.data) for media in media_of(prompt)))
    return replace(task, id=named(replace(task, id="", description=prompt.text), carried).id)


def _unless_own_work(finding: Finding, choice: Choice, own_work: Sequence[str]) -> Finding:
    """A later prompt may ask the agent to mend a file that it has made. The gate still judges each read of it."""
    assert choice.session.command
    path = os.path.join(choice.session.task.workdir, finding.path or "")
    is_spared = path in own_work and path not in choice.session.command.attached
    return replace(finding, severity="warn") if is_spared else finding


def _reason(task: str, status: str, findings: Sequence[Finding]) -> str:
    """`classify` knows a block by the first line."""
    causes = [finding for finding in findings if finding.severity == "block"] or findings
    lines = [f"prespawn: {task}: {status}", *finding_lines(causes[:_FINDINGS_TOLD])]
    if len(causes) > _FINDINGS_TOLD:
        lines.append(f"and {len(causes) - _FINDINGS_TOLD:,} more")
    return mask_secrets("\n".join(map(printable, lines)))


def _message_in(line: bytes) -> Json:
    """What is not a JSON object is the client's to refuse."""
    with suppress(ValueError, RecursionError):
        message = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
        if isinstance(message, dict):
            return message
    return {}


def _as_lines(messages: Sequence[Json]) -> bytes:
    return "".join(f"{json.dumps(message, separators=(',', ':'))}\n" for message in messages).encode()
