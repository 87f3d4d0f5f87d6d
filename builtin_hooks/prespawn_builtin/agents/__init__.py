"""Adapters for Claude Code, Codex, Gemini CLI and OpenCode, and one for any other agent."""

from prespawn import Agent, hookimpl


@hookimpl
def prespawn_agents() -> list[type[Agent]]:
    from prespawn_builtin.agents.claude import Claude
    from prespawn_builtin.agents.codex import Codex
    from prespawn_builtin.agents.custom import Custom
    from prespawn_builtin.agents.gemini import Gemini
    from prespawn_builtin.agents.opencode import OpenCode

    return [Claude, Codex, Gemini, OpenCode, Custom]
