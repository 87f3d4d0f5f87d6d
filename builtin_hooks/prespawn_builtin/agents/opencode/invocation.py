"""A command that starts OpenCode."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from prespawn import Arming, Candidate, Launch, UsageError
from prespawn_builtin.agents.arguments import Grammar
from prespawn_builtin.agents.fields import Json, table, text
from prespawn_builtin.agents.invocation import Invocation, from_git_root, is_on
from prespawn_builtin.agents.settings import HOOK_SECONDS, merged, parse_leniently, read_settings, write_files

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_HEADLESS = ("run", "serve", "acp")
_PROVIDERS = {"amazon-bedrock": "bedrock", "google-vertex": "vertex", "google-vertex-anthropic": "vertex"}


class OpenCodeInvocation(Invocation):
    grammar = Grammar(
        valued="--log-level --command -s|--session -m|--model --agent --format --title --attach -p|--password "
        "-u|--username --dir --port --variant --hostname --mdns-domain --prompt --replay-limit",
        listed="-f|--file --cors",
        flags="-i|--interactive",
    )

    @property
    def _subcommand(self) -> str | None:
        return next(iter(self.arguments.values(None)), None)

    @property
    def _project(self) -> Path:
        return self.launch.cwd / (self.arguments.value("--dir") or "")

    @cached_property
    def _config(self) -> Json:
        user = self.folder("XDG_CONFIG_HOME", self.home / ".config") / "opencode"
        names = ("opencode.json", "opencode.jsonc")
        folders = from_git_root(self._project.resolve())
        files = [
            *(user / name for name in names),
            self.launch.cwd / self.env.get("OPENCODE_CONFIG", ""),
            *(folder / below / name for below in ("", ".opencode") for folder in folders for name in names),
        ]
        return merged(*map(read_settings, files), parse_leniently(self.env.get(_INLINE_CONFIG, "")))

    def model(self, name: str | None) -> Candidate:
        agent = self.arguments.value("--agent") or text(self._config.get("default_agent")) or "build"
        name = name or self.arguments.value("--model") or text(table(self._config, "agent", agent).get("model"))
        name = name or text(self._config.get("model"))
        provider = name.partition("/")[0] if "/" in name else ""
        base_url = text(table(self._config, "provider", provider, "options").get("baseURL"))
        return Candidate(name=name or None, provider=_PROVIDERS.get(provider), base_url=base_url)

    def prompt(self) -> str:
        if self._subcommand == "run":
            return " ".join(self.arguments.operands()[1:])
        return self.arguments.value("--prompt") or ""

    def attachments(self) -> Sequence[str]:
        return [str(self._project / path) for path in self.arguments.values("--file")]

    def interactive(self) -> bool:
        return self._subcommand not in _HEADLESS or self.arguments.has("--interactive")

    def obstacle(self) -> str | None:
        if self.arguments.has("--pure") or is_on(self.env.get("OPENCODE_PURE")):
            return "--pure turns OpenCode's plugins off"
        if self.arguments.has("--attach") or self._subcommand == "attach":
            return "an attached session does not run under this command"
        return None

    def armed(self, arming: Arming, addendum: str) -> Launch:
        files: dict[str, str | Json] = {
            "plugin.js": Path(__file__).with_name("plugin.js").read_text(encoding="utf-8"),
            "plugin.json": {"gate": arming.gate, "sidecars": str(arming.sidecars), "seconds": HOOK_SECONDS},
            "addendum.md": addendum,
        }
        folder = write_files(arming.folder / "opencode", files)
        # OpenCode joins these two lists with those of its files, so only the user's own variable needs merging.
        config = self._inline_config()
        config["plugin"] = [*config.get("plugin", ()), (folder / "plugin.js").as_uri()]
        if addendum:
            config["instructions"] = [*config.get("instructions", ()), str(folder / "addendum.md")]
        return self.with_arguments(self.arguments.adding([]), **{_INLINE_CONFIG: json.dumps(config)})

    def _inline_config(self) -> Json:
        source = self.env.get(_INLINE_CONFIG, "")
        config = parse_leniently(source)
        lists = (config.get(key, []) for key in ("plugin", "instructions"))
        if (not config and '"' in source) or not all(isinstance(value, list) for value in lists):
            raise UsageError(f"{_INLINE_CONFIG} is not a valid configuration, so the gate cannot be added to it")
        return config
