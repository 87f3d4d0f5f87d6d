"""Office files that are OLE containers: doc, xls, ppt, and any newer file that has a password."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import olefile

from prespawn import Inspection
from prespawn_builtin.inputs.faults import Fault, cause, office_password, reraise_out_of_memory
from prespawn_builtin.inputs.formats import FORMATS, Format, claimed_by, signature_of

_MAIN_STREAMS = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls", "PowerPoint Document": "ppt"}
# Excel encrypts some workbooks that are merely protected, and opens them with this password without asking.
_EXCELS_PASSWORD = "VelvetSweatshop"


def identify(path: Path) -> Format | None:
    """None for a container that is no office file."""
    with _opened(path) as container:
        if container.exists("EncryptedPackage"):
            if claimed_by(path) in (FORMATS["xlsx"], FORMATS["xls"]) and _opens_unasked(path, verify_password=True):
                return FORMATS["xlsx"]
            raise office_password()
        return next((FORMATS[name] for stream, name in _MAIN_STREAMS.items() if container.exists(stream)), None)


def check(path: Path, actual: Format) -> Inspection:
    with _opened(path) as container:
        main = next(stream for stream in _MAIN_STREAMS if container.exists(stream))
        content = container.openstream(main).read()
        if len(content) < container.get_size(main):
            raise Fault("office-malformed", "is cut short: the end of the document is missing")
        if _is_encrypted(container, actual, content) and not (actual.name == "xls" and _opens_unasked(path)):
            raise office_password()
    return Inspection()


def decrypted(path: Path, password: str) -> io.BytesIO:
    from msoffcrypto import OfficeFile
    from msoffcrypto.exceptions import InvalidKeyError

    out = io.BytesIO()
    try:
        with path.open("rb") as file:
            document = OfficeFile(file)
            document.load_key(password=password)
            document.decrypt(out)
    except InvalidKeyError:
        raise Fault("office-encrypted", "the password is wrong") from None
    return out


def zip_source(path: Path) -> Path | io.BytesIO:
    """What to open as the zip archive of an office file that `identify` may have found inside a container."""
    with path.open("rb") as file:
        is_container = signature_of(file.read(8)) == "ole"
    return decrypted(path, _EXCELS_PASSWORD) if is_container else path


def xls_bytes(path: Path) -> bytes:
    """An Excel 97-2003 workbook as Excel opens it when it is given no password."""
    with _opened(path) as container:
        start = container.openstream("Workbook").read(64) if container.exists("Workbook") else b""
        if not _is_encrypted(container, FORMATS["xls"], start):
            return path.read_bytes()
    if not _opens_unasked(path):
        raise office_password()
    return decrypted(path, _EXCELS_PASSWORD).getvalue()


def _opens_unasked(path: Path, **options: bool) -> bool:
    from msoffcrypto import OfficeFile

    try:
        with path.open("rb") as file:
            document = OfficeFile(file)
            document.load_key(password=_EXCELS_PASSWORD, **options)
            return bool(document.is_encrypted())  # false for a method that it does not know, and so did not try
    except Exception as error:  # another password, or damage
        reraise_out_of_memory(error)
        return False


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
