"""How Codex is started, armed and resumed."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from prespawn import Agent, Arming, Candidate, Launch
from prespawn_builtin.agents.codex.app_server import AppServer
from prespawn_builtin.agents.codex.config import codex_home, load_config, overrides, requirements, to_toml
from prespawn_builtin.agents.codex.hooks import PROJECT_SETTINGS, trusted_hooks
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.client import Client
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json, object_at, text, texts
from prespawn_builtin.agents.kit.reading import EVERYTHING, ReadRules, globs_for_hooks
from prespawn_builtin.agents.kit.settings import read_settings

_HEADLESS = ("exec", "e", "review")
_SERVERS = ("app-server", "mcp-server")
_FIRST_RUN_ONLY = ("--image", "--last", "--all", "--worktree")
_LOCAL_SERVERS = {"ollama": "http://localhost:11434/v1", "lmstudio": "http://localhost:1234/v1"}


class CodexCommand(Client):
    programs = ("codex", "@openai/codex")
    project_settings = PROJECT_SETTINGS
    folder_options = ("--cd",)
    utilities = (
        "a apply archive cloud completion debug delete doctor exec-server features help login logout mcp "
        "migrate-nfs-db migrate-rollouts plugin queue remote-control sandbox unarchive update"
    )
    grammar = Grammar(
        valued="-c|--config --enable --disable --remote --remote-auth-token-env --env -m|--model --local-provider "
        "-p|--profile -s|--sandbox -C|--cd --add-dir -a|--ask-for-approval --thread-source --cyber-access-program "
        "--output-schema --color -o|--output-last-message --base --commit --title --listen",
        listed="-i|--image",
    )

    def model(self, launch: Launch, name: str | None) -> Candidate:
        command = self.parse(launch)
        config = load_config(command)
        provider = text(config.get("model_provider")) or "openai"
        if command.arguments.has("--oss"):
            provider = command.arguments.value("--local-provider") or text(config.get("oss_provider")) or "ollama"
        base_url = text(object_at(config, "model_providers", provider).get("base_url"))
        if provider == "openai":
            base_url = base_url or text(config.get("openai_base_url")) or command.env.get("OPENAI_BASE_URL", "")
        return Candidate(
            name=name or command.arguments.value("--model") or text(config.get("model")) or None,
            provider="bedrock" if provider == "amazon-bedrock" else None,
            base_url=base_url or _LOCAL_SERVERS.get(provider, ""),
        )

    def model_in_command(self, launch: Launch) -> str | None:
        return super().model_in_command(launch) or text(overrides(self.parse(launch)).get("model")) or None

    def with_model(self, launch: Launch, candidate: Candidate) -> Launch:
        command = self.parse(launch)
        if command.arguments.subcommand() not in ("review", *_SERVERS):  # which have no --model
            return super().with_model(launch, candidate)
        setting = ["-c", f"model={to_toml(candidate.name)}"]
        return command.with_arguments(command.arguments.adding(setting, beside="--config"))

    def is_utility(self, launch: Launch) -> bool:
        operands = self.parse(launch).arguments.operands()
        manages_a_server = len(operands) > 1 and operands[0] == "app-server" and self.runs(launch.command)
        return manages_a_server or super().is_utility(launch)

    def is_session(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.subcommand() in _SERVERS

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        arguments = self.parse(launch).arguments
        is_on_stdin = arguments.value("--listen") in (None, "stdio://")
        return AppServer if arguments.subcommand() == "app-server" and is_on_stdin else None

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        if not self.parse(launch).arguments.has("--json", "--experimental-json"):
            return []
        return [{"type": "turn.failed", "error": {"message": reason}}]

    def read_rules(self, command: CommandLine) -> ReadRules:
        """Its sandboxes let commands read anywhere, unless a profile of permissions or an administrator says not."""
        config = load_config(command)
        refused = texts(object_at(requirements(), "permissions", "filesystem").get("deny_read"))
        files = [folder / "hooks.json" for folder in (codex_home(command), self.folder_of(command) / ".codex")]
        refused += globs_for_hooks([config, *map(read_settings, files)], "PreToolUse", ["Bash"])
        if config.get("default_permissions") or config.get("permissions"):
            refused.append(EVERYTHING)
        return ReadRules(["/"], refused)

    def prompt(self, launch: Launch) -> str:
        arguments = self.parse(launch).arguments
        operands = arguments.operands()
        if operands[:1] in (["exec"], ["e"], ["app-server"]):
            del operands[0]
        if operands[:1] in (["resume"], ["fork"]):
            del operands[: 1 if arguments.has("--last") else 2]  # the subcommand, and any session's id
        elif operands[:1] == ["review"]:
            del operands[0]
        return "\n".join(operand for operand in operands if operand != "-")

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        operands = command.arguments.operands()
        if "review" in operands:  # which needs no prompt, and reads one only when asked to
            return "-" in operands
        return command.arguments.subcommand() in _HEADLESS

    def attachments(self, launch: Launch) -> Iterable[str]:
        command = self.parse(launch)
        lists = command.arguments.values("--image")
        return [str(command.cwd / path) for listed in lists for path in listed.split(",") if path]

    def interactive(self, launch: Launch) -> bool:
        return self.parse(launch).arguments.subcommand() not in (*_HEADLESS, *_SERVERS)

    def obstacle(self, launch: Launch) -> str | None:
        return _why_hooks_are_off(self.parse(launch))

    def takes_addendum(self, command: CommandLine) -> bool:
        # The setting replaces the user's own, which may be in a file that we don't read, so it is the last resort.
        return _why_hooks_are_off(command) is not None

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        hooks = trusted_hooks(arming.gate, object_at(overrides(command), "hooks"), self.addendum)
        settings = {f"hooks.{key}": value for key, value in hooks.items()}
        if addendum:
            own = text(load_config(command).get("developer_instructions"))
            settings["developer_instructions"] = f"{own}\n\n{addendum}" if own else addendum
        words = []
        for key, value in settings.items():
            words += ["-c", f"{key}={to_toml(value)}"]
        # A -c after a subcommand can hide those before it.
        return command.with_arguments(command.arguments.adding(words, beside="--config"))

    def find_transcripts(self, command: CommandLine, session_id: str) -> list[Path]:
        return list(codex_home(command).glob(f"sessions/*/*/*/rollout-*{glob.escape(session_id)}.jsonl"))

    def resume(self, launch: Launch, prompt: str) -> Launch | None:
        command = self.parse(launch)
        arguments = command.arguments
        if not self.session_id or arguments.has("--ephemeral"):
            return None
        operands = ["--", self.session_id, prompt]
        if self.interactive(launch):
            return command.resuming(["resume", *arguments.options_without(*_FIRST_RUN_ONLY), *operands])
        # `exec` takes these only before its name, and `exec resume` takes few of the others after its own.
        early = ("--ask-for-approval", "--search")
        late = arguments.options_without(*_FIRST_RUN_ONLY, *early)
        return command.resuming([*arguments.options(*early), "exec", *late, "resume", *operands])


def _why_hooks_are_off(command: CommandLine) -> str | None:
    for flag in ("--cloud", "--remote"):
        if command.arguments.has(flag):
            return f"with {flag} the session does not run under this command"
    required = requirements()
    if required.get("allow_managed_hooks_only") is True:
        return "allow_managed_hooks_only is set in Codex's requirements.toml"
    for feature in ("hooks", "codex_hooks"):
        if object_at(required, "features").get(feature) is False:
            return f"Codex's {feature} feature is turned off in its requirements.toml"
        if _is_turned_off(feature, command):
            return f"Codex's {feature} feature is turned off"
    return None


def _is_turned_off(feature: str, command: CommandLine) -> bool:
    if feature in command.arguments.values("--disable"):
        return True
    if feature in command.arguments.values("--enable"):
        return False
    return object_at(load_config(command), "features").get(feature) is False
