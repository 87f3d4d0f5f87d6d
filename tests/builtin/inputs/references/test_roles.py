"""Telling from the words round a name whether its file is to be read or made."""

import random

import pytest

from prespawn_builtin.inputs.references import words
from prespawn_builtin.inputs.references.intent import IntentReader
from prespawn_builtin.inputs.references.roles import Role
from tests.builtin.inputs.references.asking import STRICT, answers, found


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
