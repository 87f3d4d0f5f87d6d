"""What a PDF holds besides its text: attachments, pictures, and a form that only Adobe's programs draw."""

import io
from collections.abc import Iterator
from contextlib import suppress

import pikepdf

from prespawn_builtin.inputs.faults import reraise_out_of_memory
from prespawn_builtin.inputs.pdf.streams import listed

_SMALLEST_SIDE = 32  # pixels; a smaller picture is a bullet or a rule


def is_dynamic_form(pdf: pikepdf.Pdf) -> bool:
    form = _dictionary(pdf.Root.get("/AcroForm"))
    return "/XFA" in form and (bool(pdf.Root.get("/NeedsRendering")) or not listed(form.get("/Fields")))


def attachments_of(pdf: pikepdf.Pdf) -> Iterator[tuple[str, pikepdf.Stream]]:
    """Each file's name and content, whether it is attached to the document or to a page."""
    specifications: list[object] = []
    with suppress(pikepdf.PdfError, ValueError, RuntimeError):  # a damaged list of them costs no page
        specifications += [attachment.obj for attachment in pdf.attachments.values()]
    for page in pdf.pages:
        specifications += [_dictionary(note).get("/FS") for note in listed(page.obj.get("/Annots"))]
    seen = set()
    for specification in map(_dictionary, specifications):
        streams = _dictionary(specification.get("/EF"))
        stream = streams.get("/F", streams.get("/UF"))
        if isinstance(stream, pikepdf.Stream) and stream.objgen not in seen:
            seen.add(stream.objgen)
            yield str(specification.get("/UF", specification.get("/F", "attachment"))), stream


def pictures_on(holder: pikepdf.Object, seen: set[tuple[int, int]]) -> Iterator[pikepdf.Stream]:
    """The pictures of a page or a form that are not among those `seen`, to which they are added."""
    for _, item in _dictionary(_dictionary(holder.get("/Resources")).get("/XObject")).items():
        if not isinstance(item, pikepdf.Stream) or item.objgen in seen:
            continue
        seen.add(item.objgen)
        sides: list[object] = [item.get("/Width"), item.get("/Height")]
        if item.get("/Subtype") == "/Form":
            yield from pictures_on(item, seen)
        elif all(isinstance(side, int) and side >= _SMALLEST_SIDE for side in sides):
            yield item


def as_image_file(stream: pikepdf.Stream) -> tuple[str, bytes] | None:
    """An extension and the data. A plain JPEG is taken as it is. None for a picture that cannot be decoded."""
    try:
        image = pikepdf.PdfImage(stream)
        mask = stream.get("/SMask")
        if image.filters == ["/DCTDecode"] and image.mode in ("RGB", "L") and mask is None and "/Decode" not in stream:
            return ".jpg", stream.read_raw_bytes()
        picture = image.as_pil_image()
        if isinstance(mask, pikepdf.Stream) or picture.mode not in ("1", "L", "P", "RGBA"):
            picture = picture.convert("RGB")
        if isinstance(mask, pikepdf.Stream):
            picture.putalpha(pikepdf.PdfImage(mask).as_pil_image().convert("L").resize(picture.size))
        out = io.BytesIO()
        picture.save(out, "PNG", compress_level=1)
    except Exception as error:  # pikepdf and Pillow know only the usual colour spaces and codecs
        reraise_out_of_memory(error)
        return None
    return ".png", out.getvalue()


def _dictionary(item: object) -> pikepdf.Dictionary:
    return item if isinstance(item, pikepdf.Dictionary) else pikepdf.Dictionary()
