import pytest

from prespawn.loop_guard.actions import action_of


def effects_of(tool, arguments):
    return action_of(tool, arguments, {}).effects


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "cd src && grep -rn 'a > b; rm' . 2>/dev/null | head -5",
        'LC_ALL=C /usr/bin/find . -name "*.py" | xargs wc -l',
        "sed -n 1,20p a.py 2>&1",
        "git --no-pager diff; git status",
        "for f in *.py; do cat $f; done",
        "python3 --version",
        "/bin/bash -lc 'ls; cat a'",
        "",
    ],
)
def test_commands_that_only_look(command):
    assert effects_of("Bash", {"command": command}) <= {"look"}


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/a/b/ a.py",
        "sed -E -ri s/a/b/ a.py",
        "echo x > a.py",
        "cat <<EOF | tee a.py\nx\nEOF",
        "find . -name '*.pyc' -delete",
        'echo "$(./fix)"',
        "ls | xargs rm",
        "git checkout a.py",
        "pip install six",
        "sh -c 'ls' && rm 'a'",
        "./anything-unknown",
        "echo " + "x" * 10_000,
    ],
    ids=lambda command: command[:30],
)
def test_commands_that_may_write(command):
    assert "change" in effects_of("Bash", {"command": command})


@pytest.mark.parametrize(
    ("tool", "arguments", "effect"),
    [
        ("Read", {"file_path": "a"}, "look"),
        ("open_file", {"path": "a"}, "look"),
        ("load_image", {"path": "a"}, "look"),
        ("list_directory", None, "look"),
        ("mcp__fs__read_text_file", {}, "look"),
        ("mcp__search__reindex", {}, "change"),
        ("fetch_and_save", {}, "change"),
        ("TodoWrite", {}, "look"),
        ("update_plan", {}, "look"),
        ("str_replace_based_edit_tool", {"command": "view"}, "look"),
        ("str_replace_based_edit_tool", {"command": "str_replace"}, "change"),
        ("MultiEdit", {}, "change"),
        ("search_replace", {}, "change"),
        ("apply_patch", {"command": "*** Begin Patch"}, "change"),
        ("Agent", {}, "change"),
        ("BashOutput", {"bash_id": "1"}, "wait"),
        ("write_stdin", {"chars": ""}, "wait"),
        ("exec_command", {"cmd": "sleep 5"}, "wait"),
        ("shell", {"command": ["bash", "-lc", "ls"]}, "look"),
        ("shell", {"command": ["rm", "a"]}, "change"),
        ("bash", "gh pr checks 12", "wait"),
    ],
)
def test_a_tool_is_known_by_its_name_and_arguments(tool, arguments, effect):
    assert effects_of(tool, arguments) == {effect}
