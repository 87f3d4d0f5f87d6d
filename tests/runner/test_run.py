import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import prespawn
from tests.project import PRESPAWN
from tests.scripting import agent, gets, refused, result, run, seen, uses


def test_a_blocked_task_is_recorded_and_spawns_nothing(project):
    project.add("malformed.pdf")
    done = run(project, description="Read malformed.pdf")
    assert (done.returncode, done.stdout, seen(project, "start")) == (3, "", [])
    assert "pdf-malformed" in done.stderr
    assert project.cli("show", "task", "--format", "json").json["status"] == "blocked_on_input"


def test_a_ready_task_is_spawned_with_its_addendum_and_leaves_nothing_behind(project):
    project.add("good.pdf")
    model = {"name": "claude-sonnet-4-5", "env": {"FLAVOUR": "mint"}}
    keys = {"system_prompt_addendum": "Quote pages.", "forbid_tool_on_extension": ".pdf", "model": model}
    done = run(project, [("print", result())], description="Read good.pdf", **keys)
    (start,) = seen(project, "start")
    env = start["env"]
    assert (done.returncode, done.record["status"], done.record["cost_usd"]) == (0, "done", 0.25)
    assert start["addendum"].startswith("Quote pages.") and done.record["files"][0]["sidecar"] in start["addendum"]
    assert (env["PRESPAWN_TASK_ID"], env["PRESPAWN_MODEL"], env["FLAVOUR"]) == ("task", "claude-sonnet-4-5", "mint")
    assert not Path(env["PRESPAWN_GATE"]).parent.parent.exists()


def test_placeholders_are_replaced_once_inside_one_argument(project):
    prompt = "a b; $(touch x) {model} \\1 'q'"
    project.task(description=prompt, model="m", system_prompt_addendum="Be brief.")
    echo = [sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]
    done = project.cli("run", "task.yaml", "--", *echo, "{prompt}", "--model={model}", "{addendum}", "{other}")
    assert done.json == [prompt, "--model=m", "Be brief.", "{other}"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [([], "no agent"), (["echo", "{model}"], "names no model"), (["echo", "{prompt}"], "no description")],
)
def test_a_command_that_cannot_be_made_is_a_usage_error(project, words, cause):
    done = project.cli("run", "--", *words)
    assert done.returncode == 2 and cause in done.stderr


def test_with_no_description_the_agents_arguments_are_searched(project):
    project.add("malformed.pdf")
    assert project.cli("run", "--", "echo", "Summarise malformed.pdf please").returncode == 3


def test_a_prompt_on_stdin_is_checked_and_replayed(project):
    project.add("malformed.pdf")
    assert project.cli("run", "--prompt", "-", "--", "cat", stdin="Read malformed.pdf").returncode == 3
    prompt = "héllo \udcff\n" * 50_000
    assert project.cli("run", "--prompt", "-", "--", "cat", stdin=prompt).stdout == prompt
    assert project.cli("run", "--prompt", "-", "--", "true", stdin=prompt).returncode == 0


def test_output_passes_through_unchanged_and_is_kept_bounded(project):
    data = os.urandom(40 * 1024**2) + b"\nthe end"
    project.write("noise", data)
    done = subprocess.run([*PRESPAWN, "run", "--id", "t", "--", "cat", "noise"], capture_output=True, check=True)
    assert hashlib.sha256(done.stdout).digest() == hashlib.sha256(data).digest()
    kept = Path(project.cli("show", "t", "--format", "json").json["attempts"][0]["raw_stream"]).read_bytes()
    assert len(kept) < 34 * 1024**2 and kept.startswith(data[:1000]) and kept.endswith(b"the end")


def test_output_passes_through_live(project):
    command = [*PRESPAWN, "run", "--", "sh", "-c", "printf 'name? '; read name; echo hello $name"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wrapper:
        assert wrapper.stdout.read(6) == "name? "
        assert wrapper.communicate("you\n")[0] == "hello you\n"


@pytest.mark.parametrize(
    ("steps", "failure_class", "exit_code"),
    [
        (refused(400, "Could not process PDF"), "api-error-400-document", 1),
        (refused(400, "m is not a multimodal model"), "api-error-unsupported-image", 1),
        (refused(429, "rate limited")[:1], "api-error-429-rate-limit", 0),
        ([("stderr", "API Error: 529 Overloaded"), ("exit", 1)], "api-error-5xx-transient", 1),
        ([("exit", 7)], "agent-exit-nonzero", 7),
        ([("shell", "kill -SEGV $PPID")], "agent-exit-nonzero", 139),
        ([uses("Bash", "1", command="cat log"), gets("1", "API Error: 429"), ("exit", 1)], "agent-exit-nonzero", 1),
    ],
)
def test_a_failed_run_is_classified(project, steps, failure_class, exit_code):
    steps = [(action, "exec " + value if action == "shell" else value) for action, value in steps]
    done = run(project, steps)
    assert (done.returncode, done.record["failure_class"], done.record["exit_code"]) == (1, failure_class, exit_code)
    assert failure_class in done.stderr and done.record["hint"] in project.cli("show", "task").stdout


def test_the_refused_file_is_named_and_secrets_are_masked(project):
    reads = [uses("Read", "1", file_path="a.pdf"), gets("1", "ok"), uses("Read", "2", file_path="in/b.pdf")]
    record = run(
        project, [*reads, *refused(400, "Could not process PDF (key sk-ant-api03-abcdefghij0123456789)")]
    ).record
    assert record["refused_file"] == "in/b.pdf"
    assert "Could not process PDF" in record["evidence"] and "abcdefghij" not in json.dumps(record)


def test_an_input_that_the_agent_dropped_is_recorded_and_may_fail_the_run(project):
    text = "API Error: a document in the conversation could not be processed and was removed."
    dropped = {"type": "assistant", "is_api_error_message": True, "api_error": "media_removed"}
    dropped |= {"api_error_params": {"media": "document"}, "message": {"content": [{"type": "text", "text": text}]}}
    steps = [uses("Read", "1", file_path="a.pdf"), gets("1", "ok"), ("print", dropped), ("print", result())]
    done = run(project, steps)
    assert done.returncode == 0 and "input-dropped" in done.stderr
    assert [(f["code"], f["path"]) for f in done.record["findings"]] == [("input-dropped", "a.pdf")]
    assert run(project, steps, severity={"input-dropped": "block"}).record["failure_class"] == "api-error-400-document"


def test_a_report_that_cannot_be_written_is_refused_before_the_spawn(project):
    done = project.cli("run", "--report", "nowhere/r.json", "--", *agent())
    assert done.returncode == 2 and not seen(project, "start")


def test_runs_in_one_python_process_keep_to_themselves(project, capfd):
    def one(number):
        project.task(f"{number}.yaml", timeout=1 if number == 0 else None)
        return prespawn.run(
            f"{number}.yaml", ["sh", "-c", "sleep 100" if number == 0 else f"sleep 2; echo ran {number}"]
        )

    with ThreadPoolExecutor() as pool:
        records = list(pool.map(one, range(3)))
    assert [record.failure_class for record in records] == ["agent-hard-timeout", None, None]
    assert sorted(capfd.readouterr().out.splitlines()) == ["ran 1", "ran 2"]
