import json
import os
import subprocess

import pytest

import prespawn


def names(report):
    return [file.path for file in report.files]


@pytest.fixture
def tree(project):
    project.write(".git/HEAD")
    project.write(".gitignore", "build/\n*.tmp.pdf\n!keep.tmp.pdf\n[\n")
    project.write("docs/.gitignore", "/draft.pdf\n")
    ignored = ("build/x.pdf", "docs/x.tmp.pdf", "docs/draft.pdf", "docs/._a.pdf", "node_modules/p/x.pdf")
    for name in ("b.pdf", "docs/a.PDF", "docs/keep.tmp.pdf", "docs/old/draft.pdf", *ignored):
        project.add("good.pdf", name)
    project.add("good.png", "docs/pic.png")
    project.write("docs/notes.txt", "text")
    os.symlink("..", "docs/up")
    return project


DOCS = ["docs/a.PDF", "docs/keep.tmp.pdf", "docs/old/draft.pdf", "docs/pic.png"]


@pytest.mark.parametrize(
    ("paths", "options", "expected"),
    [
        (".", {}, ["b.pdf", *DOCS]),
        (["docs", "docs/a.PDF", "./docs/"], {}, DOCS),
        (["build", "docs/draft.pdf"], {}, ["build/x.pdf", "docs/draft.pdf"]),
        ("docs/old/*.pdf", {}, ["docs/old/draft.pdf"]),
        ("**/*.png", {}, ["docs/pic.png"]),
        ("d*/**/*.pdf", {}, ["docs/a.PDF", "docs/keep.tmp.pdf", "docs/old/draft.pdf"]),
        ("docs/**", {}, DOCS),
        (".", {"include": ["*.png"]}, ["docs/pic.png"]),
        (".", {"exclude": ["docs/old", "*.png", "./b.pdf"]}, DOCS[:2]),
    ],
)
def test_which_files_are_scanned(tree, paths, options, expected):
    assert names(prespawn.scan(paths, **options)) == expected


def test_a_missing_path_and_an_empty_result_exit_2(project):
    project.write("empty/notes.txt")
    missing, empty = project.cli("scan", "nowhere"), project.cli("scan", "empty")
    assert (missing.returncode, empty.returncode) == (2, 2)
    assert "nowhere" in missing.stderr and "--allow-empty" in empty.stderr
    assert project.cli("scan", "empty", "--allow-empty").returncode == 0
    assert project.cli("scan", "nowhere", "--allow-empty").returncode == 2


@pytest.mark.parametrize(
    "listing",
    [
        "a b.pdf\né.pdf\n",
        "\ufeffa b.pdf\r\n\r\n  é.pdf  ",
        "a b.pdf\0é.pdf\0",
        '"a b.pdf"\n"\\303\\251.pdf"\n',
        os.fsdecode("a b.pdf\r\né.pdf\r\n".encode("utf-8-sig")),
    ],
)
def test_a_list_on_stdin_as_any_tool_writes_it(project, listing):
    project.add("good.pdf", "a b.pdf")
    project.add("good.pdf", "é.pdf")
    report = project.cli("scan", "-", "--format", "json", stdin=listing).json
    assert [file["path"] for file in report["files"]] == ["a b.pdf", "é.pdf"]


def test_a_model_counts_only_when_the_flag_names_one(project):
    project.add("good.png")
    project.task("prespawn.yaml", model="glm-5")
    assert project.scan(".").codes == []
    assert project.scan(".", "--model", "glm-5").codes == ["model-no-images"]
    assert not os.path.exists(os.environ["PRESPAWN_STATE_DIR"])


def test_strict_and_policies_fail_on_warnings(project):
    project.add("restricted.pdf")
    flags = ((), ("--strict",), ("--policy", "strict-inputs"))
    assert [project.scan(".", *each).returncode for each in flags] == [0, 3, 3]


def test_shards_are_complete_disjoint_and_stable(project):
    for number in range(30):
        project.add("good.png", f"{number}.png")
    shards = [names(prespawn.scan(".", shard=(index, 3))) for index in (1, 2, 3)]
    assert all(shards) and sorted(name for shard in shards for name in shard) == names(prespawn.scan("."))
    os.unlink(shards[0][0])
    assert names(prespawn.scan(".", shard=(2, 3))) == shards[1]


@pytest.mark.parametrize("flags", [("--shard", "0/2"), ("--shard", "3/2"), ("--shard", "x"), ("--jobs", "0")])
def test_a_bad_number_is_a_usage_error(project, flags):
    project.add("good.pdf")
    done = project.scan(".", *flags)
    assert done.returncode == 2 and flags[0][2:] in done.stderr


@pytest.fixture
def baselined(project):
    project.add("malformed.pdf", "old.pdf")
    assert project.scan(".", "--write-baseline", "baseline.json").returncode == 0
    return project


def test_a_baseline_accepts_one_finding_on_one_content_at_one_path(baselined):
    assert baselined.scan(".", "--baseline", "baseline.json").json["baselined"] == 1
    baselined.add("malformed.pdf", "new.pdf")
    assert [f.path for f in prespawn.scan(".", baseline="baseline.json").findings] == ["new.pdf"]
    baselined.write("old.pdf", "%PDF-1.4\nOTHER GARBAGE\n%%EOF")
    assert len(prespawn.scan(".", baseline="baseline.json").findings) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_survives_a_windows_editor(baselined, encoding):
    text = (baselined.root / "baseline.json").read_text()
    baselined.write("baseline.json", text.replace("\n", "\r\n").encode(encoding))
    assert prespawn.scan(".", baseline="baseline.json").status == "ready"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "not a baseline"), ("{\n<<<<<<<", "json:2"), ("[]", "not a baseline"), (json.dumps({"schema": 2}), "newer")],
)
def test_a_bad_baseline_is_refused(baselined, text, cause):
    baselined.write("baseline.json", text)
    with pytest.raises(prespawn.UsageError, match=cause):
        prespawn.scan(".", baseline="baseline.json")


def test_a_baseline_of_format_1_opens(project):
    project.add("malformed.pdf")
    digest = prespawn.scan(".").files[0].sha256
    accepted = [{"path": "malformed.pdf", "code": "pdf-malformed", "sha256": digest}]
    assert prespawn.scan(
        ".", baseline=project.write("b.json", json.dumps({"schema": 1, "accepted": accepted}))
    ).baselined


def test_an_empty_file_fails_a_scan_only_if_it_should_be_a_document(project):
    for name in ("__init__.py", "q3.pdf"):
        project.write(name)
    assert [finding.path for finding in prespawn.scan(["__init__.py", "q3.pdf"]).findings] == ["q3.pdf"]


def test_writing_a_baseline_never_overwrites_another_file(project):
    before = project.add("good.pdf", "a.pdf").read_bytes()
    done = project.cli("scan", "--write-baseline", "a.pdf", project.add("good.pdf", "b.pdf"))
    assert done.returncode == 2 and "not overwritten" in done.stderr
    assert (project.root / "a.pdf").read_bytes() == before


def test_a_baseline_holds_in_every_folder_and_keeps_what_a_scan_did_not_see(project, monkeypatch):
    project.write(".git/HEAD")
    for name in ("docs/a.pdf", "docs/mended.pdf", "vendor/b.pdf", "vendor/gone.pdf"):
        project.add("malformed.pdf", name)
    prespawn.scan(".", write_baseline="baseline.json")
    project.add("good.pdf", "docs/mended.pdf")
    os.remove("vendor/gone.pdf")
    monkeypatch.chdir("docs")
    assert prespawn.scan(".", baseline="../baseline.json").baselined == 1
    prespawn.scan(".", write_baseline="../baseline.json")
    accepted = json.loads((project.root / "baseline.json").read_text())["accepted"]
    assert [entry["path"] for entry in accepted] == ["docs/a.pdf", "vendor/b.pdf"]


def test_a_glob_that_matches_nothing_is_not_hidden_by_one_that_does(project):
    project.add("good.pdf")
    with pytest.raises(prespawn.UsageError, match="dcos"):
        prespawn.scan(["dcos/*.pdf", "*.pdf"])
    assert names(prespawn.scan(["dcos/*.pdf", "*.pdf"], allow_empty=True)) == ["good.pdf"]


@pytest.mark.parametrize(
    "setup",
    [
        "git init -q && git add -f docs",
        "git init -q --object-format=sha256 && git add -f docs",
        "git init -q && git add -f docs && git update-index --index-version 4",
        "git init -q && git add -f docs && git update-index --split-index",
        "git init -q && git add -fN docs",
        "git init -q --separate-git-dir ../elsewhere-$$ && git add -f docs",
    ],
)
def test_scan_takes_an_ignored_file_that_git_tracks_and_runs_nothing(project, setup):
    project.write(".gitignore", "*.pdf\nbuild/")
    for name in ("docs/a.pdf", f"docs/build/{'long' * 50}.pdf", "docs/zä.pdf"):
        project.add("truncated.pdf", name)
    subprocess.run(f"{setup} && git config core.fsmonitor 'touch ran'", shell=True, check=True)
    project.add("truncated.pdf", "docs/build/untracked.pdf")
    assert project.scan(".").codes == ["pdf-truncated"] * 3
    assert not (project.root / "ran").exists()
