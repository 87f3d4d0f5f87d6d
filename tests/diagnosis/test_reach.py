"""How each input reached the model, and the verdict that follows, with the same calls through every door."""

import base64
import json
import zipfile
from email.message import EmailMessage

import pytest

import prespawn
from prespawn import Guard
from tests.scripting import agent, calls, gets, result, run, uses

INIT = ("print", {"type": "system", "subtype": "init", "session_id": "s", "claude_code_version": "2"})
NOT_GRANTED = "Claude requested permissions to read from q3.pdf, but you haven't granted it yet."
SUMMARISE = {"description": "Summarise q3.pdf", "model": "claude-sonnet-5"}


@pytest.fixture(autouse=True)
def files(project):
    project.add("good.pdf", "q3.pdf")
    project.add("good.png", "a.png")
    project.add("good.jpg", "b.jpg")


def use(tool, output="ok", *, failed=False, **arguments):
    call_id = f"{tool}{arguments}{output}"
    return [uses(tool, call_id, **arguments), gets(call_id, output, failed)]


def read(path, output="ok", *, failed=False):
    return use("Read", output, failed=failed, file_path=str(path))


def shell(command):
    return use("Bash", command=command)


def dropped(media):
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": f"API Error: {media} was removed"}]}
    fields = {"error": "invalid_request", "api_error": "media_removed", "api_error_params": {"media": media}}
    return [("print", {"type": "assistant", "message": message, **fields})]


def verdict(record):
    return record["failure_class"], [file["reached"] for file in record["files"]]


def by_run(project, steps, **keys):
    return run(project, [INIT, *steps, ("print", result())], **SUMMARISE | keys).record


def by_classify(project, steps, **keys):
    prespawn.check(project.task(**SUMMARISE | keys))
    lines = [json.dumps(line) for _, line in (INIT, *steps, ("print", result()))]
    prespawn.classify(project.write("agent.out", "\n".join(lines)), 0, id="task")
    return project.cli("show", "task", "--format", "json").json


TWO_IMAGES = {"description": "Compare a.png and b.jpg"}
CASES = {
    "read": (read("q3.pdf"), {}, None, ["original"]),
    "no call": ([], {}, "input-not-read", ["no"]),
    "only writes": (
        [*shell("ls"), *use("Write", file_path="s.md", content="q3.pdf: flat")],
        {},
        "input-not-read",
        ["no"],
    ),
    "a command": (shell("python3 extract.py"), {}, None, ["unknown"]),
    "an unknown tool": (use("mcp__docs__ask", question="What?"), {}, None, ["unknown"]),
    "a sub-agent whose calls are not shown": (use("Agent", prompt="Do it"), {}, None, ["unknown"]),
    "its raw bytes": (shell("cat q3.pdf"), {}, None, ["unknown"]),
    "a path in a container": (read("/app/in/q3.pdf"), {}, None, ["original"]),
    "a read that fails": (read("q3.pdf", "It is too large", failed=True), {}, "input-not-read", ["no"]),
    "refused": (read("q3.pdf", NOT_GRANTED, failed=True), {}, "agent-setup", ["no"]),
    "refused after other work": (
        [*shell("make"), *read("q3.pdf", NOT_GRANTED, failed=True)],
        {},
        "agent-setup",
        ["no"],
    ),
    "refused, then a command": ([*read("q3.pdf", NOT_GRANTED, failed=True), *shell("make")], {}, None, ["unknown"]),
    "a refused converter": (
        use("Bash", "This command requires approval", failed=True, command="pdftotext q3.pdf -"),
        {},
        "agent-setup",
        ["no"],
    ),
    "dropped": ([*read("q3.pdf"), *dropped("document")], {}, "api-error-400-document", ["no"]),
    "its pages dropped": ([*read("q3.pdf"), *dropped("image")], {}, "api-error-400-image", ["no"]),
    "dropped, then converted": (
        [*read("q3.pdf"), *dropped("document"), *shell("pdftotext q3.pdf -")],
        {},
        None,
        ["unknown"],
    ),
    "dropped, then taken": ([*read("q3.pdf"), *dropped("document"), *read("q3.pdf", "again")], {}, None, ["original"]),
    "another file dropped": ([*read("q3.pdf"), *read("a.png"), *dropped("image")], {}, None, ["original"]),
    "a screenshot dropped": (
        [*read("a.png"), *use("mcp__browser__screenshot"), *dropped("image")],
        {"description": "Describe a.png"},
        None,
        ["original"],
    ),
    "one of two": (read("a.png"), TWO_IMAGES, None, ["original", "no"]),
    "one of two dropped": (
        [*read("a.png"), *read("b.jpg"), *dropped("image")],
        TWO_IMAGES,
        "api-error-400-image",
        ["original", "no"],
    ),
    "allowed": ([], {"severity": {"input-not-read": "warn"}}, None, ["no"]),
    "only mentioned": ([], {"description": "Add a.png to the header."}, None, ["no"]),
    "only moved, and refused": (
        [*read("a.png"), *dropped("image")],
        {"description": "Add a.png to the header."},
        None,
        ["no"],
    ),
    "moved and described": (
        [*read("a.png"), *dropped("image")],
        {"description": "Add a.png to the header, and describe it."},
        "api-error-400-image",
        ["no"],
    ),
    "for a program to read": ([], {"description": "Change the loader to read q3.pdf instead."}, None, ["no"]),
    "dropped, then other work": (
        [*shell("file q3.pdf"), *read("q3.pdf"), *dropped("document"), *shell("wc -l s.md && git commit -am Sum")],
        {},
        "api-error-400-document",
        ["no"],
    ),
    "only measured": (shell("stat q3.pdf"), {}, None, ["unknown"]),
    "a converter that is not installed": (
        use("Bash", "Exit code 127\nbash: pdftotext: command not found", failed=True, command="pdftotext q3.pdf -"),
        {},
        "input-not-read",
        ["no"],
    ),
    "fetched by its title": (use("read_document", filename="q3"), {}, None, ["unknown"]),
    "given to a tool that writes": (use("create_summary", inputs=["q3.pdf"], path="s.md"), {}, None, ["unknown"]),
    "searched through a converter": (shell("rg --pre pdftotext revenue"), {}, None, ["unknown"]),
    "attached": ([], {"description": "Do it.", "attachments": ["a.png"]}, "input-not-read", ["no"]),
    "moved": (use("move_file", source="q3.pdf", destination="old/x.pdf"), {}, None, ["unknown"]),
    "sent with the prompt": ([], {"description": "Describe @a.png"}, None, ["unknown"]),
    "only for tools": ([], {"description": "Describe a.png", "forbid_tool_on_extension": [".png"]}, None, ["no"]),
}


@pytest.mark.parametrize("door", [by_run, by_classify])
@pytest.mark.parametrize("case", CASES)
def test_the_verdict(project, door, case):
    steps, keys, failure_class, reached = CASES[case]
    assert verdict(door(project, steps, **keys)) == (failure_class, reached)


def test_the_same_bytes_under_another_name_are_the_input(project):
    project.add("good.pdf", "q3 (1).pdf")
    assert verdict(by_run(project, read("q3 (1).pdf"))) == (None, ["original"])


def test_a_warning_names_the_inputs_that_were_left(project):
    findings = by_run(project, read("a.png"), **TWO_IMAGES)["findings"]
    assert [(each["severity"], each["code"], each["path"]) for each in findings] == [
        ("warn", "input-not-read", "b.jpg")
    ]


def test_the_files_of_a_folder_that_is_only_named_fail_nothing(project):
    project.add("good.pdf", "scans/a.pdf")
    steps = [*read("scans/a.pdf"), *dropped("document")]
    assert verdict(by_run(project, steps, description="Tidy up scans/")) == (None, ["no"])


@pytest.mark.parametrize("door", [by_run, by_classify])
def test_text_and_copies_stand_for_their_file(project, door):
    project.add("good.tiff", "scan.tiff")
    keys = {"description": "Summarise q3.pdf and scan.tiff", "forbid_tool_on_extension": [".pdf"], "convert": True}
    pdf, scan = prespawn.check(project.task(**SUMMARISE | keys)).files
    assert (pdf.reached, scan.reached) == (None, None)
    steps = [*shell(f"cat {pdf.sidecar}"), *read(scan.copies[0])]
    assert verdict(door(project, steps, **keys)) == (None, ["text", "copy"])


def test_calls_that_cannot_be_seen_prove_nothing(project):
    assert verdict(run(project, [("print", "Revenue rose.")], **SUMMARISE).record) == (None, ["unknown"])
    assert verdict(run(project, [("print", result())], **SUMMARISE).record) == (None, ["unknown"])


def test_an_agent_that_asks_the_gate_shows_its_calls(project):
    assert verdict(run(project, [calls("glob", pattern="*")], **SUMMARISE).record) == ("input-not-read", ["no"])


def test_what_is_piped_in_may_be_the_file(project):
    record = run(project, [INIT, ("print", result())], stdin="Revenue rose.", **SUMMARISE).record
    assert verdict(record) == (None, ["unknown"])


def test_a_text_that_is_pasted_into_the_prompt_needs_no_read(project):
    project.write("notes.txt", "Revenue rose\nby twelve percent.\n")
    keys = {"attachments": ["notes.txt"]}
    assert verdict(by_run(project, [], description="Translate it.", **keys)) == ("input-not-read", ["no"])
    pasted = "Translate it:\nRevenue rose\nby twelve percent."
    assert verdict(by_run(project, [], description=pasted, **keys)) == (None, ["unknown"])


@pytest.mark.parametrize("flags", [["--continue"], ["--resume", "abc"], ["--append-system-prompt-file", "q3.pdf"]])
def test_a_model_may_have_been_given_the_file_in_another_way(project, flags):
    lines = "\n".join(json.dumps(line) for _, line in (INIT, ("print", result())))
    client = project.write("bin/claude", f"#!/bin/sh\ncat <<'END'\n{lines}\nEND\n", executable=True)
    task = project.task(**SUMMARISE)
    assert prespawn.run(task, [client, "-p", "{prompt}"], stdin=b"").failure_class == "input-not-read"
    assert prespawn.run(task, [client, "-p", "{prompt}", *flags], stdin=b"").status == "done"


@pytest.mark.parametrize(
    ("session", "steps", "expected"),
    [("s", [], "original"), ("new", read("notes.md"), "unknown"), ("new", [], "no")],
)
def test_an_earlier_attempts_read_counts_only_if_this_one_can_know_of_it(project, session, steps, expected):
    first = [INIT, *read("q3.pdf"), ("print", result("API Error: 529 Overloaded", 529)), ("exit", 1)]
    second = [("print", INIT[1] | {"session_id": session}), *steps, ("print", result())]
    task = project.task(**SUMMARISE, retry={"max_attempts": 2, "backoff": 0})
    record = prespawn.run(task, agent(first, second), stdin=b"")
    assert [attempt.inputs[0].reached for attempt in record.attempts] == ["original", expected]


def request_with(*blocks, **keys):
    return {"model": "claude-sonnet-5", "messages": [{"role": "user", "content": list(blocks)}], **keys}


def block_of(project, name, kind, media_type):
    data = base64.b64encode((project.root / name).read_bytes()).decode()
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def guarded(work, **keys):
    with Guard(SUMMARISE | keys) as guard:
        work(guard)
    return guard.record.failure_class, [file.reached for file in guard.record.files]


def test_a_guard_goes_by_the_calls_that_it_is_told_of():
    assert guarded(lambda guard: None) == (None, ["unknown"])
    assert guarded(lambda guard: guard.after_tool("write_file", {"path": "a.md"}, "ok")) == (None, ["unknown"])
    assert guarded(lambda guard: guard.before_tool("read_file", {"path": "q3.pdf"})) == (None, ["unknown"])
    assert guarded(lambda guard: guard.after_tool("read_file", {"path": "q3.pdf"}, "text")) == (None, ["original"])
    denied = guarded(lambda guard: guard.before_tool("read", {"path": "q3.pdf"}), forbid_tool_on_extension=[".pdf"])
    assert denied == ("input-not-read", ["no"])


def test_a_guard_goes_by_the_requests_that_it_screens(project):
    prompt = {"type": "text", "text": "Summarise q3.pdf"}
    pdf = block_of(project, "q3.pdf", "document", "application/pdf")
    uploaded = {"type": "container_upload", "file_id": "file_01"}
    assert guarded(lambda guard: guard.screen(request_with(prompt))) == ("input-not-read", ["no"])
    assert guarded(lambda guard: guard.screen(request_with(prompt, pdf))) == (None, ["original"])
    assert guarded(lambda guard: guard.screen(request_with(pdf)), forbid_tool_on_extension=[".pdf"]) == (None, ["text"])
    assert guarded(lambda guard: guard.screen(request_with(prompt, system="Revenue rose."))) == (None, ["unknown"])
    assert guarded(lambda guard: guard.screen(request_with(prompt, uploaded))) == (None, ["unknown"])
    assert guarded(lambda guard: guard.screen(request_with(prompt)["messages"])) == (None, ["unknown"])


def test_a_guard_spares_the_tasks_own_image(project):
    own, other = block_of(project, "a.png", "image", "image/png"), block_of(project, "b.jpg", "image", "image/jpeg")

    def refuse(guard):
        request = guard.screen(request_with(own, other))
        assert guard.note_refusal(request, 400, "Could not process image")
        assert [block["type"] for block in guard.screen(request)["messages"][0]["content"]] == ["image", "text"]

    def refuse_twice(guard):
        refuse(guard)
        assert not guard.note_refusal(guard.screen(request_with(own, other)), 400, "Could not process image")

    assert guarded(refuse, description="Describe a.png") == (None, ["original"])
    assert guarded(refuse_twice, description="Describe a.png") == ("api-error-400-image", ["no"])


def test_a_guard_gives_the_text_of_a_document_that_was_refused(project):
    request = request_with(block_of(project, "q3.pdf", "document", "application/pdf"))

    def refuse(guard):
        assert guard.note_refusal(guard.screen(request), 400, "Could not process PDF")
        guard.screen(request)

    assert guarded(refuse) == (None, ["text"])


@pytest.fixture
def containers(project):
    with zipfile.ZipFile(project.root / "all.zip", "w") as archive:
        archive.write(project.root / "q3.pdf", "in/q3.pdf")
        archive.write(project.root / "a.png", "a.png")
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "accounts@example.com", "Figures"
    mail.set_content("They are attached.")
    mail.add_attachment((project.root / "q3.pdf").read_bytes(), "application", "pdf", filename="q3.pdf")
    (project.root / "figures.eml").write_bytes(bytes(mail))


@pytest.mark.parametrize(
    ("container", "opened", "then", "failure_class", "reached", "unread"),
    [
        ("all.zip", [1, 2], [], None, ["copy", "original", "original"], []),
        ("all.zip", [0, 1], [], None, ["text", "original", "no"], ["all.zip/a.png"]),
        ("all.zip", [], shell("unzip all.zip"), None, ["unknown"] * 3, []),
        ("all.zip", [], [], "input-not-read", ["no"] * 3, ["all.zip", "all.zip/in/q3.pdf", "all.zip/a.png"]),
        ("figures.eml", [0, 1], [], None, ["text", "original"], []),
        ("figures.eml", [0], [], None, ["text", "no"], ["figures.eml/q3.pdf"]),
        ("figures.eml", [1], [], None, ["unknown", "original"], []),
        ("figures.eml", [0, 1], dropped("document"), "api-error-400-document", ["text", "no"], []),
    ],
)
@pytest.mark.parametrize("door", [by_run, by_classify])
@pytest.mark.usefixtures("containers")
def test_members_are_read_where_they_lie(project, door, container, opened, then, failure_class, reached, unread):
    keys = SUMMARISE | {"description": f"Summarise {container}"}
    places = [file.sidecar or file.copies[0] for file in prespawn.check(project.task(**keys)).files]
    record = door(project, [*(step for number in opened for step in read(places[number])), *then], **keys)
    assert verdict(record) == (failure_class, reached)
    assert [each["path"] for each in record["findings"] if each["code"] == "input-not-read"] == unread


@pytest.mark.parametrize(
    ("description", "steps", "expected"),
    [
        ("Summarise notes.md", read("notes.md"), (None, ["original"])),
        ("Summarise notes.md", shell("cat notes.md"), (None, ["original"])),
        ("Summarise notes.md", use("Grep", pattern="."), (None, ["unknown"])),
        ("Summarise notes.md", [], ("input-not-read", ["no"])),
        ("Describe the design in notes.md", shell("cat > notes.md <<EOF\nLayers.\nEOF"), (None, ["unknown"])),
        ("Fix the typo in notes.md", read("docs/notes.md", "No such file", failed=True), (None, ["no"])),
    ],
)
def test_a_file_of_plain_text(project, description, steps, expected):
    project.write("notes.md", "Sales were flat.")
    assert verdict(by_run(project, steps, description=description)) == expected
