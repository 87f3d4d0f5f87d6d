import json
import sys

import pypdfium2
import pytest
from PIL import Image

from prespawn_builtin.convert.tesseract import languages_for
from tests.builtin.convert import inbox
from tests.builtin.inputs.samples import saved
from tests.builtin.inputs.sidecars.pdfs import at, document, grid, row

TEXT_ONLY = {"convert": True, "model": {"name": "m", "input": ["text"]}}
ENTRIES = [("Details", "Debit", "Credit"), ("Rent for March", "537.50", ""), ("Refund of tax", "", "111.25")] + [
    ("Card payment", f"{day * 37}.50", "") for day in range(2, 7)
]
# It lists the languages of a file beside it, and sees words whose text depends on those that it is asked for.
STAND_IN = """#!{python}
import json, sys, time
facts = json.load(open(sys.argv[0] + ".json"))
if "--list-langs" in sys.argv:
    sys.exit(print("List of available languages:", *facts["installed"], sep="\\n"))
sys.stdin.buffer.read()
while time.process_time() < facts["seconds"]:
    pass
mode = sys.argv[sys.argv.index("--psm") + 1]
if mode == "0":
    sys.exit(print("Rotate: 0\\nScript:", facts["script"]))
print("block_num par_num line_num left top width height conf text".replace(" ", "\\t"))
asked = sys.argv[sys.argv.index("-l") + 1].split("+")
words = next((words for language, words in facts["words"].items() if language in asked), [])
for number, word in enumerate(words if mode == "3" else []):
    print(1, 1, 1, 50 * number, 10, 42, 40, 95, word, sep="\\t")
"""


@pytest.fixture
def tesseract(programs):
    program = programs() / "tesseract"
    program.write_text(STAND_IN.format(python=sys.executable))
    program.chmod(0o755)

    def install(*installed, script="Latin", seconds=0, **words):
        facts = {"installed": installed, "script": script, "seconds": seconds, "words": words}
        program.with_suffix(".json").write_text(json.dumps(facts))

    return install


@pytest.fixture
def read(checked):
    return lambda **keys: checked({"a.png": inbox.saved(Image.new("L", (300, 200), 255), "PNG")}, **TEXT_ONLY, **keys)


@inbox.needs_tesseract
@pytest.mark.parametrize(("turn", "is_ruled"), [(0, False), (2, False), (-1, True), (90, True)])
def test_a_scanned_amount_keeps_its_row_and_column(checked, turn, is_ruled):
    content = at(72, 740, "Statement of account for the month of March, with all payments made and received")
    content += "".join(row(700 - 20 * number, (72, 380, 480), *cells) for number, cells in enumerate(ENTRIES))
    content += grid((66, 370, 470, 560), range(714, 553, -20)) * is_ruled
    page = pypdfium2.PdfDocument(saved(document(content).save))[0].render(scale=2.5).to_pil().convert("L")
    scan = page.crop((0, 0, page.width, 700)).rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    lines = checked({"a.png": inbox.saved(scan, "PNG")}, **TEXT_ONLY).text.splitlines()
    assert [line for line in lines if line.startswith("|") and "---" not in line] == [
        f"| {' | '.join(cells)} |" for cells in ENTRIES
    ]


def test_chinese_is_text_though_each_word_is_one_character(tesseract, read):
    sentence = "乙方应当在每月五日之前支付当月租金"
    tesseract("chi_sim", chi_sim=list(sentence))
    assert sentence in read().text


def test_a_scan_is_read_again_when_a_language_is_installed(tesseract, read):
    words = {"deu": ["Herr", "Müller", "wohnt", "hier"], "eng": ["Herr", "Muller", "wohnt", "hier"]}
    tesseract("eng", **words)
    assert "Muller" in read().text
    tesseract("deu", "eng", **words)
    assert "Müller" in read().text


def test_among_many_languages_those_of_the_pages_script_are_used(tesseract, read):
    tesseract("deu", "eng", "fra", "ita", "rus", "spa", script="Cyrillic", rus=["Договор", "аренды", "жилья"])
    assert "Договор аренды" in read().text


def test_when_nothing_is_read_the_languages_are_named(tesseract, read):
    tesseract("deu", "eng")
    assert "no text to speak of in deu+eng" in read().messages


@pytest.mark.parametrize(
    ("script", "installed", "expected"),
    [
        ("Han", "chi_sim deu eng fra jpn", "chi_sim jpn eng"),
        ("Latin", "ara deu eng rus swe", "deu swe eng"),
        ("Latin", "afr deu eng fra spa script/Latin", "script/Latin"),
        ("Thai", "afr deu eng fra spa", "eng"),
    ],
)
def test_the_languages_for_a_script(script, installed, expected):
    assert languages_for(script, installed.split()) == expected.split()


def test_a_tesseract_that_works_too_long_is_ended(tesseract, read):
    tesseract("eng", seconds=600)
    assert "OCR took more than 2 s" in read(limits={"check_seconds": 2}).messages
