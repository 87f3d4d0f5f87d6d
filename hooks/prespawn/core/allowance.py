"""What may be sent: the task's own limits, else the client's and the provider's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from prespawn.core.files import InputFile
from prespawn.core.findings import Finding
from prespawn.core.model import Limits, Model
from prespawn.core.opens import Opens
from prespawn.core.text import size

TOTALS = ("request_bytes", "request_pdf_bytes", "request_pages", "image_count")
# The limits that one file must keep to, by what is measured and by its kind.
_ON_ONE_FILE = {
    ("bytes", "image"): ("file_bytes", "image_bytes", "request_bytes"),
    ("bytes", "pdf"): ("file_bytes", "pdf_bytes", "request_pdf_bytes", "request_bytes"),
    ("bytes", None): ("file_bytes",),
    ("pages", "pdf"): ("pdf_pages", "request_pages"),
    ("side", "image"): ("image_side",),
}
# A task that lets one file be large lets the request that carries it be as large.
_IMPLIED_BY = {
    "request_pages": ("pdf_pages",),
    "request_bytes": ("pdf_bytes", "image_bytes"),
    "request_pdf_bytes": ("pdf_bytes",),
}
# A client that resizes images or pages PDFs keeps within these by itself.
_LEFT_TO_THE_CLIENT = ("image_side", "crowded_image_side", "image_bytes", "pdf_pages", "pdf_bytes")
_UNITS = {"request_pages": " pages", "image_count": " images", "image_side": " a side", "crowded_image_side": " a side"}

Measure = Literal["bytes", "pages", "side"]


class Bound(NamedTuple):
    """One party's value for one field of Limits."""

    key: str
    value: Any
    holder: str  # reads on into the value: "the task allows"
    severity: Literal["warn"] | None = None  # None: the code's own
    note: str = ""
    kept_by: str | None = None  # the client that keeps within it by itself, so that no copy is needed

    def shown(self, amount: int) -> str:
        return size(amount) if self.key.endswith("bytes") else f"{amount:,}{_UNITS.get(self.key, '')}"

    def __str__(self) -> str:
        return f"{self.holder} {self.shown(self.value)}"

    def finding(self, code: str, fact: str, remedy: str) -> Finding:
        if self.kept_by:
            remedy = f"leave it to {self.kept_by}"
        fix = f"{remedy}; or raise `limits: {{{self.key}: ...}}` in the task"
        return Finding(code, f"{fact}; {self}{self.note}", fix, severity=self.severity)


@dataclass(frozen=True)
class Allowance:
    """The limits for one task, model and client. The judge, the converters and the totals all read `bounds`."""

    own: Limits
    model: Model
    opens: Opens
    client: str | None
    _on_one_file: dict[object, list[Bound]] = field(default_factory=dict)  # a scan asks for each of its files

    def bounds(self, key: str, kinds: Sequence[str | None]) -> Iterator[Bound]:
        """Each limit on one field, the gravest first. `kinds` has the kind of each file that goes out."""
        own = getattr(self.own, key)
        if own is not None:
            yield Bound(key, own, "the task allows")
            return
        implied = max((getattr(self.own, other) or 0 for other in _IMPLIED_BY.get(key, ())), default=0)
        for bound in self._outside_bounds(key, kinds):
            if bound.value is not None:
                yield bound._replace(value=implied) if implied and implied > bound.value else bound

    def bounds_on_file(self, measure: Measure, kind: str | None) -> list[Bound]:
        """`kind` is None for a file that goes out as no image or PDF."""
        if (measure, kind) not in self._on_one_file:
            keys = _ON_ONE_FILE[measure, kind]
            self._on_one_file[measure, kind] = [bound for key in keys for bound in self.bounds(key, [kind])]
        return self._on_one_file[measure, kind]

    def passed_by(self, amount: int | None, measure: Measure, kind: str | None) -> Bound | None:
        """The gravest limit that one file is over."""
        return _gravest_passed(amount, self.bounds_on_file(measure, kind))

    def passed_together(self, files: Sequence[InputFile]) -> Iterator[tuple[Bound, int]]:
        """The limits that the files of one request are over, each with their total."""
        totals = totals_of(files)
        return ((bound, totals[bound.key]) for bound in self.totals_passed(totals, files))

    def totals_passed(self, totals: Counter[str], files: Sequence[InputFile]) -> Iterator[Bound]:
        """For each total that these files count towards, the gravest bound that it is over."""
        for key in TOTALS:
            kinds = [file.kind for file in files if key in file.amounts]
            bound = _gravest_passed(totals[key], self.bounds(key, kinds)) if kinds else None
            if bound:
                yield bound

    def _outside_bounds(self, key: str, kinds: Sequence[str | None]) -> Iterator[Bound]:
        """The client's limit, then the provider's, then the strictest figure that any source gives for the provider."""
        model, name = self.model, self.model.called
        source = f" ({model.limits_source})" if model.limits_source else ""
        firm = Bound(key, getattr(model.limits, key, None), f"{name} takes", note=source)
        doubtful = Bound(key, getattr(model.doubtful_limits, key, None), f"{name} may take just", "warn", source)
        if any(map(self.opens.adapts, kinds)):
            yield Bound(key, getattr(self.opens.limits, key), f"{self.client} takes")
            if self._is_spared(key):
                firm = firm._replace(severity="warn", note=f", so {self.client} will not send it as it is")
            if key in _LEFT_TO_THE_CLIENT or (len(kinds) == 1 and key in _IMPLIED_BY):
                firm, doubtful = firm._replace(kept_by=self.client), doubtful._replace(kept_by=self.client)
        if model.input is not None:  # an unknown model never blocks
            yield firm
            yield doubtful

    def _is_spared(self, key: str) -> bool:
        """Resizing makes no fewer images, and changes no format unless the client has its own list of formats."""
        if key == "image_formats":
            return bool(self.opens.limits.image_formats)
        return key != "image_count"


def _gravest_passed(amount: int | None, bounds: Iterable[Bound]) -> Bound | None:
    passed = [bound for bound in bounds if (amount or 0) > bound.value]
    return min(passed, key=lambda bound: bound.severity == "warn", default=None)


def totals_of(files: Iterable[InputFile]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for file in files:
        totals.update(file.amounts)
    return totals
