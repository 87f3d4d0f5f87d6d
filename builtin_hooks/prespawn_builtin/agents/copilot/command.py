"""How GitHub Copilot CLI is started, armed and resumed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from prespawn import Agent, Arming, Candidate, Launch
from prespawn_builtin.agents.copilot.acp import CopilotAcp
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, text, texts
from prespawn_builtin.agents.kit.project_settings import ProjectSettings
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules, globs_for_hooks, globs_in_rules
from prespawn_builtin.agents.kit.settings import HOOK_SECONDS, hook_groups, merged, read_settings, write_files

_OPTIONS: Json = {"timeout": HOOK_SECONDS}
_GUARDING = dict.fromkeys(("SessionStart", "SubagentStart", "PreToolUse"), _OPTIONS)
_WATCHING = dict.fromkeys(("PostToolUse", "PostToolUseFailure", "ErrorOccurred", "SessionEnd"), _OPTIONS)

_INSTRUCTION_FOLDERS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_PROJECT_FILES = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
_PROMPTS = ("--prompt", "--interactive")
_READERS = ("read", "view", "Read")
_FIRST_RUN_ONLY = ("--resume", "--continue", "--session-id", "--name", "--attachment", "--trust-folder", "--worktree")


class CopilotCommand(Client):
    programs = ("copilot", "@github/copilot")
    project_settings = ProjectSettings(
        agent="copilot",
        file=_PROJECT_FILES[0],
        events=_GUARDING,
        readable_folders=None,  # no setting grants a folder
        next_step="Copilot CLI runs it in a folder that you have trusted, or with --trust-folder. "
        "Start it with --add-dir {sidecars}, so that it may read the texts of documents.",
        resident_events=dict.fromkeys(("PostToolUse", "PostToolUseFailure"), _OPTIONS),
    )
    folder_options = ("-C",)
    utilities = (
        "app completion config help instruction login lsp mcp memories plugin sandbox sessions skill update version"
    )
    grammar = Grammar(
        valued="-i|--interactive -p|--prompt --model --reasoning-effort --context --auto-tier --agent -n|--name "
        "--session-id -C --log-dir --extension-sdk-path --log-level --stream --output-format --add-dir --attachment "
        "--disable-mcp-server --enable-mcp-server --add-github-mcp-toolset --add-github-mcp-tool --plugin-dir "
        "--additional-mcp-config --mcp-github-auth --max-autopilot-continues --mode --environment-host "
        "--environment-compute-id --dynamic-retrieval --max-ai-credits --usage-output-file",
        listed="--allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars --allow-url --deny-url",
        optional="-r|--resume --connect --share --bash-env --mouse -w|--worktree",
    )

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._wrote_instructions = False

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        files = [_copilot_home(command) / "settings.json"]
        if _trusts_project(command):
            files += [_project(command) / file for file in _PROJECT_FILES]
        # Behind a provider of one's own, the model's id says more than the name under which it is deployed.
        name = name or command.env.get("COPILOT_PROVIDER_MODEL_ID") or command.arguments.value("--model")
        name = name or command.env.get("COPILOT_MODEL") or text(merged(*map(read_settings, files)).get("model"))
        return Candidate(name=name or None, base_url=command.env.get("COPILOT_PROVIDER_BASE_URL", ""))

    def prompt(self, launch: Launch) -> str:
        arguments = self.parse(launch).arguments
        return "\n".join(texts([arguments.value(option) for option in _PROMPTS]))

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return command.arguments.subcommand() is None

    def read_rules(self, command: CommandLine) -> ReadRules:
        arguments, project = command.arguments, self.folder_of(command)
        files = [_copilot_home(command) / "settings.json", *(project / file for file in _PROJECT_FILES)]
        files += [
            file for folder in (_copilot_home(command), project / ".github") for file in folder.glob("hooks/*.json")
        ]
        layers = list(map(read_settings, files))
        rules = [
            rule
            for each in layers
            for key in ("deny", "ask")
            for rule in texts(object_at(each, "permissions").get(key))
        ]
        refused = [
            *globs_in_rules(
                [*rules, *arguments.values("--deny-tool"), *arguments.values("--excluded-tools")], _READERS
            ),
            *(glob for event in ("PreToolUse", "preToolUse") for glob in globs_for_hooks(layers, event, _READERS)),
        ]
        if arguments.has("--available-tools") and not any(
            globs_in_rules(arguments.values("--available-tools"), _READERS)
        ):
            refused.append(EVERYTHING)
        is_free = arguments.has("--allow-all-paths", "--allow-all", "--yolo")
        return ReadRules(["/"] if is_free else arguments.values("--add-dir"), refused)

    def attachments(self, launch: Launch) -> Iterable[str]:
        command = self.parse(launch)
        return [str(_project(command) / path) for path in command.arguments.values("--attachment")]

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return CopilotAcp

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        if self.parse(launch).arguments.value("--output-format") != "json":
            return []
        error = {"type": "session.error", "data": {"errorType": "query", "message": reason}, "parentId": None}
        return [error, {"type": "result", "sessionId": "", "exitCode": 3}]

    def interactive(self, launch: Launch) -> bool:
        return not self.parse(launch).arguments.has("--prompt", "--acp")

    def obstacle(self, launch: Launch) -> str | None:
        if self.parse(launch).arguments.has("--connect"):
            return "with --connect the session does not run under this command"
        return None

    def takes_addendum(self, command: CommandLine) -> bool:
        ignores_files = command.arguments.has("--no-custom-instructions")
        return not ignores_files and command.why_unable_to_set(_INSTRUCTION_FOLDERS) is None

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        files: dict[str, str | Json] = {
            ".claude-plugin/plugin.json": {"name": "prespawn"},
            "hooks/hooks.json": {"hooks": hook_groups(arming.gate, _GUARDING | _WATCHING)},
        }
        words = ["--plugin-dir", str(write_files(arming.folder / "plugin", files)), "--add-dir", str(arming.sidecars)]
        if not addendum:
            return command.adding(words)
        instructions = write_files(arming.folder / "instructions", {"prespawn.instructions.md": addendum})
        self._wrote_instructions = True
        folders = texts([command.env.get(_INSTRUCTION_FOLDERS), str(instructions)])
        return command.adding(words, **{_INSTRUCTION_FOLDERS: ",".join(folders)})

    def addendum_for(self, payload: Json) -> str:
        """Of the built-in sub-agents, only the general one reads the instructions."""
        if self._wrote_instructions and payload.get("agent_type") == "general-purpose":
            return ""
        return super().addendum_for(payload)

    def find_transcripts(self, command: CommandLine, session_id: str) -> list[Path]:
        transcript = _copilot_home(command) / "session-state" / session_id / "events.jsonl"
        return [transcript] if transcript.is_file() else []

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        if not self.session_id:
            return None
        return self.parse(launch).resuming_with_prompt([f"--resume={self.session_id}"], prompt, without=_FIRST_RUN_ONLY)


def _copilot_home(command: CommandLine) -> Path:
    return command.folder("COPILOT_HOME", command.home / ".copilot")


def _trusts_project(command: CommandLine) -> bool:
    if command.arguments.has("--trust-folder") or command.env.get("COPILOT_ALLOW_ALL") == "true":
        return True
    trusted = texts(read_settings(_copilot_home(command) / "config.json").get("trustedFolders"))
    return any(_project(command).resolve().is_relative_to(folder) for folder in trusted)


def _project(command: CommandLine) -> Path:
    return command.cwd / (command.arguments.value("-C") or "")
