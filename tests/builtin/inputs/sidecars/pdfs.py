"""PDFs made of drawing instructions."""

import pikepdf
from pikepdf import Dictionary, Name

SCAN = "q 612 0 0 792 0 0 cm /Picture Do Q "


def at(x, y, text, font="F1"):
    return f"BT /{font} 12 Tf {x} {y} Td {text if text.startswith('<') else f'({text})'} Tj ET "


def shifted(text):
    """As the numbers of the glyphs in a common font, which are 29 below their ASCII codes."""
    return "<" + "".join(f"{ord(letter) - 29:04x}" for letter in text) + ">"


def document(*pages):
    pdf = pikepdf.new()
    plain = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    system = Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0)
    glyphs = Dictionary(Type=Name.Font, Subtype=Name.CIDFontType2, BaseFont=Name.Unknown, CIDSystemInfo=system)
    unmapped = Dictionary(Type=Name.Font, Subtype=Name.Type0, Encoding=Name("/Identity-H"), DescendantFonts=[glyphs])
    picture = pdf.make_stream(
        b"\x80", Subtype=Name.Image, Width=1, Height=1, BitsPerComponent=8, ColorSpace=Name.DeviceGray
    )
    resources = pdf.make_indirect(
        Dictionary(Font=Dictionary(F1=plain, F2=unmapped), XObject=Dictionary(Picture=picture))
    )
    for content in pages:
        page = pdf.add_blank_page()
        page.Resources, page.Contents = resources, pdf.make_stream(content.encode())
    return pdf


def row(y, places, *cells):
    return "".join(at(x, y, text) for x, text in zip(places, cells, strict=False) if text)


def column(x, top, *lines):
    return "".join(at(x, top - 14 * number, text) for number, text in enumerate(lines) if text)


def grid(xs, ys):
    level = [f"{xs[0]} {y} m {xs[-1]} {y} l S " for y in ys]
    return "".join(level + [f"{x} {ys[0]} m {x} {ys[-1]} l S " for x in xs])


def mapped(pdf, letters):
    """Make the plain font say that these codes stand for other text."""
    pairs = " ".join(f"<{ord(code):02x}> <{text.encode('utf-16-be').hex()}>" for code, text in letters.items())
    cmap = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(letters)} beginbfchar {pairs} endbfchar"
    pdf.pages[0].Resources.Font.F1.ToUnicode = pdf.make_stream(f"{cmap} endcmap".encode())
    return pdf
