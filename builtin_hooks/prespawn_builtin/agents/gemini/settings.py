"""Gemini CLI's settings and variables, as a command would load them."""

import os
import re
import sys
from pathlib import Path

from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, texts
from prespawn_builtin.agents.kit.settings import merged, read_settings, read_text, read_toml

HOME_VARIABLE = "GEMINI_CLI_HOME"

_SYSTEM_FOLDER = Path("/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli")
_ASSIGNMENT = re.compile(
    r"""^ [ \t]* (?:export[ \t]+)? (?P<name>\w+) [ \t]* = [ \t]* (?P<value> "[^"\n]*" | '[^'\n]*' | [^\#\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
# $NAME, ${NAME} or ${NAME:-default}
_REFERENCE = re.compile(r"\$(?:(?P<bare>\w+)|\{(?P<braced>\w+)(?::-(?P<default>[^}]*))?\})")


def gemini_home(command: CommandLine) -> Path:
    return command.folder(HOME_VARIABLE, command.home)


def load_settings(command: CommandLine) -> Json:
    """The workspace's own settings count only if it is trusted. They are loaded before --skip-trust takes effect."""
    workspace = read_settings(command.cwd / ".gemini/settings.json") if _is_trusted(command) else {}
    return _merged_with(command, workspace)


def environment(command: CommandLine, settings: Json) -> dict[str, str]:
    """The inherited variables, over those of the first .env file. Without trust, such a file sets only the login."""
    if _is_trusted(command) or command.arguments.has("--skip-trust"):
        for path in _env_files(command, settings):
            source = read_text(path)
            if source is not None:
                return _parse_env_file(source) | command.env
    return command.env


def expanded(setting: str, env: dict[str, str]) -> str:
    """A setting with the variables that it names filled in."""

    def value_of(reference: re.Match[str]) -> str:
        return env.get(reference["bare"] or reference["braced"]) or reference["default"] or ""

    return _REFERENCE.sub(value_of, setting)


def settings_layers(command: CommandLine) -> list[Json]:
    """Every file's, whether or not the workspace is trusted."""
    return _layers_with(command, read_settings(command.cwd / ".gemini/settings.json"))


def policy_rules(command: CommandLine, settings: Json) -> list[Json]:
    """The rules in the policy files of the user, the workspace, the machine and the command."""
    given = [*command.arguments.values("--policy"), *command.arguments.values("--admin-policy")]
    given += [*texts(settings.get("policyPaths")), *texts(settings.get("adminPolicyPaths"))]
    places = [gemini_home(command) / ".gemini/policies", command.cwd / ".gemini/policies", _SYSTEM_FOLDER / "policies"]
    places += [command.cwd / command.expand_home(name) for listed in given for name in listed.split(",")]
    files = [file for place in places for file in (place, *place.glob("*.toml"))]
    return [rule for file in files for rule in objects_in(read_toml(file).get("rule"))]


def _merged_with(command: CommandLine, workspace: Json) -> Json:
    return merged(*_layers_with(command, workspace))


def _layers_with(command: CommandLine, workspace: Json) -> list[Json]:
    system = command.folder("GEMINI_CLI_SYSTEM_SETTINGS_PATH", _SYSTEM_FOLDER / "settings.json")
    defaults = command.folder("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system.parent / "system-defaults.json")
    user = read_settings(gemini_home(command) / ".gemini/settings.json")
    return [_read_system_file(defaults), user, workspace, _read_system_file(system)]


def _read_system_file(path: Path) -> Json:
    """Gemini CLI skips a system file unless root alone can change it and the folders above it."""
    return read_settings(path) if all(map(_only_root_can_change, (path, *path.parents))) else {}


def _only_root_can_change(path: Path) -> bool:
    try:
        status = path.stat()
    except OSError:
        return False
    writable_by_others = status.st_mode & 0o022
    return status.st_uid == 0 and not writable_by_others


def _is_trusted(command: CommandLine) -> bool:
    said = command.env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if said == "false" or command.env.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if said == "true" or object_at(_merged_with(command, {}), "security", "folderTrust").get("enabled") is False:
        return True
    return _trust_rule(command) in ("TRUST_FOLDER", "TRUST_PARENT")


def _trust_rule(command: CommandLine) -> object:
    """What the user has said of the workspace, or of a folder above it. The longest path decides."""
    default = gemini_home(command) / ".gemini/trustedFolders.json"
    rules = read_settings(command.folder("GEMINI_CLI_TRUSTED_FOLDERS_PATH", default))
    workspace = command.cwd.resolve()
    for path in sorted(rules, key=len, reverse=True):
        folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if "\0" not in folder and workspace.is_relative_to(os.path.realpath(folder)):
            return rules[path]
    return None


def _env_files(command: CommandLine, settings: Json) -> list[Path]:
    ignores_local = command.arguments.has("--ignore-env") or object_at(settings, "advanced").get("ignoreLocalEnv")
    workspace, home = command.cwd.resolve(), gemini_home(command)
    files = []
    for folder in (workspace, *workspace.parents, home):
        files.append(folder / ".gemini/.env")
        if folder == home or not ignores_local:
            files.append(folder / ".env")
    return files


def _parse_env_file(source: str) -> dict[str, str]:
    return {found["name"]: found["value"].strip().strip("\"'") for found in _ASSIGNMENT.finditer(source)}
