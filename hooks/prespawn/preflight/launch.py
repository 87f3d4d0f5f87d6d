"""From the user's command to the one that is started, and which agent it is."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.task import Task
from prespawn.core.text import suggestion
from prespawn.plugins.agent import Agent, Launch
from prespawn.plugins.calling import Plugins
from prespawn.state.host import Host

_PROCESSES_ABOVE_A_HOOK = 3  # a shell or two, and then the client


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
    env = {**inherited, **candidate.env, "PWD": str(task.workdir), "PRESPAWN_TASK_ID": task.id}
    return {name: value for name, value in env.items() if name not in task.password_env.values()}


def launch_of_client(adapter: type[Agent], host: Host, bare: Launch) -> Launch:
    """`bare` with the arguments of the client that has started this hook, where that process can be found."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(host.pid or None).parent()
        for _ in range(_PROCESSES_ABOVE_A_HOOK):
            if process is None:
                break
            if adapter.runs(process.cmdline() or [""]):
                return replace(bare, command=tuple(process.cmdline()))
            process = process.parent()
    return bare


class AgentCommand(NamedTuple):
    """A command with its placeholders still in it."""

    words: tuple[str, ...]
    adapter: type[Agent]
    known: bool  # recognised or named, so that it can be expected to call the gate
    env: Mapping[str, str]
    stdin: bytes | None = None

    @classmethod
    def of(
        cls, words: Sequence[str], plugins: Plugins, env: Mapping[str, str], name: str | None = None
    ) -> "AgentCommand":
        if not name:
            name = next((known for known, agent in plugins.agents.items() if agent.runs(words)), None)
        return cls(tuple(words), adapter_named(plugins, name), name is not None, env)

    def holds(self, placeholder: str) -> bool:
        return any(placeholder in word for word in self.words)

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
        command = []
        for word in self.words:
            # In one pass, so that a placeholder inside the user's own text stays text.
            filled = re.sub(r"\{(prompt|model|addendum)\}", lambda found: values[found[1]], word)
            becomes_a_flag = filled.startswith("-") and not word.startswith("-") and "--" not in command
            command.append(f" {filled}" if becomes_a_flag and not self.adapter.fallback else filled)
        env = environment_for(task, candidate, self.env)
        return Launch(command=tuple(command), env=env, cwd=task.workdir, stdin=self.stdin)
