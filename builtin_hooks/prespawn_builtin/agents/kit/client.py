"""The base of an adapter for a command-line client."""

import os
from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from prespawn import Agent, Arming, Candidate, Launch, ToolCall
from prespawn_builtin.agents.kit.acp import Acp
from prespawn_builtin.agents.kit.arguments import Grammar
from prespawn_builtin.agents.kit.command_line import CommandLine
from prespawn_builtin.agents.kit.fields import Json
from prespawn_builtin.agents.kit.hooked import HookedAgent
from prespawn_builtin.agents.kit.project_settings import ProjectSettings
from prespawn_builtin.agents.kit.reading import ReadRules
from prespawn_builtin.agents.kit.scripts import ProjectScript
from prespawn_builtin.agents.kit.unwrapping import Unwrapped

# Far more than a model calls at once. It bounds the memory for a stream whose calls get no results.
_MOST_OPEN_CALLS = 1000
_INFORMING_FLAGS = ("-h", "--help", "-v", "-V", "--version")
_RESUMING_OPTIONS = ("--resume", "--continue", "--session", "--session-file", "--fork", "--from-pr")


class Client(HookedAgent):
    """A client that is armed through its command line. It needs `name`, `programs` and `add_gate`."""

    confirms_start = True
    programs: ClassVar[tuple[str, ...]] = ()  # its executables and npm packages; with none, it needs --agent
    grammar: ClassVar[Grammar] = Grammar()
    utilities: ClassVar[str] = ""  # the subcommands and flags that put no agent to work: "login mcp --list-models"
    folder_options: ClassVar[tuple[str, ...]] = ()  # that name the folder to work in
    project_settings: ClassVar[ProjectSettings | ProjectScript | None] = None  # where `install` puts the hook

    # A module with `repair` and `restructure`. It is heavy, and few runs need it, so it is imported on demand.
    transcript_module: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        programs: object = cls.programs
        if isinstance(programs, str):  # any part of the string would pass for the program's name
            raise TypeError(f"{cls.__name__}.programs must be a tuple: write ({programs!r},)")

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._open_calls: dict[str | None, ToolCall] = {}
        self._armed_command: CommandLine | None = None

    @classmethod
    def runs(cls, command: Sequence[str]) -> bool:
        return Unwrapped(command).runs(cls.programs)

    def parse(self, launch: Launch) -> CommandLine:
        return CommandLine(launch, self.grammar)

    def model(self, launch: Launch, name: str | None) -> Candidate:
        return Candidate(name=name or self.parse(launch).arguments.value("--model"))

    def model_in_command(self, launch: Launch) -> str | None:
        return self.parse(launch).arguments.value("--model")

    def with_model(self, launch: Launch, candidate: Candidate) -> Launch:
        has_option = self.grammar.look_up("--model")[1] == "valued"
        return self.parse(launch).adding(["--model", candidate.name or ""]) if has_option else launch

    def may_read(self, launch: Launch, path: Path) -> bool:
        command = self.parse(launch)
        return self.read_rules(command).allow(path, self.folder_of(command), command.home)

    def read_rules(self, command: CommandLine) -> ReadRules:
        """By default it may read all that is in its folder, and nothing else."""
        return ReadRules()

    def folder_of(self, command: CommandLine) -> Path:
        """The folder that it works in."""
        named = [folder for option in self.folder_options for folder in command.arguments.values(option)]
        return command.cwd.joinpath(*named[-1:])

    def is_utility(self, launch: Launch) -> bool:
        if not self.runs(launch.command):  # a script of the user's own may do anything with its arguments
            return False
        arguments, utilities = self.parse(launch).arguments, self.utilities.split()
        if arguments.has(*_INFORMING_FLAGS, *utilities):
            return True
        is_to_work = arguments.has("--print", "--prompt") or self.is_session(launch)
        return arguments.subcommand() in utilities and not is_to_work

    def is_session(self, launch: Launch) -> bool:
        arguments = self.parse(launch).arguments
        return arguments.has("--acp") or arguments.value("--input-format") == "stream-json"

    def session_reader(self, launch: Launch) -> type[Agent] | None:
        return Acp if self.parse(launch).arguments.has("--acp") else None

    def has_other_context(self, launch: Launch) -> bool:
        arguments = self.parse(launch).arguments
        is_resumed = arguments.has(*_RESUMING_OPTIONS) or not {"resume", "fork"}.isdisjoint(arguments.operands()[:2])
        prompt = self.prompt(launch) or self.parse(launch).piped_text
        return is_resumed or prompt.lstrip().startswith("/")

    def prompt(self, launch: Launch) -> str:
        return "\n".join(operand for operand in self.parse(launch).arguments.operands() if operand != "-")

    def reads_prompt_from_stdin(self, launch: Launch) -> bool:
        command = self.parse(launch)
        if not self.runs(launch.command):  # a script of the user's own may do anything with its stdin
            return False
        if self.is_utility(launch) or self.is_session(launch) or self.prompt(launch).strip() not in ("", "-"):
            return False
        return self.takes_piped_prompt(command)

    def takes_piped_prompt(self, command: CommandLine) -> bool:
        """Whether this command, which holds no prompt, reads all of stdin as one."""
        return False

    def folder(self, launch: Launch) -> Path:
        return self.folder_of(self.parse(launch))

    def arm(self, launch: Launch, arming: Arming) -> Launch:
        command = self._armed_command = self.parse(launch)
        sends_addendum = not arming.addendum_sent and self.takes_addendum(command)
        self.addendum_in_prompt = arming.addendum_sent or sends_addendum
        arming.sidecars.mkdir(parents=True, exist_ok=True)  # clients ignore or refuse a folder that is not there yet
        return self.add_gate(command, arming, self.addendum if sends_addendum else "")

    def expand_home(self, path: str) -> str:
        """A path from a hook event, with `~` as the client reads it. An installed hook has the client's own HOME."""
        if self._armed_command is None:
            return os.path.expanduser(path)
        return self._armed_command.expand_home(path)

    def takes_addendum(self, command: CommandLine) -> bool:
        """Whether `add_gate` can get the addendum to the main agent. If not, the hook at the session's start does."""
        return True

    def add_gate(self, command: CommandLine, arming: Arming, addendum: str) -> Launch:
        """The launch that calls `arming.gate`, may read the sidecars, and sends `addendum` unless that is empty."""
        raise NotImplementedError(f"{type(self).__name__} must define add_gate")

    def transcript(self, launch: Launch) -> Path | None:
        if self.transcript_path and self.transcript_path.is_file():
            return self.transcript_path
        if self.session_id is None:
            return None
        found = self.find_transcripts(self.parse(launch), self.session_id)
        return max(found, key=lambda path: path.stat().st_mtime, default=None)

    def find_transcripts(self, command: CommandLine, session_id: str) -> list[Path]:
        """The files that may hold this session, for when no hook has named one. The newest is taken."""
        return []

    @classmethod
    def repair(cls, rows: Sequence[Json], modalities: Collection[str]) -> tuple[list[Json | None], int] | None:
        return import_module(cls.transcript_module).repair(rows, modalities) if cls.transcript_module else None

    @classmethod
    def repair_structure(cls, rows: Sequence[Json], error: object) -> tuple[list[list[Json]], int] | None:
        return import_module(cls.transcript_module).restructure(rows, error) if cls.transcript_module else None

    @classmethod
    def install(cls, root: Path, hook: Sequence[str], sidecars: Path) -> str:
        if cls.project_settings is None:
            return super().install(root, hook, sidecars)
        return cls.project_settings.install(root, hook, sidecars)

    @classmethod
    def installed_hook(cls, root: Path) -> str | None:
        if cls.project_settings is None:
            return None
        return cls.project_settings.installed_hook(root)

    @classmethod
    def uninstall(cls, root: Path, sidecars: Path) -> str:
        if cls.project_settings is None:
            return super().uninstall(root, sidecars)
        return cls.project_settings.uninstall(root, sidecars)

    def open_call(self, call: ToolCall) -> ToolCall:
        """Keep a call until its result comes, which gives only its id."""
        if len(self._open_calls) >= _MOST_OPEN_CALLS:
            self._open_calls.clear()
        self._open_calls[call.id] = call
        return call

    def close_call(self, call_id: str) -> ToolCall | None:
        return self._open_calls.pop(call_id or None, None)
