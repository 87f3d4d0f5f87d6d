"""Files, from a name in a task to facts about their bytes."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from prespawn.core.findings import Finding

Origin = Literal["attachment", "description", "folder"]
Reached = Literal["original", "text", "copy", "no", "unknown"]


class FileType(Struct, frozen=True, kw_only=True):
    """A kind of file that is looked for in descriptions and folders, and checked when an agent reads it."""

    kind: str
    extensions: tuple[str, ...]  # lower case, with the dot
    modality: str | None = None  # what a model's `input` must hold for it to be shown such a file
    has_text: bool = False  # whether `prespawn_make_sidecar` may have something to say
    signature: bytes | None = None  # a regular expression for first bytes that prove the type under any name
    parsers: tuple[str, ...] = ()  # modules that a worker imports while it waits for an agent's first read
    opaque: bool = False  # no client can read it, so one that a task names always gets its sidecar
    shared_with_text: bool = False  # a plain text file that has its extension is something else, and of no type

    @property
    def is_container(self) -> bool:
        """Whether its members are what it is for. Those of a document are not."""
        return self.kind in ("archive", "mail")


class Reference(Struct, frozen=True):
    """A file that a task refers to. `path` is absolute, and need not exist.

    A missing "attachment" blocks and a missing "description" warns. "folder" is for a file that is only inside a folder
    which the description names: its findings warn at most. `candidates` are files that a missing `path` may mean:
    a single one is taken in its place.
    """

    path: Path
    origin: Origin = "description"
    candidates: tuple[Path, ...] = ()
    only_watched: bool = False  # no input, but a file or folder where an attempt may create what would look like one
    must_read: bool | None = None  # True if the description asks for its content, False if it only has it moved
    plain: bool = False  # it is ordinary text, or data for tools, so no plugin need inspect it


class Inspection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Facts about a file's bytes. They are cached by content and extension, so they must not mention its name."""

    kind: str | None = None
    media_type: str | None = None
    pages: int | None = None
    width: int | None = None
    height: int | None = None
    faults: tuple[Finding, ...] = ()
    # A plugin's own, as JSON values. With "needs_sidecar", a task's input gets its text even if the model can read it.
    # "members" and "member_bytes" say what a container holds, so that one inside another is not opened past the limits.
    facts: dict[str, Any] = {}


class InputFile(Struct, frozen=True, kw_only=True):
    """An inspected file. `path` is relative to the task's workdir when it lies inside, else absolute.

    A member of a zip, a mail or a document has a `path` that is not on disk: its `container`'s followed by its own
    name, such as "invoices.zip/in/march.pdf". The agent reads it at its `sidecar` or its `copies`.
    """

    path: str
    media_type: str | None = None
    bytes: int | None = None
    pages: int | None = None
    sidecar: str | None = None
    copies: tuple[str, ...] = ()  # made by converting it; the model gets these in its place
    kind: str | None = None
    width: int | None = None
    height: int | None = None
    sha256: str | None = None
    origin: Origin = "attachment"
    named_as: str | None = None  # the description's name for it, when nothing has that path
    container: str | None = None  # the `path` of the file that it is a member of
    must_read: bool | None = None  # True if the description asks for its content, False if it only has it moved
    reached: Reached | None = None  # how it got to the model in a run
    facts: dict[str, Any] = {}

    @property
    def longer_side(self) -> int:
        return max(self.width or 0, self.height or 0)

    @property
    def amounts(self) -> dict[str, int]:
        """What showing this file adds to a request's totals, by their names in `Limits`."""
        size = self.bytes or 0
        if self.kind == "image":
            return {"request_bytes": size, "image_count": 1}
        if self.kind == "pdf":
            return {"request_bytes": size, "request_pdf_bytes": size, "request_pages": self.pages or 0}
        return {}


class Member(Struct, frozen=True):
    """A file inside a zip, a mail or a document."""

    name: str  # its own, such as "in/march.pdf". It is shown, and never decides where the file is written.
    data: bytes
    is_input: bool = True  # False for what is only there to be opened, such as a picture, and so blocks nothing
    place: str = ""  # where a document shows it: "slide 3"


class MemberFile(Struct, frozen=True):
    """A member that has been written beside its container's sidecar."""

    name: str  # a relative path that no other member of the container has
    path: str
    is_input: bool = True


class Extract(Struct, frozen=True):
    """A document's text, as it is to be written to its sidecar. Pages count from 1."""

    text: str
    has_text: bool = True  # False when `text` is only page markers and the like
    pages_without_text: tuple[int, ...] = ()
    left_out: tuple[str, ...] = ()  # what the text lacks, in short phrases for the agent: "4 pictures (pages 2, 7)"
    facts: dict[str, Any] = {}  # JSON values that are added to the file's `facts` in reports
    members: tuple[Member, ...] = ()  # they are written out, and listed at the end of the text


class Sidecar(Struct, frozen=True):
    """A text file that stands in for a document."""

    path: str
    has_text: bool = True
    pages_without_text: tuple[int, ...] = ()
    pending: bool = False  # still being written: the agent could not be kept waiting for it
    left_out: tuple[str, ...] = ()  # this and `facts` are those of the Extract
    facts: dict[str, Any] = {}
    members: tuple[MemberFile, ...] = ()
