import json

from tests.scripting import uses

CATALOG = {"acme": {"models": {"wren-2": {"modalities": {"input": ["text"]}, "limit": {"context": 9000}}}}}
REFUSAL = 'API Error: 400 {"error":{"message":"this model does not support image input"}}'


def show(project, *args):
    return project.cli("models", "show", *args, "--format", "json").json


def test_show_says_what_is_known_and_from_where(project):
    text = project.cli("models", "show", "claude-sonnet-4-5", "--provider", "bedrock").stdout
    for words in ("text, image, pdf", "family (the rules for claude 4.5)", "image_bytes: 3.93 MB", "docs.aws.amazon"):
        assert words in text


def test_show_admits_what_it_does_not_know(project):
    result = project.cli("models", "show", "wren-2")
    assert result.returncode == 0 and "unknown" in result.stdout


def test_show_asks_an_endpoint(project, dead_endpoint):
    assert "connection refused" in show(project, "glm-5", "--endpoint", dead_endpoint)["unavailable"]


def test_update_downloads_a_catalog_that_show_then_uses(project, serve):
    server = serve({"/old": lambda handler: handler.reply(301, b"", Location="/api.json"), "/api.json": CATALOG})
    assert project.cli("models", "update", "--from", f"{server.url}/old").returncode == 0
    known = show(project, "wren-2")
    assert (known["input"], known["source"], known["context_tokens"]) == (["text"], "catalog", 9000)


def test_update_from_a_missing_file_is_a_usage_error(project):
    result = project.cli("models", "update", "--from", "nowhere.json")
    assert result.returncode == 2 and "nowhere.json" in result.stderr and "Traceback" not in result.stderr


def test_a_refusal_is_shown_until_it_is_forgotten(project):
    project.check(id="t", model="gemma3", attachments=[project.add("good.png").name])
    refusal = {"type": "result", "subtype": "success", "is_error": True, "result": REFUSAL}
    project.write("stream", "\n".join(map(json.dumps, [uses("Read", "1", file_path="good.png")[1], refusal])))
    project.cli("classify", "--raw-stream", "stream", "--exit-code", 1, "--id", "t")
    known = show(project, "gemma3")
    assert (known["input"], known["source"], len(known["lessons"])) == (["text"], "learned", 1)
    assert project.cli("models", "forget", "gemma3", "--format", "json").json["forgotten"] == 1
    assert show(project, "gemma3")["source"] == "family"
