"""Open copies of encrypted PDFs and office files."""

import io
from pathlib import Path

from prespawn import Conversion, Copy
from prespawn_builtin.inputs.faults import Fault


def unlock_pdf(path: Path, password: str) -> Conversion:
    """An empty password opens a PDF that only restricts printing or copying."""
    import pikepdf

    out = io.BytesIO()
    try:
        with path.open("rb") as file, pikepdf.open(file, password=password) as pdf:
            pdf.save(out, static_id=True)  # so that the same file always gives the same copy
    except pikepdf.PasswordError:
        raise Fault("pdf-encrypted", "the password is wrong") from None
    summary = "was opened with its password" if password else "was saved without its encryption"
    return Conversion(summary=summary, copies=(Copy("open.pdf", out.getvalue()),))


def unlock_office(path: Path, password: str) -> Conversion:
    from prespawn_builtin.inputs.ole import decrypted

    copy = Copy(f"open{path.suffix}", decrypted(path, password).getvalue())
    return Conversion(summary="was opened with its password", copies=(copy,))
