"""From parsed flags to the options of a task."""

import sys
from argparse import Namespace
from typing import cast

from prespawn.task.load import Options, decode_prompt, read_prompt


def options_of(arguments: Namespace) -> Options:
    return cast(Options, {name: value for name, value in vars(arguments).items() if name in Options.__annotations__})


def prompt_from_stdin(arguments: Namespace) -> bytes | None:
    """For `--prompt -`: puts the text in `arguments`, and returns the bytes as they came."""
    if arguments.prompt != "-":
        return None
    data = read_prompt(sys.stdin.buffer)
    arguments.prompt = decode_prompt(data)
    return data
