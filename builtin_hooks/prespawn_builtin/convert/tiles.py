"""Cutting a long screenshot into tiles, since shrinking the whole of it would leave nothing to read."""

import math

from PIL import Image

from prespawn import Target
from prespawn_builtin.long_images import shrinks_past_reading

# Providers shrink what is longer than about this by themselves, and take no more in a crowded request.
_TILE_SIDE = 2000
_OVERLAP = 0.05  # of a tile: a few lines of text, so that each line is whole in some tile


def needs_tiles(size: tuple[int, int], target: Target) -> bool:
    limit = target.limits.image_side
    if limit is not None and max(size) > limit:
        return shrinks_past_reading(size, _tile_side(target))
    return shrinks_past_reading(size, target.shrunk_side)


def tiles_of(picture: Image.Image, target: Target) -> list[Image.Image]:
    """Tiles from the top or the left, each overlapping the next. Broad ones are shrunk, if they may be."""
    side, breadth, length = _tile_side(target), min(picture.size), max(picture.size)
    span = max(side, breadth)
    count = math.ceil((length - span) / (span * (1 - _OVERLAP))) + 1
    tiles = []
    for index in range(count):
        start = (length - span) * index // max(1, count - 1)
        if picture.height > picture.width:
            tile = picture.crop((0, start, breadth, start + span))
        else:
            tile = picture.crop((start, 0, start + span, breadth))
        if not target.lossless:
            tile.thumbnail((side, side), Image.Resampling.LANCZOS)
        tiles.append(tile)
    return tiles


def _tile_side(target: Target) -> int:
    return min(side for side in (_TILE_SIDE, target.shrunk_side, target.limits.image_side) if side)
