import pytest
from PIL import Image

CLAUDE = "claude-sonnet-4-5"
BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
TOGETHER = [("request-too-large", "block")]

AGENTS = """
from prespawn import Agent, Limits, Opens, hookimpl

class Careful(Agent):
    name = "careful"

    def opens(self, env):
        limits = Limits(image_side=20_000, image_formats=("png", "jpeg"))
        return Opens(resizes_images=True, pages_pdfs=True, limits=limits)

    @classmethod
    def runs(cls, command):
        return command[0] == "careful"

@hookimpl
def prespawn_agents():
    return Careful
"""


def only(code, severity):
    return [(code, severity)] if severity else []


@pytest.mark.parametrize(
    ("model", "pages", "severity"),
    [
        (CLAUDE, 100, None),
        (CLAUDE, 101, "warn"),
        (CLAUDE, 601, "block"),
        ("claude-haiku-4-5", 101, "block"),
        ("sonnet[1m]", 600, None),
        ("gemini-2.5-pro", 601, None),
        ("gemini-2.5-pro", 1001, "block"),
        ("gpt-5", 1001, None),
    ],
)
def test_pages_block_above_the_most_lenient_figure_and_warn_between(verdict, pdf, model, pages, severity):
    assert verdict(model=model, attachments=[pdf("a.pdf", pages)]) == only("pdf-too-many-pages", severity)


@pytest.mark.parametrize(
    ("model", "width", "height", "severity"),
    [
        (CLAUDE, 8000, 2, None),
        (CLAUDE, 2, 8001, "block"),
        ("gpt-5", 2, 8001, None),
        (CLAUDE, 1200, 1200, "warn"),  # 4.1 MB, which is 5.5 MB of base64
        (BEDROCK, 1200, 1200, "block"),
        (CLAUDE, 1700, 1700, "block"),  # 8.3 MB, which is 11 MB of base64
    ],
)
def test_an_image_is_measured_in_pixels_and_in_base64(verdict, png, model, width, height, severity):
    assert verdict(model=model, attachments=[png("a.png", width, height)]) == only("image-too-large", severity)


@pytest.mark.parametrize(
    ("model", "file", "severity"),
    [
        (CLAUDE, "good.webp", None),
        (CLAUDE, "good.tiff", "block"),
        ("grok-4", "good.webp", "block"),
        ("gemini-2.5-pro", "good.gif", "warn"),
        ("qwen3-vl", "good.bmp", "warn"),
        ({"name": "mistral-small-2506", "provider": "vllm"}, "good.bmp", "warn"),
    ],
)
def test_image_formats_follow_the_provider(project, verdict, model, file, severity):
    project.add(file)
    assert verdict(model=model, attachments=[file]) == only("image-format-unsupported", severity)


def test_each_format_that_is_taken_is_named_once(project, check):
    (finding,) = check(model="gemini-2.5-pro", attachments=[project.add("good.tiff").name]).findings
    assert finding.message.startswith("is in TIFF format; gemini-2.5-pro may take just png, jpeg, webp, heic (")


@pytest.mark.parametrize(
    ("keys", "frames", "severity"),
    [
        ({"model": "gpt-5"}, 2, "block"),
        ({"model": "gpt-5"}, 1, None),
        ({"model": "mistral-medium-latest"}, 2, "block"),
        ({"model": "azure/gpt-5"}, 2, None),
        ({"model": CLAUDE}, 2, None),
        ({"model": "gpt-5", "agent": ["codex", "exec", "{prompt}"]}, 2, "warn"),
        ({"model": "gpt-5", "limits": {"image_formats": ["gif"]}}, 2, None),
    ],
)
def test_some_providers_take_only_still_gifs(project, verdict, keys, frames, severity):
    first, *others = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue")[:frames])
    first.save(project.root / "a.gif", save_all=True, append_images=others)
    assert verdict(attachments=["a.gif"], **keys) == only("image-format-unsupported", severity)


def test_a_pdf_over_a_whole_request_is_reported_once(verdict, pdf):
    files = [pdf("big.pdf", megabytes=25), pdf("small.pdf")]
    assert verdict(model=BEDROCK, attachments=files) == [("file-too-large", "block")]


@pytest.mark.parametrize(
    ("pages", "keys", "expected"),
    [
        (700, {"limits": {"pdf_pages": 800}}, []),
        (3, {"limits": {"pdf_pages": 2}}, [("pdf-too-many-pages", "block")]),
        (700, {"forbid_tool_on_extension": [".pdf"]}, []),
        (1, {"limits": {"file_bytes": 100}}, [("file-too-large", "block")]),
        (1, {"limits": {"file_bytes": 100}, "forbid_tool_on_extension": [".pdf"]}, [("file-too-large", "block")]),
    ],
)
def test_the_task_has_the_last_word(verdict, pdf, pages, keys, expected):
    assert verdict(model=CLAUDE, attachments=[pdf("a.pdf", pages)], **keys) == expected


def test_good_pdfs_can_have_too_many_pages_together(verdict, pdf):
    files = [pdf(f"{n}.pdf", pages=200) for n in range(4)]
    assert verdict(model="sonnet[1m]", attachments=files) == TOGETHER
    assert verdict(model="sonnet[1m]", attachments=files, limits={"request_pages": 800}) == []
    assert verdict(model="sonnet[1m]", attachments=files, forbid_tool_on_extension=[".pdf"]) == []


def test_good_pdfs_can_have_too_many_bytes_together(verdict, pdf):
    files = [pdf(f"{n}.pdf", megabytes=7) for n in range(4)]
    assert verdict(model=BEDROCK, attachments=files) == TOGETHER
    assert verdict(model=CLAUDE, attachments=files) == [("request-too-large", "warn")]


def test_files_that_are_only_in_a_named_folder_are_not_summed(verdict, pdf):
    for n in range(4):
        pdf(f"docs/{n}.pdf", pages=200)
    assert verdict(model="sonnet[1m]", description="Tidy up docs/ a little.") == []


def test_images_are_counted(verdict, png):
    files = [png(f"{n}.png") for n in range(101)]
    assert verdict(model="claude-haiku-4-5", attachments=files) == TOGETHER
    assert verdict(model="claude-haiku-4-5", attachments=files[:100]) == []


def test_openai_caps_pdfs_together_below_the_request(verdict, pdf):
    assert verdict(model="gpt-5", attachments=[pdf(f"{n}.pdf", megabytes=26) for n in range(2)]) == TOGETHER


@pytest.mark.parametrize(("others", "side", "severity"), [(19, 3001, None), (20, 2001, "warn"), (20, 3001, "block")])
def test_among_many_images_each_must_be_smaller(verdict, png, others, side, severity):
    files = [png("wide.png", side, 2), *(png(f"{n}.png") for n in range(others))]
    assert verdict(model=CLAUDE, attachments=files) == only("request-too-large", severity)


def test_an_unknown_model_is_held_to_no_providers_limits(project, verdict):
    model = {"name": "my-finetune", "provider": "bedrock"}
    assert verdict(model=model, attachments=[project.add("good.tiff").name]) == [("model-unknown", "warn")]


def test_an_agent_that_resizes_and_pages_is_held_to_its_own_limits(project, pdf, png):
    project.write("careful_agent.py", AGENTS)
    files = [pdf("long.pdf", 700), png("wide.png", 9000, 2), png("wider.png", 20_001, 2), project.add("good.gif").name]
    result = project.check(model=CLAUDE, attachments=files, agent=["careful"], plugins=["careful_agent"], convert=False)
    assert {finding["path"]: finding["severity"] for finding in result.json["findings"]} == {
        "long.pdf": "warn",
        "wide.png": "warn",
        "wider.png": "block",
        "good.gif": "block",
    }
