"""How each real client is started, and what its model calls its tools."""

from collections.abc import Callable
from typing import NamedTuple


def call(name, /, **arguments):
    return {"name": name, "input": arguments}


class Client(NamedTuple):
    name: str
    text_command: str  # with no more permissions than the tests need, so that a prompt for a sidecar would show
    stream_flags: str
    shell: Callable
    read_text: Callable
    read_image: Callable
    delegate: Callable  # the turns that hand a prompt to a sub-agent and wait for it

    def command(self, *flags, stream=True):
        return [*self.text_command.split(), *(self.stream_flags.split() if stream else ()), *flags]


def claude_read(path):
    return call("Read", file_path=str(path))


def gemini_read(path):
    return call("read_file", file_path=str(path))


def opencode_read(path):
    return call("read", filePath=str(path))


CLAUDE = Client(
    "claude",
    "claude -p {prompt} --model claude-sonnet-4-5 --permission-mode dontAsk --allowedTools Bash,Agent",
    "--output-format stream-json --verbose",
    shell=lambda command: call("Bash", command=command),
    read_text=claude_read,
    read_image=claude_read,
    delegate=lambda prompt: [
        call("Agent", description="Part", prompt=prompt, subagent_type="general-purpose", run_in_background=False)
    ],
)
CODEX = Client(
    "codex",
    "codex exec {prompt} -m gpt-5.5 -s danger-full-access -c approval_policy=never",
    "--json",
    shell=lambda command: call("exec_command", cmd=command),
    read_text=lambda path: call("exec_command", cmd=f"cat '{path}'"),
    read_image=lambda path: call("view_image", path=str(path)),
    delegate=lambda prompt: [
        call("spawn_agent", message=prompt) | {"namespace": "multi_agent_v1"},
        call("exec_command", cmd="sleep 3"),
    ],
)
GEMINI = Client(
    "gemini",
    "gemini -p {prompt} -m gemini-2.5-pro --approval-mode yolo --skip-trust",
    "-o stream-json",
    shell=lambda command: call("run_shell_command", command=command),
    read_text=gemini_read,
    read_image=gemini_read,
    delegate=lambda prompt: [call("invoke_agent", agent_name="generalist", prompt=prompt)],
)
OPENCODE = Client(
    "opencode",
    "opencode run {prompt}",
    "--format json",
    shell=lambda command: call("bash", command=command, description="Run"),
    read_text=opencode_read,
    read_image=opencode_read,
    delegate=lambda prompt: [call("task", description="Part", prompt=prompt, subagent_type="general")],
)

ALL = (CLAUDE, CODEX, GEMINI, OPENCODE)
WITH_HOOK_SETTINGS = RESUMABLE = (CLAUDE, CODEX, GEMINI)
