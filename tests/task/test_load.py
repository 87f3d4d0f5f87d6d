import json
import os

import jsonschema
import pytest
import yaml
from msgspec.structs import replace

from prespawn import Candidate, UsageError
from prespawn.task.keys import json_schema
from prespawn.task.layers import presets
from prespawn.task.load import load_task

CLEAN = """\
id: "42"
description: Résumé of a.pdf
attachments: [a.pdf]
forbid_tool_on_extension: [.pdf]
limits: {file_bytes: 20000000}
timeout: 1800
references: "off"
"""


def load(project, text=None, name="task.yaml", **options):
    if text is not None:
        project.write(name, text)
    return load_task(name, options)


def values(task):
    return replace(task, origins={})


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"---\n{CLEAN}---\n",
        f"{CLEAN}...\n",
        CLEAN + "outputs:\nmodel:\nverify:\nretry: ~\nx-notes: {any: thing}\n",
        CLEAN.replace('"42"', "42").replace('"off"', "off"),
        CLEAN.replace("[a.pdf]", "a.pdf").replace("[.pdf]", ".pdf"),
        CLEAN.replace("[.pdf]", "[PDF]"),
        CLEAN.replace("[.pdf]", '["*.pdf", "**/*.PDF"]'),
        CLEAN.replace("[.pdf]", "{read: pdf}"),
        CLEAN.replace("20000000", "20 MB").replace("1800", "30 min"),
        CLEAN.replace("20000000", "20mb").replace("1800", "0.25h 15m"),
        "x-base: &base {timeout: 1800, id: 7}\n<<: *base\n" + CLEAN.replace("timeout: 1800\n", ""),
        "x-files: &files [a.pdf]\n" + CLEAN.replace("attachments: [a.pdf]", "attachments: [*files]"),
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_task(project, saved):
    assert values(load(project, saved)) == values(load(project, CLEAN))


def test_scalars_are_not_reinterpreted(project):
    task = load(project, "id: 007\ndescription: no\ncomplexity: 1:30\nagent: [run, 1.10, on]")
    assert (task.id, task.description, task.complexity, task.agent) == ("007", "no", "1:30", ("run", "1.10", "on"))


def test_extensions_may_have_several_dots(project):
    task = load(project, "forbid_tool_on_extension: [tar.gz, .lock.hcl, nii.gz, c++] # 1 comment")
    assert task.forbidden == {"read": (".tar.gz", ".lock.hcl", ".nii.gz", ".c++")}


def test_the_project_file_may_end_in_yml(project):
    project.task("prespawn.yml", max_rounds=7)
    assert load(project, "", name="tasks/a.yaml").max_rounds == 7


def test_json_with_escaped_emoji_loads(project):
    assert load(project, json.dumps({"description": "ship it 🚀"})).description == "ship it 🚀"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("id: a\nforbid_tools_on_extension: [.pdf]", 2, 'did you mean "forbid_tool_on_extension"?'),
        ("priority: 3", 1, "ignore_keys"),
        ("limits:\n  pdf_page: 3", 2, 'did you mean "pdf_pages"?'),
        ("limits:\n\tpdf_pages: 3", 2, "tab"),
        ("id:\xa0a\nmodel: b", 1, "no-break space"),
        ("id: a\nmodel:\xa0b\ntimeout: 1", 2, "no-break space"),
        ("```yaml\nid: a\n```", 1, "Markdown fence"),
        ("id: a\nattachments: [*.pdf]", 2, "quotes"),
        ("id: a\nattachments:\n  - *pdf", 3, "quotes"),
        ("id: a\ntimeout: 1\nid: b", 3, 'duplicate key "id"'),
        ("description: Fix this: now", 1, "quotes"),
        ("agent: [claude, {prompt}]", 1, "quotes"),
        ("max_rounds: -1", 1, "0 or more"),
        ("max_rounds: 1.5", 1, "whole number"),
        ("max_rounds: nan", 1, "whole number"),
        ("timeout: -5", 1, "a time such as"),
        ("timeout: 1:30", 1, "a time such as"),
        ("limits: {file_bytes: 20 parsecs}", 1, "a size such as"),
        ("enforce: requier", 1, 'did you mean "require"?'),
        ("forbid_tool_on_extension: [docs/a.pdf]", 1, "an extension"),
        ("forbid_tool_on_extension: {write: src/uv.lock}", 1, "an extension"),
        ("forbid_tool_on_extension: [\u201c.png\u201d]", 1, "an extension"),
        ("forbid_tool_on_extension:\n  -.pdf\n  -.png", 2, "an extension"),
        ("forbid_tool_on_extension: {.pdf: [Grep]}", 1, "the tool comes first"),
        ("forbid_tool_on_extension: {pdf: [Read]}", 1, "the tool comes first"),
        ("extends: documents-as-text\nallow_tool_on_extension: {Read: .pdf}", 2, "lifts nothing"),
        ("retry.max_attempts: 3", 1, "`retry: {max_attempts: ...}`"),
        ("id: é\ndescription: Réglé issue #12 in a.pdf", 2, "comment"),
        ("forbid_tool_on_extension:\n  raed: [.pdf]", 2, 'did you mean "read"?'),
        ("extends: documents-as-txt", 1, 'did you mean "documents-as-text"?'),
        ("model: {name: a, endpoint: localhost}", 1, "http://"),
        ("model: [{input: text}, b]", 1, "needs a name"),
        ("verify: {pass_score: 50, min_retry_score: 60}", 1, "above pass_score"),
        ("workdir: nowhere", 1, "not a folder"),
        ("id: a\n---\nid: b", 3, "one task"),
        ("- a\n- b", 1, "must be a mapping"),
        ("id: !!python/object/apply:os.getpid x", 1, "tag"),
        ('description: "open', 1, "end of stream"),
        ("id: a\nx-a: &a [*a]", 2, "anchor"),
        (b"id: a\ndescription: caf\xe9", 2, "UTF-8"),
        ("id: a\ndescription: \x01", 2, "control character"),
        ("x-deep: " + "[" * 100_000, 1, "limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(project, text, line, cause):
    with pytest.raises(UsageError, match=f"^task.yaml:{line}: ") as error:
        load(project, text)
    assert cause in str(error.value)


def test_an_alias_bomb_is_refused(project):
    levels = "".join(f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    with pytest.raises(UsageError, match="aliases expanded"):
        load(project, f"x-0: &a0 [a]\n{levels}attachments: *a29")


@pytest.mark.parametrize(("size", "cause"), [(9_000_000, "8 MiB"), (4_100_000, "4,000,000 characters")])
def test_past_a_limit_comes_a_refusal(project, size, cause):
    with pytest.raises(UsageError, match=cause):
        load(project, f"description: {'a' * size}")


def test_a_pipe_with_no_writer_is_not_an_empty_task(project):
    os.mkfifo("task.yaml")
    with pytest.raises(UsageError, match="not a regular file"):
        load(project)


def test_an_extends_cycle_is_named(project):
    project.write("base.yaml", "\nextends: task.yaml")
    with pytest.raises(UsageError, match=r"base.yaml:2: .*cycle: task.yaml -> base.yaml -> task.yaml"):
        load(project, "extends: base.yaml")


def test_layers_merge_in_order(project):
    project.task(
        "prespawn.yaml",
        timeout=1,
        outputs=["a"],
        limits={"pdf_pages": 1, "image_count": 1},
        forbid_tool_on_extension=[".pdf", ".docx"],
        system_prompt_addendum="First.",
        ignore_keys=["priority"],
    )
    project.task("tasks/base.yaml", timeout=2, max_rounds=2, system_prompt_addendum="Second.")
    project.task("policy.yaml", max_rounds=4)
    project.task(
        "tasks/q3.yaml",
        extends="base.yaml",
        priority=1,
        max_rounds=3,
        outputs=["b"],
        attachments=["x.pdf"],
        limits={"pdf_pages": 3},
        forbid_tool_on_extension={"read": ".xlsx", "write": ".lock"},
        allow_tool_on_extension=[".docx"],
        system_prompt_addendum="Third.",
    )
    task = load(project, name="tasks/q3.yaml", policy="policy.yaml", attach=["y.pdf"])
    assert (task.id, task.workdir, task.timeout, task.max_rounds) == ("tasks/q3", project.root, 2, 4)
    assert (task.outputs, task.attachments) == (("b",), ("x.pdf", "y.pdf"))
    assert (task.limits.pdf_pages, task.limits.image_count) == (3, 1)
    assert task.forbidden == {"read": (".pdf", ".xlsx"), "write": (".lock",)}
    assert task.system_prompt_addendum == "First.\n\nSecond.\n\nThird."
    assert task.origins["timeout"] == "tasks/base.yaml:3"


def test_what_is_said_of_one_model_is_not_carried_to_another(project):
    project.task("prespawn.yaml", model={"name": "local", "input": ["text"], "endpoint": "http://localhost:1"})
    assert load(project, "model: claude-sonnet-4-5").candidates == (Candidate(name="claude-sonnet-4-5"),)
    assert load(project, "model: local").candidates[0].input == ("text",)


def test_a_mapping_without_a_name_applies_to_any_model(project):
    task = load(project, "extends: text-only-model\nmodel: [a, {name: b, input: [text, image]}]")
    assert [candidate.input for candidate in task.candidates] == [("text",), ("text", "image")]


def test_the_model_flag_picks_a_candidate_from_the_list(project):
    task = load(project, "model: [a, {name: b, provider: zai}]", model="b", model_input="text")
    assert task.candidates == (Candidate(name="b", provider="zai", input=("text",)),)


def test_the_root_is_the_repositorys_when_there_is_no_project_file(project):
    project.write("tasks/a.yaml")
    assert load(project, name="tasks/a.yaml").workdir == project.root / "tasks"
    project.write(".git/HEAD")
    assert load(project, name="tasks/a.yaml").workdir == project.root


def test_a_misspelt_keyword_is_a_type_error(project):
    with pytest.raises(TypeError, match="promt"):
        load_task(None, {"promt": "x"})


@pytest.mark.parametrize("text", [CLEAN, "ignore_keys: [a]\na: 1", *(path.read_text() for path in presets().values())])
def test_the_schema_accepts_what_the_loader_does(project, text):
    load(project, text)
    jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize("keys", [{"timeot": 1}, {"max_rounds": -1}, {"limits": {"pages": 1}}, {"enforce": "always"}])
def test_the_schema_refuses_mistakes(keys):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(keys, json_schema())


def test_a_policy_flag_outranks_a_task_that_extends_the_same_policy(project):
    text = "extends: documents-as-text\nallow_tool_on_extension: .pdf"
    assert load(project, text, policy="documents-as-text").forbids("read", "a.pdf")


def test_ignoring_one_of_our_keys_spares_the_project_and_the_flags(project):
    project.task("prespawn.yaml", ignore_keys=["timeout", "model"], model="ours")
    task = load(project, "timeout: soon\nmodel: theirs", timeout=5)
    assert (task.timeout, task.candidates[0].name) == (5, "ours")


def test_a_task_file_never_inherits_an_id(project):
    project.task("base.yaml", id="base")
    assert load(project, "extends: base.yaml").id == "task"
