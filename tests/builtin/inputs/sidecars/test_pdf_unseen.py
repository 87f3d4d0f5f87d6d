import pytest
from pikepdf import Dictionary, Name

from tests.builtin.inputs.sidecars.pdfs import SCAN, at, document

AMOUNT = at(160, 700, "9,000")
BOX = "155 695 60 16 re "
PICTURE = "q 60 0 0 16 155 695 cm /Picture Do Q "


def dressed(content):
    """With a layer that is on, one that is off, and ways to let paint show what is under it."""
    pdf = document(content)
    on, off = (pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name)) for name in ("final", "draft"))
    pdf.Root.OCProperties = Dictionary(OCGs=[on, off], D=Dictionary(OFF=[off]))
    resources = pdf.pages[0].Resources
    resources.Properties = Dictionary(On=on, Off=off)
    resources.ExtGState = Dictionary(
        Half=Dictionary(ca=0.5), Clear=Dictionary(ca=0), Marker=Dictionary(BM=Name.Multiply)
    )
    resources.XObject.Draft = pdf.make_stream(AMOUNT.encode(), Subtype=Name.Form, BBox=[0, 0, 612, 792], OC=off)
    return pdf


UNSEEN = {
    "painted over": AMOUNT + f"1 g {BOX} f",
    "blacked out": AMOUNT + f"{BOX} f",
    "under a picture": AMOUNT + PICTURE,
    "on its own colour": f"0 0 1 rg {BOX} f " + AMOUNT,
    "white beside a rule": "0 100 m 600 100 l S 1 g " + AMOUNT,
    "transparent": "/Clear gs " + AMOUNT,
    "without ink, beside a logo": "q 40 0 0 40 0 0 cm /Picture Do Q 3 Tr " + AMOUNT,
    "clipped away": "0 0 100 100 re W n " + AMOUNT,
    "off the page": at(700, 700, "9,000"),
    "on a layer that is off": f"/OC /Off BDC {AMOUNT} EMC",
    "in a form that is off": "/Draft Do",
}
SEEN = {
    "on a shaded cell": f"0.8 g {BOX} f 0 g " + AMOUNT,
    "white on a dark band": f"{BOX} f 1 g " + AMOUNT,
    "white on a picture": PICTURE + "1 g " + AMOUNT,
    "under a highlighter": AMOUNT + f"/Marker gs 1 1 0 rg {BOX} f",
    "under a veil": AMOUNT + f"/Half gs 1 g {BOX} f",
    "inside a frame": AMOUNT + f"150 690 70 26 re {BOX} f*",
    "pale": "0.93 g " + AMOUNT,
    "on a layer that is on": f"/OC /On BDC {AMOUNT} EMC",
    "drawn again over its cover": AMOUNT + f"q 1 g {BOX} f Q " + AMOUNT,
    "as OCR under a scan": AMOUNT + SCAN,
}


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize("name", [*UNSEEN, *SEEN])
def test_text_is_marked_only_if_it_cannot_be_seen(page_text, name, turn):
    pdf = dressed((UNSEEN | SEEN)[name])
    pdf.pages[0].Rotate, pdf.pages[0].CropBox = turn, [10, 20, 600, 780]
    assert page_text(pdf).splitlines()[0] == ("[hidden: 9,000]" if name in UNSEEN else "9,000")


@pytest.mark.parametrize("old", [f"{AMOUNT} q 1 g {BOX} f Q ", f"/OC /Off BDC {AMOUNT} EMC "])
def test_an_amount_that_replaces_another_is_not_marked_with_it(page_text, old):
    content = at(72, 700, "Amount due:") + old + f"/OC /On BDC {at(160, 700, '1,250')} EMC"
    text = page_text(dressed(content))
    assert " [hidden: 9,000]" in text and text.replace(" [hidden: 9,000]", "") == "Amount due: 1,250"


def test_only_the_covered_part_of_a_line_is_marked(page_text):
    content = at(72, 700, "Paid to Ann Lee by 41112222") + "112 695 47 16 re 176.3 695 26.7 16 re f"
    assert page_text(document(content)) == "Paid to [hidden: Ann Lee] by [hidden: 4111]2222"


def test_what_was_cropped_away_is_marked(page_text):
    pdf = document(at(72, 700, "Kept") + at(72, 300, "Cut off"))
    pdf.pages[0].CropBox = [0, 600, 612, 792]
    assert page_text(pdf) == "Kept\n[hidden: Cut off]"


def test_text_under_a_reviewers_box_is_marked(page_text):
    pdf = document(AMOUNT)
    pdf.pages[0].Annots = [Dictionary(Subtype=Name.Square, Rect=[150, 690, 220, 716], IC=[1, 1, 1], F=4)]
    assert page_text(pdf) == "[hidden: 9,000]"
