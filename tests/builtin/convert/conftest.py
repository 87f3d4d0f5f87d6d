import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from prespawn import describe_call
from prespawn.gate.gate import Gate
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import Router
from prespawn.preflight.session import open_session
from prespawn.task.load import load_task, named


class Checked:
    """A task that has been checked, and the gate that its agent would meet."""

    def __init__(self, choice):
        self.gate, self.report = Gate(choice.session), choice.report
        self.codes = [finding.code for finding in self.report.findings]
        self.messages = " ".join(f"{finding.message} {finding.fix}" for finding in self.report.findings)

    @property
    def file(self):
        (file,) = self.report.files
        return file

    @property
    def text(self):
        return Path(self.file.sidecar).read_text()

    def call(self, tool, **arguments):
        """The reason for a denial, or None."""
        return self.gate.decide(describe_call(tool, arguments)).reason

    def read(self, path):
        return self.call("Read", file_path=str(path))

    def shell(self, command):
        return self.call("Bash", command=command)


@pytest.fixture
def checked(project):
    """Attach these files, by name, to a task with these keys. No agent is started."""
    with ExitStack() as stack:

        def check(files, **keys):
            for name, data in files.items():
                project.write(name, data)
            task = named(load_task({"attachments": list(files), "model": "claude-haiku-4-5", **keys}, {}))
            plugins = Plugins(task)
            command = AgentCommand.of(task.agent, plugins, os.environ) if task.agent else None
            return Checked(
                Router(stack.enter_context(open_session(task, "check", {}, plugins=plugins, command=command))).choose()
            )

        yield check


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", None)
    return folder


@pytest.fixture
def programs(tmp_path_factory, monkeypatch):
    """Leave only these programs on PATH. One that is not installed is an empty script."""

    def keep(*names):
        folder = tmp_path_factory.mktemp("bin")
        for name in names:
            (folder / name).symlink_to(shutil.which(name) or shutil.which("true"))
        monkeypatch.setenv("PATH", str(folder))
        return folder

    return keep
