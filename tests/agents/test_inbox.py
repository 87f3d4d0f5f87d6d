"""An inbox of sound but awkward files: each must reach the model in a form that it can use, or have a finding."""

import base64
import io
import json
import re
from pathlib import Path

import pikepdf
import pytest
from PIL import Image

from tests.agents.clients import CLAUDE, CODEX, GEMINI, OPENCODE
from tests.builtin.convert import inbox
from tests.project import PRESPAWN

OURS = r"(?:/[\w.-]+)+/sidecars/[\w/.-]+"  # a path that the addendum names

FILES = {
    "letter.docx": lambda: inbox.fixture("good.docx"),
    "short.pdf": lambda: inbox.pdf(["The short report"]),
    "photo.heic": inbox.HEIC.read_bytes,
    "fax.tiff": lambda: inbox.tiff(2),
    "plan.bmp": lambda: inbox.saved(inbox.noise((70, 50)), "BMP"),
    "logo.avif": lambda: inbox.saved(inbox.noise((80, 50)), "AVIF"),
    "app.ico": inbox.icon,
    "demo.gif": lambda: inbox.fixture("good.gif"),
    "poster.png": lambda: inbox.saved(Image.new("1", (8400, 4200)), "PNG"),
    "heavy.png": lambda: inbox.saved(inbox.noise((90, 50)), "PNG") + bytes(21 * 1024**2),
    "chat.png": inbox.long_screenshot,
    "contract.pdf": lambda: inbox.long_pdf(1001),
    "no-index.pdf": lambda: inbox.without_index(inbox.pdf(["The rebuilt report"])),
    "statement.pdf": lambda: inbox.pdf(
        ["The locked report"], encryption=pikepdf.Encryption(user=inbox.PASSWORD, owner="owner")
    ),
    "payroll.xlsx": lambda: inbox.fixture("encrypted.xlsx"),
    "scan.pdf": inbox.scan,
    "memo.wav": inbox.sound,
    "demo.mp4": inbox.video,
    "analysis.ipynb": inbox.notebook,
    "data.csv": lambda: b"1,2,3\n" * 5_000_000,
}
TEXTS = {
    "letter.docx": "two offices opened",
    "short.pdf": "The short report",
    "contract.pdf": "of the contract",
    "no-index.pdf": "The rebuilt report",
    "statement.pdf": "The locked report",
    "payroll.xlsx": "South",
    "analysis.ipynb": "mean 4.2",
}
# Each picture is known by its shape, which clients keep when they shrink it.
SHAPES = {
    "photo.heic": 4 / 3,
    "fax.tiff": 5,
    "plan.bmp": 1.4,
    "logo.avif": 1.6,
    "app.ico": 1,
    "poster.png": 2,
    "heavy.png": 1.8,
}


def picture(shape):
    return inbox.saved(inbox.noise((round(100 * shape), 100)), "PNG")


# With no settings. Each file has the words, or the shapes of the pictures, by which it is known to have arrived.
ORDINARY = {
    "invoices.zip": (
        lambda: inbox.zipped({"in/march.pdf": inbox.pdf(["The March invoice"]), "note.txt": "The note in the zip"}),
        ["The March invoice", "The note in the zip"],
    ),
    "order.eml": (
        lambda: inbox.mail(
            {"a.docx": inbox.report_with(picture(2.1), "The attached order")}, "The mail's body"
        ).as_bytes(),
        ["The mail's body", "The attached order", 2.1],
    ),
    "offer.msg": (
        lambda: inbox.outlook_mail({"a.pdf": inbox.pdf(["The attached offer"])}, "The body from Outlook"),
        ["The body from Outlook", "The attached offer"],
    ),
    "chart.docx": (lambda: inbox.report_with(picture(2.2)), ["The chart shows the trend", 2.2]),
    "bill.pdf": (lambda: inbox.pdf_with({"bill.txt": b"The bill's own data"}), ["The invoice", "The bill's own data"]),
    "memo.rtf": (lambda: inbox.rtf("the rich text"), ["Größe: the rich text"]),
    "novel.epub": (lambda: inbox.epub("The first chapter"), ["The first chapter"]),
    "export.csv": (lambda: "Name;Sum\nMüller;12 €\n".encode("cp1252"), ["Müller"]),
    "notes.md": (lambda: b"The plain notes", ["The plain notes"]),
    "photo.heic": (inbox.HEIC.read_bytes, [4 / 3]),
    "fax.tiff": (lambda: inbox.tiff(2), [5]),
    "plan.bmp": (FILES["plan.bmp"], [1.4]),
    "chat.png": (lambda: inbox.long_screenshot(12_000), []),
    "scan.pdf": (inbox.scan, []),
}
# These cannot arrive, and a finding says why.
OUT_OF_REACH = {
    "plan.dwg": (lambda: b"AC1032" + bytes(600), "agent-cannot-read"),
    "memo.wav": (inbox.sound, "model-no-audio"),
    "cut.zip": (lambda: inbox.zipped({"a.txt": "x" * 99})[:60], "archive-malformed"),
}


def run_on(stage, client, names, originals, **keys):
    for name in names:
        stage.write(f"inbox/{name}", FILES[name]())
    return read_all(stage, client, originals, convert=True, password_env={"inbox/*": "BANK"}, **keys)


def read_all(stage, client, originals, **keys):
    """The model reads all that the addendum names, and then the `originals` that it does not."""
    follow = {rf"{OURS}\.txt": client.read_text("{match}"), rf"{OURS}\.(?:png|jpg)": client.read_image("{match}")}
    if client is not CODEX:  # whose addendum names an open PDF only for programs
        follow[rf"{OURS}\.pdf"] = client.read_image("{match}")
    steps = [{"each": follow}, {"calls": originals}, {"text": "All done."}]
    (stage.scratch / "script.json").write_text(json.dumps({"steps": steps}))
    stage.task(**keys)
    wrapper = [*PRESPAWN, "run", "task.yaml", "--report", stage.scratch / "record.json", "--"]
    return stage.execute("env", f"BANK={inbox.PASSWORD}", *wrapper, *client.command())


def received(request):
    """The text of a request with that of its PDFs, and the sizes of its pictures."""
    texts, sizes = [request], []
    for encoded in re.findall(r'(?:"data":"|base64,)([\w+/=]{100,})', request):
        data = base64.b64decode(encoded)
        if data.startswith(b"%PDF"):
            with pikepdf.open(io.BytesIO(data)) as pdf:
                texts += [page.Contents.read_bytes().decode() for page in pdf.pages]
        elif not data.startswith((b"RIFF", b"\0\0\0\x18ftypisom")) or b"WEBP" in data[:12]:
            sizes.append(Image.open(io.BytesIO(data)).size)
    return "\n".join(texts), sizes


def has_shape(sizes, shape):
    return any(width / height == pytest.approx(shape, abs=0.01) for width, height in sizes)


@pytest.mark.parametrize("client", [CLAUDE, CODEX, GEMINI])
def test_each_file_reaches_the_model_or_has_a_finding(stage, client):
    import pillow_heif

    pillow_heif.register_heif_opener()
    at = stage.root / "inbox"
    originals = [client.read_image(at / name) for name in FILES if name not in ("data.csv", "analysis.ipynb")]
    originals += [client.read_text(at / "analysis.ipynb"), client.shell(f"cat {at}/scan.pdf; echo [$BANK]")]
    if client is CLAUDE:
        originals.append(client.read_image(at / "contract.pdf"))
        originals[-1]["input"]["pages"] = "1"
    keys = {"description": "Go through the inbox.", "attachments": [f"inbox/{name}" for name in FILES]}
    run = run_on(stage, client, FILES, originals, severity={"input-not-read": "warn"}, **keys)
    text, sizes = received(run.last)
    unread = {
        Path(file["path"]).name for file in run.record["files"] if file["reached"] == "no" and not file["container"]
    }
    assert unread <= {"memo.wav", "demo.mp4", "data.csv"}
    found = {(Path(finding["path"] or "").name, finding["code"]) for finding in run.record["findings"]}
    print(sizes, sorted(found))

    assert run.record["status"] == "done"
    is_paged = client is CLAUDE and has_shape(sizes, 612 / 792)
    assert [
        name for name, words in TEXTS.items() if words not in text and not (is_paged and name == "contract.pdf")
    ] == []
    assert [name for name, shape in SHAPES.items() if not has_shape(sizes, shape)] == []
    assert (64, 48) in sizes  # the animation
    assert any(600 <= width <= 1000 and height >= 2000 for width, height in sizes)  # the long screenshot, legible
    assert has_shape(sizes, 612 / 792) or "/Scan Do" in text
    assert ("data.csv", "text-too-large") in found
    for name, kind in (("memo.wav", "audio"), ("demo.mp4", "video")):
        assert f'"mimeType":"{kind}/' in text if client is GEMINI else (name, f"model-no-{kind}") in found
    assert "%PDF-1" not in run.last
    assert f"[{inbox.PASSWORD}]" not in run.sent
    assert [
        copy for file in run.record["attempts"][0]["inputs"] for copy in file["copies"] if Path(copy).exists()
    ] == []


@pytest.mark.parametrize("client", [CLAUDE, CODEX])
@pytest.mark.parametrize("names", [list(ORDINARY)[:5], list(ORDINARY)[5:]], ids=["containers", "others"])
def test_with_no_settings_each_named_file_reaches_the_model_or_has_a_finding(stage, client, names):
    at = stage.root / "inbox"
    for name, (make, _) in (ORDINARY | OUT_OF_REACH).items():
        stage.write(at / name, make())
    originals = [client.read_text(at / name) for name in names if name == "notes.md"]
    originals += [client.read_image(at / name) for name in names if name.endswith(".pdf") and client is CLAUDE]
    description = f"Summarise {', '.join(f'inbox/{name}' for name in (*names, *OUT_OF_REACH))}."
    run = read_all(stage, client, originals or [client.shell("true")], description=description)
    text, sizes = received(json.dumps(json.loads(run.last), ensure_ascii=False, separators=(",", ":")))

    assert run.record["status"] == "done"
    for name in names:
        for sign in ORDINARY[name][1]:
            assert sign in text if isinstance(sign, str) else has_shape(sizes, sign), name
    if "scan.pdf" in names:
        assert has_shape(sizes, 612 / 792) or "/Scan Do" in text
        assert (1000, 2000) in sizes  # a tile of the long screenshot
    found = {(Path(finding["path"] or "").name, finding["code"]) for finding in run.record["findings"]}
    assert found >= {(name, code) for name, (_, code) in OUT_OF_REACH.items()}


def test_claude_code_is_not_told_that_it_has_seen_a_whole_long_pdf(stage):
    stage.write("contract.pdf", inbox.long_pdf(700))
    stage.script(CLAUDE.read_image(stage.root / "contract.pdf"))
    run = stage.wrapped(CLAUDE.command(), description="Summarise contract.pdf")
    assert "These are pages 1-10" in run.last and "holds 700 pages" not in run.last


@inbox.needs_tesseract
@pytest.mark.parametrize("client", [CLAUDE, CODEX, GEMINI])
def test_a_text_only_model_gets_a_scan_and_a_screenshot_by_ocr(stage, client):
    stage.write("inbox/error.png", inbox.saved(inbox.written(words="The disk is nearly full"), "PNG"))
    originals = [client.read_image(stage.root / "inbox" / name) for name in ("scan.pdf", "error.png")]
    run = run_on(stage, client, ["scan.pdf"], originals, description="Go through inbox/", model={"input": ["text"]})
    text, sizes = received(run.last)
    assert (run.record["status"], sizes) == ("done", [])
    assert inbox.WORDS in text
    assert "The disk is nearly full" in text


def test_opencode_is_sent_a_sideways_photo_upright(stage):
    stage.write("inbox/photo.jpg", inbox.sideways_photo())
    run = run_on(stage, OPENCODE, [], [OPENCODE.shell("true")], description="Describe inbox/photo.jpg")
    assert received(run.last)[1] == [(1250, 2000)]


def test_claude_code_gets_the_copy_of_a_file_that_it_refuses_in_mid_run(stage):
    stage.write("plan.bmp", FILES["plan.bmp"]())
    asked = [{"calls": [CLAUDE.read_image(stage.root / "plan.bmp")]}, {"calls": [CLAUDE.shell("cat plan.bmp")]}]
    stage.replies(*asked, {"each": {rf"{OURS}\.png": CLAUDE.read_image("{match}")}}, {"text": "All done."})
    run = stage.wrapped(CLAUDE.command(), convert=True)
    assert "run `cat` on that file" in run.last
    assert received(run.last)[1] == [(70, 50)]
