"""The hooks that Gemini CLI is given, for one run or for good."""

from collections.abc import Sequence
from pathlib import Path

from prespawn_builtin.agents.kit.fields import Json
from prespawn_builtin.agents.kit.project_settings import ProjectSettings
from prespawn_builtin.agents.kit.settings import HOOK_SECONDS, hook_groups, write_files

EXTENSION = HOOK_NAME = "prespawn"

_OPTIONS: Json = {"name": HOOK_NAME, "timeout": HOOK_SECONDS * 1000}
_GUARDING = dict.fromkeys(("SessionStart", "BeforeAgent", "BeforeTool"), _OPTIONS)
# A hook that is not resident is slow to start, so it is shown only the results that may hold media with no file.
_SCREENING = {"AfterTool": _OPTIONS | {"matcher": "mcp_.*"}}

PROJECT_SETTINGS = ProjectSettings(
    agent="gemini",
    file=".gemini/settings.json",
    events=_GUARDING | _SCREENING,
    readable_folders=None,  # it would not start while that folder is missing, as in a new checkout
    next_step="Gemini CLI runs it only in a folder that you have trusted, or with GEMINI_CLI_TRUST_WORKSPACE=true; "
    "--skip-trust is not enough.",
    resident_events={"AfterTool": _OPTIONS},
)


def write_extension(extensions: Path, gate: Sequence[str], addendum: str) -> None:
    """An extension adds hooks and instructions without a change to any setting, and needs no trusted folder."""
    events = _GUARDING | dict.fromkeys(("BeforeModel", "AfterTool", "AfterAgent"), _OPTIONS)
    files: dict[str, str | Json] = {
        "gemini-extension.json": {"name": EXTENSION, "version": "1.0.0"},
        "hooks/hooks.json": {"hooks": hook_groups(gate, events)},
    }
    if addendum:
        files["GEMINI.md"] = addendum
    write_files(extensions / EXTENSION, files)
