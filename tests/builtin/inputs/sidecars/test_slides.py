import io

import anydoc
import pptx
import pytest
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.util import Inches

import prespawn
from prespawn_builtin.inputs.sidecars.office import drawings, package
from tests.builtin.inputs.samples import edited, sample, saved


@pytest.fixture
def deck():
    return pptx.Presentation()


def blank_slide(deck):
    return deck.slides.add_slide(deck.slide_layouts[6])


def add_text(shapes, text, left=0, top=0, width=2):
    box = shapes.add_textbox(*map(Inches, (left, top, width, 0.8)))
    box.text = text
    return box


def test_a_deck_gives_titles_tables_and_notes(body):
    assert body("good.pptx", sample("good.pptx")).split("\n\n") == [
        "--- slide 1 ---\n## Quarterly report",
        "- Revenue rose by twelve percent this quarter.",
        "Notes: Costs stayed flat, and two offices opened.",
        "--- slide 2 ---\n| Region | Revenue |\n| --- | --- |\n| North | 120 |\n| South | 80.5 |",
    ]


def test_charts_give_their_values_as_shown(body, deck):
    shapes = blank_slide(deck).shapes
    shares = CategoryChartData(number_format="0%")
    shares.categories = ["North"]
    shares.add_series("Share", [0.8])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, shares).chart.chart_title.text_frame.text = "Sales"
    points = XyChartData()
    points.add_series("Cases").add_data_point(1990, 5)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, points)
    text = body("a.pptx", saved(deck.save))
    assert "[chart: Sales]\n| chart | Share |\n| --- | --- |\n| North | 80% |" in text
    assert "| 1990 | 5 |" in text


def test_runs_in_a_group_keep_their_meaning(body, deck):
    paragraph = add_text(blank_slide(deck).shapes.add_group_shape().shapes, "10").text_frame.paragraphs[0]
    for text, setting in (("6", {"baseline": "30000"}), (" or ", {}), ("500", {"strike": "sngStrike"})):
        run = paragraph.add_run()
        run.text = text
        run._r.get_or_add_rPr().attrib.update(setting)
    assert body("a.pptx", saved(deck.save)) == "--- slide 1 ---\n10^6 or ~~500~~"


def test_hidden_slides_and_shapes_are_marked(body, deck):
    slide = blank_slide(deck)
    slide._element.set("show", "0")
    add_text(slide.shapes, "Secret")._element.nvSpPr.cNvPr.set("hidden", "1")
    assert body("a.pptx", saved(deck.save)) == "--- slide 1 ---\n[hidden slide]\n\n[hidden: Secret]"


def test_a_link_on_a_shape_is_kept(body, deck):
    add_text(blank_slide(deck).shapes, "Order").click_action.hyperlink.address = "https://example.com/order"
    assert "https://example.com/order" in body("a.pptx", saved(deck.save))


def test_a_deck_that_is_mostly_pictures_warns_and_names_the_slides(project, extract, deck):
    add_text(blank_slide(deck).shapes, "Title")
    for _ in range(2):
        blank_slide(deck).shapes.add_picture(io.BytesIO(sample("good.png")), 0, 0)
    found = extract("a.pptx", saved(deck.save))
    assert found.left_out == ("2 pictures (slides 2-3)", "slides 2-3 are only pictures")
    (finding,) = prespawn.check(attach="a.pptx", policy="documents-as-text").findings
    assert finding.code == "office-no-text" and "no text on slides 2-3" in finding.message


CAPTIONS = [("Revenue", 1, 2), ("Costs", 4, 2), ("Profit", 7, 2), ("2m", 7, 3), ("9m", 1, 3), ("7m", 4, 3)]
LABELS = [("9m", 7, 1), ("7m", 7, 2), ("2m", 7, 3), ("Profit", 1, 3), ("Costs", 1, 2), ("Revenue", 1, 1)]


@pytest.mark.parametrize("boxes", [CAPTIONS, LABELS], ids=["columns", "rows"])
def test_shapes_are_read_by_their_places(body, deck, boxes):
    shapes = blank_slide(deck).shapes
    for box in [("End", 1, 6, 8), *boxes, ("Results", 1, 0, 8)]:
        add_text(shapes, *box)
    assert " ".join(body("a.pptx", saved(deck.save)).split()[4:]) == "Results Revenue 9m Costs 7m Profit 2m End"


def test_a_placeholder_has_its_layouts_place(body, deck):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Title", "Point"
    slide.shapes._spTree.insert(2, add_text(slide.shapes, "Source", 1, 6.8)._element)
    assert body("a.pptx", saved(deck.save)).split()[4:] == ["##", "Title", "-", "Point", "Source"]


def test_arrows_and_drawn_shapes_are_named(extract, deck):
    shapes = blank_slide(deck).shapes
    shapes.add_connector(MSO_CONNECTOR.STRAIGHT, 0, 0, 9, 9).begin_connect(add_text(shapes, "Start"), 2)
    shapes.add_shape(MSO_SHAPE.DOWN_ARROW, 0, 0, 9, 9)
    shapes.add_shape(MSO_SHAPE.OVAL, 0, 0, 9, 9)
    shapes.add_shape(MSO_SHAPE.OVAL, 0, 0, 9, 9).text = "Stop"
    assert extract("a.pptx", saved(deck.save)).left_out == ("2 arrows (slide 1)", "1 drawn shape (slide 1)")


def test_text_that_is_covered_white_or_off_the_slide_is_hidden(body, deck):
    shapes = blank_slide(deck).shapes
    add_text(shapes, "9,000", 1, 1)
    shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Inches, (0.9, 0.9, 3, 1))).text = "1,250"
    shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Inches, (1, 3, 3, 1)))
    for box in (add_text(shapes, "Seen", 1, 3), add_text(shapes, "White", 1, 5)):
        box.text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(255, 255, 255)
    add_text(shapes, "Parked", 1, 9)
    texts = body("a.pptx", saved(deck.save)).partition("\n")[2].split("\n\n")
    assert sorted(texts) == ["1,250", "Seen", "[hidden: 9,000]", "[hidden: Parked]", "[hidden: White]"]


def test_the_text_of_a_master_is_given_once(body, deck):
    for _ in range(2):
        shapes = blank_slide(deck).shapes
    deck.slide_master.shapes._spTree.append(add_text(shapes, "Amounts in thousands")._element)
    text = body("a.pptx", saved(deck.save))
    assert text.endswith("--- in the background of slides ---\nAmounts in thousands (slides 1-2)")


def test_a_bullet_that_is_a_cross_is_kept(body, deck):
    settings = add_text(blank_slide(deck).shapes, "Refunds").text_frame.paragraphs[0]._p.get_or_add_pPr()
    for name, values in (("buFont", {"typeface": "Wingdings"}), ("buChar", {"char": "û"})):
        settings.append(settings.makeelement(settings.tag.replace("pPr", name), values))
    assert body("a.pptx", saved(deck.save)).endswith("- ✗ Refunds")


def test_a_diagram_says_who_is_under_whom():
    points = "".join(f'<pt modelId="{name}"><p><t>{name}</t></p></pt>' for name in ("Head", "Clerk", "Deputy"))
    links = '<cxn srcId="Head" destId="Deputy"/><cxn srcId="Deputy" destId="Clerk"/>'
    assert drawings.diagram(package.parse(f"<data>{points}{links}</data>")) == "- Head\n  - Deputy\n    - Clerk"


def test_a_sign_that_the_converter_drops_is_noticed(body, deck):
    add_text(blank_slide(deck).shapes, "Take-home 10")
    signed = b"<a:novelty><a:t>-</a:t></a:novelty><a:r><a:t>20</a:t></a:r></a:p>"
    data = edited(saved(deck.save), "ppt/slides/slide1.xml", lambda xml: xml.replace(b"</a:p>", signed))
    assert body("a.pptx", data).endswith("Other text:\nTake-home 10-20")


def test_a_deck_that_the_converter_refuses_still_has_its_words(extract, monkeypatch):
    def refuse(*_):
        raise anydoc.ResourceLimitError("too many nodes")

    monkeypatch.setattr(anydoc, "to_document", refuse)
    found = extract("good.pptx", sample("good.pptx"))
    assert "two offices opened" in found.text and "too many nodes" in found.left_out[0]


def test_text_on_an_animated_slide_may_be_uncovered(body, deck):
    shapes = blank_slide(deck).shapes
    add_text(shapes, "Answer", 1, 1)
    shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Inches, (0.9, 0.9, 3, 1)))
    timing = b"<p:timing><p:spTgt/></p:timing></p:sld>"
    data = edited(saved(deck.save), "ppt/slides/slide1.xml", lambda xml: xml.replace(b"</p:sld>", timing))
    assert body("a.pptx", data) == "--- slide 1 ---\nAnswer"
