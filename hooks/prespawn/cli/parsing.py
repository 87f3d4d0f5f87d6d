"""The parser that every command starts from, and the flags that several share."""

import argparse
import os
from typing import NoReturn

from prespawn.core.errors import UsageError

CI_FORMATS = ("junit", "sarif", "github")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


class _Help(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=110, max_help_position=32)  # finding the terminal's width imports shutil


def parser_for(name: str, summary: str, example: str, *, add_help: bool = True) -> Parser:
    lines = "\n".join(f"  {line}" for line in example.strip().splitlines())
    parser = Parser(
        f"prespawn {name}",
        description=summary,
        epilog=f"example:\n{lines}",
        formatter_class=_Help,
        allow_abbrev=False,
        add_help=add_help,
    )
    places = parser.add_argument_group("folders")
    places.add_argument("--state-dir", metavar="DIR", help="for the ledger and saved output (PRESPAWN_STATE_DIR)")
    places.add_argument("--cache-dir", metavar="DIR", help="for inspections and sidecars (PRESPAWN_CACHE_DIR)")
    return parser


def parse(parser: Parser, words: list[str]) -> argparse.Namespace:
    """What follows `--` is never read as a flag: it is `after_dashes` where a command asks for that."""
    namespace = argparse.Namespace()
    if parser.get_default("after_dashes") is not None and "--" in words:
        at = words.index("--")
        words, namespace.after_dashes = words[:at], words[at + 1 :]
    if parser.get_default("intermixed") and "--" not in words:
        return parser.parse_intermixed_args([_as_path_if_a_file(word) for word in words], namespace)
    return parser.parse_args(words, namespace)


def _as_path_if_a_file(word: str) -> str:
    """pre-commit and the shell's `*` pass a file named -x.pdf as it is. No flag's name has a dot."""
    return f"./{word}" if word.startswith("-") and "." in word and os.path.lexists(word) else word


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f'must be a whole number of 1 or more, not "{text}"')
    return int(text)


def shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal()):
        raise argparse.ArgumentTypeError(f'must be like 2/4, not "{text}"')
    return int(index), int(total)


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("--format", choices=("text", "json", *more), default="text")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="the model to judge against")
    parser.add_argument(
        "--model-input", metavar="KINDS", action="append", default=[], help="what it takes: text,image,pdf"
    )
    parser.add_argument(
        "--policy", metavar="PRESET_OR_FILE", action="append", default=[], help="merged in after the task"
    )


def add_task_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prompt", metavar="TEXT", help="the description; - reads it from stdin")
    parser.add_argument(
        "--attach", metavar="PATH", action="append", default=[], help="a declared input: file, folder or glob"
    )
    parser.add_argument(
        "--ignore-input",
        metavar="GLOB",
        action="append",
        default=[],
        dest="ignore_inputs",
        help="named, but not an input",
    )
    parser.add_argument("--id", help="the task's name in the ledger")
    parser.add_argument("--workdir", metavar="DIR", help="where the agent runs")
    parser.add_argument("--convert", action="store_const", const=True, help="allow copies that lose something too")
    add_model_flags(parser)
    parser.add_argument("--force", action="store_true", help="try again what has failed before, as it is")
