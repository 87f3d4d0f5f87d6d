"""Text from pictures, by the `tesseract` program."""

import csv
import ctypes
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from PIL import Image

from prespawn_builtin.convert.encoding import on_background
from prespawn_builtin.inputs.faults import Fault, cause

OCR_MARK = "[text by OCR, which may hold mistakes]"
_INSTALL_TESSERACT = "apt-get install tesseract-ocr (on macOS: brew install tesseract)"

_SHARE_OF_TIME = 0.8  # of the worker's cap, so that the pages that were read can still be handed in
_PR_SET_PDEATHSIG = 1
_UPRIGHT, _ANY_WAY_UP = 3, 1  # tesseract's page segmentation modes
_SMALL_SIDE = 1600  # a screen's letters are half the size that tesseract reads best, so such a picture is doubled
_MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 32_000  # tesseract takes no more
# In a photo tesseract finds scraps, and is unsure of them. A short error dialog has about this many letters.
_SURE = 70
_FEWEST_LETTERS = 12
_LEAST_SURE_SHARE = 0.4
_MOST_LANGUAGES = 3  # each one adds to the time


class _SeenWord(NamedTuple):
    paragraph: tuple[str, str]
    line: str
    text: str
    confidence: float


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def check_for_tesseract() -> None:
    if not has_tesseract():
        raise Fault("check-crashed", "OCR needs the program tesseract, which is not on PATH", _INSTALL_TESSERACT)


class Ocr:
    """Reads pictures until most of `seconds` is gone."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + _SHARE_OF_TIME * seconds

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def read(self, picture: Image.Image) -> str | None:
        """The picture's text, which is empty if it has none to speak of. None if time ran out."""
        grey = _for_reading(picture)
        try:
            words = self._words(grey, segmentation=_UPRIGHT)
            if words and not _is_text(words):  # the page may lie on its side, which only the slower mode detects
                words = self._words(grey, segmentation=_ANY_WAY_UP)
        except subprocess.TimeoutExpired:
            return None
        return _laid_out(words) if _is_text(words) else ""

    def _words(self, grey: Image.Image, segmentation: int) -> list[_SeenWord]:
        data = io.BytesIO()
        grey.save(data, "PPM")
        options = ["-l", self._languages, "--psm", str(segmentation), "-c", "tessedit_create_tsv=1"]
        table = self._run("stdin", "stdout", *options, stdin=data.getvalue())
        rows = csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [
            _SeenWord((row["block_num"], row["par_num"]), row["line_num"], row["text"], float(row["conf"]))
            for row in rows
            if (row["text"] or "").strip()
        ]

    @cached_property
    def _languages(self) -> str:
        """The languages that the user has installed, or English if there are too many of them."""
        installed = [name for name in self._run("--list-langs").splitlines()[1:] if name != "osd"]
        return "+".join(installed) if 0 < len(installed) <= _MOST_LANGUAGES else "eng"

    def _run(self, *arguments: str, stdin: bytes = b"") -> str:
        """Run tesseract. It inherits the worker's cap on memory, and none of the variables that may hold passwords."""
        seconds = max(0.1, self._deadline - time.monotonic())
        env = {name: os.environ[name] for name in ("PATH", "TESSDATA_PREFIX", "LD_LIBRARY_PATH") if name in os.environ}
        done = subprocess.run(
            ["tesseract", *arguments],
            input=stdin,
            capture_output=True,
            env=env | {"OMP_THREAD_LIMIT": "1"},  # its threads only compete with the other workers
            timeout=seconds,
            preexec_fn=lambda: _end_with_the_worker(seconds),
        )
        if done.returncode:
            complaint = cause(done.stderr.decode(errors="replace") or f"exit code {done.returncode}")
            raise Fault("check-crashed", f"tesseract failed: {complaint}", _INSTALL_TESSERACT)
        return done.stdout.decode(errors="replace")


def _end_with_the_worker(seconds: float) -> None:
    """On Linux tesseract is killed with the worker. Elsewhere it ends when its share of CPU time is up."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 1, int(seconds) + 1))


def _for_reading(picture: Image.Image) -> Image.Image:
    grey = on_background(picture).convert("L")
    wanted = 2 if min(grey.size) < _SMALL_SIDE else 1
    scale = min(wanted, (_MOST_PIXELS / (grey.width * grey.height)) ** 0.5, _LONGEST_SIDE / max(grey.size))
    size = (max(1, int(grey.width * scale)), max(1, int(grey.height * scale)))
    return grey.resize(size, Image.Resampling.BICUBIC)


def _is_text(words: list[_SeenWord]) -> bool:
    sure = sum(_letters(word) for word in words if word.confidence >= _SURE and len(word.text) > 1)
    return sure >= max(_FEWEST_LETTERS, _LEAST_SURE_SHARE * sum(map(_letters, words)))


def _letters(word: _SeenWord) -> int:
    return sum(character.isalnum() for character in word.text)


def _laid_out(words: list[_SeenWord]) -> str:
    paragraphs: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for word in words:
        paragraphs[word.paragraph][word.line].append(word.text)
    return "\n\n".join("\n".join(map(" ".join, lines.values())) for lines in paragraphs.values())
