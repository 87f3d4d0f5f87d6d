import json
import os
import random
import subprocess
import sys

import pytest

import prespawn
from prespawn.core.secrets import as_evidence
from tests.scripting import gets, result, uses

ERROR = json.dumps(result("API Error: 400 Could not process PDF", 400)) + "\n"
CALL = json.dumps(uses("Read", "1", file_path="a.pdf")[1]) + "\n"
NOISE = json.dumps({"type": "system", "subtype": "status", "duration_ms": 429}) + "\n"


def class_of(project, content, exit_code=1):
    return prespawn.classify(project.write("stream", content), exit_code).failure_class


@pytest.mark.parametrize(
    "content",
    [
        ERROR.encode("utf-8-sig"),
        (CALL + ERROR).replace("\n", "\r\n").encode(),
        ERROR.strip(),
        ERROR + NOISE * 5000,
        ERROR + CALL[:40],
        ERROR.encode().replace(b"PDF", b"PDF \xff\xfe") + b'{"type": "user", "x": "\xc3',
        f"[{CALL.strip()}, {ERROR.strip()}]",
        "warning: something on stderr\n\n" + CALL + "[" * 100_000 + '"result"]\n' + ERROR,
    ],
    ids=range(8),
)
def test_the_error_is_found_in_an_untidy_stream(project, content):
    assert class_of(project, content) == "api-error-400-document"


def test_a_huge_line_is_read_in_little_memory(project):
    project.write("stream", CALL + json.dumps(gets("1", "x" * 50_000_000)[1]) + "\n" + ERROR)
    peak = "tracemalloc.get_traced_memory()[1]"
    code = (
        f"import prespawn, tracemalloc; tracemalloc.start(); print(prespawn.classify('stream', 1).refused_file, {peak})"
    )
    name, peak = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert name == "a.pdf" and int(peak) < 30_000_000


def test_the_last_of_two_streams_in_one_file_decides(project):
    assert class_of(project, ERROR + CALL + json.dumps(result()), 0) is None


def test_a_missing_or_empty_stream_after_a_failure_is_the_wrappers_fault(project):
    assert prespawn.classify("gone", 1).failure_class == class_of(project, "\n") == "wrapper-internal"
    assert prespawn.classify("gone", 0).failure_class is None
    assert class_of(project, "", 124) == "agent-hard-timeout"


def test_a_pipe_is_read_and_a_folder_refused(project):
    assert (
        project.cli("classify", "--raw-stream", "-", "--exit-code", 1, stdin=ERROR).stdout == "api-error-400-document\n"
    )
    os.mkfifo("unwritten")
    assert prespawn.classify("unwritten", 1).failure_class == "wrapper-internal"
    assert project.cli("classify", "--raw-stream", ".", "--exit-code", 1).returncode == 2


def test_a_success_prints_none_and_records_nothing_without_an_id(project):
    flags = ("classify", "--raw-stream", project.write("stream", json.dumps(result())), "--exit-code", 0)
    assert project.cli(*flags).stdout == "none\n"
    fields = dict.fromkeys(("failure_class", "next_action", "retry_after", "evidence", "hint"))
    assert project.cli(*flags, "--format", "json").json.items() >= {"schema": 1, **fields}.items()
    assert not os.path.exists(os.environ["PRESPAWN_STATE_DIR"])


def test_with_an_id_the_attempt_is_recorded_and_the_post_run_hook_called(project):
    project.write(".prespawn/hooks/post-run", "#!/bin/sh\ncat > got.json", executable=True)
    prespawn.classify(project.write("stream", ERROR), 1, id="never-checked")
    record = json.loads((project.root / "got.json").read_text())
    assert (record["task"], record["status"], record["cost_usd"]) == ("never-checked", "failed", 0.25)
    with open(record["attempts"][0]["raw_stream"]) as kept:
        assert kept.read() == ERROR


def test_any_damage_to_a_stream_still_gives_a_class(project):
    chance = random.Random(8)
    for _ in range(150):
        data = bytearray((CALL + json.dumps(gets("1", "ok")[1]) + "\n" + ERROR).encode())
        for _ in range(chance.randint(1, 8)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 12)] = chance.choice([b"", b"\n", b"null", b'"', b"[]", b"\xff", b"\0"])
        assert class_of(project, bytes(data)) not in (None, "wrapper-internal")


@pytest.mark.parametrize(
    "text",
    [
        "Incorrect API key provided: sk-proj-S3CRET0123456789abcdef",
        "Authorization: Bearer S3CRET.abc.def",
        '{\\"x-api-key\\": \\"S3CRET0123\\"}',
        "GET https://host/v1/models?key=S3CRET&alt=sse",
        "https://user:S3CRET@host/v1",
        "AIzaS3CRET0123456789abcdefghijklmnop",
        "x " * 295 + "sk-S3CRET0123456789abcdef",
    ],
)
def test_secrets_are_masked(text):
    assert "S3C" not in as_evidence(text)


@pytest.mark.parametrize(
    "text", ["OAuth token: expired", "max_tokens: 128001 > 64000", "Missing bearer authentication"]
)
def test_ordinary_words_are_not_masked(text):
    assert as_evidence(text) == text


def test_gemini_clis_exit_code_gives_the_status_that_its_stream_lacks(project):
    stream = project.write("stream", '{"type": "result", "status": "error", "error": {"message": "no comment"}}\n')
    assert prespawn.classify(stream, 401 % 256).failure_class == "api-error-auth"
