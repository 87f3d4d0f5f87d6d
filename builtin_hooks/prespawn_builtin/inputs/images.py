"""Check an image by decoding it: a header says nothing about a file that was cut short."""

import mmap
import os
import warnings
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from prespawn import Inspection
from prespawn_builtin.inputs.faults import Fault, cause, reraise_out_of_memory
from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.jpeg import HoleFinder

MAX_PIXELS = 200_000_000  # the largest phone cameras; 800 MB when decoded
# Frames after the first are decoded until this many pixels have been: about a tenth of a second, or ten seconds.
_PIXELS_IN_ALL = 20_000_000
_PIXELS_IN_ALL_DEEP = 2_000_000_000
_FRAME_OVERHEAD = 20_000  # even the smallest frame takes as long as this many pixels
_WEBP_BYTES_A_PIXEL = 16  # two canvases in libwebp, and two copies in Pillow
# The tags that say where a TIFF's strips or tiles begin, and how long they are.
_TIFF_STRIPS = (273, 279)
_TIFF_TILES = (324, 325)

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Pillow's own cap of 1 MB refuses good files with a colour profile or an embedded diagram.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def check_image(path: Path, actual: Format, deep: bool) -> Inspection:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            if actual.name == "heic":
                return _check_boxes(file)
            return _decode(file, actual.name, deep)
        except Fault:
            raise
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            message = f"has more than {MAX_PIXELS // 10**6} million pixels, too many to decode safely"
            raise Fault("image-too-large", message, "export it at a smaller size, or in parts") from None
        except Exception as error:  # decoders raise anything from SyntaxError to struct.error
            reraise_out_of_memory(error)
            if actual.name == "tiff" and (whole := _unusual_tiff(file, error)):
                return whole
            problem = "its header is damaged" if isinstance(error, UnidentifiedImageError) else cause(error)
            raise Fault("image-malformed", f"cannot be decoded: {problem}") from None


def is_rotated(image: Image.Image) -> bool:
    """Whether it is stored on its side or mirrored, with an EXIF tag that says how to show it."""
    try:
        return image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
    except Exception:  # damaged metadata does not spoil the picture
        return False


def _decode(file: BinaryIO, name: str, deep: bool) -> Inspection:
    if name == "png":
        Image.open(file, formats=["PNG"]).verify()  # only this reads the checksums and the last chunk
    elif name == "webp":
        _reserve_webp(file.read(30))
    image = Image.open(file, formats=[name.upper()])
    width, height = image.size
    if name == "jpeg":
        # An eighth of the size reads every byte too. Further frames are a camera's previews, which editors drop.
        image.draft(None, (1, 1))
        image.load()
        file.seek(0)
        if HoleFinder().has_hole(file.read()):
            raise Fault("image-malformed", "is damaged: a part of its picture is overwritten or missing")
        rotation = {"rotated": True} if is_rotated(image) else {}
        return Inspection(width=width, height=height, facts={"frames": 1, **rotation})
    frames = _decode_frames(image, _PIXELS_IN_ALL_DEEP if deep else _PIXELS_IN_ALL)
    return Inspection(width=width, height=height, facts={"frames": frames})


def _decode_frames(image: ImageFile.ImageFile, pixels_left: int) -> int:
    frames: int = getattr(image, "n_frames", 1)
    for frame in range(frames):
        image.seek(frame)
        image.load()
        pixels_left -= max(image.width * image.height, _FRAME_OVERHEAD)
        if pixels_left < 0:
            break
    return frames


def _reserve_webp(head: bytes) -> None:
    """libwebp allocates before Pillow looks at the size, and reports a lack of memory as it reports damage."""
    if head[12:16] == b"VP8X":
        width, height = int.from_bytes(head[24:27], "little") + 1, int.from_bytes(head[27:30], "little") + 1
    elif head[12:16] == b"VP8L":
        bits = int.from_bytes(head[21:25], "little")
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    elif head[23:26] == b"\x9d\x01\x2a":
        width, height = (int.from_bytes(side, "little") & 0x3FFF for side in (head[26:28], head[28:30]))
    else:
        return
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    mmap.mmap(-1, 1 + width * height * _WEBP_BYTES_A_PIXEL).close()  # address space only: no page is touched


def _unusual_tiff(file: BinaryIO, error: Exception) -> Inspection | None:
    """Scientific and map TIFFs have layouts that Pillow does not know. Such a file passes if all its data is there."""
    from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

    if not isinstance(error, UnidentifiedImageError) and "unknown pixel mode" not in str(error):
        return None
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(16)
    try:
        tags = ImageFileDirectory_v2(head if b"+" in head[2:4] else head[:8])  # BigTIFF has the longer header
        file.seek(tags.next)
        tags.load(file)
        offsets, lengths = _TIFF_STRIPS if _TIFF_STRIPS[0] in tags else _TIFF_TILES
        end = max(offset + length for offset, length in zip(tags[offsets], tags[lengths], strict=True))
        found = Inspection(width=int(tags[IMAGEWIDTH]), height=int(tags[IMAGELENGTH]))
        return found if end <= size else None
    except Exception as damage:
        reraise_out_of_memory(damage)
        return None


def _check_boxes(file: BinaryIO) -> Inspection:
    """Pillow has no HEIC decoder, but in a whole file the box with the pixels is all there."""
    size, offset = file.seek(0, os.SEEK_END), 0
    while offset + 8 <= size:
        file.seek(offset)
        head = file.read(16)
        length = int.from_bytes(head[:4])
        if length == 0:  # the box runs to the end
            length = size - offset
        elif length == 1:  # a longer length follows
            length = int.from_bytes(head[8:])
        offset += max(8, length)
        if head[4:8] == b"mdat" and offset <= size:
            return Inspection()
    raise Fault("image-malformed", "is cut short: the end of the image is missing")
