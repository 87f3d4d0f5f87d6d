"""`run --each`: one task for each file."""

import json
import sys

import pytest

NAMES = [
    "plain",
    "two words",
    'it\'s $(touch pwned) `touch pwned`; "so"',
    "*",
    "p?ai[n]",
    "{plain,other}",
    "{prompt} {stem} {file}",
    "-rf",
    "!not",
    "~",
    "#1",
    "line\nplain",
    "back\\slash",
    "create broken.pdf and",
    "請求書\uff083\uff09",
    *(["caf\udce9"] if sys.platform == "linux" else []),
]
WRITE = ["sh", "-c", "printf %s '{prompt}' > out/{stem}.md"]


@pytest.fixture
def project(project):
    project.write("prespawn.yaml")
    (project.root / "out").mkdir()
    return project


def run_each(project, glob="inbox/*", *flags, **keys):
    keys = {"description": "Summarise {file}.", "model": "claude-sonnet-5", "agent": WRITE, **keys}
    result = project.cli("run", project.task(**keys).name, "--each", glob, "--format", "json", "-j", "2", *flags)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_a_name_stays_text_in_prompts_outputs_and_commands(project):
    for name in NAMES:
        project.add("good.pdf", f"inbox/{name}.pdf")
    project.add("malformed.pdf", "broken.pdf")
    verify = {"test_command": "test -s out/{stem}.md && cp '{file}' \"out/{stem}.copy\""}
    keys = {"outputs": ["out/{stem}.md"], "verify": verify}

    result, records = run_each(project, "inbox/*", "--skip-done", **keys)

    assert result.returncode == 0, result.stderr
    assert len({record["task"] for record in records}) == len(NAMES)
    found = {record["files"][0]["path"]: record for record in records}
    for name in NAMES:
        record = found[f"inbox/{name}.pdf"]
        assert (len(record["files"]), record["findings"]) == (1, [])
        assert [output["path"] for output in record["outputs"]] == [f"out/{name}.md"]
        prompt = (project.root / f"out/{name}.md").read_text(errors="surrogateescape")
        assert prompt == f"Summarise inbox/{name}.pdf."
        assert (project.root / f"out/{name}.copy").exists()
    assert not list(project.root.rglob("pwned"))
    project.add("good.pdf", "inbox/new.pdf")
    assert f"1 done, {len(NAMES)} done before" in run_each(project, "inbox/*", "--skip-done", **keys)[0].stderr


@pytest.mark.parametrize("output", ["{stem}.md", "{stem}*.md"])
def test_another_file_is_never_taken_for_the_output_of_an_odd_name(project, output):
    for name in ("*", "!a", "{plain,b}", "p?ai[n]"):
        project.write(f"inbox/{name}.txt", "text")
    _, records = run_each(project, outputs=[output], agent=["sh", "-c", "echo $$ > plain.md"])
    assert [record["failure_class"] for record in records] == ["deliverable-missing"] * 4
    assert output.replace("{stem}", "*") in [record["findings"][0]["path"] for record in records]
    _, records = run_each(project, outputs=[output], agent=["sh", "-c", "echo $$ > {stem}.md"])
    assert [(record["status"], len(record["outputs"])) for record in records] == [("done", 1)] * 4


def test_a_missing_companion_blocks_only_its_own_task(project):
    for name in ("inbox/a.txt", "inbox/*.txt", "notes/a.txt"):
        project.write(name, "text")
    result, records = run_each(project, attachments=["{file}", "notes/{stem}.txt"])
    assert {record["task"]: record["status"] for record in records} == {
        "task:inbox/a.txt": "done",
        "task:inbox/*.txt": "blocked_on_input",
    }
    assert "file-missing notes/*.txt" in result.stderr


def test_files_that_would_overwrite_each_others_output_are_refused(project):
    for name in ("a.txt", "a.csv", "b.txt"):
        project.write(f"inbox/{name}", "text")
    result, records = run_each(project, outputs=["out/{stem}.md"])
    assert (result.returncode, [record["task"] for record in records]) == (2, ["task:inbox/b.txt"])
    assert "inbox/a.csv and inbox/a.txt would share the output out/a.md" in result.stderr


def test_outputs_beside_their_inputs_do_not_become_tasks(project):
    project.write("inbox/a.txt", "text")
    project.write("inbox/old/b.txt", "text")
    for _ in range(2):
        result, records = run_each(project, "inbox", outputs=["{file}.md"], agent=["cp", "{file}", "{file}.md"])
        assert [(record["task"], record["status"]) for record in records] == [("task:inbox/a.txt", "done")]
    assert "inbox/old is left out" in result.stderr
    assert "another file's task: inbox/a.txt.md" in result.stderr


def test_the_id_and_the_workdir_may_hold_the_stem(project):
    project.write("inbox/a.txt", "text")
    project.write("work/a/.keep")
    _, records = run_each(project, id="job-{stem}", workdir="work/{stem}", agent=["cp", "{file}", "copy"])
    assert [(record["task"], record["status"]) for record in records] == [("job-a", "done")]
    assert (project.root / "work/a/copy").read_text() == "text"


def test_flags_can_give_the_whole_task(project):
    project.write("-n.txt", "text")
    command = ["--", "sh", "-c", "cat - {file} > out/{stem}"]
    result = project.cli("run", "--each", "*.txt", "--prompt", "-", "--id", "x", *command, stdin="Read {file}: ")
    assert "x:-n.txt: done" in result.stderr
    assert (project.root / "out/-n").read_text() == "Read ./-n.txt: text"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--each", "inbx/*"], "--each inbx/*: no file matches"),
        (["--each", "inbox/a.txt", "inbox/b.txt"], "its glob needs quotes"),
        (["--each", "inbox/*", "--prompt", "Do it."], "write {file} where"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(project, words, message):
    project.write("inbox/a.txt", "text")
    result = project.cli("run", project.task(description="Read {file}.", agent=["touch", "ran"]).name, *words)
    assert (result.returncode, (project.root / "ran").exists()) == (2, False)
    assert message in result.stderr


def test_a_changed_file_runs_again_though_only_the_command_names_it(project):
    keys = {"description": "Do it.", "agent": ["cp", "{file}", "out"]}
    for text in ("one", "two"):
        project.write("inbox/a b.txt", text)
        run_each(project, "inbox/*", "--skip-done", **keys)
        assert (project.root / "out/a b.txt").read_text() == text
    assert "1 done before" in run_each(project, "inbox/*", "--skip-done", **keys)[0].stderr


@pytest.mark.parametrize("line", ["outputs: [out/{stem}.md]", "description: {file} is new", "attachments: [{file}]"])
def test_a_placeholder_that_yaml_misreads_is_told_to_take_quotes(project, line):
    project.write("task.yaml", line)
    assert "put quotes round" in project.cli("run", "task.yaml", "--each", "*").stderr
