"""A shim: a script with a client's name, which starts that client under `prespawn run`."""

import os
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress

_MARK = "# Written by `prespawn shim` for: "
_HEAD_BYTES = 8192  # the mark's line holds a path
# Arguments that name a run's socket or its agent's folder have a gate already, and a second would displace it.
# An agent may start another through the shim, but not so many levels deep.
_SCRIPT = """\
#!/bin/sh
{mark}{client}
if [ "${{#PRESPAWN_SHIM_DEPTH}}" -ge 8 ]; then
    echo "prespawn: the shim $0 keeps being started by its own client:" {client} >&2
    exit 2
fi
export PRESPAWN_SHIM_DEPTH="$PRESPAWN_SHIM_DEPTH."
armed=${{PRESPAWN_GATE%/gate}}
if [ -n "$armed" ]; then
    case "$*" in *"$armed/agent/"* | *"$armed/socket"*) exec {client} "$@" ;; esac
fi
exec {run} -- {client} "$@"
"""


def shim_script(run: Sequence[str], client: str) -> bytes:
    return os.fsencode(_SCRIPT.format(mark=_MARK, run=shlex.join(run), client=shlex.quote(client)))


def client_behind(program: str) -> str | None:
    """The client that this executable starts, if it is a shim."""
    with suppress(OSError, ValueError), open(program, "rb") as file:
        _, line, *_ = os.fsdecode(file.read(_HEAD_BYTES)).split("\n")
        if line.startswith(_MARK):
            return shlex.split(line.removeprefix(_MARK))[0]
    return None


def past_any_shim(program: str, search_path: str | None) -> str:
    """`program`, unless that would start a shim, which would wrap the client a second time."""
    found = shutil.which(program, path=search_path)
    return (found and client_behind(found)) or program
