"""Which pages of a file get copies, and how to speak of those that do not."""

from collections.abc import Sequence

from msgspec.structs import replace

from prespawn import Target
from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.ranges import numbered

_CROWD = 20


def chosen_pages(target: Target, count: int) -> Sequence[int]:
    """The pages that were asked for by number, in a file of `count` pages."""
    missing = [number for number in target.pages if not 1 <= number <= count]
    if missing:
        raise Fault("check-crashed", f"it has no {numbered('page', missing)}", f"choose pages from 1 to {count}")
    return target.pages


def check_the_cap(unit: str, count: int, target: Target) -> None:
    """Refuse at once what would be refused after every copy had been made."""
    if target.lossless and count > target.most_copies:
        message = f"it has {count:,} {unit}s to show, past the cap of {target.most_copies} copies of one file"
        raise Fault("file-too-large", message, "split it")


def for_a_crowd(count: int, target: Target) -> Target:
    """Some providers take only smaller images when a request has many."""
    side = target.limits.crowded_image_side
    if count <= _CROWD or side is None:
        return target
    return replace(target, limits=replace(target.limits, image_side=min(side, target.limits.image_side or side)))


def beyond_the_cap(unit: str, numbers: Sequence[int], target: Target) -> str:
    return f"{numbered(unit, numbers)}, past the cap of {target.most_copies} copies of one file"
