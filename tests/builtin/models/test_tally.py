"""Limits on a whole request, as reads and tools' results pile up in a conversation."""

import pytest

from prespawn import Guard
from tests.builtin.convert import inbox

READ = ("read_file", {"path": "good.png"})


@pytest.fixture
def image(project):
    return project.add("good.png").read_bytes()


def test_reads_and_screenshots_count_once_each_against_the_tasks_limit(project, image):
    project.add("good.pdf")
    with Guard({"limits": {"image_count": 2}}) as guard:
        assert not guard.before_tool(*READ).denied
        assert guard.after_tool(*READ, image).output is image
        assert guard.after_tool("shoot", {}, image).output is image
        assert "holds 3 images, and the task allows 2" in guard.before_tool(*READ).reason
        assert "request-too-large" in guard.after_tool("shoot", {}, image).output
        assert not guard.before_tool("read_file", {"path": "good.pdf"}).denied
        assert not guard.before_tool(*READ, actor="helper").denied


def test_a_read_that_was_denied_or_failed_does_not_count(project, image):
    project.add("truncated.png")
    with Guard({"limits": {"image_count": 1}}) as guard:
        assert guard.before_tool("read_file", {"path": "truncated.png"}).denied
        assert not guard.before_tool(*READ).denied
        guard.after_tool(*READ, "permission denied", failed=True)
        assert [guard.before_tool(*READ).denied for _ in range(2)] == [False, True]


def test_bytes_add_up_too(image):
    with Guard({"limits": {"request_bytes": len(image) * 2}}) as guard:
        assert [guard.before_tool(*READ).denied for _ in range(3)] == [False, False, True]


def test_the_providers_total_warns_once(image):
    with Guard({"loop_guard": {"threshold": 0}}, model="mistral-medium-latest") as guard:
        decisions = [(guard.before_tool(*READ), guard.after_tool(*READ, "seen")) for _ in range(12)]
    assert not any(before.denied for before, _ in decisions)
    assert [number for number, (_, after) in enumerate(decisions, 1) if after.warning] == [9]


def test_a_pdf_counts_by_the_pages_that_are_read(project):
    project.write("a.pdf", inbox.long_pdf(30))
    with Guard({"limits": {"request_pages": 40, "pdf_pages": 40}, "loop_guard": {"threshold": 0}}) as guard:
        reads = [
            guard.before_tool("Read", {"file_path": "a.pdf", "pages": pages}) for pages in ("1-20", "3", "21-", "1-10")
        ]
    assert [read.denied for read in reads] == [False, False, False, True]
    assert "holds 41 pages" in reads[-1].reason
