"""Qwen Code's settings, as a command would load them."""

import sys
from pathlib import Path

from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json
from prespawn_builtin.agents.kit.settings import merged, read_settings

DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
PROJECT_FILE = ".qwen/settings.json"

_SYSTEM_FOLDER = Path("/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code")


def system_defaults(command: CommandLine) -> Json:
    """The machine's own, which every other layer overrides."""
    return read_settings(command.folder(DEFAULTS_VARIABLE, _system_file(command).with_name("system-defaults.json")))


def load_settings(command: CommandLine) -> Json:
    return merged(*settings_layers(command))


def settings_layers(command: CommandLine) -> list[Json]:
    user_file = command.folder("QWEN_HOME", command.home / ".qwen") / "settings.json"
    files = (user_file, command.cwd / PROJECT_FILE, _system_file(command))
    return [system_defaults(command), *map(read_settings, files)]


def _system_file(command: CommandLine) -> Path:
    return command.folder("QWEN_CODE_SYSTEM_SETTINGS_PATH", _SYSTEM_FOLDER / "settings.json")
