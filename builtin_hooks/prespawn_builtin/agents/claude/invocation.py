"""A command that starts Claude Code."""

import glob
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from prespawn import Arming, Candidate, Launch
from prespawn_builtin.agents.arguments import Grammar
from prespawn_builtin.agents.claude.hooks import write_plugins
from prespawn_builtin.agents.fields import Json, prose, table, text
from prespawn_builtin.agents.invocation import Invocation, from_git_root, is_on, newest
from prespawn_builtin.agents.mentions import sent_by_claude
from prespawn_builtin.agents.settings import merged, parse_leniently, read_settings, read_text, write_files

_APPEND, _APPEND_FILE = "--append-system-prompt", "--append-system-prompt-file"
_HOOKLESS_MODES = {"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}
_MANAGED_SETTINGS = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)
_CLOUDS = ("bedrock", "vertex", "foundry")
_SESSION_OPTIONS = ("--resume", "--continue", "--session-id", "--fork-session", "--from-pr", "--resume-session-at")


class ClaudeInvocation(Invocation):
    grammar = Grammar(
        valued=f"{_APPEND} {_APPEND_FILE} --agent --agents --autocompact --debug-file --effort --environment "
        "--fallback-model --input-format --json-schema --max-budget-usd --max-thinking-tokens --max-turns --model "
        "-n|--name --output-format --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir "
        "--plugin-url --remote-control-session-name-prefix --resume-session-at --session-id --setting-sources "
        "--settings --system-prompt --system-prompt-file --system-prompt-snapshot --thinking",
        listed="--add-dir --allowed-tools|--allowedTools --betas --disallowed-tools|--disallowedTools --file "
        "--mcp-config --tools",
        optional="--cloud -d|--debug --from-pr --prompt-suggestions --remote-control -r|--resume --teleport "
        "-w|--worktree",
        flags="-p|--print -c|--continue --bg|--background",
    )

    @property
    def _config_folder(self) -> Path:
        return self.folder("CLAUDE_CONFIG_DIR", self.home / ".claude")

    @cached_property
    def _settings(self) -> Json:
        cwd = self.launch.cwd
        files = [
            ("user", self._config_folder / "settings.json"),
            ("project", cwd / ".claude/settings.json"),
            *(("local", folder / ".claude/settings.local.json") for folder in (cwd, from_git_root(cwd)[0])),
        ]
        sources = "" if self.arguments.has("--restricted") else self.arguments.value("--setting-sources")
        given = self.arguments.value("--settings") or ""
        return merged(
            *(read_settings(path) for source, path in files if sources is None or source in sources),
            parse_leniently(given) if given.lstrip().startswith("{") else read_settings(cwd / given),
            *map(read_settings, _MANAGED_SETTINGS),
        )

    def _variable(self, name: str) -> str:
        return str(table(self._settings, "env").get(name, self.env.get(name, "")))

    def model(self, name: str | None) -> Candidate:
        name = name or self.arguments.value("--model") or self._variable("ANTHROPIC_MODEL")
        name = name or text(self._settings.get("model"))
        alias = name.lower().removesuffix("[1m]").removesuffix("plan")
        if alias.isalpha():
            name = self._variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") or name
        cloud = next((cloud for cloud in _CLOUDS if is_on(self._variable(f"CLAUDE_CODE_USE_{cloud.upper()}"))), None)
        base_url = "" if cloud else self._variable("ANTHROPIC_BASE_URL")
        return Candidate(name=name or None, provider=cloud, base_url=base_url)

    def prompt(self) -> str:
        return "\n".join(self.arguments.operands())

    def attachments(self) -> Sequence[str]:
        piped = self.piped_text
        if self.arguments.value("--input-format") == "stream-json":
            messages = (table(parse_leniently(line), "message") for line in piped.splitlines())
            piped = "\n".join(prose(message.get("content")) for message in messages)
        return sent_by_claude(f"{self.prompt()}\n{piped}", str(self.launch.cwd))

    def interactive(self) -> bool:
        return not self.arguments.has("--print")

    def obstacle(self) -> str | None:
        for flag, variable in _HOOKLESS_MODES.items():
            if self.arguments.has(flag):
                return f"{flag} turns Claude Code's hooks off"
            if is_on(self._variable(variable)):
                return f"{variable} turns Claude Code's hooks off"
        for flag in ("--background", "--cloud", "--environment"):
            if self.arguments.has(flag):
                return f"with {flag} the session does not run under this command"
        for setting in ("disableAllHooks", "allowManagedHooksOnly"):
            if self._settings.get(setting) is True:
                return f"{setting} is set in Claude Code's settings"
        return None

    def _own_appendix(self) -> list[str | None]:
        """What the user's flags append to the system prompt, with None for a file that cannot be read beforehand."""
        file = self.arguments.value(_APPEND_FILE)
        return [self.arguments.value(_APPEND) or "", read_text(self.launch.cwd / file) if file else ""]

    def takes_addendum(self) -> bool:
        # Some versions ignore the flag on resuming and others don't, so a hook is the way to send it just once.
        resumes = self.arguments.has("--resume", "--continue", "--from-pr")
        snapshots = self.arguments.value("--system-prompt-snapshot") != "off" and self.obstacle() is None
        return not (resumes and snapshots) and None not in self._own_appendix()

    def armed(self, arming: Arming, addendum: str) -> Launch:
        words = [word for plugin in write_plugins(arming.folder, arming.gate) for word in ("--plugin-dir", str(plugin))]
        # A rule grants reading alone, and unlike --add-dir it does not make an interactive session ask for trust.
        words += ["--allowedTools", _rule_to_read(arming.sidecars)]
        if self.arguments.has("--restricted"):  # which confines the file tools, whatever the rules
            words += ["--add-dir", str(arming.sidecars)]
        if not addendum or not self.takes_addendum():
            return self.with_arguments(self.arguments.adding(words))
        # Of two equal flags the last wins, and older versions refuse both forms at once, so all goes into one file.
        write_files(arming.folder, {"appendix.md": "\n\n".join(filter(None, [*self._own_appendix(), addendum]))})
        words += [_APPEND_FILE, str(arming.folder / "appendix.md")]
        return self.with_arguments(self.arguments.adding(words, without=(_APPEND, _APPEND_FILE)))

    def transcript(self, session_id: str) -> Path | None:
        return newest(self._config_folder, f"projects/*/{glob.escape(session_id)}.jsonl")

    def resumed(self, session_id: str, prompt: str) -> Launch | None:
        if self.arguments.has("--no-session-persistence"):
            return None
        options = self.arguments.options_without(*_SESSION_OPTIONS, "--input-format", "--replay-user-messages")
        return self.going_on([*options, "--resume", session_id, "--", prompt])


def _rule_to_read(folder: Path) -> str:
    """A rule holds a pattern, and a parenthesis would end it, so `?` stands for each character with a meaning."""
    pattern = re.sub(r"[][()\\*]", "?", str(folder))
    return f"Read(/{pattern}/**)"
