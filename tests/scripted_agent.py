"""An agent for tests. Each argument is one attempt's steps as JSON, and the last is repeated.

What it saw goes to seen.jsonl in the current folder: one line for its start, and one for each reply of the gate.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SEEN = Path("seen.jsonl")


def note(**entry):
    with SEEN.open("a") as file:
        print(json.dumps(entry), file=file)


def ask(event):
    text = event if isinstance(event, str) else json.dumps(event)
    reply = subprocess.run(os.environ["PRESPAWN_GATE"], input=text, capture_output=True, text=True)
    note(reply=reply.stdout, error=reply.stderr, code=reply.returncode)


ACTIONS = {
    "print": lambda line: print(line if isinstance(line, str) else json.dumps(line), flush=True),
    "stderr": lambda line: print(line, file=sys.stderr, flush=True),
    "ask": ask,
    "shell": lambda command: subprocess.run(command, shell=True),
    "sleep": time.sleep,
    "stdin": lambda _: note(stdin=sys.stdin.read()),
    "exit": sys.exit,
}

starts = SEEN.read_text().count('{"start"') if SEEN.exists() else 0
note(start=time.time(), env=dict(os.environ), addendum=Path(os.environ["PRESPAWN_ADDENDUM_FILE"]).read_text())
for action, argument in json.loads(sys.argv[1:][min(starts, len(sys.argv) - 2)]):
    ACTIONS[action](argument)
