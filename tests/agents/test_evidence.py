"""With real clients, `done` means that the model got its inputs and finished its turn. Each failure has a control."""

import json
import re
import subprocess

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, CODEX_DEFAULT, COPILOT, GEMINI, OPENCODE, PI, QWEN, call
from tests.agents.stage import IMAGE_BYTES, PDF_TEXT, refusal

main_clients = pytest.mark.parametrize(
    "client", [CLAUDE, CODEX, CODEX_DEFAULT, GEMINI], ids=["claude", "codex", "codex-default", "gemini"]
)
each_mode = pytest.mark.parametrize("stream", [True, False], ids=["stream", "text"])

PNG, JPEG = "iVBORw0KGgo", "/9j/"
DESCRIBE = {"description": "Describe good.png"}


def refusing(media):
    return [refusal(media, 400, "invalid_request_error", "Could not process image")]


def verdict(run):
    return run.record["failure_class"], [file["reached"] for file in run.record["files"]]


@main_clients
@each_mode
def test_an_input_that_the_provider_refuses_fails_the_run(stage, client, stream):
    look = client.read_image(stage.add("good.png"))
    stage.script(look)
    assert verdict(stage.wrapped(client.command(stream=stream), **DESCRIBE)) == (None, ["original"])
    stage.script(look, rules=refusing(PNG))
    run = stage.wrapped(client.command(stream=stream), **DESCRIBE)
    assert verdict(run) == ("api-error-400-image", ["no"])
    assert (run.record["refused_file"], len(run.record["attempts"])) == ("good.png", 2)


@each_mode
def test_an_image_that_qwen_code_drops_in_silence_fails_the_run(stage, stream):
    stage.script(QWEN.read_image(stage.add("good.png")))
    assert verdict(stage.wrapped(QWEN.command(stream=stream), **DESCRIBE)) == (None, ["original"])
    stage.script(QWEN.read_image(stage.add("good.png")), rules=refusing(PNG) + refusing(JPEG))
    assert verdict(stage.wrapped(QWEN.command(stream=stream), **DESCRIBE)) == ("api-error-400-image", ["no"])


@each_mode
def test_a_pdf_that_claude_drops_fails_the_run_unless_it_gets_the_text(stage, stream):
    no_pdfs = refusal("JVBERi0", 400, "invalid_request_error", "Could not process PDF")
    read, task = CLAUDE.read_text(stage.add("good.pdf")), {"description": "Summarise good.pdf"}
    stage.script(read, CLAUDE.shell("pdftotext good.pdf -"), rules=[no_pdfs])
    run = stage.wrapped(CLAUDE.command(stream=stream), **task)
    assert (verdict(run), run.codes) == ((None, ["unknown"]), ["input-dropped"])
    stage.script(read, CLAUDE.shell("echo Flat. > summary.md"), rules=[no_pdfs])
    assert verdict(stage.wrapped(CLAUDE.command(stream=stream), **task)) == ("api-error-400-document", ["no"])


@pytest.mark.parametrize("client", [CLAUDE, CODEX, CODEX_DEFAULT, GEMINI, PI])
def test_recovery_spares_the_tasks_own_image(stage, client):
    own, other = client.read_image(stage.add("good.png")), client.read_image(stage.add("good.jpg"))
    stage.script(own, other, rules=[refusal(JPEG, 400, "invalid_request_error", "The image is too small")])
    run = stage.wrapped(client.command(), **DESCRIBE)
    assert verdict(run) == (None, ["original"])
    assert PNG in run.last and JPEG not in run.last


def test_an_image_that_recovery_cannot_spare_must_be_read_again(stage):
    own, other = OPENCODE.read_image(stage.add("good.png")), OPENCODE.read_image(stage.add("good.jpg"))
    stage.script(own, other, own, rules=refusing(JPEG))
    run = stage.wrapped(OPENCODE.command(), **DESCRIBE)
    assert verdict(run) == (None, ["original"]) and "read it again" in run.last
    stage.script(own, other, rules=refusing(JPEG))
    assert verdict(stage.wrapped(OPENCODE.command(), **DESCRIBE)) == ("api-error-400-image", ["no"])


@pytest.mark.parametrize(
    ("client", "words", "description"),
    [(CODEX, ["-i", "good.png"], "What is this?"), (PI, ["@good.png"], "What is this?"), (CLAUDE, [], "See @good.png")],
)
def test_an_image_that_goes_with_the_prompt_is_an_input(stage, client, words, description):
    stage.add("good.png")
    assert verdict(stage.wrapped(client.command(*words), description=description)) == (None, ["original"])
    stage.script(rules=refusing(PNG))
    assert verdict(stage.wrapped(client.command(*words), description=description)) == ("api-error-400-image", ["no"])


@main_clients
def test_a_denied_input_needs_something_read_in_its_place(stage, client):
    sidecar, task = stage.sidecar_of_pdf(), {"description": "Summarise good.pdf", "forbid_tool_on_extension": [".pdf"]}
    read = client.read_text(stage.root / "good.pdf")
    stage.script(read, client.read_text(sidecar))
    run = stage.wrapped(client.command(), **task)
    assert verdict(run) == (None, ["text"]) and PDF_TEXT in run.last and not run.record["warnings"]
    stage.script(read)
    run = stage.wrapped(client.command(), **task)
    assert verdict(run) == ("input-not-read", ["no"]) and not run.record["warnings"]


@pytest.mark.parametrize("client", [CLAUDE, CODEX, CODEX_DEFAULT, GEMINI, OPENCODE, COPILOT, QWEN])
def test_an_input_that_the_clients_own_permissions_refuse_is_a_fault_of_setup(stage, client):
    outside = stage.add("good.png", "../outside/good.png").resolve()
    command = client.command()
    if client.name == "codex":
        rules = f'permissions.p.filesystem={{":root"="read","{outside.parent}"="none"}}'
        command = [word for word in command if word not in ("-s", "danger-full-access")]
        command += ["-c", 'default_permissions="p"', "-c", rules]
    stage.script(client.read_image(outside))
    run = stage.wrapped(command, attachments=[str(outside)])
    assert (verdict(run), run.record["next_action"]) == (("agent-setup", ["no"]), "fix-setup")
    stage.script(client.read_image(stage.add("good.png")))
    assert verdict(stage.wrapped(command, attachments=["good.png"])) == (None, ["original"])


@pytest.mark.parametrize("client", [*ALL, CODEX_DEFAULT])
@each_mode
def test_a_run_in_which_no_call_could_open_the_input_fails(stage, client, stream):
    stage.add("good.png")
    stage.script(client.shell("ls && echo A cat. > summary.md"))
    run = stage.wrapped(client.command(stream=stream), outputs=["summary.md"], **DESCRIBE)
    assert verdict(run) == ("input-not-read", ["no"]) and not IMAGE_BYTES.search(run.sent)
    mention = "Add good.png to the list in summary.md"
    assert verdict(stage.wrapped(client.command(stream=stream), description=mention))[0] is None


@main_clients
def test_inputs_that_are_left_while_others_are_read_are_named(stage, client):
    task = {"description": "Compare good.png and good.jpg"}
    first, second = client.read_image(stage.add("good.png")), client.read_image(stage.add("good.jpg"))
    stage.script(first)
    run = stage.wrapped(client.command(), **task)
    assert verdict(run) == (None, ["original", "no"])
    assert re.search(r"warn +good.jpg +input-not-read", run.stderr)
    stage.script(first, second)
    run = stage.wrapped(client.command(), **task)
    assert verdict(run) == (None, ["original", "original"]) and "input-not-read" not in run.codes


@main_clients
def test_a_command_may_have_read_it(stage, client):
    stage.add("good.png")
    stage.write("look.py", "print(len(open('good.png', 'rb').read()))")
    stage.script(client.shell("python3 look.py"))
    assert verdict(stage.wrapped(client.command(), **DESCRIBE)) == (None, ["unknown"])


@pytest.mark.parametrize(("client", "flags"), [(CLAUDE, "--bare"), (CODEX, "--disable hooks")])
def test_with_no_hooks_and_no_stream_the_calls_cannot_be_seen(stage, client, flags):
    stage.add("good.png")
    assert verdict(stage.wrapped(client.command(*flags.split(), stream=False), **DESCRIBE)) == (None, ["unknown"])


@pytest.mark.parametrize("client", [CLAUDE, GEMINI, OPENCODE])
def test_a_sub_agents_read_counts(stage, client):
    stage.script(*client.delegate("Look at it."), client.read_image(stage.add("good.png")))
    assert verdict(stage.wrapped(client.command(), **DESCRIBE)) == (None, ["original"])


@pytest.mark.parametrize("client", [CLAUDE, CODEX, GEMINI, PI])
def test_classify_goes_by_the_stream(stage, client):
    notes = stage.write("notes.txt", "Revenue rose.")
    stage.task(description="Do it.", attachments=["notes.txt"])
    for turns, expected in (([], "input-not-read"), ([client.read_text(notes)], "none")):
        stage.prespawn("check", "task.yaml")
        stage.script(*turns)
        stage.write("agent.out", stage.alone(client.command()).stdout)
        classified = stage.prespawn("classify", "--id", "task", "--raw-stream", "agent.out", "--exit-code", "0")
        assert classified.stdout.strip() == expected


@pytest.mark.parametrize("client", ALL)
def test_the_record_has_the_answer_and_the_tokens(stage, client):
    stage.script(client.shell("echo hello"))
    (attempt,) = stage.wrapped(client.command()).record["attempts"]
    tokens = None if client is COPILOT else {"input": 200, "output": 20}
    assert (attempt["answer"], attempt["tokens"], attempt["warnings"]) == ("All done.", tokens, [])


@pytest.mark.parametrize("client", [CLAUDE, CODEX, OPENCODE, PI])
@each_mode
def test_an_answer_that_is_cut_off_is_unfinished(stage, client, stream):
    stage.replies({"text": "The first change is that the", "stop": "length"})
    assert stage.wrapped(client.command(stream=stream)).record["failure_class"] == "agent-unfinished"


@each_mode
def test_a_background_job_is_waited_for_and_fails_the_run_only_if_it_is_cut_short(stage, stream):
    stage.script(call("Bash", command="sleep 25; echo Notes > notes.md", run_in_background=True))
    assert stage.wrapped(CLAUDE.command(stream=stream), idle_timeout=15, outputs=["notes.md"]).exit_code == 0
    record = stage.wrapped(CLAUDE.command(stream=stream), timeout=15).record
    assert record["failure_class"] == "agent-unfinished" and "sleep 25" in record["evidence"]


@each_mode
def test_a_prompt_that_a_hook_blocks_took_no_turn(stage, stream):
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo out of order >&2; exit 2"}]}]}
    record = stage.wrapped(CLAUDE.command("--settings", json.dumps({"hooks": hooks}), stream=stream)).record
    assert record["failure_class"] == "agent-setup" and "out of order" in record["evidence"]


def test_a_skill_that_runs_in_a_fork_took_a_turn(stage):
    stage.write(".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy\ncontext: fork\n---\nDo it.")
    assert stage.wrapped(CLAUDE.command(), description="/tidy").record["status"] == "done"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("gemini -p {prompt} -o stream-json", "trusted"),
        ("claude -p {prompt} --no-such-flag", "unknown option"),
        ("codex exec {prompt} --json -s no-such-mode", "no-such-mode"),
    ],
)
def test_a_refusal_to_start_has_the_clients_own_reason(stage, command, reason):
    run = stage.wrapped(command.split())
    assert (run.record["failure_class"], run.codes) == ("agent-setup", [])
    assert reason in run.record["evidence"]


def test_trouble_that_the_client_survives_is_a_warning(stage):
    stage.script(call("Write", file_path=str(stage.root / "notes.md"), content="Notes"))
    command = CLAUDE.command("--mcp-config", json.dumps({"mcpServers": {"tickets": {"command": "false"}}}))
    record = stage.wrapped(command).record
    server, permission = record["warnings"]
    assert record["status"] == "done" and "tickets" in server and "Write" in permission


@pytest.mark.parametrize(
    ("command", "write"),
    [
        (CLAUDE.command(), call("Write", file_path="notes.md", content="Notes")),
        (
            ["codex", "exec", "{prompt}", "-m", "gpt-5.5", "--json", "-s", "read-only"],
            CODEX.shell("echo Notes > notes.md"),
        ),
        (
            ["gemini", "-p", "{prompt}", "-m", "gemini-2.5-pro", "--skip-trust", "-o", "stream-json"],
            call("write_file", file_path="notes.md", content="Notes"),
        ),
    ],
    ids=["claude", "codex", "gemini"],
)
def test_a_permission_that_costs_an_output_is_a_fault_of_setup(stage, command, write):
    stage.script(write)
    assert stage.wrapped(command, outputs=["notes.md"]).record["failure_class"] == "agent-setup"


@pytest.mark.parametrize(("client", "flags"), [(CLAUDE, ["--worktree", "w"]), (CODEX, ["--worktree"])])
def test_inputs_and_outputs_are_followed_into_a_worktree(stage, client, flags):
    stage.add("good.png")
    stage.write("summary.md", "From last week.")
    commit = "git add . && git -c user.name=test -c user.email=test@example.com commit -qm Start"
    subprocess.run(commit, shell=True, cwd=stage.root, check=True)
    stage.script(client.read_image("good.png"))
    run = stage.wrapped(client.command(*flags), outputs=["summary.md"], **DESCRIBE)
    assert verdict(run) == ("deliverable-missing", ["original"])
    stage.script(client.read_image("good.png"), client.shell("echo A cat. > summary.md"))
    assert verdict(stage.wrapped(client.command(*flags), outputs=["summary.md"], **DESCRIBE)) == (None, ["original"])


@pytest.mark.parametrize(
    ("keys", "expected"), [({"max_rounds": 3, "loop_guard": {"threshold": 0}}, "agent-max-rounds"), ({}, "agent-loop")]
)
def test_scripts_of_codex_that_make_no_call_count_as_rounds_and_as_calls(stage, keys, expected):
    stage.replies({"calls": [{"name": "exec", "input": "text(oops"}]})
    assert stage.wrapped(CODEX_DEFAULT.command(), timeout=60, **keys).record["failure_class"] == expected


def test_a_script_and_the_calls_in_it_are_one_round(stage):
    stage.script(*(CODEX_DEFAULT.shell(f"echo {number}") for number in range(3)))
    assert stage.wrapped(CODEX_DEFAULT.command(), max_rounds=3).record["status"] == "done"


def test_a_missing_model_after_an_image_is_a_refusal_of_images(stage):
    no_route = refusal(PNG, 404, "not_found", "No endpoints found that support image input")
    stage.script(CLAUDE.read_image(stage.add("good.png")), rules=[no_route])
    attempts = stage.wrapped(CLAUDE.command()).record["attempts"]
    assert [attempt["failure_class"] for attempt in attempts] == ["api-error-unsupported-image", None]


@main_clients
def test_an_overflow_calls_for_another_model_only_on_the_first_request(stage, client):
    message = "request (8497 tokens) exceeds the available context size (1024 tokens)"
    for pattern, expected in ((".", "switch-model"), ("axolotl", "review")):
        stage.script(client.shell("echo axo''lotl"), rules=[refusal(pattern, 400, "invalid_request_error", message)])
        record = stage.wrapped(client.command()).record
        assert (record["failure_class"], record["next_action"]) == ("api-error-context-length", expected)


def test_a_client_that_reconnects_without_end_is_stalled_by_the_network(stage):
    command = CODEX.command("-c", 'model_providers.mock.base_url="http://127.0.0.1:9/v1"')
    record = stage.wrapped(command, idle_timeout=15, timeout=120).record
    assert (record["failure_class"], record["next_action"]) == ("agent-stalled", "retry")
    assert "network" in record["evidence"]
