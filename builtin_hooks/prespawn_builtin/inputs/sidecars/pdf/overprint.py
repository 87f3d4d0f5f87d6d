"""Text that is drawn in several passes over one place, as some printer drivers and formula editors draw it.

pdfium keeps the order of the passes, and so would give "76." for 7.6.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap

from prespawn_builtin.inputs.sidecars.pdf.characters import Characters
from prespawn_builtin.inputs.sidecars.pdf.runs import WIDE_SPACE, Run

_SPACE = 0.15  # of the height of the type


def in_place(runs: list[Run], characters: Characters, turns: int, unseen: set[int]) -> Iterator[Run]:
    """The runs, with one in place of any that lie over one another and together spell one text."""
    lines: list[list[Run]] = []
    for run in runs:
        if (
            lines
            and not run.shift
            and not lines[-1][-1].shift
            and abs(run.bottom - lines[-1][-1].bottom) < run.size / 4
        ):
            lines[-1].append(run)
        else:
            lines.append([run])
    for line in lines:
        if not any(starmap(_goes_back, pairwise(line))):
            yield from line
            continue
        heaps = list(_heaps(line))
        merged = [_merged(heap, characters, turns, unseen) for heap in heaps]
        if any(merged):
            line = [run for heap, one in zip(heaps, merged, strict=True) for run in ([one] if one else heap)]
        yield from line


def _goes_back(before: Run, run: Run) -> bool:
    return run.left < max(before.right - WIDE_SPACE * run.size, before.left + run.size / 20)


def _heaps(line: list[Run]) -> Iterator[list[Run]]:
    """The runs that touch, from left to right. Each heap is in the order of drawing."""
    heap: list[Run] = []
    reach = float("-inf")
    for run in sorted(line, key=lambda run: run.left):
        if heap and run.left > reach + _SPACE * run.size:
            yield sorted(heap, key=lambda run: run.start)
            heap = []
        heap.append(run)
        reach = max(reach, run.right)
    yield sorted(heap, key=lambda run: run.start)


def _merged(heap: list[Run], characters: Characters, turns: int, unseen: set[int]) -> Run | None:
    """None if they are already in order, if different characters share a place, or if some cannot be seen."""
    if not any(starmap(_goes_back, pairwise(heap))):
        return None
    text = characters.text
    boxes = characters.boxes([at for run in heap for at in range(run.start, run.end) if text[at] != " "], turns)
    order = sorted(boxes, key=lambda at: boxes[at].x)
    kept, spelling = order[:1], text[order[0]]
    for at in order[1:]:
        before, box = boxes[kept[-1]], boxes[at]
        if box.x < before.right and before.x > box.left:
            if text[at] != text[kept[-1]]:
                return None
            kept[-1] = min(kept[-1], at, key=unseen.__contains__)
            continue
        is_spaced = box.left - before.right > _SPACE * heap[0].size or text[kept[-1] + 1 : at] == " "
        spelling += f" {text[at]}" if is_spaced and box.left > before.right else text[at]
        kept.append(at)
    if not unseen.isdisjoint(kept):
        return None
    first = heap[0]
    whole = Run(first.start, first.end, boxes[kept[0]].left, first.bottom, boxes[kept[-1]].right, first.top)
    whole.spelling = spelling
    return whole
