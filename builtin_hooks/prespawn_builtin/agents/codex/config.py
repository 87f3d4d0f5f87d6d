"""Codex's configuration, as a command would load it."""

import json
import tomllib
from pathlib import Path

from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, text
from prespawn_builtin.agents.kit.settings import from_git_root, merged, read_toml

_SYSTEM_FOLDER = Path("/etc/codex")


def codex_home(command: CommandLine) -> Path:
    return command.folder("CODEX_HOME", command.home / ".codex")


def overrides(command: CommandLine) -> Json:
    """What the command's own `-c` options set."""
    return merged(*map(_override, command.arguments.values("--config")))


def requirements() -> Json:
    """What an administrator demands, which no flag or setting lifts."""
    return read_toml(_SYSTEM_FOLDER / "requirements.toml")


def load_config(command: CommandLine) -> Json:
    home = codex_home(command)
    user = {} if command.arguments.has("--ignore-user-config") else read_toml(home / "config.toml")
    profile = command.arguments.value("--profile") or text(user.get("profile"))
    return merged(
        read_toml(_SYSTEM_FOLDER / "config.toml"),
        user,
        object_at(user, "profiles", profile),  # where older versions keep a profile
        read_toml(home / f"{profile}.config.toml"),
        *(read_toml(folder / ".codex/config.toml") for folder in _trusted_folders(command, user)),
        overrides(command),
        read_toml(_SYSTEM_FOLDER / "managed_config.toml"),
    )


def _trusted_folders(command: CommandLine, user: Json) -> list[Path]:
    """A folder with no trust level of its own has that of the repository's root. Failing both, --trust trusts it."""
    folders = from_git_root((command.cwd / (command.arguments.value("--cd") or "")).resolve())
    levels = {folder: object_at(user, "projects", str(folder)).get("trust_level") for folder in folders}
    default = levels[folders[0]]
    if not default and command.arguments.has("--trust"):
        default = "trusted"
    return [folder for folder in folders if (levels[folder] or default) == "trusted"]


def _override(assignment: str) -> Json:
    """`-c a.b=value` as a setting. As in Codex, a value that is not TOML is a string."""
    key, _, source = assignment.partition("=")
    try:
        value = tomllib.loads(f"value = {source}")["value"]
    except ValueError:
        value = source.strip().strip("\"'")
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return object_at(value)


def to_toml(value: object) -> str:
    """A value as it is written after `-c key=`."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_toml(key)}={to_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(to_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")
