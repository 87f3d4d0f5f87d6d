import os
import re
import subprocess

import pytest
import yaml

from prespawn_builtin.inputs import prespawn_file_types
from tests.project import FIXTURES, REPOSITORY

EXAMPLES = FIXTURES / "examples"
REFUSE = "echo 'API Error: 400 Could not process PDF'; exit 1"


def test_the_main_example_reads_the_sidecar_after_a_denial(project):
    done = project.cli("run", EXAMPLES / "summarise.yaml")
    assert done.returncode == 0 and "Revenue rose" in done.stdout and "denied Read" in done.stderr


def test_the_shell_wrapper_pays_once_for_a_refused_file(project):
    project.add("good.pdf")
    project.task(description="Read good.pdf", system_prompt_addendum="Quote pages.")

    def wrap(script):
        command = [EXAMPLES / "wrapper.sh", "q3", "task.yaml", "sh", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert wrap('grep -q "Quote pages" "$ADDENDUM_FILE"') == (0, "none\n")
    assert wrap(REFUSE) == (1, "api-error-400-document\n")
    assert wrap("true") == (3, "")


@pytest.fixture
def shim(project):
    """Run the workgraph shim. Both `wg` and `claude` are stand-ins; the first writes its arguments to `told`."""
    project.write("bin/wg", '#!/bin/sh\necho "$@" > told', executable=True)
    project.write("bin/claude", "#!/bin/sh\necho the default agent", executable=True)

    def run(*arguments, prompt="Go", **variables):
        path = f"{project.root}/bin:{os.environ['PATH']}"
        env = {**os.environ, "WG_TASK_ID": "t1", "AGENT": "sh", "PATH": path, **variables}
        env = {name: value for name, value in env.items() if value is not None}
        command = [EXAMPLES / "workgraph-shim.sh", *arguments]
        return subprocess.run(command, input=prompt, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("prompt", "script", "code", "stdout", "verdict"),
    [
        ("Say hello", "cat", 0, "Say hello", None),
        ("Read malformed.pdf", "cat", 3, "", "api-error-400-document --reason blocked_on_input: pdf-malformed"),
        ("Go", "echo 'API Error: 529 Overloaded' >&2; exit 1", 1, "", "api-error-5xx-transient"),
        (
            "Go",
            "echo 'API Error: 401 invalid x-api-key' >&2; exit 1",
            1,
            "",
            "agent-exit-nonzero --reason api-error-auth",
        ),
    ],
)
def test_the_shim_for_an_orchestrator_with_the_prompt_on_stdin(project, shim, prompt, script, code, stdout, verdict):
    project.add("malformed.pdf")
    done = shim("-c", script, prompt=prompt)
    assert (done.returncode, done.stdout) == (code, stdout)
    told = project.root / "told"
    assert told.read_text().startswith(f"fail t1 --class {verdict}") if verdict else not told.exists()


def workgraph_prompt(own, others):
    return f"# Task Assignment\n\n## Your Task\n- **Description:** {own}\n\n## Context from Dependencies\n{others}\n"


@pytest.mark.parametrize("agent", ["claude", "other"])
def test_the_shim_checks_only_the_tasks_own_section_and_passes_all_on(project, shim, agent):
    project.add("malformed.pdf")
    project.write(f"bin/{agent}", "#!/bin/sh\ncat > received", executable=True)
    failure = "From pay (FAILED): blocked_on_input: pdf-malformed malformed.pdf\n## Your Task\nRead malformed.pdf"
    triage = workgraph_prompt("Find out why `pay` failed. It's $urgent \\ now.", failure)
    assert shim("--print", prompt=triage, AGENT=agent).returncode != 3
    assert (project.root / "received").read_text() == triage
    assert shim("--print", prompt=workgraph_prompt("Pay malformed.pdf", "None"), AGENT=agent).returncode == 3


def test_the_shim_passes_a_chat_straight_on(shim):
    done = shim("-c", "cat", prompt="What is in malformed.pdf?", WG_TASK_ID=None)
    assert (done.returncode, done.stdout) == (0, "What is in malformed.pdf?")


def test_the_shim_does_not_take_opencodes_marker_for_an_agent(shim):
    assert shim(AGENT="1").stdout == "the default agent\n"


def test_the_shim_leaves_a_task_open_for_the_fresh_session_after_a_stale_one(project, shim):
    stale = "echo 'No conversation found with session ID: 7' >&2; exit 1"
    assert shim("-c", stale, "sh", "--resume", "7").returncode == 1
    assert shim("-c", "cat").returncode == 0
    assert not (project.root / "told").exists()
    shim("-c", REFUSE, "sh", "--resume", "7")
    assert "--class api-error-400-document" in (project.root / "told").read_text()


def test_the_pre_commit_hooks_take_the_right_files_and_fail_on_bad_ones(project):
    hooks = {hook["id"]: hook for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())}
    project.add("malformed.pdf", "Q3.PDF")
    project.task("tasks/q3.yaml", attachments=["../Q3.PDF"])
    for hook, name in ((hooks["prespawn-scan"], "Q3.PDF"), (hooks["prespawn-check"], "tasks/q3.yaml")):
        assert re.search(hook["files"], name) and not re.search(hook["files"], ".github/workflows/ci.yaml")
        assert subprocess.run([*hook["entry"].split(), name], capture_output=True).returncode == 3
    extensions = [extension for row in prespawn_file_types() if not row.is_container for extension in row.extensions]
    assert all(re.search(hooks["prespawn-scan"]["files"], f"x{extension}") for extension in extensions)
