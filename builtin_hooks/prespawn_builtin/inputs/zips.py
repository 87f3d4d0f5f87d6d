"""Zip archives, whose files are inputs as those of a folder are."""

import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from prespawn import Inspection, Member, printable
from prespawn_builtin.inputs.faults import Fault, cause, check_members
from prespawn_builtin.inputs.formats import claimed_by

# Checksums are compared at once unless it inflates by more. It may be one of a thousand such in another archive.
_USUAL_RATIO = 20
_NO_FILES = (".DS_Store", "Thumbs.db")


def check_zip(path: Path) -> Inspection:
    with _opened(path) as archive:
        entries = _files_in(archive)
        size = sum(entry.file_size for entry in entries)
        if size <= _USUAL_RATIO * path.stat().st_size:
            for entry in entries:
                archive.read(entry)
    return Inspection(facts={"members": len(entries), "member_bytes": size})


def members_of_zip(path: Path) -> list[Member]:
    with _opened(path) as archive:
        return [Member(_name_of(entry), archive.read(entry)) for entry in _files_in(archive)]


def _files_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """zipfile inflates no entry beyond its declared size, so a bomb shows before anything is read."""
    entries = list(filter(_is_a_file, archive.infolist()))
    check_members(len(entries), sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & 1 for entry in entries):
        raise Fault("archive-encrypted", "needs a password", "unpack it with its password, and name the files")
    return entries


def _is_a_file(entry: zipfile.ZipInfo) -> bool:
    """Folders, links, and what macOS and Office leave beside a file are none. An empty file is one if a document."""
    name = PurePosixPath(entry.filename.replace("\\", "/")).name
    if entry.is_dir() or stat.S_ISLNK(entry.external_attr >> 16) or name.startswith(("._", "~$")) or name in _NO_FILES:
        return False
    return entry.file_size > 0 or claimed_by(Path(name)) is not None


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and zipfile then takes them for code page 437."""
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except Fault:
        raise
    except NotImplementedError as error:
        raise Fault("file-unreadable", f"cannot be unpacked: {cause(error)}", "unpack it, and name the files") from None
    except Exception as error:  # BadZipFile, zlib.error, EOFError and more
        problem = f"is damaged: {printable(cause(error))}"
        if not zipfile.is_zipfile(path):
            problem = "is cut short: the end of the archive is missing"
        raise Fault("archive-malformed", problem) from None
