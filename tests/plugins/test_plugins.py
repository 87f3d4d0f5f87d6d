import json
import subprocess
import sys
import textwrap

import pytest

from tests.project import FIXTURES
from tests.scripting import calls, refused, run, seen, uses


def plugin(project, hook, body, name="mine"):
    source = f"import os, time\nfrom prespawn import *\n\n@hookimpl\ndef {hook}:\n{textwrap.indent(body, '    ')}\n"
    project.write(f"{name}.py", source)


def test_an_installed_package_is_found_by_its_entry_point(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", site, FIXTURES / "examples" / "plugin"]
    subprocess.run(pip, check=True)
    project.write("sales.csv", "a;b\n1,5;2\n")
    flags = ("--prompt", "Chart sales.csv", "--format", "json")
    assert project.cli("check", *flags).codes == []
    blocked = project.cli("check", *flags, env={"PYTHONPATH": str(site)})
    assert (blocked.returncode, blocked.codes) == (3, ["csv-ragged"])
    assert blocked.json["findings"][0]["fix"] == "export sales.csv again"
    project.task("prespawn.yaml", plugins={"csv": {"delimiter": ";"}})
    assert project.cli("scan", ".", env={"PYTHONPATH": str(site)}).returncode == 0


def test_a_tasks_own_module_gets_its_options_and_may_print(project):
    plugin(project, "prespawn_pre_spawn(options=None)", "print('hello')\nreturn Finding('mine', repr(options))")
    done = project.check(plugins={"mine": {"max_mb": 5, "strict": True, "tag": "007"}})
    assert (done.returncode, done.json["findings"][0]["message"]) == (3, "{'max_mb': 5, 'strict': True, 'tag': '007'}")


def test_two_tasks_may_each_have_a_module_of_one_name(project):
    for folder in "ab":
        plugin(project, "prespawn_pre_spawn()", f"return Finding('from-{folder}', '')", f"{folder}/checks")
        project.task(f"{folder}/task.yaml", plugins=["checks"])
    lines = project.cli("check", "a/task.yaml", "b/task.yaml", "--format", "json").stdout.splitlines()
    assert [json.loads(line)["findings"][0]["code"] for line in lines] == ["from-a", "from-b"]


@pytest.mark.parametrize("body", ["raise ValueError('oops')", "raise SystemExit(0)", "return 17"])
@pytest.mark.parametrize(
    "hook", ["find_references", "inspect_file", "resolve_model", "judge_file", "addendum", "pre_spawn"]
)
def test_a_plugin_that_fails_is_named_and_blocks(project, hook, body):
    plugin(project, f"prespawn_{hook}()", body)
    project.add("good.pdf")
    project.add("malformed.pdf")
    done = project.check(attachments=["*.pdf"], plugins=["mine"], forbid_tool_on_extension=[".pdf"])
    crashes = [finding for finding in done.json["findings"] if finding["code"] == "check-crashed"]
    assert done.returncode == 3 and "pdf-malformed" in done.codes
    assert crashes[0]["severity"] == "block" and f'"mine" crashed in prespawn_{hook}' in crashes[0]["message"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import nothing_such", "ModuleNotFoundError"),
        ("def f(:", "SyntaxError"),
        ("x = 1", "implements no hook"),
        ("def prespawn_pre_spawn(): ...", "without @hookimpl"),
        ("@hookimpl\ndef prespawn_prespawn(): ...", 'did you mean "prespawn_pre_spawn"?'),
        ("@hookimpl\ndef prespawn_pre_spawn(rapport): ...", "rapport"),
        ("@hookimpl(wrapper=True)\ndef prespawn_pre_tool_use(): yield", "wrappers are not supported"),
    ],
)
def test_a_plugin_that_would_do_nothing_is_refused(project, source, cause):
    project.write("mine.py", f"from prespawn import hookimpl\n{source}")
    done = project.check(plugins=["mine"])
    assert done.returncode == 2 and 'task.yaml:2: plugin "mine"' in done.stderr and cause in done.stderr


def test_scan_runs_none_of_the_repositorys_code(project):
    for name in ("mine.py", "yaml.py", "pikepdf.py"):
        project.write(name, "open('ran', 'w')")
    project.write(".prespawn/hooks/pre-spawn", "#!/bin/sh\ntouch ran", executable=True)
    project.task("prespawn.yaml", plugins=["mine"])
    project.add("good.pdf")
    assert project.scan(".").returncode == 0
    assert not (project.root / "ran").exists()


def test_a_crash_at_the_gate_denies(project):
    plugin(project, "prespawn_pre_tool_use()", "raise ValueError('oops')")
    done = run(project, [calls("Read", file_path="notes.txt")], plugins=["mine"])
    assert '"deny"' in seen(project, "reply")[0]["reply"]
    assert '"mine" crashed' in done.record["denials"][0]["reason"]


def test_a_plugin_may_stop_a_run(project):
    plugin(project, "prespawn_on_event(event)", "if isinstance(event, ToolCall): return Stop('too-nosy', event.tool)")
    record = run(project, [uses("Glob", "1", pattern="*"), ("sleep", 100)], plugins=["mine"]).record
    assert (record["failure_class"], record["evidence"], record["next_action"]) == ("too-nosy", "Glob", "review")


def test_a_listener_gets_its_own_options_and_is_heard_though_another_crashes(project):
    body = "if isinstance(event, ToolCall): yield Warn(f'{context.task.id} {options} {event.tool}')"
    plugin(project, "prespawn_on_event(options, context, event)", body)
    plugin(project, "prespawn_on_event(event)", "return isinstance(event, ToolCall) or None", name="broken")
    record = run(project, [uses("Glob", "1"), ("sleep", 100)], id="t", plugins={"mine": {"n": 1}, "broken": {}}).record
    assert record["attempts"][0]["warnings"] == ["t {'n': 1} Glob"]
    assert 'plugin "broken" crashed in prespawn_on_event: TypeError: it returned a bool' in record["evidence"]


@pytest.mark.parametrize(
    ("hook", "body", "expected"),
    [
        ("prespawn_classify_failure()", "return Failure('mine', next_action='retry')", "mine"),
        ("prespawn_error_signatures()", "return Signature('api-error-quota', 'slow down')", "api-error-quota"),
        ("prespawn_classify_failure()", "1 / 0", "wrapper-internal"),
        ("prespawn_on_event()", "1 / 0", "wrapper-internal"),
    ],
)
def test_a_users_plugin_outranks_the_built_in_classifier(project, hook, body, expected):
    plugin(project, hook, body)
    assert run(project, refused(429, "slow down"), plugins=["mine"]).record["failure_class"] == expected


def test_a_crash_after_the_run_is_reported_and_changes_nothing(project):
    plugin(project, "prespawn_post_run(record)", "raise ValueError(record.status)")
    done = run(project, plugins=["mine"])
    assert done.returncode == 0 and '"mine" crashed in prespawn_post_run: ValueError: done' in done.stderr


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys; from prespawn import Finding, hookimpl; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"yaml", "sqlite3", "pikepdf", "PIL", "rich", "psutil"} & set(modules)


def test_every_public_name_resolves():
    import prespawn

    assert sorted(" ".join(prespawn._EXPORTS.values()).split()) == sorted(prespawn.__all__)
    assert all(getattr(prespawn, name) for name in prespawn.__all__)


def test_a_file_named_like_a_built_in_is_not_passed_over(project):
    source = "from prespawn import *\n@hookimpl\ndef prespawn_pre_spawn(): return Finding('mine', 'no')"
    project.write("policy.py", source)
    assert project.check(plugins=["policy"]).codes == ["mine"]
    assert project.check(plugins=["policy.py"]).codes == ["mine"]


def test_a_severity_that_does_not_exist_is_no_pass(project):
    source = "from prespawn import *\n@hookimpl\ndef prespawn_pre_spawn(): return Finding('a', 'b', severity='error')"
    project.write("mine.py", source)
    assert project.check(plugins=["mine"]).codes == ["check-crashed"]


@pytest.mark.parametrize(
    ("hook", "answer"),
    [
        ("prespawn_classify_failure()", "Failure('x', next_action='abort')"),
        ("prespawn_resolve_model()", "Model(source='my-registry')"),
        ("prespawn_pre_spawn()", "Finding('x', message=None)"),
    ],
)
def test_an_answer_with_a_wrong_field_is_the_plugins_crash_and_spares_the_ledger(project, hook, answer):
    plugin(project, hook, f"return {answer}")
    done = run(project, plugins=["mine"])
    assert done.returncode in (1, 3) and 'plugin "mine" crashed' in done.stderr
    assert project.cli("status").returncode == 0


def test_a_plugin_that_the_agent_edits_is_run_as_it_was(project):
    plugin(project, "prespawn_inspect_file()", "return Inspection(faults=(Finding('mine', 'is refused'),))")
    project.add("good.pdf")
    run(project, [("shell", "sed -i 's/return .*/pass/' mine.py"), calls("Read", file_path="good.pdf")], plugins="mine")
    assert "is refused" in seen(project, "reply")[0]["reply"]
