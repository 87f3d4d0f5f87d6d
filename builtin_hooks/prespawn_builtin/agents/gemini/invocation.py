"""A command that starts Gemini CLI."""

import glob
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from prespawn import Arming, Candidate, Launch
from prespawn_builtin.agents.arguments import Grammar
from prespawn_builtin.agents.fields import Json, table, text, texts
from prespawn_builtin.agents.gemini.home import MirroredHome
from prespawn_builtin.agents.gemini.hooks import EXTENSION, HOOK_NAME, write_extension
from prespawn_builtin.agents.invocation import Invocation, is_on, newest
from prespawn_builtin.agents.mentions import sent_by_gemini
from prespawn_builtin.agents.settings import merged, read_settings, write_files

_PROMPTS = ("--prompt", "--prompt-interactive")
_SESSION_OPTIONS = ("--resume", "--session-id", "--session-file")


class GeminiInvocation(Invocation):
    grammar = Grammar(
        valued="-m|--model -p|--prompt -i|--prompt-interactive --approval-mode --policy --admin-policy "
        "--allowed-mcp-server-names --allowed-tools -e|--extensions --session-file --session-id --delete-session "
        "--include-directories -o|--output-format",
        optional="-r|--resume -w|--worktree",
        flags="-s|--sandbox --experimental-acp|--acp",
    )

    @property
    def _gemini_home(self) -> Path:
        return self.folder("GEMINI_CLI_HOME", self.home)

    @cached_property
    def _settings(self) -> Json:
        return merged(*(read_settings(base / ".gemini/settings.json") for base in (self._gemini_home, self.launch.cwd)))

    def model(self, name: str | None) -> Candidate:
        name = name or self.arguments.value("--model") or self.env.get("GEMINI_MODEL")
        name = name or text(table(self._settings, "model").get("name"))
        login = table(self._settings, "security", "auth").get("selectedType")
        vertex = login == "vertex-ai" if login else is_on(self.env.get("GOOGLE_GENAI_USE_VERTEXAI"))
        base_url = self.env.get("GOOGLE_VERTEX_BASE_URL" if vertex else "GOOGLE_GEMINI_BASE_URL", "")
        return Candidate(name=name or None, provider="vertex" if vertex else None, base_url=base_url)

    def prompt(self) -> str:
        return "\n".join([*texts([self.arguments.value(option) for option in _PROMPTS]), *self.arguments.operands()])

    def attachments(self) -> Sequence[str]:
        return sent_by_gemini(f"{self.piped_text}\n{self.prompt()}", str(self.launch.cwd))

    def interactive(self) -> bool:
        return not self.arguments.has("--prompt", "--acp")

    def _sandboxed(self) -> bool:
        choice = self._sandbox_choice()
        return bool(choice) and str(choice).lower() not in ("0", "false") and not self.arguments.has("--no-sandbox")

    def _sandbox_choice(self) -> object:
        """Yes, no, or the name of a sandbox, from the first source that says."""
        if "GEMINI_SANDBOX" in self.env:
            return self.env["GEMINI_SANDBOX"]
        if self.arguments.has("--sandbox"):
            return self.arguments.value("--sandbox") or True
        setting = table(self._settings, "tools").get("sandbox")
        return table(setting).get("enabled", setting)

    def obstacle(self) -> str | None:
        if self._sandboxed():
            return "Gemini CLI's sandbox cannot reach the gate"
        hooks = table(self._settings, "hooksConfig")
        if hooks.get("enabled") is False or HOOK_NAME in texts(hooks.get("disabled")):
            return "hooksConfig turns the hook off in Gemini CLI's settings"
        return None

    def mirror(self, arming: Arming) -> MirroredHome:
        return MirroredHome(self._gemini_home, arming.folder / "gemini-home", arming.sidecars)

    def armed(self, arming: Arming, addendum: str) -> Launch:
        sidecars = arming.sidecars
        if "," in str(sidecars):  # at which the option's value is split
            sidecars = arming.folder / "sidecars-link"
            sidecars.symlink_to(arming.sidecars)
        words = ["--include-directories", str(sidecars)]
        if self._sandboxed():  # the mirror's links would dangle in there, and the user would be logged out
            instructions = write_files(arming.folder / "instructions", {"GEMINI.md": addendum})
            return self.with_arguments(self.arguments.adding([*words, "--include-directories", str(instructions)]))
        mirror = self.mirror(arming)
        mirror.build()
        if self.interactive():
            mirror.trust_sidecars()
        write_extension(mirror.extensions, arming.gate, addendum)
        if self.arguments.has("--extensions"):  # which turns off all that it doesn't name
            words += ["--extensions", EXTENSION]
        return self.with_arguments(self.arguments.adding(words), GEMINI_CLI_HOME=str(mirror.path))

    def transcript(self, session_id: str) -> Path | None:
        return newest(self._gemini_home, f".gemini/tmp/*/chats/session-*-{glob.escape(session_id[:8])}.json*")

    def resumed(self, session_id: str, prompt: str) -> Launch | None:
        says = "--prompt-interactive" if self.arguments.has("--prompt-interactive") else "--prompt"
        options = self.arguments.options_without(*_PROMPTS, *_SESSION_OPTIONS)
        return self.going_on([*options, "--resume", session_id, f"{says}={prompt}"])
