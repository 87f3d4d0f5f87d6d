"""Decoding an image into pictures as a viewer would show them: upright, in sRGB, with eight bits a channel."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from prespawn_builtin.inputs import images as checks
from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.formats import Format

_PAGED = ("tiff", "heic")  # in other formats, further frames are an animation
_FRAMES_OF_AN_ANIMATION = 4  # the first is often blank, and most of the others repeat their neighbours
_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")
# Two tags of TIFF 6.0, each with one of its values.
_SUBFILE_TYPE, _REDUCED = 254, 1
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


class Frames:
    """The pages of an image, or the frames of an animation. They count from 1."""

    def __init__(self, path: Path, actual: Format) -> None:
        self._image = _open(path, actual)
        self._indexes = _indexes_in(self._image, actual)
        self.count = len(self._indexes)
        self._image.seek(self._indexes[0])
        self.unit = "page" if actual.name in _PAGED or self.count == 1 else "frame"
        self.size = self._image.size
        self.is_rotated = checks.is_rotated(self._image)
        self.were_stretched = False  # whether any picture had more than eight bits a channel

    def worth_showing(self) -> Sequence[int]:
        if self.unit == "page" or self.count <= _FRAMES_OF_AN_ANIMATION:
            return range(1, self.count + 1)
        steps = _FRAMES_OF_AN_ANIMATION - 1
        return [1 + (self.count - 1) * step // steps for step in range(steps + 1)]

    def picture(self, number: int) -> Image.Image:
        """One page or frame, in Pillow's mode 1, L, RGB or RGBA, and with no metadata."""
        self._image.seek(self._indexes[number - 1])
        picture = _with_square_pixels(ImageOps.exif_transpose(self._image))
        if picture.mode in _DEEP_MODES:
            self.were_stretched = True
            is_negative = getattr(self._image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
            picture = ImageOps.invert(_stretched(picture)) if is_negative else _stretched(picture)
        picture = _in_srgb(picture)
        if picture.has_transparency_data:
            picture = picture.convert("RGBA")
        elif picture.mode not in ("1", "L", "RGB"):
            picture = picture.convert("RGB")
        picture.info = {}
        return picture


def _open(path: Path, actual: Format) -> Image.Image:
    if actual.name == "heic":
        from pillow_heif.as_plugin import register_heif_opener

        register_heif_opener(decode_threads=1)
    # Given a path, Pillow maps an uncompressed TIFF into memory, and then scrambles one that is stored on its side.
    image = Image.open(
        io.BytesIO(path.read_bytes()), formats=["HEIF" if actual.name == "heic" else actual.name.upper()]
    )
    if image.width * image.height > checks.MAX_PIXELS:
        raise Fault("image-too-large", "it has too many pixels to decode safely", "export it at a smaller size")
    return image


def _indexes_in(image: Image.Image, actual: Format) -> list[int]:
    """Without a camera's previews, which follow a JPEG, and without a TIFF's thumbnails."""
    indexes = list(range(1 if actual.name == "jpeg" else getattr(image, "n_frames", 1)))
    if not isinstance(image, TiffImageFile):
        return indexes
    pages = []
    for index in indexes:
        image.seek(index)
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _REDUCED:
            pages.append(index)
    return pages or indexes


def _with_square_pixels(picture: Image.Image) -> Image.Image:
    """A fax has half as many lines to the inch as dots, and would look squashed."""
    across, down = map(float, picture.info.get("dpi") or (0, 0))
    if not across or not down or not 1.5 < across / down < 2.5:
        return picture
    return picture.resize((picture.width, round(picture.height * across / down)), Image.Resampling.NEAREST)


def _stretched(picture: Image.Image) -> Image.Image:
    """Pillow would clip each value at 255, which leaves a 16-bit scan all white."""
    values = picture.convert("I").convert("F") if picture.mode != "F" else picture
    darkest, lightest = cast(tuple[float, float], values.getextrema())
    scale = 255 / ((lightest - darkest) or 1)
    return values.point(lambda value: (value - darkest) * scale).convert("L")


def _in_srgb(picture: Image.Image) -> Image.Image:
    """A model ignores colour profiles, so a phone's wide colours would look dull, and a printer's garish."""
    profile = picture.info.get("icc_profile")
    if profile and picture.mode in ("RGB", "CMYK"):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # viewers ignore a damaged profile too
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB") or picture
    return picture
