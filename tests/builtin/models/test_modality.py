import pytest

import prespawn
from tests.builtin.convert import inbox

CLAUDE = "claude-sonnet-4-5"
NO_IMAGES = [("model-no-images", "block")]
UNKNOWN = [("model-unknown", "warn")]
AS_TEXT = [("pdf-read-as-text", "warn")]


@pytest.mark.parametrize(
    ("model", "file", "forbidden", "expected"),
    [
        ("glm-5", "good.png", [], NO_IMAGES),
        ("glm-5", "good.png", [".png"], []),
        ("glm-4.5v", "good.png", [], []),
        ({"name": "glm-5", "input": ["text", "image"]}, "good.png", [], []),
        ({"name": CLAUDE, "input": ["text"]}, "good.png", [], NO_IMAGES),
        ("my-finetune", "good.tiff", [], UNKNOWN),
        ("glm-5", "good.pdf", [], AS_TEXT),
        ("glm-4.5v", "good.pdf", [], AS_TEXT),
        ("glm-5", "good.pdf", [".pdf"], []),
        ("glm-5", "scanned.pdf", [], [("model-no-documents", "block")]),
        ("glm-5", "scanned.pdf", [".pdf"], [("pdf-no-text", "warn")]),
        (CLAUDE, "scanned.pdf", [], []),
        ("us.amazon.nova-pro-v1:0", "scanned.pdf", [], []),
        ("us.amazon.nova-micro-v1:0", "scanned.pdf", [], [("model-no-documents", "block")]),
        ("mistral-medium-latest", "scanned.pdf", [], []),
        ({"name": "mistral-medium-3.1", "provider": "mistral"}, "scanned.pdf", [], []),
        ({"name": "mistral-small-2506", "provider": "vllm"}, "good.pdf", [], AS_TEXT),
        ("mistral-small3.2:24b", "good.pdf", [], AS_TEXT),
        ("mistral.pixtral-large-2502-v1:0", "good.pdf", [], AS_TEXT),
        ("glm-5", "good.xlsx", [], []),
        ("openrouter/z-ai/glm-5", "scanned.pdf", [], []),
        ({"name": "glm-5", "provider": "openrouter"}, "good.png", [], NO_IMAGES),
    ],
)
def test_what_a_model_is_shown(project, verdict, model, file, forbidden, expected):
    project.add(file)
    assert verdict(model=model, attachments=[file], forbid_tool_on_extension=forbidden) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("sonnet", []),
        ("opus[1m]", []),
        ({"name": "sonnet", "provider": "bedrock"}, []),
        ({"name": "sonnet", "provider": "zai"}, UNKNOWN),
        ({"name": "sonnet", "endpoint": "http://127.0.0.1:1/v1"}, UNKNOWN),
        ({"name": "sonnet", "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}, UNKNOWN),
        ({"name": CLAUDE, "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}, []),
        ({"name": CLAUDE, "provider": "ollama"}, UNKNOWN),
        ("default", UNKNOWN),
    ],
)
def test_a_name_counts_only_where_it_can_mean_that_model(project, model, expected):
    task = project.task(model=model, attachments=[project.add("good.png").name])
    findings = prespawn.check(task, static=True).findings
    assert [(finding.code, finding.severity) for finding in findings] == expected


@pytest.mark.parametrize(
    ("flags", "environment", "expected"),
    [
        ([], {}, []),
        (["--model", "glm-5"], {}, NO_IMAGES),
        (["--model", "sonnet"], {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}, UNKNOWN),
        (["--model", "sonnet"], {"ANTHROPIC_DEFAULT_SONNET_MODEL": "glm-5"}, NO_IMAGES),
    ],
)
def test_with_no_model_in_the_task_the_agents_own_counts(project, verdict, monkeypatch, flags, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    agent = ["claude", "-p", "{prompt}", *flags]  # a check reads the command and never starts it
    assert verdict(agent=agent, attachments=[project.add("good.png").name]) == expected


def test_the_fix_for_an_image_is_a_line_that_lifts_the_block(project, check):
    project.add("good.png", "Chart.PNG")
    (finding,) = check(model="glm-5", attachments=["Chart.PNG"]).findings
    assert "`forbid_tool_on_extension: [.png]`" in finding.fix
    assert check(model="glm-5", attachments=["Chart.PNG"], forbid_tool_on_extension=[".png"]).status == "ready"


def test_scan_judges_against_a_model_only_when_given_one(project, pdf):
    files = [project.add("good.tiff").name, project.add("scanned.pdf").name, pdf("long.pdf", pages=700)]
    assert project.scan(*files).codes == []
    assert sorted(project.scan(*files, "--model", "glm-5").codes) == [
        "model-no-documents",
        "model-no-images",
        "pdf-read-as-text",
    ]


@pytest.mark.parametrize(
    ("model", "codes"),
    [
        ("kimi-k2.5", []),
        ("qwen3.5-plus", []),
        ("gpt-6.3-astra", []),
        ("gpt-5.5", ["model-no-video"]),
        ("glm-5", ["model-no-video"]),
    ],
)
def test_a_model_that_sees_is_not_taken_to_refuse_video(project, check, model, codes):
    project.write("a.mp4", inbox.video())
    assert [finding.code for finding in check(model=model, attachments=["a.mp4"]).findings] == codes


@pytest.mark.parametrize("model", ["glm-5.4", "zai-glm-5.4"])
def test_glm_takes_images_from_5_4(project, verdict, model):
    assert verdict(model=model, attachments=[project.add("good.png").name]) == []
