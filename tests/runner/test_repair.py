import json
import os
import stat
from pathlib import Path

import pytest

import prespawn
from prespawn import Agent, UsageError, strip_media
from prespawn.runner import repair
from prespawn.runner.repair import Repair, repair_file

IMAGE = {"type": "image", "source": {"type": "base64", "data": "PIXELS"}}
MESSAGES = [{"role": "user", "content": "Grüße"}, {"role": "user", "content": [IMAGE]}]
REPAIRED = strip_media(MESSAGES).messages
ROW = json.dumps(MESSAGES[1]).encode()


class Notebook(Agent):
    name = "notebook"

    @classmethod
    def repair(cls, rows, modalities):
        return ([None if "scrap" in row else row for row in rows], 1) if "notebook" in rows[0] else None


@pytest.fixture
def history(project):
    return project.write("history.json", json.dumps(MESSAGES))


def test_a_list_of_messages_is_repaired_and_the_original_kept(history):
    original = history.read_bytes()
    done = repair_file(history, [Notebook])
    assert done == Repair(path=str(history), format="messages", replaced=1, backup=f"{history}.bak")
    assert json.loads(history.read_text()) == REPAIRED
    assert Path(done.backup).read_bytes() == original


@pytest.mark.parametrize("key", ["messages", "input", "contents", "history"])
def test_a_request_keeps_its_other_fields(project, key):
    path = project.write("request.json", json.dumps({"model": "m", key: MESSAGES}))
    repair_file(path, [Notebook])
    assert json.loads(path.read_text()) == {"model": "m", key: REPAIRED}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_keeps_its_encoding_and_layout(project, encoding):
    def saved(messages):
        return json.dumps(messages, indent=4, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)

    path = project.write("history.json", saved(MESSAGES))
    repair_file(path, [])
    assert path.read_bytes() == saved(REPAIRED)


def test_untouched_lines_stay_byte_for_byte(project):
    before = b'\xef\xbb\xbf{"role":  "user", "content": "\xff \\ud83d \xe2\x80\xa8", "n": 1.0E3}\r\n\r\nnot json\n[1]\n'
    after = b'\r\n{"role": "user", "content": "cut \xe2\x82'
    edited = b'{"role": "user", "odd": "\xff\\udc80", "content": [%s]}'
    path = project.write("history.jsonl", before + edited % json.dumps(IMAGE).encode() + after)
    assert repair_file(path, []).replaced == 1
    text = json.dumps(REPAIRED[1]["content"][0], separators=(",", ":")).encode()
    assert path.read_bytes() == before + edited % text + after


def test_an_agent_that_knows_the_rows_repairs_them(project):
    path = project.write("log.jsonl", '{"notebook": 1}\n{"scrap": 1}\n{"kept": 1}\n')
    assert repair_file(path, [Agent, Notebook]).format == "notebook"
    assert path.read_text() == '{"notebook": 1}\n{"kept": 1}\n'


@pytest.mark.parametrize(("options", "replaced"), [({"dry_run": True}, 1), ({"modalities": ["document"]}, 0)])
def test_a_dry_run_or_a_sound_file_writes_nothing(history, options, replaced):
    before = history.stat()
    done = repair_file(history, [], **options)
    assert (done.replaced, done.backup) == (replaced, None)
    assert (history.stat().st_ino, history.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert list(history.parent.iterdir()) == [history]


def test_a_backup_is_as_private_as_the_original_and_overwrites_nothing(project, history):
    history.chmod(0o600)
    earlier = project.write("history.json.bak", "earlier")
    backup = Path(repair_file(history, []).backup)
    assert (backup.name, earlier.read_text()) == ("history.json.bak.2", "earlier")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (history, backup)} == {0o600}


def test_a_link_stays_a_link(project, history):
    link = project.root / "latest"
    link.symlink_to(history)
    repair_file(link, [])
    assert link.is_symlink()
    assert json.loads(history.read_text()) == REPAIRED


def test_a_file_that_changes_meanwhile_is_left_to_its_writer(project):
    path = project.write("live.jsonl", ROW + b"\n")

    class StillWriting(Agent):
        @classmethod
        def repair(cls, rows, modalities):
            path.write_bytes(ROW + b"\n{}\n")

    with pytest.raises(UsageError, match="changed meanwhile"):
        repair_file(path, [StillWriting])
    assert path.read_bytes() == ROW + b"\n{}\n"
    assert list(project.root.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "it is empty"),
        (b"%PDF-1.4\n\xff", "neither JSON nor JSON Lines"),
        (b"[\n" + ROW + b"\n", "neither JSON nor JSON Lines"),
        (b'{"name": "package"}', "no list of messages"),
        (b"[1, 2]", "no list of messages"),
        (b"null", "no list of messages"),
        (b"\xff\xfe[\x00]", "neither JSON"),
        (b"[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_conversation_is_refused_with_the_cause(project, content, cause):
    with pytest.raises(UsageError, match=f"cannot repair .*odd.json: .*{cause}"):
        repair_file(project.write("odd.json", content), [])


def test_what_cannot_be_read_is_refused_with_the_cause(project, history, monkeypatch):
    os.mkfifo("pipe")
    monkeypatch.setattr(repair, "MAX_BYTES", 10)
    causes = {"pipe": "not a regular file", ".": "not a regular file", "gone": "No such file", history: "larger than"}
    for path, cause in causes.items():
        with pytest.raises(UsageError, match=cause):
            repair_file(Path(path), [])


CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c1", "function": {"name": "ls", "arguments": "{}"}}],
}
WEDGED = [CALL, {"role": "assistant", "content": ""}, MESSAGES[1]]


@pytest.mark.parametrize(("only", "replaced", "fixed"), [(None, 1, 2), ("structure", 0, 2), ("images", 1, None)])
def test_structure_and_media_are_both_repaired_unless_one_is_named(project, only, replaced, fixed):
    path = project.write("history.json", json.dumps(WEDGED))
    done = prespawn.repair(path, only=only)
    assert (done.replaced, done.fixed) == (replaced, fixed)
    assert ("PIXELS" in path.read_text(), "no result" in path.read_text()) == (not replaced, bool(fixed))


def test_the_command_says_what_it_fixed_and_then_finds_nothing_to_write(project):
    path = project.write("history.json", json.dumps(WEDGED))
    assert "replaced 1 file; fixed 2 faults of structure; the original is" in project.cli("repair", path).stdout
    again = project.cli("repair", path, "--only", "structure", "--format", "json").json
    assert (again["fixed"], again["backup"]) == (0, None)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_lines_that_need_no_repair_keep_their_bytes_between_those_added_and_removed(project, ending):
    prompt, call = '{"role":  "user", "content": "Grüße"}', json.dumps(CALL, indent=None)
    path = project.write("history.jsonl", f'{{"role": "user", "content": ""}}\n{prompt}\n{call}{ending}')
    assert prespawn.repair(path).fixed == 2
    *kept, added = path.read_text().splitlines()
    assert (kept, json.loads(added)["tool_call_id"]) == ([prompt, call], "c1")


def test_a_request_that_goes_on_from_a_stored_response_may_answer_its_calls(project):
    request = {"input": [{"type": "function_call_output", "call_id": "c1", "output": "ok"}]}
    assert prespawn.repair(project.write("a.json", json.dumps(request))).fixed == 1
    assert prespawn.repair(project.write("b.json", json.dumps(request | {"previous_response_id": "r"}))).fixed == 0


def test_the_providers_error_tells_of_faults_that_do_not_show(project):
    items = [MESSAGES[0], {"type": "reasoning", "encrypted_content": "sealed"}]
    path = project.write("history.json", json.dumps(items))
    assert prespawn.repair(path).fixed == 0
    with pytest.raises(UsageError, match="names no fault"):
        prespawn.repair(path, error="bad temperature")
    assert project.cli("repair", path, "--error", "invalid_encrypted_content").returncode == 0
    assert json.loads(path.read_text()) == items[:1]


def test_an_adapter_that_knows_only_media_leaves_the_structure_unchecked(project):
    path = project.write("log.jsonl", '{"notebook": 1}\n{"scrap": 1}\n')
    assert repair_file(path, [Notebook], structure=True).fixed is None


@pytest.mark.parametrize(
    ("error", "command"),
    [
        ("messages: text content blocks must be non-empty", "prespawn repair TRANSCRIPT --only structure"),
        ("Invalid `signature` in `thinking` block", "--only structure --error '"),
        ("temperature: must be at most 1", None),
    ],
)
def test_an_error_that_names_a_fault_keeps_its_class_and_its_hint_names_the_command(error, command):
    failure = prespawn.classify_error(400, {"error": {"message": error}})
    assert failure.failure_class == "api-error-4xx-other"
    assert command in failure.hint if command else "repair" not in failure.hint
