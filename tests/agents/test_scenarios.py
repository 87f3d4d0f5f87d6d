"""One table: each scenario against each real client, judged by what the scripted API receives.

docs/reference/agents.md shows where they differ. A cell that cannot hold is left out here and marked there.
"""

import json

import pytest

from tests.agents.clients import ALL, COPILOT, QWEN, all_but
from tests.agents.own_setups import OWN_SETUPS, OWN_WORDS
from tests.agents.stage import ADDENDUM, FORBID, IMAGE_BYTES, PDF_BYTES, PDF_TEXT, refusal

NO_IMAGES = refusal(IMAGE_BYTES.pattern, 400, "invalid_request_error", "mock is not a multimodal model")
NO_ROUTE = refusal(IMAGE_BYTES.pattern, 404, "not_found", "No endpoints found that support image input")
BAD_KEY = refusal(".", 401, "authentication_error", "invalid x-api-key")

each_client = pytest.mark.parametrize("client", ALL)
either_output = pytest.mark.parametrize("stream", [True, False], ids=["stream", "text"])


def as_sent(text):
    return json.dumps(text.rstrip("."))[1:-1]


@each_client
def test_the_addendum_arrives_once_and_the_users_own_setup_is_kept(stage, client):
    stage.script(client.shell("true"))
    run = stage.wrapped(OWN_SETUPS[client.name](stage), enforce="require")
    assert (run.exit_code, run.record["status"]) == (0, "done")
    assert [(request.count(OWN_WORDS), request.count(ADDENDUM)) for request in run.requests[-2:]] == [(1, 1)] * 2
    assert (stage.root / "own-hook-ran").exists()


@each_client
def test_a_forbidden_read_is_denied_and_the_way_forward_is_open(stage, client):
    sidecar = stage.sidecar_of_pdf()
    pdf, png = stage.add("good.pdf"), stage.add("good.png")
    stage.script(client.read_text(pdf), client.read_image(png), client.read_text(sidecar))
    run = stage.wrapped(client.command(), enforce="require", **FORBID)

    assert (run.exit_code, run.record["status"]) == (0, "done")
    assert not PDF_BYTES.search(run.sent)
    assert not IMAGE_BYTES.search(run.sent)
    pdf_denial, png_denial = run.record["denials"]
    assert sidecar in pdf_denial["reason"]
    assert as_sent(pdf_denial["reason"]) in run.last
    assert as_sent(png_denial["reason"]) in run.last
    assert [PDF_TEXT in request for request in run.requests[-2:]] == [False, True]


@pytest.mark.parametrize("client", all_but(COPILOT))  # whose hooks are not shown a result's images
def test_a_screenshot_is_withheld_from_a_text_only_model(stage, client):
    stage.script(client.mcp_tool("take_screenshot"))
    run = stage.wrapped(client.command_with_mcp(stage), model={"input": ["text"]})
    assert (run.record["status"], run.codes) == ("done", ["input-dropped"])
    assert not IMAGE_BYTES.search(run.sent)
    assert "The login page is open." in run.last
    assert "Image withheld" in run.last


@each_client
def test_a_loop_is_warned_of_at_the_second_failure_and_stopped_at_the_third(stage, client):
    stage.script(*[client.shell(stage.failing_build("absent"))] * 4)
    run = stage.wrapped(client.command(stream=False))
    assert (run.exit_code, run.record["failure_class"], stage.builds_run) == (1, "agent-loop", 3)
    assert run.last.count(as_sent(run.record["attempts"][-1]["warnings"][0])) == 1


@either_output
@each_client
def test_a_401_is_classed(stage, client, stream):
    stage.script(rules=[BAD_KEY])
    run = stage.wrapped(client.command(stream=stream))
    assert (run.exit_code, run.record["failure_class"]) == (1, "api-error-auth")


@either_output
@each_client
def test_refused_media_is_recovered_from(stage, client, stream):
    earlier_work, look = client.shell("echo axo''lotl"), client.read_image(stage.add("good.png"))
    command = client.command(stream=stream)
    rule = NO_ROUTE if client is QWEN else NO_IMAGES  # after a 400, Qwen Code itself asks again without the media
    if client is COPILOT:  # with a provider of one's own it sends no tool's image, so an earlier prompt brings one
        stage.script(earlier_work)
        stage.alone(client.command("--attachment", "good.png"))
        stage.script(look, rules=[rule])
        command.append("--continue")
    else:
        stage.script(earlier_work, look, look, rules=[rule])
    run = stage.wrapped(command)

    assert (run.exit_code, run.record["status"]) == (0, "done")
    failed, resumed = run.record["attempts"]
    assert failed["failure_class"] == "api-error-unsupported-image"
    assert resumed["resumed"]
    assert len(resumed["denials"]) == 1
    assert "axolotl" in run.last
    assert run.last.count(ADDENDUM) == 1
