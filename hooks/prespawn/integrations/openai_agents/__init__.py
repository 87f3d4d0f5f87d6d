"""A Guard around an agent of the OpenAI Agents SDK: `Runner.run(guarded(agent, guard), prompt)`."""

from dataclasses import fields, replace
from typing import Any, TypeAlias

from prespawn import Guard, UsageError

try:
    import agents

    from prespawn.integrations.openai_agents.model import screened
    from prespawn.integrations.openai_agents.tools import Turn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: run `pip install --upgrade openai-agents`", name=error.name) from error

Agent: TypeAlias = agents.Agent[Any]


def guarded(agent: Agent, guard: Guard) -> Agent:
    """A copy of `agent`, and of each that it hands off to, which has the addendum and whose tools are gated.

    A model that is given as an object also has its requests screened. One that is only named is looked up by the
    runner, out of reach from here, so give that the HTTP client. When the Guard stops the run, `Stopped` is raised in
    place of the next request.
    """
    return _Copier(guard).agent(agent)


def _guarded_class(base: type[Agent], guard: Guard) -> type[Agent]:
    """Overriding makes the guard last through `clone`. The runner calls both methods for each turn."""

    class GuardedAgent(base):  # type: ignore[valid-type, misc, unused-ignore]
        prespawn_guard = guard

        async def get_system_prompt(self, run_context: Any) -> str | None:
            guard.raise_if_stopped()
            own = await super().get_system_prompt(run_context)
            if own and guard.addendum:
                return f"{own}\n\n{guard.addendum}"
            return guard.addendum or own

        async def get_all_tools(self, run_context: Any) -> list[agents.Tool]:
            """These include the tools of MCP servers."""
            turn = Turn(guard)
            return [await turn.gated(tool, run_context) for tool in await super().get_all_tools(run_context)]

    return GuardedAgent


def _guard_of(agent: Agent) -> Guard | None:
    return getattr(agent, "prespawn_guard", None)


class _Copier:
    """Copies each agent once, since handoffs may form a cycle."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._copies: dict[int, tuple[Agent, Agent]] = {}  # the original is kept, so that its id stays its own

    def agent(self, original: Agent) -> Agent:
        if _guard_of(original) is self._guard:
            return original
        if _guard_of(original):
            raise UsageError(f"the agent {original.name!r} has another Guard already: guard the original instead")
        if id(original) not in self._copies:
            _refuse_unguarded_sub_agents(original)
            agent = original.clone()
            agent.__class__ = _guarded_class(type(original), self._guard)
            self._copies[id(original)] = original, agent
            agent.handoffs = [self._handoff(target) for target in original.handoffs]
            if isinstance(original.model, agents.Model):
                agent.model = screened(original.model, self._guard)
        return self._copies[id(original)][1]

    def _handoff(self, original: Any) -> Any:
        if not isinstance(original, agents.Handoff):
            return self.agent(original)

        async def hand_off(context: Any, arguments: str) -> Agent:
            return self.agent(await original.on_invoke_handoff(context, arguments))

        target = _agent_behind(original)
        if target is None:
            return replace(original, on_invoke_handoff=hand_off)
        handoff = agents.handoff(self.agent(target))  # a saved run finds its agents only through what this makes
        vars(handoff).update({field.name: getattr(original, field.name) for field in fields(original) if field.init})
        handoff.on_invoke_handoff = hand_off
        return handoff


def _agent_behind(holder: object) -> Agent | None:
    """The agent of a `handoff` or an `as_tool`, which the SDK has no public way to tell. It is only ever read."""
    reference = getattr(holder, "_agent_ref", None)
    return reference() if reference else getattr(holder, "_agent_instance", None)


def _refuse_unguarded_sub_agents(agent: Agent) -> None:
    """`as_tool` closes over its agent, so no copy can be put in its place."""
    for tool in agent.tools:
        inner = _agent_behind(tool)
        if inner and not _guard_of(inner) and (inner.tools or inner.mcp_servers or inner.handoffs):
            raise UsageError(
                f"the tool {tool.name!r} runs the agent {inner.name!r}, whose own tools would not be gated: "
                "make it with guarded(agent, guard).as_tool(...)"
            )
