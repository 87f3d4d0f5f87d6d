"""An adapter for each known agent client, and one for any other agent."""

from importlib import import_module

from prespawn import Agent, hookimpl

# Each adapter's class, by the agent's name, which is also that of its package.
# Qwen Code comes before Claude Code, whose adapter would take its stream and its transcript for its own.
_ADAPTERS = {
    "qwen": "Qwen",
    "claude": "Claude",
    "codex": "Codex",
    "gemini": "Gemini",
    "opencode": "OpenCode",
    "pi": "Pi",
    "copilot": "Copilot",
    "custom": "Custom",
}


@hookimpl
def prespawn_agents(name: str | None) -> list[type[Agent]]:
    """Import only the adapter that is wanted, since an installed hook does this for every tool call."""
    wanted = [agent for agent in _ADAPTERS if name in (None, agent)]
    return [getattr(import_module(f"{__name__}.{agent}"), _ADAPTERS[agent]) for agent in wanted]
