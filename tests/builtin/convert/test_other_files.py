"""Files of no known kind, and the formats whose sidecars take one call."""

import io

import pikepdf
import pytest

import prespawn
from prespawn.files import inspection
from prespawn.state.ledger import Ledger
from tests.builtin.convert import inbox

CLAUDE = {"model": "claude-haiku-4-5", "agent": "claude"}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


def described(project, description, files):
    for name, data in files.items():
        project.write(name, data)
    report = prespawn.check({"description": description, **CLAUDE})
    return [file.path for file in report.files], [(each.code, each.severity) for each in report.findings]


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("Summarise notes.md.", "notes.md"),
        ("Summarise my meeting notes.txt, please", "my meeting notes.txt"),
        ("Fix the bug in `src/app.py`", "src/app.py"),
        ("Read docs/LICENSE and say what it allows", "docs/LICENSE"),
        ("Review `Makefile`", "Makefile"),
        ("The data is in backup.tar.gz", "backup.tar.gz"),
        ("Write a summary of notes.txt", "notes.txt"),
    ],
)
def test_a_file_that_is_read_is_an_input_and_needs_no_worker(project, monkeypatch, description, name):
    monkeypatch.setattr(inspection, "ask_workers", None)
    assert described(project, description, {name: "Some words"}) == ([name], [])


@pytest.mark.parametrize(
    "description",
    [
        "Create out.txt, then read out.txt",
        "Put the totals into out.txt",
        "Delete out.txt",
        "Read gone.txt and np.array",
    ],
)
def test_any_other_name_is_nothing(project, description):
    assert described(project, description, {"out.txt": "old"}) == ([], [])


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("plan.dwg", b"AC1032\0\0", "agent-cannot-read"),
        ("book.txt", b"word " * 400_000, "text-too-large"),
        ("notes.txt", b"", "file-empty"),
        ("plan.psd", LFS, "file-lfs-pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_warns_as_if_attached_and_never_blocks(project, name, data, code):
    assert described(project, f"Summarise {name}", {name: data}) == ([name], [(code, "warn")])


@pytest.mark.parametrize("name", ["app.db", "rows.parquet", "model.safetensors", "server.log", "rows.csv", "bin/tool"])
def test_nothing_is_said_of_data_for_tools(project, monkeypatch, name):
    monkeypatch.setattr(inspection, "ask_workers", None)
    with project.write(name).open("wb") as file:
        file.truncate(3 * 1024**3)
    assert described(project, f"Analyse {name}", {}) == ([name], [])


def test_an_empty_file_that_is_to_be_filled_is_no_fault(project):
    assert described(project, "Fill in report.md", {"report.md": b""}) == (["report.md"], [])


def test_a_pdf_under_another_name_is_checked_as_one(project):
    files = {"downloads/invoice": inbox.fixture("truncated.pdf")}
    assert described(project, "Summarise downloads/invoice", files)[1] == [("pdf-truncated", "block")]


def test_a_named_source_file_leaves_the_fingerprint_as_it_was(project):
    def fingerprint():
        prespawn.check({"id": "a", "description": "Fix app.py", **CLAUDE})
        return Ledger(project.root / "state").last_check("a")[1].fingerprint

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRESPAWN_STATE_DIR", str(project.root / "state"))
        before = fingerprint()
        project.write("app.py", "print()")
        assert fingerprint() == before


def test_an_attached_folder_holds_ignored_and_awkward_files(project):
    project.write(".git/HEAD")
    project.write(".gitignore", "inbox/*")
    for name, data in {
        "a.pdf": inbox.fixture("truncated.pdf"),
        "b.dwg": b"\0",
        "c.csv": b"\xe9",
        "d.py": "x",
        "e.pyc": b"\0",
        ".DS_Store": b"\0",
    }.items():
        project.write(f"inbox/{name}", data)
    report = prespawn.check({"attachments": ["inbox"], **CLAUDE})
    assert [file.path for file in report.files] == ["inbox/a.pdf", "inbox/b.dwg", "inbox/c.csv"]
    assert [finding.code for finding in report.findings] == ["pdf-truncated", "agent-cannot-read"]


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.rtf", inbox.rtf("twelve metres"), "Größe: twelve metres"),
        ("a.doc", inbox.rtf("twelve metres"), "Größe: twelve metres"),
        ("a.epub", inbox.epub("It was a dark night."), "It was a dark night."),
        ("a.csv", "Name;Betrag\r\nMüller;1,50 €\r\n".encode("cp1252"), "| Müller | 1,50 € |"),
        ("a.csv", "Name\tBetrag\r\n山田\t007\r\n".encode("utf-16"), "| 山田 | 007 |"),
        ("a.xls", b"<table><tr><td>Rent</td><td>500</td></tr></table>", "Rent | 500"),
    ],
    ids=["rtf", "rtf as doc", "epub", "csv in cp1252", "csv in utf-16", "html as xls"],
)
def test_it_gets_a_sidecar(checked, project, name, data, words):
    project.write(name, data)
    task = checked({}, description=f"Summarise {name}", **CLAUDE)
    assert task.report.status == "ready" and words in task.text and task.file.sidecar in task.report.addendum


@pytest.mark.parametrize(("text", "encoding"), [("Сумма", "cp1251"), ("山田太郎", "cp932"), ("姓名", "gbk")])
def test_a_csv_in_another_script_is_warned_of_and_not_turned_into_nonsense(checked, text, encoding):
    task = checked({"a.csv": f"{text}\n1,2\n".encode(encoding)})
    assert (task.report.status, task.file.sidecar, task.codes) == ("ready", None, ["office-no-text"])
    assert "CSV UTF-8" in task.report.findings[0].fix


def test_a_csv_in_utf_8_gets_none(checked):
    assert checked({"a.csv": "\ufeffName\nMüller\n".encode()}).file.sidecar is None


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.rtf", inbox.rtf("twelve metres")[:-9]), ("a.epub", inbox.epub("x")[:-99])],
    ids=["rtf", "epub"],
)
def test_one_that_is_cut_short_blocks(checked, name, data):
    assert checked({name: data}).codes == ["office-malformed"]


def test_a_broken_notebook_fails_a_scan_and_as_an_output(project):
    project.write("cut.ipynb", inbox.notebook()[:200])
    assert [(each.code, each.severity) for each in prespawn.scan("cut.ipynb").findings] == [
        ("notebook-malformed", "block")
    ]
    record = prespawn.run({"id": "a", "outputs": ["out.ipynb"]}, ["cp", "cut.ipynb", "out.ipynb"])
    assert record.failure_class == "deliverable-missing"


def test_a_dynamic_form_is_said_to_be_one_and_gives_its_values(checked):
    with pikepdf.open(io.BytesIO(inbox.pdf(["Please wait..."]))) as form:
        data = b'<x:datasets xmlns:x="urn:xfa"><x:data><claim><sum>120</sum></claim></x:data></x:datasets>'
        form.Root.AcroForm = {"/Fields": [], "/XFA": form.make_stream(data)}
        form.save("a.pdf")
    task = checked({}, description="Summarise a.pdf")
    assert (task.codes, "120" in task.text, task.file.sidecar in task.report.addendum) == (["pdf-no-text"], True, True)


def test_a_text_that_is_cut_short_warns_of_an_input_and_fails_a_conversion(project):
    project.add("good.xlsx")
    cut = "Extract('rows', left_out=('the rows after 9, which is too big for limits.check_seconds',))"
    project.write(
        "mine.py", f"from prespawn import Extract, hookimpl\n@hookimpl\ndef prespawn_make_sidecar(): return {cut}"
    )
    project.write("prespawn.yaml", "plugins: [mine]")
    assert [(each.code, each.severity) for each in prespawn.check(attach="good.xlsx").findings] == [
        ("check-timeout", "warn")
    ]
    done = project.cli("convert", "good.xlsx")
    assert (done.returncode, done.stdout) == (3, "") and "the rows after 9" in done.stderr
