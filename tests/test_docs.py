"""The manual's examples run, and nothing in the contract is missing from it."""

import doctest
import importlib
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

import prespawn
from prespawn.cli import parsing
from prespawn.cli.main import COMMANDS
from prespawn.core import records
from prespawn.core.failures import CLASSES
from prespawn.plugins import specs
from prespawn.preflight.session import open_session
from prespawn.task import keys
from prespawn.task.layers import presets
from prespawn.task.load import load_task
from tests.project import FIXTURES, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def text_of(name):
    return (REPOSITORY / "docs" / "reference" / f"{name}.md").read_text()


def blocks_of(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


def shell(command, **env):
    return subprocess.run(
        ["bash", "-c", command], env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def parser_of(name):
    parser = parsing.parser_for(name, "", "")
    importlib.import_module(f"prespawn.cli.{name}").add_arguments(parser)
    return parser


def replay(session):
    """Each command must print what the page shows, where `...` stands for anything. One with no output must succeed."""
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        done = shell(command)
        if shown:
            assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), done.stdout
        else:
            assert done.returncode == 0, done.stdout


def parse_commands(script):
    """These would start real agents, so they are only parsed."""
    for line in re.findall(r"(?m)^prespawn (.*)", script):
        name, *words = shlex.split(line, comments=True)
        if name in COMMANDS:
            parsing.parse(parser_of(name), words)


def run_recipe(recipe):
    assert yaml.safe_load(recipe)
    for command in re.findall(r"(?m)- (?:run: )?(prespawn .*)", recipe):
        done = shell(command, CI_NODE_INDEX="1", CI_NODE_TOTAL="1")
        assert done.returncode == 3, done.stdout  # the fixtures hold bad files


@each_page
def test_the_examples_work(page, project, monkeypatch):
    shutil.copytree(FIXTURES, "fixtures")
    project.write("bin/claude", "#!/bin/sh\nexit 1\n").chmod(0o755)  # no example may start the user's own
    monkeypatch.setenv("PATH", f"{project.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for language, code in blocks_of(page):
        named = re.match(r"# (\S+\.\w+)\n", code)
        file = project.write(named[1] if named else f"example.{language}", code)
        if language == "console":
            replay(code)
        elif code.startswith("agent: ") and page.stem == "tutorial":  # tests/agents walks it with Claude Code
            project.write("prespawn.yaml", (project.root / "prespawn.yaml").read_text() + code)
        elif language == "sh":
            parse_commands(code)
        elif language == "python" and "prespawn.integrations" not in code:  # tests/integrations runs those, offline
            subprocess.run([sys.executable, file], check=True)
        elif language == "yaml" and named and named[1].startswith("."):
            run_recipe(code)
        elif language == "yaml":
            load_task(file, {})


@pytest.mark.parametrize("page", [*PAGES, REPOSITORY / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)})" not in readme] == []
    (command,) = (code for _, code in blocks_of(PAGES[0]) if "pytest" in code)
    assert command.strip() in (REPOSITORY / ".ci" / "run").read_text()


def fields_of(*shapes):
    return [field for shape in shapes for field in shape.__struct_fields__]


NESTED = {"loop_guard": keys.LOOP_GUARD, "retry": keys.RETRY, "verify": keys.VERIFY}
RESULTS = (records.Report, records.ScanReport, records.Record, records.Attempt, records.Denial, records.Verification)
CONTRACT = {
    "task-keys": [
        *(key for key in keys.KEYS if key not in NESTED),
        *(f"{key}.{name}" for key, names in NESTED.items() for name in names),
        *keys.CANDIDATE,
    ],
    "commands": [*COMMANDS, *fields_of(*RESULTS, records.PassedOver, prespawn.InputFile, prespawn.Finding)],
    "plugin-api": [name for name in vars(specs) if name.startswith("prespawn_")],
}


@pytest.mark.parametrize("page", CONTRACT)
def test_every_key_field_and_hook_is_on_its_page(page):
    assert [name for name in CONTRACT[page] if not re.search(f"`{name}[` ]", text_of(page))] == []


def test_every_flag_limit_and_export_is_somewhere():
    flags = itertools.chain(*(re.findall(r"--[\w-]+", parser_of(name).format_help()) for name in COMMANDS))
    names = [*flags, *keys.LIMITS, *prespawn.__all__]
    assert [name for name in names if not re.search(rf"{name}\b", MANUAL)] == []


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_listed_and_a_clients_with_its_command(name):
    command = yaml.safe_load(presets()[name].read_text()).get("agent")
    assert (f"| `{name}` | `{' '.join(command)}` |" if command else f"| `{name}` |") in MANUAL


def test_every_finding_code_is_listed_with_its_severity(project):
    with open_session(load_task(None, {}), "check", {}) as session:
        declared = {code: entry.severity for code, entry in session.plugins.codes.items()}
    assert dict(re.findall(r"(?m)^\| `([\w-]+)` \| (block|warn) \|", text_of("findings"))) == declared


def test_every_failure_class_is_listed_with_its_next_action():
    listed = dict(re.findall(r"(?m)^\| `([\w-]+)` \| `([\w-]+)` \|", text_of("failures")))
    assert listed == {name: action for name, (action, _) in CLASSES.items()}
