from contextlib import ExitStack

import pytest

from prespawn import ToolCall
from prespawn.gate.gate import Gate
from prespawn.preflight.session import open_session
from prespawn.task.load import load_task


class Decisions:
    """The gate's decisions for one task, without a process for each."""

    def __init__(self, session):
        self.session = session

    def call(self, **fields):
        denials = Gate(self.session).decide(ToolCall(**fields)).denials
        assert [denial for denial in denials if denial.code == "check-crashed"] == []
        return denials[0] if denials else None

    def read(self, *paths):
        return self.call(tool="Read", reads=paths)

    def shell(self, command):
        return self.call(tool="Bash", command=command, input={"command": command})


@pytest.fixture
def gate(project):
    """Makes the gate of a task with the given rules and keys."""
    with ExitStack() as stack:

        def make(forbid=(), model="claude-sonnet-4-5", **keys):
            task = load_task(project.task(forbid_tool_on_extension=forbid or [], model=model, **keys), {})
            session = stack.enter_context(open_session(task, "run", {}))
            return Decisions(session.with_model(session.resolve(task.candidates[0])))

        yield make


@pytest.fixture
def tree(project):
    """The files that the commands in these tests speak of. The PDFs are only names: rules go by name."""
    for name in ("x.pdf", "X.PDF", "my file.pdf", "docs/y.pdf", "docs/deep/z.pdf", "db.sqlite"):
        project.write(name, b"\0binary")
    for name in ("notes.txt", "x.pdf.txt", "docs/a.md", "src/app.py", "src/y.txt", "a.lock", "rows.csv", "a.tar.gz"):
        project.write(name, "text\n")
    (project.root / "link.txt").symlink_to("x.pdf")
    (project.root / "docs/inner.txt").symlink_to("y.pdf")
    return project
