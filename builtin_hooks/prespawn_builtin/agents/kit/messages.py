"""Claude Code's stream of `assistant` and `user` messages, which other clients have copied."""

from collections.abc import Iterator

from prespawn import Event, Refused, ToolCall, ToolResult, Trouble, describe_call
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.hooked import actor_of
from prespawn_builtin.agents.kit.outputs import output_of

_INTERRUPTIONS = ("[Request interrupted by user", "The user doesn't want to")


def calls_in(record: Json, client: Client) -> Iterator[Event]:
    """The calls of an `assistant` record, after the round that they begin."""
    message = object_at(record, "message")
    actor = actor_of(record) or text(record.get("parent_tool_use_id")) or None
    for block in objects_in(message.get("content")):
        if block.get("type") == "tool_use":
            batch = client.turns.join("stream", actor, text(message.get("id")))
            yield from client.turns.new_rounds()
            tool, call_id = text(block.get("name")), text(block.get("id")) or None
            yield client.open_call(describe_call(tool, object_at(block, "input"), id=call_id, actor=actor, batch=batch))


def results_in(record: Json, client: Client) -> Iterator[ToolResult]:
    """The results of a `user` record."""
    for block in objects_in(object_at(record, "message").get("content")):
        if block.get("type") == "tool_result":
            call_id = text(block.get("tool_use_id"))
            call = client.close_call(call_id) or ToolCall(tool="", id=call_id or None)
            client.turns.end_unnamed("stream", call.actor)
            yield result_of(call, output_of(block.get("content")), failed=block.get("is_error") is True)


def failed_servers(init: Json) -> Iterator[Trouble]:
    """The MCP servers whose tools the session lacks."""
    for server in objects_in(init.get("mcp_servers")):
        if server.get("status") in ("failed", "needs-auth", "disconnected"):
            yield Trouble(f'the MCP server "{text(server.get("name"))}" did not connect: {server["status"]}')


def refusals_in(result: Json) -> Iterator[Refused]:
    for denial in objects_in(result.get("permission_denials")):
        yield Refused(call=describe_call(text(denial.get("tool_name")), object_at(denial, "tool_input")))


def result_of(call: ToolCall, output: str, *, failed: bool) -> ToolResult:
    return ToolResult(call=call, output=output, failed=failed, interrupted=failed and output.startswith(_INTERRUPTIONS))
