"""Finding the program that a command really starts, behind `env`, `timeout`, `npx` and the like."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple


class Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    verbs: str = ""  # its subcommands that run a program
    operands: int = 0  # its own, before the program


_NPX = Wrapper("-p --package --prefix --cache --registry -w --workspace")
_WRAPPERS = {
    "env": Wrapper("-u --unset -C --chdir"),
    "timeout": Wrapper("-s --signal -k --kill-after", operands=1),
    "gtimeout": Wrapper("-s --signal -k --kill-after", operands=1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c --class -n --classdata"),
    "taskset": Wrapper(operands=1),
    "stdbuf": Wrapper("-i -o -e"),
    "time": Wrapper("-f --format -o --output"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "caffeinate": Wrapper("-t -w"),
    "node": Wrapper("-r --require --import --loader"),
    "npx": _NPX,
    "pnpx": _NPX,
    "bunx": _NPX,
    "npm": _NPX._replace(verbs="exec x"),
    "pnpm": Wrapper("--package -C --dir -F --filter", verbs="dlx exec"),
    "yarn": Wrapper("-p --package --cwd", verbs="dlx exec run"),
    "bun": Wrapper("-p --package --cwd", verbs="x run"),
}


class Unwrapped(NamedTuple):
    program: str
    position: int  # of the program in the command
    variables: dict[str, str | None]  # what `env` sets, and with None unsets
    last_env: int | None  # where one more assignment would have the last word

    def runs(self, programs: Collection[str]) -> bool:
        """Whether the program is one of these executables or npm packages, or a script inside such a package."""
        unversioned = re.sub(r"(?<=\w)@[^/]*$", "", self.program)
        name = re.sub(r"\.([cm]?js|exe)$", "", unversioned.rpartition("/")[2])
        if unversioned.startswith("@"):
            return unversioned in programs
        return name in programs or any(f"node_modules/{package}/" in self.program for package in programs)

    def program_end(self) -> int:
        """Where the client's own arguments begin. The user may have named the agent behind `bash start.sh`."""
        interprets = re.fullmatch(r"(ba|z|da)?sh|python[\d.]*", self.program.rpartition("/")[2])
        return self.position + (2 if interprets else 1)


def unwrap(command: Sequence[str]) -> Unwrapped:
    position = 0
    variables: dict[str, str | None] = {}
    last_env = None
    while position < len(command) and (name := command[position].rpartition("/")[2]) in _WRAPPERS:
        position = _skip(_WRAPPERS[name], command, position + 1, variables if name == "env" else None)
        last_env = position if name == "env" else last_env
    return Unwrapped(command[position] if position < len(command) else "", position, variables, last_env)


def _skip(wrapper: Wrapper, command: Sequence[str], position: int, variables: dict[str, str | None] | None) -> int:
    """The position after the wrapper's own arguments. Those of `env` are noted in `variables`."""
    while position < len(command):
        word = command[position]
        if word in wrapper.valued.split():
            if variables is not None and word in ("-u", "--unset"):
                variables.update(dict.fromkeys(command[position + 1 : position + 2]))
            position += 1
        elif variables is not None and "=" in word and not word.startswith("-"):
            name, _, value = word.partition("=")
            variables[name] = value
        elif not word.startswith("-") and word not in wrapper.verbs.split():
            break
        position += 1
    return position + wrapper.operands
