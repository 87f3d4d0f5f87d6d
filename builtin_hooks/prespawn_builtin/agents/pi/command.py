"""How Pi is started, armed and resumed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from prespawn import Agent, Arming, Candidate, Launch, Prompt
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules
from prespawn_builtin.agents.kit.scripts import ProjectScript, gate_script
from prespawn_builtin.agents.kit.settings import merged, read_settings, write_files

_EXTENSION = Path(__file__).with_name("extension.js")
_SESSION_OPTIONS = ("--continue", "--resume", "--session", "--session-id", "--fork")
_THINKING_LEVEL = r":(off|minimal|low|medium|high|xhigh|max)$"
_PROVIDERS = {"amazon-bedrock": "bedrock", "google-vertex": "vertex"}


class PiCommand(Client):
    programs = ("pi", "@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent")
    project_settings = ProjectScript(
        source=_EXTENSION,
        file=".pi/extensions/prespawn.js",
        next_step="Pi loads it once you have trusted this project, or with --approve.",
    )
    utilities = "auth config install list mcp remove uninstall update --export --list-models"
    grammar = Grammar(
        valued="--provider --model --api-key --system-prompt --append-system-prompt --mode --session --session-id "
        "--fork --session-dir --agent-dir -n|--name --models -t|--tools -xt|--exclude-tools --thinking "
        "-e|--extension --skill --prompt-template --theme --use-theme --export --tui-mode",
        flags="-p|--print -c|--continue -r|--resume -nt|--no-tools -nbt|--no-builtin-tools -ne|--no-extensions "
        "-ns|--no-skills -np|--no-prompt-templates -nc|--no-context-files -a|--approve -na|--no-approve",
    )

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        folder = _agent_folder(command)
        settings = read_settings(folder / "settings.json")
        if _trusts_project(command, settings):
            settings = merged(settings, read_settings(command.cwd / ".pi/settings.json"))
        name = name or command.arguments.value("--model") or text(settings.get("defaultModel"))
        provider = command.arguments.value("--provider")
        if not provider:
            provider = name.partition("/")[0] if "/" in name else text(settings.get("defaultProvider"))
        return Candidate(
            name=re.sub(_THINKING_LEVEL, "", name) or None,
            provider=_PROVIDERS.get(provider),
            base_url=text(object_at(read_settings(folder / "models.json"), "providers", provider).get("baseUrl")),
        )

    def prompt(self, launch: Launch) -> str:
        return "\n".join(word for word in self.parse(launch).arguments.operands() if not word.startswith("@"))

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return True

    def is_utility(self, launch: Launch) -> bool:
        """A subcommand must be its first argument. Anywhere else that word is a prompt."""
        arguments = self.parse(launch).arguments
        is_prompt = arguments.subcommand() is not None and arguments.adding([])[0] != arguments.subcommand()
        return super().is_utility(launch) and (not is_prompt or arguments.has("--export", "--list-models"))

    def is_session(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.value("--mode") == "rpc"

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return type(self)

    def read_host(self, message: Json) -> Prompt | None:
        kind, said = message.get("type"), text(message.get("message"))
        if kind == "set_model":
            self.reported_model = text(message.get("modelId")) or self.reported_model
        if kind not in ("prompt", "steer", "follow_up"):
            return None
        starts_turn = kind == "prompt" and not said.startswith("/")  # an extension's command may ask no model
        return Prompt(text=said, blocks=tuple(objects_in(message.get("images"))), starts_turn=starts_turn)

    def with_note(self, message: Json, note: str) -> Json | None:
        return message | {"message": f"{text(message.get('message'))}\n\n{note}"}

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        if self.is_session(launch):
            response = {"type": "response", "command": request.get("type"), "success": False, "error": reason}
            return [{"id": request.get("id"), **response}]
        if self.parse(launch).arguments.value("--mode") != "json":
            return []
        reply = {"role": "assistant", "content": [], "stopReason": "error", "errorMessage": reason}
        return [{"type": "message_end", "message": reply}]

    def read_rules(self, command: CommandLine) -> ReadRules:
        """Pi has no permissions, but an extension may add any."""
        arguments, folders = command.arguments, (_agent_folder(command), command.cwd / ".pi")
        extensions = [
            *map(Path, arguments.values("--extension")),
            *(path for each in folders for path in each.glob("extensions/*")),
        ]
        is_extended = any(extension.name != "prespawn.js" for extension in extensions) or any(
            read_settings(folder / "settings.json").get(key) for folder in folders for key in ("extensions", "packages")
        )
        only, excluded = arguments.value("--tools") or "read", arguments.value("--exclude-tools") or ""
        lacks_reader = "read" not in only or "read" in excluded
        is_in_doubt = is_extended or lacks_reader or arguments.has("--no-tools", "--no-builtin-tools")
        return ReadRules(["/"], [EVERYTHING] if is_in_doubt else [])

    def attachments(self, launch: Launch) -> Iterable[str]:
        """Only a whole argument attaches a file. An `@` within a message is text."""
        return [word[1:] for word in self.parse(launch).arguments.operands() if word.startswith("@")]

    def interactive(self, launch: Launch) -> bool:
        arguments = self.parse(launch).arguments
        return not arguments.has("--print") and arguments.value("--mode") in (None, "text")

    def takes_addendum(self, command: CommandLine) -> bool:
        return False  # the extension asks the gate for it, as an installed one must

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        write_files(arming.folder, {"prespawn.js": gate_script(_EXTENSION, arming.gate)})
        return command.adding(["--extension", str(arming.folder / "prespawn.js")])

    def reports_cost(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.value("--mode") in ("json", "rpc")

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        transcript = self.transcript(launch)
        if transcript is None:
            return None
        command = self.parse(launch)
        options = command.arguments.options_without(*_SESSION_OPTIONS)
        return command.resuming([*options, "--session", str(transcript), "--", prompt])


def _trusts_project(command: CommandLine, user_settings: Json) -> bool:
    """A flag decides, else the decision that is saved for the nearest folder, else the user's default."""
    if command.arguments.has("--approve", "--no-approve"):
        return not command.arguments.has("--no-approve")
    saved = read_settings(_agent_folder(command) / "trust.json")
    project = command.cwd.resolve()
    for folder in (project, *project.parents):
        decision = saved.get(str(folder))
        if isinstance(decision, bool):
            return decision
    return user_settings.get("defaultProjectTrust") == "always"


def _agent_folder(command: CommandLine) -> Path:
    given = command.arguments.value("--agent-dir")
    return command.cwd / given if given else command.folder("PI_CODING_AGENT_DIR", command.home / ".pi/agent")
