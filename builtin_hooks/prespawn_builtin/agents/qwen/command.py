"""How Qwen Code is started, armed and resumed."""

from collections.abc import Iterable, Sequence

from prespawn import Agent, Arming, Candidate, Launch, Prompt
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text, texts
from prespawn_builtin.agents.kit.mentions import mentioned_files
from prespawn_builtin.agents.kit.project_settings import ProjectSettings
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules, globs_for_hooks, globs_in_files, globs_in_rules
from prespawn_builtin.agents.kit.settings import (
    HOOK_SECONDS,
    from_git_root,
    hook_groups,
    merged,
    with_hooks,
    write_files,
)
from prespawn_builtin.agents.kit.stream_json import error_lines, prompt_in
from prespawn_builtin.agents.qwen.drops import LOG_VARIABLE
from prespawn_builtin.agents.qwen.settings import (
    DEFAULTS_VARIABLE,
    PROJECT_FILE,
    load_settings,
    settings_layers,
    system_defaults,
)

_OPTIONS: Json = {"timeout": HOOK_SECONDS}
_GUARDING = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse"), _OPTIONS)
_WATCHING = dict.fromkeys(("PostToolUse", "PostToolUseFailure", "Stop"), _OPTIONS)
# A hook that is not resident is slow to start, so it is shown only the results that may hold media with no file.
_SCREENING = {"PostToolUse": _OPTIONS | {"matcher": "mcp__.*|read_mcp_resource"}}

_APPEND = "--append-system-prompt"
_PROMPTS = ("--prompt", "--prompt-interactive")
_SESSION_OPTIONS = ("--resume", "--continue", "--session-id", "--fork-session", "--worktree")
_READERS = ("Read", "read_file", "ReadFile", "ReadFileTool")
_HOOKLESS_MODES = {"--bare": "QWEN_CODE_SIMPLE", "--safe-mode": "QWEN_CODE_SAFE_MODE"}
# The prefix of the variables that name the model and its address, for each way to log in.
_VARIABLES = {"openai": "OPENAI", "openai-responses": "OPENAI", "anthropic": "ANTHROPIC", "gemini": "GEMINI"}


class QwenCommand(Client):
    programs = ("qwen", "qwen-code", "@qwen-code/qwen-code")
    project_settings = ProjectSettings(
        agent="qwen",
        file=PROJECT_FILE,
        events=_GUARDING | _SCREENING,
        readable_folders=("context", "includeDirectories"),
        next_step="Qwen Code runs it from the next session on. If you use folder trust, trust this folder.",
        resident_events=dict.fromkeys(("PostToolUse", "PostToolUseFailure"), _OPTIONS),
    )
    utilities = "auth board extensions hooks mcp sandbox sessions update --list-extensions"
    grammar = Grammar(
        valued=f"{_APPEND} -m|--model -p|--prompt -i|--prompt-interactive --system-prompt --output-style --proxy "
        "--sandbox-image --approval-mode --channel --mcp-config --openai-logging-dir --openai-api-key "
        "--openai-base-url --input-format -o|--output-format --json-fd --json-file --json-schema --input-file "
        "--session-id --max-session-turns --max-wall-time --max-tool-calls --max-subagent-depth --auth-type "
        "--telemetry-target --telemetry-otlp-endpoint --telemetry-otlp-protocol --telemetry-outfile",
        listed="--fallback-model --allowed-mcp-server-names --allowed-tools -e|--extensions --core-tools "
        "--add-dir|--include-directories --exclude-tools --disabled-slash-commands",
        optional="-r|--resume --worktree",
        flags="--experimental-acp|--acp -s|--sandbox -c|--continue -y|--yolo -d|--debug",
    )

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        settings = load_settings(command)
        auth = object_at(settings, "security", "auth")
        login = command.arguments.value("--auth-type") or text(auth.get("selectedType")) or "openai"
        prefix = _VARIABLES.get(login, "QWEN")
        name = name or command.arguments.value("--model") or text(object_at(settings, "model").get("name"))
        name = name or command.env.get(f"{prefix}_MODEL") or command.env.get("QWEN_MODEL")
        listed = objects_in(object_at(settings, "modelProviders").get(login))
        addresses = texts(
            [
                *(entry.get("baseUrl") for entry in listed if entry.get("id") == name),
                command.arguments.value("--openai-base-url"),
                command.env.get(f"{prefix}_BASE_URL"),
                auth.get("baseUrl"),
            ]
        )
        provider = "vertex" if login == "vertex-ai" else None
        return Candidate(name=name, provider=provider, base_url=addresses[0] if addresses else "")

    def prompt(self, launch: Launch) -> str:
        arguments = self.parse(launch).arguments
        return "\n".join([*texts([arguments.value(option) for option in _PROMPTS]), *arguments.operands()])

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return True

    def read_rules(self, command: CommandLine) -> ReadRules:
        layers, rules = settings_layers(command), command.arguments.values("--exclude-tools")
        for layer in layers:
            for section, key in (("permissions", "deny"), ("permissions", "ask"), ("tools", "exclude")):
                rules += texts(object_at(layer, section).get(key))
        refused = [
            *globs_in_files(from_git_root(command.cwd), ".qwenignore", ".agentignore", ".aiignore"),
            *globs_in_rules(rules, _READERS),
            *globs_for_hooks(layers, "PreToolUse", _READERS),
        ]
        only = command.arguments.values("--core-tools") or texts(object_at(merged(*layers), "tools").get("core"))
        if only and not any(globs_in_rules(only, _READERS)):
            refused.append(EVERYTHING)
        folders = [
            folder for layer in layers for folder in texts(object_at(layer, "context").get("includeDirectories"))
        ]
        return ReadRules([*folders, *command.arguments.values("--include-directories")], refused)

    def attachments(self, launch: Launch) -> Iterable[str]:
        return mentioned_files(f"{self.parse(launch).piped_text}\n{self.prompt(launch)}", str(self.folder(launch)))

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return super().session_reader(launch) or type(self)

    def read_host(self, message: Json) -> Prompt | None:
        return prompt_in(message)

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        return error_lines(self.parse(launch).arguments, reason, request)

    def interactive(self, launch: Launch) -> bool:
        arguments = self.parse(launch).arguments
        if arguments.has("--prompt-interactive"):
            return True
        return not arguments.has("--prompt", "--acp") and not arguments.operands()

    def obstacle(self, launch: Launch) -> str | None:
        command = self.parse(launch)
        for flag, variable in _HOOKLESS_MODES.items():
            if command.arguments.has(flag):
                return f"{flag} turns Qwen Code's hooks off"
            if command.is_on(variable):
                return f"{variable} turns Qwen Code's hooks off"
        settings = load_settings(command)
        if settings.get("disableAllHooks") is True:
            return "disableAllHooks is set in Qwen Code's settings"
        if _is_sandboxed(command, settings):
            return "Qwen Code's sandbox cannot reach the gate"
        return command.why_unable_to_set(DEFAULTS_VARIABLE)

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        write_files(arming.folder, {"qwen-defaults.json": _with_gate(system_defaults(command), arming)})
        words = command.arguments.adding([])
        if addendum:  # the flag may be given only once
            appendix = "\n\n".join([*command.arguments.values(_APPEND), addendum])
            words = command.arguments.adding([f"{_APPEND}={appendix}"], without=[_APPEND])
        variables = {
            DEFAULTS_VARIABLE: str(arming.folder / "qwen-defaults.json"),
            LOG_VARIABLE: command.env.get(LOG_VARIABLE, "1"),
        }
        return command.with_arguments(words, **variables)

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        if not self.session_id:
            return None
        return self.parse(launch).resuming_with_prompt(["--resume", self.session_id], prompt, without=_SESSION_OPTIONS)


def _with_gate(defaults: Json, arming: Arming) -> Json:
    """Our file takes the place of the machine's defaults, so it holds those too."""
    folders = [*texts(object_at(defaults, "context").get("includeDirectories")), str(arming.sidecars)]
    settings = with_hooks(defaults, hook_groups(arming.gate, _GUARDING | _WATCHING))
    return merged(settings, {"context": {"includeDirectories": folders}})


def _is_sandboxed(command: CommandLine, settings: Json) -> bool:
    """The variable beats the flag, which beats the setting. Each may name a kind of sandbox."""
    choice: object = command.env.get("QWEN_SANDBOX") or command.arguments.value("--sandbox")
    choice = choice or command.arguments.has("--sandbox") or object_at(settings, "tools").get("sandbox")
    return bool(choice) and str(choice).lower() not in ("0", "false") and not command.arguments.has("--no-sandbox")
