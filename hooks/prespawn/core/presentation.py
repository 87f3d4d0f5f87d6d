"""What the model gets for a file, and the copies that may stand in for it."""

from typing import Literal

from msgspec import Struct

from prespawn.core.files import Extract, InputFile, Sidecar
from prespawn.core.findings import NOTHING_IS_LOST, Finding
from prespawn.core.model import Limits

# Of one file, unless the provider takes fewer images. Drawing so many pages takes about half of the time allowed.
MAX_COPIES = 200


class Target(Struct, frozen=True, kw_only=True):
    """What the copies of one file must be, to reach this model through this client."""

    codes: tuple[str, ...] = ()  # of the findings that the copies are to be free of
    input: tuple[str, ...] = ("text",)  # what may be shown: "text", "image", "pdf"
    limits: Limits = Limits()  # the strictest of the task's, the client's and the provider's
    shrunk_side: int | None = None  # the client shrinks an image's longer side to this many pixels
    pages: tuple[int, ...] = ()  # the only pages that are wanted, counted from 1
    pages_without_text: tuple[int, ...] = ()  # in its sidecar, when the model gets that in place of the file
    most_copies: int = MAX_COPIES
    lossless: bool = False  # copies that lack anything will not be used, so OCR, shrinking and guessing are wasted


class Copy(Struct, frozen=True):
    name: str  # the end of its file name, such as "page-2.png"
    data: bytes


class Conversion(Struct, frozen=True, kw_only=True):
    """A converter's answer. It is cached by content, so it must not mention the file's folder."""

    summary: str  # reads on from the path: "was converted from HEIC to JPEG"
    copies: tuple[Copy, ...] = ()
    text: Extract | None = None  # in it, a NUL followed by a copy's name stands for the path of that copy
    lacks: tuple[str, ...] = ()  # what is lost, in short phrases; nothing if the conversion is lossless
    lacks_pages: bool = False  # whole pages are among that, so the file blocks
    provisional: bool = False  # another try may do better, since a program was missing or time ran out


class Converted(Struct, frozen=True, kw_only=True):
    """What the model gets in place of a file. The paths are absolute."""

    summary: str
    lacks: tuple[str, ...] = ()
    lacks_pages: bool = False
    shown: tuple[str, ...] = ()  # copies for the model to read or view
    withheld: tuple[str, ...] = ()  # copies that only programs can use, such as an unlocked workbook
    sidecar: Sidecar | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        text = (self.sidecar.path,) if self.sidecar else ()
        return (*self.withheld, *self.shown, *text)

    @property
    def notice(self) -> Finding:
        loss = f"lost: {'; '.join(self.lacks)}" if self.lacks else NOTHING_IS_LOST
        if self.lacks_pages:
            fix = "split it, or go on without those pages: `severity: {input-converted: warn}`"
            return Finding("input-converted", f"{self.summary}; {loss}", fix, severity="block")
        return Finding("input-converted", f"{self.summary}; {loss}")


class Presentation(Struct, frozen=True, kw_only=True):
    """What one model gets for one file, through one client. Every command and hook reads this one answer."""

    file: InputFile  # with the paths of its sidecar and its copies
    # Why its own bytes do not reach the model: the task's "rule" forbids reading them, the "model" takes no such
    # media, or the "client" opens no file of this kind or size, or none in this "format".
    cause: Literal["rule", "model", "client", "format"] | None = None
    withheld: bool = False  # it is forbidden, or is a PDF that the model gets as text
    intact: bool = True  # no fault of its bytes blocks
    text: Sidecar | None = None
    not_extracted: Finding | None = None  # why making its text failed
    converted: Converted | None = None
    not_converted: Finding | None = None  # why converting it failed
    sent: tuple[InputFile, ...] = ()  # what goes to the provider as media: the file itself, its copies, or nothing
    objections: tuple[Finding, ...] = ()  # to the file as it is
    findings: tuple[Finding, ...] = ()  # those that remain with its copies, and what is to be said of them

    @property
    def blocker(self) -> Finding | None:
        """The first objection that keeps the file, as it is, from the model."""
        return next((finding for finding in self.objections if finding.severity == "block"), None)
