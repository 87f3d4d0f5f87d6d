"""Adapters read a client's settings and variables as the client does. No client is run."""

import json
import pwd
from pathlib import Path
from types import SimpleNamespace

import pytest

from prespawn_builtin.agents.claude import settings as claude_settings
from prespawn_builtin.agents.gemini import settings as gemini_settings
from tests.builtin.agents.speech import ADAPTERS, hear, hook

REMAPPED = "ANTHROPIC_DEFAULT_OPUS_MODEL=large ANTHROPIC_DEFAULT_SONNET_MODEL=medium"
NO_PLUGINS = """claude -p go --managed-settings '{"disableSideloadFlags": true}'"""
TRUSTING = "env GEMINI_CLI_TRUST_WORKSPACE=true"


@pytest.fixture
def model(ask):
    return lambda command, **keys: ask("model", command, None, **keys).name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("env ANTHROPIC_DEFAULT_MODEL=glm-5 claude", "glm-5"),
        (f"env ANTHROPIC_DEFAULT_MODEL=glm-5 {REMAPPED} claude --model default", "glm-5"),
        (f"env ANTHROPIC_DEFAULT_MODEL=sonnet {REMAPPED} claude", "medium"),
        ("""env ANTHROPIC_DEFAULT_MODEL=glm-5 claude --settings '{"model": "set"}'""", "set"),
        (f"env {REMAPPED} claude", "large"),
        (f"env {REMAPPED} claude --model opusplan", "medium"),
        ("env ANTHROPIC_DEFAULT_HAIKU_MODEL=small claude", None),
        ("env ANTHROPIC_MODEL=other claude --agent reviewer", "glm-5"),
        ("claude --agent reviewer --model flagged", "flagged"),
        ("""claude --settings '{"agent": "reviewer", "model": "set"}'""", "glm-5"),
        ("""claude --agent reviewer --agents '{"reviewer": {"model": "inline"}}'""", "inline"),
        ("env ANTHROPIC_MODEL=other claude --agent heir", "other"),
        (f"env CLAUDE_CONFIG_DIR=own {REMAPPED} claude --agent personal", "medium"),
        ("claude --agent absent", None),
    ],
)
def test_claudes_model(project, model, command, name):
    project.write(".claude/agents/team/a.md", '---\nname: reviewer\ndescription: Use: often\nmodel: "glm-5"\n---\n')
    project.write(".claude/agents/b.md", "---\nname: heir\nmodel: inherit\n---\nmodel: not this one")
    project.write("own/agents/c.md", "---\r\nname: personal\r\nmodel: sonnet  # cheaper\r\n---\r\n")
    assert model(command) == name


def test_claudes_managed_drop_ins_apply_in_order(project, ask, model, monkeypatch):
    monkeypatch.setattr(claude_settings, "_MANAGED_FOLDER", project.root / "managed")
    project.write("managed/managed-settings.json", '{"model": "base"}')
    project.write("managed/managed-settings.d/20-last.json", '{"model": "last"}')
    project.write("managed/managed-settings.d/10-first.json", '{"model": "first", "allowManagedHooksOnly": true}')
    assert model("claude") == "last"
    assert "allowManagedHooksOnly" in ask("obstacle", "claude")


def test_where_plugins_are_forbidden_claudes_hooks_join_the_users_settings(project, ask, arming):
    own = {"hooks": {"PreToolUse": [{"hooks": [{"command": "own"}]}]}, "permissions": {"deny": ["Read(/a)", "Bash"]}}
    project.write("conf/own.json", json.dumps(own))
    command = ask("arm", f"{NO_PLUGINS} --settings conf/own.json", arming).command
    assert ("--plugin-dir" in command, command.count("--settings")) == (False, 1)
    settings = json.loads(Path(command[command.index("--settings") + 1]).read_text())
    assert [group["hooks"][0]["command"] for group in settings["hooks"]["PreToolUse"]] == ["own", "relay 'a b'"]
    assert settings["permissions"]["deny"] == [f"Read(/{project.root}/conf/a)", "Bash"]


def test_settings_that_cannot_be_joined_are_kept_and_named_as_an_obstacle(ask, arming):
    command = f"{NO_PLUGINS} --settings /dev/fd/63"
    assert "disableSideloadFlags" in ask("obstacle", command)
    armed = ask("arm", command, arming).command
    assert "/dev/fd/63" in armed and "--plugin-dir" not in armed


@pytest.mark.parametrize(("level", "name"), [(None, "chosen"), ("untrusted", None)])
def test_codex_trusts_a_project_on_request_unless_the_user_has_said_no(project, model, level, name):
    project.write(".codex/config.toml", 'model = "chosen"')
    project.write("c/config.toml", f'projects."{project.root.resolve()}".trust_level = "{level}"' if level else "")
    assert model("env CODEX_HOME=c codex exec --trust") == name


@pytest.mark.parametrize(
    ("command", "rules", "name"),
    [
        ("gemini", {}, None),
        ("gemini --skip-trust", {}, None),
        (f"{TRUSTING} gemini", {}, "chosen"),
        ("gemini", {"": "TRUST_FOLDER"}, "chosen"),
        ("gemini", {"work/below": "TRUST_PARENT"}, "chosen"),
        ("gemini", {"": "TRUST_FOLDER", "work": "DO_NOT_TRUST"}, None),
        ("env GEMINI_CLI_TRUST_WORKSPACE=false gemini", {"": "TRUST_FOLDER"}, None),
    ],
)
def test_geminis_workspace_settings_need_trust(project, model, command, rules, name):
    project.write("work/.gemini/settings.json", '{"model": {"name": "chosen"}}')
    rules = {str(project.root / folder): rule for folder, rule in rules.items()}
    project.write("home/.gemini/trustedFolders.json", json.dumps(rules))
    assert model(f"env GEMINI_CLI_HOME=../home {command}", folder=project.root / "work") == name


@pytest.mark.parametrize(
    ("command", "file", "name"),
    [
        (f"{TRUSTING} gemini", "work/.gemini/.env", "chosen"),
        ("gemini --skip-trust", ".env", "chosen"),
        ("gemini --skip-trust", "home/.gemini/.env", "chosen"),
        ("gemini --skip-trust --ignore-env", ".env", None),
        ("gemini", "work/.gemini/.env", None),
        (f"{TRUSTING} GEMINI_MODEL=inherited gemini", "work/.gemini/.env", "inherited"),
    ],
)
def test_geminis_model_may_come_from_an_env_file(project, model, command, file, name):
    project.write(file, "# GEMINI_MODEL=old\nexport GEMINI_MODEL='chosen' # mine\nOTHER=1\n")
    folder = project.write("work/notes.txt").parent
    assert model(f"env GEMINI_CLI_HOME=../home {command}", folder=folder) == name


def test_geminis_settings_may_name_a_variable(project, model):
    project.write(".gemini/settings.json", '{"model": {"name": "${MINE:-fallback}"}}')
    assert [model(f"{TRUSTING} {variable} gemini") for variable in ("MINE=chosen", "")] == ["chosen", "fallback"]


def test_geminis_system_settings_count_if_only_root_can_change_them(project, ask, model, monkeypatch):
    project.write("etc/system-defaults.json", '{"model": {"name": "default"}}')
    project.write("etc/settings.json", '{"hooksConfig": {"enabled": false}}').chmod(0o666)
    command = "env GEMINI_CLI_SYSTEM_SETTINGS_PATH=etc/settings.json gemini"
    assert ask("obstacle", command) is None
    monkeypatch.setattr(gemini_settings, "_only_root_can_change", lambda path: True)
    assert "hooksConfig" in ask("obstacle", command)
    assert model(command) == "default"


@pytest.mark.parametrize(
    ("contents", "sent"),
    [
        ("\n--- End of content ---", [("a.png", "b.pdf")]),
        ("No files matching the criteria were found or all were skipped.", []),
    ],
)
def test_media_that_gemini_has_attached_is_gated_in_any_version(project, contents, sent):
    project.write("a.png")
    project.write("b.pdf")
    prompt = f"See @a.png, @b.pdf and @absent.png\n--- Content from referenced files ---{contents}"
    events = hear(ADAPTERS["gemini"](), hook("BeforeAgent", prompt=prompt, cwd=str(project.root)))
    assert [event.reads for event in events] == sent


def test_an_image_that_is_pasted_into_claude_is_gated():
    pasted = [{"type": "image", "media_type": "image/png", "file_path": "/saved/image-1.png"}]
    (call,) = hear(ADAPTERS["claude"](), hook("UserPromptSubmit", prompt="[Image #1] see", attachments=pasted))
    assert (call.reads, call.attached) == (("/saved/image-1.png",), True)


@pytest.mark.parametrize(
    ("setting", "name"),
    [("{env:MINE}", "zai/glm-5"), ("{env:UNSET}", None), ("zai/{file:name.txt}", "zai/filed"), ("{file:absent}", None)],
)
def test_opencodes_model_may_name_a_variable_or_a_file(project, model, setting, name):
    project.write(".opencode/opencode.json", json.dumps({"model": setting, "username": "{env:QUOTED}"}))
    project.write(".opencode/name.txt", "filed\n")
    assert model("""env MINE=zai/glm-5 'QUOTED=a"b' opencode run go""") == name


@pytest.mark.parametrize(
    ("tool", "reads"),
    [("docs_read_pdf", False), ("my_docs_read_pdf", False), ("pdf_read_file", True), ("read_file", True)],
)
def test_opencodes_mcp_tool_that_is_named_after_a_format_returns_text(tool, reads):
    event = hook("tool.execute.before", input={"tool": tool}, output={"args": {"path": "a.pdf"}})
    _, call = ADAPTERS["opencode"]().read_hook(event)
    assert (call.tool, bool(call.reads)) == (tool, reads)


def test_the_clients_home_is_its_own_and_never_the_wrappers(project, model, monkeypatch):
    project.write("account/.claude/settings.json", '{"model": "of the account"}')
    project.write("other/.claude/settings.json", '{"model": "of the variable"}')
    monkeypatch.setenv("HOME", str(project.root / "other"))
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=project.root / "account"))
    assert model("claude") == model("env -i HOME=other claude") == "of the variable"
    assert model("env -u HOME claude") == model("env --unset=HOME claude") == model("env -i claude") == "of the account"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode", "pi", "copilot", "qwen"])
def test_a_client_with_no_home_at_all_is_armed(project, ask, model, arming, client, monkeypatch):
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert model(f"env -u HOME {client}") is None
    assert ask("arm", f"env -u HOME {client}", arming).command != ("env", "-u", "HOME", client)
    ask.agent.disarm()
    assert not (project.root / "~").exists()


def test_a_tilde_means_the_clients_home(project, ask, arming):
    notes = str(project.write("other/notes.txt", "Hello"))
    assert ask("attachments", "env HOME=other claude -p 'Read @~/notes.txt'") == (notes,)
    ask("arm", "env HOME=other pi", arming)
    assert ask.agent.hook_call({"tool_name": "read", "tool_input": {"path": "~/notes.txt"}}).reads == (notes,)


@pytest.mark.parametrize("wrapper", ["env -C sub", "env --chdir=sub", "sudo -D sub"])
def test_a_wrapper_may_start_the_client_in_another_folder(project, ask, model, wrapper):
    project.write("sub/.claude/settings.json", '{"model": "of the folder"}')
    assert model(f"{wrapper} claude") == "of the folder"
    assert ask("folder", f"{wrapper} claude").name == "sub"
