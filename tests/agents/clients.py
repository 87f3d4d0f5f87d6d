"""How each real client is started, and what its model calls its tools."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MCP_SERVER = str(Path(__file__).with_name("mcp_server.py"))
GEMINI_TRUSTS = ["env", "GEMINI_CLI_TRUST_WORKSPACE=true"]  # or it ignores the project's settings


def call(name, /, **arguments):
    return {"name": name, "input": arguments}


class Client(NamedTuple):
    name: str
    text_command: str  # with no more permissions than the tests need, so that a prompt for a sidecar would show
    stream_flags: str
    shell: Callable
    read_text: Callable
    read_image: Callable
    delegate: Callable | None  # the turns that hand a prompt to a sub-agent and wait for it
    mcp_tool: Callable  # a call of a tool of mcp_server.py

    def command(self, *flags, stream=True):
        return [*self.text_command.split(), *(self.stream_flags.split() if stream else ()), *flags]

    def command_with_mcp(self, stage):
        """Give the client mcp_server.py, under the name `files`."""
        server = {"command": "python3", "args": [MCP_SERVER]}
        opencode_server = {"type": "local", "command": ["python3", MCP_SERVER]}
        stage.write(".gemini/settings.json", _servers(server))
        stage.write("opencode.json", json.dumps({"mcp": {"files": opencode_server}}))
        stage.write("../home/.pi/agent/mcp.json", _servers(server | {"exposure": "direct"}))
        flags = {
            "claude": ["--mcp-config", _servers(server), "--allowedTools", "mcp__files"],
            "codex": ["-c", f'mcp_servers.files={{command="python3",args=["{MCP_SERVER}"],required=true}}'],
            "copilot": ["--additional-mcp-config", _servers(server | {"tools": ["*"]})],
            "qwen": ["--mcp-config", _servers(server | {"trust": True})],
        }
        return [*GEMINI_TRUSTS, *self.command(*flags.get(self.name, ()))]


def _servers(server):
    return json.dumps({"mcpServers": {"files": server}})


def mcp_tool(prefix):
    return lambda tool, **arguments: call(prefix + tool, **arguments)


def claude_read(path):
    return call("Read", file_path=str(path))


def codex_script_running(command):
    return {"name": "exec", "input": f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"}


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
    mcp_tool=mcp_tool("mcp__files__"),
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
    mcp_tool=lambda tool, **arguments: call(tool, **arguments) | {"namespace": "mcp__files"},
)
# With no -m, Codex's model reaches every tool through JavaScript.
CODEX_DEFAULT = CODEX._replace(
    text_command=CODEX.text_command.replace(" -m gpt-5.5", ""),
    shell=codex_script_running,
    read_text=lambda path: codex_script_running(f"cat '{path}'"),
    read_image=lambda path: {"name": "exec", "input": f"image((await tools.view_image({{path: '{path}'}})).image_url)"},
)
GEMINI = Client(
    "gemini",
    "gemini -p {prompt} -m gemini-2.5-pro --approval-mode yolo --skip-trust",
    "-o stream-json",
    shell=lambda command: call("run_shell_command", command=command),
    read_text=gemini_read,
    read_image=gemini_read,
    delegate=lambda prompt: [call("invoke_agent", agent_name="generalist", prompt=prompt)],
    mcp_tool=mcp_tool("mcp_files_"),
)
OPENCODE = Client(
    "opencode",
    "opencode run {prompt}",
    "--format json",
    shell=lambda command: call("bash", command=command, description="Run"),
    read_text=opencode_read,
    read_image=opencode_read,
    delegate=lambda prompt: [call("task", description="Part", prompt=prompt, subagent_type="general")],
    mcp_tool=mcp_tool("files_"),
)
PI = Client(
    "pi",
    "pi -p {prompt} --model anthropic/claude-sonnet-4-5",
    "--mode json",
    shell=lambda command: call("bash", command=command),
    read_text=lambda path: call("read", path=str(path)),
    read_image=lambda path: call("read", path=f"@{path}"),  # Pi drops the @
    delegate=None,
    mcp_tool=mcp_tool("mcp__files__"),
)
COPILOT = Client(
    "copilot",
    "copilot -p {prompt} --model gpt-5.4 --allow-all-tools --disallow-temp-dir",
    "--output-format json",
    shell=lambda command: call("bash", command=command, description="Run"),
    read_text=lambda path: call("view", path=str(path)),
    read_image=lambda path: call("view", path=str(path)),
    delegate=lambda prompt: [
        call("task", name="part", description="Part", prompt=prompt, agent_type="general-purpose", mode="sync")
    ],
    mcp_tool=mcp_tool("files-"),
)
QWEN = Client(
    "qwen",
    "qwen -p {prompt} -m qwen3-vl-plus --approval-mode default --allowed-tools run_shell_command,edit,write_file,agent",
    "-o stream-json",
    shell=lambda command: call("run_shell_command", command=command),
    read_text=gemini_read,
    read_image=gemini_read,
    delegate=lambda prompt: [
        call("agent", description="Part", prompt=prompt, subagent_type="general-purpose", run_in_background=False)
    ],
    mcp_tool=mcp_tool("mcp__files__"),
)

ALL = (CLAUDE, CODEX, GEMINI, OPENCODE, PI, COPILOT, QWEN)


def all_but(*clients):
    return [client for client in ALL if client not in clients]
