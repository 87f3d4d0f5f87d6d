"""What is wrong with a task, and how much it matters."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Severity = Literal["block", "warn"]

# The ends of a copy's message and of a bad file's fix, which `status` looks for.
NOTHING_IS_LOST = "nothing is lost"
OR_IGNORE_IT = "; if the task is about the bad file, list it under ignore_inputs"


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

    def said_of(self, subject: str) -> str:
        """The message as a whole clause. Most begin with a verb and get `subject`; the others have their own."""
        verb = self.message.partition(" ")[0]
        needs_subject = verb not in ("this", "its") and (verb.endswith("s") or verb in ("cannot", "could"))
        return f"{subject} {self.message}" if needs_subject else self.message


def blocks(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "block" for finding in findings)


class FindingCode(Struct, frozen=True):
    """A code that a plugin reports, its default severity, and one sentence on what it means."""

    code: str
    severity: Severity
    summary: str
    convertible: bool = False  # a copy may be free of it, so `prespawn_convert_file` is asked
    # "damage": the file is broken. "password": it is locked. "limit": it is intact, but more than is allowed.
    # "reach": the model would get nothing of it, or too little.
    # "syntax": it is broken, but is text that an agent can mend, so it only warns of a task's input.
    about: Literal["damage", "password", "limit", "reach", "syntax"] | None = None


CODES = (
    FindingCode("file-missing", "block", "A declared attachment does not exist."),
    FindingCode("file-empty", "block", "The file has no bytes.", about="damage"),
    FindingCode("file-unreadable", "block", "The path is not a regular file that can be read whole."),
    FindingCode("file-too-large", "block", "The file has more bytes than the limit.", convertible=True, about="limit"),
    FindingCode("reference-unresolved", "warn", "A file to be read is not on disk, or could be any of several."),
    FindingCode("model-unknown", "warn", "Nothing says which inputs the model takes."),
    FindingCode("model-overridden", "warn", "The agent's command names another model than the task does."),
    FindingCode("model-unavailable", "block", "None of the task's models can serve it now."),
    FindingCode("input-rejected-before", "block", "The provider refused these same inputs in the last run."),
    FindingCode("check-timeout", "block", "Checking the file took longer than the limit.", about="limit"),
    FindingCode("check-crashed", "block", "A parser or plugin crashed, so the check did not finish."),
    FindingCode("policy-not-enforced", "warn", "The agent could not be made to obey the policy."),
    FindingCode("cost-unknown", "block", "The task has a `max_cost_usd`, and the client would report no cost."),
    FindingCode("project-file-ignored", "warn", "The workdir has a prespawn.yaml of which only the forbid rules hold."),
    FindingCode("output-missing", "block", "After the run, a file that `outputs` lists is absent or broken."),
    FindingCode("input-converted", "warn", "The model gets a copy in place of the file."),
    FindingCode("input-not-read", "block", "After the run, an input is known not to have reached the model."),
    FindingCode("input-dropped", "warn", "The provider refused an input, and the agent went on without it."),
)
