"""Copies of an image: in a format and a size that reach the model, or as its text for one that sees nothing."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from prespawn import Conversion, Copy, Target
from prespawn_builtin.convert.encoding import Encoded, encode
from prespawn_builtin.convert.frames import Frames
from prespawn_builtin.convert.image_text import image_as_text
from prespawn_builtin.convert.pages import beyond_the_cap, check_the_cap, chosen_pages, for_a_crowd
from prespawn_builtin.convert.tiles import needs_tiles, tiles_of
from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.ranges import ranges

_PHOTO_FORMATS = ("jpeg", "heic")
_NEED_A_COPY = ("image-format-unsupported", "agent-cannot-read")  # whatever the image's size


def convert_image(path: Path, actual: Format, target: Target, seconds: float) -> Conversion | None:
    """None for an image that is fine as it is."""
    frames = Frames(path, actual)
    numbers = chosen_pages(target, frames.count) or frames.worth_showing()
    if "image" not in target.input:
        if target.lossless:
            return None
        reading = image_as_text(path.name, frames, numbers, seconds)
        return replace(reading, lacks_pages=reading.provisional)  # time ran out
    if not target.pages and _fits(path, actual, frames, target):
        return None
    target = for_a_crowd(len(numbers), target)
    if target.lossless and (frames.unit == "frame" or _must_be_shrunk(frames.size, target)):
        return None
    check_the_cap(frames.unit, len(numbers), target)
    return _Pictures(actual, frames, target).convert(numbers)


def _must_be_shrunk(size: tuple[int, int], target: Target) -> bool:
    side = target.limits.image_side
    return side is not None and max(size) > side and not needs_tiles(size, target)


def _fits(path: Path, actual: Format, frames: Frames, target: Target) -> bool:
    limits = target.limits
    return (
        not any(code in _NEED_A_COPY for code in target.codes)
        and actual.name in (limits.image_formats or (actual.name,))
        and (limits.image_bytes is None or path.stat().st_size <= limits.image_bytes)
        and (limits.image_side is None or max(frames.size) <= limits.image_side)
        and not needs_tiles(frames.size, target)
    )


class _Pictures:
    """Collects the copies of one image, and what they lack."""

    def __init__(self, actual: Format, frames: Frames, target: Target) -> None:
        self._actual, self._frames, self._target = actual, frames, target
        self._copies: list[Copy] = []
        self._formats: set[str] = set()
        self._lacks: list[str] = []
        self._shrunk_to: tuple[int, int] | None = None
        self._tiled = self._is_capped = False

    def convert(self, numbers: Sequence[int]) -> Conversion:
        frames = self._frames
        done: list[int] = []
        for number in numbers:
            if len(self._copies) == self._target.most_copies:
                self._lacks.append(beyond_the_cap(frames.unit, numbers[len(done) :], self._target))
                self._is_capped = True
                break
            self._add(frames.picture(number), f"{frames.unit}-{number}" if frames.count > 1 else "")
            done.append(number)
        if frames.unit == "frame":
            self._lacks.append(f"the motion, since only frames {ranges(done)} of {frames.count:,} are kept")
        if frames.were_stretched:
            self._lacks.append("the exact values of its pixels, which were stretched to 256 greys")
        lacks, lacks_pages = tuple(dict.fromkeys(self._lacks)), self._is_capped and frames.unit == "page"
        return Conversion(summary=self._summary(), copies=tuple(self._copies), lacks=lacks, lacks_pages=lacks_pages)

    def _add(self, picture: Image.Image, name: str) -> None:
        if not needs_tiles(picture.size, self._target):
            self._add_copy(picture, name or "copy", picture.size)
            return
        self._tiled = True
        tiles = tiles_of(picture, self._target)
        room = self._target.most_copies - len(self._copies)
        for number, tile in enumerate(tiles[:room], 1):
            self._add_copy(tile, f"{name}-tile-{number}".lstrip("-"), picture.size)
        if len(tiles) > room:
            self._lacks.append(beyond_the_cap("tile", range(room + 1, len(tiles) + 1), self._target))
            self._is_capped = True

    def _add_copy(self, picture: Image.Image, name: str, whole: tuple[int, int]) -> None:
        encoded = encode(picture, self._target, is_photo=self._actual.name in _PHOTO_FORMATS)
        self._copies.append(Copy(f"{name}.{encoded.extension}", encoded.data))
        self._note_losses(picture, encoded, whole)

    def _note_losses(self, picture: Image.Image, encoded: Encoded, whole: tuple[int, int]) -> None:
        self._formats.add(encoded.format.upper())
        short_axis = 0 if whole[0] < whole[1] else 1  # tiles are cut across the other one
        scale = encoded.size[short_axis] / whole[short_axis]
        if scale < 1:
            self._shrunk_to = encoded.size
            self._lacks.append(f"detail, at {scale:.0%} of its width")
        elif encoded.format == "jpeg" and not (encoded.is_fine and self._only_changes_the_form_of_a_photo):
            self._lacks.append("the finest detail, to JPEG compression")
        if encoded.format == "jpeg" and picture.mode == "RGBA":
            self._lacks.append("transparency")

    @property
    def _only_changes_the_form_of_a_photo(self) -> bool:
        """Its camera has dropped the finest detail already. A JPEG that is saved in fewer bytes loses more."""
        return self._actual.name == "heic" or (self._actual.name == "jpeg" and (self._frames.is_rotated or self._tiled))

    def _summary(self) -> str:
        formats, count = " or ".join(sorted(self._formats)), len(self._copies)
        if self._tiled:
            return f"was cut into {count} overlapping {formats} tiles, in reading order"
        source = self._actual.name.upper()
        if count > 1:
            return f"was converted from {source} to {count} {formats} images, one for each {self._frames.unit}"
        if self._shrunk_to:
            return f"was shrunk to a {formats} of {self._shrunk_to[0]} x {self._shrunk_to[1]} pixels"
        if source != formats:
            return f"was converted from {source} to {formats}"
        return "was turned upright" if self._frames.is_rotated else "was saved in fewer bytes"
