"""What the adapters share. It knows no client.

The names below are public, for anyone's adapter; docs/reference/adapters.md describes them. The modules are not.
"""

from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.settings import hook_groups, write_files

__all__ = ["Client", "CommandLine", "Grammar", "hook_groups", "write_files"]
