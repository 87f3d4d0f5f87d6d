"""Print the JSON Schema of a task file, for editors."""

import json
from argparse import ArgumentParser, Namespace

from prespawn.cli.exit_codes import Exit
from prespawn.task.keys import json_schema

EXAMPLE = "prespawn schema > prespawn.schema.json"


def add_arguments(parser: ArgumentParser) -> None:
    pass


def execute(arguments: Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return Exit.OK
