import json
import os
import re
import shlex
import stat
import sys
from pathlib import Path

import pikepdf
import pytest

import prespawn
from tests.builtin.convert import inbox

UNLOCK = {"password_env": {"*.pdf": "BANK", "*.xlsx": "BANK"}}
LOCKED = [("encrypted.pdf", "pdf-encrypted"), ("encrypted.xlsx", "office-encrypted")]


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("BANK", inbox.PASSWORD)


def everything_below(*variables):
    paths = [path for variable in variables for path in Path(os.environ[variable]).rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in paths)


def test_a_locked_pdf_gets_an_open_copy_with_no_other_switch(checked):
    task = checked({"a.pdf": inbox.fixture("encrypted.pdf")}, **UNLOCK)
    (copy,) = task.file.copies
    with pikepdf.open(copy) as opened:
        assert not opened.is_encrypted
    assert (task.report.status, stat.S_IMODE(os.stat(copy).st_mode)) == ("ready", 0o600)
    assert copy in task.read("a.pdf")
    assert task.read(copy) is None


def test_a_locked_workbook_gets_its_text_and_none_of_it_is_in_the_cache(checked):
    task = checked({"a.xlsx": inbox.fixture("encrypted.xlsx")}, **UNLOCK)
    assert "Revenue rose" in task.text
    assert task.file.sidecar in task.report.addendum
    kept = everything_below("PRESPAWN_CACHE_DIR", "PRESPAWN_STATE_DIR")
    assert b"Revenue rose" not in kept
    assert inbox.PASSWORD.encode() not in kept + everything_below("TMPDIR")


@pytest.mark.parametrize(("name", "code"), LOCKED)
def test_a_wrong_or_absent_password_blocks_even_after_the_right_one(checked, monkeypatch, name, code):
    files = {name: inbox.fixture(name)}
    assert checked(files, **UNLOCK).report.status == "ready"
    monkeypatch.setenv("BANK", "hunter2")
    task = checked(files, **UNLOCK)
    assert (task.report.status, task.codes) == ("blocked_on_input", [code])
    assert "the password is wrong" in task.messages
    assert "hunter2" not in task.messages
    monkeypatch.delenv("BANK")
    assert "BANK is not set" in checked(files, **UNLOCK).messages


def test_only_matching_files_are_converted(checked):
    task = checked(
        {"a.bmp": inbox.fixture("good.bmp"), "b.pdf": inbox.fixture("encrypted.pdf")}, password_env={"c.pdf": "BANK"}
    )
    assert sorted(task.codes) == ["input-converted", "pdf-encrypted"]


def test_the_agent_reads_the_open_text_without_the_password_and_then_it_is_gone(project):
    project.add("encrypted.xlsx")
    script = (
        "import json, os, re\n"
        "path = re.search('read its text in \"(.*?)\"', open(os.environ['PRESPAWN_ADDENDUM_FILE']).read())[1]\n"
        "json.dump([os.environ.get('BANK'), path, open(path).read()], open('seen.json', 'w'))"
    )
    record = prespawn.run(
        {"attachments": ["encrypted.xlsx"], **UNLOCK}, [sys.executable, "-c", script], interactive=False
    )
    password, path, text = json.loads(Path("seen.json").read_text())
    assert (record.status, password, "Revenue rose" in text) == ("done", None, True)
    assert not os.path.exists(path)
    assert b"Revenue rose" not in everything_below("TMPDIR")


def test_a_page_that_the_agent_draws_from_an_open_copy_stays_private(checked, project):
    task = checked({"a.pdf": inbox.fixture("encrypted.pdf")}, agent="codex exec", model="gpt-5", **UNLOCK)
    words = shlex.split(re.search("`.*?prespawn (convert .*?)`", task.report.addendum)[1])
    filled = {"FILE": task.file.copies[0], "N": "1"}
    picture = Path(project.cli(*(filled.get(word, word) for word in words)).stdout.strip())
    assert picture.parent == Path(task.file.sidecar).parent
    assert picture.read_bytes() not in everything_below("PRESPAWN_CACHE_DIR")


def test_a_guard_removes_its_open_copies(project):
    project.add("encrypted.pdf")
    with prespawn.Guard({"attachments": ["encrypted.pdf"], **UNLOCK}) as guard:
        (copy,) = guard.report.files[0].copies
        assert os.path.exists(copy)
    assert not os.path.exists(copy)


def test_prune_removes_what_a_check_left_whatever_its_age(project):
    project.add("encrypted.pdf")
    (copy,) = prespawn.check({"attachments": ["encrypted.pdf"], **UNLOCK}).files[0].copies
    assert os.path.exists(copy)
    assert project.cli("prune").returncode == 0
    assert not os.path.exists(copy)


def test_a_password_in_place_of_a_variable_is_refused_and_not_shown(project):
    with pytest.raises(prespawn.UsageError, match="name of the environment variable") as refusal:
        prespawn.check({"attachments": ["a.pdf"], "password_env": {"*.pdf": "hunter 2!"}})
    assert "hunter" not in str(refusal.value)
    with pytest.raises(prespawn.UsageError, match="name of the environment variable") as refusal:
        prespawn.convert("a.pdf", password_env="hunter 2!")
    assert "hunter" not in str(refusal.value)


def test_a_denial_under_a_read_rule_says_that_the_password_is_wrong(checked, monkeypatch):
    monkeypatch.setenv("BANK", "hunter2")
    task = checked({"a.pdf": inbox.fixture("encrypted.pdf")}, forbid_tool_on_extension=[".pdf"], **UNLOCK)
    assert "the password is wrong" in task.read("a.pdf")
