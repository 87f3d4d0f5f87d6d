"""Why a run failed, and what to do next."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from prespawn.core.events import ApiError, Finished

NextAction = Literal["fix-input", "switch-model", "retry", "fix-setup", "review"]

_TRANSIENT_REFUSAL = "If the file is sound the refusal may have been a passing one: run again with --force."

CLASSES: dict[str, tuple[NextAction, str]] = {
    "api-error-400-document": (
        "fix-input",
        f"The provider refused a document: fix the input, don't just retry. {_TRANSIENT_REFUSAL}",
    ),
    "api-error-400-image": (
        "fix-input",
        f"The provider refused an image: fix the input, don't just retry. {_TRANSIENT_REFUSAL}",
    ),
    "api-error-request-too-large": (
        "fix-input",
        "The request is too large ever to pass: send fewer or smaller files, don't just retry.",
    ),
    "blocked-on-input": ("fix-input", "prespawn's own check kept the agent from starting: the evidence says why."),
    "api-error-unsupported-image": (
        "switch-model",
        "The model takes no images: use one that does, or keep images from it with `extends: [text-only-model]`.",
    ),
    "api-error-model-not-found": ("switch-model", "The provider does not offer this model: check its name, or switch."),
    "api-error-429-rate-limit": ("retry", "The provider is limiting the rate: wait, then retry."),
    "api-error-5xx-transient": ("retry", "The provider had a passing fault: retry."),
    "api-error-network": ("retry", "The provider could not be reached: retry, and check the address if it lasts."),
    "api-error-quota": ("fix-setup", "The account is out of credit or quota: waiting will not help, top it up."),
    "api-error-auth": ("fix-setup", "The provider refused the credentials: log in again or replace the key."),
    "api-error-4xx-other": ("fix-setup", "The provider refused the request as made: the evidence says what to change."),
    "policy-not-enforced": ("fix-setup", "The agent did not call the gate: turn its hooks on, or relax `enforce`."),
    "wrapper-internal": ("fix-setup", "The agent never got to work: check its command and the wrapper around it."),
    "agent-setup": ("fix-setup", "The client could not work as it is set up: the evidence has its own reason."),
    "api-error-context-length": ("review", "The conversation outgrew the model's context: split the task."),
    "agent-hard-timeout": ("review", "The run hit its time limit: see what it was doing before raising `timeout`."),
    "agent-max-rounds": ("review", "The run used up its rounds: raise `max_rounds`, or set it to 0 and use `timeout`."),
    "agent-loop": ("review", "The agent kept repeating itself: manual intervention needed."),
    "agent-exit-nonzero": ("review", "The agent failed with no sign of a provider's error: read its output."),
    "agent-stalled": ("retry", "The agent went silent: retry, and raise `idle_timeout` if it was only slow."),
    "agent-no-answer": (
        "review",
        "The agent exited with 0 but gave no answer: see its last step, which is often a refused permission.",
    ),
    "agent-unfinished": ("review", "The client says that the work was cut short: see how far it got."),
    "agent-over-budget": ("review", "The run reached its budget: see how far it got before raising that."),
    "input-not-read": (
        "review",
        "The agent ended well, but an input did not reach the model: don't trust its answer."
        " To count such a run as done, set `severity: {input-not-read: warn}`.",
    ),
    "deliverable-missing": (
        "review",
        "The agent ended without writing what `outputs` lists: read its answer."
        " To count such a run as done, set `severity: {output-missing: warn}`.",
    ),
    "verify-failed": ("review", "The agent finished, but its work did not pass verification."),
}

# The provider will refuse the same inputs again, at the same price.
INPUT_REFUSALS = frozenset(("api-error-400-document", "api-error-400-image", "api-error-request-too-large"))


class Failure(Struct, frozen=True):
    """A classified failure. `next_action` and `hint` default to those of the class; a new class gets "review"."""

    failure_class: str
    evidence: str = ""
    next_action: NextAction | None = None
    hint: str | None = None
    retry_after: float | None = None  # seconds
    path: str | None = None  # the file that was refused, when that is known

    def __post_init__(self) -> None:
        action, hint = CLASSES.get(self.failure_class, ("review", "Read the evidence."))
        force_setattr(self, "next_action", self.next_action or action)
        force_setattr(self, "hint", self.hint or hint)


class Signature(Struct, frozen=True):
    """An error message that means a class. `pattern` is a regular expression, searched without regard to case."""

    failure_class: str
    pattern: str
    statuses: tuple[int, ...] = ()  # when given, the error must have one of these
    next_action: NextAction | None = None
    hint: str | None = None

    def __post_init__(self) -> None:
        re.compile(self.pattern)  # so that a bad pattern is blamed on the plugin that wrote it


class Outcome(Struct, frozen=True, kw_only=True):
    """What is left of a run to classify."""

    exit_code: int  # 128+N after signal N
    agent: str | None = None  # whose event stream it was; None for plain text
    errors: tuple[ApiError, ...] = ()  # the last few since the agent last made progress, oldest first
    finished: Finished | None = None
    answer: str | None = None  # its last words: "" when it is known to have ended without any, None when unknown
    expects_answer: bool = False  # it is a client whose output always shows its answer, and that output was kept
    media: frozenset[str] = frozenset()  # the modalities of the files that the agent was seen to read
    new_media: frozenset[str] = frozenset()  # those among them that the model has not yet replied to
    has_started: bool | None = None  # it began a session; None when there is no telling
    has_replied: bool | None = None  # its model answered a request; None when there is no telling
    jobs: tuple[str, ...] = ()  # that were still running at the end
    streams: tuple[Path, ...] = ()  # its output as kept: stdout, then stderr if that was apart; any size
    exits_with_status: bool = False  # that agent's exit code may be an HTTP status modulo 256
