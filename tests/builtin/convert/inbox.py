"""Ordinary awkward files, made on the spot. Each function gives one file's bytes."""

import io
import json
import random
import shutil
import struct
import wave
from base64 import b64encode
from email.message import EmailMessage
from pathlib import Path

import docx
import pikepdf
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from tests.builtin.inputs.samples import zipped
from tests.project import FIXTURES

PASSWORD = "secret"  # of the encrypted fixtures
WORDS = "Invoice number 4711 is due on Friday"
# 320 x 240 pixels once upright, with a red top left corner. It was stored on its side by pillow-heif.
HEIC = Path(__file__).with_name("photo.heic")

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs the program tesseract")


def fixture(name):
    return (FIXTURES / "files" / name).read_bytes()


def saved(picture, format, **options):
    out = io.BytesIO()
    picture.save(out, format, **options)
    return out.getvalue()


def written(size=(900, 300), words=WORDS, every=100):
    """Black lines of text on white, each with its number."""
    picture = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(28)
    for number, top in enumerate(range(30, size[1] - 40, every), 1):
        draw.text((30, top), f"Line {number}: {words}", fill="black", font=font)
    return picture


def noise(size):
    """It does not compress."""
    return Image.frombytes("RGB", size, random.Random(0).randbytes(size[0] * size[1] * 3))


def screenshot(size=(900, 300)):
    return saved(written(size), "PNG")


def long_screenshot(height=9000):
    return screenshot((1000, height))


def tiff(pages):
    first, *rest = (written((600, 120), f"this is page {number}") for number in range(1, pages + 1))
    return saved(first, "TIFF", save_all=True, append_images=rest, compression="tiff_deflate")


def icon():
    return saved(noise((64, 64)), "ICO")


def sideways_photo():
    """It is stored 2,400 pixels wide, and shown 2,400 high."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(written((1500, 2400)).rotate(90, expand=True), "JPEG", exif=exif)


def pdf(pages, **options):
    """A page for each text. A picture gives a page that is a scan of it."""
    document = pikepdf.new()
    font = {"/Type": pikepdf.Name.Font, "/Subtype": pikepdf.Name.Type1, "/BaseFont": pikepdf.Name.Helvetica}
    for content in pages:
        page = document.add_blank_page()
        if isinstance(content, str):
            page.Resources = {"/Font": {"/F1": font}}
            page.Contents = document.make_stream(f"BT /F1 12 Tf 72 720 Td ({content}) Tj ET".encode())
            continue
        scan = document.make_stream(saved(content, "JPEG"), Width=content.width, Height=content.height)
        scan.Subtype, scan.ColorSpace, scan.Filter = map(pikepdf.Name, ("/Image", "/DeviceRGB", "/DCTDecode"))
        scan.BitsPerComponent = 8
        page.Resources = {"/XObject": {"/Scan": scan}}
        page.Contents = document.make_stream(b"612 0 0 792 0 0 cm /Scan Do")
    out = io.BytesIO()
    document.save(out, **options)
    return out.getvalue()


def paper():
    return written((850, 1100), every=300)


def scan():
    return pdf([paper()])


def long_pdf(pages=120, **options):
    return pdf([f"This is clause {number} of the contract." for number in range(1, pages + 1)], **options)


def without_index(data):
    return data[: data.rindex(b"\nxref")]


def sound():
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(1600))
    return out.getvalue()


def video():
    """Only the boxes that an MP4 begins with."""
    return b"\0\0\0\x18ftypisom\0\0\2\0isomiso2" + b"\0\0\0\x10mdat" + bytes(8)


def notebook(with_plot=True):
    plot = {
        "output_type": "display_data",
        "metadata": {},
        "data": {"image/png": b64encode(fixture("good.png")).decode()},
    }
    printed = {"output_type": "stream", "name": "stdout", "text": ["mean 4.2\n"]}
    outputs = [printed, plot] if with_plot else [printed]
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "source": ["plot(sales)"], "outputs": outputs}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def mail(attachments=None, body="Please pay by Friday."):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "shop@example.com", "office@example.com", "Größe der Rechnung"
    message.set_content(body)
    for name, data in (attachments or {}).items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message


def outlook_mail(attachments=None, body="Please pay by Friday.", more=None):
    """An attachment is bytes, the body of a mail that is attached, or its properties. `more` are the mail's own."""

    def properties(header_bytes, values):
        """By [MS-OXMSG]: a number stands in the list of properties, and anything else in a stream of its own."""
        streams, entries = {}, b""
        for key, value in values.items():
            kind = {int: 0x3, str: 0x1F, bytes: 0x102}[type(value)]
            entries += struct.pack("<HHIQ", kind, key, 6, value if kind == 0x3 else len(value))
            if kind != 0x3:
                streams[f"__substg1.0_{key:04X}{kind:04X}"] = value.encode("utf-16-le") if kind == 0x1F else value
        return streams | {"__properties_version1.0": bytes(header_bytes) + entries}

    tree = properties(32, {0x37: "Größe der Rechnung", 0x1000: body, 0xC1F: "shop@example.com", **(more or {})})
    tree["__recip_version1.0_#00000000"] = properties(8, {0xC15: 1, 0x3001: "Office", 0x39FE: "office@example.com"})
    for number, (name, data) in enumerate((attachments or {}).items()):
        if isinstance(data, bytes):
            attachment = properties(8, {0x3705: 1, 0x3707: name, 0x3701: data})
        elif isinstance(data, dict):
            attachment = properties(8, data)
        else:
            attachment = properties(8, {0x3705: 5, 0x3001: name}) | {
                "__substg1.0_3701000D": properties(24, {0x1000: data})
            }
        tree[f"__attach_version1.0_#{number:08X}"] = attachment
    return container(tree)


def container(tree):
    """An OLE container by [MS-CFB], of streams that are small enough for its mini stream. A dict is a storage."""
    none, end = 0xFFFFFFFF, 0xFFFFFFFE
    entries, mini_fat, mini = [None], [], bytearray()

    def entry(name, kind, sibling, child, start, size):
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, none, sibling, child, start, size)

    def chain(table, count):
        table += [*range(len(table) + 1, len(table) + count), end]
        return len(table) - count

    def add(children):
        last = none
        for name, content in children.items():
            if isinstance(content, dict):
                entries.append(entry(name, 1, last, add(content), 0, 0))
            else:
                count = -(-len(content) // 64)
                entries.append(entry(name, 2, last, none, chain(mini_fat, count), len(content)))
                mini.extend(content.ljust(64 * count, b"\0"))
            last = len(entries) - 1
        return last

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(-(-len(numbers) // 128) * 512, b"\xff")

    first, fat = add(tree), [0xFFFFFFFD]
    mini_sectors, directory_sectors = -(-len(mini) // 512), -(-len(entries) // 4)
    entries[0] = entry("Root Entry", 5, none, first, chain(fat, mini_sectors), len(mini))
    directory, listed = chain(fat, directory_sectors), table(mini_fat)
    places = (1, directory, 0, 4096, chain(fat, len(listed) // 512), len(listed) // 512, end, 0, 0)
    header = struct.pack("<8s16x5H6x10I", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6, 0, *places)
    sectors = (mini.ljust(512 * mini_sectors, b"\0"), b"".join(entries).ljust(512 * directory_sectors, b"\0"), listed)
    return b"".join([header.ljust(512, b"\xff"), table(fat), *sectors])


def report_with(picture, words="The chart shows the trend."):
    document, out = docx.Document(), io.BytesIO()
    document.add_paragraph(words)
    document.add_picture(io.BytesIO(picture))
    document.save(out)
    return out.getvalue()


def pdf_with(attachments, words="The invoice"):
    out = io.BytesIO()
    with pikepdf.open(io.BytesIO(pdf([words]))) as document:
        for name, data in attachments.items():
            document.attachments[name] = pikepdf.AttachedFileSpec(document, data, filename=name)
        document.save(out)
    return out.getvalue()


def rtf(words):
    return rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}\f0 Gr\'f6\'dfe: " + words.encode() + rb"\par}"


def epub(words):
    package = """<package xmlns="http://www.idpf.org/2007/opf" version="3.0"><metadata/>
        <manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>
        <spine><itemref idref="a"/></spine></package>"""
    index = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container" version="1.0">
        <rootfiles><rootfile full-path="a.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
    page = f'<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>One</h1><p>{words}</p></body></html>'
    return zipped(
        {"mimetype": "application/epub+zip", "META-INF/container.xml": index, "a.opf": package, "a.xhtml": page}
    )
