"""The adapter: all that prespawn needs to know about one agent client."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from prespawn.core.errors import UsageError
from prespawn.core.events import Event, Replacement, ToolCall
from prespawn.core.model import Candidate
from prespawn.core.opens import Opens

Json = dict[str, Any]


class Launch(Struct, frozen=True, kw_only=True):
    """How an agent is to be started."""

    command: tuple[str, ...]
    env: dict[str, str]  # the whole environment
    cwd: Path
    stdin: bytes | None = None  # None: the wrapper's own


class Arming(Struct, frozen=True, kw_only=True):
    """What an adapter is given to arm one run."""

    gate: tuple[str, ...]  # the command that answers this agent's hook events; it gives up after 540 seconds
    folder: Path  # private; it lasts through the run and any resumption, and is then removed
    sidecars: Path  # the agent must be able to read here without asking
    addendum_sent: bool  # the user's command already carries the addendum to the main agent


class Prompt(Struct, frozen=True, kw_only=True):
    """What a host has asked of the model in one message of a session."""

    text: str
    attachments: tuple[str, ...] = ()  # the paths of files that the client will send with it
    blocks: tuple[Json, ...] = ()  # its content in any provider's shape, which may carry files inline
    cwd: str | None = None  # where the conversation works, if the host has said
    starts_turn: bool = True  # the stream will answer it with a Finished


class Agent:
    """Subclass this and return the class from `prespawn_agents`. Only `name` is required.

    One instance serves one attempt, and is called by one thread at a time. It sees both the hook events and the stream,
    and must report each Round and ToolResult once, from whichever tells more. The runner itself reports the result
    of a call that the gate denied, and drops a second result with the same call id.
    """

    name: ClassVar[str]
    vendor: ClassVar[str | None] = None  # the provider whose model it means by "default" or "auto"
    exits_with_status: ClassVar[bool] = False  # after an error, its exit code is the HTTP status modulo 256
    fallback: ClassVar[bool] = False  # answers PRESPAWN_GATE, and stands for any agent that no adapter recognises
    confirms_start: ClassVar[bool] = False  # it calls the gate before its first request to the model
    # A line of the stream is decoded only if it holds one of these, which is what keeps large streams cheap.
    # Put the marker of the longest lines first.
    stream_markers: ClassVar[tuple[bytes, ...]] = ()
    # It prints its answer, and its stream gives Answered. A run that exits 0 with neither is `agent-no-answer`.
    reports_answers: ClassVar[bool] = False
    reports_outputs: ClassVar[bool] = False  # also for a success, so an empty output means that nothing was printed
    streams_calls: bool = False  # its stream shows every call, so a file that none of them opens was not read
    # What can reach the model all the same, with no trace in the stream: any of "text", "image" and "pdf".
    unseen_in_stream: ClassVar[tuple[str, ...]] = ()

    def __init__(self, addendum: str = "") -> None:
        self.addendum = addendum
        self.warnings: list[str] = []  # for the model: `answer_hook` takes them out when an event can carry them
        self.reported_model: str | None = None  # as named by a hook event or by the stream

    # Before the run

    @classmethod
    def runs(cls, command: Sequence[str]) -> bool:
        """Whether `command` starts this agent."""
        return False

    def model(self, launch: Launch, name: str | None) -> Candidate:
        """The model that `name` means to this agent or, given None, the one that its flags and settings choose."""
        return Candidate(name=name)

    def model_in_command(self, launch: Launch) -> str | None:
        """The model that the command's own arguments name."""
        return None

    def with_model(self, launch: Launch, candidate: Candidate) -> Launch:
        """The launch, told to use this model. It is asked only when the command names none."""
        return launch

    def opens(self, env: Mapping[str, str]) -> Opens:
        """What it can open when started in `env`. By default nothing is known."""
        return Opens()

    def may_read(self, launch: Launch, path: Path) -> bool:
        """Whether its own permissions are known to let the agent read this file unasked. In doubt, say False.

        Apart from the task's inputs, only such a file gets a sidecar or copies.
        """
        return path.resolve().is_relative_to(launch.cwd.resolve())

    def prompt(self, launch: Launch) -> str:
        """The part of the command that is addressed to the model."""
        return "\n".join(launch.command[1:])

    def reads_prompt_from_stdin(self, launch: Launch) -> bool:
        """Whether the command holds no prompt, and reads all of stdin as one. Then that is checked and replayed."""
        return False

    def is_utility(self, launch: Launch) -> bool:
        """Whether the command puts no agent to work, as with `--version`. `prespawn run` then starts it as it is."""
        return False

    def is_session(self, launch: Launch) -> bool:
        """Whether a host holds a conversation with it over stdin. Such a run is never restarted."""
        return False

    def session_reader(self, launch: Launch) -> "type[Agent] | None":
        """The adapter that reads this session's stdin and stdout, which may be this one. With none, its prompts go
        unchecked."""
        return None

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        """The lines of JSON by which this command would tell its host that it has failed, if it prints JSON.

        In a session they answer the host's `request`, which the client will not get. Otherwise that is empty.
        """
        return ()

    def has_other_context(self, launch: Launch) -> bool:
        """Whether the model may be told more than the prompt says, as in a resumed session or by a slash command."""
        return False

    def attachments(self, launch: Launch) -> Iterable[str]:
        """Files that the agent would send with its prompt, with no tool call. Relative paths start at `folder`."""
        return ()

    def interactive(self, launch: Launch) -> bool | None:
        """Whether, on a terminal, this command would talk to the user; None when there is no telling."""
        return None

    def folder(self, launch: Launch) -> Path:
        """The folder that the command tells the agent to work in. Inputs and outputs are looked for there."""
        return launch.cwd

    def obstacle(self, launch: Launch) -> str | None:
        """Why the gate would not be called, if that is plain from the start."""
        return None

    def reports_cost(self, launch: Launch) -> bool:
        """Whether it will give Spent. Without a limit of its own, it must do so after each reply."""
        return False

    def with_budget(self, launch: Launch, usd: float) -> Launch | None:
        """The launch, told to stop by itself once it has spent this much; None if it has no such limit."""
        return None

    def arm(self, launch: Launch, arming: Arming) -> Launch:
        """Add the gate and the addendum for this run alone, keeping all that the user has set."""
        return launch

    def disarm(self) -> None:
        """Called after each armed run, however it ended."""

    # During the run

    def read_host(self, message: Json) -> Prompt | None:
        """The prompt in a line that a session's host has sent, if it holds one."""
        return None

    def with_note(self, message: Json, note: str) -> Json | None:
        """That line with `note` after its prompt. None where a prompt hook can carry the note, from `warnings`."""
        return None

    def read_hook(self, payload: Json) -> Iterable[Event]:
        """What a hook event means. The gate decides on each ToolCall. Raise ValueError for a garbled event."""
        return ()

    def sub_agent_model(self, launch: Launch, actor: str) -> str | None:
        """The model of the sub-agent that is some ToolCall's `actor`; None when there is no telling."""
        return None

    def typed_prompt(self, payload: Json) -> str | None:
        """The prompt that this event submits. An installed hook then adds its files' sidecars to `warnings`."""
        return None

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        """The reply to the event just read. None is silence, the only right way to let a call pass."""
        return None

    def result_to_screen(self, payload: Json) -> tuple[ToolCall, object] | None:
        """The call and its whole result, if the event just read shows one that the reply can still replace."""
        return None

    def answer_result(self, payload: Json, replacement: Replacement) -> Json | None:
        """In place of `answer_hook`: the reply that gives the model `replacement` for what `result_to_screen` found."""
        return self.answer_hook(payload, None)

    @classmethod
    def wrote(cls, record: Json) -> bool:
        """Whether this line of JSON can only be from this agent's stream."""
        return False

    def read_stream(self, record: Json) -> Iterable[Event]:
        """What a line of the stream means."""
        return ()

    def poll(self) -> Iterable[Event]:
        """What it can find out by itself, such as from a transcript. It is asked often, so keep it quick."""
        return ()

    def may_be_running(self, call: ToolCall) -> bool:
        """Asked of a call that has no ToolResult yet, for `idle_timeout`. Say False if it is known to have ended."""
        return True

    # After the run

    def transcript(self, launch: Launch) -> Path | None:
        """The file in which the agent kept this run's conversation."""
        return None

    @classmethod
    def repair(cls, rows: Sequence[Json], modalities: Collection[str]) -> tuple[list[Json | None], int] | None:
        """Replace media of these modalities in a transcript by text; None when `rows` are not this agent's.

        Return a row for each row, None for one that must go, and how many files were replaced. Leave `rows` unchanged.
        """
        return None

    @classmethod
    def repair_structure(cls, rows: Sequence[Json], error: object) -> tuple[list[list[Json]], int] | None:
        """Apply `repair_history`, with `error`, to rows that `repair` took for this agent's; None if it cannot.

        Return for each row the rows that take its place, and how many faults were fixed. Leave `rows` unchanged.
        """
        return None

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        """The unarmed `launch`, changed to go on with this run's conversation by saying `prompt`."""
        return None

    # Without the wrapper

    @classmethod
    def install(cls, root: Path, hook: Sequence[str], sidecars: Path) -> str:
        """Make the project at `root` call the command `hook`, and say what was done. Raise UsageError if it cannot."""
        raise UsageError(f"{cls.name} has no settings to install a hook in; use `prespawn run`")

    @classmethod
    def installed_hook(cls, root: Path) -> str | None:
        """The shell command that `install` put in the settings of the project at `root`, if it is there."""
        return None

    @classmethod
    def sidecar_folder(cls, payload: Json) -> Path | None:
        """Where an installed hook that gets this event is to put texts and copies. None stands for the cache."""
        return None

    @classmethod
    def uninstall(cls, root: Path, sidecars: Path) -> str:
        """Undo `install`, and say what was done."""
        raise UsageError(f"{cls.name} has no settings to remove a hook from")
