"""Classifying one error of an API, for an agent loop in this process."""

from collections.abc import Collection
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from prespawn.core.failures import Failure, Outcome
from prespawn.core.task import Task
from prespawn.diagnosis.exceptions import error_of
from prespawn.diagnosis.failure import ask_classifiers, presentable
from prespawn.preflight.session import Session, open_session

_OPEN = ExitStack()


def classify_error(status: int | None, body: object, *, media: Collection[str] = ()) -> Failure | None:
    """Classify one error from a model's API. None when it is no error at all.

    `body` is the response as text, bytes or parsed JSON, or the SDK's exception. `media` says what the request held
    ("image", "pdf"), because some providers refuse an image without using the word.
    """
    outcome = Outcome(exit_code=1, errors=(error_of(status, body),), media=frozenset(media))
    failure = ask_classifiers(_installed_plugins(), outcome)
    return presentable(failure) if failure and failure.failure_class != "agent-exit-nonzero" else None


@cache
def _installed_plugins() -> Session:
    """It stays open, since it holds nothing until a file is looked at."""
    return _OPEN.enter_context(open_session(Task(id="", root=Path.cwd(), workdir=Path.cwd()), "check", {}))
