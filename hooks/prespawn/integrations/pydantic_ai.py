"""A Guard as a pydantic-ai capability: `agent.run(prompt, capabilities=[Capability(guard)])`."""

from dataclasses import replace
from typing import Any

from prespawn import Guard

try:
    from pydantic_ai import ModelRetry, RunContext, ToolDefinition, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapToolExecuteHandler
    from pydantic_ai.exceptions import RetryModelRequest, ToolFailed, ToolFailedError, ToolRetryError
    from pydantic_ai.messages import ModelResponse, ToolCallPart
    from pydantic_ai.models import ModelRequestContext
    from pydantic_core import to_jsonable_python
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: run `pip install --upgrade pydantic-ai-slim`", name=error.name) from error


class Capability(AbstractCapability[Any]):
    """Adds the addendum, gates each tool call, and screens each request and tool result.

    When the Guard stops the run, `Stopped` is raised in place of the next request.
    """

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._guard = guard
        self._resent: set[str] = set()  # the turns whose request has had its second chance

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent's spec cannot hold a Guard."""

    def get_ordering(self) -> CapabilityOrdering:
        """Innermost, it sees calls and requests as the other capabilities have left them."""
        return CapabilityOrdering(position="innermost")

    def get_instructions(self) -> Any:
        return lambda: self._guard.addendum  # an agent may be made before its Guard is entered

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._guard.raise_if_stopped()
        model = request_context.model.model_name
        request_context.messages = await self._guard.ascreen(request_context.messages, model=model)
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        turn, model = _turn_of(ctx), request_context.model.model_name
        if turn in self._resent or not await self._guard.anote_refusal(request_context.messages, None, error, model):
            raise error
        self._resent.add(turn)
        raise RetryModelRequest from error

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        keywords: dict[str, Any] = {
            "tool": call.tool_name,
            "arguments": _arguments_of(call, args),
            "id": call.tool_call_id,
            "batch": _turn_of(ctx),
        }
        decision = await self._guard.abefore_tool(**keywords)
        if decision.denied:  # ModelRetry would end the run at the second denial
            raise ToolFailed(_followed_by(decision.reason, decision.warning))
        try:
            result = await handler(args)
        except (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError) as error:  # those that the model is shown
            decision = await self._guard.aafter_tool(**keywords, output=str(error), failed=True)
            _add_warning(error, decision.warning)
            raise
        if not isinstance(result, ToolReturn):
            decision = await self._guard.aafter_tool(**keywords, output=result)
            return _followed_by(decision.output, decision.warning)
        decision = await self._guard.aafter_tool(
            **keywords, output={"value": result.return_value, "content": result.content}
        )
        value = _followed_by(decision.output["value"], decision.warning)
        return replace(result, return_value=value, content=decision.output["content"])


def _arguments_of(call: ToolCallPart, validated: dict[str, Any]) -> dict[str, Any]:
    """Validation adds defaults, but moves the arguments of a tool that takes one object under that object's name."""
    return call.args_as_dict() | to_jsonable_python(validated, fallback=str, bytes_mode="base64")


def _turn_of(ctx: RunContext[Any]) -> str:
    return f"{ctx.run_id}:{ctx.run_step}"


def _add_warning(error: Exception, warning: str | None) -> None:
    """The error must stay the one that it is, since pydantic-ai has counted it against the tool's retries."""
    if isinstance(error, ModelRetry | ToolFailed):
        error.message = _followed_by(error.message, warning)
    elif isinstance(error, ToolFailedError):
        error.tool_failed.content = _followed_by(error.tool_failed.content, warning)
    elif isinstance(error, ToolRetryError) and isinstance(error.tool_retry.content, str):
        error.tool_retry.content = _followed_by(error.tool_retry.content, warning)


def _followed_by(result: Any, warning: str | None) -> Any:
    if not warning:
        return result
    if isinstance(result, str):
        return f"{result}\n\n{warning}"
    return [*result, warning] if isinstance(result, list) else [result, warning]
