"""What a task's files are: where they lie, which type they have, and what inspection finds in them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.files import FileType, InputFile, Origin
from prespawn.core.findings import Finding, FindingCode
from prespawn.core.task import Task
from prespawn.core.text import shell_word
from prespawn.files.contents import head_of
from prespawn.files.folders import files_below
from prespawn.files.inspection import Inspected, Inspector
from prespawn.plugins.calling import Plugins

_HEAD_BYTES = 8192  # grep and diff look about this far for a NUL


@dataclass(frozen=True, kw_only=True)
class FileLookup:
    """The part of `prespawn.Context` that depends on no model and no client."""

    task: Task
    plugins: Plugins
    inspector: Inspector
    member_paths: dict[str, str] = field(default_factory=dict)  # where each is written, by its absolute path in reports

    def graded(self, findings: Iterable[Finding], path: str | None = None) -> list[Finding]:
        """Give each finding its path, its fix and its severity for this task, and drop the ignored ones."""
        graded = []
        for finding in findings:
            severity = self.task.severity.get(finding.code, finding.severity or self.code_of(finding).severity)
            if severity != "ignore":
                shown = self.task.display(finding.path) if finding.path else path
                fix = finding.fix.replace("{path}", shell_word(shown)) if finding.fix and shown else finding.fix
                graded.append(replace(finding, path=shown, fix=fix, severity=severity))
        return graded

    def code_of(self, finding: Finding) -> FindingCode:
        """A code that nobody has declared blocks."""
        return self.plugins.codes.get(finding.code) or FindingCode(finding.code, "block", "")

    def faults_of(self, path: str) -> list[Finding]:
        """What is wrong with a file's bytes."""
        return self.graded(self.inspected(path).inspection.faults, self.task.display(path))

    @property
    def file_types(self) -> Sequence[FileType]:
        return self.plugins.file_types

    def locate(self, path: str | Path) -> str:
        """The absolute path to inspect: a member's file, or a link's target if only its name says what it is."""
        located = os.path.normpath(os.path.join(self.task.workdir, path))
        if located in self.member_paths:
            return self.member_paths[located]
        if not self._has_known_extension(located) and os.path.islink(located):
            return os.path.realpath(located)
        return located

    def file_type(self, path: str | Path) -> FileType | None:
        name = str(path).lower()
        if not name.endswith(self.plugins.extensions):
            name = self.locate(path).lower()
        claimed = next((file_type for file_type in self.file_types if name.endswith(file_type.extensions)), None)
        if claimed and claimed.shared_with_text:
            head = self.head_of(path)
            return None if head and b"\0" not in head else claimed
        return claimed

    def true_type(self, path: str | Path) -> FileType | None:
        """The type that a file's name claims. When the name claims none, the type that inspection finds."""
        claimed = self.file_type(path)
        if claimed:
            return claimed
        kind = self.inspect(path).kind
        return next((file_type for file_type in self.file_types if file_type.kind == kind), None)

    def true_name(self, path: str | Path) -> str:
        if self.file_type(path) is None:
            head = self.head_of(path)
            for file_type in self.file_types:
                if file_type.signature and re.match(file_type.signature, head, re.DOTALL):
                    return f"{path}{file_type.extensions[0]}"
        return str(path)

    def head_of(self, path: str | Path) -> bytes:
        return head_of(self.locate(path), _HEAD_BYTES)

    def files_below(self, folder: Path, max_entries: int | None = None, *, everything: bool = False) -> list[Path]:
        wanted = bool if everything else self._has_known_extension
        return [Path(path) for path in files_below(str(folder), wanted, max_entries, gitignore=not everything)]

    def inspected(self, path: str | Path) -> Inspected:
        return self.inspector.inspect(self.locate(path))

    def inspect(self, path: str | Path) -> InputFile:
        return self.describe(path, self.inspected(path))

    def describe(self, path: str | Path, inspected: Inspected, origin: Origin = "attachment") -> InputFile:
        contents, inspection = inspected
        return InputFile(
            path=self.task.display(path),
            media_type=inspection.media_type,
            bytes=contents.size,
            pages=inspection.pages,
            kind=inspection.kind,
            width=inspection.width,
            height=inspection.height,
            sha256=contents.sha256,
            origin=origin,
            facts=inspection.facts,
        )

    def _has_known_extension(self, name: str) -> bool:
        return name.lower().endswith(self.plugins.extensions)
