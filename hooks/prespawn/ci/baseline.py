"""Findings that a repository has accepted, so that a scan fails only on new ones."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prespawn.core.codec import from_json
from prespawn.core.errors import UsageError
from prespawn.core.findings import Finding
from prespawn.core.records import ScanReport, StaleEntry
from prespawn.state.atomic import write_atomically
from prespawn.state.places import repository_root
from prespawn.state.saved_text import read_saved_text

VERSION = 1
MAX_BYTES = 256 * 1024**2

# These say that a file went unchecked, and accepting them would leave it so for good.
_NEVER_ACCEPTED = ("check-crashed", "check-timeout")
_MAKE_ONE = "; make one with --write-baseline"


class Accepted(Struct, frozen=True):
    """One finding on one content: a file that changes is judged anew."""

    path: str
    code: str
    sha256: str | None


class _Header(Struct):
    schema: int


class _StoredBaseline(_Header):
    accepted: list[Accepted]


class Baseline:
    """The baseline at `path`, for a scan from `folder`. Errors call it `name`."""

    def __init__(self, path: Path, name: str, folder: Path, *, for_rewriting: bool) -> None:
        self._path = path
        self._name = name
        self._folder = folder
        self._root = repository_root(folder)
        self._accepted = self._read_for_rewriting() if for_rewriting else self._read()

    def applied_to(self, report: ScanReport) -> ScanReport:
        """The report without the accepted findings, and with the entries that accept nothing any more."""
        entries = self._entries(report)
        new = tuple(finding for finding in report.findings if entries.get(finding) not in self._accepted)
        stale = self._stale(self._accepted - set(entries.values()), report)
        return replace(report, findings=new, baselined=len(report.findings) - len(new), stale=tuple(stale))

    def rewrite(self, report: ScanReport) -> None:
        """The scan may have been of one folder or one shard, so what it did not look at stays accepted."""
        scanned = self._hashes(report)
        kept = {entry for entry in self._accepted if entry.path not in scanned and not self._is_gone(entry)}
        self._accepted = kept | set(self._entries(report).values())
        text = json.dumps(msgspec.to_builtins(_StoredBaseline(VERSION, _in_order(self._accepted))), indent=2)
        try:
            write_atomically(self._path, f"{text}\n".encode())
        except OSError as error:
            raise UsageError(f"{self._name}: cannot be written: {error.strerror}") from None

    def _read(self) -> set[Accepted]:
        text = read_saved_text(self._path, self._name, limit=MAX_BYTES)
        try:
            version = from_json(text, _Header).schema
            if version > VERSION:
                message = f"this baseline has format {version}, from a newer prespawn; upgrade to read it"
                raise UsageError(f"{self._name}: {message}")
            return set(from_json(text, _StoredBaseline).accepted)
        except (ValueError, RecursionError) as error:
            line = f":{error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise UsageError(f"{self._name}{line}: not a baseline ({error}){_MAKE_ONE}") from None

    def _read_for_rewriting(self) -> set[Accepted]:
        """What it accepts so far. Anything else there is refused: `--write-baseline *.pdf` must not cost a PDF."""
        if not self._path.is_file() or not self._path.stat().st_size:
            return set()
        try:
            return self._read()
        except UsageError as error:
            cause = str(error).removesuffix(_MAKE_ONE)
            raise UsageError(f"{cause}. It was not overwritten; name another file, or remove it") from None

    def _stale(self, unused: set[Accepted], report: ScanReport) -> Iterator[StaleEntry]:
        """Nothing is known of a file that is there and was not scanned."""
        hashes = self._hashes(report)
        for entry in _in_order(unused):
            if entry.path in hashes:
                is_changed = hashes[entry.path] != entry.sha256
                yield StaleEntry(entry.path, entry.code, "changed" if is_changed else "no longer found")
            elif self._is_gone(entry):
                yield StaleEntry(entry.path, entry.code, "gone")

    def _entries(self, report: ScanReport) -> dict[Finding, Accepted]:
        """The entry that would accept each finding, for those that can be accepted."""
        hashes = {file.path: file.sha256 for file in report.files}
        return {
            finding: Accepted(self._from_root(finding.path), finding.code, hashes.get(finding.path))
            for finding in report.findings
            if finding.path and finding.code not in _NEVER_ACCEPTED
        }

    def _hashes(self, report: ScanReport) -> dict[str, str | None]:
        return {self._from_root(file.path): file.sha256 for file in report.files}

    def _is_gone(self, entry: Accepted) -> bool:
        """A member of a zip or a mail is there for as long as its container is."""
        path = self._root / entry.path
        return not (os.path.lexists(path) or any(map(os.path.isfile, path.parents)))

    def _from_root(self, path: str) -> str:
        """The same from every folder of the repository, and in every checkout."""
        return os.path.normpath(os.path.join(self._folder, path)).removeprefix(os.path.join(self._root, ""))


def _in_order(entries: set[Accepted]) -> list[Accepted]:
    return sorted(entries, key=lambda entry: (entry.path, entry.code))
