"""Each way into prespawn gives the same answer to the same question."""

import base64
import json
import subprocess
from types import SimpleNamespace

import pytest

import prespawn
from prespawn import Guard
from prespawn.core.model_names import is_same_model
from prespawn.loop_guard.effects import effects_of


@pytest.mark.parametrize("script", ['printf %s "{prompt}"', "printf %s '{prompt}'", "printf %s {prompt}"])
def test_a_prompt_stays_text_in_a_shells_script(project, script):
    prompt = '- Explain `touch MADE`; it\'s "$5"'
    project.task(description=prompt, agent=["sh", "-c", script])
    assert project.cli("run", "task.yaml").stdout == prompt
    assert not (project.root / "MADE").exists()


def test_prose_before_a_placeholder_starts_no_program(project):
    project.task(description="Say it.", agent=["echo", "never use sed", "{prompt}"])
    assert project.cli("run", "task.yaml").stdout == "never use sed Say it.\n"


def test_a_shells_own_variable_is_no_placeholder(project):
    assert project.cli("run", "--id", "t", "--", "sh", "-c", "model=x; echo ${model}").stdout == "x\n"


def test_a_variables_secret_is_masked_in_the_evidence_too(project, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", "madeup4value7here")
    done = project.cli("run", "--id", "t", "--", "sh", "-c", 'echo "API Error: 401 $GATEWAY_TOKEN is wrong"; exit 1')
    said = done.stderr + project.cli("show", "t", "--format", "json").stdout
    assert "is wrong" in said and "madeup4value7here" not in said


def test_check_and_explain_see_the_task_as_run_does(project):
    project.add("truncated.pdf", "sub/x.pdf")
    project.task(agent=["codex", "exec", "--cd", "sub", "Summarise x.pdf"], model="gpt-5.5")
    assert project.cli("check", "task.yaml").returncode == 3
    assert "decision: deny" in project.cli("explain", "task.yaml", "Read", "x.pdf").stdout


def test_a_guard_does_not_go_on_without_the_tasks_own_recording(project):
    sound = project.write("call.wav")
    sound.write_bytes(b"RIFF\x24\0\0\0WAVEfmt " + bytes(64))
    block = {
        "type": "input_audio",
        "input_audio": {"data": base64.b64encode(sound.read_bytes()).decode(), "format": "wav"},
    }
    with Guard({"id": "t", "attachments": ["call.wav"]}) as guard:
        request = guard.screen({"messages": [{"role": "user", "content": [block]}]})
        assert not guard.note_refusal(request, 400, "Audio input is not supported by this model")
    assert guard.record.failure_class == "api-error-400-document"


def test_an_sdks_exception_is_read_as_a_guard_reads_it():
    refusal = Exception("Bad request")
    refusal.body = {"message": "Could not process PDF"}
    assert prespawn.classify_error(400, refusal).failure_class == "api-error-400-document"
    limit = Exception("Rate limit reached")
    limit.response = SimpleNamespace(status_code=429, headers={"retry-after-ms": "250", "retry-after": "1"})
    with pytest.raises(Exception, match="Rate limit"), Guard({"id": "t"}) as guard:
        raise limit
    assert guard.record.retry_after == prespawn.classify_error(429, limit).retry_after == 0.25


@pytest.mark.parametrize(
    ("name", "other", "is_same"),
    [
        ("qwen3", "qwen3:latest", True),
        ("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", True),
        ("claude-sonnet-4-5", "anthropic/claude-sonnet-4.5", True),
        ("claude-sonnet-5", "anthropic:claude-sonnet-5", True),
        ("sonnet[1m]", "claude-sonnet-5", True),
        ("qwen3:8b", "llama3:8b", False),
        ("gpt-5", "gpt-5-mini", False),
    ],
)
def test_two_spellings_of_a_model(name, other, is_same):
    assert is_same_model(name, other) == is_same_model(other, name) == is_same


def test_a_folder_that_is_named_in_words_is_watched(project):
    project.write("notes/a.md", "1")
    project.task(description="Summarise what is in the notes folder.", agent=["true"])
    project.cli("run", "task.yaml")
    assert "done before" in project.cli("run", "task.yaml", "--skip-done", "--dry-run").stdout
    project.write("notes/a.md", "2")
    assert "notes/a.md has changed" in project.cli("run", "task.yaml", "--skip-done", "--dry-run").stdout


@pytest.mark.parametrize("command", ["awk -i inplace 1 a.py", "sort -o a.txt a.txt", ". ./deploy.sh"])
def test_a_command_that_writes_is_a_change(command):
    assert "change" in effects_of(command) and "change" not in effects_of("source .venv/bin/activate; sort a | awk 1")


def test_a_read_from_the_home_folder_counts_towards_the_totals(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    project.add("good.png", "a.png")
    project.add("good.jpg", "b.jpg")
    with Guard({"id": "t", "model": "claude-sonnet-5", "limits": {"image_count": 1}}) as guard:
        assert not guard.before_tool("Read", {"file_path": "a.png"}).denied
        guard.after_tool("Read", {"file_path": "a.png"}, "ok")
        assert guard.before_tool("Read", {"file_path": "~/b.jpg"}).denied


def test_an_empty_git_folder_hides_no_tracked_file_from_scan(project):
    project.add("truncated.pdf", "docs/x.pdf")
    project.write(".gitignore", "*.pdf\n")
    subprocess.run("git init -q && git add -f docs/x.pdf && mkdir docs/.git", shell=True, check=True, cwd=project.root)
    assert project.cli("scan", ".").returncode == 3


def test_status_gives_one_next_action_in_each_format(project):
    project.task(description="Do it.", model=[{"name": "m", "for": ["hard"]}], complexity="easy")
    project.cli("check", "task.yaml")
    (waiting,) = json.loads(project.cli("status", "--format", "json", "--totals").stdout)["waiting"]
    assert waiting["next_action"] == "fix-setup" and "setup to fix" in project.cli("status").stdout
