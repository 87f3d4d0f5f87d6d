"""Mails as programs really write them."""

from base64 import b64encode, encodebytes
from pathlib import Path

import pytest

from tests.builtin.convert import inbox

MARCH = inbox.pdf(["The invoice for March"])
LOGO = inbox.fixture("good.png")


def part(content_type, body, *headers):
    lines = ["From: shop@example.com", f"Content-Type: {content_type}", *headers, "", ""]
    return "\r\n".join(lines).encode("latin-1") + body


def encoded(content_type, data, *headers):
    return part(content_type, encodebytes(data), "Content-Transfer-Encoding: base64", *headers)


def mixed(*parts):
    return part("multipart/mixed; boundary=B", b"".join(b"--B\r\n" + each + b"\r\n" for each in parts) + b"--B--\r\n")


def paths(task):
    return [file.path for file in task.report.files]


@pytest.mark.parametrize(
    ("charset", "codec", "words"),
    [
        ("iso-8859-1", "cp1252", "500 €"),
        ("gb2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("Shift_JIS", "cp932", "①髙橋"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("us-ascii", "utf-8", "Grüße"),
        ("base64", "utf-8", "Grüße"),
    ],
)
def test_a_charset_is_read_as_mail_programs_read_it(checked, charset, codec, words):
    data = words.encode(codec)
    word = f"=?{charset}?B?{b64encode(data).decode()}?="
    body = part(f"text/plain; charset={charset}", data)
    message = f"Subject: {word}\r\n".encode() + mixed(body, encoded(f'application/pdf; name="{word}.pdf"', MARCH))
    task = checked({"a.eml": message})
    assert f"Subject: {words}\n\n{words}\n" in Path(task.report.files[0].sidecar).read_text()
    assert paths(task) == ["a.eml", f"a.eml/{words}.pdf"]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (part("text/plain", b"Gr\xfc\xdfe", "Subject: f\xfcr"), "Subject: für\n\nGrüße"),
        (part("text/html", '<meta charset="windows-1251"><p>Счёт'.encode("cp1251")), "Счёт"),
        (part("text/plain", b"Pay", 'Cc: J. Doe. <.@>, "', "To: a:;, <>, a@["), 'Cc: J. Doe. <.@>, "\n\nPay'),
        (part("multipart/mixed; boundary=lost", b"Pay 500"), "Pay 500"),
        (mixed(part("text/html", b"<p>Pay 500"), part("text/plain", b"Sent by a list")), "Pay 500\n\nSent by a list"),
    ],
    ids=["no charset", "charset in the page", "odd addresses", "no boundary", "footer"],
)
def test_no_text_is_lost(checked, message, words):
    task = checked({"a.eml": message})
    assert task.codes == [] and words in task.text


def test_a_forwarded_mail_may_be_encoded(checked):
    task = checked({"a.eml": mixed(encoded("message/rfc822", inbox.mail({"march.pdf": MARCH}).as_bytes()))})
    assert (task.codes, paths(task)[-1]) == ([], "a.eml/attachment-1.eml/march.pdf")


def test_a_name_that_ends_in_a_date_gets_its_extension(checked):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    task = checked({"a.eml": mixed(encoded(f'{media_type}; name="Sales 1.2.2026"', inbox.fixture("good.xlsx")))})
    assert (task.codes, paths(task)[-1]) == ([], "a.eml/Sales 1.2.2026.xlsx")


def test_attachments_in_outlooks_wrapper_are_warned_of(project, checked):
    project.write("a.eml", mixed(encoded("application/ms-tnef; name=winmail.dat", b"\x78\x9f\x3e\x22\0\0" + MARCH)))
    assert checked({}, description="Summarise a.eml", agent="claude").codes == ["agent-cannot-read"]


def test_the_text_owns_up_to_a_picture_that_the_model_cannot_see(checked):
    page = part("text/html", b'<p>The error: <img src="cid:shot" alt="a dialog">')
    task = checked({"a.eml": mixed(page, encoded("image/png", LOGO, "Content-ID: <shot>"))}, model="glm-5")
    assert "Left out: 1 picture." in task.text and "The error: [picture: a dialog]" in task.text


@pytest.mark.parametrize(("code_page", "codec", "words"), [(20127, "cp1252", "Grüße"), (950, "cp950", "發票")])
def test_outlooks_html_is_read_in_its_code_page(checked, code_page, codec, words):
    task = checked({"a.msg": inbox.outlook_mail(body=" ", more={0x3FDE: code_page, 0x1013: words.encode(codec)})})
    assert task.codes == [] and words in task.text


def test_outlooks_logo_needs_no_media_type(checked):
    logo = {0x3705: 1, 0x3707: "image001.png", 0x3701: b"GIF89a", 0x3712: "logo"}
    message = inbox.outlook_mail({"logo": logo}, more={0x1013: b'<img src="cid:logo">'})
    assert checked({"a.msg": message}, model="glm-5").codes == []


def test_a_signed_outlook_mail_gives_its_attachments(checked):
    content = mixed(encoded("application/pdf; name=march.pdf", MARCH))
    signed = {0x3705: 1, 0x3707: "smime.p7m", 0x370E: "multipart/signed", 0x3701: content}
    assert paths(checked({"a.msg": inbox.outlook_mail({"signed": signed})}))[-1] == "a.msg/signed.eml/march.pdf"


def test_a_list_keeps_its_own_numbers(checked):
    page = part("text/html", b'<p>We reject:<ol start="7"><li>Liability<li value="12">Term<li>Notice</ol>')
    assert "7. Liability\n12. Term\n13. Notice" in checked({"a.eml": page}).text
