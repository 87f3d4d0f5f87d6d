"""Where a project begins, and where its state and the user's cache are kept."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from prespawn.state.host import Host

LEDGER_FILE = "ledger.sqlite"
PROJECT_FILES = ("prespawn.yaml", "prespawn.yml")
SHARED_CACHE = "~/.cache/prespawn"  # for settings that a team shares, which can name only one place for all systems

Place = str | os.PathLike[str] | None


def folders_with(start: Path, *names: str, anyones: bool = False) -> list[Path]:
    """The folders from `start` upward that hold one of `names`. Unless `anyones` is set, it must be trusted."""
    found = []
    for folder in _upward(start):
        paths = filter(os.path.lexists, (f"{folder}/{name}" for name in names))
        if any(anyones or is_trusted(path, start) for path in paths):
            found.append(Path(folder))
    return found


def _upward(start: Path) -> Iterator[str]:
    """As text, since a hook does this several times for each tool call."""
    folder = str(start)
    while folder != os.path.dirname(folder):
        yield folder
        folder = os.path.dirname(folder)
    yield folder


def nearest(start: Path, *names: str) -> Path | None:
    folders = folders_with(start, *names)
    return folders[0] if folders else None


def is_trusted(path: str | Path, start: Path) -> bool:
    """Whether a file that was found from the folder `start` may name code to run. A stranger's above it may not.

    The owner of `start` or of its repository is no stranger, since CI often runs as root in another user's checkout.
    """
    owners = {os.geteuid(), 0}
    if os.lstat(path).st_uid in owners:
        return True
    owners |= {os.stat(folder).st_uid for folder in (start, repository_of(start)) if folder and folder.exists()}
    folder = os.stat(os.path.dirname(path))
    return os.lstat(path).st_uid in owners or (folder.st_uid in owners and not folder.st_mode & stat.S_IWOTH)


def repository_of(start: Path) -> Path | None:
    """As to git, an empty `.git` is no repository, and nor is one that a stranger has put in a shared folder."""
    for folder in _upward(start):
        git = f"{folder}/.git"
        if os.path.isfile(git) or os.path.lexists(f"{git}/HEAD"):
            status = os.stat(folder)
            if not status.st_mode & stat.S_IWOTH or os.lstat(git).st_uid in (os.geteuid(), 0, status.st_uid):
                return Path(folder)
    return None


def project_root(start: Path) -> Path:
    return nearest(start, *PROJECT_FILES) or repository_of(start) or nearest(start, ".prespawn/hooks") or start


def repository_root(start: Path) -> Path:
    """Where CI counts its paths from."""
    return repository_of(start) or project_root(start)


def state_folder(given: Place = None, host: Host | None = None) -> Path:
    host = host or Host.this_process()
    chosen = given or host.env.get("PRESPAWN_STATE_DIR")
    if chosen:
        return _chosen_folder(chosen, host)
    in_tree = (nearest(host.folder, *PROJECT_FILES, ".prespawn") or host.folder) / ".prespawn" / "state"
    common = _git_common_folder(host.folder)
    if common is None:
        return in_tree
    # A project that was put under git after its first runs keeps its ledger.
    is_older = in_tree.is_relative_to(repository_root(host.folder)) and os.path.exists(in_tree / LEDGER_FILE)
    return in_tree if is_older and not os.path.exists(common / "prespawn" / LEDGER_FILE) else common / "prespawn"


def make_state_folder(folder: Path) -> None:
    """Keep what prespawn writes there out of git. The folder may be one that the user has other files in."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError), open(folder / ".gitignore", "x", opener=partial(os.open, mode=0o600)) as file:
        file.write(f"/.gitignore\n/{LEDGER_FILE}*\n/running/\n/streams/*.out\n/streams/*.err\n")


def cache_folder(given: Place = None, host: Host | None = None) -> Path:
    host = host or Host.this_process()
    chosen = given or host.env.get("PRESPAWN_CACHE_DIR")
    if chosen:
        return _chosen_folder(chosen, host)
    from platformdirs import user_cache_path

    try:
        return user_cache_path("prespawn")
    except RuntimeError:  # this user has no home folder, so do without a cache
        return Path(os.devnull, "prespawn")


def project_caches(given: Place = None) -> list[Path]:
    """The caches that `install --portable` has given to projects, with the same `--cache-dir` or with none."""
    return list(cache_folder(given or SHARED_CACHE).glob("projects/" + "[0-9a-f]" * 12))


def _chosen_folder(chosen: str | os.PathLike[str], host: Host) -> Path:
    """No shell expands the `~` in an installed hook's arguments."""
    return host.absolute(os.path.expanduser(chosen))


def _git_common_folder(start: Path) -> Path | None:
    """What `git rev-parse --git-common-dir` says, without a process or the need for git."""
    top = repository_of(start)
    if top is None:
        return None
    folder = top / ".git"
    if folder.is_file():  # a worktree or a submodule
        folder = top / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
    if (folder / "commondir").is_file():
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return folder.resolve() if folder.is_dir() else None
