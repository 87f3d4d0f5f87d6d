"""The example of a shell wrapper, which starts a real client itself: `check`, the agent, `classify`."""

import json

from tests.agents.clients import CLAUDE
from tests.agents.stage import IMAGE_BYTES, PDF_BYTES
from tests.builtin.convert import inbox
from tests.project import FIXTURES

NAMED_IN_THE_ADDENDUM = r"(?:/[\w.-]+)+/texts/[\w.-]*\w"


def wrap(stage, prompt, **keys):
    stage.task(description=prompt, model="claude-sonnet-4-5", **keys)
    command = [word.replace("{prompt}", prompt) for word in CLAUDE.command()]
    run = stage.execute(FIXTURES / "examples/wrapper.sh", "q3", "task.yaml", *command)
    return run._replace(record=json.loads(stage.prespawn("show", "q3", "--format", "json").stdout))


def test_a_bad_input_costs_no_request_and_the_caller_hears_why(stage):
    stage.add("encrypted.pdf")
    run = wrap(stage, "Summarise encrypted.pdf")
    assert (run.exit_code, run.requests, run.record["status"]) == (3, [], "blocked_on_input")
    assert "encrypted.pdf  pdf-encrypted" in run.stderr


def test_each_document_is_delivered(stage):
    stage.write("report.pdf", inbox.pdf(["The short report"]))
    stage.write("fax.tiff", inbox.tiff(1))
    stage.add("good.docx")
    stage.add("good.xlsx")
    stage.replies({"each": {NAMED_IN_THE_ADDENDUM: CLAUDE.read_text("{match}")}}, {"text": "Done."})
    run = wrap(stage, "Summarise report.pdf, good.docx, good.xlsx and fax.tiff", forbid_tool_on_extension=[".pdf"])
    assert (run.exit_code, run.stdout, run.record["status"]) == (0, "none\n", "done")
    assert [file["reached"] for file in run.record["files"]] == ["text", "text", "text", "copy"]
    assert "The short report" in run.last and "twelve percent" in run.last
    assert IMAGE_BYTES.search(run.last) and not PDF_BYTES.search(run.sent)


def test_a_run_that_reads_nothing_is_not_done(stage):
    stage.add("good.docx")
    run = wrap(stage, "Summarise good.docx")
    assert (run.exit_code, run.stdout) == (1, "input-not-read\n")
