"""Each question about a file has one answer, however it is asked."""

import io
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import prespawn
from prespawn.core.secrets import mask_secrets
from prespawn.plugins import versions
from tests.scripting import calls, run, seen

COUNTING = """
from prespawn import hookimpl

@hookimpl
def prespawn_judge_file(file):
    print(file.path.rpartition(".")[2], file=open("judged", "a"))
"""


def test_a_file_and_its_copy_are_each_judged_once_in_a_run(project):
    project.add("good.tiff")
    project.write("counting.py", COUNTING)
    keys = {"attachments": ["good.tiff"], "model": "sonnet", "convert": True, "plugins": ["counting"]}
    run(project, [calls("Read", file_path="good.tiff")] * 2, **keys)
    assert "was converted" in seen(project, "reply")[1]["reply"]
    judged = (project.root / "judged").read_text().split()
    assert judged.count("tiff") == 1 and len(judged) == len(prespawn.check("task.yaml").files[0].copies) + 1


@pytest.mark.parametrize("ignored", [["*.pdf", "!docs/keep.pdf"], ["docs", "!docs/k*.pdf"], ["docs/*", "!keep*"]])
def test_an_ignored_input_can_be_taken_back(project, ignored):
    project.add("truncated.pdf", "docs/keep.pdf")
    project.add("truncated.pdf", "docs/other.pdf")
    report = prespawn.check({"attachments": ["docs"], "ignore_inputs": ignored})
    assert [finding.path for finding in report.findings] == ["docs/keep.pdf"]


def test_a_looser_limit_never_blocks_what_was_converted(project):
    data = io.BytesIO()
    Image.frombytes("RGB", (600, 600), os.urandom(600 * 600 * 3)).save(data, "PNG")
    project.write("a.png", data.getvalue())
    limits = {"request_bytes": "300KB", "image_bytes": "5MB"}
    report = prespawn.check({"attachments": ["a.png"], "model": "sonnet", "convert": True, "limits": limits})
    assert report.status == "ready" and os.path.getsize(report.files[0].copies[0]) <= 300_000
    report = prespawn.check({"attachments": ["a.png"], "model": "sonnet", "limits": {"image_bytes": "1MB"}})
    assert report.findings[0].message.startswith("is 1.08 MB; the task allows 1 MB;")


def test_a_cached_answer_ends_with_any_code_of_its_package(project):
    for name in ("top/__init__.py", "top/hooks/__init__.py", "top/other.py"):
        project.write(name)
    before = list(versions.source_of(project.root / "top/hooks/__init__.py", {}))
    project.write("top/other.py", "CHANGED = True")
    versions._digest_of_package.cache_clear()
    assert list(versions.source_of(project.root / "top/hooks/__init__.py", {})) != before


def test_short_names_between_nuls_are_a_list(project):
    for name in "abc":
        project.add("good.pdf", name)
    assert len(project.cli("scan", "-", "--format", "json", stdin="a\0b\0c\0").json["files"]) == 3


@pytest.mark.parametrize("name", ["fw-update-notes-2024.pdf", "/c/hf_results_table-pdf-0123456789ab.txt"])
def test_a_name_that_begins_as_a_key_does_stays_whole(name):
    assert mask_secrets(f"Read {name} now") == f"Read {name} now"


def test_a_cache_that_is_deleted_in_mid_run_is_filled_again(project):
    project.add("good.docx")
    with prespawn.Guard({"id": "t"}) as guard:
        first = guard.before_tool("Read", {"file_path": "good.docx"}).reason
        shutil.rmtree(os.environ["PRESPAWN_CACHE_DIR"])
        assert guard.before_tool("Read", {"file_path": "good.docx"}).reason == first
        assert "twelve percent" in next(guard.sidecar_folder.iterdir()).read_text()


def test_a_guard_that_is_cancelled_again_and_again_still_ends(project):
    program = """
import asyncio, prespawn
async def work():
    async with prespawn.Guard({"id": "t"}):
        await asyncio.sleep(60)
async def main():
    task = asyncio.create_task(work())
    await asyncio.sleep(0)
    while task.cancel():
        await asyncio.sleep(0)
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert "CancelledError" in project.cli("show", "t", "--format", "json").json["evidence"]
