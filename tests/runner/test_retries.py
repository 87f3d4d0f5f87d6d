import json
import os
from pathlib import Path

import pytest

import prespawn
from prespawn.runner.retries import delay
from tests.scripting import calls, refused, result, run, seen, uses

QUICK = {"max_attempts": 5, "backoff": 0}
BAD_PDF = refused(400, "Could not process PDF")
NO_IMAGES = [uses("Read", "1", file_path="a.png"), *refused(400, "it is not a multimodal model")]
TASK = {"description": "Read good.pdf", "model": "claude-sonnet-4-5"}


def classes(done):
    return [attempt["failure_class"] for attempt in done.record["attempts"]]


@pytest.fixture
def rejected(project):
    project.add("good.pdf")
    assert run(project, BAD_PDF, [], retry=QUICK, **TASK).returncode == 1
    return project


def test_the_same_bad_input_is_never_paid_for_twice(rejected):
    assert rejected.check(**TASK).codes == ["input-rejected-before"]
    assert run(rejected, **TASK).returncode == 3
    assert len(seen(rejected, "start")) == 1


@pytest.mark.parametrize(
    "change",
    [{"description": "Skim good.pdf"}, {"model": "claude-opus-4-5"}, {"extends": "documents-as-text"}, {"id": "other"}],
)
def test_a_change_to_the_task_lifts_the_block(rejected, change):
    assert rejected.check(**TASK | change).returncode == 0


def test_a_changed_input_lifts_the_block_and_a_changed_timeout_does_not(rejected):
    assert rejected.check(**TASK, timeout=99).returncode == 3
    rejected.add("partly-scanned.pdf", "good.pdf")
    assert rejected.check(**TASK).returncode == 0


def test_force_lifts_that_block_alone_and_a_success_clears_it(rejected):
    assert rejected.check("--force", "--attach", "gone.pdf", **TASK).codes == ["file-missing"]
    assert run(rejected, flags=["--force"], **TASK).returncode == 0
    assert rejected.check(**TASK).returncode == 0


def test_a_task_without_inputs_is_not_blocked(project):
    run(project, BAD_PDF)
    assert run(project).returncode == 0


def test_a_wrapper_that_spawns_by_itself_gets_the_same(project):
    project.add("good.pdf")
    task = {"id": "t", "prompt": "Read good.pdf"}
    assert prespawn.check(**task).status == "ready"
    stream = project.write("out", json.dumps(BAD_PDF[0][1]))
    assert prespawn.classify(stream, 1, id="t").next_action == "fix-input"
    assert "input-rejected-before" in [finding.code for finding in prespawn.check(**task).findings]


def test_only_what_may_pass_is_tried_again(project):
    done = run(
        project, refused(529, "Overloaded"), refused(429, "rate limit"), refused(401, "invalid x-api-key"), retry=QUICK
    )
    assert classes(done) == ["api-error-5xx-transient", "api-error-429-rate-limit", "api-error-auth"]
    assert done.stdout.count("\n") == 3 and done.record["cost_usd"] == 0.75


def test_attempts_are_bounded_and_one_by_default(project):
    assert len(classes(run(project, refused(529, "Overloaded"), id="a"))) == 1
    assert len(classes(run(project, refused(529, "Overloaded"), id="b", retry=QUICK | {"max_attempts": 2}))) == 2


def test_each_attempt_gets_a_piped_prompt(project):
    steps = [("stdin", None), *refused(529, "Overloaded")]
    run(project, steps, [("stdin", None)], stdin="the prompt", retry=QUICK)
    assert [entry["stdin"] for entry in seen(project, "stdin")] == ["the prompt"] * 2


def test_a_wait_that_would_pass_the_timeout_is_not_begun(project):
    done = run(project, refused(429, "Rate limit reached. Please try again in 300s."), retry=QUICK, timeout=200)
    assert (len(classes(done)), done.record["retry_after"], done.record["next_action"]) == (1, 300, "retry")
    assert "not retrying" in done.stderr


def test_backoff_doubles_with_jitter_and_honours_the_provider():
    assert [delay(failures, 2, None, jitter=1) for failures in (1, 2, 3, 5000)] == [2, 4, 8, 60]
    assert delay(3, 2, None, jitter=0) == 4
    assert (delay(1, 2, 90, jitter=0), delay(1, 2, 90, jitter=1)) == (90, 91)


def test_the_third_same_failure_in_a_row_needs_review_across_invocations(project):
    actions = [run(project, refused(529, "Overloaded")).record["next_action"] for _ in range(3)]
    assert actions == ["retry", "retry", "review"]
    assert len(classes(run(project, refused(529, "Overloaded"), id="other", retry=QUICK))) == 3


def test_a_model_that_refuses_images_is_passed_over_for_the_next(project):
    done = run(project, NO_IMAGES, [("print", result())], model=["mystery", "claude-sonnet-4-5"], retry=QUICK)
    assert [entry["env"]["PRESPAWN_MODEL"] for entry in seen(project, "start")] == ["mystery", "claude-sonnet-4-5"]
    assert done.returncode == 0 and "unsupported-image" in done.record["passed_over"][0]["reason"]


def test_a_model_that_refused_images_is_remembered_until_forgotten(project):
    project.add("good.png")
    run(project, NO_IMAGES, model="mystery")
    task = {"id": "later", "description": "Describe good.png"}
    assert project.check(**task, model="mystery").codes == ["model-no-images"]
    assert project.check(**task, model={"name": "mystery", "input": ["text", "image"]}).returncode == 0
    elsewhere = {"name": "mystery", "endpoint": "http://127.0.0.1:1"}
    assert project.check("--static", **task, model=elsewhere).returncode == 0
    assert run(project, [calls("Read", file_path="good.png")], model="mystery").record["denials"]
    assert "multimodal" in project.cli("models", "show", "mystery").stdout
    project.cli("models", "forget", "mystery")
    assert project.check(**task, model="mystery").returncode == 0


def test_naming_a_model_where_there_was_none_lifts_the_block(project):
    project.add("good.pdf")
    run(project, BAD_PDF, description="Read good.pdf")
    assert "input-rejected-before" in project.check(description="Read good.pdf").codes
    assert project.check(**TASK).returncode == 0


def test_a_blocked_run_does_not_repeat_the_advice_of_an_earlier_one(project):
    run(project, refused(529, "Overloaded"))
    record = run(project, attachments="gone.pdf").record
    assert (record["status"], record["next_action"], len(record["attempts"])) == ("blocked_on_input", None, 1)


@pytest.mark.parametrize("password", ["hunter2", "hunter2/x", "hunter2?x"])
def test_a_lesson_keeps_no_password_and_still_applies(project, password):
    env = {"ANTHROPIC_BASE_URL": f"http://me:{password}@localhost:1/?key=hunter2"}
    project.add("good.png")
    said = "\n".join(json.dumps(line) for _, line in NO_IMAGES[:2])
    project.write("agent", f"#!/bin/sh\necho '{said}'; exit 1", executable=True)
    project.task(description="Read good.png", model={"name": "mystery", "env": env})
    runs = [project.cli("run", "task.yaml", "--agent", "claude", "--", "./agent") for _ in range(2)]
    assert "model-no-images" in runs[1].stderr
    assert b"hunter2" not in Path(os.environ["PRESPAWN_STATE_DIR"], "ledger.sqlite").read_bytes()
