"""Media with no file: in what a tool returns, and in a request."""

import base64
import copy
import json
import textwrap

import pytest

from prespawn import Guard, NotReady
from tests.project import FIXTURES

CLAUDE = "claude-sonnet-4-5"
PDF_TEXT = "Revenue rose by twelve percent"
pytestmark = pytest.mark.usefixtures("project")


def raw(name):
    return (FIXTURES / "files" / name).read_bytes()


def encoded(name):
    return base64.b64encode(raw(name)).decode()


def type_of(name):
    return "application/pdf" if name.endswith(".pdf") else "image/png"


def url(name):
    return f"data:{type_of(name)};base64,{encoded(name)}"


def anthropic(name):
    source = {"type": "base64", "media_type": type_of(name), "data": encoded(name)}
    return {"type": "document" if name.endswith(".pdf") else "image", "source": source}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def inline(name):
    return {"inlineData": {"mime_type": type_of(name), "data": base64.urlsafe_b64encode(raw(name)).decode()}}


REQUESTS = {
    "messages": lambda name: {"messages": [user({"type": "tool_result", "content": [anthropic(name)]})]},
    "chat": lambda name: {"messages": [user({"type": "image_url", "image_url": {"url": url(name)}})]},
    "chat-file": lambda name: {"messages": [user({"type": "file", "file": {"file_data": url(name)}})]},
    "responses": lambda name: {"input": [user({"type": "input_file", "file_data": url(name)})]},
    "gemini": lambda name: {"contents": [{"role": "user", "parts": [inline(name)]}]},
    "gemini-result": lambda name: {"contents": [{"parts": [{"functionResponse": {"parts": [inline(name)]}}]}]},
    "langchain": lambda name: [user({"type": "file", "base64": encoded(name), "mime_type": type_of(name)})],
    "converse": lambda name: [user({"document" if ".pdf" in name else "image": {"source": {"bytes": raw(name)}}})],
}
RESULTS = {
    "mcp": lambda name: {"content": [{"type": "image", "mimeType": "image/png", "data": encoded(name)}]},
    "resource": lambda name: [{"type": "resource", "resource": {"mimeType": "image/png", "blob": encoded(name)}}],
    "own-keys": lambda name: {"pages": [{"shot": anthropic(name)}]},
    "printed": lambda name: {"stdout": f"Saved.\n{url(name)}\nDone."},
    "read": lambda name: {"type": "image", "file": {"base64": encoded(name), "type": "image/png"}},
    "notebook": lambda name: {"outputs": [{"image": {"image_data": encoded(name), "media_type": "image/png"}}]},
    "bytes": raw,
}


def codes(guard):
    return [finding.code for finding in guard.record.findings]


@pytest.mark.parametrize("shape", REQUESTS)
def test_a_request_keeps_its_fit_media_and_loses_the_rest(shape):
    build = REQUESTS[shape]
    with Guard(model=CLAUDE) as guard:
        for name in ("good.png", "good.pdf"):
            request = build(name)
            assert guard.screen(request) is request
        for name, code in (("truncated.png", "image-"), ("web-page.pdf", "file-type-mismatch")):
            request = build(name)
            screened = guard.screen(request)
            assert "withheld" in str(screened) and code in str(screened) and len(str(screened)) < 600
            assert request == build(name) and guard.screen(build(name)) == screened
    assert codes(guard) == ["input-dropped"] * 2 and guard.record.status == "done"


@pytest.mark.parametrize("shape", RESULTS)
def test_a_result_keeps_its_fit_media_and_loses_the_rest(shape):
    with Guard(model=CLAUDE) as guard:
        output = RESULTS[shape]("good.png")
        assert guard.after_tool("shoot", {}, output).output is output
        assert "Image withheld" in str(guard.after_tool("shoot", {}, RESULTS[shape]("truncated.png")).output)
    with Guard(model_input="text") as guard:
        assert "takes no images" in str(guard.after_tool("shoot", {}, output).output)
    assert "Image from shoot was kept from the model" in guard.record.findings[0].message


def test_the_rest_of_a_result_is_kept():
    text, fit = {"type": "text", "text": "The page is open."}, anthropic("good.png")
    with Guard(model=CLAUDE) as guard:
        blocks = guard.after_tool("shoot", {}, [text, anthropic("truncated.png"), fit]).output
        printed = guard.after_tool("bash", "shoot", f"a {url('truncated.png')} b").output
    assert blocks[0] is text and blocks[1]["type"] == "text" and blocks[2] is fit
    assert printed.startswith("a [Image withheld") and printed.endswith("] b")


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("bash", {"command": "cat a.css"}, f'a {{ background: url({url("good.png")}) }} <img src="{url("good.png")}">'),
        ("read_file", {"path": "icons.txt"}, url("good.png")),
        ("list", {}, [{"type": "file", "name": "a.pdf", "url": "https://example.com/a.pdf"}, {"image": {"id": 1}}]),
        ("sql", {}, {"type": "document", "data": "row", "blob": b"\0\1"}),
    ],
    ids=["source-text", "a-file-that-is-read", "listing", "own-data"],
)
def test_what_only_looks_like_media_is_left_alone(tool, arguments, output):
    with Guard(model_input="text") as guard:
        assert guard.after_tool(tool, arguments, output).output is output


def test_a_pdf_becomes_its_text_for_a_model_that_the_request_names_in_the_same_words_in_every_run():
    request = {"model": "local", "messages": [user(anthropic("good.pdf"))]}
    texts = []
    for cache in ("one", "two"):
        with Guard({"model": [CLAUDE, {"name": "local", "input": ["text"]}]}, cache_dir=cache) as guard:
            assert guard.screen(request, model=CLAUDE) is request
            texts.append(guard.screen(request)["messages"][0]["content"][0]["text"])
    assert PDF_TEXT in texts[0] and "local takes no PDFs" in texts[0] and texts[0] == texts[1]


def test_a_long_text_is_cut_and_says_where_the_rest_is(monkeypatch):
    monkeypatch.setattr("prespawn.preflight.stand_ins.MOST_CHARACTERS", 10)
    with Guard({"forbid_tool_on_extension": [".pdf"]}) as guard:
        text = guard.screen([user(anthropic("good.pdf"))])[0]["content"][0]["text"]
    with open(text.rpartition("is in ")[2][:-1]) as whole:
        assert PDF_TEXT not in text and PDF_TEXT in whole.read()


def test_a_wrong_media_type_is_corrected():
    with Guard(model=CLAUDE) as guard:
        (block,) = guard.screen([user(anthropic("good.jpg"))])[0]["content"]
    assert block["source"] == {"type": "base64", "media_type": "image/jpeg", "data": encoded("good.jpg")}
    assert codes(guard) == ["input-converted"]


@pytest.mark.parametrize("shape", ["messages", "chat", "responses", "gemini", "gemini-result", "langchain"])
def test_with_convert_a_copy_goes_in_the_same_shape(shape):
    task = {"convert": True, "limits": {"image_side": 16}}
    with Guard(task, model=CLAUDE) as guard:
        screened = guard.screen(REQUESTS[shape]("good.png"))
        assert "Image converted" in str(screened) and "iVBOR" in str(screened)
        assert guard.screen(screened) is screened  # so the copy is fit
        assert guard.note_refusal(screened, 400, refusal("Could not process image"))
        assert "iVBOR" not in str(guard.screen(REQUESTS[shape]("good.png")))
    assert codes(guard) == ["input-converted", "input-dropped"]


@pytest.mark.parametrize(
    ("shape", "kind"), [("messages", "image"), ("chat-file", "image_url"), ("responses", "input_image")]
)
def test_a_scan_becomes_pictures_for_a_model_that_takes_no_pdfs(shape, kind):
    with Guard({"convert": True}, model_input="text,image") as guard:
        screened = guard.screen(REQUESTS[shape]("scanned.pdf"))
        assert f"'type': '{kind}'" in str(screened) and "application/pdf" not in str(screened)
        assert guard.screen(screened) is screened


def test_data_that_is_not_base64_is_withheld():
    block = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "é"}}
    with Guard() as guard:
        assert "not valid base64" in str(guard.screen([user(block)]))


def test_raised_to_block_nothing_is_sent():
    guard = Guard({"severity": {"input-dropped": "block"}})
    with pytest.raises(NotReady, match="input-dropped"), guard:
        guard.screen([user(anthropic("truncated.png"))])
    assert guard.record.status == "blocked_on_input" and "input-dropped" in codes(guard)


def test_observing_changes_nothing():
    request = [user(anthropic("truncated.png"))]
    with Guard({"enforce": "observe"}, model=CLAUDE) as guard:
        assert guard.screen(request) is request
        assert guard.after_tool("shoot", {}, request).output is request
    assert "would have been kept from the model" in guard.record.findings[0].message


def thinking(signature):
    return {
        "role": "assistant",
        "content": [{"type": "thinking", "signature": signature}, {"type": "text", "text": "a"}],
    }


def refusal(message):
    return json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).encode()


def test_only_new_media_is_blamed_for_a_refusal_and_it_is_remembered(project):
    project.add("good.gif")
    gif = {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": encoded("good.gif")}}
    history = [user(anthropic("good.png"))]
    with Guard(model=CLAUDE) as guard:
        guard.screen(history)
        history += [thinking("one"), user(gif, anthropic("good.pdf"))]
        assert guard.screen(history) is history
        assert not guard.note_refusal(history, 400, refusal("max_tokens: must be positive"))
        assert guard.note_refusal(history, 400, refusal("Could not process image"))
        history.append(thinking("two"))
        screened = guard.screen(copy.deepcopy(history))
        assert guard.before_tool("read_file", {"path": "good.gif"}).denied
    assert "the provider refused it" in screened[2]["content"][0].pop("text")
    assert screened == [*history[:2], user({"type": "text"}, anthropic("good.pdf")), history[3]]


def test_thinking_that_was_signed_with_refused_media_goes_and_later_thinking_stays():
    history = [user(anthropic("good.pdf")), thinking("old"), user({"type": "text", "text": "Go on."})]
    with Guard(model=CLAUDE) as guard:
        assert guard.note_refusal(guard.screen(history), 400, refusal("Could not process PDF"))
        sent = json.dumps(guard.screen([*history, thinking("new")]))
    assert PDF_TEXT in sent and '"old"' not in sent and '"new"' in sent


def test_a_models_lack_of_images_is_remembered_for_that_model_and_for_later_runs():
    request = {"model": "local", "messages": [user(anthropic("good.png"))]}
    with Guard(model=CLAUDE) as guard:
        assert guard.note_refusal(guard.screen(request), 400, refusal("local is not a multimodal model"))
        assert "takes no images" in str(guard.screen(request))
        assert guard.screen(request, model=CLAUDE) is request
    with Guard() as guard:
        assert "takes no images" in str(guard.screen(request))


def test_only_an_unfit_screenshot_turns_a_computer_call_into_a_function_call():
    def history(name):
        output = {"type": "computer_screenshot", "image_url": url(name)}
        call = {"type": "computer_call", "call_id": name, "action": {"type": "screenshot"}}
        return [call, {"type": "computer_call_output", "call_id": name, "output": output}]

    with Guard() as guard:
        screened = guard.screen(history("good.png") + history("truncated.png"))
    assert screened[:2] == history("good.png")
    assert [item["type"] for item in screened[2:]] == ["function_call", "function_call_output"]


def test_pydantic_ais_files_are_screened():
    messages = pytest.importorskip("pydantic_ai.messages")
    fit, unfit = (messages.BinaryContent(raw(name), media_type="image/png") for name in ("good.png", "truncated.png"))
    with Guard() as guard:
        kept, note = guard.after_tool("shoot", {}, [fit, unfit]).output
        (request,) = guard.screen([messages.ModelRequest([messages.UserPromptPart([fit, unfit])])])
    assert kept is fit and "withheld" in note and request.parts[0].content == [fit, note]


PLUGIN = """
from prespawn import Replacement, hookimpl

@hookimpl
def prespawn_post_tool_use(call, output):
    if call.tool == "crash":
        raise KeyError("oops")
    return Replacement([block for block in output if block != "secret"])
"""


def test_a_plugins_replacement_is_screened_too_and_its_crash_withholds_the_result(project):
    project.write("redact.py", PLUGIN)
    with Guard({"plugins": ["redact.py"]}, model=CLAUDE) as guard:
        (note,) = guard.after_tool("shoot", {}, ["secret", anthropic("truncated.png")]).output
        withheld = guard.after_tool("crash", {}, ["secret"]).output
    assert "withheld" in note["text"] and "crashed" in withheld and "secret" not in withheld
    assert codes(guard) == ["input-dropped", "check-crashed"]


@pytest.mark.parametrize("width", [64, 76])
def test_a_printed_url_in_several_lines_is_one_image(width):
    lines = "\n".join(textwrap.wrap(encoded("good.png"), width))
    printed = f"data:image/png;base64,{lines}\nSaved\n"
    with Guard(model=CLAUDE) as guard:
        assert guard.after_tool("bash", {"command": "./shoot"}, printed).output == printed
    with Guard(model_input="text") as guard:
        note, rest = guard.after_tool("bash", {"command": "./shoot"}, printed).output.split("\n", 1)
    assert (note.startswith("[Image withheld"), rest) == (True, "Saved\n")
