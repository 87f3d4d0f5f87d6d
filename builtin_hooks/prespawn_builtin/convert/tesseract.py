"""The `tesseract` program: running it within a share of CPU time, and choosing among its languages."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence

from prespawn_builtin.inputs.faults import Fault, cause

_INSTALL = "apt-get install tesseract-ocr (on macOS: brew install tesseract)"
_PR_SET_PDEATHSIG = 1
_SECONDS_TO_LIST = 10

MOST_LANGUAGES = 4  # at one time, since each adds to the time and to the mistakes
# The languages of each script as tesseract names it, with the most used first. Any other language is taken to be in
# Latin letters. tesseract cannot tell Chinese from Japanese by a few lines.
_IDEOGRAPHS = "chi_sim jpn chi_tra"
_BY_SCRIPT = {
    "Arabic": "ara fas urd pus snd uig",
    "Bengali": "ben asm",
    "Cyrillic": "rus ukr bul srp kaz bel mkd mon kir tgk tat",
    "Devanagari": "hin mar nep san",
    "Greek": "ell grc",
    "Han": _IDEOGRAPHS,
    "Hangul": "kor",
    "Hebrew": "heb yid",
    "Japanese": _IDEOGRAPHS,
    "Kannada": "kan",
    "Katakana": "jpn",
    "Korean": "kor",
    "Malayalam": "mal",
    "Tamil": "tam",
    "Telugu": "tel",
    "Thai": "tha",
}
_MOST_USED_LATIN = ("spa", "fra", "deu", "por", "ita", "nld", "pol", "tur", "vie")
_NO_LANGUAGES = ("osd", "equ", "snum")


class OutOfTime(Exception):
    pass


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def check_for_tesseract() -> None:
    if not has_tesseract():
        raise Fault("check-crashed", "OCR needs the program tesseract, which is not on PATH", _INSTALL)


def installed_languages() -> list[str]:
    """This is also asked outside the workers, where nothing else would end a program that hangs."""
    command = ["tesseract", "--list-langs"]
    listing = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=_environment(), timeout=_SECONDS_TO_LIST
    )
    return [name for name in listing.stdout.decode(errors="replace").splitlines()[1:] if name not in _NO_LANGUAGES]


def languages_for(script: str | None, installed: list[str]) -> list[str]:
    """English, and the installed languages that are written in this script, or tesseract's one model for all those."""
    if script in _BY_SCRIPT:
        wanted = _BY_SCRIPT[script].split()
    else:
        others = " ".join(_BY_SCRIPT.values()).split()
        wanted = [name for name in (*_MOST_USED_LATIN, *installed) if name.islower() and name not in others]
    own = [name for name in dict.fromkeys(wanted) if name in installed and name != "eng"]
    models = [name for name in installed if name.removeprefix("script/") == (script or "Latin")]
    if models and not 0 < len(own) < MOST_LANGUAGES:
        return models[:1]
    english = ["eng"] if "eng" in installed else []
    return own[: MOST_LANGUAGES - len(english)] + english or installed[:MOST_LANGUAGES]


def _environment() -> dict[str, str]:
    """None of the variables that may hold passwords."""
    env = {name: os.environ[name] for name in ("PATH", "TESSDATA_PREFIX", "LD_LIBRARY_PATH") if name in os.environ}
    return env | {"OMP_THREAD_LIMIT": "1"}  # its threads only compete with the other workers


def run(arguments: Sequence[str], seconds: float, stdin: bytes, *, may_fail: bool = False) -> str:
    """Only for a worker, whose cap on memory it inherits."""
    command = ["tesseract", *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=_environment(), preexec_fn=lambda: _limit(seconds)
    )
    if done.returncode == -signal.SIGPROF:
        raise OutOfTime
    if done.returncode and not may_fail:
        complaint = cause(done.stderr.decode(errors="replace") or f"exit code {done.returncode}")
        raise Fault("check-crashed", f"tesseract failed: {complaint}", _INSTALL)
    return done.stdout.decode(errors="replace")


def _limit(seconds: float) -> None:
    """It is ended after so much CPU time, and on Linux also with the worker."""
    signal.setitimer(signal.ITIMER_PROF, max(seconds, 0.01))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
