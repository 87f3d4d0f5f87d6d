import json
import shlex
from pathlib import Path

import pytest

from prespawn import UsageError
from tests.builtin.agents.speech import ADAPTERS

FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
OWN_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint --not prespawn"}]}
OWN = {"theme": "é", "hooks": {"SessionStart": [OWN_GROUP]}, "permissions": {"allow": ["Read"]}}

each_client = pytest.mark.parametrize("name", FILES)


def install(project, name, program=("prespawn",)):
    return ADAPTERS[name].install(project.root, (*program, "hook", name), Path.home() / "sidecars")


def uninstall(project, name):
    return ADAPTERS[name].uninstall(project.root, Path.home() / "sidecars")


@each_client
def test_installing_twice_changes_nothing_more(project, name):
    install(project, name)
    first = (project.root / FILES[name]).read_bytes()
    assert "already" in install(project, name)
    assert (project.root / FILES[name]).read_bytes() == first


@each_client
def test_a_prespawn_that_has_moved_replaces_its_old_hook(project, name):
    path = project.write(FILES[name], json.dumps(OWN))
    install(project, name)
    install(project, name, ("/new place/python", "-m", "prespawn"))
    own, ours = json.loads(path.read_text())["hooks"]["SessionStart"]
    assert own == OWN_GROUP
    assert shlex.split(ours["hooks"][0]["command"])[0] == "/new place/python"


@each_client
def test_uninstalling_restores_what_the_user_had(project, name):
    source = json.dumps(OWN, indent=4, ensure_ascii=False) + "\n"
    path = project.write(FILES[name], source)
    install(project, name)
    assert "Removed" in uninstall(project, name)
    assert path.read_text() == source
    assert "No hook" in uninstall(project, name)


@each_client
def test_uninstalling_leaves_no_file_where_there_was_none(project, name):
    install(project, name)
    uninstall(project, name)
    assert not list(project.root.iterdir())


@pytest.mark.parametrize(
    "source", ["{", "[]", '{"a": 1} // mine', '{"a": 1, "a": 2}', '{"hooks": []}', '{"hooks": {"PreToolUse": 3}}']
)
def test_settings_that_cannot_be_kept_whole_are_refused(project, source):
    path = project.write(FILES["claude"], source)
    with pytest.raises(UsageError, match=r"settings\.json"):
        install(project, "claude")
    assert path.read_text() == source


def test_the_sidecars_are_made_readable_for_each_user_of_the_project(project):
    install(project, "claude")
    settings = json.loads((project.root / FILES["claude"]).read_text())
    assert settings["permissions"] == {"additionalDirectories": ["~/sidecars"], "allow": ["Read(~/sidecars/**)"]}
