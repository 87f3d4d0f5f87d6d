"""The tool policy: which calls are denied, and what the agent is told about that beforehand."""

from prespawn import Context, Deny, Report, ToolCall, hookimpl
from prespawn_builtin.policy.addendum import addendum


@hookimpl
def prespawn_pre_tool_use(call: ToolCall, context: Context) -> Deny | None:

    from prespawn_builtin.policy.decisions import decide

    return decide(call, context)


@hookimpl
def prespawn_addendum(report: Report, context: Context) -> str | None:

    return addendum(report, context)
