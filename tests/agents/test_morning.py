"""An inbox as one task, and what `show` tells of it afterwards."""

import json

import pytest

from tests.agents.clients import ALL
from tests.agents.stage import FORBID

NAME = "-Q3 'final' [$(touch pwned)] {prompt}"


@pytest.mark.parametrize("client", ALL)
def test_show_tells_what_the_agent_did_with_a_file_of_the_inbox(stage, client):
    stage.add("good.pdf", f"inbox/{NAME}.pdf")
    stage.add("good.pdf", "other.pdf")
    stage.script(client.shell("cat other.pdf"), client.shell("echo one > made.md"), client.shell("ls nothing"))
    stage.task(description="Summarise {file}.", outputs=["made.md"], severity={"input-not-read": "warn"}, **FORBID)

    run = stage.prespawn("run", "task.yaml", "--each", "inbox/*", "--", *client.command())

    assert run.exit_code == 0
    assert f"Summarise inbox/{NAME}.pdf." in json.dumps(json.loads(run.requests[-1]))
    shown = stage.prespawn("show", f"task:inbox/{NAME}.pdf", "--steps").stdout
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert lines[lines.index("answer") + 1] == "All done."
    assert [line for line in lines if line.startswith("ok ") and "echo one > made.md" in line]
    assert [line for line in lines if line.startswith("failed ") and "ls nothing" in line]
    assert [line for line in lines if line.startswith("denied") and "other.pdf" in line]
    assert not [line for line in lines if line.startswith(("ok ", "failed ", "refused ")) and "other.pdf" in line]
