"""The loop guard: warn an agent that repeats itself, and end its run if it goes on."""

from collections import Counter

import prespawn
from prespawn import Context, Event, Finished, Replied, Stop, ToolResult, Warn, hookimpl


@hookimpl
def prespawn_on_event(event: Event, context: Context) -> Warn | Stop | None:
    settings = context.task.loop_guard
    if not settings.threshold:
        return None
    verdict = _on_replies(event, context)
    if isinstance(event, ToolResult):
        verdict = _on_result(event, context)
    if isinstance(verdict, Stop) and settings.action == "warn":
        return Warn(verdict.evidence)
    return verdict


def _on_replies(event: Event, context: Context) -> Warn | Stop | None:
    """Their words may differ, so only their number counts."""
    in_a_row: Counter[str | None] = context.attempt_state.setdefault("replies", Counter())
    match event:
        case ToolResult():
            del in_a_row[event.call.actor]
        case Finished():
            del in_a_row[None]
        case Replied(actor):
            in_a_row[actor] += 1
            if in_a_row[actor] == context.task.loop_guard.repeats:
                story = f"the model replied {in_a_row[actor]} times in a row with no tool call and no end"
                return Stop("agent-loop", f"{story}: manual intervention needed")
    return None


def _on_result(event: ToolResult, context: Context) -> Warn | Stop | None:
    return _guard(context).record(
        event.call.tool,
        event.call,
        _known_output(event),
        failed=event.failed or event.denied,
        interrupted=event.interrupted,
        actor=event.call.actor,
        batch=event.call.batch,
        signature=event.denied_path,  # one file is one failure, whichever tool is tried on it
    )


def _guard(context: Context) -> "prespawn.LoopGuard":
    if "loops" not in context.attempt_state:
        settings = context.task.loop_guard
        context.attempt_state["loops"] = prespawn.LoopGuard(
            settings.threshold, repeats=settings.repeats, tools=context.task.tools
        )
    guard: prespawn.LoopGuard = context.attempt_state["loops"]
    return guard


def _known_output(result: ToolResult) -> str | None:
    """None where the adapter may have left out what tells one result from another, so that it is never a repeat."""
    call = result.call
    if result.failed:
        return result.output
    if result.output_unknown or not call.tool:
        return None
    if call.command is None and not result.output:  # only a command often has nothing to say
        return None
    return result.output
