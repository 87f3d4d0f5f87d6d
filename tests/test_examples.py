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
def test_the_shim_for_an_orchestrator_with_the_prompt_on_stdin(project, prompt, script, code, stdout, verdict):
    project.add("malformed.pdf")
    project.write("bin/wg", '#!/bin/sh\necho "$@" > told', executable=True)
    env = {**os.environ, "WG_TASK_ID": "t1", "AGENT": "sh", "PATH": f"{project.root}/bin:{os.environ['PATH']}"}
    done = subprocess.run(
        [EXAMPLES / "workgraph-shim.sh", "-c", script], input=prompt, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (code, stdout)
    told = project.root / "told"
    assert told.read_text().startswith(f"fail t1 --class {verdict}") if verdict else not told.exists()


def test_the_pre_commit_hooks_take_the_right_files_and_fail_on_bad_ones(project):
    hooks = {hook["id"]: hook for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())}
    project.add("malformed.pdf", "Q3.PDF")
    project.task("tasks/q3.yaml", attachments=["../Q3.PDF"])
    for hook, name in ((hooks["prespawn-scan"], "Q3.PDF"), (hooks["prespawn-check"], "tasks/q3.yaml")):
        assert re.search(hook["files"], name) and not re.search(hook["files"], ".github/workflows/ci.yaml")
        assert subprocess.run([*hook["entry"].split(), name], capture_output=True).returncode == 3
    extensions = [extension for file_type in prespawn_file_types() for extension in file_type.extensions]
    assert all(re.search(hooks["prespawn-scan"]["files"], f"x{extension}") for extension in extensions)
