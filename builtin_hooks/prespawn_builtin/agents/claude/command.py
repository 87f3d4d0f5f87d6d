"""How Claude Code is started, armed and resumed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from prespawn import Agent, Arming, Candidate, Launch, Prompt
from prespawn_builtin.agents.claude.addendum import split
from prespawn_builtin.agents.claude.hooks import PROJECT_SETTINGS, write_plugins, write_settings
from prespawn_builtin.agents.claude.mentions import sent_with
from prespawn_builtin.agents.claude.models import model_for_sub_agents, model_of
from prespawn_builtin.agents.claude.settings import (
    config_folder,
    environment,
    load_settings,
    own_settings,
    settings_layers,
)
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine, is_on
from prespawn_builtin.agents.kit.fields import Json, amount, object_at, text, texts
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules, globs_for_hooks, globs_in_rules
from prespawn_builtin.agents.kit.settings import read_text, write_files
from prespawn_builtin.agents.kit.stream_json import error_lines, prompt_in

_APPEND, _APPEND_FILE = "--append-system-prompt", "--append-system-prompt-file"
_BUDGET = "--max-budget-usd"
_HOOKLESS_MODES = {"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}
_SESSION_OPTIONS = ("--resume", "--continue", "--session-id", "--fork-session", "--from-pr", "--resume-session-at")


class ClaudeCommand(Client):
    programs = ("claude", "claude-code", "@anthropic-ai/claude-code")
    project_settings = PROJECT_SETTINGS
    utilities = (
        "accept-program agents attach auth auto-mode config doctor gateway import install kill logs mcp plugin plugins "
        "purge respawn rm setup-token stop ultrareview update upgrade"
    )
    grammar = Grammar(
        valued=f"{_APPEND} {_APPEND_FILE} --advisor --agent --agents --append-subagent-system-prompt "
        "--append-subagent-system-prompt-file --autocompact --debug-file --effort --environment --fallback-model "
        "--fast-mode --input-format --instruction-dirs --json-schema --managed-settings --max-budget-usd "
        "--max-thinking-tokens --max-turns --model -n|--name --output-format --permission-mode "
        "--permission-prompt-tool --permission-prompts --plan-mode-instructions --plugin-dir --plugin-dir-no-mcp "
        "--plugin-url --prefill --project-config-root --remote-control-session-name-prefix --resume-session-at "
        "--sdk-url --session-id --setting-sources --settings --system-prompt --system-prompt-file "
        "--system-prompt-snapshot --task-budget --teammate-mode --thinking --thinking-display --workload",
        listed="--add-dir --allowed-tools|--allowedTools --betas --channels --dangerously-load-development-channels "
        "--disallowed-tools|--disallowedTools --file --mcp-config --tools",
        optional="--cloud -d|--debug --from-pr --prompt-suggestions --remote-control -r|--resume --teleport "
        "-w|--worktree",
        flags="-p|--print -c|--continue --bg|--background",
    )

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._is_armed = False

    @property
    def addendum_parts(self) -> list[str]:
        """A run has a hook for each part. A hook that was installed for good has one reply for all of it."""
        return split(self.addendum) if self._is_armed else [self.addendum]

    def model(self, launch: Launch, name: str | None) -> Candidate:
        return model_of(self.parse(launch), name)

    def sub_agent_model(self, launch: Launch, actor: str) -> str | None:
        # Older versions name no model in their hook events.
        return super().sub_agent_model(launch, actor) or model_for_sub_agents(self.parse(launch))

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return True

    def read_rules(self, command: CommandLine) -> ReadRules:
        arguments, layers = command.arguments, settings_layers(command)
        permissions = [object_at(layer, "permissions") for layer in layers]
        rules = [rule for each in permissions for key in ("deny", "ask") for rule in texts(each.get(key))]
        refused = [
            *globs_in_rules([*rules, *arguments.values("--disallowedTools")], ["Read"]),
            *globs_for_hooks(layers, "PreToolUse", ["Read"]),
            *(path for layer in layers for path in texts(object_at(layer, "sandbox", "filesystem").get("denyRead"))),
        ]
        if arguments.has("--tools") and not re.search(r"\b(Read|default)\b", " ".join(arguments.values("--tools"))):
            refused.append(EVERYTHING)
        folders = [folder for each in permissions for folder in texts(each.get("additionalDirectories"))]
        mode = arguments.value("--permission-mode")
        if mode == "bypassPermissions" or arguments.has("--dangerously-skip-permissions"):
            folders.append("/")
        return ReadRules([*folders, *arguments.values("--add-dir")], refused)

    def attachments(self, launch: Launch) -> Iterable[str]:
        command = self.parse(launch)
        piped = "" if self.is_session(launch) else command.piped_text
        return sent_with(f"{self.prompt(launch)}\n{piped}", str(self.folder(launch)), command.expand_home)

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return None if self.parse(launch).arguments.has("--sdk-url") else type(self)

    def read_host(self, message: Json) -> Prompt | None:
        request = object_at(message, "request")
        if request.get("subtype") == "set_model":
            self.reported_model = text(request.get("model")) or self.reported_model
        prompt = prompt_in(message)
        if prompt is None or self._armed_command is None:
            return prompt
        return replace(prompt, attachments=sent_with(prompt.text, str(self._armed_command.cwd), self.expand_home))

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        return error_lines(self.parse(launch).arguments, reason, request)

    def interactive(self, launch: Launch) -> bool:
        return not self.parse(launch).arguments.has("--print")

    def obstacle(self, launch: Launch) -> str | None:
        return _why_hooks_are_off(self.parse(launch))

    def reports_cost(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.value("--output-format") in ("json", "stream-json")

    def with_budget(self, launch: Launch, usd: float) -> Launch | None:
        if self.interactive(launch) and not self.reports_cost(launch):
            return None
        command = self.parse(launch)
        lowest = min(usd, amount(command.arguments.value(_BUDGET)) or usd)
        return command.with_arguments(command.arguments.adding([_BUDGET, f"{lowest:.9g}"], without=[_BUDGET]))

    def takes_addendum(self, command: CommandLine) -> bool:
        if None in _own_appendix(command):
            return False
        # Some versions ignore the flag on resuming and others don't, so a hook is the way to send it just once.
        resumes = command.arguments.has("--resume", "--continue", "--from-pr")
        keeps_first_prompt = resumes and command.arguments.value("--system-prompt-snapshot") != "off"
        return not keeps_first_prompt or _why_hooks_are_off(command) is not None

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        self._is_armed = True
        words, replaced = self._options_for_hooks(command, arming)
        # A rule grants reading alone, and unlike --add-dir it does not make an interactive session ask for trust.
        words += ["--allowedTools", _rule_to_read(arming.sidecars)]
        ignores_rules = load_settings(command).get("allowManagedPermissionRulesOnly") is True
        if ignores_rules or command.arguments.has("--restricted"):  # which confines the file tools, whatever the rules
            words += ["--add-dir", str(arming.sidecars)]
        if addendum:
            # Of two equal flags the last wins, and older versions refuse both forms at once, so all goes into one file.
            appendix = "\n\n".join(filter(None, [*_own_appendix(command), addendum]))
            write_files(arming.folder, {"appendix.md": appendix})
            words += [_APPEND_FILE, str(arming.folder / "appendix.md")]
            replaced += [_APPEND, _APPEND_FILE]
        return command.with_arguments(command.arguments.adding(words, without=replaced))

    def _options_for_hooks(self, command: CommandLine, arming: Arming) -> tuple[list[str], list[str]]:
        """The words that add the hooks, and the user's options that they take the place of."""
        parts = len(self.addendum_parts)
        if not _forbids_plugins(load_settings(command)):
            words = []
            for plugin in write_plugins(arming.folder, arming.gate, parts):
                words += ["--plugin-dir", str(plugin)]
            return words, []
        own = own_settings(command)
        if own is None:
            return [], []
        return ["--settings", str(write_settings(arming.folder, arming.gate, parts, own))], ["--settings"]

    def find_transcripts(self, command: CommandLine, session_id: str) -> list[Path]:
        candidates = (project / f"{session_id}.jsonl" for project in config_folder(command).glob("projects/*"))
        return [path for path in candidates if path.is_file()]

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        command = self.parse(launch)
        if not self.session_id or command.arguments.has("--no-session-persistence"):
            return None
        options = command.arguments.options_without(*_SESSION_OPTIONS)
        return command.resuming([*options, "--resume", self.session_id, "--", prompt])


def _why_hooks_are_off(command: CommandLine) -> str | None:
    settings = load_settings(command)
    env = environment(command, settings)
    for flag, variable in _HOOKLESS_MODES.items():
        if command.arguments.has(flag):
            return f"{flag} turns Claude Code's hooks off"
        if is_on(env.get(variable)):
            return f"{variable} turns Claude Code's hooks off"
    for flag in ("--background", "--cloud", "--environment"):
        if command.arguments.has(flag):
            return f"with {flag} the session does not run under this command"
    for setting in ("disableAllHooks", "allowManagedHooksOnly"):
        if settings.get(setting) is True:
            return f"{setting} is set in Claude Code's settings"
    if _forbids_plugins(settings) and own_settings(command) is None:
        return "disableSideloadFlags leaves only --settings for the hooks, and its file cannot be read beforehand"
    return None


def _forbids_plugins(settings: Json) -> bool:
    return settings.get("disableSideloadFlags") is True


def _own_appendix(command: CommandLine) -> list[str | None]:
    """What the user's flags append to the system prompt, with None for a file that cannot be read beforehand."""
    file = command.arguments.value(_APPEND_FILE)
    return [command.arguments.value(_APPEND) or "", read_text(command.cwd / file) if file else ""]


def _rule_to_read(folder: Path) -> str:
    """A rule holds a pattern, and a parenthesis would end it, so `?` stands for each character with a meaning."""
    pattern = re.sub(r"[][()\\*]", "?", str(folder))
    return f"Read(/{pattern}/**)"
