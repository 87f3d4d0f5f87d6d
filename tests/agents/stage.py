"""A git project, a scratch home and a scripted API, for one real client to run in."""

import json
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.project import PRESPAWN, Project

HARNESS = Path(__file__).with_name("with_agents.sh")
PROMPT = "Do the main task."
ADDENDUM = "Sign every answer as Pangolin."
FORBID = {"forbid_tool_on_extension": [".pdf", ".png"]}

PDF_BYTES = re.compile(r"JVBERi0|%PDF-1")  # in base64, or as `cat` shows them
PDF_TEXT = "Revenue rose by twelve percent"
IMAGE_BYTES = re.compile(r"iVBORw0KGgo|/9j/")  # a PNG or a JPEG: Qwen Code turns one into the other

_BUILD = """\
import sys
print("x", file=open("runs", "a"))
print("build tool starting\\n" * 30, flush=True)
__import__(sys.argv[1])
"""


def refusal(pattern, status, kind, message):
    """A rule by which the API refuses each request that matches."""
    error = {"code": status, "type": kind, "message": message}
    return {"if": pattern, "status": status, "body": {"type": "error", "error": error}}


class Run(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str
    requests: list[str]  # as the API received them
    record: dict | None

    @property
    def sent(self):
        return "\n".join(self.requests)

    @property
    def last(self):
        return self.requests[-1]

    @property
    def codes(self):
        return [finding["code"] for finding in self.record["findings"]]


class Stage(Project):
    timeout = 180  # seconds for each command

    def __init__(self, scratch):
        super().__init__(scratch / "project")
        self.scratch, self.home = scratch, scratch / "home"
        subprocess.run(["git", "init", "-q", self.root], check=True)
        self.script()

    def script(self, *turns, rules=()):
        """Have the model make these calls, one or a list of them a turn, and then say that it is done."""
        steps = [{"calls": turn if isinstance(turn, list) else [turn]} for turn in turns]
        self.replies(*steps, {"text": "All done."}, rules=rules)

    def replies(self, *steps, rules=()):
        """Script the API in the terms of mock_api.py."""
        (self.scratch / "script.json").write_text(json.dumps({"steps": steps, "rules": rules}))

    def failing_build(self, module):
        """A command that prints a long banner and then fails to import `module`."""
        self.write("build.py", _BUILD)
        return f"python3 build.py {module}"

    @property
    def builds_run(self):
        return len((self.root / "runs").read_text().split())

    def sidecar_of_pdf(self):
        self.add("good.pdf")
        self.task(attachments=["good.pdf"], **FORBID)
        return json.loads(self.prespawn("check", "task.yaml", "--format", "json").stdout)["files"][0]["sidecar"]

    def sidecar_of_pdf_from_a_hook(self):
        """An installed hook keeps its texts in the project's folder, and not in a task's."""
        self.sidecar_of_pdf()
        event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "good.pdf"}}
        hook = shlex.join([*PRESPAWN, "hook", "custom", "--task", "task.yaml"])
        reply = self.execute("sh", "-c", f"echo '{json.dumps(event)}' | {hook}").stdout
        return re.search(r"/[\w/.-]+\.txt", reply)[0]

    def execute(self, *command):
        report, requests = self.scratch / "record.json", self.scratch / "requests.jsonl"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            ["bash", HARNESS, self.scratch, *command],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=self.timeout,
        )
        print(done.stdout[-3000:], done.stderr)  # pytest shows it if the test fails
        record = json.loads(report.read_text()) if report.exists() else None
        return Run(done.returncode, done.stdout, done.stderr, requests.read_text().splitlines(), record)

    def prespawn(self, *args):
        return self.execute(*PRESPAWN, *args)

    def alone(self, command, prompt=PROMPT):
        """Run a client without prespawn."""
        return self.execute(*(word.replace("{prompt}", prompt) for word in command))

    def wrapped(self, command, **keys):
        self.task(**{"description": PROMPT, "system_prompt_addendum": ADDENDUM, **keys})
        return self.prespawn("run", "task.yaml", "--report", self.scratch / "record.json", "--", *command)
