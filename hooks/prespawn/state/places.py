"""Where a project begins, and where its state and the user's cache are kept."""

import os
from pathlib import Path

PROJECT_FILES = ("prespawn.yaml", "prespawn.yml")

Place = str | os.PathLike[str] | None


def nearest(start: Path, *names: str) -> Path | None:
    """The first folder from `start` upward that holds one of `names`."""
    folders = (start, *start.parents)
    return next((folder for folder in folders if any(os.path.lexists(folder / name) for name in names)), None)


def project_root(start: Path) -> Path:
    return nearest(start, *PROJECT_FILES) or nearest(start, ".git") or nearest(start, ".prespawn/hooks") or start


def repository_root() -> Path:
    """Where CI counts its paths from."""
    return nearest(Path.cwd(), ".git") or project_root(Path.cwd())


def state_folder(given: Place = None) -> Path:
    if chosen := given or os.environ.get("PRESPAWN_STATE_DIR"):
        return Path(os.path.abspath(chosen))
    here = Path.cwd()
    if common := _git_common_folder(here):
        return common / "prespawn"
    return (nearest(here, *PROJECT_FILES, ".prespawn") or here) / ".prespawn" / "state"


def cache_folder(given: Place = None) -> Path:
    if chosen := given or os.environ.get("PRESPAWN_CACHE_DIR"):
        return Path(os.path.abspath(chosen))
    from platformdirs import user_cache_path

    return user_cache_path("prespawn")


def _git_common_folder(start: Path) -> Path | None:
    """What `git rev-parse --git-common-dir` says, without a process or the need for git."""
    top = nearest(start, ".git")
    if top is None:
        return None
    folder = top / ".git"
    if folder.is_file():  # a worktree or a submodule
        folder = top / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
    if (folder / "commondir").is_file():
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return folder.resolve() if folder.is_dir() else None
