"""A Guard in the options of the Claude Agent SDK: `query(prompt=..., options=guarded(options, guard))`."""

import re
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from prespawn import ApiError, Finished, Guard, Stop, Stopped

try:
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: run `pip install --upgrade claude-agent-sdk`", name=error.name) from error

Json = dict[str, Any]
Handler = Callable[[Json], Awaitable[Json]]

_HOOK_SECONDS = 600  # a call may have to wait while a long document is converted


def guarded(options: ClaudeAgentOptions, guard: Guard) -> ClaudeAgentOptions:
    """A copy of `options` with the addendum, hooks that ask the Guard, and permission to read sidecars.

    When the Guard stops the run, the result has `terminal_reason="hook_stopped"`, though it is no error to the SDK.
    """
    hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
    for event, handler in _Hooks(guard, options).by_event().items():
        callback: Any = partial(_answer, guard, handler)
        # Without `on_failure`, a reply that Claude Code rejects lets the call pass.
        ours = HookMatcher(hooks=[callback], timeout=_HOOK_SECONDS, on_failure="block")
        hooks[event] = [*hooks.get(event, ()), ours]
    _limit_reads(options, guard)
    # A folder, and not a rule that allows reading, since an administrator may have Claude Code ignore such rules.
    options = replace(
        options,
        hooks=hooks,
        add_dirs=[*options.add_dirs, guard.sidecar_folder],
        disallowed_tools=[*options.disallowed_tools, _rule_to_edit(guard.sidecar_folder)],
    )
    return _with_addendum(options, guard.addendum) if guard.addendum else options


async def _answer(guard: Guard, handler: Handler, event: Json, *_: object) -> Json:
    """Claude Code sends a result whose hook has failed, so the only way to withhold that is to end the run."""
    try:
        guard.note_hook_event("claude", event)
        return await handler(event)
    except Exception as error:
        cause = f"the hook {event.get('hook_event_name')} failed: {error!r}"
        guard.note_event(Stop("wrapper-internal", cause))
        if event.get("hook_event_name") == "PreToolUse":  # without a denial, the tool would run before the run ends
            return _stop(cause) | _denial(event, cause)
        return _stop(cause)


def _limit_reads(options: ClaudeAgentOptions, guard: Guard) -> None:
    """The Guard must hand over no text of a file that these options keep from the agent."""
    for hook in (options.hooks or {}).get("PreToolUse", ()):
        matcher = (hook.matcher or "").replace(",", "|")
        if matcher == "*" or re.search(matcher, "Read"):  # it might refuse any read
            guard.limit_reads(lambda _: False)
    flags = {
        "disallowedTools": ",".join(options.disallowed_tools) or None,
        "tools": ",".join(options.tools) if isinstance(options.tools, list) else None,
        "settings": options.settings,
        "setting-sources": None if options.setting_sources is None else ",".join(options.setting_sources),
        **options.extra_args,
    }
    guard.limit_reads_as(
        ["claude", *(f"--{flag}={value}" for flag, value in flags.items() if value is not None)], options.cwd
    )


def _rule_to_edit(folder: Path) -> str:
    """A rule holds a pattern, in a list that is split at commas, so `?` stands for each character with a meaning."""
    pattern = re.sub(r"[][()\\*,]", "?", str(folder))
    return f"Edit(/{pattern}/**)"


def _with_addendum(options: ClaudeAgentOptions, addendum: str) -> ClaudeAgentOptions:
    """The kind of prompt stays as it is: Claude Code's own is a hundred times as long as the SDK's default."""
    prompt: Any = options.system_prompt
    flag = "append-system-prompt"
    if flag in options.extra_args or (isinstance(prompt, dict) and prompt["type"] == "file"):
        return replace(options, extra_args=options.extra_args | {flag: _joined(options.extra_args.get(flag), addendum)})
    if not isinstance(prompt, dict):
        return replace(options, system_prompt=_joined(prompt, addendum))
    key = "append" if prompt["type"] == "preset" else "prompt"
    prompt = prompt | {key: _joined(prompt.get(key), addendum)}
    return replace(options, system_prompt=prompt)


class _Hooks:
    def __init__(self, guard: Guard, options: ClaudeAgentOptions) -> None:
        self._guard, self._options = guard, options
        self._batches: dict[str | None, str] = defaultdict(lambda: uuid.uuid4().hex)  # the open one of each actor
        self._answered_calls: set[str] = set()  # the calls of open batches whose end the Guard has seen

    def by_event(self) -> dict[str, Handler]:
        return {
            "UserPromptSubmit": self._take_prompt,
            "PreToolUse": self._before_tool,
            "PostToolUse": self._after_tool,
            "PostToolUseFailure": self._after_failure,
            "PostToolBatch": self._after_batch,
            "SubagentStart": self._start_sub_agent,
            "SubagentStop": self._pass,
            "Stop": self._finish,
            "StopFailure": self._fail,
        }

    async def _take_prompt(self, event: Json) -> Json:
        """The Guard is shown the first request, as far as it is known. It may hold no input, or any."""
        options, prompt = self._options, event.get("prompt") or ""
        request = {"system": options.system_prompt, "messages": [{"role": "user", "content": prompt}]}
        is_more_than_text = event.get("attachments") or "@" in prompt or prompt.startswith("/")
        has_other_context = options.resume or options.continue_conversation or options.extra_args
        await self._guard.ascreen([] if is_more_than_text or has_other_context else request)
        return {}

    async def _pass(self, event: Json) -> Json:
        """Only the Guard's own look at the event is needed."""
        return {}

    async def _before_tool(self, event: Json) -> Json:
        decision = await self._guard.abefore_tool(**self._call_in(event))
        if not decision.denied:
            return {}  # "allow" would grant a permission that the user has not given
        self._answered_calls.add(event["tool_use_id"])
        return _denial(event, _joined(decision.reason, decision.warning))

    async def _after_tool(self, event: Json) -> Json:
        self._answered_calls.add(event["tool_use_id"])
        output = event["tool_response"]
        decision = await self._guard.aafter_tool(**self._call_in(event), output=output)
        if decision.denied:  # only a fault in the Guard denies a result
            raise RuntimeError(decision.reason)
        replacement = None if decision.output is output else decision.output
        return _reply(event, updatedToolOutput=replacement, additionalContext=decision.warning)

    async def _after_failure(self, event: Json) -> Json:
        self._answered_calls.add(event["tool_use_id"])
        if event.get("is_interrupt"):
            return {}
        decision = await self._guard.aafter_tool(**self._call_in(event), output=event["error"], failed=True)
        return _reply(event, additionalContext=decision.warning)

    async def _after_batch(self, event: Json) -> Json:
        """The last hook before a request, and the only one for a call that Claude Code has refused by itself."""
        warnings = []
        for call in event["tool_calls"]:
            if call["tool_use_id"] not in self._answered_calls:
                output = str(call.get("tool_response"))
                failed = "<tool_use_error>" in output
                decision = await self._guard.aafter_tool(**self._call_in(event | call), output=output, failed=failed)
                warnings.append(decision.warning)
            self._answered_calls.discard(call["tool_use_id"])
        self._batches.pop(event.get("agent_id"), None)
        if not event.get("agent_id"):  # no hook tells of a limit that ends the run here; Stop takes this back
            failure_class = "agent-max-rounds" if self._options.max_turns else "agent-unfinished"
            cause = Stop(failure_class, "the run ended after a round of tool calls, with no answer to them")
            self._guard.note_event(Finished(ok=False, cause=cause))
        try:
            self._guard.raise_if_stopped()
        except Stopped as stopped:
            return _stop(stopped)
        return _reply(event, additionalContext=_joined(*warnings))

    async def _start_sub_agent(self, event: Json) -> Json:
        """A sub-agent has a system prompt of its own."""
        return _reply(event, additionalContext=self._guard.addendum)

    async def _finish(self, event: Json) -> Json:
        self._guard.note_event(Finished(ok=True))
        return {}

    async def _fail(self, event: Json) -> Json:
        """A provider's error has ended the turn. `query` raises it, but `ClaudeSDKClient` does not."""
        if not event.get("agent_id"):
            message = _joined(event.get("last_assistant_message"), event.get("error_details"))
            self._guard.note_event(ApiError(message=message, type=event.get("error")))
            self._guard.note_event(Finished(ok=False))
        return {}

    def _call_in(self, event: Json) -> Json:
        actor = event.get("agent_id")
        return {
            "tool": event["tool_name"],
            "arguments": event["tool_input"],
            "id": event["tool_use_id"],
            "cwd": event["cwd"],
            "actor": actor,
            "batch": self._batches[actor],
        }


def _reply(event: Json, **fields: object) -> Json:
    given = {name: value for name, value in fields.items() if value}
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **given}} if given else {}


def _denial(event: Json, reason: str) -> Json:
    return _reply(event, permissionDecision="deny", permissionDecisionReason=reason)


def _stop(cause: object) -> Json:
    return {"continue_": False, "stopReason": f"prespawn ended this run: {cause}"}


def _joined(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))
