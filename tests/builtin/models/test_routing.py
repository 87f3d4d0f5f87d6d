import pytest

HOSTED = "claude-sonnet-4-5"


@pytest.fixture
def local(serve):
    server = serve({"/v1/models": {"data": [{"id": "qwen3-coder", "owned_by": "vllm"}]}})
    return {"name": "qwen3-coder", "endpoint": f"{server.url}/v1"}


def test_the_first_candidate_that_can_is_chosen(check, local):
    report = check(model=[local, HOSTED])
    assert (report.status, report.model, report.passed_over) == ("ready", "qwen3-coder", ())


@pytest.mark.parametrize(("complexity", "chosen"), [("simple", "qwen3-coder"), ("hard", HOSTED)])
def test_a_candidate_serves_only_its_complexities(check, local, complexity, chosen):
    assert check(model=[{**local, "for": ["simple"]}, HOSTED], complexity=complexity).model == chosen


def test_the_report_says_why_each_earlier_candidate_was_passed_over(project, local, dead_endpoint):
    candidates = [{"name": "gemma3", "endpoint": dead_endpoint}, {**local, "name": "gemma3"}, local, HOSTED]
    result = project.check(model=candidates, attachments=[project.add("good.png").name])
    assert (result.returncode, result.json["model"], result.codes) == (0, HOSTED, [])
    down, absent, blind = (entry["reason"] for entry in result.json["passed_over"])
    assert "connection refused" in down and "does not have gemma3" in absent and "model-no-images" in blind


def test_a_provider_limit_moves_the_task_on(check, pdf):
    assert check(model=[HOSTED, "gemini-2.5-pro"], attachments=[pdf("a.pdf", 700)]).model == "gemini-2.5-pro"


def test_a_warning_does_not_move_the_task_on(project, check, local):
    assert check(model=[local, HOSTED], attachments=[project.add("good.pdf").name]).model == "qwen3-coder"


def test_when_no_candidate_can_take_the_inputs_the_task_is_blocked_not_skipped(project, check, local):
    report = check(model=[local, "glm-5"], attachments=[project.add("good.png").name], when_no_model="skip")
    assert (report.status, [finding.code for finding in report.findings]) == ("blocked_on_input", ["model-no-images"])


@pytest.mark.parametrize(("choice", "status", "exit_code"), [("block", "blocked_on_input", 3), ("skip", "skipped", 4)])
def test_with_no_model_available_nothing_goes_ahead(project, dead_endpoint, choice, status, exit_code):
    result = project.check(description="Do it.", model={"name": "m", "endpoint": dead_endpoint}, when_no_model=choice)
    assert (result.json["status"], result.returncode, result.codes) == (status, exit_code, ["model-unavailable"])


def test_a_server_that_tells_nothing_is_used_with_a_warning(serve, verdict):
    assert verdict(model=[{"name": "glm-5", "endpoint": serve({}).url}, HOSTED]) == [("model-unknown", "warn")]


def test_the_choice_reaches_the_agent(project, local, dead_endpoint):
    candidates = [{"name": "glm-5", "endpoint": dead_endpoint}, {**local, "env": {"WHERE": "here"}}]
    agent = ["sh", "-c", 'echo "$0 $PRESPAWN_MODEL $WHERE"', "{model}"]
    result = project.cli("run", project.task(description="Do it.", model=candidates, agent=agent))
    assert result.stdout == "qwen3-coder qwen3-coder here\n"


def test_a_server_that_dies_in_mid_run_hands_over_to_the_next_candidate(project, serve):
    died = project.root / "died"
    server = serve({"*": lambda handler: handler.reply(502 if died.exists() else 200, {"data": [{"id": "glm-5"}]})})
    agent = ["sh", "-c", 'echo "$0"; [ "$0" != glm-5 ] || { touch died; exit 1; }', "{model}"]
    candidates = [{"name": "glm-5", "endpoint": server.url}, HOSTED]
    task = project.task(description="Do it.", model=candidates, agent=agent, retry={"max_attempts": 2, "backoff": 0})
    result = project.cli("run", task)
    assert (result.returncode, result.stdout.split()) == (0, ["glm-5", HOSTED])
