"""Office files that are zip archives: xlsx, docx, pptx, OpenDocument and EPUB."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prespawn import Inspection, printable
from prespawn_builtin.inputs.archive import Archive
from prespawn_builtin.inputs.faults import Fault, InflationBudget, cause, office_password
from prespawn_builtin.inputs.formats import FORMATS, Format
from prespawn_builtin.inputs.ole import zip_source

_MANIFEST = "[content_types].xml"
_EPUB_INDEX = "meta-inf/container.xml"
_FOLDERS = {"xl/": "xlsx", "word/": "docx", "ppt/": "pptx"}
# The folders are only a custom. Where it is not kept, the type of the main part says what the archive is.
_MAIN_TYPES = {
    "xlsx": ("spreadsheetml", "ms-excel"),
    "docx": ("wordprocessingml", "ms-word"),
    "pptx": ("presentationml", "ms-powerpoint"),
}
_BY_MEDIA_TYPE = {row.media_type: row for row in FORMATS.values() if row.kind == "office"}
# A link of one of these types that leads nowhere is lost content. Office itself puts up with other dead links.
_CONTENT_LINKS = ("worksheet", "slide", "sharedStrings")
_PARSED_BYTES = 16 * 1024**2  # about half a second; beyond it only checksums are compared, unless `deep`


def identify(path: Path) -> Format | None:
    """None for an archive that is no office file."""
    with _opened(path) as package:
        if _EPUB_INDEX in package.parts:
            return FORMATS["epub"]
        if "mimetype" in package.parts:
            media_type = next(package.pieces("mimetype"), b"").decode("latin-1").strip().removesuffix("-template")
            return _BY_MEDIA_TYPE.get(media_type)
        main = package.main_part()
        if main is None:  # it is still known by its folders, and is called damaged later
            return _by_folder(package.parts)
        return _by_folder([main]) or _by_content_type(package, main)


def _by_folder(names: Iterable[str]) -> Format | None:
    for name in names:
        for folder, kind in _FOLDERS.items():
            if name.startswith(folder):
                return FORMATS[kind]
    return None


def _by_content_type(package: Archive, main: str) -> Format | None:
    types = {entry.get("PartName", "").lower(): entry for entry in package.parse(_MANIFEST, "Override")}
    defaults = {entry.get("Extension", "").lower(): entry for entry in package.parse(_MANIFEST, "Default")}
    entry = types.get(f"/{main}") or defaults.get(main.rpartition(".")[2], {})
    for kind, words in _MAIN_TYPES.items():
        if any(word in entry.get("ContentType", "") for word in words):
            return FORMATS[kind]
    return None


def check(path: Path, deep: bool) -> Inspection:
    with _opened(path) as package:
        content = _content_of(package)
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


def _content_of(package: Archive) -> list[str]:
    if _EPUB_INDEX in package.parts:
        return [_EPUB_INDEX]
    return _odf_content(package) if "mimetype" in package.parts else _ooxml_content(package)


def _ooxml_content(package: Archive) -> list[str]:
    main = package.main_part()
    if main is None:
        raise Fault("office-malformed", "is damaged: nothing says which of its parts is the document")
    return [_MANIFEST, main, *package.linked(main, *_CONTENT_LINKS)]


def _odf_content(package: Archive) -> list[str]:
    manifest = "meta-inf/manifest.xml"
    if manifest in package.parts and package.parse(manifest, "encryption-data"):
        raise office_password()
    return ["content.xml"]


@contextmanager
def _opened(path: Path) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(zip_source(path)) as archive:
            # zipfile inflates no part beyond its declared size, so a bomb shows before anything is read.
            InflationBudget(path.stat().st_size).spend(sum(part.file_size for part in archive.infolist()))
            if any(part.flag_bits & 1 for part in archive.infolist()):
                raise Fault("office-encrypted", "is a zip archive that needs a password", "ask for an unlocked copy")
            yield Archive(archive)
    except Fault:
        raise
    except Exception as error:  # BadZipFile, zlib.error, EOFError, NotImplementedError and more
        problem = cause(error)
        if not zipfile.is_zipfile(path):
            raise Fault("office-malformed", "is cut short: the end of its zip container is missing") from None
        raise Fault("office-malformed", f"has a damaged zip container: {printable(problem)}") from None
