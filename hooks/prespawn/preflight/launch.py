"""From the user's command to the one that is started, and which agent it is."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.files import InputFile
from prespawn.core.model import Candidate
from prespawn.core.task import Task
from prespawn.core.text import suggestion
from prespawn.files.contents import head_of
from prespawn.plugins.agent import Agent, Launch
from prespawn.plugins.calling import Plugins
from prespawn.state.host import Host
from prespawn.task.placeholders import fill_command, fill_text, placeholders_in

_PROCESSES_ABOVE_A_HOOK = 3  # a shell or two, and then the client
_BYTES_COMPARED = 200  # of a file's start, to tell whether it was pasted into the prompt


def adapter_named(plugins: Plugins, name: str | None) -> type[Agent]:
    """The adapter of this name. With no name, the one that stands for any agent."""
    if name is None:
        return next(agent for agent in plugins.agents.values() if agent.fallback)
    adapter = plugins.agent_named(name)
    if adapter is None:
        hint = suggestion(name, plugins.agents) or f"; the agents are {', '.join(sorted(plugins.agents))}"
        raise UsageError(f'unknown agent "{name}"{hint}')
    return adapter


def environment_for(task: Task, candidate: Candidate, inherited: Mapping[str, str]) -> dict[str, str]:
    """Of the agent, and of the commands that verify its work. Neither gets the passwords of the task's files."""
    env = {**inherited, **candidate.env, "PWD": str(task.started_in or task.workdir), "PRESPAWN_TASK_ID": task.id}
    return {name: value for name, value in env.items() if name not in ("PRESPAWN_ID", *task.password_env.values())}


def launch_of_client(adapter: type[Agent], host: Host, bare: Launch) -> Launch:
    """`bare` with the arguments of the client that has started this hook, where that process can be found."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(host.pid or None)
        for _ in range(_PROCESSES_ABOVE_A_HOOK):
            process = psutil.Process(process.ppid())  # the first process's parent, 0, raises
            words = process.cmdline() or [""]
            if adapter.runs(words):
                return replace(bare, command=tuple(words))
    return bare


def attached_by(agent: Agent, launch: Launch) -> list[str]:
    """The absolute paths of the files that the client sends with its prompt."""
    return [os.path.normpath(agent.folder(launch) / path) for path in agent.attachments(launch)]


class AgentCommand(NamedTuple):
    """A command with its placeholders still in it."""

    words: tuple[str, ...]
    adapter: type[Agent]
    known: bool  # recognised or named, so that it can be expected to call the gate
    env: Mapping[str, str]
    stdin: bytes | None = None
    has_placeholders: bool = True  # else `{prompt}` and its kin are text, as in a host's own arguments
    attached: tuple[str, ...] = ()  # the absolute paths of the files that a session's host sends with one prompt

    @classmethod
    def of(
        cls, words: Sequence[str], plugins: Plugins, env: Mapping[str, str], name: str | None = None
    ) -> "AgentCommand":
        if not name:
            name = next((known for known, agent in plugins.agents.items() if agent.runs(words)), None)
        return cls(tuple(words), adapter_named(plugins, name), name is not None, env)

    def holds(self, placeholder: str) -> bool:
        return self.has_placeholders and any(placeholder in placeholders_in(word) for word in self.words)

    def described(self, task: Task) -> Task:
        """A task with no description gets the prompt that this command holds."""
        if task.description:
            return task
        return replace(task, description=self.adapter().prompt(self.launch(task, Candidate())))

    def followed(self, task: Task) -> Task:
        """The task, in the folder that the command tells its agent to work in."""
        folder = Path(os.path.normpath(self.adapter().folder(self._filled(task, Candidate(), ""))))
        if folder.resolve() == task.workdir.resolve() or not folder.is_dir():
            return task
        return replace(task, workdir=folder, started_in=task.workdir)

    def attachments(self, task: Task) -> list[str]:
        return [*attached_by(self.adapter(), self._filled(task, Candidate(), "")), *self.attached]

    def own_model(self, task: Task) -> str | None:
        """The model that the command names by itself."""
        return None if self.holds("{model}") else self.adapter().model_in_command(self._filled(task, Candidate(), ""))

    def launch(self, task: Task, candidate: Candidate, addendum: str = "") -> Launch:
        """A known client is given the candidate's model, unless the command or the candidate's variables choose one."""
        launch, agent = self._filled(task, candidate, addendum), self.adapter()
        if not candidate.name or self.holds("{model}") or not agent.runs(self.words) or agent.model_in_command(launch):
            return launch
        if candidate.env:
            without_variables = self._filled(task, Candidate(), addendum)
            if agent.model(launch, None).name != agent.model(without_variables, None).name:
                return launch
        return agent.with_model(launch, candidate)

    def _filled(self, task: Task, candidate: Candidate, addendum: str) -> Launch:
        values = {"prompt": task.description, "model": candidate.name or "", "addendum": addendum}
        words = fill_command(self.words, values | task.each) if self.has_placeholders else list(self.words)
        command = []
        for word, filled in zip(self.words, words, strict=True):
            becomes_a_flag = filled.startswith("-") and not word.startswith("-") and "--" not in command
            command.append(f" {filled}" if becomes_a_flag and not self.adapter.fallback else filled)
        env = environment_for(task, candidate, self.env)
        return Launch(command=tuple(command), env=env, cwd=task.started_in or task.workdir, stdin=self.stdin)


def inputs_in_prompt(task: Task, command: AgentCommand | None, files: Sequence[InputFile]) -> tuple[str, ...]:
    """The inputs that may go out with the prompt: attached by the client, named by an option, or pasted in."""
    if command and command.known:
        attached = "\n".join(command.attachments(task))
        prompt = command.adapter().prompt(command.launch(task, Candidate()))
    else:
        attached = "\n".join(re.findall(r'@(?:"[^"\n]*"|(?:\\ |\S)+)', task.description)).replace("\\ ", " ")
        prompt = task.description
    options = fill_text("\n".join(command.words), task.each).replace(prompt, "") if command else ""
    names, text = f"{attached}\n{options}", b" ".join(task.description.encode(errors="replace").split())
    return tuple(file.path for file in files if _is_named(file, names) or _is_pasted(task, file, text))


def _is_named(file: InputFile, words: str) -> bool:
    name = os.path.basename(file.path)
    whole_word = rf"""(?<![\w.-]){re.escape(name)}(?=["']?(?:[\s;|)#]|$)|[.,?!](?!\w))"""
    return name in words and re.search(whole_word, words) is not None


def _is_pasted(task: Task, file: InputFile, prompt: bytes) -> bool:
    if file.kind in ("pdf", "image") or (file.bytes or 0) > 2 * len(prompt):  # it may have lost some white space
        return False
    start = head_of(str(task.workdir / file.path), _BYTES_COMPARED).split()
    return bool(start) and b" ".join(start) in prompt
