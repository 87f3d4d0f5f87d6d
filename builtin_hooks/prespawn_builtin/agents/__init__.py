"""Adapters for Claude Code, Codex, Gemini CLI and OpenCode, and one for any other agent."""

from prespawn import Agent, hookimpl


@hookimpl
def prespawn_agents() -> list[type[Agent]]:
    from .claude import Claude
    from .codex import Codex
    from .custom import Custom
    from .gemini import Gemini
    from .opencode import OpenCode

    return [Claude, Codex, Gemini, OpenCode, Custom]
