"""Where the command line begins. `hook --resident` is answered here, before any slow import."""

import io
import os
import sys

from prespawn.gate.limits import MAX_EVENT_BYTES

# Each is a module here, with `add_arguments(parser)`, `execute(arguments)`, an EXAMPLE, and its summary as docstring.
COMMANDS = (
    *("check", "run", "scan", "convert", "classify", "show", "status", "forget", "prune"),
    *("shim", "hook", "install", "uninstall", "explain", "repair", "init", "doctor", "schema"),
)

_PLACES = ("--state-dir", "--cache-dir")


def main(argv: list[str] | tuple[str, ...] | None = None) -> int:
    name, rest = _command_of(list(sys.argv[1:] if argv is None else argv))
    if name == "hook" and _may_ask_the_gate(rest) and _is_answered_by_the_gate(rest):
        if argv is None:
            os._exit(0)  # Python's own way out would take a tenth of the hook's time
        return 0
    if sys.flags.no_site:  # as under `bin/prespawn`, and the libraries are needed after all
        import site

        site.main()
    from prespawn.cli.dispatch import dispatch

    return dispatch(name, rest, COMMANDS)


def _command_of(words: list[str]) -> tuple[str, list[str]]:
    """The command's name and its arguments. The two folder flags may come before the name as well as after."""
    at = 0
    while at < len(words) and words[at].partition("=")[0] in _PLACES:
        at += 1 if "=" in words[at] else 2
    name = words[at] if at < len(words) else ""
    return name, words[:at] + words[at + 1 :]


def _may_ask_the_gate(words: list[str]) -> bool:
    return "--resident" in words and "-h" not in words and "--help" not in words


def _is_answered_by_the_gate(words: list[str]) -> bool:
    """If not, the event is on stdin again."""
    try:
        from prespawn.gate.resident.client import ask

        event = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
        sys.stdin = io.TextIOWrapper(io.BytesIO(event))
        reply = ask(words, event)
        if reply is None:
            return False
        for stream, text in zip((sys.stdout, sys.stderr), reply, strict=True):
            if text:
                stream.buffer.write(text.encode(errors="backslashreplace"))
                stream.flush()
    except Exception:  # a crash would let the call pass
        return False
    return True
