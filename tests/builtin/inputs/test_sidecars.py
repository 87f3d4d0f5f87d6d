"""What all sidecars share: the header, the index, the warnings, and what the agent is told."""

import math
import re
from pathlib import Path

import pytest

import prespawn
from prespawn_builtin import inputs
from tests.builtin.inputs.samples import sample

REVENUE, COSTS = "Revenue rose by twelve percent this quarter.", "Costs stayed flat, and two offices opened."


@pytest.fixture
def extract(project):
    return lambda name, data=None: inputs.prespawn_make_sidecar(
        project.write(name, data or sample(name)), math.inf, math.inf
    )


def test_a_sidecar_begins_with_what_it_lacks(extract):
    found = extract("partly-scanned.pdf")
    assert found.text.split("\n\n") == [
        "Text of partly-scanned.pdf, 3 pages. Left out: page 2 is a scan.",
        f"--- page 1 ---\n{REVENUE}",
        "--- page 2 ---\n[no text]\n[picture]",
        f"--- page 3 ---\n{COSTS}\n",
    ]
    assert (found.has_text, found.pages_without_text) == (True, (2,))


@pytest.mark.parametrize("name", ["good.pdf", "restricted.pdf", "good.docx", "good.pptx", "good.xlsx", "good.xls"])
def test_each_format_has_text(extract, name):
    assert REVENUE in extract(name).text


def test_a_picture_has_none(extract):
    assert extract("good.png") is None


def test_a_pdf_is_known_without_an_extension(extract):
    assert REVENUE in extract("report", sample("good.pdf")).text


def test_a_report_has_in_full_what_was_left_out(project):
    project.add("partly-scanned.pdf")
    (file,) = prespawn.check(attach="partly-scanned.pdf", policy="documents-as-text", convert=False).files
    assert file.facts == {"format": "pdf", "left_out": [{"what": "scan", "count": 1, "pages": [2]}]}


def test_two_names_for_one_content_each_get_their_own_header(project):
    project.add("good.pdf", "a.pdf")
    project.add("good.pdf", "b.pdf")
    files = prespawn.check(attach="*.pdf", policy="documents-as-text").files
    assert [re.match(r"Text of (\S+),", Path(file.sidecar).read_text())[1] for file in files] == ["a.pdf", "b.pdf"]


@pytest.mark.parametrize(
    ("name", "forbidden", "expected"),
    [
        ("scanned.pdf", [".pdf"], ["pdf-no-text"]),
        ("scanned.pdf", [], []),
        ("partly-scanned.pdf", [".pdf"], []),
        ("good.xls", [".xls"], []),
        ("good.docx", [".docx"], []),
    ],
)
def test_a_lack_of_text_warns_only_when_the_model_gets_the_text_alone(project, name, forbidden, expected):
    project.add(name)
    result = project.check(attachments=[name], model="sonnet", forbid_tool_on_extension=forbidden, convert=False)
    assert (result.returncode, result.codes) == (0, expected)
