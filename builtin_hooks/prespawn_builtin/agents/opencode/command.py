"""How OpenCode is started, armed and resumed."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from prespawn import Agent, Arming, Candidate, Launch, UsageError
from prespawn_builtin.agents.kit.acp import Acp
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules
from prespawn_builtin.agents.kit.scripts import ProjectScript, gate_script
from prespawn_builtin.agents.kit.settings import parse_leniently, write_files
from prespawn_builtin.agents.opencode.config import INLINE_CONFIG, load_config, setting
from prespawn_builtin.models.families import family_of

_PLUGIN = Path(__file__).with_name("plugin.js")
_REPAIRED = "PRESPAWN_OPENCODE_REPAIRED"  # names the repaired transcript, from `resume` to the arming that follows
_FIRST_RUN_ONLY = ("--session", "--continue", "--fork", "--file", "--command", "--title", "--prompt")
_SERVERS = ("serve", "acp")
_HEADLESS = ("run", *_SERVERS)
_PROVIDERS = {"amazon-bedrock": "bedrock", "google-vertex": "vertex", "google-vertex-anthropic": "vertex"}


class OpenCodeCommand(Client):
    programs = ("opencode", ".opencode", "opencode-ai")
    project_settings = ProjectScript(
        source=_PLUGIN,
        file=".opencode/plugins/prespawn.js",
        next_step="OpenCode loads it from the next session on.",
    )
    folder_options = ("--dir",)
    utilities = (
        "agent auth completion db debug export import mcp models plug plugin providers session stats uninstall upgrade"
    )
    grammar = Grammar(
        valued="--log-level --command -s|--session -m|--model --agent --format --title --attach -p|--password "
        "-u|--username --dir --port --variant --hostname --mdns-domain --prompt --replay-limit",
        listed="-f|--file --cors",
        flags="-i|--interactive -c|--continue",
    )

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        config = load_config(command)
        agent = command.arguments.value("--agent") or setting(config, "default_agent") or "build"
        name = name or command.arguments.value("--model") or setting(config, "agent", agent, "model")
        name = name or setting(config, "model")
        provider = name.partition("/")[0] if "/" in name else ""
        base_url = setting(config, "provider", provider, "options", "baseURL")
        return Candidate(name=name or None, provider=_PROVIDERS.get(provider), base_url=base_url)

    def with_model(self, launch: Launch, candidate: Candidate) -> Launch:
        """OpenCode wants a provider before the name. That is the task's, or its usual one, or the model's maker."""
        command, name = self.parse(launch), candidate.name or ""
        usual, slash, _ = (self.model(launch, None).name or "").partition("/")
        family = family_of(name)
        provider = candidate.provider or (usual if slash else family and family.maker)
        if provider and not name.startswith(f"{provider}/") and (candidate.provider or "/" not in name):
            name = f"{provider}/{name}"
        if command.arguments.subcommand() in _SERVERS:  # which have no --model
            return command.adding(**{INLINE_CONFIG: json.dumps(_inline_config(command) | {"model": name})})
        return command.adding(["--model", name])

    def is_session(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.subcommand() in _SERVERS

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return Acp if self.parse(launch).arguments.subcommand() == "acp" else None

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        if self.parse(launch).arguments.value("--format") != "json":
            return []
        return [{"type": "error", "sessionID": "", "error": {"name": "UnknownError", "data": {"message": reason}}}]

    def read_rules(self, command: CommandLine) -> ReadRules:
        config = load_config(command)
        agent = object_at(
            config, "agent", command.arguments.value("--agent") or setting(config, "default_agent") or "build"
        )
        permissions = [each.get("permission") for each in (config, agent)]
        permissions.append(parse_leniently(command.env.get("OPENCODE_PERMISSION", "")))
        refused = [glob for each in permissions for glob in _refused_reads(each)]
        if any(object_at(each, "tools").get("read") is False for each in (config, agent)):
            refused.append(EVERYTHING)
        return ReadRules(refused=refused)

    def prompt(self, launch: Launch) -> str:
        arguments = self.parse(launch).arguments
        if arguments.subcommand() == "run":
            return " ".join(arguments.operands()[1:])
        return arguments.value("--prompt") or ""

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        return command.arguments.subcommand() == "run" and not command.arguments.has("--command")

    def attachments(self, launch: Launch) -> Iterable[str]:
        command = self.parse(launch)
        return [str(self.folder_of(command) / path) for path in command.arguments.values("--file")]

    def interactive(self, launch: Launch) -> bool:
        arguments = self.parse(launch).arguments
        return arguments.subcommand() not in _HEADLESS or arguments.has("--interactive")

    def obstacle(self, launch: Launch) -> str | None:
        command = self.parse(launch)
        if command.arguments.has("--pure") or command.is_on("OPENCODE_PURE"):
            return "--pure turns OpenCode's plugins off"
        if command.arguments.has("--attach") or command.arguments.subcommand() == "attach":
            return "an attached session does not run under this command"
        return command.why_unable_to_set(INLINE_CONFIG)

    def reports_cost(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.value("--format") == "json"

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        folder = arming.folder / "opencode"
        script = gate_script(
            _PLUGIN,
            arming.gate,
            sidecars=str(arming.sidecars),
            transcript=str(folder / "session.json"),
            repaired=command.env.get(_REPAIRED),
            streams=command.arguments.value("--format") == "json",
        )
        write_files(folder, {"plugin.js": script, "addendum.md": addendum})
        # OpenCode joins these two lists with those of its files, so only the user's own variable needs merging.
        config = _inline_config(command)
        config["plugin"] = [*config.get("plugin", ()), (folder / "plugin.js").as_uri()]
        if addendum:
            config["instructions"] = [*config.get("instructions", ()), str(folder / "addendum.md")]
        return command.adding(**{INLINE_CONFIG: json.dumps(config)})

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        if not self.session_id:
            return None
        command = self.parse(launch)
        options = [*command.arguments.options_without(*_FIRST_RUN_ONLY), "--session", self.session_id]
        if command.arguments.subcommand() == "run":
            words = ["run", *options, "--", prompt]
        else:  # the terminal interface, whose operand is the project's folder
            words = [*command.arguments.operands(), *options, f"--prompt={prompt}"]
        transcript = self.transcript(launch)
        return command.resuming(words, **{_REPAIRED: str(transcript)} if transcript else {})


def _refused_reads(permission: object) -> list[str]:
    """A permission is an action, or has one for each tool. That of `read` may have one for each glob."""
    if isinstance(permission, dict):
        permission = permission.get("read", permission.get("*"))
    actions = permission if isinstance(permission, dict) else {EVERYTHING: permission or "allow"}
    return [glob for glob, action in actions.items() if action != "allow"]


def _inline_config(command: CommandLine) -> Json:
    source = command.env.get(INLINE_CONFIG, "")
    config = parse_leniently(source)
    is_garbled = not config and '"' in source
    has_lists = all(isinstance(config.get(key, []), list) for key in ("plugin", "instructions"))
    if is_garbled or not has_lists:
        raise UsageError(f"{INLINE_CONFIG} is not a valid configuration, so the gate cannot be added to it")
    return config
