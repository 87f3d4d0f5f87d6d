"""How Gemini CLI is started, armed and resumed."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from prespawn import Arming, Candidate, Launch
from prespawn_builtin.agents.gemini.home import MirroredHome
from prespawn_builtin.agents.gemini.hooks import EXTENSION, HOOK_NAME, PROJECT_SETTINGS, write_extension
from prespawn_builtin.agents.gemini.mentions import sent_with
from prespawn_builtin.agents.gemini.settings import (
    HOME_VARIABLE,
    environment,
    expanded,
    gemini_home,
    load_settings,
    policy_rules,
    settings_layers,
)
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine, is_on
from prespawn_builtin.agents.kit.fields import Json, object_at, text, texts
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules, globs_for_hooks, globs_in_files, globs_in_rules
from prespawn_builtin.agents.kit.settings import from_git_root, write_files

_PROMPTS = ("--prompt", "--prompt-interactive")
_HEADLESS = ("--prompt", "--acp")
_READERS = ("read_file", "ReadFileTool")
_SESSION_OPTIONS = ("--resume", "--session-id", "--session-file")


class GeminiCommand(Client):
    programs = ("gemini", "gemini-cli", "@google/gemini-cli")
    project_settings = PROJECT_SETTINGS
    utilities = (
        "extension extensions gemma hook hooks mcp models skill skills "
        "--delete-session --list-extensions --list-sessions"
    )
    grammar = Grammar(
        valued="-m|--model -p|--prompt -i|--prompt-interactive --approval-mode --policy --admin-policy "
        "--allowed-mcp-server-names --allowed-tools -e|--extensions --session-file --session-id --delete-session "
        "--include-directories -o|--output-format",
        optional="-r|--resume -w|--worktree",
        flags="-s|--sandbox --experimental-acp|--acp -l|--list-extensions",
    )

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._mirror: MirroredHome | None = None

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        settings = load_settings(command)
        env = environment(command, settings)
        name = name or command.arguments.value("--model") or env.get("GEMINI_MODEL")
        name = name or expanded(text(object_at(settings, "model").get("name")), env) or None
        login = object_at(settings, "security", "auth").get("selectedType")
        if login == "vertex-ai" or (not login and is_on(env.get("GOOGLE_GENAI_USE_VERTEXAI"))):
            return Candidate(name=name, provider="vertex", base_url=env.get("GOOGLE_VERTEX_BASE_URL", ""))
        return Candidate(name=name, base_url=env.get("GOOGLE_GEMINI_BASE_URL", ""))

    def prompt(self, launch: Launch) -> str:
        arguments = self.parse(launch).arguments
        return "\n".join([*texts([arguments.value(option) for option in _PROMPTS]), *arguments.operands()])

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return True

    def read_rules(self, command: CommandLine) -> ReadRules:
        settings, layers = load_settings(command), settings_layers(command)
        tools = object_at(settings, "tools")
        refused = [
            *globs_in_files(from_git_root(command.cwd), ".geminiignore", ".gitignore"),
            *globs_in_rules(texts(tools.get("exclude")), _READERS),
            *globs_for_hooks(layers, "BeforeTool", _READERS),
        ]
        lacks_reader = "core" in tools and not any(globs_in_rules(texts(tools["core"]), _READERS))
        if lacks_reader or any(map(_restricts_reading, policy_rules(command, settings))):
            refused.append(EVERYTHING)
        added = [folder for listed in command.arguments.values("--include-directories") for folder in listed.split(",")]
        return ReadRules([*added, *texts(object_at(settings, "context").get("includeDirectories"))], refused)

    def attachments(self, launch: Launch) -> Iterable[str]:
        return sent_with(f"{self.parse(launch).piped_text}\n{self.prompt(launch)}", str(self.folder(launch)))

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        if self.parse(launch).arguments.value("--output-format") not in ("json", "stream-json"):
            return []
        return [{"type": "result", "status": "error", "error": {"type": "Error", "message": reason}}]

    def interactive(self, launch: Launch) -> bool:
        return not self.parse(launch).arguments.has(*_HEADLESS)

    def obstacle(self, launch: Launch) -> str | None:
        command = self.parse(launch)
        if command.arguments.has("--acp"):
            return "with --acp Gemini CLI runs tools without asking its hooks"
        if _is_sandboxed(command):
            return "Gemini CLI's sandbox cannot reach the gate"
        hooks = object_at(load_settings(command), "hooksConfig")
        if hooks.get("enabled") is False or HOOK_NAME in texts(hooks.get("disabled")):
            return "hooksConfig turns the hook off in Gemini CLI's settings"
        return command.why_unable_to_set(HOME_VARIABLE)

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        sidecars = arming.sidecars
        if "," in str(sidecars):  # at which the option's value is split
            sidecars = arming.folder / "sidecars-link"
            sidecars.symlink_to(arming.sidecars)
        words = ["--include-directories", str(sidecars)]
        # In the sandbox the mirror's links would dangle, and the user would be logged out.
        if _is_sandboxed(command) or command.why_unable_to_set(HOME_VARIABLE):
            instructions = write_files(arming.folder / "instructions", {"GEMINI.md": addendum})
            return command.adding([*words, "--include-directories", str(instructions)])
        self._mirror = MirroredHome(gemini_home(command), arming.folder / "gemini-home", arming.sidecars)
        self._mirror.build()
        if not command.arguments.has(*_HEADLESS):
            self._mirror.trust_sidecars()
        write_extension(self._mirror.extensions, arming.gate, addendum)
        if command.arguments.has("--extensions"):  # which turns off all that it doesn't name
            words += ["--extensions", EXTENSION]
        return command.adding(words, **{HOME_VARIABLE: str(self._mirror.path)})

    def disarm(self) -> None:
        if self._mirror is None:
            return
        if self.transcript_path:
            self.transcript_path = self.transcript_path.resolve()  # out of the mirror
        self._mirror.dissolve()

    def find_transcripts(self, command: CommandLine, session_id: str) -> list[Path]:
        return list(gemini_home(command).glob(f".gemini/tmp/*/chats/session-*-{glob.escape(session_id[:8])}.json*"))

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        if not self.session_id:
            return None
        return self.parse(launch).resuming_with_prompt(["--resume", self.session_id], prompt, without=_SESSION_OPTIONS)


def _restricts_reading(rule: Json) -> bool:
    """A policy's patterns are on a call's arguments, so there is no telling which files one covers."""
    tools = texts(rule.get("toolName")) or ([] if rule.keys() & {"mcpName", "commandPrefix", "commandRegex"} else ["*"])
    return rule.get("decision") != "allow" and any(globs_in_rules(tools, _READERS))


def _is_sandboxed(command: CommandLine) -> bool:
    if command.arguments.has("--no-sandbox"):
        return False
    choice = _sandbox_choice(command)
    return bool(choice) and str(choice).lower() not in ("0", "false")


def _sandbox_choice(command: CommandLine) -> object:
    """Yes, no, or the name of a sandbox, from the first source that says."""
    if "GEMINI_SANDBOX" in command.env:
        return command.env["GEMINI_SANDBOX"]
    if command.arguments.has("--sandbox"):
        return command.arguments.value("--sandbox") or True
    setting = object_at(load_settings(command), "tools").get("sandbox")
    return object_at(setting).get("enabled", setting)
