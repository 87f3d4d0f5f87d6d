"""A command that starts Codex."""

import glob
import json
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from prespawn import Arming, Candidate, Launch
from prespawn_builtin.agents.arguments import Grammar
from prespawn_builtin.agents.codex.hooks import trusted_hooks
from prespawn_builtin.agents.fields import Json, table, text
from prespawn_builtin.agents.invocation import Invocation, from_git_root, newest
from prespawn_builtin.agents.settings import merged, read_text

_HEADLESS = ("exec", "e", "review")
_FIRST_RUN_ONLY = ("--image", "--last", "--all", "--worktree")
_LOCAL_SERVERS = {"ollama": "http://localhost:11434/v1", "lmstudio": "http://localhost:1234/v1"}


class CodexInvocation(Invocation):
    grammar = Grammar(
        valued="-c|--config --enable --disable --remote --remote-auth-token-env --env -m|--model --local-provider "
        "-p|--profile -s|--sandbox -C|--cd --add-dir -a|--ask-for-approval --thread-source --cyber-access-program "
        "--output-schema --color -o|--output-last-message --base --commit --title",
        listed="-i|--image",
    )

    @property
    def _codex_home(self) -> Path:
        return self.folder("CODEX_HOME", self.home / ".codex")

    @cached_property
    def _overrides(self) -> Json:
        return merged(*map(_override, self.arguments.values("--config")))

    @cached_property
    def _config(self) -> Json:
        user = {} if self.arguments.has("--ignore-user-config") else _read_toml(self._codex_home / "config.toml")
        profile = self.arguments.value("--profile") or text(user.get("profile"))
        folders = from_git_root((self.launch.cwd / (self.arguments.value("--cd") or "")).resolve())
        trust = {folder: table(user, "projects", str(folder)).get("trust_level") for folder in folders}
        trusted = [folder for folder in folders if (trust[folder] or trust[folders[0]]) == "trusted"]
        return merged(
            user,
            table(user, "profiles", profile),  # where older versions keep a profile
            _read_toml(self._codex_home / f"{profile}.config.toml"),
            *(_read_toml(folder / ".codex/config.toml") for folder in trusted),
            self._overrides,
        )

    def model(self, name: str | None) -> Candidate:
        provider = text(self._config.get("model_provider")) or "openai"
        if self.arguments.has("--oss"):
            provider = self.arguments.value("--local-provider") or text(self._config.get("oss_provider")) or "ollama"
        base_url = text(table(self._config, "model_providers", provider).get("base_url"))
        if provider == "openai":
            base_url = base_url or text(self._config.get("openai_base_url")) or self.env.get("OPENAI_BASE_URL", "")
        return Candidate(
            name=name or self.arguments.value("--model") or text(self._config.get("model")) or None,
            provider="bedrock" if provider == "amazon-bedrock" else None,
            base_url=base_url or _LOCAL_SERVERS.get(provider, ""),
        )

    def prompt(self) -> str:
        operands = self.arguments.operands()
        if operands[:1] in (["exec"], ["e"]):
            del operands[0]
        if operands[:1] in (["resume"], ["fork"]):
            del operands[: 1 if self.arguments.has("--last") else 2]
        elif operands[:1] == ["review"]:
            del operands[0]
        return "\n".join(operand for operand in operands if operand != "-")

    def attachments(self) -> Sequence[str]:
        return [path for value in self.arguments.values("--image") for path in value.split(",") if path]

    def interactive(self) -> bool:
        return next(iter(self.arguments.values(None)), None) not in _HEADLESS

    def obstacle(self) -> str | None:
        for flag in ("--cloud", "--remote"):
            if self.arguments.has(flag):
                return f"with {flag} the session does not run under this command"
        for feature in ("hooks", "codex_hooks"):
            if self._turned_off(feature):
                return f"Codex's {feature} feature is turned off"
        return None

    def _turned_off(self, feature: str) -> bool:
        if feature in self.arguments.values("--disable"):
            return True
        enabled = feature in self.arguments.values("--enable")
        return not enabled and table(self._config, "features").get(feature) is False

    def takes_addendum(self) -> bool:
        # The setting replaces the user's own, which may be in a file that we don't read, so it is the last resort.
        return self.obstacle() is not None

    def armed(self, arming: Arming, addendum: str) -> Launch:
        hooks = trusted_hooks(arming.gate, table(self._overrides, "hooks"))
        settings = {f"hooks.{key}": value for key, value in hooks.items()}
        if addendum and self.takes_addendum():
            instructions = filter(None, [text(self._config.get("developer_instructions")), addendum])
            settings["developer_instructions"] = "\n\n".join(instructions)
        words = [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]
        # A -c after a subcommand can hide those before it.
        return self.with_arguments(self.arguments.adding(words, beside="--config"))

    def transcript(self, session_id: str) -> Path | None:
        return newest(self._codex_home, f"sessions/*/*/*/rollout-*{glob.escape(session_id)}.jsonl")

    def resumed(self, session_id: str, prompt: str) -> Launch | None:
        if self.arguments.has("--ephemeral"):
            return None
        if self.interactive():
            return self.going_on(
                ["resume", *self.arguments.options_without(*_FIRST_RUN_ONLY), "--", session_id, prompt]
            )
        # `exec` takes these only before its name, and `exec resume` takes few of the others after its own.
        early = ("--ask-for-approval", "--search")
        late = self.arguments.options_without(*_FIRST_RUN_ONLY, *early)
        return self.going_on([*self.arguments.options(*early), "exec", *late, "resume", "--", session_id, prompt])


def _read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(read_text(path) or "")
    except ValueError:
        return {}


def _override(assignment: str) -> Json:
    """`-c a.b=value` as a setting. As in Codex, a value that is not TOML is a string."""
    key, _, source = assignment.partition("=")
    try:
        value = tomllib.loads(f"value = {source}")["value"]
    except ValueError:
        value = source.strip().strip("\"'")
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return table(value)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")
