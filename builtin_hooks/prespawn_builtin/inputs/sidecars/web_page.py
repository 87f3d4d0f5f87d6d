"""The text of HTML, as mails, parts that Word imports, and exports under an office extension have it."""

import re

import lxml.html
from lxml import etree

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out

_MARKS = {"sup": RAISED, "sub": LOWERED, "s": STRUCK, "strike": STRUCK, "del": STRUCK}
# Excel's XML of 2003 has rows and cells too.
_CELLS = ("td", "th", "cell")
_LINES = ("p", "div", "br", "li", "tr", "row", "h1", "h2", "h3", "h4", "h5", "h6")


def text_of_page(html: bytes) -> str:
    is_utf_8 = html.decode(errors="replace").encode() == html  # or else the page says what it is
    parser = lxml.html.HTMLParser(encoding="utf-8" if is_utf_8 else None)
    page = etree.fromstring(html or b" ", parser)
    if page is None:
        return ""
    for element in list(page.iter("script", "style", "title", "xml")):
        element.drop_tree()
    for element in page.iter(*_MARKS):
        element.text = _MARKS[element.tag].start + (element.text or "")
        element.tail = _MARKS[element.tag].end + (element.tail or "")
    for picture in page.iter("img"):
        if picture.get("src", "").startswith("cid:"):  # one that the mail holds
            picture.text = layout.labelled("picture", picture.get("alt", ""))
    for numbered in page.iter("ol"):
        _write_numbers(numbered)
    for link in page.iter("a"):
        if link.get("href", "").startswith("http"):
            link.tail = f" ({link.get('href')}){link.tail or ''}"
    for element in page.iter(*_LINES, *_CELLS):
        after = element.tail or ""
        element.tail = f" | {after.lstrip()}" if element.tag in _CELLS else f"\n{after}"
    return re.sub(r"\s*\n\s*", "\n", spelled_out(page.text_content())).strip()


def _write_numbers(numbered: etree._Element) -> None:
    items = numbered.findall("li")
    step = 1 if numbered.get("reversed") is None else -1
    number = _whole_number(numbered.get("start"), 1 if step == 1 else len(items))
    for item in items:
        number = _whole_number(item.get("value"), number)
        item.text = f"{number}. {item.text or ''}"
        number += step


def _whole_number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and re.fullmatch(r"\s*-?\d{1,9}\s*", attribute) else default
