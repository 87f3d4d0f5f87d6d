"""One spawn of the agent: armed, gated, watched and classified."""

import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.events import ToolCall, ToolResult
from prespawn.core.failures import Failure, Outcome
from prespawn.core.findings import Finding, Severity, blocks
from prespawn.core.records import Attempt
from prespawn.diagnosis.failure import diagnose, has_ended, with_pending_error, with_repair_command
from prespawn.diagnosis.reach import Sight
from prespawn.files.pool import WARM_WORKERS
from prespawn.gate.activity import Effort
from prespawn.gate.listener import OUT_OF_REACH, listening, relay_command, why_unreached, write_gate_script
from prespawn.gate.translator import Translator
from prespawn.plugins.agent import Arming, Launch
from prespawn.preflight.launch import AgentCommand, attached_by
from prespawn.preflight.session import Session
from prespawn.process.process import Ending
from prespawn.process.spawning import Spawner
from prespawn.runner.attempt import LiveAttempt
from prespawn.runner.host import HostDialogue
from prespawn.state.streams import KeptStream
from prespawn.task.load import decode_prompt

_SECONDS_TO_CALL_THE_GATE = 60  # clients start in a few; this allows for fifty starting at once
_SECONDS_TO_START = 10
_OPEN_STDIN = "the client has not started, and its stdin is a pipe that stays open: close that, or add </dev/null"
_UNCHECKED = "the prompts of this session went unchecked, since they did not come on stdin in a known form"
_AFTER_WORK = ("policy-not-enforced", "agent-no-answer")


class Spawn:
    """`launch` is the task's own, or one that goes on with the conversation of the attempt before."""

    def __init__(
        self,
        live: LiveAttempt,
        command: AgentCommand,
        launch: Launch,
        spawner: Spawner,
        *,
        interactive: bool,
        prompt: str,
    ) -> None:
        assert live.session.agent
        self.agent, self.gate, self.launch = live.session.agent, live.gate, launch
        self._live, self._command, self._spawner, self._interactive = live, command, spawner, interactive
        self._task, self._prompt = live.session.task, prompt
        self._is_session = self.agent.is_session(launch)
        reader = self.agent.session_reader(launch) if self._is_session and not interactive else None
        self._translator = Translator(live.gate, self.agent, is_session=self._is_session, session_reader=reader)
        self._dialogue = HostDialogue(live, self._translator, launch) if reader else None
        self._was_cut_short = False  # a signal came while the agent was at work
        self._effort = Effort(spawner.cpu_seconds)
        self._began = time.monotonic()
        self._has_stalled = self._has_named_stdin = False
        self._unreached: str | None = None  # why the agent's hook could not reach the gate
        # Unless its hooks are known to be off, such a client calls the gate as soon as it starts.
        self._is_hooked = command.known and self.agent.confirms_start and not self.agent.obstacle(launch)
        self._is_one_prompt = not (interactive or self._is_session)

    @property
    def _session(self) -> Session:
        """A host's first prompt may give its task another id."""
        return self._live.session

    def run(self) -> Attempt:
        out, err = self._live.stdout, self._live.stderr
        ending = self._spawn(out, err)
        failure = self._failure(ending, (out.path, err.path))
        over_budget = self.gate.watch.over_budget()
        if over_budget and failure and failure.next_action == "retry":  # which the run has no money for
            failure = Failure("agent-over-budget", f"{over_budget}; it ended with: {failure.evidence}")
        # Hooks are not to blame when the client has never got to work.
        has_worked = failure is None or self.gate.watch.summary.has_replied or failure.failure_class in _AFTER_WORK
        has_worked &= not self._was_never_asked()
        if self._has_unchecked_prompts():
            self.gate.warn(_UNCHECKED)
        return self._live.end(
            failure,
            self._spawner,
            exit_code=ending.exit_code,
            findings=self._unenforced() if has_worked and ending.exit_code is not None else (),
            model=self._translator.reported_model,
            sight=self._sight(),
            printed=self._translator.stream_dialect is None and not self._is_session,
            had_finished=self._had_finished(),
        )

    def _was_never_asked(self) -> bool:
        """A host may open a session only to ask what the client can do."""
        return bool(self._dialogue and not self._dialogue.has_prompted and not self.gate.watch.summary.has_replied)

    def _has_unchecked_prompts(self) -> bool:
        if self._dialogue:
            return self.gate.watch.summary.has_replied and not self._dialogue.has_prompted
        return self._is_session

    def _had_finished(self) -> bool:
        """Whether the stream has given its verdict. What it says after a signal may be the signal's doing."""
        summary = self.gate.watch.summary
        if self._was_cut_short or self._interactive:
            return False
        if self._is_session:
            return self._was_never_asked() or (summary.has_finished and not self._translator.activity.is_in_a_turn)
        return summary.has_finished and not self._translator.activity.has_jobs

    def _sight(self) -> Sight:
        """A person, a host, a pipe or an earlier conversation may have given the model anything."""
        has_other_context = self.agent.has_other_context(self.launch) and not self._live.attempt.resumed
        if not self._is_one_prompt or has_other_context or self._may_have_piped():
            return Sight()
        is_custom = self.agent.fallback and self.gate.watch.summary.calls.has_calls
        if self._translator.gate_was_called and (self._is_hooked or is_custom):
            return Sight(is_whole=True)
        return Sight.of_stream(self._translator.stream_dialect)

    def _may_have_piped(self) -> bool:
        """Whether stdin may have held more than the prompt that was checked."""
        if self.launch.stdin is None:
            return self._spawner.stdin.may_have_had_data
        return decode_prompt(self.launch.stdin).strip() not in self._prompt

    def _spawn(self, out: KeptStream, err: KeptStream) -> Ending:
        def observe(chunk: bytes) -> None:
            out.add(chunk)
            if self._spawner.interruptions.received and not self._had_finished():
                self._was_cut_short = True
            self._translator.read_stream(chunk)

        def observe_stderr(chunk: bytes) -> None:
            err.add(chunk)
            self._translator.activity.note_sign_of_life()

        try:
            folder = Path(tempfile.mkdtemp(prefix="", dir=self._spawner.folder))
            with WARM_WORKERS.kept(), listening(folder, self._translator.answer_hook):
                launch = self._armed(folder)
                if self._interactive:
                    ending = self._spawner.inheriting(launch, self._is_stopped)
                elif self._dialogue:
                    should_end = self._is_stopped_or_stalled
                    ending = self._spawner.mediated(launch, observe, observe_stderr, should_end, self._dialogue)
                else:
                    ending = self._spawner.observed(launch, observe, observe_stderr, self._is_stopped_or_stalled)
            self._unreached = None if self._translator.gate_was_called else why_unreached(folder)
            return ending
        except (OSError, UsageError) as error:
            return Ending(None, fault=f"the run could not be set up: {error}")
        finally:
            self.agent.disarm()
            self._translator.read_stream(b"\n")
            for kept in (out, err):
                kept.complete()
            fault = out.fault or err.fault
            if fault:
                message = f"the copy of the agent's output in {out.path.parent} is incomplete: {fault.strerror}"
                self.gate.warn(f"{message}; an error in the missing part is not classified")

    def _armed(self, folder: Path) -> Launch:
        files = {"PRESPAWN_ADDENDUM_FILE": self.agent.addendum, "PRESPAWN_PROMPT_FILE": self._prompt}
        env = {"PRESPAWN_GATE": str(write_gate_script(folder))}
        for variable, text in files.items():
            env[variable] = str(folder / variable.lower())
            Path(env[variable]).write_bytes(text.encode(errors="surrogateescape"))
        launch = replace(self.launch, env=self.launch.env | self._live.variables | env)
        attached = ToolCall(tool="prompt", reads=tuple(attached_by(self.agent, launch)), attached=True)
        if attached.reads:
            self.gate.watch.summary.note(attached, in_stream=False)
            self.gate.watch.summary.calls.note_result(ToolResult(call=attached))
        (folder / "agent").mkdir()
        arming = Arming(
            gate=(*relay_command(folder), self.agent.name),
            folder=folder / "agent",
            sidecars=self._session.derived.folders.readable,
            addendum_sent=self._command.holds("{addendum}"),
        )
        try:
            return self.agent.arm(launch, arming)
        except (OSError, UsageError):
            raise
        except Exception as error:
            raise UsageError(f'the adapter "{self.agent.name}" crashed: {type(error).__name__}: {error}') from error

    def _is_stopped(self) -> bool:
        self._translator.poll()
        if self._task.enforce == "require" and self._began_without_the_gate():
            self.gate.watch.halt(Failure("policy-not-enforced", "the agent began work without calling the gate"))
        return self.gate.watch.stop is not None

    def _is_stopped_or_stalled(self) -> bool:
        if self._spawner.is_passing_output_on:
            self._translator.activity.note_sign_of_life()
        if not self._has_named_stdin and time.monotonic() - self._began > _SECONDS_TO_START and self._waits_for_stdin():
            self._has_named_stdin = True
            self._session.say(f"warning: {_OPEN_STDIN}")
        limit, translator = self._task.idle_timeout, self._translator
        if limit:
            idle = translator.seconds_idle()
            is_client = self.agent.confirms_start or translator.stream_dialect is not None
            if self._effort.is_busy(idle, limit, is_client=is_client):
                translator.activity.note_sign_of_life()
            elif idle > limit:
                self._has_stalled = True
        return self._is_stopped() or self._has_stalled

    def _waits_for_stdin(self) -> bool:
        """Clients read a pipe to its end before they start, even when their prompt is an argument."""
        if self._translator.gate_was_called or self._translator.has_printed:
            return False
        return self._is_hooked and self._is_one_prompt and self.launch.stdin is None and self._spawner.stdin.is_open

    def _began_without_the_gate(self) -> bool:
        if self._translator.gate_was_called:
            return False
        should_have_called = self.agent.confirms_start and not self._interactive
        is_overdue = time.monotonic() - self._began > _SECONDS_TO_CALL_THE_GATE
        return self._translator.worked_ungated or (should_have_called and is_overdue)

    def _failure(self, ending: Ending, streams: tuple[Path, ...]) -> Failure | None:
        """A stop that prespawn made outranks whatever the stream says."""
        if self._unreached:
            return Failure("agent-setup", self._unreached, hint="All that the agent asked of the gate was denied.")
        if (self._is_stopped() or ending.timed_out or self._has_stalled) and self._waits_for_stdin():
            return Failure("agent-setup", _OPEN_STDIN)
        if self._is_stopped():
            return self.gate.watch.stop
        if ending.timed_out:
            evidence = f"still running at the timeout of {self._task.timeout:g} s"
            return self._unless_finished(Failure("agent-hard-timeout", evidence), streams)
        if self._has_stalled:
            evidence = f"silent for the idle_timeout of {self._task.idle_timeout:g} s"
            return self._unless_finished(Failure("agent-stalled", evidence), streams)
        if ending.fault or ending.exit_code is None:
            return Failure("wrapper-internal", ending.fault or "")
        was_dismissed = self._spawner.interruptions.received and self._had_finished()  # which explains any exit code
        return self._diagnosed(self._outcome(0 if was_dismissed else ending.exit_code, streams))

    def _outcome(self, exit_code: int, streams: tuple[Path, ...]) -> Outcome:
        dialect = self._translator.stream_dialect
        outcome = self.gate.watch.summary.outcome(exit_code, dialect, streams, is_hooked=self._is_hooked)
        owes_answer = self.agent.reports_answers and not (self._interactive or self._was_never_asked())
        return replace(
            outcome,
            expects_answer=outcome.expects_answer or owes_answer,
            has_started=self._translator.gate_was_called or outcome.has_started,
            jobs=outcome.jobs if self._is_one_prompt else (),  # a person or a host may leave when they like
        )

    def _unless_finished(self, timeout: Failure, streams: tuple[Path, ...]) -> Failure | None:
        """Some clients finish and then fail to exit. Such a run is judged by its last word, as if it had exited."""
        outcome = self._outcome(0, streams)
        if not has_ended(outcome):
            return with_pending_error(self._session, timeout, outcome)
        failure = self._diagnosed(outcome)
        if failure is None:
            self.gate.warn(f"the agent had reported success, but did not exit: it was {timeout.evidence}")
        elif failure.failure_class == "agent-no-answer":
            return timeout
        return failure

    def _diagnosed(self, outcome: Outcome) -> Failure | None:
        failure = diagnose(self._session, self.gate.watch.summary, outcome)
        if failure is None and blocks(self._unenforced()) and not self._was_never_asked():
            return Failure("policy-not-enforced", "the agent ran to its end without calling the gate")
        if failure and not self._translator.gate_was_called and str(self._spawner.folder) in failure.evidence:
            return replace(failure, hint=f"{OUT_OF_REACH}.")  # the client has missed one of the run's own files
        if failure and self._interactive:  # it is never resumed for the user
            return with_repair_command(failure, self._lasting_transcript())
        return failure

    def _lasting_transcript(self) -> Path | None:
        """Not a copy that the adapter keeps in the run's folder, which is about to be removed."""
        transcript = self.agent.transcript(self.launch)
        return None if transcript and transcript.is_relative_to(self._spawner.folder) else transcript

    def _unenforced(self) -> list[Finding]:
        """For an agent that prespawn does not know, it is worth saying only when the task has rules to obey."""
        task, model = self._task, self._session.model
        has_rules = task.forbidden or task.enforce == "require" or model.refuses("image") or model.refuses("pdf")
        if self._translator.gate_was_called or self._unreached or not (self._command.known or has_rules):
            return []
        if self._command.known:
            obstacle = self.agent.obstacle(self.launch)
            cause = obstacle or "the agent never called the gate"
            fix = "turn the agent's hooks on; `enforce: require` refuses such runs"
            if not obstacle:
                fix += f". {OUT_OF_REACH}"
        else:
            cause = f'"{self._command.words[0]}" is not an agent that prespawn knows, and it never called the gate'
            fix = "name the agent with --agent, or have it call $PRESPAWN_GATE before each tool"
        severity: Severity | None = "block" if task.enforce == "require" else None
        finding = Finding("policy-not-enforced", f"the rules were not enforced: {cause}", fix, severity=severity)
        return self._session.graded([finding])
