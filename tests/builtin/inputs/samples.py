"""Fixture files, and ways to make variants of them."""

import io
import random
import struct
import zipfile

from PIL import Image

from tests.project import FIXTURES


def sample(name):
    return (FIXTURES / "files" / name).read_bytes()


def saved(save, *args, **options):
    out = io.BytesIO()
    save(out, *args, **options)
    return out.getvalue()


def photo(**options):
    """A JPEG of some 40 KB."""
    return saved(Image.frombytes("RGB", (256, 256), random.Random(0).randbytes(3 * 256**2)).save, "JPEG", **options)


def overwritten(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def zipped(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return out.getvalue()


def edited(package, name, edit):
    """The package with one part changed, or removed if `edit` gives None."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    parts[name] = edit(parts[name])
    return zipped({each: data for each, data in parts.items() if data is not None})


def compound(streams):
    """An OLE container, by [MS-CFB]: a sector for the FAT, one for the directory, and eight for each stream."""
    none, end, fat_sector = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
    size = 4096  # anything shorter would belong in the mini stream

    def entry(name, kind, sibling, child, start, length):
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, none, sibling, child, start, length)

    fat, directory = [fat_sector, end], entry("Root Entry", 5, none, 1, end, 0)
    for number, name in enumerate(streams, 1):
        directory += entry(name, 2, number + 1 if number < len(streams) else none, none, len(fat), size)
        fat += [*range(len(fat) + 1, len(fat) + 8), end]
    signature = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
    header = struct.pack("<8s16x5H6x10I", signature, 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, size, end, 0, end, 0, 0)
    sectors = [header.ljust(512, b"\xff"), struct.pack(f"<{len(fat)}I", *fat).ljust(512, b"\xff")]
    return b"".join([*sectors, directory.ljust(512, b"\0"), *(data.ljust(size, b"\0") for data in streams.values())])
