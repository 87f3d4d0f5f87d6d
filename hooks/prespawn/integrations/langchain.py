"""A Guard as LangChain middleware: `create_agent(model, tools, middleware=[Middleware(guard)])`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeAlias

from prespawn import Decision, Guard

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
    from langgraph.errors import GraphBubbleUp
    from langgraph.types import Command
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: run `pip install --upgrade langchain`", name=error.name) from error

ToolOutcome: TypeAlias = ToolMessage | Command[Any]


class Middleware(AgentMiddleware):
    """Adds the addendum, gates each tool call, and screens each request and tool result.

    Put it last among the middleware, so that it sees calls and requests as the others have left them. When the Guard
    stops the run, `Stopped` is raised in place of the next request, so the state has a result for every call.
    """

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    @property
    def name(self) -> str:
        return "prespawn"

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        guard, model = self._guard, _model_name(request)
        guard.raise_if_stopped()
        sent = guard.screen(request.messages, model=model)
        try:
            return handler(self._with_addendum(request, sent))
        except Exception as error:
            if not guard.note_refusal(sent, None, error, model=model):
                raise
        return handler(self._with_addendum(request, guard.screen(request.messages, model=model)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        guard, model = self._guard, _model_name(request)
        guard.raise_if_stopped()
        sent = await guard.ascreen(request.messages, model=model)
        try:
            return await handler(self._with_addendum(request, sent))
        except Exception as error:
            if not await guard.anote_refusal(sent, None, error, model=model):
                raise
        return await handler(self._with_addendum(request, await guard.ascreen(request.messages, model=model)))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolOutcome]
    ) -> ToolOutcome:
        call = _call_of(request)
        decision = self._guard.before_tool(**call)
        if decision.denied:
            return _denial(request, decision)
        try:
            outcome = handler(request)
        except GraphBubbleUp:  # an interrupt, which is no failure
            raise
        except Exception as error:  # other middleware may turn it into a result, and the agent then goes on
            self._guard.after_tool(**call, output=repr(error), failed=True)
            raise
        result = _result_in(outcome, request)
        if result is None:
            return outcome
        decision = self._guard.after_tool(**call, output=result.content, failed=result.status == "error")
        return _with_result(outcome, result, decision)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolOutcome]]
    ) -> ToolOutcome:
        call = _call_of(request)
        decision = await self._guard.abefore_tool(**call)
        if decision.denied:
            return _denial(request, decision)
        try:
            outcome = await handler(request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            await self._guard.aafter_tool(**call, output=repr(error), failed=True)
            raise
        result = _result_in(outcome, request)
        if result is None:
            return outcome
        decision = await self._guard.aafter_tool(**call, output=result.content, failed=result.status == "error")
        return _with_result(outcome, result, decision)

    def _with_addendum(self, request: ModelRequest, messages: list[Any]) -> ModelRequest:
        if not self._guard.addendum:
            return request.override(messages=messages)
        system = request.system_message or SystemMessage("")
        system = system.model_copy(update={"content": _followed_by(system.content, self._guard.addendum)})
        return request.override(messages=messages, system_message=system)


def _model_name(request: ModelRequest) -> str | None:
    """Chat models keep it under either name."""
    name = getattr(request.model, "model_name", None) or getattr(request.model, "model", None)
    return name if isinstance(name, str) else None


def _call_of(request: ToolCallRequest) -> dict[str, Any]:
    """The Guard's keywords for a call. Its batch is the message in which the model made it."""
    turns = [message for message in request.state["messages"] if isinstance(message, AIMessage)]
    call = request.tool_call
    return {"tool": call["name"], "arguments": call["args"], "id": call["id"], "batch": turns[-1].id if turns else None}


def _denial(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    content = _followed_by(decision.reason or "", decision.warning)
    return ToolMessage(content, name=call["name"], tool_call_id=call["id"], status="error")


def _result_in(outcome: ToolOutcome, request: ToolCallRequest) -> ToolMessage | None:
    """A tool that updates the state returns a Command, with its result among the messages."""
    if isinstance(outcome, ToolMessage):
        return outcome
    update = getattr(outcome, "update", None)
    if not isinstance(update, dict):
        return None
    for message in update.get("messages", ()):
        if isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
            return message
    return None


def _with_result(outcome: ToolOutcome, result: ToolMessage, decision: Decision) -> ToolOutcome:
    edited = result.model_copy(update={"content": _followed_by(decision.output, decision.warning)})
    if isinstance(outcome, ToolMessage):
        return edited
    update: Any = outcome.update
    messages = [edited if message is result else message for message in update["messages"]]
    return replace(outcome, update=update | {"messages": messages})


def _followed_by(content: str | list[Any], text: str | None) -> str | list[Any]:
    if not text:
        return content
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text
