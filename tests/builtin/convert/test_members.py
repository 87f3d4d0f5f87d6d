"""Zips, mails and documents that hold other files."""

import io
import json
import os
import re
from pathlib import Path

import pikepdf
import pptx
import pytest
from PIL import Image

import prespawn
from prespawn_builtin.inputs import faults
from tests.builtin.convert import inbox

MARCH = inbox.pdf(["The invoice for March"])
CUT = inbox.fixture("truncated.pdf")
CHART = inbox.saved(inbox.noise((90, 60)), "PNG")
CONTAINERS = {
    "in.zip": inbox.zipped,
    "in.eml": lambda files: inbox.mail(files).as_bytes(),
    "in.msg": inbox.outlook_mail,
}
each_container = pytest.mark.parametrize("name", CONTAINERS)


def by_path(report):
    return {file.path: file for file in report.files}


def verdicts(report):
    return [(finding.path, finding.code, finding.severity) for finding in report.findings]


def listed(file):
    """Where a container's sidecar says that its members are."""
    lines = re.findall(r'(?m)^- (".*") \(.*\): (.*)$', Path(file.sidecar).read_text())
    return {json.loads(name): place for name, place in lines}


def named(project, name, data, **keys):
    project.write(name, data)
    return prespawn.check({"description": f"Summarise {name}", "model": "claude-haiku-4-5", **keys})


@each_container
def test_members_are_written_out_and_reported_below_their_container(project, name):
    report = named(project, name, CONTAINERS[name]({"march.pdf": MARCH, "notes.txt": b"Paid"}))
    files = by_path(report)
    assert (list(files), report.findings) == ([name, f"{name}/march.pdf", f"{name}/notes.txt"], ())
    march = files[f"{name}/march.pdf"]
    assert (march.container, march.pages, Path(march.copies[0]).read_bytes()) == (name, 1, MARCH)
    assert listed(files[name])["march.pdf"] == march.copies[0]
    assert files[name].sidecar in report.addendum and march.copies[0] in report.addendum


@each_container
def test_a_member_is_presented_as_any_file_is(checked, name):
    task = checked(
        {name: CONTAINERS[name]({"march.pdf": MARCH, "a.heic": inbox.HEIC.read_bytes()})}, agent="codex exec"
    )
    files = by_path(task.report)
    march = files[f"{name}/march.pdf"]
    assert Path(march.sidecar).read_text().startswith("Text of march.pdf, 1 page.")
    assert march.sidecar in task.shell(f"cat {march.copies[0]}")
    assert Image.open(files[f"{name}/a.heic"].copies[0]).format == "JPEG"


@pytest.mark.parametrize(("name", "severity"), [("in.zip", "warn"), ("in.eml", "block"), ("in.msg", "block")])
def test_a_broken_member_blocks_unless_its_zip_is_only_named(project, checked, name, severity):
    data, path = CONTAINERS[name]({"cut.pdf": CUT}), f"{name}/cut.pdf"
    assert verdicts(named(project, name, data)) == [(path, "pdf-truncated", severity)]
    assert verdicts(checked({name: data}).report) == [(path, "pdf-truncated", "block")]
    assert checked({name: data}, ignore_inputs=[path]).codes == []
    assert verdicts(named(project, name, data, references="warn")) == [(path, "pdf-truncated", "warn")]


def locked_zip():
    data = bytearray(inbox.zipped({"a.txt": "x"}))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


def with_wrong_checksum(text):
    data = bytearray(inbox.zipped({"a.txt": text}))
    data[data.index(b"PK\1\2") + 16] ^= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (inbox.zipped({"march.pdf": MARCH})[:300], "archive-malformed"),
        (with_wrong_checksum("short"), "archive-malformed"),
        (with_wrong_checksum("x" * 100_000), "archive-malformed"),
        (locked_zip(), "archive-encrypted"),
        (inbox.zipped({f"{number}.txt": "x" for number in range(faults.MAX_MEMBERS + 1)}), "file-too-large"),
        (inbox.fixture("web-page.pdf"), "file-type-mismatch"),
    ],
    ids=["cut", "checksum", "checksum of much", "locked", "many", "web page"],
)
def test_a_bad_zip_blocks_when_attached_or_scanned_and_warns_when_named(project, checked, data, code):
    assert verdicts(named(project, "a.zip", data)) == [("a.zip", code, "warn")]
    assert verdicts(checked({"a.zip": data}).report) == [("a.zip", code, "block")]
    assert verdicts(prespawn.scan("a.zip")) == [("a.zip", code, "block")]


def test_a_bomb_is_refused_by_its_declared_size(checked):
    data = bytearray(inbox.zipped({"zeros.txt": "0"}))
    at = data.index(b"PK\1\2") + 24
    data[at : at + 4] = (3 * 1024**3).to_bytes(4, "little")
    task = checked({"a.zip": bytes(data)})
    assert (task.codes, task.file.sidecar) == (["file-too-large"], None)


def test_archives_inside_one_are_not_opened_past_the_limit_on_all(checked):
    inner = inbox.zipped({f"{number}.txt": "x" for number in range(2000)})
    task = checked({"a.zip": inbox.zipped({f"{number}.zip": inner for number in range(3)})})
    assert (verdicts(task.report), len(task.report.files)) == ([("a.zip", "file-too-large", "block")], 4)


def test_containers_are_opened_four_deep(checked):
    data = inbox.zipped({"a.eml": inbox.mail({"b.zip": inbox.zipped({"a.docx": inbox.report_with(CHART)})}).as_bytes()})
    task = checked({"a.zip": data})
    assert (task.codes, task.report.files[-1].path) == ([], "a.zip/a.eml/b.zip/a.docx/word/media/image1.png")
    for _ in range(2):
        data = inbox.zipped({"a.zip": data})
    assert verdicts(checked({"a.zip": data}).report) == [("a.zip/a.zip/a.zip/a.eml/b.zip", "file-too-large", "block")]


def test_a_members_name_decides_nothing(checked, project):
    names = ["../../up.txt", "/etc/root.txt", "..\\win.txt", "a\nb $(x).txt", "up.txt", "x." + "y" * 300]
    task = checked({"a.zip": inbox.zipped({name: str(number) for number, name in enumerate(names)})})
    container, *members = task.report.files
    assert [Path(file.copies[0]).read_text() for file in members] == list("012345")
    assert {os.path.dirname(file.copies[0]) for file in members} == {os.path.dirname(container.sidecar)}
    assert all(re.fullmatch(r"a-zip-\w+-file-\d(\.txt)?", Path(file.copies[0]).name) for file in members)
    assert [file.path for file in members[:3]] == ["a.zip/up.txt", "a.zip/etc/root.txt", "a.zip/win.txt"]
    assert "\nb $(x)" not in task.report.addendum and os.listdir(project.root) == ["a.zip"]


def test_a_zip_as_macos_saves_it(checked):
    data = inbox.zipped(
        {"in/": "", "in/MXXrz.pdf": MARCH, "__MACOSX/in/._a.pdf": "x", ".DS_Store": "x", "in/__init__.py": ""}
    )
    task = checked({"a.zip": data.replace(b"MXXrz", "März".encode())})
    assert (list(by_path(task.report)), task.codes) == (["a.zip", "a.zip/in/März.pdf"], [])


def test_a_rule_against_reading_holds_for_members(checked):
    data = inbox.zipped({"march.pdf": MARCH, "keys.txt": "secret", "go.sum": "secret", "fake.md": MARCH})
    task = checked({"a.zip": data}, forbid_tool_on_extension=[".pdf", ".txt", "go.sum"])
    container = task.report.files[0]
    places = listed(container)
    assert places.pop("go.sum") == "the task forbids reading it"
    assert all("may not be read" in task.read(place) for place in places.values())
    assert task.read(container.sidecar) is None


def test_a_member_of_no_known_kind_warns_and_never_blocks(checked):
    task = checked({"a.eml": inbox.mail({"plan.dwg": b"AC\0", "rows.db": b"SQL\0"}).as_bytes()}, agent="claude")
    assert verdicts(task.report) == [("a.eml/plan.dwg", "agent-cannot-read", "warn")]


def test_a_container_that_the_agent_comes_upon_is_opened_then(checked, project):
    task = checked({}, description="Tidy up")
    project.write("found.zip", inbox.zipped({"march.pdf": MARCH}))
    sidecar = task.read("found.zip").split('"')[-2]
    assert Path(Path(sidecar).read_text().split()[-1]).read_bytes() == MARCH


def test_nothing_is_taken_out_of_a_container_that_the_client_would_not_read(checked, project):
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(./hr/**)"]}}))
    project.write("hr/pay.eml", inbox.mail({"march.pdf": MARCH}).as_bytes())
    task = checked({}, description="Tidy hr/", agent="claude")
    assert (task.file.path, task.file.sidecar) == ("hr/pay.eml", None)


@pytest.mark.parametrize("name", ["in.eml", "in.msg"])
def test_a_mails_text_has_its_headers_and_its_body(checked, name):
    text = checked({name: CONTAINERS[name]({})}).text
    assert all(words in text for words in ("shop@example.com", "office@example.com", "Subject: Größe der", "by Friday"))


def test_an_attached_mail_is_opened_too(checked):
    outer = inbox.mail()
    outer.add_attachment(inbox.mail({"march.pdf": MARCH}, body="The first letter"))
    files = by_path(checked({"a.eml": outer.as_bytes()}).report)
    assert Path(files["a.eml/attachment-1.eml/march.pdf"].copies[0]).read_bytes() == MARCH
    files = by_path(checked({"a.msg": inbox.outlook_mail({"Earlier": "The first letter"})}).report)
    assert "The first letter" in Path(files["a.msg/Earlier.eml"].sidecar).read_text()


def test_a_mail_in_html_keeps_its_table_and_its_logo_blocks_nothing(checked):
    message = inbox.mail(body="View online")
    rows = "<tr><td>Rent</td><td>500 &euro;</td></tr><tr><td>Gas</td><td>70</td></tr>"
    message.add_alternative(
        f'<style>p {{}}</style><img src="cid:logo"><p>Now due:<table>{rows}</table>', subtype="html"
    )
    message.get_body(("html",)).add_related(CHART, "image", "png", cid="<logo>")
    task = checked({"a.eml": message.as_bytes().replace(b"\n", b"\r\n")}, model="glm-5")
    assert task.codes == [] and "Now due:\nRent | 500 € |\nGas | 70 |" in task.text


@pytest.mark.parametrize("name", ["in.eml", "in.msg"])
def test_a_mail_that_is_cut_short_blocks(checked, name):
    data = CONTAINERS[name]({"notes.txt": b"line\n" * 600})
    assert checked({name: data[: len(data) * 2 // 3]}).codes == ["mail-malformed"]


def test_text_under_a_mails_extension_can_be_read(checked):
    task = checked({"Pose.msg": b"float64 x\n" * 99, "a.eml": inbox.mail(body="x\n" * 600).as_bytes()}, agent="claude")
    assert (task.codes, task.read("Pose.msg"), task.shell("cat Pose.msg a.eml")) == ([], None, None)


def test_a_documents_picture_can_be_viewed_and_blocks_nothing(checked):
    task = checked({"a.docx": inbox.report_with(CHART)}, agent="claude")
    document, picture = task.report.files
    assert (task.codes, Path(picture.copies[0]).read_bytes()) == ([], CHART)
    assert picture.copies[0] in task.report.addendum and task.read(picture.copies[0]) is None
    assert listed(document) == {"word/media/image1.png": picture.copies[0]}
    assert checked({"a.docx": inbox.report_with(CHART)}, model="glm-5").codes == []
    assert checked({"a.docx": inbox.report_with(CHART[:900] + b"flaw" + CHART[904:])}).report.status == "ready"


def test_a_document_that_is_only_a_picture_blocks_for_a_model_that_sees_none(checked):
    files = {"a.docx": inbox.report_with(CHART, words="")}
    assert verdicts(checked(files).report) == [("a.docx", "office-no-text", "warn")]
    assert verdicts(checked(files, model="glm-5").report) == [("a.docx", "office-no-text", "block")]
    assert checked(files, model="glm-5", forbid_tool_on_extension=[".docx"]).report.status == "ready"


def test_a_blank_document_does_not_block(checked):
    out = io.BytesIO()
    pptx.Presentation().save(out)
    assert checked({"template.pptx": out.getvalue()}, agent="claude").report.status == "ready"


def test_a_decks_picture_and_embedded_file_are_listed_with_their_slide(checked):
    deck, out = pptx.Presentation(), io.BytesIO()
    slides = [deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2)]
    slides[1].shapes.add_picture(io.BytesIO(CHART), 0, 0)
    slides[0].shapes.add_ole_object(io.BytesIO(inbox.container({"CONTENTS": MARCH})), "Acrobat.Document", 0, 0)
    deck.save(out)
    deck, attachment, _ = checked({"a.pptx": out.getvalue()}).report.files
    assert re.search(r'\.png" \(slide 2, ', Path(deck.sidecar).read_text())
    assert Path(attachment.copies[0]).read_bytes() == MARCH


def test_a_pdf_that_is_sent_whole_still_gives_its_attachments(checked):
    task = checked({"a.pdf": inbox.pdf_with({"rows.xlsx": inbox.fixture("good.xlsx"), "cut.pdf": CUT})})
    assert verdicts(task.report) == [("a.pdf/cut.pdf", "pdf-truncated", "warn")]
    assert "South" in Path(by_path(task.report)["a.pdf/rows.xlsx"].sidecar).read_text()
    assert task.read("a.pdf") is None and "you may read this one" in task.report.addendum


def illustrated(*more_pages):
    """Its first page has text and a half-transparent picture."""
    out = io.BytesIO()
    with pikepdf.open(io.BytesIO(inbox.pdf(["The chart shows the trend", *more_pages]))) as document:
        keys = {"Subtype": pikepdf.Name.Image, "Width": 90, "Height": 60, "BitsPerComponent": 8}
        mask = document.make_stream(b"\x80" * 5400, ColorSpace=pikepdf.Name.DeviceGray, **keys)
        chart = document.make_stream(b"\xff\0\0" * 5400, ColorSpace=pikepdf.Name.DeviceRGB, SMask=mask, **keys)
        document.pages[0].Resources.XObject = {"/Chart": chart}
        document.pages[0].contents_add(b"q 300 0 0 200 72 400 cm /Chart Do Q")
        document.save(out)
    return out.getvalue()


@pytest.mark.parametrize("keys", [{"agent": "codex exec"}, {"forbid_tool_on_extension": [".pdf"]}])
def test_a_withheld_pdf_gives_its_pictures_and_the_way_to_see_a_page(checked, keys):
    task = checked({"a.pdf": illustrated()}, **keys)
    picture = by_path(task.report)["a.pdf/page-1-picture-1.png"]
    assert Image.open(picture.copies[0]).getpixel((0, 0)) == (255, 0, 0, 128)
    assert "--pages N" in task.report.addendum and "--pages N" in task.shell("cat a.pdf")
    assert "--pages" not in checked({"a.pdf": illustrated()}, model="glm-5", **keys).report.addendum


def test_a_conversion_owns_up_to_what_its_text_leaves_out(checked):
    task = checked({"a.pdf": illustrated(inbox.paper())}, agent="codex exec")
    assert task.report.status == "ready" and "with page 2 as a picture; lost: 1 picture (page 1)" in task.messages


def test_scan_opens_a_container_only_when_it_is_named_or_included(project):
    project.add("good.pdf", "docs/a.pdf")
    project.write("docs/b.zip", inbox.zipped({"in/cut.pdf": CUT, "notes.txt": "x"}))
    assert prespawn.scan("docs").findings == ()
    for report in (prespawn.scan("docs/b.zip"), prespawn.scan("docs", include=["*.zip"])):
        assert verdicts(report) == [("docs/b.zip/in/cut.pdf", "pdf-truncated", "block")]
    assert not list(Path(os.environ["PRESPAWN_CACHE_DIR"]).glob("*/*"))


def test_a_baseline_accepts_a_members_finding(project):
    project.add("good.pdf")
    project.write("b.zip", inbox.zipped({"cut.pdf": CUT}))
    prespawn.scan("b.zip", write_baseline="known.json")
    assert prespawn.scan("b.zip", baseline="known.json").baselined == 1
    assert prespawn.scan("good.pdf", baseline="known.json").stale == ()


def test_convert_writes_members_where_their_containers_text_says(project):
    project.write("a.zip", inbox.zipped({"in/march.pdf": MARCH, "b.docx": inbox.report_with(CHART)}))
    paths = project.cli("convert", "a.zip", "--to", "out").stdout.split()
    assert paths == ["out/a.txt", "out/a-file-1.pdf", "out/a-file-2.txt", "out/a-file-2-file-1.png"]
    assert str(project.root / paths[2]) in Path(paths[0]).read_text()
    assert str(project.root / paths[3]) in Path(paths[2]).read_text()


def test_a_task_with_a_container_stays_done_when_the_cache_is_pruned(project):
    project.write("a.zip", inbox.zipped({"march.pdf": MARCH}))
    project.task(
        "tasks/a.yaml", attachments=["a.zip"], model="sonnet", agent=["sh", "-c", "echo x >> runs"], workdir=".."
    )
    for _ in range(2):
        assert project.cli("run", "tasks", "--skip-done").returncode == 0
        assert project.cli("prune", "--older-than", "0s").returncode == 0
        assert not list(Path(os.environ["PRESPAWN_CACHE_DIR"]).glob("sidecars/*/*"))
    assert (project.root / "runs").read_text() == "x\n"
