"""Between a running agent and its Gate: adapters read its hook events and its stream, and answer it."""

import time
from collections.abc import Iterable, Sequence

from prespawn.core.events import Answered, ApiError, Decision, Event, Round, ToolCall, ToolResult
from prespawn.diagnosis.failure import adapter_crash
from prespawn.diagnosis.stream import StreamReader
from prespawn.gate.activity import Activity
from prespawn.gate.gate import Gate
from prespawn.gate.hook_events import HookHandler, as_reported_by
from prespawn.plugins.agent import Agent, Json, Launch, Prompt
from prespawn.preflight.launch import adapter_named

# After a stop, the reply on a tool's result is held back this long. The agent is then ended before it pays for another
# request.
_SECONDS_FOR_A_STOP_TO_LAND = 2


class Translator(HookHandler):
    """Serves one attempt, for which `agent` was armed. `is_session`: a host sends it prompt after prompt.

    `session_reader` is the adapter for what the two say to each other.
    """

    def __init__(
        self, gate: Gate, agent: Agent, *, is_session: bool = False, session_reader: type[Agent] | None = None
    ) -> None:
        super().__init__(gate)
        self.gate_was_called = self.has_printed = self._is_retrying = False
        self.worked_ungated = False  # the stream showed work before the gate was ever called
        self.activity = Activity()
        self._agent, self._is_session = agent, is_session
        self._adapters = {agent.name: agent}
        self._signs_of_work = (ToolCall, ToolResult) if agent.confirms_start else ToolResult
        self._stream_shows_rounds = False
        # An adapter that was armed reads its own stream, however like it another's is.
        readers = [type(agent)] if agent.stream_markers else list(gate.session.plugins.agents.values())
        self._host_reader = self._adapter(session_reader) if session_reader else agent
        if session_reader:
            readers = [session_reader]
        self._reader = StreamReader(readers, self._adapter, self._see_in_stream)

    @property
    def stream_dialect(self) -> Agent | None:
        """The adapter that recognised the stream."""
        return self._reader.agent

    @property
    def reported_model(self) -> str | None:
        return next((agent.reported_model for agent in self._adapters.values() if agent.reported_model), None)

    def seconds_idle(self) -> float:
        """How long there has been no output, no hook event and no tool running.

        A session may wait as long as it likes for its next prompt, and only its stream tells when it does.
        """
        with self.gate.watch.lock:
            if self._is_session and not (self.stream_dialect and self.activity.is_in_a_turn):
                return 0
            return self.activity.seconds_idle(self._agent)

    def read_host(self, message: Json) -> Prompt | None:
        """A host may choose another model as it goes."""
        with self.gate.watch.lock:
            prompt = self._host_reader.read_host(message)
            self._agent.reported_model = self._host_reader.reported_model or self._agent.reported_model
            return prompt

    def pass_note_on(self, message: Json, prompt: Prompt, note: str) -> Json | None:
        """The host's message with the note in it, unless a hook is to carry that. A slash command stays as it is."""
        with self.gate.watch.lock:
            noted = None if prompt.text.startswith("/") else self._host_reader.with_note(message, note)
            if noted is None:
                self._agent.warnings.append(note)
            return noted

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        with self.gate.watch.lock:
            return self._host_reader.host_error(launch, reason, request)

    def read_stream(self, chunk: bytes) -> None:
        """A client that says it will try again has made no progress."""
        self.has_printed |= bool(chunk.strip())
        with self.gate.watch.lock:
            self._is_retrying = False
            try:
                self._reader.feed(chunk)
            except Exception as error:  # an adapter has crashed, but the output must go on passing through
                self.gate.watch.halt(adapter_crash(self._reader.agent, error))
            self.gate.watch.halt_if_over_budget()
            if not self._is_retrying:
                self.activity.note_sign_of_life()

    def poll(self) -> None:
        with self.gate.watch.lock:
            try:
                if self.take(self._agent, list(self._agent.poll())):
                    self.activity.note_sign_of_life()
            except Exception as error:
                self.gate.watch.halt(adapter_crash(self._agent, error))

    def answer_hook(self, dialect: str | None, data: bytes) -> str:
        """The reply for the hook's stdout. It is called on many threads."""
        session = self.gate.session
        with self.gate.watch.lock:
            if not self.gate_was_called:  # an agent that never calls it would have no use for a worker
                session.inspector.warm_up()
            self.gate_was_called = True
            self.activity.note_sign_of_life()
            agent = self._adapter(adapter_named(session.plugins, dialect))
        return self.reply(agent, data)

    def take(self, agent: Agent, events: Sequence[Event]) -> Sequence[Event]:
        self._agent.reported_model = agent.reported_model or self._agent.reported_model
        # The fallback adapter may count each call as a round, so a stream that shows the real rounds is preferred.
        skips_rounds = agent.fallback and self._stream_shows_rounds
        for event in events:
            self.activity.note(event)
            if isinstance(event, Round) and skips_rounds:
                continue
            if isinstance(event, Answered) and self.stream_dialect:  # the stream has the answer in its true place
                continue
            self.gate.see(event, source=agent.name)
        self.gate.watch.halt_if_over_budget()
        return events

    def decide(self, call: ToolCall) -> Decision:
        decision = self.gate.admit(call)
        if decision.denied:
            with self.gate.watch.lock:
                self.activity.close(call)
        return decision

    def before_reply(self, agent: Agent, payload: Json, decision: Decision, *, is_about_a_tool: bool) -> None:
        self.activity.note_sign_of_life()
        if agent.typed_prompt(payload) and not decision.denied:
            self.activity.is_in_a_turn = True
        if self.gate.watch.stop and not decision.denied:
            time.sleep(_SECONDS_FOR_A_STOP_TO_LAND)

    def _adapter(self, kind: type[Agent]) -> Agent:
        """Besides the one that was armed, a wrapper script may write another's stream, or use PRESPAWN_GATE."""
        if kind.name not in self._adapters:
            self._adapters[kind.name] = kind(self._agent.addendum)
        return self._adapters[kind.name]

    def _see_in_stream(self, events: Iterable[Event]) -> None:
        source = self.stream_dialect.name if self.stream_dialect else ""
        for event in events:
            self._is_retrying = isinstance(event, ApiError) and not event.fatal
            if self.gate_was_called and isinstance(event, ToolCall):
                # Plugins have seen this call at the gate. The stream's copy only tells which file was being read.
                self.gate.watch.summary.note(event, in_stream=True)
                continue
            self.activity.note(event)
            if isinstance(event, Round):
                self._stream_shows_rounds = True
            elif not self.gate_was_called and isinstance(event, self._signs_of_work):
                self.worked_ungated = True
            self.gate.see(as_reported_by(self.stream_dialect, event), source=source, in_stream=True)
