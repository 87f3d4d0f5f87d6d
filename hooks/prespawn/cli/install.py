"""Add `prespawn hook` to this project's settings for an agent, so that the rules hold without `prespawn run`."""

import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from prespawn.cli.exit_codes import Exit
from prespawn.cli.interpreter import lasting_interpreter
from prespawn.cli.options import options_of
from prespawn.core.errors import UsageError
from prespawn.plugins.agent import Agent
from prespawn.preflight.launch import adapter_named
from prespawn.preflight.session import Session, open_session
from prespawn.report.terminal import write
from prespawn.state.places import SHARED_CACHE
from prespawn.task.load import load_task

EXAMPLE = "prespawn install claude"

_QUICK_START = Path(__file__).parents[1] / "bin" / "prespawn"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--task", metavar="TASK.yaml", help="the policy to enforce (default: prespawn.yaml)")
    parser.add_argument(
        "--portable", action="store_true", help="call `prespawn` from PATH, for settings that a team shares"
    )
    parser.add_argument("--no-resident", action="store_true", help="decide in a new process each time, and keep none")


def execute(arguments: Namespace) -> int:
    load_task(arguments.task, {})  # a broken policy would deny every call
    with open_session(load_task(None, {}), "hook", options_of(arguments)) as session:
        root, adapter = session.task.root, adapter_named(session.plugins, arguments.agent)
        places = _places(arguments, session)
        sidecars = session.derived.folders.readable
        if arguments.portable:
            # A checkout's own folder is named after its path, so the agent may read all of this project's.
            base = Path(places.get("--cache-dir", SHARED_CACHE)).expanduser()
            cache = base / "projects" / _project_id(adapter, root)
            places["--cache-dir"], sidecars = str(cache), cache / "sidecars"
            places = {flag: _as_shared(Path(path), root) for flag, path in places.items()}
        hook = [*_program(arguments), "hook", arguments.agent]
        if not arguments.no_resident:
            hook.append("--resident")
        if arguments.task:
            hook += ["--task", _task_path(arguments, root)]
        for flag, path in places.items():
            hook += [flag, path]
        write(adapter.install(root, hook, sidecars).splitlines())
    return Exit.OK


def _program(arguments: Namespace) -> list[str]:
    """A full path by default, because most agents let a call through when its hook's command is not found."""
    python = lasting_interpreter()  # from a cache, `prespawn` will not be on PATH either
    if arguments.portable:
        return ["prespawn"]
    if arguments.no_resident:
        return [python, "-P", "-m", "prespawn"]
    return [python, "-P", "-S", str(_QUICK_START)]


def _places(arguments: Namespace, session: Session) -> dict[str, str]:
    """The folders that the user has chosen, by their flags."""
    places = {}
    if arguments.cache_dir:
        places["--cache-dir"] = str(session.cache_dir)
    if arguments.state_dir:
        places["--state-dir"] = str(session.ledger.folder)
    return places


def _task_path(arguments: Namespace, root: Path) -> str:
    path: str = os.path.abspath(arguments.task).removeprefix(os.path.join(root, ""))
    if arguments.portable and os.path.isabs(path):
        raise UsageError(f"--portable needs a --task that is in each checkout, and {path} is outside {root}")
    return path


def _project_id(adapter: type[Agent], root: Path) -> str:
    """The one in the settings, so that a teammate who installs again changes nothing."""
    found = re.search(r"/projects/([0-9a-f]{12})\b", adapter.installed_hook(root) or "")
    return found[1] if found else os.urandom(6).hex()


def _as_shared(path: Path, root: Path) -> str:
    """The path as it reads in anyone's checkout and home."""
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home())}"
    return str(path)
