"""Open copies of encrypted PDFs and office files."""

import io
from pathlib import Path

from prespawn import Conversion, Copy
from prespawn_builtin.inputs.faults import Fault

_WRONG = "the password is wrong"


def unlock_pdf(path: Path, password: str) -> Conversion:
    """An empty password opens a PDF that only restricts printing or copying."""
    import pikepdf

    out = io.BytesIO()
    try:
        with path.open("rb") as file, pikepdf.open(file, password=password) as pdf:
            pdf.save(out, static_id=True)  # so that the same file always gives the same copy
    except pikepdf.PasswordError:
        raise Fault("pdf-encrypted", _WRONG) from None
    summary = "was opened with its password" if password else "was saved without its encryption"
    return Conversion(summary=summary, copies=(Copy("open.pdf", out.getvalue()),))


def unlock_office(path: Path, password: str) -> Conversion:
    from msoffcrypto import OfficeFile
    from msoffcrypto.exceptions import InvalidKeyError

    out = io.BytesIO()
    try:
        with path.open("rb") as file:
            document = OfficeFile(file)
            document.load_key(password=password)
            document.decrypt(out)
    except InvalidKeyError:
        raise Fault("office-encrypted", _WRONG) from None
    return Conversion(summary="was opened with its password", copies=(Copy(f"open{path.suffix}", out.getvalue()),))
