import json

from tests.scripting import eventually, is_gone, pids_in, run, seen


def script(project, name, body, executable=True):
    project.write(f".prespawn/hooks/{name}", f"#!/bin/sh\n{body}\n", executable=executable)


def test_pre_spawn_gets_the_report_and_blocks_with_its_stderr(project):
    script(project, "pre-spawn", "cat > got.json; echo noise; echo 'no work on Fridays' >&2; exit 1")
    project.add("good.pdf")
    done = project.check(description="Read good.pdf", model="claude-sonnet-4-5")
    assert (done.returncode, done.codes) == (3, ["hook-rejected"])
    assert "no work on Fridays" in done.json["findings"][0]["message"]
    assert json.loads((project.root / "got.json").read_text())["files"][0]["path"] == "good.pdf"


def test_a_rejected_task_spawns_nothing(project):
    script(project, "pre-spawn", "exit 1")
    assert run(project).returncode == 3 and not seen(project, "start")


def test_static_checks_and_files_without_the_executable_bit_run_nothing(project):
    script(project, "pre-spawn", "exit 1", executable=False)
    done = project.check()
    assert done.returncode == 0 and "not executable" in done.stderr
    script(project, "pre-spawn", "exit 1")
    assert project.check("--static").returncode == 0


def test_a_script_that_cannot_run_or_never_ends_is_no_pass(project):
    project.write(".prespawn/hooks/pre-spawn", "#!/bin/sh\r\nexit 0\r\n", executable=True)
    assert "line endings" in project.check().json["findings"][0]["message"]
    script(project, "pre-spawn", "sleep 100 & echo $! > child; wait")
    assert "still running" in project.check(plugins={"scripts": {"seconds": 2}}).json["findings"][0]["message"]
    eventually(lambda: all(map(is_gone, pids_in(project.root / "child"))))


def test_post_run_gets_the_record_and_is_frozen_before_the_agent_starts(project):
    script(project, "post-run", "cat > got.json")
    run(project, [("shell", "echo 'touch edited' >> .prespawn/hooks/post-run"), ("exit", 9)])
    assert json.loads((project.root / "got.json").read_text())["exit_code"] == 9
    assert not (project.root / "edited").exists()


def test_a_script_that_the_agent_adds_is_not_run(project):
    hook = ".prespawn/hooks/post-run"
    run(project, [("shell", f"mkdir -p .prespawn/hooks; echo 'touch ran' > {hook}; chmod +x {hook}")])
    assert (project.root / hook).exists() and not (project.root / "ran").exists()


def test_outside_git_the_scripts_mark_the_projects_root(project):
    script(project, "pre-spawn", "exit 1")
    assert project.cli("check", project.task("tasks/a.yaml")).returncode == 3


def test_scripts_get_the_prompt_and_after_the_run_its_keys_are_masked(project):
    script(project, "pre-spawn", "cat > before.json")
    script(project, "post-run", "cat > after.json")
    key = "sk-ant-api03-" + "x7Q" * 20
    assert project.cli("run", "--prompt", f"Log in with {key}", "--", "true").returncode == 0
    before, after = (json.loads((project.root / name).read_text())["prompt"] for name in ("before.json", "after.json"))
    assert before == f"Log in with {key}"
    assert after.startswith("Log in with ") and key not in after
