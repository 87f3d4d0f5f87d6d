"""What the course of a run says beyond the words of any error."""

import re

from msgspec.structs import replace

from prespawn import ApiError, Failure, Outcome
from prespawn_builtin.failures import plain_text
from prespawn_builtin.failures.blocks import blocks_from_end

_SIGNALLED = 128
_EXIT_WHEN_BLOCKED = 3
_BLOCKED = r"(?m)^prespawn: .{1,300}: blocked_on_input$"
# OpenCode's runs share one database. Either wording comes when another of them holds its lock.
_LOCKED = r"(?i)database (?:table )?is locked|SQLITE_BUSY|Failed query: "
# What Claude Code prints in text mode in place of an answer, and with exit code 0.
_NEVER_ASKED = ("UserPromptSubmit operation blocked by hook", "Shell command failed for pattern")
# The end of a tool call as open models write one, when their server has not parsed it.
_CALL_AS_TEXT = r"(?:</(?:\w+:)?(?:tool_call|function_calls|invoke|function)>|<\|tool_calls?_(?:section_)?end\|>)\Z"
_LAST_CHARACTERS = 200


def in_context(failure: Failure, outcome: Outcome) -> Failure:
    """The same words mean something else at the start of a run than in the middle of it."""
    kind = failure.failure_class
    if kind == "api-error-model-not-found" and outcome.has_replied and "image" in outcome.new_media:
        # A gateway answers 404 when none of the model's hosts takes images, and Claude Code hides the rest.
        return Failure(
            "api-error-unsupported-image", f"the model answered until it was sent an image: {failure.evidence}"
        )
    if kind == "api-error-context-length" and outcome.has_replied is False:
        hint = "Even the first request is too long: use a model with a larger context, or raise the server's."
        return replace(failure, next_action="switch-model", hint=hint)
    if kind == "agent-no-answer" and outcome.jobs:
        return _unfinished(outcome)
    return failure


def shortfall_of(outcome: Outcome) -> Failure | None:
    """The failure of a run in which no error was found."""
    if outcome.exit_code:
        return _refusal_to_start(outcome)
    if outcome.jobs:
        return _unfinished(outcome)
    if outcome.answer and re.search(_CALL_AS_TEXT, outcome.answer[-_LAST_CHARACTERS:]):
        hint = "The model's tool call was taken for text, so it never ran: check the server's parser for tool calls."
        evidence = f"the last reply is a tool call written as text: {outcome.answer[-_LAST_CHARACTERS:]}"
        return Failure("agent-no-answer", evidence, hint=hint)
    notice = plain_text.short_output(outcome) if outcome.answer is None else ""
    if notice.startswith(_NEVER_ASKED):
        return Failure("agent-setup", f"the model was never asked: {notice}")
    return None


def own_block(outcome: Outcome, fatal: ApiError | None) -> Failure | None:
    """`prespawn run` was the command, and has refused the task: in the client's own event, or else in its lines."""
    if fatal:
        said = fatal.message if re.match(_BLOCKED, fatal.message) else ""
    elif outcome.exit_code == _EXIT_WHEN_BLOCKED:
        said = b"\n".join(next(blocks_from_end(path), b"") for path in outcome.streams).decode(errors="replace")
    else:
        return None
    if not re.search(_BLOCKED, said):
        return None
    return Failure("blocked-on-input", "; ".join(re.findall(r"(?m)^block  (.*)", said)) or said)


def locked_database(outcome: Outcome) -> Failure | None:
    complaint = "" if outcome.has_replied else plain_text.end_of_stderr(outcome)
    if outcome.expects_answer and re.search(_LOCKED, complaint):
        return Failure("agent-setup", complaint, "retry", "Another run of the client held its database: retry.")
    return None


def _refusal_to_start(outcome: Outcome) -> Failure | None:
    if outcome.has_started is not False or outcome.exit_code >= _SIGNALLED:
        return None
    reason = plain_text.end_of_stderr(outcome)
    if not reason or not plain_text.printed_nothing(outcome):
        return None
    return Failure("agent-setup", f"the client exited with code {outcome.exit_code} before it started: {reason}")


def _unfinished(outcome: Outcome) -> Failure:
    return Failure(
        "agent-unfinished", f"the agent had ended its turn, but this was still running: {', '.join(outcome.jobs)}"
    )
