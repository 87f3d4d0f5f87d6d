"""The command line: one file a command."""

from prespawn.cli.main import main

__all__ = ["main"]
