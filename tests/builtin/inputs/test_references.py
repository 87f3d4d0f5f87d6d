import os
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import prespawn
from prespawn import Finding, Reference, Task
from prespawn_builtin import inputs
from prespawn_builtin.inputs.references import expansion, words
from prespawn_builtin.inputs.references.intent import IntentReader
from prespawn_builtin.inputs.references.roles import Role

TYPES = list(inputs.prespawn_file_types())
EXTENSIONS = tuple(extension for row in TYPES for extension in row.extensions)
STRICT = {"severity": {"reference-unresolved": "block"}}


def answers(root, **keys):
    """Ask the hook with no framework round it, since a whole check for each case would take too long."""

    def is_known(path):
        return str(path).lower().endswith(EXTENSIONS)

    context = SimpleNamespace(
        task=Task(id="t", root=root, workdir=root, **keys),
        file_types=TYPES,
        file_type=is_known,
        files_below=lambda folder, max_entries=None, everything=False: sorted(filter(is_known, folder.rglob("*"))),
        true_name=str,
        head_of=Path.read_bytes,
    )
    given = inputs.prespawn_find_references(context)
    kept = [answer for answer in given if isinstance(answer, Finding) or not answer.only_watched]
    return [answer if isinstance(answer, Finding) else replace(answer, must_read=None) for answer in kept]


def found(project, files, **keys):
    """Each path once: "?" marks one that only warns, and "!" one that is not on disk."""
    for name in files:
        project.write(name, "some bytes")
    marks = {}
    for reference in answers(project.root, **keys):
        mark = "?" if reference.origin == "folder" else "" if reference.path.exists() else "!"
        marks.setdefault(os.path.relpath(reference.path, project.root), mark)
    return [mark + name for name, mark in marks.items()]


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


@pytest.mark.parametrize(
    "description",
    [
        "Create out.pdf",
        "Create a new file called out.pdf",
        "Generate a one-page chart named `out.pdf`",
        "Render the notes and save as out.pdf",
        'Save the result to "out.pdf".',
        "The chart should be saved as out.pdf",
        "Overwrite out.pdf",
        "Your task is to create out.pdf",
        "Run pandoc notes.md -o out.pdf",
        "Run it with --output=out.pdf",
        "End with plt.savefig('out.pdf')",
        "Create first.png and out.pdf",
        "Create out.pdf. Then check that out.pdf has two pages.",
        "Create:\n- `first.png`\n- `out.pdf`",
        "Speichere das Ergebnis als out.pdf",
        "Das Ergebnis bitte unter out.pdf speichern",
        "Enregistre le résultat sous out.pdf",
        "Guarda el resultado como out.pdf",
        "Сохрани результат как out.pdf",
        "把结果保存为out.pdf",
        "結果をout.pdfとして保存してください",
        "결과를 out.pdf로 저장해 주세요",
    ],
)
@pytest.mark.parametrize("files", [[], ["out.pdf"]])
def test_a_file_to_be_created_is_no_input(project, description, files):
    assert found(project, files, description=description) == []
    assert found(project, files, description=description, **STRICT) == []


@pytest.mark.parametrize(
    "description",
    [
        "Convert notes.md to out.pdf",
        "Convert notes.md to out.pdf, then check that out.pdf has two pages",
        "Write the report to out.pdf",
        "Write your answer in out.pdf",
        "Translate notes.md into German as out.pdf",
        "Export the dashboard as PDF (out.pdf)",
        "Make out.pdf from notes.md",
        "Rebuild out.pdf",
        "Split it into two files:\n- first.png\n- out.pdf",
        "Re-create out.pdf",
        "Regenerate first.png and out.pdf",
        "Replace out.pdf with a newer one",
        "Delete out.pdf",
        "Remove the unused files: first.png, out.pdf",
        "Ignore out.pdf",
        "Read all the papers except out.pdf",
        "Create a PDF report (out.pdf)",
        "Produce two files: first.png and out.pdf",
        "Draw it and save the picture in out.pdf",
        "The result goes to out.pdf",
        "- Convert the notes to\n  `out.pdf`",
        "The job renders the pages to out.pdf",
        "Produce two plots, first.png and out.pdf",
        "The program must output out.pdf",
        "Add a new file out.pdf",
        "Do not open out.pdf",
        "Fix the job that writes out.pdf",
        "Run `make-it > out.pdf`",
        "## Outputs\n\n- `first.png`\n- `out.pdf`",
        "**Deliverable:** out.pdf",
        "Outputs:\n- A table: totals.csv\n- The chart: out.pdf",
        "## Deliverables\n\n| File | What |\n|---|---|\n| out.pdf | the plot |",
    ],
)
def test_a_file_that_is_probably_no_input_only_warns(project, description):
    assert found(project, [], description=description, **STRICT) == []
    assert found(project, ["out.pdf"], description=description) == ["?out.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "Create a summary of a.pdf",
        "Generate questions from a.pdf",
        "Write a reply to a.pdf",
        "Write tests according to a.pdf",
        "Export tables from files such as a.pdf",
        "Export the tables and compare them to a.pdf",
        "Write a summary and compare it to a.pdf",
        "Read the scan saved as a.pdf",
        "Read the file called a.pdf",
        "Write a summary of the file called a.pdf",
        "Add a page to a.pdf",
        "Convert a.pdf to text",
        "Save time. Refer to a.pdf",
        "Write a.pdf's summary",
        "Render a.pdf",
        "Save a.pdf as text",
        "Write a.pdf out as Markdown",
        "Do not overwrite a.pdf",
        "Look at the build output a.pdf",
        "Save as out.pdf, a.pdf is the source",
        "Summarise a.pdf into summary.docx",
        'It says "cannot parse a.pdf"',
        "Read a.pdf, then overwrite a.pdf",
        "<file>a.pdf</file>",
        "Input:\n> a.pdf",
        "Turn to a.pdf for the tables",
        "Move on to a.pdf",
        "Recreate a.pdf in HTML",
        "Create a summary: a.pdf",
        "Write tests that conform to a.pdf",
        "Render the page so that it looks identical to a.pdf",
        "Render it as close as possible to a.pdf",
        "Store owners sent their feedback as a.pdf",
        "When I click Save, the dialog turns into a.pdf",
        "Make a.pdf smaller",
        "Write a summary of the findings in a.pdf",
        "Save the results in a.pdf as text",
        "Remove the watermark: a.pdf",
        "Do not ignore a.pdf",
        "Do not read a.pdf directly",
        "Replace the logo with a.pdf",
        "Expected output: a.pdf",
        "Save it to out.pdf\nInput: a.pdf",
        "Output: out.pdf\ninput: a.pdf",
        "- Write the totals to a new sheet\n- Source: a.pdf",
        "Save it to out.pdf, given a.pdf",
        "Create a web page showing image a.pdf",
        "Draw a box around each signature in a.pdf",
        "Record the number visible in a.pdf",
        "The output of the scanner is in a.pdf",
        "Lee el archivo guardado como a.pdf",
        "a.pdfに保存してある表を読んで",
    ],
)
def test_a_verb_of_making_nearby_does_not_hide_an_input(project, description):
    assert found(project, [], description=description, **STRICT)[-1] == "!a.pdf"
    assert found(project, ["a.pdf"], description=description) == ["a.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "Total the hours and put the totals into out.pdf",
        "Tabulate the votes into out.pdf",
        "Draw the tides as a line chart named out.pdf",
        "Make a flyer out.pdf for the bake sale",
        "Create a chart of the sales by month called out.pdf",
        "Work out each share and record it in a new file out.pdf",
        "Prepare a handout at out.pdf",
        "The totals must be placed in out.pdf",
        "Give your answer in out.pdf",
        "Can you help me create a poster out.pdf for the fair?",
        "Create a form that can be used each year, named as out.pdf",
        "Merge the scans and upload them to out.pdf",
        "请将结果写入 out.pdf",
    ],
)
def test_a_file_that_the_grammar_makes_a_result_only_warns_unless_inputs_are_strict(project, description):
    assert found(project, [], description=description) == []
    assert found(project, [], description=description, **STRICT) == ["!out.pdf"]
    assert found(project, ["out.pdf"], description=description) == ["?out.pdf"]
    assert found(project, ["out.pdf"], description=description, **STRICT) == ["out.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "Write a thank-you letter for the caterer in a.pdf",
        "a.pdf should have two pages",
        "Log each delivery to a.pdf",
        "Set up a booklet, a.pdf, with three parts",
        "Report your findings in a.pdf",
        "Gather the recipes in a.pdf",
        "Study the market and summarise it in a.pdf",
        "Then look over the generated a.pdf",
        "Put the total in a.pdf as a table",
        "The tests will check a.pdf for its size",
        "Save it as out/a.pdf. End a.pdf with a total.",
        "### 3. `a.pdf`",
        "Take a printout of the page (a.pdf)",
        "From b.txt write a memo, a.pdf",
        "Shrink b.txt to one page -> a.pdf",
        "| a.pdf | output |",
        "The final answer is a booklet, a.pdf",
        "- a.pdf: two pages\n\nSave the result as a.pdf",
    ],
)
def test_a_file_that_may_be_read_or_made_is_an_input_unless_it_is_empty(project, description):
    assert found(project, [], description=description) == []
    assert found(project, ["a.pdf"], description=description) == ["a.pdf"]
    project.write("a.pdf")
    assert found(project, [], description=description) == ["?a.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "Proofread gone.pdf",
        "Please go through gone.pdf and list the typos",
        "What was the yield according to gone.pdf?",
        "How many rows does the table in gone.pdf have?",
        "The figures are in `gone.pdf`.",
        "gone.pdf holds last year's figures",
        "I have a scan called gone.pdf",
        "I've put the contract at gone.pdf",
        "You are given gone.pdf.",
        "Inputs:\n- notes.txt: my notes\n- gone.pdf: the scan",
        "Write a script to transcribe gone.pdf",
        "Create slides summarising gone.pdf",
        "Build a table using gone.pdf",
        "Add a cover page to gone.pdf",
        "Summarise gone.pdf and upload the summary to Google Drive",
        "You will find the rules in gone.pdf",
        "@gone.pdf",
    ],
)
def test_a_missing_file_that_is_to_be_read_is_missed(project, description):
    assert found(project, [], description=description) == ["!gone.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "Log in to the club's Nextcloud and find a.pdf there.",
        "Navigate to https://example.com/files. Open a.pdf and count its pages.",
        "Read a.pdf on the shared drive",
        "Total the costs in a.pdf.\n\nAll of our files are on Nextcloud.",
        "Upload a.pdf when you are done",
        "Download a.pdf and count its pages",
        "Read a.pdf from the S3 bucket",
        "Read the attachment a.pdf in Tom's email",
        "Unpack scans.tar and read a.pdf inside it",
        'Each row has the name of a scan (e.g., "a.pdf").',
        "Sort files such as a.pdf by date",
        "It fails on `Reader('a.pdf')`",
        "To reproduce:\n```\nconvert a.pdf\n```",
    ],
)
def test_a_remote_file_or_an_example_is_missed_only_when_inputs_are_strict(project, description):
    assert found(project, [], description=description) == []
    assert found(project, [], description=description, **STRICT) == ["!a.pdf"]
    assert found(project, ["a.pdf"], description=description) == ["a.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "The results are written to a.pdf.",
        "The merged document gets stored in a.pdf.",
        "The filled form is expected at a.pdf.",
        "Ensure that `a.pdf` is created.",
        "The tests check that a.pdf exists.",
        "a.pdf will be generated by your script.",
        "When you are done, there should be a file a.pdf.",
        "Result file: a.pdf",
        "Results are saved in a.pdf.",
        "a.pdf must contain three tables.",
        "Also prepare a.pdf with the key points.",
        "Expected output:\n1. `a.pdf` - ten pages",
        "Print the page and keep it as a.pdf.",
        "Summarise the emails in a short file a.pdf",
        "I need the form in /app/output/a.pdf by noon.",
    ],
)
def test_a_file_whose_making_is_told_of_is_never_looked_for(project, description):
    assert found(project, ["old/a.pdf"], description=description) == []


@pytest.mark.parametrize(
    "description",
    [
        "The figures are stored in a.pdf.",
        "The figures were exported to a.pdf.",
        "The figures can be found in a.pdf.",
        "The input should be at a.pdf.",
        "The statement is saved as a.pdf.",
        "The rules are written in a.pdf.",
        "All that you must know is in a.pdf.",
        "a.pdf should be split into chapters.",
        "a.pdf must not be modified.",
        "Your page should be identical to a.pdf.",
        "Based on a.pdf, build a deck.",
        "Read /app/output/a.pdf.",
    ],
)
def test_a_file_that_is_said_to_be_there_is_looked_for(project, description):
    project.write("old/a.pdf", "some bytes")
    [reference] = answers(project.root, description=description)
    assert reference.candidates == (project.root / "old/a.pdf",)


@pytest.mark.parametrize(
    "name", ["still_%03d.png", "in/%04d.png", "%d.png", "f_####.png", "f_NNN.png", "f_{n:03d}.png"]
)
def test_a_pattern_for_names_is_not_missed(project, name):
    assert found(project, [], description=f"Read the frames {name} in order") == []


def test_the_items_of_a_list_take_their_role_from_its_heading(project):
    description = "Use these:\n- a.pdf: the scan\n- b.pdf: the form\n\nCreate:\n1. c.pdf - a chart\n2. d.pdf - a table"
    assert found(project, [], description=description) == ["!a.pdf", "!b.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "## Deliverables\n\n### `b.txt`\nThe log.\n\n### a.pdf\nOne page.",
        "## Required outputs\n\n### 2. Leaflet (`a.pdf`)\n\nTwo pages.",
        "## Output format\n\nA folder with one leaflet for each shop:\n\n```\na.pdf\n```",
        "## What to submit\n\nKeep it short.\n\n**`a.pdf`** \u2014 the leaflet",
        "Produce both:\n\n1. `b.txt` \u2014 the log, one line\n   for each shop.\n\n2. `a.pdf` \u2014 the leaflet",
        "Produce both:\n1. `b.txt`:\n   ```\n   shop 1\n   ```\n   One line each.\n2. `a.pdf`",
        "You need to produce:\n\n- A leaflet at `a.pdf`",
        "Output files:\n1. **Leaflet** (`a.pdf`): two pages",
        "3. **Printing** \u2014 Save the following leaflets:\n   - `a.pdf`: for the shops",
        "The job writes all of these paths:\n- a.pdf",
        "- Language: Go\n- Outputs:\n  - b.txt\n  - a.pdf",
    ],
)
def test_a_name_under_a_line_or_heading_that_announces_outputs_is_one(project, description):
    assert found(project, ["old/a.pdf"], description=description) == []
    assert found(project, ["a.pdf"], description=description) == ["?a.pdf"]


@pytest.mark.parametrize(
    "description",
    [
        "## Outputs\n\n- b.txt\n\n## Data\n\n- a.pdf: the prices",
        "## Outputs\n\n- Same fonts as a.pdf",
        "## Outputs\n\n- One row for each page in a.pdf",
        "## Outputs\n\n- Template: a.pdf",
        "## Outputs\n\n- a.pdf describes the layout",
        "## Outputs\n\nA memo.\n\nBackground: a.pdf",
        "# Generate the price list\n\n`a.pdf` - last year's",
        "Convert the following scans to text:\n- a.pdf",
        "Merge these into one booklet:\n- a.pdf",
        "Translate into Dutch:\n- a.pdf",
        "## Outputs\n\n- `a.pdf` is not to be copied",
        "Create a table listing every invoice in a.pdf",
        "The script must take a.pdf as input",
        "The output of the old system, a.pdf, has errors",
    ],
)
def test_an_input_near_outputs_is_looked_for(project, description):
    project.write("old/a.pdf", "some bytes")
    [reference] = answers(project.root, description=description)
    assert reference.candidates == (project.root / "old/a.pdf",)


def test_a_list_keeps_its_role_past_items_of_several_lines(project):
    description = "You are given:\n\n- a.pdf: the scan. It was made\n  last year.\n- b.pdf: the form"
    assert found(project, [], description=description) == ["!a.pdf", "!b.pdf"]


@pytest.mark.parametrize("verb", ["List", "Note", "Summarise"])
def test_what_is_told_in_an_editable_document_may_be_written_there(project, verb):
    assert found(project, [], description=f"{verb} the top five in top.docx") == []
    assert found(project, ["top.docx"], description=f"{verb} the top five in top.docx") == ["top.docx"]
    assert found(project, [], description=f"{verb} the top five in top.pdf") == ["!top.pdf"]


@pytest.mark.parametrize(("description", "is_taken"), [("Read a.pdf", True), ("The leaflet: a.pdf", False)])
def test_an_empty_file_elsewhere_is_taken_only_for_a_name_that_is_read(project, description, is_taken):
    project.write("old/a.pdf")
    assert bool(answers(project.root, description=description)) == is_taken


def test_an_absolute_path_beside_a_url_may_be_on_that_server(project):
    assert answers(project.root, description="Our files: https://example.com\n\nRead /Documents/a.pdf") == []


def test_any_run_of_words_gives_a_name_some_role():
    rng = random.Random(3)
    classes = [group for group in vars(words).values() if isinstance(group, frozenset)]
    classes += [words.ACTIONS, ("saved", "goes", "using", "tidy", "b.txt"), ",:(\n"]
    choices = [sorted(group) for group in classes]
    roles = set()
    for _ in range(20_000):
        before = "".join(f"{rng.choice(rng.choice(choices))} " for _ in range(rng.randint(0, 6)))
        roles.add(IntentReader(f"{before}a.pdf").role_of(len(before), len(before) + 5))
    assert roles == set(Role)


def test_an_output_stays_one_under_its_bare_name(project):
    assert found(project, ["old/a.pdf"], description="Save it as /app/out/a.pdf. Then open a.pdf.") == []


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
