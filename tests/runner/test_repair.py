import json
import os
import stat
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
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
        (b"\xff\xfe[\x00]", "truncated data"),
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
