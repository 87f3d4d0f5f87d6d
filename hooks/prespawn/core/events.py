"""What happens in a run, in the same terms for every agent, and what plugins may answer."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct


class Started(Struct, frozen=True, kw_only=True):
    """The agent has begun a session."""

    session_id: str | None = None
    cwd: str | None = None  # where it works, which under `--worktree` is known only now


class Round(Struct, frozen=True):
    """The main agent's model has begun a turn that calls tools. It comes before that turn's calls."""


class Replied(Struct, frozen=True):
    """The model has replied with no tool call, and the client asks it again. For the main agent this is a round."""

    actor: str | None = None  # the sub-agent, if it was the model of one


class ToolCall(Struct, frozen=True, kw_only=True):
    """A tool that the model wants to use. Paths are as the model gave them: absolute, or relative to `cwd`."""

    tool: str  # the agent's own name for it
    input: dict[str, Any] = {}
    cwd: str | None = None  # None: the task's workdir
    reads: tuple[str, ...] = ()  # files whose bytes the tool would put in the conversation
    writes: tuple[str, ...] = ()
    command: str | None = None  # for a shell tool
    id: str | None = None
    actor: str | None = None  # the sub-agent, if one made the call
    batch: str | None = None  # the same for calls that the model made in one turn
    attached: bool = False  # no tool at all: `reads` go out with the prompt, so a denial refuses the prompt


class ToolResult(Struct, frozen=True, kw_only=True):
    """How a call ended."""

    call: ToolCall
    output: str = ""
    failed: bool = False
    denied: bool = False  # by the gate
    denied_path: str | None = None
    interrupted: bool = False  # by the user
    output_unknown: bool = False  # `output` is empty because none was reported, so this is never a repeat


class Refused(Struct, frozen=True, kw_only=True):
    """The client's own permissions did not let a call run. It may come beside the call's ToolResult, or without one."""

    call: ToolCall
    reason: str = ""


class Trouble(Struct, frozen=True):
    """Something went wrong that the client has survived, such as an MCP server that did not start."""

    message: str


class ApiError(Struct, frozen=True, kw_only=True):
    """An error that the agent itself reported, as against one that a tool or the model quoted."""

    message: str
    status: int | None = None
    type: str | None = None  # any code that came beside the message: "rate_limit_error"
    retry_after: float | None = None
    fatal: bool = True  # False for a warning, or an error that the agent goes on to retry
    headers: dict[str, str] = {}  # of the response, in lower case; only those about waits are read


class Dropped(Struct, frozen=True, kw_only=True):
    """The provider refused media, and the agent removed it from the conversation and went on."""

    modality: str  # "image" or "pdf"
    message: str = ""
    actor: str | None = None  # the sub-agent, if it was in the conversation of one


class Answered(Struct, frozen=True):
    """The main agent's latest words, in place of any before. "" says that, as things stand, it has given no answer."""

    text: str


class Finished(Struct, frozen=True, kw_only=True):
    """The agent's own last word. When it failed on an error, the ApiError comes first."""

    ok: bool
    out_of_rounds: bool = False
    cause: "Stop | None" = None  # why it is not `ok`, if the client says so and no provider's error does


class Waiting(Struct, frozen=True):
    """The agent has ended its turn while these jobs of its own still run. With none, it waits no longer."""

    jobs: tuple[str, ...] = ()


class Spent(Struct, frozen=True):
    """Money spent since the last such event."""

    usd: float


class Tokens(Struct, frozen=True):
    """Tokens used. As an event, it has those since the last such event."""

    input: int  # with those that were read from a cache, or written to one
    output: int  # with those of reasoning

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.output + other.output)


_OfTools = Round | Replied | ToolCall | ToolResult | Refused
Event = Started | _OfTools | Trouble | ApiError | Dropped | Answered | Waiting | Finished | Spent | Tokens


class Deny(Struct, frozen=True):
    """Refuse a tool call. The model reads `reason`, so name the file, the cause and what to do instead."""

    reason: str
    path: str | None = None
    code: str | None = None  # of the finding behind it, if a finding is


class Replacement(Struct, frozen=True):
    """What the model gets in place of a tool's result. Keep the result's shape: clients ignore any other."""

    output: Any
    copies: tuple[str, ...] = ()  # the files of converted media in it, for a client that takes only text back


class Decision(Struct, frozen=True, kw_only=True):
    """The Guard's answer on a tool call or its result."""

    denials: tuple[Deny, ...] = ()
    enforced: bool = True  # False under `enforce: observe`, where a denial is only noted
    output: Any = None  # after a tool: what the model is to be given
    warning: str | None = None  # for the model
    stop: "Stop | None" = None  # why the run must end

    @classmethod
    def of_all(cls, decisions: Iterable["Decision"]) -> "Decision":
        """One answer for the calls of one hook event: it denies if any of these does."""
        refusals = [decision for decision in decisions if decision.denials]
        denials = tuple(denial for decision in refusals for denial in decision.denials)
        return cls(denials=denials, enforced=any(decision.enforced for decision in refusals))

    @property
    def denied(self) -> bool:
        return self.enforced and bool(self.denials)

    @property
    def reason(self) -> str | None:
        """Why the call is denied or, under `enforce: observe`, would be. It is written for the model."""
        return "\n".join(dict.fromkeys(denial.reason for denial in self.denials)) or None


class Warn(Struct, frozen=True):
    """Tell the user, and the model where its client allows that."""

    message: str


class Stop(Struct, frozen=True):
    """End the run as a failure of this class."""

    failure_class: str
    evidence: str
