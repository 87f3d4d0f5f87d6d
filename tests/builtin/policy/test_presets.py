from pathlib import Path

import pytest

import prespawn
import prespawn_policies

PRESETS = sorted(Path(prespawn_policies.__file__).parent.glob("*.yaml"))


def check(project, preset, **keys):
    report = prespawn.check(project.task(extends=[preset], **{"model": "claude-sonnet-4-5", **keys}))
    return report, {finding.code for finding in report.findings if finding.severity == "block"}


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_preset_loads_and_says_what_it_is(project, preset):
    assert check(project, preset.stem)[0].status == "ready"
    assert preset.read_text().startswith("# ")


def test_documents_as_text_gives_sidecars(project):
    project.add("good.pdf"), project.add("good.xlsx")
    report, _ = check(project, "documents-as-text", description="Compare good.pdf with good.xlsx")
    assert [bool(file.sidecar) for file in report.files] == [True, True]


def test_text_only_model_blocks_a_named_image_unless_the_task_forbids_reading_it(project):
    project.add("good.png")
    task = {"model": "my-local-model", "description": "Describe good.png"}
    report, blocking = check(project, "text-only-model", **task)
    assert (report.model, blocking) == ("my-local-model", {"model-no-images"})
    assert check(project, "text-only-model", forbid_tool_on_extension=[".png"], **task)[0].status == "ready"


def test_strict_inputs_blocks_on_doubt(project):
    project.add("restricted.pdf")
    _, blocking = check(project, "strict-inputs", description="Compare restricted.pdf with missing.pdf")
    assert blocking == {"pdf-restricted", "reference-unresolved"}


def test_benchmark_starts_on_a_broken_file_and_guards_the_read(project, gate):
    project.add("malformed.pdf")
    assert check(project, "benchmark", description="Summarise malformed.pdf")[0].status == "ready"
    assert gate(extends=["benchmark"]).read("malformed.pdf").code == "pdf-malformed"


def test_protect_lockfiles_leaves_the_package_manager_free(gate):
    policy = gate(extends=["protect-lockfiles"])
    assert policy.call(tool="Edit", writes=("uv.lock",))
    assert policy.shell("uv lock && head uv.lock") is None
