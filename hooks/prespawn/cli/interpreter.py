"""The Python that a hook or a script may name, which must still be there next month."""

import sys
from pathlib import Path

from prespawn.core.errors import UsageError


def lasting_interpreter() -> str:
    """This process's own, unless it is one that `uvx` or `pipx run` has made, and will remove."""
    cache = _cache_around(Path(sys.prefix))
    if cache:
        raise UsageError(
            f"this prespawn runs from the cache {cache}, and what calls it there would fail once that is pruned; "
            "install it with `uv tool install .` or `pipx install .` in its clone, and run this command again"
        )
    return sys.executable


def _cache_around(environment: Path) -> Path | None:
    """uv and pipx mark their caches with a tag. They tag each virtual environment too, so its own does not count."""
    return next((folder for folder in environment.resolve().parents if (folder / "CACHEDIR.TAG").exists()), None)
