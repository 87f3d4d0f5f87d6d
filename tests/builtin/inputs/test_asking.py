"""A run can fail for not reading a file only if the task asks for what the file holds."""

import pytest

import prespawn


def must_read(project, description):
    project.add("good.png", "a.png")
    (file,) = prespawn.check(prompt=description).files
    return file.must_read


@pytest.mark.parametrize(
    "description",
    [
        "Summarise a.png",
        "Please read `a.png` and write notes.md.",
        "Describe @a.png in one line.",
        "Extract the totals from a.png into out.csv",
        "Write a summary of a.png to summary.md",
        "Write a memo based on the attached file a.png.",
        "What is in a.png?",
        "What does a.png show?",
        "Can you list the people in a.png?",
        "How many people are in a.png?",
        "Look at a.png and fix the layout.",
        "Review these:\n- a.png",
        "Transcribe *.png",
        "Fasse a.png zusammen.",
        "Bitte beschreibe die Datei a.png",
        "Résume le fichier a.png en trois lignes.",
        "Resume el archivo a.png",
        "Опиши a.png",
        "请总结a.png的内容",
        "a.pngを要約してください",
    ],
)
def test_a_request_for_the_content(project, description):
    assert must_read(project, description)


@pytest.mark.parametrize(
    "description",
    [
        "Add a.png to the page's header.",
        "Use a.png as the favicon.",
        "Move a.png to the archive folder.",
        "Fix the broken link to a.png in the README.",
        "Explain how a.png is served.",
        "Review the code that loads a.png.",
        "The export fails for some files, such as a.png.",
        "Don't describe a.png, only commit it.",
        "Look for a.png in the build.",
        "Which page uses a.png?",
        "Lies a.png nicht, verschiebe es nur.",
        "Verschiebe a.png ins Archiv.",
        "Resume uploading a.png",
        "不要总结a.png",
        "Add a row to the list in a.png",
        "Write a script which crops the margins in a.png",
    ],
)
def test_a_mention(project, description):
    assert not must_read(project, description)
