import json

import pytest

import prespawn
from prespawn.gate.gate import Gate
from prespawn.preflight.routing import Router, recorded
from prespawn.preflight.session import open_session
from prespawn.state.host import Host
from prespawn.task.load import load_task
from tests.scripting import calls, gets, result, run, uses


def test_a_gate_uses_only_the_folder_environment_and_logger_that_it_is_handed(project, capfd):
    project.add("truncated.pdf", "elsewhere/a.pdf")
    said = []
    host = Host(project.root / "elsewhere", {"PRESPAWN_STATE_DIR": "state", "PRESPAWN_CACHE_DIR": "cache"}, said.append)
    with open_session(load_task({"id": "t"}, {}, host), "run", {}, host=host) as session:
        assert recorded(Router(session).choose()).report.status == "ready"
        assert Gate(session).admit(prespawn.describe_call("Read", {"file_path": "a.pdf"})).denied
    assert said == ["denied Read a.pdf"]
    assert (host.folder / "state" / "ledger.sqlite").exists() and (host.folder / "cache").exists()
    assert capfd.readouterr() == ("", "")


def test_after_a_recovery_results_lose_the_refused_kind_unless_a_file_was_read(project):
    image = project.add("good.png").read_bytes()
    with open_session(load_task({"id": "t"}, {}), "run", {}) as session:
        session.refusals.modalities.add("image")
        assert "has refused such media" in Gate(session).review(prespawn.describe_call("shoot", {}), image).output
        assert Gate(session).review(prespawn.describe_call("Read", {"file_path": "good.png"}), image) is None


def test_a_task_may_be_a_mapping(project):
    project.add("good.pdf")
    project.task("prespawn.yaml", id="never-inherited", limits={"pdf_pages": 5})
    keys = {"extends": ["documents-as-text"], "attachments": ("good.pdf",), "recover": False, "model": None}
    report = prespawn.check(keys | {"model": [{"name": "local", "input": ["text"]}]})
    assert (report.status, report.model) == ("ready", "local") and report.files[0].sidecar
    assert report.task != "never-inherited"
    with pytest.raises(prespawn.UsageError, match='the task: unknown key "atachments"; did you mean "attachments"'):
        prespawn.check({"atachments": ["good.pdf"]})


@pytest.mark.parametrize("calls_a_round", [1, 2])
@pytest.mark.parametrize(("rounds", "failure_class"), [(4, None), (5, "agent-max-rounds")])
def test_a_round_that_both_the_gate_and_the_stream_report_counts_once(project, rounds, calls_a_round, failure_class):
    steps = []
    for number in map(str, range(rounds)):
        asks = [calls("Bash", command=f"echo {number} {each}") for each in range(calls_a_round)]
        steps += [uses("Bash", number, command=f"echo {number}"), ("sleep", 0.2), *asks, gets(number, number)]
    assert run(project, [*steps, ("print", result())], max_rounds=4).record["failure_class"] == failure_class


LOOKALIKE = """
from prespawn import Agent, hookimpl

class Lookalike(Agent):
    name = "lookalike"
    stream_markers = (b'"result"',)

    @classmethod
    def wrote(cls, record):
        return record.get("type") == "result"

@hookimpl
def prespawn_agents():
    return Lookalike
"""


def test_the_armed_adapter_reads_the_stream(project):
    project.write("lookalike.py", LOOKALIKE)
    project.write("claude", f"#!/bin/sh\necho '{json.dumps(result())}'", executable=True)
    project.task(description="Go.", plugins=["lookalike"])
    project.cli("run", "task.yaml", "--agent", "claude", "--", "./claude", "-p")
    assert project.cli("show", "task", "--format", "json").json["cost_usd"] == 0.25


@pytest.mark.parametrize("lazily", [False, True])
def test_each_tasks_plugin_imports_its_own_neighbours(project, lazily):
    imports = "from rules import BLOCKS"
    plugin = f"""
from prespawn import Finding, Inspection, hookimpl
{"" if lazily else imports}

@hookimpl
def prespawn_inspect_file(path):
    {imports if lazily else ""}
    return Inspection(faults=(Finding("house-rule", "breaks it"),) * BLOCKS)
"""
    project.write("notes.txt", "Notes.")
    for folder, blocks in (("a", False), ("b", True), ("c", False)):
        project.write(f"{folder}/checks.py", plugin)
        project.write(f"{folder}/rules.py", f"BLOCKS = {blocks}")
        project.task(f"{folder}/task.yaml", id=folder, plugins=["checks"], attachments=["../notes.txt"])
    lines = project.cli("check", "a/task.yaml", "b/task.yaml", "c/task.yaml").stdout.splitlines()
    verdicts = [line.partition(" (")[0] for line in lines if line[1] == ":"]
    assert verdicts == ["a: ready", "b: blocked_on_input", "c: ready"]
