"""Writing one picture as a PNG or a JPEG that is within a target's limits."""

import io
import math
from typing import NamedTuple

from PIL import Image, ImageStat

from prespawn import Target
from prespawn_builtin.inputs.faults import Fault

_JPEG_QUALITIES = (90, 75)  # below 75, a picture with fewer pixels looks better
_JPEG_LONGEST_SIDE = 65_500
# A photo's PNG is ten times its JPEG and shows a model no more. This much is within every provider's limit.
_LARGEST_PNG = 3 * 1024**2
_SMALLEST_SIDE = 64
_NEARLY_WHITE = 230  # of 255


class Encoded(NamedTuple):
    format: str  # "png" or "jpeg"
    data: bytes
    size: tuple[int, int]
    is_fine: bool = True  # False for a JPEG of less than the best quality

    @property
    def extension(self) -> str:
        return "jpg" if self.format == "jpeg" else self.format


def encode(picture: Image.Image, target: Target, *, is_photo: bool = False) -> Encoded:
    """Encode without loss if that fits, or else as a JPEG. Only if that is too large as well, drop pixels."""
    most_bytes = target.limits.image_bytes or math.inf
    longest = min(target.limits.image_side or math.inf, _JPEG_LONGEST_SIDE)
    scale = min(1, longest / max(picture.size))
    while True:
        encoded = _best(_scaled(picture, scale), target, most_bytes, is_photo)
        if len(encoded.data) <= most_bytes:
            return encoded
        scale *= min(0.9, math.sqrt(most_bytes / len(encoded.data)))
        if scale * max(picture.size) < _SMALLEST_SIDE:
            raise Fault("image-too-large", f"no picture fits in {most_bytes:,} bytes", "raise the limit")


def _best(picture: Image.Image, target: Target, most_bytes: float, is_photo: bool) -> Encoded:
    """The first encoding that fits, or else the smallest."""
    formats = target.limits.image_formats or ("png", "jpeg")
    tried = []
    if "png" in formats and not (is_photo and "jpeg" in formats and picture.mode != "RGBA"):
        tried.append(_saved(picture, "png", compress_level=4))
        if len(tried[0].data) <= (most_bytes if target.lossless else min(most_bytes, _LARGEST_PNG)):
            return tried[0]
    if "jpeg" in formats:
        for quality in _JPEG_QUALITIES:
            tried.append(_saved(on_background(picture), "jpeg", quality=quality))
            if len(tried[-1].data) <= most_bytes:
                break
    return min(tried, key=lambda encoded: len(encoded.data))


def _scaled(picture: Image.Image, scale: float) -> Image.Image:
    if scale == 1:
        return picture
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    smooth = picture.convert("L") if picture.mode == "1" else picture  # else thin strokes would drop out
    return smooth.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _saved(picture: Image.Image, name: str, **options: int) -> Encoded:
    out = io.BytesIO()
    picture.save(out, name.upper(), **options)
    return Encoded(name, out.getvalue(), picture.size, options.get("quality") in (None, _JPEG_QUALITIES[0]))


def on_background(picture: Image.Image) -> Image.Image:
    """The picture without transparency: on white, or on black if what it shows is itself nearly white."""
    if picture.mode != "RGBA":
        return picture.convert("L") if picture.mode == "1" else picture
    alpha = picture.getchannel("A")
    is_light = alpha.getbbox() is not None and ImageStat.Stat(picture.convert("L"), alpha).mean[0] > _NEARLY_WHITE
    flat = Image.new("RGB", picture.size, "black" if is_light else "white")
    flat.paste(picture, mask=alpha)
    return flat
