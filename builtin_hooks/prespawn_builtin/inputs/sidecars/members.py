"""The pictures and attachments inside a document. They are there to be opened, and are no inputs."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from prespawn import Extract, Member
from prespawn_builtin.inputs.archive import Archive
from prespawn_builtin.inputs.faults import MAX_MEMBER_BYTES, reraise_out_of_memory
from prespawn_builtin.inputs.formats import FORMATS, Format, claimed_by, signature_of
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft

_MOST_MEMBERS = 100  # each is checked and named to the model; attachments come first
_MOST_GROWTH = 20  # times the document's own size, so that a thousand small bombs fill no disk
_SHARE_OF_THE_TIME = 0.5
# The links of these parts lead to backgrounds and logos, or to the data that a chart's text already has.
_NO_CONTENT = ("slidemasters/", "slidelayouts/", "notesmasters/", "theme/", "charts/")


def finish_with_members(draft: Draft, path: Path, actual: Format, budget: Budget) -> Extract:
    members: list[Member] = []
    room = min(MAX_MEMBER_BYTES, 4 * 1024**2 + _MOST_GROWTH * path.stat().st_size)
    try:
        for member in _members_of(path, actual, draft):
            room -= len(member.data)
            if room < 0 or len(members) == _MOST_MEMBERS or (members and budget.exceeded(_SHARE_OF_THE_TIME)):
                draft.left_out.remark(f"files for its pictures and attachments after the first {len(members)}")
                break
            members.append(member)
    except Exception as error:  # the text is still worth having
        reraise_out_of_memory(error)
        draft.left_out.remark("files for those of its pictures and attachments that could not be read")
    return replace(draft.finish(path.name), members=tuple(replace(member, is_input=False) for member in members))


def _members_of(path: Path, actual: Format, draft: Draft) -> Iterator[Member]:
    if actual.name == "pdf":
        pages = [number for fact in draft.left_out.facts() if fact["what"] == "picture" for number in fact["pages"]]
        yield from _in_pdf(path, pages)
    elif actual.name in ("doc", "ppt", "rtf", "epub"):
        yield from _by_anydoc(path, actual)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zip_file:
            yield from _in_package(Archive(zip_file))


def _in_pdf(path: Path, pages_with_pictures: list[int]) -> Iterator[Member]:
    """A scanned page is not among those pages, since it is drawn whole."""
    import pikepdf

    from prespawn_builtin.inputs.pdf.embedded import as_image_file, attachments_of, pictures_on

    with path.open("rb") as file, pikepdf.open(file) as pdf:
        yield from (Member(name, stream.read_bytes()) for name, stream in attachments_of(pdf))
        seen: set[tuple[int, int]] = set()
        for page in pages_with_pictures:
            files = filter(None, map(as_image_file, pictures_on(pdf.pages[page - 1].obj, seen)))
            for number, (extension, data) in enumerate(files, 1):
                yield Member(f"page-{page}-picture-{number}{extension}", data)


def _by_anydoc(path: Path, actual: Format) -> Iterator[Member]:
    import anydoc

    assets = anydoc.to_document(path.read_bytes(), anydoc.format_from_extension(actual.name)).assets
    for number, asset in enumerate(assets, 1):
        found = FORMATS.get(signature_of(asset.data[:64]) or "")
        if found and found.kind == "image":
            yield Member(f"picture-{number}{found.usual_extension}", asset.data)
        else:
            yield from _in_object(f"object-{number}", asset.data)


def _in_package(package: Archive) -> Iterator[Member]:
    """Drawings in Windows' own formats are left out, since no model or client opens them."""
    places = _places_of_parts(package)
    for name in sorted(places, key=lambda name: "embeddings/" not in name):
        if package.part(name).file_size > MAX_MEMBER_BYTES:
            raise OverflowError(name)
        own_name = package.part(name).filename
        if claimed_by(Path(name)) or name.endswith(".svg"):
            yield Member(own_name, package.read(name), place=places[name])
        elif name.endswith(".bin"):
            for member in _in_object(own_name.removesuffix(".bin"), package.read(name)):
                yield replace(member, place=places[name])


def _places_of_parts(package: Archive) -> dict[str, str]:
    """The parts that the document shows or embeds, each with its slide if it has one."""
    main = package.main_part()
    if main is None:  # OpenDocument
        return {name: "" for name in package.parts if name.startswith("pictures/")}
    slides = {}
    if package.linked(main, "slide"):
        links = package.links(main)
        ids = [value for slide in package.parse(main, "sldId") for key, value in slide.items() if key.endswith(":id")]
        slides = {links[each].target: f"slide {number}" for number, each in enumerate(ids, 1) if each in links}
    places: dict[str, str] = {}
    for source in dict.fromkeys([*slides, main, *package.parts]):
        if not posixpath.join(posixpath.dirname(source), "").endswith(_NO_CONTENT):
            for name in package.linked(source, "image", "package", "oleObject"):
                if name in package.parts:
                    places.setdefault(name, slides.get(source, ""))
    return places


def _in_object(stem: str, data: bytes) -> Iterator[Member]:
    """The file that an embedded OLE object wraps. An equation or the like wraps none."""
    import olefile

    if signature_of(data[:8]) != "ole":
        return
    with olefile.OleFileIO(io.BytesIO(data)) as wrapper:
        if wrapper.exists("\1Ole10Native"):  # a label, two paths, and then the file's size and content
            label, _, rest = wrapper.openstream("\1Ole10Native").read()[6:].split(b"\0", 2)
            rest = rest[8 + int.from_bytes(rest[4:8], "little") :]
            yield Member(label.decode("cp1252", "replace"), rest[4 : 4 + int.from_bytes(rest[:4], "little")])
        elif wrapper.exists("CONTENTS"):
            content = wrapper.openstream("CONTENTS").read()
            if signature_of(content[:64]) == "pdf":
                yield Member(f"{stem}.pdf", content)
