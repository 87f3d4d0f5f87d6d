"""Office files that are zip archives: xlsx, docx, pptx and OpenDocument."""

import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote
from xml.parsers import expat

from prespawn import Inspection, printable
from prespawn_builtin.inputs.faults import Fault, InflationBudget, cause, office_password
from prespawn_builtin.inputs.formats import FORMATS, Format

_MANIFEST = "[content_types].xml"
_MAIN_PARTS = {"xl/": "xlsx", "word/": "docx", "ppt/": "pptx"}
_BY_MEDIA_TYPE = {row.media_type: row for row in FORMATS.values() if row.kind == "office"}
# A link of one of these types that leads nowhere is lost content. Office itself puts up with other dead links.
_CONTENT_LINKS = ("/worksheet", "/slide", "/sharedStrings")
_PARSED_BYTES = 16 * 1024**2  # about half a second; beyond it only checksums are compared, unless `deep`
_STEP_BYTES = 256 * 1024


class _Package:
    """The parts of an archive, whose names are not case-sensitive."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.parts = {part.filename.replace("\\", "/").lower(): part for part in archive.infolist()}

    def part(self, name: str) -> zipfile.ZipInfo:
        if name not in self.parts:
            raise Fault("office-malformed", f"is damaged: its part {printable(name)} is missing")
        return self.parts[name]

    def pieces(self, name: str) -> Iterator[bytes]:
        """Reading to the end compares the checksum."""
        with self._archive.open(self.part(name)) as part:
            while piece := part.read(_STEP_BYTES):
                yield piece

    def parse(self, name: str, wanted: str | None = None) -> list[dict[str, str]]:
        """Refuse a part that is not well-formed, and give the attributes of its `wanted` elements."""
        found: list[dict[str, str]] = []

        def collect(tag: str, attributes: dict[str, str]) -> None:
            if tag.rpartition(":")[2] == wanted:
                found.append(attributes)

        parser = expat.ParserCreate()
        if wanted:
            parser.StartElementHandler = collect
        try:
            for piece in self.pieces(name):
                parser.Parse(piece)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise Fault("office-malformed", f"is damaged in its part {printable(name)}: {cause(error)}") from None
        return found

    def links(self, source: str, types: tuple[str, ...]) -> list[str]:
        """The parts to which part `source` links; "" stands for the package."""
        folder, name = posixpath.split(source)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        targets = [
            posixpath.normpath(posixpath.join("/", folder, link.get("Target", "").replace("\\", "/")))[1:].lower()
            for link in (self.parse(listing, "Relationship") if listing in self.parts else ())
            if link.get("Type", "").endswith(types) and link.get("TargetMode") != "External"
        ]
        return [target if target in self.parts else unquote(target) for target in targets]

    def main_part(self) -> str | None:
        return next(iter(self.links("", ("/officeDocument",))), None)


def identify(path: Path) -> Format | None:
    """None for an archive that is no office file."""
    with _opened(path) as package:
        if "mimetype" in package.parts:
            media_type = next(package.pieces("mimetype"), b"").decode("latin-1").strip().removesuffix("-template")
            return _BY_MEDIA_TYPE.get(media_type)
        # An archive that has lost its list of links is still known by its folders, and is called damaged later.
        names = [main] if (main := package.main_part()) else package.parts
        kinds = (kind for name in names for folder, kind in _MAIN_PARTS.items() if name.startswith(folder))
        return FORMATS.get(next(kinds, ""))


def check(path: Path, deep: bool) -> Inspection:
    with _opened(path) as package:
        content = _odf_content(package) if "mimetype" in package.parts else _ooxml_content(package)
        parsed, done = 0, set()
        for name in content:
            parsed += package.part(name).file_size
            if name.endswith(".xml") and (deep or parsed <= _PARSED_BYTES):
                package.parse(name)
                done.add(name)
        for name in package.parts.keys() - done:
            for _ in package.pieces(name):
                pass
    return Inspection()


def _ooxml_content(package: _Package) -> list[str]:
    main = package.main_part()
    if main is None:
        raise Fault("office-malformed", "is damaged: nothing says which of its parts is the document")
    return [_MANIFEST, main, *package.links(main, _CONTENT_LINKS)]


def _odf_content(package: _Package) -> list[str]:
    manifest = "meta-inf/manifest.xml"
    if manifest in package.parts and package.parse(manifest, "encryption-data"):
        raise office_password()
    return ["content.xml"]


@contextmanager
def _opened(path: Path) -> Iterator[_Package]:
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile inflates no part beyond its declared size, so a bomb shows before anything is read.
            InflationBudget(path.stat().st_size).spend(sum(part.file_size for part in archive.infolist()))
            if any(part.flag_bits & 1 for part in archive.infolist()):
                raise Fault("office-encrypted", "is a zip archive that needs a password", "ask for an unlocked copy")
            yield _Package(archive)
    except Fault:
        raise
    except Exception as error:  # BadZipFile, zlib.error, EOFError, NotImplementedError and more
        problem = cause(error)
        if not zipfile.is_zipfile(path):
            raise Fault("office-malformed", "is cut short: the end of its zip container is missing") from None
        raise Fault("office-malformed", f"has a damaged zip container: {printable(problem)}") from None
