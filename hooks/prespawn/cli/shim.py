"""Write an executable with a client's name that runs it under prespawn, for a host that starts the client itself."""

import os
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from prespawn.cli.exit_codes import Exit
from prespawn.cli.interpreter import lasting_interpreter
from prespawn.core.errors import UsageError
from prespawn.plugins.calling import Plugins
from prespawn.preflight.launch import adapter_named
from prespawn.report.terminal import write
from prespawn.state.atomic import write_atomically
from prespawn.state.shims import client_behind, shim_script

EXAMPLE = "prespawn shim claude ~/.prespawn/bin"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help="its name, or the path of its executable")
    parser.add_argument("folder", metavar="DIR", help="where the shim goes; its path is printed")


def execute(arguments: Namespace) -> int:
    _refuse_unknown(arguments.client)
    client = _real_client(arguments.client)
    shim = Path(os.path.abspath(arguments.folder), os.path.basename(arguments.client))
    if os.path.lexists(shim) and not client_behind(str(shim)):
        raise UsageError(f"{shim} exists and is no shim, so it was left as it is; choose another folder")
    run = [lasting_interpreter(), "-P", "-m", "prespawn", "run", "--no-placeholders"]
    for flag, folder in (("--state-dir", arguments.state_dir), ("--cache-dir", arguments.cache_dir)):
        if folder:
            run += [flag, os.path.abspath(folder)]
    shim.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(shim, shim_script(run, client), mode=0o777)
    write([str(shim)])
    return Exit.OK


def _refuse_unknown(client: str) -> None:
    plugins = Plugins()
    if not any(adapter.runs([client]) for adapter in plugins.agents.values()):
        adapter_named(plugins, os.path.basename(client))  # it suggests a name
        raise UsageError(f'"{client}" is not the executable of a client; use `prespawn run --agent` in a script')


def _real_client(client: str) -> str:
    """A link is kept as it is, since an update points it at the new version."""
    found = [program for folder in os.get_exec_path() if (program := shutil.which(client, path=folder))]
    if not found:
        raise UsageError(f'"{client}" is not an executable on PATH; install it, or give its path')
    real = next((program for program in found if not client_behind(program)), None)
    path = os.path.abspath(real or client_behind(found[0]) or "")
    if "\n" in path:
        raise UsageError(f"{path}: a shim cannot hold a path with a line break")
    return path
