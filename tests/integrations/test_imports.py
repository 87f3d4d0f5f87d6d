import subprocess
import sys
import tomllib

import pytest

from tests.project import REPOSITORY

LIBRARIES = {
    "http": "httpx2",
    "langchain": "langchain",
    "pydantic_ai": "pydantic_ai",
    "openai_agents": "agents",
    "claude_agent_sdk": "claude_agent_sdk",
}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_guard_imports_none_of_the_libraries():
    modules = python("import sys, prespawn.integrations; from prespawn import *; print(*sys.modules)").stdout.split()
    assert "prespawn.runner.guard" in modules
    assert not set(LIBRARIES.values()) & set(modules)


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_missing_library_is_named_with_a_command_that_installs_it(name):
    extra = name.replace("_", "-")
    done = python(f"import sys; sys.modules[{LIBRARIES[name]!r}] = None; import prespawn.integrations.{name}")
    last_line = done.stderr.splitlines()[-1]
    (requirement,) = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"][
        extra
    ]
    assert LIBRARIES[name] in last_line and f"`pip install --upgrade {requirement.partition('>')[0]}`" in last_line
