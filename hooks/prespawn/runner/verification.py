"""Judging a finished run by the task's own test and score commands."""

import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from prespawn.core.failures import Failure
from prespawn.core.records import Verification
from prespawn.core.task import Task
from prespawn.files.folders import files_below
from prespawn.files.globs import Globs
from prespawn.process.interruptions import Interruptions
from prespawn.process.spawning import Ran, Spawner
from prespawn.state.streams import KeptStream

# Only a line of its own counts: a number within other words is too often a count, and "max score" is not the score.
_NUMBER = r"(-?\d+(?:\.\d+)?)\s*(?:%|/\s*100)?"
_LABELLED = rf"(?i)(?:(?:final|total|overall) )?score\s*[:=]?\s*{_NUMBER}"
_NONE_COLLECTED = 5  # pytest's exit code
_SKIPPED = 'no tests were found; to run test_command anyway, set verify.test_globs to files that exist, such as ["*"]'


class Verifier:
    """Make it before the agent starts, so that it knows whether there were tests."""

    def __init__(self, task: Task) -> None:
        self._folder, self._settings = task.started_in or task.workdir, task.verify
        self.is_wanted = bool(task.verify.test_command or task.verify.score_command)
        self._had_tests = self.is_wanted and self._has_tests()

    def verify(self, shell: Callable[[str], Ran]) -> tuple[Verification, Failure | None]:
        result, failure = self._test(shell)
        if failure or not self._settings.score_command:
            return result, failure
        return self._score(shell(self._settings.score_command), result)

    def _has_tests(self) -> bool:
        return has_tests(self._folder, self._settings.test_globs)

    def _test(self, shell: Callable[[str], Ran]) -> tuple[Verification, Failure | None]:
        if self._had_tests and not self._has_tests():
            return _tests_failed("the tests that were there before the run are all gone")
        if not self._settings.test_command:
            return Verification(), None
        ran = None if self._has_nothing_to_run(self._settings.test_command) else shell(self._settings.test_command)
        if ran and not (ran.ending.exit_code == _NONE_COLLECTED and "no tests ran" in ran.stdout):
            fault = _fault("test_command", ran)
            return _tests_failed(fault) if fault else (Verification(tests="passed"), None)
        if self._settings.when_no_tests == "skip":
            return Verification(tests="skipped", detail=_SKIPPED), None
        return _tests_failed("no tests were found, and verify.when_no_tests is fail")

    def _has_nothing_to_run(self, command: str) -> bool:
        """Only the task's own `test_globs`, or the layout of a known runner, can tell that."""
        globs, layout = self._settings.test_globs, _layout_of(command, self._folder)
        return bool(globs or layout) and not has_tests(self._folder, globs, layout or ())

    def _score(self, ran: Ran, result: Verification) -> tuple[Verification, Failure | None]:
        passing, retrying = self._settings.pass_score, self._settings.min_retry_score
        result = replace(result, pass_score=passing, min_retry_score=retrying)
        fault = _fault("score_command", ran)
        if fault:
            return result, Failure("verify-failed", fault)
        score = _score_in(ran.stdout)
        if score is None or not 0 <= score <= 100:
            return result, Failure("verify-failed", "score_command printed no line with a score from 0 to 100")
        result = replace(result, score=score)
        if score >= passing:
            return result, None
        evidence = f"the score is {score:g}; pass_score is {passing:g} and min_retry_score is {retrying:g}"
        if score >= retrying:
            return result, Failure("verify-failed", evidence, "retry", "The work came close to passing: retry.")
        return result, Failure("verify-failed", evidence)


@contextmanager
def quiet_spawner(task: Task, stream: KeptStream, cancel: threading.Event | None = None) -> Iterator[Spawner]:
    """For a caller whose output and signals are its own. What the commands print is added to `stream`."""
    interruptions = Interruptions(interactive=False, cancel=cancel)  # never entered, so it sets no handler
    with tempfile.TemporaryDirectory(prefix="prespawn-") as folder, tempfile.TemporaryFile() as output:
        try:
            yield Spawner(task, interruptions, Path(folder), (output.fileno(), output.fileno()))
        finally:
            output.seek(0)
            for line in output:
                stream.add(line)
            stream.complete()


def _tests_failed(evidence: str) -> tuple[Verification, Failure]:
    return Verification(tests="failed", detail=evidence), Failure("verify-failed", evidence)


def _score_in(stdout: str) -> float | None:
    """The last that is called a score, else the last bare number."""
    lines = [_as_plain_line(text) for text in (*stdout.splitlines(), stdout)]  # the whole, for JSON over several lines
    for pattern in (_LABELLED, _NUMBER):
        for line in reversed(lines):
            found = re.fullmatch(pattern, line)
            if found:
                return float(found[1])
    return None


def _as_plain_line(text: str) -> str:
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return f"score: {json.loads(text.strip())['score']}"
    return text.strip()


def _fault(key: str, ran: Ran) -> str | None:
    """What went wrong with the command that the task gives under `key`, if anything did."""
    if ran.ending.timed_out:
        return f"{key} was still running when the task's timeout ended it"
    if ran.ending.exit_code == 0:
        return None
    last = ran.stdout.strip().rpartition("\n")[2]
    cause = ran.ending.fault or f"exited with code {ran.ending.exit_code}"
    return f"{key} {cause}: {last}" if last else f"{key} {cause}"


_SCRIPTS = ("js", "jsx", "ts", "tsx", "mjs", "cjs", "mts", "cts")
# By the command that starts a runner: the files in which it finds tests.
_LAYOUTS = {
    r"py\.?test|unittest": ("test*.py", "*_test.py"),
    r"jest|vitest|mocha|node --test": (
        *(f"{name}.{ending}" for ending in _SCRIPTS for name in ("*[._-]test", "*.spec", "/test", "test-*")),
        *(f"**/{folder}/**/*.{ending}" for ending in _SCRIPTS for folder in ("test", "tests", "__tests__")),
    ),
    r"go test": ("*_test.go",),
    r"cargo (?:test|nextest)": ("**/tests/**/*.rs",),
    r"(?:mvn|gradle)w? test": ("**/src/test/**/*", "*Test.java", "*Tests.java"),
    r"rspec": ("*_spec.rb", "*_test.rb"),
    r"phpunit": ("*Test.php",),
    r"dotnet test": ("*Test.cs", "*Tests.cs"),
    r"mix test": ("*_test.exs",),
    r"bats": ("*.bats",),
}
_USUAL = tuple(glob for globs in _LAYOUTS.values() for glob in globs)
_LAUNCHERS = (
    r"(?:(?:\w+=\S*|(?:uv|poetry|pipenv|pdm) run|uvx|npx|pnpm|yarn|bundle exec|\S*python[\d.]*(?: -m)) )*(?:\S*/)?"
)
_INLINE_RUST_TESTS = (b"#[test]", b"#[cfg(test)]", b"::test]", b"/// ```")
# Options, and words in a runner's settings, that have it look elsewhere.
_OTHER_PLACES = r"-[cop]$|--(?:doctest|pattern|pyargs|config|test|spec|include|root|project|manifest)"
_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "package.json")
_SETTINGS_OF_THEIR_OWN = ("jest.config.*", "vitest.config.*", ".mocharc*")
_OTHER_LAYOUT = (b"python_files", b"doctest", b"testMatch", b"testRegex")


def _layout_of(command: str, folder: Path) -> Sequence[str] | None:
    """Where the command's runner looks for tests. None if it is no known runner, may look elsewhere, or does more."""
    if re.search(r"[;&|\n]", command.strip()) or any(_leads_elsewhere(word, folder) for word in command.split()[1:]):
        return None
    if any(_holds(folder / name, _OTHER_LAYOUT) for name in _SETTINGS):
        return None
    if any(path for pattern in _SETTINGS_OF_THEIR_OWN for path in folder.glob(pattern)):
        return None
    runners = (runner for runner in _LAYOUTS if re.match(rf"{_LAUNCHERS}(?:{runner})(?!\S)", command.strip()))
    return next(map(_LAYOUTS.get, runners), None)


def _leads_elsewhere(word: str, folder: Path) -> bool:
    """Whether an argument is such an option, or names a file, a folder or a Python module that exists."""
    name = word.strip("'\"").partition("::")[0]
    places = (name, f"{name.replace('.', '/').lstrip('/')}.py")
    return bool(re.match(_OTHER_PLACES, word)) or any(os.path.exists(folder / place) for place in places)


def has_tests(folder: Path, globs: Sequence[str], layout: Sequence[str] = _USUAL) -> bool:
    """By the task's own `globs` if it has any, else by the layout."""
    tests = Globs(globs or layout, [folder], names_at_any_depth=True)
    takes_rust = not globs and any(glob.endswith(".rs") for glob in layout)
    return any(
        tests.matches(path) or (takes_rust and path.endswith(".rs") and _holds(Path(path), _INLINE_RUST_TESTS))
        for path in files_below(str(folder), lambda _: True, gitignore=not globs)
    )


def _holds(path: Path, marks: Sequence[bytes]) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):
            source = path.read_bytes()
            return any(mark in source for mark in marks)
    return False
