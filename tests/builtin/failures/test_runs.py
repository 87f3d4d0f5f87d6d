import pytest

from prespawn import ApiError, Finished

FAILED = Finished(ok=False)
OVERLOADED = ApiError(message="Overloaded", status=529)
RETRYING = ApiError(message="Slow down", status=429, fatal=False)
WARNING = ApiError(message="Model metadata for `acme-1` not found", fatal=False)


def test_last_fatal_error_decides(classify):
    failure = classify(errors=(OVERLOADED, ApiError(message="Could not process PDF"), RETRYING), finished=FAILED)
    assert (failure.failure_class, failure.evidence) == ("api-error-400-document", "Could not process PDF")


def test_run_that_recovered_is_a_success(classify):
    assert classify(exit_code=0, errors=(OVERLOADED,), finished=Finished(ok=True)) is None


@pytest.mark.parametrize("finished", [FAILED, None])
def test_fatal_error_fails_a_run_that_exits_0(classify, finished):
    assert classify(exit_code=0, errors=(OVERLOADED,), finished=finished).failure_class == "api-error-5xx-transient"


def test_reported_failure_with_exit_0_and_no_error_is_still_a_failure(classify):
    assert classify(exit_code=0, finished=FAILED).failure_class == "agent-exit-nonzero"


def test_out_of_rounds(classify):
    assert classify(finished=Finished(ok=False, out_of_rounds=True)).failure_class == "agent-max-rounds"


def test_stream_that_died_while_retrying_has_the_class_of_that_error(classify):
    assert classify(errors=(RETRYING, WARNING)).failure_class == "api-error-429-rate-limit"
    assert classify(exit_code=0, errors=(RETRYING,)) is None


def test_warning_explains_nothing(classify):
    assert classify(errors=(WARNING,)) is None


@pytest.mark.parametrize(
    "message",
    [
        "panicked at src/main.rs:500",
        "MCP server docs: connection refused",
        "could not read image a.png: No such file or directory",
        "Permission denied (os error 13)",
        "JavaScript heap out of memory",
        "Error loading config.toml: invalid value for model_reasoning_effort",
    ],
)
def test_clients_own_failure_is_no_api_error(classify, message):
    failure = classify(errors=(RETRYING, ApiError(message=message)), finished=FAILED)
    assert (failure.failure_class, failure.evidence) == ("agent-exit-nonzero", message)


def test_exit_124_is_a_timeout_whatever_the_agent_was_retrying(classify):
    failure = classify(exit_code=124, errors=(RETRYING,))
    assert failure.failure_class == "agent-hard-timeout"
    assert "Slow down" in failure.evidence


def test_exit_137_is_a_timeout_only_with_word_of_a_deadline(classify):
    assert classify("Working\nKilled\n", exit_code=137) is None
    failure = classify("Working\n", "timeout: sending signal KILL to command 'claude'\n", exit_code=137)
    assert failure.failure_class == "agent-hard-timeout"


@pytest.mark.parametrize(
    ("exit_code", "expected"),
    [(144, "4xx-other"), (145, "auth"), (173, "429-rate-limit"), (244, "5xx-transient"), (17, "5xx-transient")],
)
def test_an_exit_code_is_a_status_only_if_the_adapter_says_so(classify, exit_code, expected):
    errors = (ApiError(message="no comment"),)
    failure = classify(exit_code=exit_code, agent="gemini", errors=errors, exits_with_status=True)
    assert failure.failure_class == f"api-error-{expected}"
    assert classify("[API Error: no comment]", exit_code=exit_code).failure_class == f"api-error-{expected}"
    assert classify(exit_code=exit_code, agent="codex", errors=errors).failure_class == "agent-exit-nonzero"


def test_wait_that_came_with_the_event_outranks_the_message(classify):
    error = ApiError(message="try again in 5s", status=429, retry_after=20)
    assert classify(errors=(error,)).retry_after == 20


def test_stderr_is_read_when_the_events_say_nothing(classify):
    events = '{"type":"user","result":"API Error: 400 Could not process PDF"}\n'
    assert classify(events, agent="claude") is None
    assert classify(events, "API Error: 401 no\n", agent="claude").failure_class == "api-error-auth"


SUCCEEDED = Finished(ok=True)
NO_CREDENTIALS = "Error: AI_APICallError: No auth credentials found\n"


@pytest.mark.parametrize(
    ("stdout", "stderr", "expected"),
    [
        ("", NO_CREDENTIALS, "api-error-auth"),
        ("\n", f"Starting\n{NO_CREDENTIALS}    at call (cli.js:1:2)\nTokens: 0\n", "api-error-auth"),
        ("The summary is ready.\n", NO_CREDENTIALS, None),
        ("", "API Error: 529 Overloaded\nWrote summary.md\n", None),
        ("", "API Error: 529 Overloaded, retrying in 2s\n", None),
        ("", "error: pathspec 'a' did not match any file\n", None),
        ("", "", None),
    ],
)
def test_exit_0_with_only_an_error_on_stderr(classify, stdout, stderr, expected):
    failure = classify(stdout, stderr, exit_code=0)
    assert (failure and failure.failure_class) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("[API Error: 401 Incorrect API key provided]", "api-error-auth"),
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~43 min.", "api-error-429-rate-limit"),
        ("The log has [API Error: 401 Incorrect API key provided] twice.", None),
        ("[API Error: 401 Incorrect API key provided]\n\nThat line comes from an old key.", None),
        ("", "agent-no-answer"),
        (None, None),
    ],
)
def test_reported_success_is_judged_by_its_answer(classify, answer, expected):
    failure = classify("{}", exit_code=0, agent="claude", finished=SUCCEEDED, answer=answer, expects_answer=True)
    assert (failure and failure.failure_class) == expected


def test_only_a_known_client_must_answer(classify):
    assert classify("", "", exit_code=0) is None
    assert classify("Done.\n", "", exit_code=0, expects_answer=True) is None
    assert classify("", "", exit_code=0, expects_answer=True, answer="Said to a hook.") is None
    failure = classify("", "permission requested; auto-rejecting\n", exit_code=0, expects_answer=True)
    assert failure.failure_class == "agent-no-answer"
    assert "auto-rejecting" in failure.evidence


def test_missing_answer_takes_the_class_of_the_error_before_it(classify):
    failure = classify("{}", exit_code=0, agent="claude", errors=(RETRYING,), expects_answer=True)
    assert failure.failure_class == "api-error-429-rate-limit"


def test_success_and_then_exit_1_says_so(classify):
    failure = classify(finished=SUCCEEDED, answer="Done.")
    assert failure.failure_class == "agent-exit-nonzero"
    assert "reported success" in failure.hint


def test_a_known_time_of_reset_outranks_words_about_money(classify):
    for wait, expected in ((7200, "retry"), (2, "fix-setup")):
        error = ApiError(message="You are out of usage credits", retry_after=wait)
        assert classify(errors=(error,)).next_action == expected


def test_a_timeout_takes_its_next_action_from_the_error_that_was_being_retried(classify):
    assert classify(exit_code=124, errors=(RETRYING,)).next_action == "retry"
    assert classify(exit_code=124, errors=(WARNING,)).next_action == "review"


@pytest.mark.parametrize(
    ("has_replied", "new_media", "expected"),
    [(True, {"image"}, "unsupported-image"), (True, set(), "model-not-found"), (False, {"image"}, "model-not-found")],
)
def test_a_missing_model_that_answered_until_an_image_came(classify, has_replied, new_media, expected):
    errors = (ApiError(message="There's an issue with the selected model", status=404),)
    failure = classify(errors=errors, has_replied=has_replied, new_media=frozenset(new_media))
    assert failure.failure_class == f"api-error-{expected}"


@pytest.mark.parametrize(("has_replied", "expected"), [(False, "switch-model"), (True, "review"), (None, "review")])
def test_an_overflow_on_the_first_request_calls_for_another_model(classify, has_replied, expected):
    assert classify(errors=(ApiError(message="Prompt is too long"),), has_replied=has_replied).next_action == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I will write it.\n<tool_call>\n<function=write></function>\n</tool_call>", "agent-no-answer"),
        ("Write it like this:\n```\n<tool_call></tool_call>\n```", None),
    ],
)
def test_a_tool_call_written_as_text_is_no_answer(classify, answer, expected):
    failure = classify("{}", exit_code=0, agent="opencode", finished=SUCCEEDED, answer=answer)
    assert (failure and failure.failure_class) == expected


def test_a_client_that_never_started_gives_its_own_reason(classify):
    failure = classify("", "Not in a trusted directory.\n", exit_code=55, has_started=False)
    assert (failure.failure_class, failure.next_action) == (
        "agent-setup",
        "fix-setup",
    ) and "trusted" in failure.evidence
    assert classify("", "Not in a trusted directory.\n", has_started=True) is None
    assert classify("", "Killed\n", exit_code=137, has_started=False) is None
    assert classify("", "Error\n\ndatabase is locked\n", has_started=False, expects_answer=True).next_action == "retry"
