"""Claude Code's settings, as a command would load them."""

import re
import sys
from pathlib import Path

from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, texts
from prespawn_builtin.agents.kit.settings import from_git_root, merged, parse_leniently, read_settings, read_text

_MANAGED_FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")


def config_folder(command: CommandLine) -> Path:
    return command.folder("CLAUDE_CONFIG_DIR", command.home / ".claude")


def load_settings(command: CommandLine) -> Json:
    return merged(*settings_layers(command))


def settings_layers(command: CommandLine) -> list[Json]:
    """From the weakest to the strongest."""
    files = [
        ("user", config_folder(command) / "settings.json"),
        ("project", command.cwd / ".claude/settings.json"),
        ("local", command.cwd / ".claude/settings.local.json"),
        ("local", from_git_root(command.cwd)[0] / ".claude/settings.local.json"),
    ]
    sources = "" if command.arguments.has("--restricted") else command.arguments.value("--setting-sources")
    return [
        *(read_settings(path) for source, path in files if sources is None or source in sources),
        json_option(command, "--settings"),
        *_managed_settings(command),
    ]


def _managed_settings(command: CommandLine) -> list[Json]:
    """What an administrator has set, from the weakest source to the strongest."""
    # The program that starts Claude Code may turn restrictions on, but it cannot choose a model or a variable.
    given = json_option(command, "--managed-settings")
    restrictions = {key: value for key, value in given.items() if value is True or key in ("permissions", "sandbox")}
    drop_ins = sorted(_MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"))
    from_server = config_folder(command) / "remote-settings.json"
    return [restrictions, *map(read_settings, [_MANAGED_FOLDER / "managed-settings.json", *drop_ins, from_server])]


def json_option(command: CommandLine, option: str) -> Json:
    """The value of an option that takes either JSON or the name of a file."""
    given = command.arguments.value(option) or ""
    return parse_leniently(given) if _is_inline(given) else read_settings(command.cwd / given)


def own_settings(command: CommandLine) -> Json | None:
    """What --settings gives, fit to be moved to another file. None if it cannot be read beforehand."""
    given = command.arguments.value("--settings")
    if given is None:
        return {}
    source = given if _is_inline(given) else read_text(command.cwd / given)
    if source is None:
        return None
    settings = parse_leniently(source)
    folder = command.cwd if _is_inline(given) else (command.cwd / given).parent
    permissions = object_at(settings, "permissions")
    for kind in permissions.keys() & {"allow", "ask", "deny"}:
        permissions[kind] = [_anchored(rule, folder) for rule in texts(permissions[kind])]
    return settings


def _anchored(rule: str, folder: Path) -> str:
    """In `Read(/docs/**)` the path starts at the folder of the settings, and in `Read(//docs/**)` at the root."""
    relative = re.fullmatch(r"(Read|Edit|Write)\(/(?!/)(.*)\)", rule)
    return f"{relative[1]}(/{folder}/{relative[2]})" if relative else rule


def _is_inline(value: str) -> bool:
    return value.lstrip().startswith("{")


def environment(command: CommandLine, settings: Json) -> dict[str, str]:
    """The variables that Claude Code goes by: those in its settings beat those that it inherits."""
    return command.env | {name: str(value) for name, value in object_at(settings, "env").items()}
