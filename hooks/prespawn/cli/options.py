"""From parsed flags to the options of a task."""

import os
import sys
from argparse import Namespace
from typing import cast

from prespawn.task.load import Options, decode_prompt, read_prompt


def options_of(arguments: Namespace) -> Options:
    return cast(Options, {name: value for name, value in vars(arguments).items() if name in Options.__annotations__})


def take_id_from_environment(arguments: Namespace) -> None:
    """PRESPAWN_ID names this one task, so nothing that is started from here inherits it."""
    task_id = os.environ.pop("PRESPAWN_ID", None)
    if arguments.id is None and task_id:
        arguments.id = task_id


def prompt_from_stdin(arguments: Namespace) -> bytes | None:
    """For `--prompt -`: puts the text in `arguments`, and returns the bytes as they came."""
    if arguments.prompt != "-":
        return None
    data = read_prompt(sys.stdin.buffer)
    arguments.prompt = decode_prompt(data)
    return data
