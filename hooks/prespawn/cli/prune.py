"""Remove old saved output, sidecars, copies and cached checks, and all unlocked copies. The ledger stays."""

import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing

from prespawn.cli.exit_codes import Exit
from prespawn.core.text import plural
from prespawn.files.derived_folders import prune_derived
from prespawn.report.terminal import write
from prespawn.state.cache import Cache
from prespawn.state.places import cache_folder, project_caches, state_folder
from prespawn.state.streams import prune_streams
from prespawn.task.shapes import seconds

EXAMPLE = "prespawn prune --older-than 7d"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--older-than", metavar="TIME", type=_age, default="30d", help="default: 30d; 0 is everything")


def execute(arguments: Namespace) -> int:
    before = time.time() - arguments.older_than
    streams = prune_streams(state_folder(arguments.state_dir), before=before)
    sidecars = []
    for cache_dir in (cache_folder(arguments.cache_dir), *project_caches(arguments.cache_dir)):
        sidecars += prune_derived(cache_dir, before=before)
        with closing(Cache(cache_dir)) as cache:
            cache.prune(before)
    megabytes = (sum(streams) + sum(sidecars)) / 1e6
    write([f"removed {plural(len(streams), 'stream')} and {plural(len(sidecars), 'sidecar')} ({megabytes:,.1f} MB)"])
    return Exit.OK


def _age(text: str) -> float:
    try:
        return seconds(text)
    except (ValueError, KeyError):
        raise ArgumentTypeError(f'must be a time such as 12h or 30d, not "{text}"') from None
