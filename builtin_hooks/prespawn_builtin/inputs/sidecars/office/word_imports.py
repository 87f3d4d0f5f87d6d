"""Text that a docx holds in another format. Generators often put the whole body there, for Word to merge."""

import codecs
import email
import email.policy
import io
import zipfile

from lxml import etree

from prespawn_builtin.inputs.sidecars.office.package import Element, below
from prespawn_builtin.inputs.sidecars.web_page import text_of_page


def imported_text(data: bytes, content_type: str) -> str | None:
    """None for a format that is not read."""
    if content_type == "text/plain":
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if content_type in ("message/rfc822", "multipart/related"):
        page = email.message_from_bytes(data, policy=email.policy.default).get_body(("html", "plain"))
        return text_of_page(page.get_content().encode()) if page else None
    if "html" in content_type:
        return text_of_page(data)
    if "rtf" not in content_type:
        return None
    import anydoc

    try:
        return anydoc.to_markdown_bytes(data, "rtf")
    except anydoc.ConvertError:
        return None


def equation(math: Element) -> str:
    """As LaTeX. The converter reads only whole documents, so it is given one that holds nothing else."""
    import anydoc

    from prespawn_builtin.inputs.sidecars.office.converter import ConvertedText

    start = b'<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><body><p>'
    document = io.BytesIO()
    with zipfile.ZipFile(document, "w") as archive:
        archive.writestr("word/document.xml", start + etree.tostring(math, with_tail=False) + b"</p></body></document>")
    try:
        return "\n".join(block.text for block in ConvertedText(document.getvalue(), "docx").blocks)
    except anydoc.ConvertError:
        return f"[equation: {' '.join(piece.text or '' for piece in below(math, 't'))}]"
