"""Finding the names of files in a description."""

import random
from pathlib import Path

import pytest

import prespawn
from prespawn import Reference
from tests.builtin.inputs.references.asking import EXTENSIONS, answers, found

NAMES = [
    ("Summarise a.pdf.", "a.pdf"),
    ("Is a.PDF sound?", "a.PDF"),
    ("Read a.pdf.Then stop", "a.pdf"),
    ("Read docs/a.pdf: it matters", "docs/a.pdf"),
    ("Read ./docs/../docs/a.pdf", "docs/a.pdf"),
    ("(see a.pdf)", "a.pdf"),
    ("[a.pdf]", "a.pdf"),
    ("see...a.pdf", "a.pdf"),
    ("the source\u2014a.pdf\u2014is old", "a.pdf"),
    ("the source--a.pdf--is old", "a.pdf"),
    ("a.pdf's totals", "a.pdf"),
    ("**a.pdf** and so on", "a.pdf"),
    ("*a.pdf* and so on", "a.pdf"),
    ("_a.pdf_ and so on", "a.pdf"),
    ("**a.pdf is the one**", "a.pdf"),
    ("Files:\n-a.pdf", "a.pdf"),
    ("Files:\n1.a.pdf", "a.pdf"),
    ("| input |a.pdf|", "a.pdf"),
    ("run tool --in=a.pdf", "a.pdf"),
    ("a.pdf:12", "a.pdf"),
    ("file:a.pdf", "a.pdf"),
    ("a.pdf#page=3", "a.pdf"),
    ("book.xlsx!A1", "book.xlsx"),
    ('{"input":"docs/a.pdf"}', "docs/a.pdf"),
    (r'{"input": "docs\/a.pdf"}', "docs/a.pdf"),
    (r'{"input": "docs\\a.pdf"}', "docs/a.pdf"),
    (r'{"input": "caf\u00e9.pdf"}', "caf\u00e9.pdf"),
    (r'{"prompt": "Read this:\na.pdf"}', "a.pdf"),
    ('{"prompt": "summarise a.pdf"}', "a.pdf"),
    ("Run `mytool a.pdf`", "a.pdf"),
    ('Run "mytool --fast a.pdf"', "a.pdf"),
    ('Run "./mytool a.pdf"', "a.pdf"),
    ('Run "bin/mytool rules.json a.pdf"', "a.pdf"),
    ('<img src="img/a.png">', "img/a.png"),
    (r"\includegraphics{img/a.png}", "img/a.png"),
    ("open('a.pdf')", "a.pdf"),
    ("see Q3 final report.pdf for totals", "Q3 final report.pdf"),
    ("see Q3 final\nreport.pdf for totals", "Q3 final report.pdf"),
    (r"open Q3\ report\ \(1\).pdf", "Q3 report (1).pdf"),
    (r"open my\_report.pdf", "my_report.pdf"),
    ("see My Documents/tax 2024/form 1.pdf", "My Documents/tax 2024/form 1.pdf"),
    ("see report (1).pdf", "report (1).pdf"),
    ("see [draft] report[2].pdf", "[draft] report[2].pdf"),
    ("see what?*.pdf", "what?*.pdf"),
    ("see R&D, costs; 50%.pdf", "R&D, costs; 50%.pdf"),
    ("see 'Ann's notes.pdf'", "Ann's notes.pdf"),
    ("see Ann's notes.pdf", "Ann\u2019s notes.pdf"),
    ("see \u201cQ3 report.pdf\u201d", "Q3 report.pdf"),
    ("see a.png - copy.png", "a.png - copy.png"),
    ("see report.docx.pdf", "report.docx.pdf"),
    ("see -rf.pdf", "-rf.pdf"),
    ("see logo@2x.png", "logo@2x.png"),
    ("see .hidden/a.pdf", ".hidden/a.pdf"),
    ("@a.pdf", "a.pdf"),
    ('@"a b.png"', "a b.png"),
    ("[spec](docs/a%20b.pdf#page=3)", "docs/a b.pdf"),
    ("[a.pdf](docs/a.pdf)", "docs/a.pdf"),
    ('![](<img/a b.png> "title")', "img/a b.png"),
    ("see a%20b.pdf", "a%20b.pdf"),
    (r"see .\docs\new\a.pdf", "docs/new/a.pdf"),
    ("see Shot at 3.04.11 PM.png", "Shot at 3.04.11\u202fPM.png"),
    ("Lis r\u00e9sum\u00e9.pdf", "re\u0301sume\u0301.pdf"),
    ("Lis re\u0301sume\u0301.pdf", "r\u00e9sum\u00e9.pdf"),
    ("请总结a.pdf的内容。", "a.pdf"),
    ("请总结年度报告.pdf的内容", "年度报告.pdf"),
    ("「資料/見積書.xlsx」を読んで", "資料/見積書.xlsx"),
    ("보고서.pdf를 요약해", "보고서.pdf"),
    ("见https://example.com\uff0c总结a.pdf", "a.pdf"),
    ("Прочитай отчёт за год.pdf", "отчёт за год.pdf"),
    ("see caf\udce9.pdf", "caf\udce9.pdf"),
]


@pytest.mark.parametrize(("description", "name"), NAMES, ids=ascii)
def test_a_name_is_found_however_it_is_written(project, description, name):
    assert found(project, [name, "report.pdf", "copy.png"], description=description) == [name]


@pytest.mark.parametrize("form", ["{}/a b.pdf", "file://{}/a%20b.pdf", "~/a b.pdf", "$HOME/a b.pdf", '"$PWD/a b.pdf"'])
def test_absolute_paths_are_found(project, monkeypatch, form):
    monkeypatch.setenv("HOME", str(project.root))
    assert found(project, ["a b.pdf"], description=f"Read {form.format(project.root)}") == ["a b.pdf"]


@pytest.mark.parametrize("between", [", ", ",", "/", " and ", ";", "\n", "&", "和", "\u3001"])
def test_names_side_by_side_are_all_found(project, between):
    assert found(project, ["a.pdf", "b.png"], description=f"a.pdf{between}b.png") == ["a.pdf", "b.png"]


@pytest.mark.parametrize(
    "description",
    [
        "Fetch https://example.com/a.pdf",
        "Fetch HTTPS://example.com/get?file=a.pdf",
        "Fetch https://example.com/wiki/A_(b),a.pdf",
        "Fetch www.example.com/a.pdf or example.com/a.pdf",
        "Fetch s3://bucket/a.pdf or me@host:a.pdf",
        "Fetch [a.pdf](https://example.com/1)",
        "Explain the .pdf format, and .png/.jpg too",
        "Look at a.pdf.txt, a.pdfx, a.pdf.BAK and a.pdf_text",
        "Call page.pdf() and set self.doc = args.pdf",
        "Each is stored under {name}.pdf, <id>.pdf, $OUT/x.pdf, %s.png, [name].pdf or path/to/x.pdf",
        "Use and/or, I/O, 1/2, / or ~ or . or .. or ./ or ../ or ~/ or /tmp or /usr/share/",
        "Accept *.tiff",
        "Run the docs",
    ],
)
def test_what_only_looks_like_a_name_is_no_reference(project, description):
    assert found(project, ["a.pdf", "docs/b.pdf"], description=description) == []


def test_naming_the_project_itself_brings_in_nothing(project):
    assert found(project, ["a.pdf"], description=f"You work in {project.root}/, below {project.root.parent}") == []


@pytest.mark.parametrize(
    ("description", "missing"),
    [
        ("Read gone.pdf", "gone.pdf"),
        ("Read **gone.pdf**", "gone.pdf"),
        ("Read old-a.pdf", "old-a.pdf"),
        ("Read docs/a.pdf", "docs/a.pdf"),
        (r"Read docs\a.pdf", "docs/a.pdf"),
        ('Read "Q3 final a.pdf"', "Q3 final a.pdf"),
        (r"Read Q3\ a.pdf", "Q3 a.pdf"),
        ("Read [it](b%20c.pdf)", "b c.pdf"),
        ("Read scans/*.pdf", "scans/*.pdf"),
        ("请总结gone.pdf", "gone.pdf"),
    ],
)
def test_a_missing_name_is_not_taken_for_a_shorter_one(project, description, missing):
    assert found(project, ["a.pdf"], description=description) == [f"!{missing}"]


def test_an_absolute_path_may_follow_an_unspaced_script(project):
    [reference] = answers(project.root, description="请总结/app/in/gone.pdf")
    assert reference.path == Path("/app/in/gone.pdf")
    assert answers(project.root, description="总结成PPT保存到/app/deck.pptx") == []


def test_two_names_that_look_alike_are_not_guessed_between(project):
    assert found(project, ["a\u00a0b.pdf", "a\u202fb.pdf"], description='Read "a b.pdf"') == ["!a b.pdf"]


def test_any_real_name_is_found_in_any_prose(project):
    rng = random.Random(1)
    frames = ["Read {} now", '"{}"', "`{}`,", "({})", "- {}\n", "x={};", "看{}。", "@{}", "**{}**"]
    for number in range(300):
        stem = "".join(rng.choices("abZ09 _-.,'()[]{}&+#%!@é報ж", k=rng.randint(0, 12)))
        name = f"{rng.choice(['', 'in/', 'my docs/'])}n{number}{stem}{rng.choice(EXTENSIONS)}"
        description = f"First this. {rng.choice(frames).format(name)} Thanks."
        path = project.write(name)
        assert Reference(path) in answers(project.root, description=description), description


def test_noise_gives_only_absolute_paths_and_never_an_error(project):
    rng = random.Random(2)
    project.write("a/a.pdf")
    pieces = [
        *"a ./\\*?[]{}(),'\"`<>@~$%:\n\0\udcff報",
        ".pdf",
        ".png",
        "a.pdf",
        "file://",
        "%00",
        r"\ud800",
        "save as ",
    ]
    for _ in range(1500):
        noise = "".join(rng.choices(pieces, k=rng.randint(1, 20))).replace("**", "*")
        for answer in answers(project.root, description=noise.replace("/", "a/")):
            assert Path(answer.path).is_absolute(), noise
            assert "\0" not in str(answer.path), noise


def test_a_check_blocks_on_a_named_file_and_only_warns_of_the_rest(project):
    project.add("malformed.pdf", "Q3 report.pdf")
    project.add("truncated.png", "src/logo.png")
    report = prespawn.check(prompt="Put Q3 report.pdf and gone.pdf in src/", model_input="text,image,pdf")
    assert {(finding.path, finding.code, finding.severity) for finding in report.findings} == {
        ("Q3 report.pdf", "pdf-malformed", "block"),
        ("src/logo.png", "image-malformed", "warn"),
        ("gone.pdf", "reference-unresolved", "warn"),
    }
