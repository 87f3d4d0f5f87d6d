"""What `show` and `status` tell of a night's work."""

import contextlib
import json
import os
import re
import tracemalloc
from argparse import Namespace
from html.parser import HTMLParser
from pathlib import Path

import pytest

import prespawn
from prespawn.cli import status
from prespawn.report.text import dollars
from tests.bench.ledgers import fill_ledger
from tests.scripting import calls, gets, refused, result, run, uses

KEY = "sk-ant-api03-" + "a1B2" * 20


def lines_of(project, *words):
    return [" ".join(line.split()) for line in project.cli(*words).stdout.splitlines()]


def totals(project):
    return project.cli("status", "--totals", "--format", "json").json


def test_show_gives_the_answer_the_inputs_the_outputs_and_what_it_took(project):
    project.add("good.pdf")
    project.add("good.png")
    usage = {"usage": {"input_tokens": 1200, "output_tokens": 34}}
    steps = [uses("Read", "1", file_path="good.pdf"), gets("1", ""), ("print", result("One.\n\x1b[2JTwo.") | usage)]
    run(project, steps, attachments=["good.pdf", "good.png"], model="claude-sonnet-5")
    shown = lines_of(project, "show", "task")
    at = shown.index("answer")
    assert shown[at + 1 : at + 6] == [
        "One.",
        "\\x1b[2JTwo.",
        "inputs",
        "good.png did not reach the model",
        "good.pdf reached the model as it is",
    ]
    assert "claude-sonnet-5" in shown[at + 6]
    assert re.fullmatch(r"[\d.]+ s, 1,200 tokens in and 34 out, cost \$0\.25", shown[at + 7])


def test_show_lists_outputs_and_says_that_a_cost_is_unknown(project):
    project.task(outputs=["a.md"], agent=["sh", "-c", "printf abc > a.md"])
    project.cli("run", "task.yaml")
    shown = lines_of(project, "show", "task", "--steps")
    assert shown[shown.index("outputs") + 1] == "a.md 3 bytes"
    assert "cost unknown" in "\n".join(shown)
    assert shown[-1].startswith("steps: its output does not show tool calls")


def test_steps_pair_each_call_with_its_result(project):
    steps = [
        uses("Bash", "1", command="make"),
        uses("Bash", "2", command="make"),
        gets("2", "built"),
        gets("1", "no rule", failed=True),
        uses("Search", "3", query=f"key {KEY}"),
        ("print", result()),
    ]
    stream = run(project, steps).record["attempts"][0]["raw_stream"]
    shown = lines_of(project, "show", "task", "--steps")
    assert shown[-5:-1] == ["steps: 3", "failed Bash make", "no rule", "ok Bash make"]
    assert shown[-1].startswith("unknown Search") and KEY not in shown[-1]
    (attempt,) = project.cli("show", "task", "--steps", "--format", "json").json["attempts"]
    assert [step["outcome"] for step in attempt["steps"]] == ["failed", "ok", "unknown"]
    os.unlink(stream)
    assert lines_of(project, "show", "task", "--steps")[-1] == "steps: its output is no longer kept"


def test_a_cost_that_nobody_reported_is_never_zero(project):
    prespawn.run(command=["false"], id="silent")
    assert "$" not in project.cli("status").stdout
    assert "$" not in project.cli("status", "--format", "html").stdout
    assert (totals(project)["cost_usd"], totals(project)["attempts_without_cost"]) == (None, 1)
    run(project, [("print", result())])
    assert "2 attempts cost at least $0.25: 1 reported no cost" in lines_of(project, "status")
    assert (totals(project)["cost_usd"], totals(project)["failed_attempts_without_cost"]) == (0.25, 1)
    assert dollars(0.00002) == "$0.000020"


def test_status_groups_tasks_by_their_fix_and_names_retries_and_warnings(project):
    for name in ("a b.pdf", "c.pdf"):
        project.add("encrypted.pdf", name)
        prespawn.check(id=name[0], attach=name, model="claude-sonnet-5")
    run(project, refused(529, "Overloaded"), id="unlucky")
    run(project, id="doubtful", description="Summarise gone.pdf", model="claude-sonnet-5")
    sections = [section.splitlines() for section in "\n".join(lines_of(project, "status")).split("\n\n")]
    assert [section[0] for section in sections[1:]] == ["inputs to fix", "to be retried", "done, with a warning"]
    assert sections[1][1].startswith("2 tasks: ") and "prespawn convert FILE" in sections[1][1]
    assert sections[1][2:] == ["a a b.pdf pdf-encrypted needs a password", "c c.pdf pdf-encrypted needs a password"]
    assert sections[2][2].startswith("unlucky api-error-5xx-transient")
    assert sections[3][2].startswith("doubtful gone.pdf reference-unresolved")


def test_status_counts_what_prespawn_did(project):
    project.add("good.tiff")
    run(project, id="copied", attachments="good.tiff", model="claude-sonnet-5")
    run(project, id="starved", attachments="gone.pdf")
    run(project, [calls("Read", file_path="a.pdf")], id="denied", forbid_tool_on_extension=".pdf")
    prespawn.run(command=["sleep", "60"], id="slow", timeout=0.1)
    shown = lines_of(project, "status")
    assert "prespawn blocked 1 task, denied 1 tool call, converted 1 file, stopped 1 run" in shown
    assert not [line for line in shown if "nothing is lost" in line]


def test_a_file_that_did_not_load_is_named_until_it_is_mended(project):
    project.write("prespawn.yaml")
    project.write("tasks/typo.yaml", "descripton: x")
    project.write("tasks/idle.yaml", "description: x")
    project.cli("run", "tasks")
    shown = project.cli("status").stdout
    assert 'unknown key "descripton"' in shown and "no agent to run" in shown
    assert "descripton" in project.cli("status", "--format", "html").stdout
    project.cli("run", "tasks", "--", "true")
    assert [entry["file"] for entry in totals(project)["not_started"]] == ["tasks/typo.yaml"]
    (project.root / "tasks/typo.yaml").unlink()
    assert totals(project)["not_started"] == []


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_keeps_names_as_text(project):
    name = '<img src=x onerror="a()"> & 請求書.pdf'
    project.add("truncated.pdf", name)
    prespawn.check(id="</td><script>", attach=name, model="claude-sonnet-5")
    run(project, [("print", result("For the operator alone."))], id="fine")
    run(project, refused(400, f"<iframe> {KEY} {Path.home()}/work"), id="leaky")
    source = project.cli("status", "--format", "html").stdout
    page = Page(source)
    assert not {"script", "img", "iframe", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes and "url(" not in source
    assert page.tags.count("tr") == 1 + 3
    landmarks = ["1 of 3 tasks done", "What needs doing", "Please send this file again", name, "All tasks"]
    assert sorted(landmarks, key=page.text.index) == landmarks
    assert not [secret for secret in (KEY, "operator alone", f"{Path.home()}/") if secret in page.text]


def test_an_empty_ledger_gives_whole_reports(project):
    assert "No tasks yet" in project.cli("status", "--format", "html").stdout
    assert (totals(project)["waiting"], totals(project)["cost_usd"]) == ([], 0)


@pytest.mark.parametrize("format", ["text", "json", "html"])
def test_four_times_the_tasks_take_no_more_memory(project, format):
    def peak(count):
        fill_ledger(Path(f"state-{count}"), count, ["blocked_on_input"])
        with open("out", "w") as out, contextlib.redirect_stdout(out):
            tracemalloc.start()
            status.execute(Namespace(state_dir=f"state-{count}", format=format, totals=True))
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return most

    assert peak(4000) < 1.5 * peak(1000)
    if format == "json":
        assert len(json.loads(Path("out").read_text())["waiting"]) == 1000
