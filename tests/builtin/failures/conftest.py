import pytest

from prespawn import Outcome
from prespawn_builtin.failures.runs import classify_run


@pytest.fixture
def classify(tmp_path):
    """Classify a run that printed `streams`: its stdout, then any stderr."""

    def classify(*streams, exit_code=1, signatures=(), **outcome):
        paths = tuple(tmp_path / f"stream{n}" for n in range(len(streams)))
        for path, content in zip(paths, streams, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return classify_run(Outcome(exit_code=exit_code, streams=paths, **outcome), signatures)

    return classify
