"""What the `result` record of Claude Code says of the turn that it ends."""

from collections.abc import Iterator, Sequence

from prespawn import Event, Spent, Stop, Tokens
from prespawn_builtin.agents.kit.fields import Json, amount, object_at, text, texts, total

# By its `terminal_reason` or `stop_reason`. With any of these, `is_error` is false or says too little.
_ENDINGS = {
    "budget_exhausted": ("agent-over-budget", "the client's own budget was reached"),
    "hook_stopped": ("agent-unfinished", "a hook stopped the turn"),
    "tool_deferred": ("agent-unfinished", "a hook put off a tool call until the session is resumed"),
    "background_requested": ("agent-unfinished", "the session was sent to the background"),
    "aborted_streaming": ("agent-unfinished", "the turn was interrupted in the middle of a reply"),
    "aborted_tools": ("agent-unfinished", "the turn was interrupted in the middle of a tool call"),
    "malformed_tool_use_exhausted": ("agent-unfinished", "the model kept writing tool calls that could not be read"),
    "max_tokens": ("agent-unfinished", "the last reply was cut off at the output limit"),
    "model_context_window_exceeded": ("agent-unfinished", "the last reply was cut off at the end of the context"),
}
_INPUT_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def cause_in(result: Json) -> Stop | None:
    """Why the turn was not finished, where that is no provider's error."""
    reasons = texts([result.get("terminal_reason"), result.get("stop_reason")])
    if result.get("subtype") == "error_max_budget_usd":
        reasons.insert(0, "budget_exhausted")
    for reason in reasons:
        if reason in _ENDINGS:
            failure_class, evidence = _ENDINGS[reason]
            return Stop(failure_class, ": ".join([f"{evidence} ({reason})", *texts(result.get("errors"))]))
    return None


def never_asked(result: Json) -> Stop | None:
    """A skill that runs in a fork also counts no turn, but it uses a model."""
    has_used_a_model = result.get("modelUsage") or result.get("total_cost_usd")
    if result.get("num_turns") != 0 or result.get("is_error") or has_used_a_model:
        return None
    return Stop("agent-setup", f"the model was never asked: {text(result.get('result')) or 'no reason was given'}")


class Usage:
    """Its totals run on through a session, and newer versions carry them into a resumed one."""

    def __init__(self) -> None:
        self._totals: tuple[float, ...] = (0, 0, 0)

    def since_last(self, result: Json) -> Iterator[Event]:
        before, self._totals = self._totals, _totals_in(result)
        recent = result.get("model_usage_since_last_result")
        if isinstance(recent, dict):
            cost = sum(amount(object_at(usage).get("costUSD")) or 0 for usage in recent.values())
            new: Sequence[float] = (cost, *_tokens_in(recent))
        elif self._totals >= before:
            new = [now - then for now, then in zip(self._totals, before, strict=True)]
        else:
            new = self._totals
        cost, taken, given = new
        if cost:
            yield Spent(cost)
        if taken > 0 or given > 0:
            yield Tokens(int(taken), int(given))


def _totals_in(result: Json) -> tuple[float, int, int]:
    """`usage` leaves out the sub-agents, so it serves only where there is no `modelUsage`."""
    cost, usage = amount(result.get("total_cost_usd")) or 0, result.get("usage")
    if object_at(result, "modelUsage"):
        return (cost, *_tokens_in(result["modelUsage"]))
    taken = total(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return cost, taken, total(usage, "output_tokens")


def _tokens_in(by_model: Json) -> tuple[int, int]:
    usages = by_model.values()
    return sum(total(each, *_INPUT_TOKENS) for each in usages), sum(total(each, "outputTokens") for each in usages)
