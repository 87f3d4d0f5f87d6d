"""What can be wrong with a file's bytes, and how a check says so."""

from prespawn import Finding, FindingCode
from prespawn_builtin.remedies import BY_PASSWORD

CODES = (
    FindingCode("file-type-mismatch", "block", "The file is not what its extension says.", about="damage"),
    FindingCode("file-lfs-pointer", "block", "The file is a Git LFS pointer whose content was never fetched."),
    FindingCode(
        "pdf-malformed", "block", "The PDF cannot be parsed, or has lost content.", convertible=True, about="damage"
    ),
    FindingCode("pdf-truncated", "block", "The PDF's end is missing.", convertible=True, about="damage"),
    FindingCode(
        "pdf-encrypted",
        "block",
        "The PDF cannot be opened without a password or key.",
        convertible=True,
        about="password",
    ),
    FindingCode("pdf-no-pages", "block", "The PDF has no pages.", about="damage"),
    FindingCode("pdf-restricted", "warn", "The PDF is encrypted, but opens without a password.", convertible=True),
    FindingCode(
        "pdf-no-text",
        "warn",
        "The model gets only the PDF's text, and most of it has none.",
        convertible=True,
        about="reach",
    ),
    FindingCode("image-malformed", "block", "The image cannot be decoded.", about="damage"),
    FindingCode(
        "image-too-large",
        "block",
        "The image has more pixels or bytes than the limit.",
        convertible=True,
        about="limit",
    ),
    FindingCode("image-wrong-extension", "warn", "The image is sound, but of another format than its extension says."),
    FindingCode(
        "office-malformed", "block", "The office file's container or one of its parts is damaged.", about="damage"
    ),
    FindingCode(
        "office-no-text", "warn", "The model gets only the office file's text, and most of it has none.", about="reach"
    ),
    FindingCode(
        "office-encrypted",
        "block",
        "The office file cannot be opened without a password.",
        convertible=True,
        about="password",
    ),
    FindingCode("archive-malformed", "block", "The zip archive is cut short or damaged.", about="damage"),
    FindingCode("archive-encrypted", "block", "The zip archive needs a password.", about="password"),
    FindingCode("mail-malformed", "block", "The mail is cut short or damaged.", about="damage"),
    FindingCode("notebook-malformed", "block", "The notebook is not valid JSON.", about="syntax"),
)

# Of one zip, mail or document. They are held in memory, and written out for each task.
MAX_MEMBERS = 2000
MAX_MEMBER_BYTES = 256 * 1024**2

FETCH_AGAIN = "download or export it again; retrying will not help"

# Inflating this much takes a few seconds, and no honest document of ordinary size comes near it.
_INFLATED_BYTES = 1024**3
# Large scans do, so they may grow by a ratio that is still far below deflate's 1,032.
_INFLATED_RATIO = 20
_DETAIL_CHARS = 120


class Fault(Exception):
    """Ends the check of a file with a finding."""

    def __init__(self, code: str, message: str, fix: str = FETCH_AGAIN) -> None:
        super().__init__(message)
        self.finding = Finding(code, message, fix)


def pdf_password() -> Fault:
    return Fault("pdf-encrypted", "needs a password", BY_PASSWORD)


def office_password() -> Fault:
    return Fault("office-encrypted", "needs a password", BY_PASSWORD)


def check_members(count: int, size: int) -> None:
    """Refuse a container that holds more than is opened."""
    fix = "unpack it and name the files that matter, or list it under ignore_inputs if it is meant for tools"
    if count > MAX_MEMBERS:
        raise Fault("file-too-large", f"holds {count:,} files, past the {MAX_MEMBERS:,} that are opened", fix)
    if size > MAX_MEMBER_BYTES:
        raise Fault("file-too-large", f"holds {size // 1024**2:,} MiB, past the 256 MiB that are opened", fix)


class InflationBudget:
    """How many more bytes a file may inflate to before it counts as a decompression bomb."""

    def __init__(self, file_bytes: int) -> None:
        self._limit = self._left = max(_INFLATED_BYTES, _INFLATED_RATIO * file_bytes)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise Fault(
                "file-too-large",
                f"inflates to more than {self._limit // 1024**2:,} MB, as a decompression bomb does",
                "split it into smaller files, or leave it out",
            )


def reraise_out_of_memory(problem: BaseException | str) -> None:
    """Parsers report a failed allocation as their own error, which must not pass for a verdict on the file."""
    words = ("bad_alloc", "memoryerror", "out of memory", "cannot allocate", "insufficient memory")
    if isinstance(problem, MemoryError) or any(word in str(problem).lower() for word in words):
        raise MemoryError(str(problem))


def cause(error: BaseException | str) -> str:
    """A parser's complaint, short enough for a message."""
    reraise_out_of_memory(error)
    return " ".join(str(error).split())[:_DETAIL_CHARS] or type(error).__name__
