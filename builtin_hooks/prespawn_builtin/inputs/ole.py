"""Office files that are OLE containers: doc, xls, ppt, and any newer file that has a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import olefile

from prespawn import Inspection
from prespawn_builtin.inputs.faults import Fault, cause, office_password
from prespawn_builtin.inputs.formats import FORMATS, Format

_MAIN_STREAMS = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls", "PowerPoint Document": "ppt"}


def identify(path: Path) -> Format | None:
    """None for a container that is no office file."""
    with _opened(path) as container:
        if container.exists("EncryptedPackage"):
            raise office_password()
        return next((FORMATS[name] for stream, name in _MAIN_STREAMS.items() if container.exists(stream)), None)


def check(path: Path, actual: Format) -> Inspection:
    with _opened(path) as container:
        main = next(stream for stream in _MAIN_STREAMS if container.exists(stream))
        content = container.openstream(main).read()
        if len(content) < container.get_size(main):
            raise Fault("office-malformed", "is cut short: the end of the document is missing")
        if _is_encrypted(container, actual, content):
            raise office_password()
    return Inspection()


def _is_encrypted(container: olefile.OleFileIO, actual: Format, content: bytes) -> bool:
    if actual.name == "doc":  # [MS-DOC] FibBase.fEncrypted
        return bool(content[11] & 1)
    if actual.name == "xls":  # [MS-XLS] a FilePass record follows BOF, or the WriteProtect after it
        after_bof = content[4 + int.from_bytes(content[2:4], "little") :][:8]
        return after_bof.removeprefix(b"\x86\0\0\0").startswith(b"\x2f\0")
    user = container.openstream("Current User").read() if container.exists("Current User") else b""
    return bool(user[12:16] == b"\xdf\xc4\xd1\xf3")  # [MS-PPT] CurrentUserAtom.headerToken


@contextmanager
def _opened(path: Path) -> Iterator[olefile.OleFileIO]:
    try:
        with path.open("rb") as file:
            yield olefile.OleFileIO(file)
    except Fault:
        raise
    except Exception as error:  # OleFileError mostly, but also ValueError and struct.error
        raise Fault("office-malformed", f"has a damaged container: {cause(error)}") from None
