"""A scratch project, and the command line run in it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "fixtures"
PRESPAWN = [sys.executable, "-m", "prespawn"]


class Result(subprocess.CompletedProcess):
    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def codes(self):
        return [finding["code"] for finding in self.json["findings"]]


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, name, content="", *, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if executable:
            path.chmod(0o755)
        return path

    def add(self, fixture, name=None):
        """Copy a file from fixtures/files."""
        return shutil.copyfile(FIXTURES / "files" / fixture, self.write(name or fixture))

    def task(self, name="task.yaml", **keys):
        return self.write(name, yaml.safe_dump(keys, allow_unicode=True))

    def cli(self, *args, stdin="", env=None, timeout=120):
        done = subprocess.run(
            [*PRESPAWN, *map(str, args)],
            cwd=self.root,
            input=stdin,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )
        return Result(done.args, done.returncode, done.stdout, done.stderr)

    def check(self, *flags, **keys):
        """Check a task with these keys."""
        return self.cli("check", self.task(**keys).name, "--format", "json", *flags)

    def scan(self, *args):
        return self.cli("scan", *args, "--format", "json")
