"""From a glob, a folder or an attachment to the files on disk."""

import pytest

from prespawn import Finding, Reference
from prespawn_builtin.inputs.references import expansion
from tests.builtin.inputs.references.asking import answers, found

TREE = ["top.pdf", "scans/1.pdf", "scans/2.PDF", "scans/a.png", "scans/old/3.pdf", "scans/x.txt", "My Scans/4.pdf"]
SCANS = ["?scans/1.pdf", "?scans/2.PDF", "?scans/a.png", "?scans/old/3.pdf"]


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Read scans/*.pdf.", ["scans/1.pdf", "scans/2.PDF"]),
        ("Read *.pdf", ["top.pdf"]),
        ("Read `scans/**/*.pdf`", ["scans/1.pdf", "scans/2.PDF", "scans/old/3.pdf"]),
        ("Read scans/[2-9].pdf", ["scans/2.PDF"]),
        ("Read scans/?.png", ["scans/a.png"]),
        ("Read scans/{1,7}.pdf", ["scans/1.pdf"]),
        ("Read scans/*.{png,pdf}", ["scans/a.png", "scans/1.pdf", "scans/2.PDF"]),
        ("Read My Scans/*.pdf", ["My Scans/4.pdf"]),
        ("处理scans/*.png", ["scans/a.png"]),
        ("Add **/*.png to .gitignore", ["?scans/a.png"]),
        ("Read scans/*", SCANS[:3]),
        ("Create scans/a.png from scans/*", SCANS[:2]),
        ("Index scans/.", SCANS),
        ("Index (./scans)", SCANS),
        ("Index the scans folder", SCANS),
        ("Index the directory named scans", SCANS),
        ("Index `scans`", SCANS),
        ("Index @scans", SCANS),
        ("Run `ls -l scans/`", SCANS),
        ("整理scans/里的文件", SCANS),
        ("Index scans/old, please", ["?scans/old/3.pdf"]),
        ("Index My Scans/", ["?My Scans/4.pdf"]),
        ('Index "My Scans"', ["?My Scans/4.pdf"]),
        ("In scans/old/, read 3.pdf", ["scans/old/3.pdf"]),
        ("Edit scans/x.txt", ["scans/x.txt"]),
    ],
)
def test_globs_and_folders_are_expanded(project, description, expected):
    assert found(project, TREE, description=description) == expected


def test_a_glob_leaves_out_hidden_files_lock_files_packages_and_loops(project):
    (project.root / "loop").symlink_to(".")
    files = ["a.docx", "._a.docx", "~$a.docx", ".venv/b.docx", "node_modules/c.docx"]
    assert found(project, files, description="Read **/*.docx") == ["a.docx"]


@pytest.mark.parametrize(
    ("attachment", "expected"),
    [
        ("scans/x.txt", ["scans/x.txt"]),
        ("scans/old", ["scans/old/3.pdf"]),
        ("scans/*.txt", ["scans/x.txt"]),
        ("scans/**", ["scans/1.pdf", "scans/2.PDF", "scans/a.png", "scans/x.txt", "scans/old/3.pdf"]),
        ("My*", ["My Scans/4.pdf"]),
        ("a[1].pdf", ["a[1].pdf"]),
        ("[x]/*.pdf", ["[x]/5.pdf"]),
        (r"scans\1.pdf", ["scans/1.pdf"]),
        ("gone.pdf", ["!gone.pdf"]),
        ("scans/*.gif", ["!scans/*.gif"]),
    ],
)
def test_attachments_are_expanded(project, attachment, expected):
    assert found(project, [*TREE, "a[1].pdf", "a1.pdf", "[x]/5.pdf"], attachments=(attachment,)) == expected


def test_the_workdir_is_searched_before_the_folder_of_the_task(project):
    keys = {"folder": project.root / "tasks", "description": "a.pdf b.pdf", "attachments": ("*.png",)}
    files = ["a.pdf", "tasks/a.pdf", "tasks/b.pdf", "tasks/c.png"]
    assert found(project, files, **keys) == ["tasks/c.png", "a.pdf", "tasks/b.pdf"]


def test_references_off_leaves_only_attachments(project):
    keys = {"description": "a.pdf", "attachments": ("b.pdf",), "references": "off"}
    assert found(project, ["a.pdf", "b.pdf"], **keys) == ["b.pdf"]


@pytest.mark.parametrize(
    ("bound", "description", "said"),
    [("MAX_FILES", "scans/", "only 2 were checked"), ("MAX_ENTRIES", "**/*.pdf", "too wide")],
)
def test_hitting_a_bound_is_reported(project, monkeypatch, bound, description, said):
    monkeypatch.setattr(expansion, bound, 2)
    for name in TREE:
        project.write(name)
    [notice] = [each for each in answers(project.root, description=description) if isinstance(each, Finding)]
    assert notice.code == "reference-unresolved"
    assert said in notice.message


def test_a_glob_that_is_too_wide_is_not_also_called_missing(project, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_ENTRIES", 2)
    for name in TREE:
        project.write(name)
    [notice] = answers(project.root, description="Read scans/**/*.pdf")
    assert "too wide" in notice.message


def test_a_doubt_about_a_glob_does_not_excuse_a_file_that_is_named_later(project):
    path = project.write("a.png")
    assert Reference(path) in answers(project.root, description="Add *.png to .gitignore. Describe a.png")
