"""Shell commands, from the lists in commands/. They are model-labelled."""

import json
import random
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prespawn_builtin.policy.shell import disk

RULES = {"read": [".pdf"], "write": [".lock"], "shell": [".sqlite"]}


def commands(name):
    lines = (Path(__file__).parent / "commands" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("#")]


@pytest.mark.parametrize("kind", RULES)
def test_commands_that_break_a_rule_are_denied(tree, gate, kind):
    policy = gate({kind: RULES[kind]})
    assert [command for command in commands(f"{kind}-denied") if not policy.shell(command)] == []


@pytest.mark.parametrize("kind", RULES)
def test_commands_that_only_look_like_it_pass(tree, gate, kind):
    policy = gate({kind: RULES[kind]})
    assert [command for command in commands(f"{kind}-allowed") if policy.shell(command)] == []


def test_only_broken_commands_are_denied_on_a_guess(tree, gate):
    policy = gate([".pdf"])
    guessed = [command for command in commands("read-denied") if "not be parsed" in policy.shell(command).reason]
    assert set(guessed) <= set(commands("read-denied")[-3:])


def test_unparsable_command_that_mentions_no_forbidden_file_passes(tree, gate):
    assert gate([".pdf"]).shell("cat notes.txt; if (") is None


def test_a_search_prints_lines_of_a_forbidden_text_file(tree, gate):
    policy = gate([".csv"])
    assert policy.shell("grep total *").path == "rows.csv"
    assert policy.shell("diff rows.csv notes.txt")
    assert policy.shell("grep -c total *") is None


def test_unpacking_a_forbidden_archive_to_the_output_reads_it(tree, gate):
    policy = gate([".gz"])
    assert policy.shell("zcat a.tar.gz | head").path == "a.tar.gz"
    assert policy.shell("gzip -dc a.tar.gz").path == "a.tar.gz"
    assert policy.shell("zcat a.tar.gz | tar t") is None


def test_a_command_starts_in_the_folder_of_its_call(tree, gate):
    policy = gate([".pdf"])
    assert policy.call(tool="bash", command="cat inner.txt", cwd="docs").path == "docs/inner.txt"
    assert policy.call(tool="bash", command="cat *", cwd=str(tree.root / "src")) is None


def test_one_forbidden_file_is_found_at_the_end_of_a_long_loop(project, gate):
    for number in range(300):
        project.write(f"many/{number}.txt")
    project.write("many/z.pdf")
    assert gate([".pdf"]).shell('for f in many/*; do cat "$f"; done').path == "many/z.pdf"


ABSURD = {
    "long": "echo " + "a" * 300_000,
    "deep": "( " * 300 + " ls " + ") " * 300,
    "deep substitution": "echo " + "$(echo " * 300 + ")" * 300,
    "wrappers": "nice " * 500 + "ls",
    "eval loop": "a='eval $a'; eval $a",
    "braces": "echo " + "{a,b}" * 40,
    "doubling": "a=xx" + "; a=$a$a" * 60,
    "loops": "for a in {1..20}; do " * 8 + "ls" + "; done" * 8,
}


@pytest.mark.parametrize("start", ABSURD.values(), ids=ABSURD)
def test_command_past_a_limit_is_refused_with_the_cause(tree, gate, start):
    assert "cannot be checked" in gate([".pdf"]).shell(f"{start}; cat x.pdf").reason


def test_command_past_a_limit_passes_when_there_is_no_rule(tree, gate):
    assert gate().shell(ABSURD["long"] + " | head") is None


def test_long_but_ordinary_commands_are_analysed(tree, gate):
    policy = gate([".pdf"])
    chain = " && ".join(["cat notes.txt"] * 2000)
    assert policy.shell(chain) is None
    assert policy.shell(f"{chain} && cat x.pdf").path == "x.pdf"
    assert policy.shell("cat > a.md <<'EOF'\n" + "cat x.pdf\n" * 20_000 + "EOF") is None


def test_glob_that_cannot_be_finished_is_refused_only_where_it_could_hide_a_read(tree, gate, monkeypatch):
    monkeypatch.setattr(disk, "MAX_ENTRIES", 1)
    policy = gate([".pdf"])
    assert "more files than can be listed" in policy.shell("cat docs/*").reason
    assert "more files than can be listed" in policy.shell("find docs -type f | xargs cat").reason
    assert policy.shell("cat docs/*.pdf")
    assert policy.shell("cat docs/*.md; ls docs/* | head; grep TODO docs/*") is None


def test_nesting_changes_no_verdict(tree, gate):
    policy, chance = gate([".pdf"]), random.Random(1)
    shapes = [
        "( {}\n)",
        "{{ {}\n}}",
        "{{ {}\n}} | cat",
        "{{ {}\n}} 2>&1",
        "ls > /dev/null\n{}",
        "if test -d a; then {}\nfi",
        "for once in 1; do {}\ndone",
        "bash -c {quoted}",
        "timeout 5 sh -c {quoted}",
        "eval {quoted}",
    ]
    cases = [(command, True) for command in commands("read-denied")[:-3]]
    cases += [(command, False) for command in commands("read-allowed")]
    wrong = []
    for command, denied in chance.choices(cases, k=800):
        for shape in chance.choices(shapes, k=chance.randint(1, 3)):
            command = shape.format(command, quoted=shlex.quote(command))
        if bool(policy.shell(command)) != denied:
            wrong.append(command)
    assert wrong == []


def test_mangled_commands_neither_crash_nor_hide_the_read_before_them(tree, gate):
    policy, chance = gate(RULES), random.Random(2)
    samples = commands("read-denied") + commands("read-allowed") + commands("write-denied")
    noise = [*"'\"`\\$(){}[]<>|&;*~#=\n\0é\ud800", "$(", "${", "<<", " do ", " fi ", ""]
    for _ in range(1500):
        text = list(chance.choice(samples))
        for _ in range(chance.randint(1, 4)):
            text[chance.randrange(len(text))] = chance.choice(noise)
        assert policy.shell("cat docs/y.pdf\n" + "".join(text)), text


def test_parallel_calls_get_their_own_answers(tree, gate):
    policy = gate([".csv"])
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(policy.shell, ["cat rows.csv | head", "cat notes.txt | head"] * 100))
    assert [bool(answer) for answer in answers] == [True, False] * 100


@pytest.mark.parametrize(("command", "parsed"), [("pytest -q && git status", False), ("cat notes.txt", True)])
def test_the_parser_is_loaded_only_for_a_command_that_can_print_a_file(project, command, parsed):
    project.task(forbid_tool_on_extension=[".pdf"])
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    hook = [sys.executable, "-X", "importtime", "-m", "prespawn", "hook", "claude", "--task", "task.yaml"]
    done = subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True, check=True)
    assert ("tree_sitter" in done.stderr) == parsed
