"""The decisions on an agent's tool calls and their results. `run`, `Guard`, `hook` and `explain` all ask a Gate."""

import dataclasses
import os

from msgspec.structs import replace

from prespawn.conversation.tools import as_declared
from prespawn.core.events import Decision, Deny, Event, Replacement, ToolCall, ToolResult
from prespawn.core.files import InputFile
from prespawn.core.model import Model
from prespawn.core.model_names import is_same_model
from prespawn.core.records import Denial
from prespawn.core.secrets import mask_secrets
from prespawn.gate.watch import Watch
from prespawn.plugins.agent import Agent
from prespawn.plugins.calling import Crash
from prespawn.preflight.models import narrowed
from prespawn.preflight.routing import as_meant
from prespawn.preflight.session import Session
from prespawn.preflight.tally import part_read

_ENDING = Deny("prespawn is ending this run, so no further call is allowed.")


class Gate:
    """It is called on many threads. Decisions may be slow, so they are made outside the lock of `watch`."""

    def __init__(self, session: Session, watch: Watch | None = None) -> None:
        self.watch = watch or Watch(session)
        self.session = dataclasses.replace(session, attempt_state=self.watch.plugin_state)
        self._reported_models: dict[str, Model] = {}  # by name

    def decide(self, call: ToolCall) -> Decision:
        """Whether the call may go ahead. Nothing is kept."""
        return self.session_for(call.actor).decide(self._as_declared(call))

    def admit(self, call: ToolCall) -> Decision:
        """Decide on a call, count the media that it would read, and keep any denial."""
        call, session = self._as_declared(call), self.session_for(call.actor)
        is_ending = self.watch.stop is not None
        decision = Decision() if is_ending else session.decide(call)
        if call.reads and session.can.take_time and not (is_ending or decision.denials):
            decision = self._within_totals(session, call) or decision
        with self.watch.lock:
            self._keep(call, decision)
            if self.watch.stop and not decision.denied:
                return Decision(denials=(_ENDING,))
        return decision

    def review(self, call: ToolCall, output: object) -> Replacement | None:
        """What the model is to get in place of a tool's result, if anything. Media is screened after the plugins."""
        call, session, screener = self._as_declared(call), self.session_for(call.actor), self.watch.screener
        replacements, crashes = session.plugins.ask_in_turn(
            "prespawn_post_tool_use", output, call=call, context=session
        )
        replacement = replacements[-1] if replacements else None
        if not crashes:
            try:
                latest = replacement.output if replacement else output
                replacement = (
                    screener.screen_result(session, call, latest, self.watch.tallies[call.actor]) or replacement
                )
            except Exception as error:  # a client sends a result whose hook has failed
                crashes = [Crash("prespawn", "screening the result", f"{type(error).__name__}: {error}"[:500])]
        if crashes:
            screener.note_crash(session, crashes[0].as_finding())
            message = f"prespawn withheld this result, because it could not check it: {crashes[0]}"
            replacement = Replacement(mask_secrets(message))
        return None if session.task.enforce == "observe" else replacement

    def see(self, event: Event, *, source: str = "", in_stream: bool = False) -> None:
        """Take an event. `source` names the adapter, when several report on one agent."""
        if isinstance(event, ToolCall):
            event = self._as_declared(event)
        with self.watch.lock:
            for warning in self.watch.see(event, self.session, source=source, in_stream=in_stream):
                self.session.say(f"warning: {warning}")
                if self.session.agent:
                    self.session.agent.warnings.append(warning)

    def warn(self, message: str) -> None:
        """Tell the user, and keep the warning with the attempt."""
        self.watch.warnings.append(message)
        self.session.say(f"warning: {message}")

    def session_for(self, actor: str | None) -> Session:
        """The client may report another model than the task's, for the main agent or for a sub-agent."""
        agent = self.session.agent
        if agent is None or not (actor or agent.reported_model):
            return self.session
        return self.session.with_model_on_demand(lambda: self._model_in_use(agent, actor))

    def _model_in_use(self, agent: Agent, actor: str | None) -> Model:
        session, model = self.session, self.session.model
        modalities = [file_type.modality for file_type in session.file_types if file_type.modality]
        with self.watch.lock:
            own = agent.sub_agent_model(session.launch_for(session.candidate), actor) if actor else None
            for name in filter(None, (agent.reported_model, own)):
                if is_same_model(name, model.name):
                    continue
                if name not in self._reported_models:
                    candidate = replace(session.candidate, name=name, input=None)
                    self._reported_models[name] = session.resolve(as_meant(session, candidate))
                model = narrowed(model, self._reported_models[name], modalities)
        return model

    def _as_declared(self, call: ToolCall) -> ToolCall:
        return as_declared(call, self.session.task.tools)

    def _within_totals(self, session: Session, call: ToolCall) -> Decision | None:
        files = _media_read_by(call, session)
        denial = self.watch.tallies[call.actor].admit_read(call, files, session.allowance) if files else None
        return Decision(denials=(denial,), enforced=session.task.enforce != "observe") if denial else None

    def _keep(self, call: ToolCall, decision: Decision) -> None:
        paths = []
        for denial in decision.denials:
            path = denial.path and self.session.task.display(denial.path)
            paths.append(path)
            self.watch.denials.append(Denial(tool=call.tool, reason=denial.reason, path=path, enforced=decision.denied))
            verb = "denied" if decision.denied else "would deny"
            self.session.say(f"{verb} {call.tool} {path or ''}".rstrip())
        # A stream shows a denied read as if it had run, and a later refusal must not be blamed on that file.
        suspects = self.watch.summary.suspects
        reads = {suspects.path_of(name, call) for name in call.reads}
        if not decision.denied:
            suspects.denied -= reads
            return
        suspects.denied |= reads | set(filter(None, paths))
        if call.attached:
            self.watch.refused_prompt += decision.denials
        else:
            reason = decision.reason or ""
            self.see(ToolResult(call=call, output=reason, failed=True, denied=True, denied_path=paths[0]))


def _media_read_by(call: ToolCall, session: Session) -> list[InputFile]:
    paths = [os.path.join(session.task.workdir, call.cwd or "", os.path.expanduser(name)) for name in call.reads]
    known = [path for path in paths if os.path.isfile(path) and session.file_type(session.true_name(path))]
    return [part_read(call, file, session.opens) for path in known for file in session.present(path).sent]
