"""The manual's example for each library."""

import re
import shutil
import subprocess
import sys

import pytest

import prespawn
from tests.agents.stage import PDF_BYTES
from tests.integrations.api import call, needs
from tests.project import FIXTURES, REPOSITORY

needs("anthropic", "langchain", "langchain_anthropic", "pydantic_ai", "agents", "claude_agent_sdk")

BLOCKS = re.findall(r"(?ms)^```\w+\n(.*?)^```", (REPOSITORY / "docs/python.md").read_text())


@pytest.fixture(autouse=True)
def named_files(project):
    shutil.copytree(FIXTURES, "fixtures")
    for code in BLOCKS:
        named = re.match(r"# (\S+\.\w+)\n", code)
        if named:
            project.write(named[1], code)


def run_example(project, integration):
    (example,) = (code for code in BLOCKS if f"from prespawn.integrations.{integration} " in code)
    subprocess.run([sys.executable, project.write("example.py", example)], check=True)
    return project.cli("show", "task", "--format", "json").json


def test_the_http_example_withholds_the_image(api, project):
    assert run_example(project, "http")["status"] == "done"
    assert "[Image withheld" in api.last


@pytest.mark.parametrize("integration", ["langchain", "pydantic_ai", "openai_agents", "claude_agent_sdk"])
def test_an_adapters_example_denies_the_read(api, project, integration):
    tool, key = ("Read", "file_path") if integration == "claude_agent_sdk" else ("read_file", "path")
    (pdf,) = prespawn.check("task.yaml").files
    api.play(call(tool, **{key: str(project.root / pdf.path)}), call(tool, **{key: pdf.sidecar}))
    record = run_example(project, integration)
    assert (record["status"], len(record["attempts"][0]["denials"])) == ("done", 1)
    assert record["files"][0]["reached"] == "text"
    assert not PDF_BYTES.search(api.sent)
