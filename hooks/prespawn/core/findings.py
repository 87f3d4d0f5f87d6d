"""What is wrong with a task, and how much it matters."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Severity = Literal["block", "warn"]


class Finding(Struct, frozen=True):
    """One problem, its cause and the way forward.

    `message` reads on from the path: "needs a password". In `fix`, `{path}` stands for the file and is replaced by one
    shell word. Leave `severity` out to get the code's default; in a report it is always set.
    """

    code: str
    message: str
    fix: str | None = None
    path: str | None = None
    severity: Severity | None = None


def blocks(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "block" for finding in findings)


class FindingCode(Struct, frozen=True):
    """A code that a plugin reports, its default severity, and one sentence on what it means."""

    code: str
    severity: Severity
    summary: str
    convertible: bool = False  # a copy may be free of it, so `prespawn_convert_file` is asked


CODES = (
    FindingCode("file-missing", "block", "A declared attachment does not exist."),
    FindingCode("file-empty", "block", "The file has no bytes."),
    FindingCode("file-unreadable", "block", "The path is not a regular file that can be read whole."),
    FindingCode("file-too-large", "block", "The file has more bytes than the limit.", convertible=True),
    FindingCode("reference-unresolved", "warn", "A file to be read is not on disk, or could be any of several."),
    FindingCode("model-unknown", "warn", "Nothing says which inputs the model takes."),
    FindingCode("model-unavailable", "block", "No candidate model can serve the task now."),
    FindingCode("input-rejected-before", "block", "The provider refused these same inputs in the last run."),
    FindingCode("check-timeout", "block", "Checking the file took longer than the limit."),
    FindingCode("check-crashed", "block", "A parser or plugin crashed, so the check did not finish."),
    FindingCode("policy-not-enforced", "warn", "The agent could not be made to obey the policy."),
    FindingCode("project-file-ignored", "warn", "The workdir has a prespawn.yaml of which only the forbid rules hold."),
    FindingCode("output-missing", "block", "After the run, a file that `outputs` lists is absent or broken."),
    FindingCode("input-converted", "warn", "The model gets a copy in place of the file."),
    FindingCode("input-dropped", "warn", "The provider refused an input, and the agent went on without it."),
)
