"""The images and PDFs that pile up in a conversation or a request, against the limits on one request.

The task's own limits deny. The provider's only warn, since a client may have dropped old images from the history.
"""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from prespawn.core.allowance import Allowance, Bound, totals_of
from prespawn.core.events import Deny, ToolCall, ToolResult
from prespawn.core.files import InputFile
from prespawn.core.opens import Opens

_WAY_FORWARD = "Go on with what you have seen, or get what you need as text with a command-line tool."


def part_read(call: ToolCall, file: InputFile, opens: Opens) -> InputFile:
    """A PDF with only the pages that this call sends, and their share of its bytes."""
    if file.kind != "pdf" or not file.pages or call.attached:
        return file
    pages = opens.first_pages or file.pages
    if call.input.get("pages"):
        ranges = re.findall(r"(\d{1,9})(\s*-\s*(\d{1,9})?)?", str(call.input["pages"]))
        spans = [(int(first), int(last or file.pages) if dash else int(first)) for first, dash, last in ranges]
        pages = sum(len(range(first, min(last, file.pages) + 1)) for first, last in spans)
    pages = min(pages, file.pages)
    return replace(file, pages=pages, bytes=(file.bytes or 0) * pages // file.pages)


class Tally:
    """A read counts once it is allowed, so parallel reads cannot pass a limit together."""

    def __init__(self, whole: str) -> None:
        self._whole = whole  # "conversation" or "request"
        self._lock = threading.RLock()
        self._totals: Counter[str] = Counter()
        self._reads: defaultdict[object, list[Sequence[InputFile]]] = defaultdict(list)  # by tool and paths
        self._unjudged: list[InputFile] = []
        self._warned: set[str] = set()

    def admit(self, files: Sequence[InputFile], allowance: Allowance) -> str | None:
        """Count all of these files, or say which of the task's own limits they would pass."""
        with self._lock:
            totals = self._totals + totals_of(files)
            for bound in allowance.totals_passed(totals, files):
                if getattr(allowance.own, bound.key) is not None:
                    return f"with it, {self._holds(totals, bound)}"
            self._count(files)
        return None

    def admit_read(self, call: ToolCall, files: Sequence[InputFile], allowance: Allowance) -> Deny | None:
        """What goes out with the prompt is counted, and cannot be denied."""
        with self._lock:
            excess = None if call.attached else self.admit(files, allowance)
            if call.attached:
                self._count(files)
            self._reads[call.tool, call.reads].append(() if excess else files)
        if excess is None:
            return None
        return Deny(f"This read is denied: {excess}. {_WAY_FORWARD}", files[0].path, "request-too-large")

    def counted_for(self, call: ToolCall) -> int:
        """How many of the files in this call's result were counted before it ran."""
        with self._lock:
            return max(map(len, self._reads.get((call.tool, call.reads), ())), default=0)

    def warnings_after(self, result: ToolResult, allowance: Allowance) -> Iterator[str]:
        """A read that failed no longer counts. Each limit is warned of once."""
        with self._lock:
            reads = self._reads.get((result.call.tool, result.call.reads))
            if reads and (result.failed or result.denied):
                self._totals -= totals_of(reads.pop())
            added, self._unjudged = self._unjudged, []
            passed = [bound for bound in allowance.totals_passed(self._totals, added) if bound.key not in self._warned]
            self._warned.update(bound.key for bound in passed)
        for bound in passed:
            holds = self._holds(self._totals, bound)
            yield f"Unless older files have left it, {holds}. A request may be refused. {_WAY_FORWARD}"

    def _count(self, files: Sequence[InputFile]) -> None:
        self._totals += totals_of(files)
        self._unjudged += files

    def _holds(self, totals: Counter[str], bound: Bound) -> str:
        return f"the {self._whole} holds {bound.shown(totals[bound.key])}, and {bound}"
